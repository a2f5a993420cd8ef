"""Events, each with the date on which a briefing reported it."""

import sys
from collections.abc import Iterable
from datetime import date, timedelta
from types import UnionType
from typing import Any, Self, get_args

from msgspec import Struct

from morning.core.facts import Event, MergedPullRequest, Story, WorkEvent, list_active_days
from morning.core.source_records import ExclusionCheck
from morning.core.time import SECONDS_PER_DAY
from morning.state.connection import Database, Table, encode_json, execute_statement, select_records, select_values
lazy from morning.state.tombstones import compute_event_key, save_tombstones

# The `reported_on` of work from before a source's first window, which is never reported as new.
BEFORE_FIRST_WINDOW = str(date.min)
WORK_RETENTION_SECONDS = 45 * SECONDS_PER_DAY


class EventRow(Struct):
    fact: Event
    reported_on: date | None

    def apply_exclusion(self, is_excluded: ExclusionCheck) -> Self | None:
        return None if is_excluded(self.fact) else self


TABLES = (
    Table(
        "events",
        """key TEXT PRIMARY KEY, source TEXT NOT NULL, kind TEXT NOT NULL, occurred_at REAL NOT NULL,
        reported_on TEXT, fact JSON TEXT NOT NULL""",
        EventRow,
        indexes=frozendict(events_by_report_date="reported_on", events_by_kind_and_time="kind, occurred_at"),
    ),
)


def upsert_events(database: Database, events: Iterable[Event], first_window_start: float) -> None:
    """Store `events`. One that is already stored gets the new content, and keeps its report date."""

    def build_row(event: Event) -> tuple[object, ...]:
        is_background = isinstance(event, WorkEvent) and event.occurred_at < first_window_start
        reported_on = BEFORE_FIRST_WINDOW if is_background else None
        return event.key, event.source, event.kind, event.occurred_at, reported_on, encode_json(event)

    statement = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET fact = excluded.fact"
    database.executemany(statement, map(build_row, events))


def _select_rows(database: Database, condition: str, *parameters: object) -> list[EventRow]:
    query = f"SELECT fact, reported_on FROM events WHERE {condition} ORDER BY occurred_at, rowid"
    return select_records(database, EventRow, query, *parameters)


def _list_kinds(event_type: UnionType | type[Event]) -> list[str]:
    members: tuple[Any, ...] = get_args(event_type) or (event_type,)
    return [member.__struct_config__.tag for member in members]


def get_unreported_events(database: Database) -> list[Event]:
    return [row.fact for row in _select_rows(database, "reported_on IS NULL")]


def get_events_reported_on(database: Database, day: date) -> list[Event]:
    return [row.fact for row in _select_rows(database, "reported_on = ?", day)]


def get_stories_reported_before(database: Database, day: date) -> list[tuple[date, Story]]:
    rows = _select_rows(database, "kind = 'story' AND reported_on < ?", day)
    return [(row.reported_on, row.fact) for row in rows if row.reported_on and isinstance(row.fact, Story)]


def get_work_events(database: Database, start: float, end: float) -> list[WorkEvent]:
    """Return the commits, sessions and reports from `start` to `end`, oldest first."""
    kinds = _list_kinds(WorkEvent)
    condition = f"kind IN ({', '.join('?' * len(kinds))}) AND occurred_at BETWEEN ? AND ?"
    return [
        row.fact for row in _select_rows(database, condition, *kinds, start, end) if isinstance(row.fact, WorkEvent)
    ]


def get_merged_pull_requests(database: Database, start: float, end: float) -> list[MergedPullRequest]:
    rows = _select_rows(database, "kind = 'merged' AND occurred_at BETWEEN ? AND ?", start, end)
    return [row.fact for row in rows if isinstance(row.fact, MergedPullRequest)]


def get_last_event_time(database: Database, event_type: UnionType | type[Event], end: float) -> float | None:
    query = "SELECT max(occurred_at) FROM events WHERE kind = ? AND occurred_at <= ?"
    times = (select_values(database, query, kind, end)[0] for kind in _list_kinds(event_type))
    return max(filter(None, times), default=None)


def get_active_days(database: Database, start: float, end: float) -> list[date]:
    """Return the dates from `start` to `end` that have a commit or a prompt, in order."""
    return list_active_days(get_work_events(database, start, end))


def mark_events_reported(database: Database, keys: Iterable[str], day: date) -> None:
    statement = "UPDATE events SET reported_on = ? WHERE key = ? AND reported_on IS NULL"
    database.executemany(statement, ((str(day), key) for key in keys))


def backdate_future_reports(database: Database, day: date) -> None:
    """Move report dates after `day` to before it, so that the events are not repeated when those dates come."""
    execute_statement(database, "UPDATE events SET reported_on = ? WHERE reported_on > ?", day - timedelta(days=1), day)


def delete_expired_events(
    database: Database, source: str, *, reported_before: float, unreported_before: float = 0
) -> None:
    """Delete the events of `source` that occurred before the timestamp that applies to them."""
    statement = "DELETE FROM events WHERE source = ? AND occurred_at < CASE WHEN reported_on IS NULL THEN ? ELSE ? END"
    execute_statement(database, statement, source, unreported_before, reported_before)


def delete_events(database: Database, keys: list[str]) -> list[str]:
    """Delete the events with `keys`, and return the keys of those that existed."""
    statement = "DELETE FROM events WHERE key IN (SELECT value FROM json_each(?)) RETURNING key"
    return select_values(database, statement, encode_json(keys))


def withdraw_events(database: Database, keys: list[str]) -> None:
    """Delete the events that `exclude` now covers. The history cannot match them itself, so it gets tombstones."""
    if deleted_keys := delete_events(database, keys):
        save_tombstones(database, dict.fromkeys(map(compute_event_key, deleted_keys), sys.float_info.max))
