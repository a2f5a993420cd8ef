"""Stores the items that sessions left open, and settles or expires them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta

from msgspec.structs import replace

from morning.core.facts import (
    SESSION_ITEMS_SOURCE,
    GitHubItem,
    OpenItemFact,
    WorkEvent,
    list_working_days,
)
from morning.items.merging import OpenItem, merge_occurrences
from morning.items.overrides import set_item_state
from morning.items.progress import count_idle_days, record_progress
from morning.items.pull_requests import get_pull_request_id, is_pull_request_link
from morning.items.sessions.duplicates import is_covered_by, merge_duplicate
from morning.items.sessions.pull_request_closures import list_open_pull_request_ids
from morning.storage.open_items import (
    PENDING_STATES,
    ItemOccurrence,
    get_occurrences,
    get_overrides,
    replace_occurrences,
)
from morning.storage.rows import Database

EXPIRY_WORKING_DAYS = 5
_CLOSED_RETENTION_WORKING_DAYS = 15


class SessionItemStore:
    """The items from sessions during one command. Unlike a source's items, they outlive their transcripts."""

    def __init__(self, database: Database, today: date) -> None:
        self._database, self._today = database, today
        self._unseen_keys: set[str] = set()  # Added by this command, so that the user has not read them.

    def list_items(self) -> list[OpenItem]:
        """Return the items in any state. GitHub's are left out, so that the analysis gets no third-party text."""
        occurrences = [old for old in get_occurrences(self._database) if not isinstance(old.fact, GitHubItem)]
        return merge_occurrences(occurrences, get_overrides(self._database), self._today)

    def list_open_facts(self) -> list[OpenItemFact]:
        return [item.fact for item in self.list_items() if item.fact.origin and item.state in PENDING_STATES]

    def add_items(self, facts: Sequence[OpenItemFact]) -> None:
        """Store each of `facts`, unless a known item covers it. An open one then counts as active again."""
        if not facts:
            return
        stored = {old.fact.key: old for old in get_occurrences(self._database, SESSION_ITEMS_SOURCE)}
        known_items = {item.fact.key: item for item in self.list_items()}
        for fact in sorted(facts, key=lambda fact: fact.recorded_at):
            changed_on = min(self._today, fact.recorded_on + timedelta(days=1))
            item = next((item for item in known_items.values() if is_covered_by(fact, item)), None)
            if not item:
                self._unseen_keys |= {fact.key} - stored.keys()
                stored[fact.key] = ItemOccurrence(fact, self._today, changed_on)
                known_items[fact.key] = OpenItem(fact, fact.recorded_on, changed_on)
            elif item.state in PENDING_STATES and (old := stored.get(item.fact.key)):
                item.fact = merge_duplicate(old.fact, fact)
                stored[old.fact.key] = replace(
                    old, fact=item.fact, last_changed_on=max(old.last_changed_on, changed_on)
                )
        replace_occurrences(self._database, SESSION_ITEMS_SOURCE, list(stored.values()))

    def settle_items(self, closures: Iterable[tuple[OpenItemFact, str]]) -> None:
        """Close each item for its reason. One that was never shown is deleted, so that no briefing counts it."""
        unseen_keys = set()
        for fact, reason in closures:
            if fact.key in self._unseen_keys:
                unseen_keys.add(fact.key)
            else:
                set_item_state(self._database, fact, "settled", self._today, reason)
        self.delete_items(unseen_keys)

    def expire_items(self, recent_work: Sequence[WorkEvent]) -> None:
        """Expire the idle items, and delete the long closed. Only working days count, so a holiday expires nothing."""
        today = self._today
        working_days = list_working_days(recent_work, today)
        items = [item for item in self.list_items() if item.fact.origin]
        expiring = [item for item in items if item.state == "open" and not item.fact.is_commitment]
        open_ids = list_open_pull_request_ids(get_occurrences(self._database, "github"))
        expiring = [
            item
            for item in expiring
            if not (is_pull_request_link(item.fact) and get_pull_request_id(item.fact) in open_ids)
        ]
        record_progress(expiring, recent_work)
        for item in expiring:
            if count_idle_days(item, working_days) >= EXPIRY_WORKING_DAYS and (item.fact.due_on or date.min) < today:
                set_item_state(self._database, item.fact, "expired", today)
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
