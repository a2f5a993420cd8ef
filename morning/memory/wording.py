"""Splits memory lines and prompts into clauses and terms, so that code can compare what they state."""

import re

from morning.core.text import NEGATION_PATTERN, Words, extract_keywords

NEGATION_TERM = "negation"  # Not "not", which is also the stem of "note".
NEGATION = re.compile(NEGATION_PATTERN)

_CLAUSE_SEPARATOR = re.compile(r"(?i)[,;.!](?:\s|$)|[—–]|\s--?\s|\b(?:and|but|because|so|while|whereas)\s")
# They link a subject to a value or mark a change, and so differ between two wordings of one fact.
_FILLER_TERMS = extract_keywords(
    "uses used using run running happen go goes going does did were had each every currently already just "
    "today yesterday finally still yet fyi btw ok okay note remember again said switch move migrate change "
    "upgrade update bump replace adopt"
)


def split_clauses(text: str) -> list[str]:
    return [clause for part in _CLAUSE_SEPARATOR.split(text) if (clause := part.strip())]


def extract_terms(text: str) -> Words:
    """Return the keywords of `text` that carry its meaning. Every form of negation becomes `NEGATION_TERM`."""
    return extract_keywords(NEGATION.sub(f" {NEGATION_TERM} ", text)) - _FILLER_TERMS
