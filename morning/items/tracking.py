"""Updates the stored occurrences of open items from source results, telling removed from unreadable."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta

from msgspec.structs import replace

from morning.core.facts import OpenItemFact, SessionItem, SuspendedWork, Ticket, get_parent_titles, is_checked
from morning.core.locations import FileLocation
from morning.core.source_records import SourceResult
from morning.items.identity import assign_keys
from morning.items.overrides import get_due_date, is_done
from morning.items.tables import (
    ItemOccurrence,
    ItemOverride,
    delete_override,
    get_occurrences,
    get_overrides,
    replace_occurrences,
)
from morning.state.clock import get_retention_date, has_briefing_between
from morning.state.connection import Database

_REMOVED_RETENTION = timedelta(days=21)  # The weekly review counts removed commitments.
_WORKSTREAM_OVERRIDE_RETENTION = timedelta(days=365)
_MISSING_SCOPE_RETENTION = timedelta(days=365)  # Overrides and ages apply again if the file returns.

type _Identity = tuple[str, str, date | None, bool]


def track_open_items(database: Database, results: Mapping[str, SourceResult], today: date) -> None:
    stored, overrides = get_occurrences(database), get_overrides(database)
    retention_date, is_unread = get_retention_date(database, today), build_unread_predicate(results)
    results = {source: result for source, result in results.items() if not result.has_failed}
    facts = [fact for result in results.values() for fact in result.facts if isinstance(fact, OpenItemFact)]
    unread_facts = [old.fact for old in stored if is_unread(old)]  # They keep their keys, which no other item may take.
    facts = assign_keys(facts + unread_facts, stored, overrides)[: len(facts)]

    updated = [old for old in stored if old.fact.source not in results]
    for source, result in results.items():
        previous = [old for old in stored if old.fact.source == source]
        current = _build_current_occurrences(previous, [fact for fact in facts if fact.source == source], today)
        absent = _select_absent(previous, current, result, is_unread, overrides, today, retention_date)
        if current + absent != previous:
            replace_occurrences(database, source, current + absent)
        updated += current + absent
    ended_keys = _find_removed_keys(overrides, stored, updated, today, retention_date)
    for key in overrides.keys() & (ended_keys | _find_rewritten_keys(stored, updated)):
        delete_override(database, key)


def build_unread_predicate(results: Mapping[str, SourceResult]) -> Callable[[ItemOccurrence], bool]:
    """Return a function that tells whether `results` say nothing about an occurrence, which then stays as it is."""
    skipped_scopes = {source: set(result.skipped_scopes) for source, result in results.items()}
    unreadable_prefixes = {
        source: tuple(f"{problem.scope}/" for problem in result.problems if problem.scope)
        for source, result in results.items()
    }

    def is_unread(occurrence: ItemOccurrence) -> bool:
        source, scope = occurrence.fact.source, occurrence.fact.scope
        if occurrence.removed_on:
            return False
        if source not in results or results[source].has_failed:
            return True
        return scope in skipped_scopes[source] or f"{scope}/".startswith(unreadable_prefixes[source])

    return is_unread


def _find_removed_keys(
    overrides: Mapping[str, ItemOverride],
    previous: list[ItemOccurrence],
    updated: list[ItemOccurrence],
    today: date,
    retention_date: date,
) -> set[str]:
    """Return the keys of removed items. Their overrides end, so that the same task is open when it is written again."""
    keys = {new.fact.key for new in updated if new.removed_on == today}
    keys |= {old.fact.key for old in previous if old.is_scope_missing}
    for key, override in overrides.items():
        # One with a timestamp may be a workstream's, which is never stored, and stays closed until its next activity.
        retention = _WORKSTREAM_OVERRIDE_RETENTION if override.recorded_at else _REMOVED_RETENTION
        if override.effective_on < retention_date - retention:
            keys.add(key)
    return keys - {new.fact.key for new in updated if not new.removed_on or new.is_scope_missing}


def _find_rewritten_keys(previous: list[ItemOccurrence], updated: list[ItemOccurrence]) -> set[str]:
    """Return the keys of items that went missing with their file and are now in another, where they are new tasks."""
    missing = {(old.fact.key, old.fact.scope) for old in previous if old.is_scope_missing}
    present = {(new.fact.key, new.fact.scope) for new in updated if not new.removed_on}
    reappeared_keys = {key for key, _ in missing} & {key for key, _ in present}
    restored_keys = {key for key, _ in missing & present}
    return reappeared_keys - restored_keys - {old.fact.key for old in previous if not old.removed_on}


def _get_identity(fact: OpenItemFact) -> _Identity:
    return fact.key, fact.scope, get_due_date(fact), is_checked(fact)


def _select_absent(
    previous: list[ItemOccurrence],
    current: list[ItemOccurrence],
    result: SourceResult,
    is_unread: Callable[[ItemOccurrence], bool],
    overrides: Mapping[str, ItemOverride],
    today: date,
    retention_date: date,
) -> list[ItemOccurrence]:
    """Return the occurrences of `previous` that are not in `current` but stay stored: unread, or recently removed."""
    current_identities = {_get_identity(occurrence.fact) for occurrence in current}
    current_keys = {occurrence.fact.key for occurrence in current}
    current_scopes, missing_scopes = {occurrence.fact.scope for occurrence in current}, set(result.missing_scopes)
    absent = []
    for old in previous:
        fact, removed_on = old.fact, old.removed_on or today
        was_present = not old.removed_on
        is_missing = old.is_scope_missing or (was_present and fact.scope in missing_scopes)
        is_missing = is_missing and fact.scope not in current_scopes
        retention = _MISSING_SCOPE_RETENTION if is_missing else _REMOVED_RETENTION
        if is_unread(old):
            if _get_identity(fact) not in current_identities:
                absent.append(old)
        elif fact.key not in current_keys and removed_on > retention_date - retention:
            was_completed = old.was_completed or is_checked(fact) or is_done(fact, overrides.get(fact.key))
            absent.append(replace(old, removed_on=removed_on, was_completed=was_completed, is_scope_missing=is_missing))
    return absent


def _build_current_occurrences(
    previous: list[ItemOccurrence], facts: list[OpenItemFact], today: date
) -> list[ItemOccurrence]:
    scopes = {fact.scope for fact in facts}
    previous_by_identity = {
        _get_identity(old.fact): old
        for old in previous
        if not old.removed_on or (old.is_scope_missing and old.fact.scope in scopes)
    }
    first_seen_by_key = {old.fact.key: old.first_seen_on for old in previous_by_identity.values()}
    occurrences: dict[tuple[_Identity, tuple[str, ...]], ItemOccurrence] = {}
    for fact in facts:
        identity = _get_identity(fact)
        old, is_known = previous_by_identity.get(identity), fact.key in first_seen_by_key
        occurrence = ItemOccurrence(
            _keep_report_date(fact, old.fact) if old else fact,
            first_seen_by_key.get(fact.key, today),
            _compute_last_change(fact, old, today, is_known=is_known),
        )
        occurrences.setdefault((identity, get_parent_titles(fact)), occurrence)
    return list(occurrences.values())


def _keep_report_date(fact: OpenItemFact, old: OpenItemFact) -> OpenItemFact:
    """Keep the creation date of `old`. A report with no date has its mtime, and saving it must not reopen its items."""
    is_dated_by_file = isinstance(fact.location, FileLocation) and fact.created_on == fact.recorded_on
    if is_dated_by_file and old.created_on and old.created_on < fact.recorded_on:
        return replace(fact, created_on=old.created_on)
    return fact


def _get_detail(fact: OpenItemFact) -> str:
    return "" if isinstance(fact, SessionItem | SuspendedWork | Ticket) else fact.detail


def _compute_last_change(fact: OpenItemFact, old: ItemOccurrence | None, today: date, *, is_known: bool) -> date:
    """Return the first briefing date on which `fact` was as it is now. `is_known` is whether its key was stored."""
    morning_after_record = min(today, fact.recorded_on + timedelta(days=1)) if fact.recorded_at else date.min
    if old and old.fact.priority == fact.priority and _get_detail(old.fact) == _get_detail(fact):
        return max(old.last_changed_on, morning_after_record)
    return morning_after_record if fact.recorded_at and not is_known else today


def skip_future_scopes(database: Database, results: dict[str, SourceResult], now: datetime) -> dict[str, SourceResult]:
    """Return `results` with the scopes of items recorded after `now` marked as skipped.

    A source ignores what happened after `now`, so the absence of such an item does not mean that it was removed.
    """
    if not has_briefing_between(database, now.date(), date.max):
        return results
    updated_results = {}
    for source, result in results.items():
        facts = (occurrence.fact for occurrence in get_occurrences(database, source))
        future_scopes = [fact.scope for fact in facts if fact.recorded_at > now.timestamp()]
        updated_results[source] = replace(result, skipped_scopes=[*result.skipped_scopes, *future_scopes])
    return updated_results
