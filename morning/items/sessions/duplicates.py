"""Recognises two wordings of one open item, and merges them."""

from functools import cache

from msgspec.structs import replace

from morning.core.facts import OpenItemFact
from morning.core.text import extract_keywords
from morning.items.merging import OpenItem
from morning.storage.open_items import PENDING_STATES

_MIN_KEYWORD_SHARE = 0.7
_MIN_SHARED_KEYWORDS = 2
_GENERIC_KEYWORDS = extract_keywords("fix finish failing test decide whether choose deliver keep promise remind should")
_FAILING_TEST_KEYWORDS = extract_keywords("failing test")
DEDUPLICATED_STATES = (*PENDING_STATES, "dismissed")  # An item in one of these is never added again.
DRAFT_RULES = ("interruption", "error", "promise")  # Their text is a fragment of a prompt.


def is_covered_by(fact: OpenItemFact, item: OpenItem) -> bool:
    """Return whether `item` already stands for `fact`. Something said after an item was closed is a new item."""
    if fact.key != item.fact.key and not _is_same_subject(fact, item.fact):
        return False
    if item.state in DEDUPLICATED_STATES or not item.override:
        return True
    if item.state == "expired" or (item.state == "settled" and _get_rule(fact) != "model"):
        return fact.recorded_at <= item.fact.recorded_at
    return fact.recorded_on <= item.override.effective_on


def merge_duplicate(stored: OpenItemFact, fact: OpenItemFact) -> OpenItemFact:
    """Return `stored` updated by `fact`, under the same key."""
    is_stronger = fact.is_commitment and not stored.is_commitment
    is_newer_evidence = _get_rule(fact) != "model" and fact.recorded_at > stored.recorded_at
    if is_stronger or (is_newer_evidence and not stored.is_commitment):
        return replace(fact, key=stored.key, text_key=stored.get_text_key(), created_on=stored.created_on)
    is_reworded = _get_rule(stored) in DRAFT_RULES and _has_same_evidence(fact, stored)
    return replace(stored, text=fact.text if is_reworded else stored.text, due_on=stored.due_on or fact.due_on)


def _get_rule(fact: OpenItemFact) -> str:
    return fact.origin.rule if fact.origin else ""


def _is_same_subject(fact: OpenItemFact, other: OpenItemFact) -> bool:
    if other.project.name not in ("", fact.project.name) or "pull_request" in (_get_rule(fact), _get_rule(other)):
        return False
    # A note is never edited, so a date that it lacks needs an item of its own.
    if fact.due_on and fact.due_on != other.due_on and (other.due_on or not other.origin):
        return False
    return _is_similar(fact.text, other.text) or _has_same_evidence(fact, other)


def _has_same_evidence(fact: OpenItemFact, other: OpenItemFact) -> bool:
    """Return whether the model quoted for `fact` what a rule already made `other` from."""
    if not (fact.origin and other.origin):
        return False
    if (run := other.origin.test_run) and fact.origin.rule == "model" and not fact.is_commitment:
        mentions_tests = fact.session_id == other.session_id and extract_keywords(fact.text) >= _FAILING_TEST_KEYWORDS
        return mentions_tests or any(name in f"{fact.text} {fact.origin.quote}" for name in run.failed_test_names)
    if fact.session_id != other.session_id:
        return False
    is_comparable = fact.origin.rule == "model" != other.origin.rule and (other.is_commitment or not fact.is_commitment)
    return is_comparable and _is_similar(fact.origin.quote, other.origin.quote or other.text)


@cache  # Each new item is compared with every known item of its project.
def _extract_subject_keywords(text: str) -> frozenset[str]:
    return frozenset(extract_keywords(text) - _GENERIC_KEYWORDS)


def _is_similar(text: str, other_text: str) -> bool:
    """Return whether most keywords of the shorter text are in the other."""
    shorter, longer = sorted(map(_extract_subject_keywords, (text, other_text)), key=len)
    if any(not keyword.isalpha() for keyword in shorter - longer):  # Invoice 41 is not invoice 42.
        return False
    required_count = max(1, min(_MIN_SHARED_KEYWORDS, len(longer)), _MIN_KEYWORD_SHARE * len(shorter))
    return len(shorter & longer) >= required_count
