"""The effect of an override on a fact."""

from datetime import date

from msgspec.structs import replace

from morning.core.facts import (
    BaseEvent,
    BaseOpenItem,
    Fact,
    NoteItem,
    PullRequest,
    ReviewRequest,
    SessionItem,
    UncommittedChanges,
    UnpushedBranch,
    WorkstreamFact,
)
from morning.items.tables import PENDING_STATES, ItemOverride, ItemState, get_overrides, save_override
from morning.state.connection import Database


def get_due_date(fact: Fact) -> date | None:
    """Return the date that tells one occurrence of a recurring item from the next."""
    if isinstance(fact, NoteItem):
        return fact.due_on or fact.scheduled_on
    return fact.due_on if isinstance(fact, BaseOpenItem) else None


def _get_timestamp(fact: Fact) -> float:
    match fact:
        case ReviewRequest():
            return fact.requested_at
        case BaseOpenItem():
            return fact.recorded_at
        case BaseEvent():
            return fact.occurred_at
        case WorkstreamFact():
            return fact.active_at
        case UncommittedChanges():
            return fact.modified_at
        case _:
            return 0


def is_done(fact: Fact, override: ItemOverride | None) -> bool:
    """Return whether `override` closes `fact`. It does not close the same words written, dated or committed later."""
    if override is None:
        return False
    due_on = get_due_date(fact)
    if override.state in PENDING_STATES:
        return bool(override.done_through and due_on and due_on <= override.done_through)
    if isinstance(fact, WorkstreamFact):
        return not _has_new_activity(fact, override)
    if isinstance(fact, SessionItem) and override.state == "dismissed" and not fact.is_commitment:
        return True
    if isinstance(fact, PullRequest):  # It is open again once it needs another step from the user.
        return override.state == "dismissed" or fact.status in (override.reason, "waiting", "draft")
    if isinstance(fact, SessionItem | UnpushedBranch | UncommittedChanges | ReviewRequest):
        return _get_timestamp(fact) <= override.recorded_at
    if due_on:
        return due_on <= (override.due_on or override.effective_on)
    written_on = fact.created_on if isinstance(fact, BaseOpenItem) else None
    return written_on is None or written_on <= override.effective_on


def is_snoozed(fact: Fact, override: ItemOverride | None, today: date) -> bool:
    """Return whether `override` hides `fact` on `today`. A new due date within the snooze cancels it."""
    if override is None or override.state != "snoozed" or today >= override.effective_on:
        return False
    if isinstance(fact, WorkstreamFact):
        return not _has_new_activity(fact, override)
    due_on = get_due_date(fact)
    return not (due_on and due_on != override.due_on and due_on < override.effective_on)


def _has_new_activity(fact: WorkstreamFact, override: ItemOverride) -> bool:
    return fact.active_at > override.recorded_at or fact.blocking_step not in ("", override.reason)


def include_activity_until(fact: Fact, timestamp: float) -> Fact:
    """Return `fact` for a mark made at `timestamp`. A stored workstream may predate work that the user has in mind."""
    return replace(fact, active_at=max(fact.active_at, timestamp)) if isinstance(fact, WorkstreamFact) else fact


def is_done_or_snoozed(fact: Fact, override: ItemOverride | None, today: date) -> bool:
    return is_done(fact, override) or is_snoozed(fact, override, today)


def set_item_state(database: Database, fact: Fact, state: ItemState, effective_on: date, reason: str = "") -> None:
    """Store an override for `fact`. For a snooze, `effective_on` is its end date."""
    previous, done_through = get_overrides(database).get(fact.key), None
    if isinstance(fact, PullRequest):
        reason = fact.status
    elif isinstance(fact, WorkstreamFact):
        reason = fact.blocking_step
    # A pending item keeps the evidence that the user rejected, so that it does not apply again.
    if state == "open":
        reason = reason or get_completion_quote(fact)
    if state in PENDING_STATES and previous:
        reason = reason or previous.reason
    if state == "snoozed" and previous:
        closed_earlier_date = previous.state == "done" and not is_done(fact, previous)
        done_through = previous.due_on if closed_earlier_date else previous.done_through
    elif state in ("done", "dismissed") and isinstance(fact, BaseOpenItem) and fact.created_on:
        effective_on = max(effective_on, fact.created_on)  # An item can start in the future.
    save_override(
        database,
        ItemOverride(fact.key, state, effective_on, get_due_date(fact), _get_timestamp(fact), done_through, reason),
    )


def get_completion_quote(fact: Fact) -> str:
    return fact.completion_quote if isinstance(fact, SessionItem) else ""
