"""Validates the model's statements against the facts that they cite."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

from morning.core.text import collapse_whitespace, format_count
from morning.privacy.sanitization import sanitize_prose
lazy from morning.model.checks.evidence import Evidence, join_evidence, select_subjects, split_clauses
lazy from morning.model.checks.literals import are_literals_supported, find_projects
lazy from morning.model.checks.numbers_and_dates import are_dates_supported, are_quantities_supported
lazy from morning.model.checks.reasons import are_causes_supported, are_justifications_supported
lazy from morning.model.checks.statuses import are_statuses_supported


class Statement(Struct, frozen=True):
    text: str
    evidence: Annotated[list[str], Meta(description="The ids of the facts that this rests on, the main one first")]


_LINK = re.compile(r"(?:\b[a-z][a-z0-9+.-]{0,15}://|\bwww\.|\bmailto:)[^\s<>\"`)\]]*[^\s<>\"`)\].,;:!?]", re.IGNORECASE)
_MARKDOWN_LINK = re.compile(r"!?\[([^\]]*)\]\(([^)]*)\)")
_MAX_TEXT_LENGTH = 1000

type PromptFact = dict[str, str]  # A fact as the model receives it: a flat object with `id` first.


def get_evidence_text(prompt_fact: PromptFact) -> str:
    return "\n".join(value for name, value in prompt_fact.items() if name != "id")


def validate_statement(
    statement: Statement, prompt_facts: Mapping[str, PromptFact], today: date | None = None
) -> Statement | None:
    """Return `statement` without unknown citations and links, or None if the cited `prompt_facts` do not support it.

    "Yesterday" is checked only if `today` is given.
    """
    cited_ids = [fact_id for fact_id in dict.fromkeys(statement.evidence) if fact_id in prompt_facts]
    cited_facts = [prompt_facts[fact_id] for fact_id in cited_ids]
    cited = [Evidence(get_evidence_text(fact), fact.get("kind", ""), fact.get("text", "")) for fact in cited_facts]
    evidence = join_evidence(cited)
    text = _remove_unknown_links(statement.text, evidence)
    claims = _LINK.sub("", text)
    project_names = {fact["project"] for fact in prompt_facts.values() if fact.get("project")}
    if not cited or not _are_claims_supported(claims, cited, project_names, today):
        return None
    return Statement(text, cited_ids) if are_justifications_supported(claims, evidence) else None


def validate_text(text: str, evidence: str) -> str:
    """Return `text` without the links that `evidence` lacks, or "" if `evidence` does not support it.

    This allows more paraphrase and inference than `validate_statement`, since `evidence` has no kind or project.
    """
    text = _remove_unknown_links(text, evidence)
    return text if _are_claims_supported(_LINK.sub("", text), [Evidence(evidence)], set(), None) else ""


def _are_claims_supported(text: str, cited: list[Evidence], project_names: set[str], today: date | None) -> bool:
    evidence = join_evidence(cited)
    has_words = any(character.isalnum() for character in text)
    if not (has_words and are_literals_supported(text, evidence) and are_causes_supported(text, evidence)):
        return False
    kind_counts = Counter(fact.kind for fact in cited if fact.kind)
    counts = "".join(f"\n{format_count(count, kind)}" for kind, count in kind_counts.items() if count > 1)
    end = 0
    for clause in split_clauses(text):
        start = text.index(clause, end)
        end = start + len(clause)
        subjects = select_subjects(clause, cited)
        subject_text = join_evidence(subjects)
        if not (
            are_quantities_supported(clause, subject_text + counts)
            and are_dates_supported(clause, subject_text, today)
            and are_statuses_supported(clause, subjects, text[:start])
            and find_projects(clause, project_names) <= find_projects(subject_text, project_names)
        ):
            return False
    return True


def _remove_unknown_links(text: str, evidence: str) -> str:
    text, known_links = sanitize_prose(text, _MAX_TEXT_LENGTH), set(_LINK.findall(evidence))
    text = _MARKDOWN_LINK.sub(lambda link: f"{link[1]} {link[2] if link[2] in known_links else ''}", text)
    text = _LINK.sub(lambda link: link[0] if link[0] in known_links else "", text)
    text = collapse_whitespace(re.sub(r"(?<!\S)(?:\( ?\)|<>)|\*\*", "", text))
    return re.sub(r" (?=[.,;:](?: |$))", "", text)
