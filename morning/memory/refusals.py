"""Compares a proposed edit with those that the user rejected or undid."""

import os

from morning.core.source_records import MemoryEdit
from morning.core.text import compute_overlap
from morning.memory.wording import NEGATION_TERM, extract_terms

REFUSED_STATES = ("rejected", "undone")
# Stored as an edit's `guard_failure`, where `store_proposals` recognises it.
UNSUPPORTED_REASON = "a second model did not confirm that you stated it"

_MIN_REWORDING_SIMILARITY = 0.6  # The Jaccard index of two new lines' terms.
_MIN_RESEMBLANCE = 0.5  # The share of either new line's terms that the other has.


def is_rewording(edit: MemoryEdit, refused: MemoryEdit) -> bool:
    """Return whether `edit` adds what `refused` did, in any file of the same memory directory."""
    terms, refused_terms = extract_terms(edit.new_line), extract_terms(refused.new_line)
    added_terms = refused_terms - extract_terms(refused.old_line)
    if not _is_same_directory(edit, refused) or not added_terms or NEGATION_TERM in terms ^ refused_terms:
        return False
    similarity = compute_overlap(terms | refused_terms, terms & refused_terms)
    return added_terms <= terms and similarity >= _MIN_REWORDING_SIMILARITY


def check_resemblance(edit: MemoryEdit, refused: MemoryEdit) -> str:
    """Return a guard failure if `edit` may be `refused` in other words, or ""."""
    if edit.old_line and (edit.path, edit.old_line) == (refused.path, refused.old_line):
        return "you rejected another edit to this line"
    terms, refused_terms = extract_terms(edit.new_line), extract_terms(refused.new_line)
    resemblance = max(compute_overlap(terms, refused_terms), compute_overlap(refused_terms, terms))
    shares_added_term = (terms & refused_terms) - extract_terms(refused.old_line)
    if resemblance >= _MIN_RESEMBLANCE and shares_added_term and _is_same_directory(edit, refused):
        return "you rejected a similar edit"
    return ""


def _is_same_directory(edit: MemoryEdit, other: MemoryEdit) -> bool:
    return os.path.dirname(edit.path) == os.path.dirname(other.path)
