"""Checks that the user's prompts or commit subjects state what an edit adds. An unusual wording waits for review."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from morning.core.checkout import find_checkout_at
from morning.core.config import Config
from morning.core.errors import READ_ERRORS
from morning.core.text import Words, compute_overlap, split_sentences
from morning.core.time import get_local_date
from morning.memory.wording import NEGATION, NEGATION_TERM, RULE_WORD, extract_terms, split_clauses
from morning.sources.git.history import read_history, select_user_commits
from morning.sources.git.repository import open_repository

_MAX_TERM_COUNT_DECREASE = 2  # As from "blocked on review" to "merged".
_MIN_SUBJECT_OVERLAP = 0.5  # Exclusive.
_MAX_OTHER_TERM_COUNT = 3  # In a supporting statement, besides the terms of the line.
# A statement with one of these reverses its other terms, so it supports only a line that has the same term.
_REVERSING_TERMS = extract_terms(
    "remove drop dropped delete disable deprecate abandon reject cancel cancelled stop stopped quit ditch gone "
    "uninstall fail broke broken undo undid off against old"
)

_SHORT_HASH_LENGTH = 7

# Code blocks, block quotes and quoted phrases can be anyone's words. One quoted word is a name.
_QUOTATION = re.compile(r"""(?ms)```.*?(?:```|\Z)|^[ \t]*>[^\n]*|["“][^"“”\s]+[ ][^"“”\n]*["”]""")
_QUESTION = re.compile(
    r"(?i)[?？¿]|(?:^|[,;:] )\W*(?:(?:so|and|but|ok|hey|also) )?(?:why|how|what|when|where|which|who|is|are|was|were"
    r"|do|does|did|has|have|can)\b"
)
_NOT_FACTUAL = re.compile(
    r"""(?ix)\b(?:maybe|perhaps|probably|possibly|might|may|could|would|will|shall|if|unless|whether|once|when|until
      | suppos\w+|assum\w+|imagine|pretend|hypothetical\w*|think\w*|thought|guess\w*|believe|wonder\w*|hop(?:e\w*|ing)
      | wish|seems?|apparently|unsure|doubt|sure|consider\w*|try|trying|tried|experiment\w*|evaluat\w+|wip|draft
      | temporar\w+|plan(?:s|ned|ning)?\ (?:to|on|is)|propos\w+|suggest\w*|idea|want|going\ to|gonna|about\ to|let['’]?s
      | someday|eventually|soon|later|tomorrow|next\ (?:week|month|quarter|year|sprint)|almost|nearly|partly|todo
      | says?|claim\w*|heard|told|wrote|according|(?<!\bi\ )said|example|used\ to|previously|formerly|false|wrong
      | untrue|revert\w*|verify|confirm|afaik|iirc|for\ now)\b|['’](?:ll|d)\b"""
)
_RETRACTION = re.compile(
    r"(?i)\b(?:scratch that|never ?mind|just kidding|(?:ignore|forget|disregard) (?:that|this|it)|actually,? no"
    r"|wait,? no|no,? wait|not really|i was wrong|that(?: is|['’]?s) (?:wrong|false|not true|outdated))\b"
)
# A request describes work that may never be done. With a copula the first word is a noun, as in "build is green".
_REQUEST = re.compile(
    r"(?i)\W*(?:(?:now|then|also|just|ok) )?(?:please|add|build|bump|change|check|convert|create|deploy|document"
    r"|explain|find|finish|fix|get|help|implement|install|investigate|look|make|mark|merge|migrate|move|port|read"
    r"|refactor|rename|replace|review|rewrite|run|set|ship|show|start|switch|tell|test|update|upgrade|use|write)"
    r"\s(?!(?:\S+ )?(?:is|are|was|has|runs)\b)"
)
_REPLACED_VALUE = re.compile(
    r"(?i)\b(?:instead of|rather than|in place of|away from|except|unlike)\b.*"
    r"|\bfrom\b.{1,80}?(?=\bto\b)|\breplac(?:e|ed|es|ing)\b(?! by\b| with\b)(?:.{1,80}?(?=\b(?:with|by)\b)|.*)"
)
_NEW_SUBJECT = re.compile(r"(?i)(?:we|i|it|they)\b")
_COMMIT_TYPE = re.compile(r"^(?:feat|fix|chore|build|ci|refactor|perf|test)(?:\([^)]*\))?!?: ")


@dataclass(frozen=True)
class Statement:
    """One clause that the user wrote."""

    terms: Words
    timestamp: float
    origin: str  # A session id, or "commit " and a hash.
    is_denial: bool = False  # It negates or replaces `terms`.


def extract_statements(text: str, timestamp: float, origin: str, *, is_commit: bool = False) -> Iterator[Statement]:
    """Yield the assertions and denials in `text`. Questions, hedges, rules and requests are neither.

    With `is_commit`, the imperative mood records finished work, and so is an assertion.
    """
    is_retracted = bool(_RETRACTION.search(text))
    for line in _QUOTATION.sub(" ", _COMMIT_TYPE.sub("", text) if is_commit else text).splitlines():
        for sentence in split_sentences(line):
            if _QUESTION.search(sentence):
                continue
            is_rule = RULE_WORD.search(NEGATION.sub(" ", sentence))  # A negation affects only its own clauses.
            is_factual = not (is_retracted or is_rule or _NOT_FACTUAL.search(sentence))
            is_negated = is_request = False
            for clause in split_clauses(sentence):
                # Both extend over a list ("not a, b or c"), up to the next subject.
                is_continuation = not _NEW_SUBJECT.match(clause)
                is_negated = bool(NEGATION.search(clause)) or (is_negated and is_continuation)
                is_request = not is_commit and (bool(_REQUEST.match(clause)) or (is_request and is_continuation))
                if is_negated or (is_commit and clause.lower().startswith("revert")):
                    yield Statement(extract_terms(clause), timestamp, origin, is_denial=True)
                elif is_factual and not is_request:
                    for replaced in _REPLACED_VALUE.findall(clause):
                        yield Statement(extract_terms(replaced), timestamp, origin, is_denial=True)
                    yield Statement(extract_terms(_REPLACED_VALUE.sub(" ", clause)), timestamp, origin)


def read_commit_statements(config: Config, main_checkout: str, start: float, end: float) -> list[Statement]:
    """Return the statements in the subjects of the user's commits to `main_checkout` from `start` to `end`."""
    try:
        if not (checkout := find_checkout_at(Path(main_checkout))):
            return []
        repository = open_repository(checkout, config.git.authors)
        if not repository.author_emails:
            return []
        entries = select_user_commits(repository, read_history(checkout, start), start, co_authored=False)
    except READ_ERRORS:  # The git source reports it. An edit that needed these commits waits for review.
        return []
    return [
        statement
        for entry in entries
        if entry.authored_at <= end
        for statement in extract_statements(
            entry.subject, entry.authored_at, f"commit {entry.hash[:_SHORT_HASH_LENGTH]}", is_commit=True
        )
    ]


class Support(NamedTuple):
    statements: list[Statement]  # One for each changed clause.
    guard_failure: str = ""


def find_support(old_line: str, new_line: str, statements: list[Statement], origins: Collection[str]) -> Support:
    """Find a statement from `origins` for each clause that `new_line` changes.

    Any later one of `statements` can contradict it, whatever its origin.
    """
    old_terms, new_terms = extract_terms(old_line), extract_terms(new_line)
    old_clauses = [terms for clause in split_clauses(old_line) if (terms := extract_terms(clause))]
    changed_clauses = [
        clause for clause in split_clauses(new_line) if (terms := extract_terms(clause)) and terms not in old_clauses
    ]
    is_shortened = len(old_terms) - len(new_terms) > _MAX_TERM_COUNT_DECREASE
    if is_shortened or any(terms.isdisjoint(new_terms) for terms in old_clauses):
        return Support([], "it removes text")
    assertions = [statement for statement in statements if statement.origin in origins and not statement.is_denial]
    assertions.sort(key=lambda statement: -statement.timestamp)
    supporting_statements = []
    for clause in changed_clauses:
        terms = extract_terms(clause)
        previous_terms = max(old_clauses, key=lambda candidate: len(candidate & terms), default=frozenset())
        statement = next((each for each in assertions if _is_supported(clause, previous_terms, each)), None)
        if not statement:
            break
        added_terms = (terms - previous_terms or terms) & statement.terms
        if any(_is_contradiction(later, statement, added_terms, old_terms - new_terms) for later in statements):
            return Support([], "you said otherwise later")
        supporting_statements.append(statement)
    if not changed_clauses or len(supporting_statements) < len(changed_clauses):
        return Support([], "your prompts and commits do not state it")
    return Support(supporting_statements)


def _is_supported(clause: str, previous_terms: Words, statement: Statement) -> bool:
    """Return whether `statement` states `clause`, which replaces a clause with `previous_terms`."""
    # The model dates a status with the day on which it was stated.
    terms = extract_terms(clause.replace(str(get_local_date(statement.timestamp)), " "))
    added_terms = terms - previous_terms
    if NEGATION_TERM in previous_terms - terms:  # Removing a negation asserts the rest of the clause.
        added_terms = terms
    subject_terms, other_terms = terms - added_terms, statement.terms - terms - previous_terms
    if not added_terms or not added_terms <= statement.terms or other_terms & _REVERSING_TERMS:
        return False
    if not subject_terms:  # A new fact must be most of the statement: not "the Friday deploy caused an outage".
        return 2 * len(other_terms) < len(added_terms)
    # "We use pytest now" names no other subject. "Staging is on port 81" does, and says nothing of production's port.
    has_same_subject = compute_overlap(subject_terms, statement.terms) > _MIN_SUBJECT_OVERLAP
    return not other_terms or (has_same_subject and len(other_terms) <= _MAX_OTHER_TERM_COUNT)


def _is_contradiction(later: Statement, statement: Statement, added_terms: Words, removed_terms: Words) -> bool:
    """Return whether `later` denies the `added_terms` of `statement`, or asserts the `removed_terms` again."""
    if later.timestamp < statement.timestamp or later is statement:
        return False
    if later.is_denial or (later.terms - statement.terms) & _REVERSING_TERMS:
        return added_terms <= later.terms
    return bool(removed_terms) and removed_terms <= later.terms and not added_terms <= later.terms
