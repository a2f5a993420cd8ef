"""Stores the items that sessions left open, and settles or expires them."""

import math
import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import date, timedelta

from msgspec.structs import replace

from morning.core.facts import (
    SESSION_ITEMS_SOURCE,
    BranchSession,
    Fact,
    ForgeItem,
    OpenItemFact,
    Plan,
    SessionItem,
    Ticket,
    WorkEvent,
    is_commitment,
    is_pull_request_link,
    list_working_days,
    outlives_branch,
)
from morning.core.session_digest import SessionDigest
from morning.core.text import compute_key
from morning.items.merging import OpenItem, merge_occurrences
from morning.items.overrides import set_item_state
from morning.items.progress import count_idle_days, record_progress
from morning.items.tables import (
    PENDING_STATES,
    ItemOccurrence,
    get_occurrences,
    get_overrides,
    get_pull_request_occurrences,
    replace_occurrences,
)
from morning.sessions.closures import list_open_pull_request_ids
from morning.sessions.duplicates import get_text_identity, has_same_origin, is_covered_by, merge_duplicate
from morning.sessions.projects import build_session_location
from morning.sessions.tables import get_session_progress, save_session_progress
from morning.state.connection import Database
from morning.state.events import delete_events, get_work_events
from morning.state.snapshots import get_snapshots, replace_snapshots
from morning.state.source_states import record_working_days
from morning.state.tombstones import get_forgetting_time, get_tombstones

# By category. A commitment never expires.
_EXPIRY_WORKING_DAYS = frozendict(next_action=5, decision=5, waiting=5, follow_up=30, deferred=30)
_CLOSED_RETENTION_WORKING_DAYS = 15


class SessionItemStore:
    """The items from sessions during one command. Unlike a source's items, they outlive their transcripts."""

    def __init__(self, database: Database, today: date) -> None:
        self._database, self._today = database, today
        self._unseen_keys: set[str] = set()  # Added by this command, so that the user has not read them.

    def list_items(self) -> list[OpenItem]:
        """Return the items in any state. A forge's are left out, so that the analysis gets no third-party text."""
        occurrences = [old for old in get_occurrences(self._database) if not isinstance(old.fact, ForgeItem | Ticket)]
        return merge_occurrences(occurrences, get_overrides(self._database), self._today)

    def list_open_facts(self) -> list[SessionItem]:
        return [
            item.fact
            for item in self.list_items()
            if isinstance(item.fact, SessionItem) and item.state in PENDING_STATES
        ]

    def add_items(self, facts: Sequence[SessionItem]) -> None:
        """Store each of `facts`, unless a known item covers it. An open one then counts as active again."""
        if not facts:
            return
        stored = {old.fact.key: old for old in get_occurrences(self._database, SESSION_ITEMS_SOURCE)}
        known_items = self.list_items()
        items_by_text = {get_text_identity(item.fact): item for item in known_items}
        items_by_session = defaultdict[str, list[OpenItem]](list)
        for item in known_items:
            items_by_session[item.fact.session_id].append(item)

        for fact in sorted(facts, key=lambda fact: fact.recorded_at):
            changed_on = min(self._today, fact.recorded_on + timedelta(days=1))
            unmatched = items_by_session[fact.session_id]
            same_origin = (item for item in unmatched if has_same_origin(fact, item.fact))
            match = items_by_text.get(get_text_identity(fact)) or next(same_origin, None)
            if match in unmatched:  # One sentence can hold two promises, and only one of them is the stored item.
                unmatched.remove(match)

            if not (match and is_covered_by(fact, match)):
                key = match.fact.key if match and match.fact.key in stored else _find_unused_key(fact.key, stored)
                self._unseen_keys |= {key} - stored.keys()
                stored[key] = ItemOccurrence(replace(fact, key=key), self._today, changed_on)
                items_by_text[get_text_identity(fact)] = OpenItem(stored[key].fact, fact.recorded_on, changed_on)
            elif match.state in PENDING_STATES and (old := stored.get(match.fact.key)):
                assert isinstance(old.fact, SessionItem)
                match.fact = merge_duplicate(old.fact, fact)
                stored[old.fact.key] = replace(
                    old, fact=match.fact, last_changed_on=max(old.last_changed_on, changed_on)
                )
        replace_occurrences(self._database, SESSION_ITEMS_SOURCE, list(stored.values()))

    def settle_items(self, closures: Iterable[tuple[OpenItemFact, str]]) -> None:
        """Close each item for its reason, unless the user reopened it against that. A commitment only looks done."""
        overrides, unseen_keys = get_overrides(self._database), set()
        for fact, reason in closures:
            if (override := overrides.get(fact.key)) and override.state in PENDING_STATES and override.reason == reason:
                continue
            if is_commitment(fact):
                self._update_item(fact, completion_quote=reason)
            elif fact.key in self._unseen_keys:
                unseen_keys.add(fact.key)
            else:
                set_item_state(self._database, fact, "settled", self._today, reason)
        self.delete_items(unseen_keys)

    def apply_merges(self, merges: Iterable[tuple[OpenItemFact, str]]) -> None:
        """Apply the merge of each item's branch: it closes the steps towards it, and makes a follow-up due."""
        overrides, closures = get_overrides(self._database), []
        for fact, reason in merges:
            override = overrides.get(fact.key)
            # Any stored reason counts, since git and the forge word one merge differently.
            was_reopened = override and override.state in PENDING_STATES and override.reason
            if isinstance(fact, SessionItem) and fact.is_waiting_for_merge:
                self._update_item(fact, is_branch_merged=True)
            elif not (outlives_branch(fact) or was_reopened):
                closures.append((fact, reason))
        self.settle_items(closures)

    def transfer_items(self, copies: Mapping[str, SessionDigest]) -> None:
        """Make each item of a session in `copies`, which is by session id, an item of that session's copy."""
        for old in get_occurrences(self._database, SESSION_ITEMS_SOURCE) if copies else ():
            if digest := copies.get(old.fact.session_id):
                self._update_item(old.fact, location=build_session_location(digest), scope=digest.path)

    def _update_item(self, fact: OpenItemFact, **changes: object) -> None:
        occurrences = get_occurrences(self._database, SESSION_ITEMS_SOURCE)
        for index, old in enumerate(occurrences):
            if old.fact.key == fact.key:
                occurrences[index] = replace(old, fact=replace(old.fact, **changes), last_changed_on=self._today)
        replace_occurrences(self._database, SESSION_ITEMS_SOURCE, occurrences)

    def expire_items(self, recent_work: Sequence[WorkEvent]) -> None:
        """Expire the idle items, and delete the long closed. Only working days count, so a holiday expires nothing."""
        today = self._today
        working_days = record_working_days(self._database, list_working_days(recent_work, today), today)
        items = [item for item in self.list_items() if isinstance(item.fact, SessionItem)]
        expiring = [item for item in items if item.state == "open" and not is_commitment(item.fact)]
        open_ids = list_open_pull_request_ids(get_pull_request_occurrences(self._database))
        expiring = [
            item
            for item in expiring
            if not (is_pull_request_link(item.fact) and item.fact.work.pull_request in open_ids)
        ]
        record_progress(expiring, recent_work)
        for item in expiring:
            assert isinstance(item.fact, SessionItem)
            limit = _EXPIRY_WORKING_DAYS[item.fact.category]
            if count_idle_days(item, working_days) >= limit and (item.fact.due_on or date.min) < today:
                set_item_state(self._database, item.fact, "expired", today, f"no activity for {limit} working days")
        closed = (item for item in items if item.state not in PENDING_STATES)
        self.delete_items(
            {item.fact.key for item in closed if count_idle_days(item, working_days) >= _CLOSED_RETENTION_WORKING_DAYS}
        )

    def withdraw_items(self, cut_off_times: Mapping[str, float]) -> None:
        """Delete the items that were recorded after their session's time in `cut_off_times`."""
        facts = (old.fact for old in get_occurrences(self._database, SESSION_ITEMS_SOURCE))
        self.delete_items(
            {fact.key for fact in facts if fact.recorded_at > cut_off_times.get(fact.session_id, math.inf)}
        )

    def delete_items(self, keys: set[str]) -> None:
        if keys:
            stored = get_occurrences(self._database, SESSION_ITEMS_SOURCE)
            kept = [occurrence for occurrence in stored if occurrence.fact.key not in keys]
            replace_occurrences(self._database, SESSION_ITEMS_SOURCE, kept)


