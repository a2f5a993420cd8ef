"""Decides when two open items are one: they have the same origin, or the same text in the same project."""

from msgspec.structs import replace

from morning.core.facts import OpenItemFact, SessionItem
from morning.core.text import normalize_words
from morning.items.merging import OpenItem
from morning.items.tables import PENDING_STATES
lazy from morning.sessions.promises import has_promise_phrase

DEDUPLICATED_STATES = (*PENDING_STATES, "dismissed")  # The analysis is told about the items in these states.
DRAFT_RULES = ("interruption", "error", "promise")  # Their text is a fragment of a prompt.


def get_text_identity(fact: OpenItemFact) -> tuple[object, ...]:
    """Return a value that is equal for the items of one project that say the same thing."""
    # Two files can each have a test with the name that the text shows.
    if isinstance(fact, SessionItem) and fact.test_run:
        run = fact.test_run
        return fact.project.id, run.failed_tests[0] if run.failed_tests else (run.runner, *run.selectors)
    # "Open a pull request" is another step on each branch.
    return fact.project.id, fact.work.feature_branch, fact.due_on, fact.text.casefold().rstrip(".!")


def has_same_origin(fact: SessionItem, stored: OpenItemFact) -> bool:
    """Return whether `fact` quotes the words of the turn that a rule made `stored` from."""
    if not (isinstance(stored, SessionItem) and fact.quote and stored.quote) or stored.rule == "model":
        return False
    if (fact.session_id, fact.category) != (stored.session_id, stored.category):
        return False
    # An unfinished request is recorded when its turn ends, and not when it was typed.
    is_same_turn = fact.recorded_at == stored.recorded_at or (
        fact.rule == "model" and not fact.is_commitment and fact.recorded_at < stored.recorded_at
    )
    if fact.is_commitment:
        return is_same_turn and is_quote_of_promise(fact.quote, stored.quote)
    return is_same_turn and normalize_words(fact.quote) in normalize_words(stored.quote)


def is_quote_of_promise(quote: str, sentence: str) -> bool:
    """Return whether `quote` is the start or most of `sentence`. A short later part may be another promise."""
    part, whole = normalize_words(quote), normalize_words(sentence)
    if part and has_promise_phrase(whole.partition(part)[2]):  # As in "I owe a report and remind me to call".
        return False
    return whole.startswith(part) or (part in whole and 2 * len(part) > len(whole))


def is_covered_by(fact: SessionItem, item: OpenItem) -> bool:
    """Return whether `item`, which is the same as `fact`, still stands for it. If not, `fact` is new again."""
    if item.state in PENDING_STATES or not item.override or fact.recorded_at <= item.fact.recorded_at:
        return True
    if fact.is_commitment:
        return fact.recorded_on < item.override.effective_on and item.state != "expired"
    if item.state == "dismissed":
        return True
    # The analysis reads a day's turns the next morning, after the user has marked what they left open as done.
    is_read_late = item.state == "done" or (item.state == "settled" and fact.rule == "model")
    return is_read_late and fact.recorded_on <= item.override.effective_on


def merge_duplicate(stored: SessionItem, fact: SessionItem) -> SessionItem:
    """Return `stored` updated by `fact`, under the same key."""
    if fact.rule == "model" and stored.rule in DRAFT_RULES and has_same_origin(fact, stored):
        return replace(stored, text=fact.text, due_on=stored.due_on or fact.due_on)
    if fact.test_run and fact.test_run.stops_early:
        return stored  # It names only one of the failing tests.
    is_stronger = fact.is_commitment and not stored.is_commitment
    is_newer = fact.recorded_at > stored.recorded_at and fact.is_commitment == stored.is_commitment
    if is_stronger or (is_newer and (fact.is_commitment or fact.rule != "model")):
        return replace(fact, key=stored.key, text_key=stored.get_text_key(), created_on=stored.created_on)
    return stored
