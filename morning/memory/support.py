"""Checks that the user stated what an edit adds. It compares terms, so an unusual wording waits for review."""

from collections.abc import Collection
from typing import NamedTuple

from morning.core.text import Words, compute_overlap
from morning.core.time import get_local_date
from morning.memory.statements import Statement
from morning.memory.wording import NEGATION_TERM, extract_terms, split_clauses

_MAX_TERM_COUNT_DECREASE = 2  # As from "blocked on review" to "merged".
_MIN_SUBJECT_OVERLAP = 0.5  # Exclusive.
_MAX_OTHER_TERM_COUNT = 3  # In a supporting statement, besides the terms of the line.
# A statement with one of these reverses its other terms, so it supports only a line that has the same term.
_REVERSING_TERMS = extract_terms(
    "remove drop dropped delete disable deprecate abandon reject cancel cancelled stop stopped quit ditch gone "
    "uninstall fail broke broken undo undid off against old"
)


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