def _find_unused_key(key: str, used_keys: Container[str]) -> str:
    """Return `key`, or one derived from it if an item with the same text on another branch or test has it."""
    while key in used_keys:
        key = compute_key(key)
    return key


def erase_forgotten_sessions(database: Database) -> None:
    """Delete their events, summaries and items. A commitment stays, and loses only the session's title."""
    if not (tombstones := get_tombstones(database)):
        return

    def is_forgotten(fact: Fact, timestamp: float) -> bool:
        return bool(fact.session_id) and timestamp < get_forgetting_time(tombstones, fact.project, fact.session_id)

    events = get_work_events(database, 0, sys.float_info.max)
    forgotten_events = [event for event in events if is_forgotten(event, event.occurred_at)]
    delete_events(database, [event.key for event in forgotten_events])
    snapshots = get_snapshots(database, "sessions")
    # The next read of a partly forgotten session restores what is left of it.
    kept_snapshots = [fact for fact in snapshots if not is_forgotten(fact, _get_snapshot_time(fact))]
    if len(kept_snapshots) < len(snapshots):
        replace_snapshots(database, "sessions", kept_snapshots)
    progress = get_session_progress(database)
    for session_id in progress.keys() & {event.session_id for event in forgotten_events}:
        save_session_progress(database, [replace(progress[session_id], summary=None, is_postponed=False)])

    occurrences, kept = get_occurrences(database, SESSION_ITEMS_SOURCE), []
    for old in occurrences:
        if not is_forgotten(old.fact, old.fact.recorded_at):
            kept.append(old)
        elif isinstance(old.fact, SessionItem) and old.fact.is_commitment:
            kept.append(replace(old, fact=replace(old.fact, session_title="")))
    if kept != occurrences:
        replace_occurrences(database, SESSION_ITEMS_SOURCE, kept)


def _get_snapshot_time(fact: Fact) -> float:
    if isinstance(fact, Plan):
        return fact.modified_at
    return fact.prompted_at if isinstance(fact, BranchSession) else 0
