"""Removes from `state.db` the text of the sessions that `forget` removed from the history."""

import sys

from msgspec.structs import replace

from morning.core.facts import SESSION_ITEMS_SOURCE, Fact
from morning.core.history import get_forgetting_time
from morning.storage.events import delete_events, get_work_events
from morning.storage.open_items import get_occurrences, replace_occurrences
from morning.storage.rows import Database
from morning.storage.session_progress import get_session_progress, save_session_progress
from morning.storage.tombstones import get_tombstones


def erase_forgotten_sessions(database: Database) -> None:
    """Delete their events, summaries and items. A commitment stays, and loses only the session's title."""
    if not (tombstones := get_tombstones(database)):
        return

    def is_forgotten(fact: Fact, timestamp: float) -> bool:
        return bool(fact.session_id) and timestamp < get_forgetting_time(tombstones, fact.project, fact.session_id)

    events = get_work_events(database, 0, sys.float_info.max)
    forgotten_events = [event for event in events if is_forgotten(event, event.occurred_at)]
    delete_events(database, [event.key for event in forgotten_events])
    progress = get_session_progress(database)
    for session_id in progress.keys() & {event.session_id for event in forgotten_events}:
        save_session_progress(database, [replace(progress[session_id], summary=None, is_postponed=False)])

    occurrences, kept = get_occurrences(database, SESSION_ITEMS_SOURCE), []
    for old in occurrences:
        if not is_forgotten(old.fact, old.fact.recorded_at):
            kept.append(old)
        elif old.fact.is_commitment:
            kept.append(replace(old, fact=replace(old.fact, heading="")))
    if kept != occurrences:
        replace_occurrences(database, SESSION_ITEMS_SOURCE, kept)
