"""Represents cited facts, and selects those that a clause is about."""

import re
from dataclasses import dataclass

from morning.core.text import extract_keywords, split_sentences

_CLAUSE_BOUNDARY = re.compile(r"[;:,](?: |$)| [—–-] |—| (?=(?:and|but|while|then|because|since|so|which) )")
_OPEN_KINDS = ("task", "deadline", "decision", "waiting", "pull_request", "review", "issue")


@dataclass(frozen=True)
class Evidence:
    """One cited fact, or unstructured text if `kind` is empty."""

    text: str  # One field on each line.
    kind: str = ""
    title: str = ""

    @property
    def is_open_item(self) -> bool:
        return self.kind in _OPEN_KINDS


def join_evidence(cited: list[Evidence]) -> str:
    return "\n".join(evidence.text for evidence in cited)


def split_clauses(text: str) -> list[str]:
    return [clause for sentence in split_sentences(text) for clause in _CLAUSE_BOUNDARY.split(sentence) if clause]


def select_subjects(clause: str, cited: list[Evidence]) -> list[Evidence]:
    """Return the facts in `cited` that `clause` is about, or all of them if it matches no title.

    Checking a clause against these alone detects a date, project or status that belongs to another cited fact.
    """
    title_keywords = {*extract_keywords(evidence.title) for evidence in cited} & extract_keywords(clause)
    return [evidence for evidence in cited if title_keywords & extract_keywords(evidence.text)] or cited
