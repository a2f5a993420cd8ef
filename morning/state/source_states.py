"""What is kept for each source between runs: its cursor, its own state, and the paths that its last scan read."""

from collections.abc import Iterable
from datetime import date

from msgspec import Struct, json

from morning.core.facts import WorkEvent
from morning.core.source_records import ReminderDates
from morning.core.time import TimeWindow
from morning.state.connection import (
    Database,
    Table,
    execute_statement,
    replace_rows,
    select_first_record,
    select_values,
)

# Set by the migration, and emptied once the items that format 1 stored from notes have their current keys.
FORMAT_1_ITEMS_STATE = "format 1 items"
_REMINDERS_STATE = "reminders"  # Separate from the state of the notes source, because `add` also writes it.
_WORKING_DAYS_STATE = "working days"
_MAX_WORKING_DAY_COUNT = 60


class SourceScan(Struct, frozen=True):
    request_key: str  # From `compute_request_key`. It lacks the date if the scan had a problem.
    watched_paths: dict[str, int]  # Change times by path.
    # The events that it found and left out of `events`. None if it did not look for all of them.
    unstored_events: list[WorkEvent] | None = None


TABLES = (
    Table(
        "source_cursors",
        """source TEXT PRIMARY KEY, first_start REAL NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
        briefing_date TEXT NOT NULL""",
        TimeWindow,
    ),
    Table("source_states", "source TEXT PRIMARY KEY, state TEXT NOT NULL"),
    Table(
        "source_scans",
        """source TEXT PRIMARY KEY, request_key TEXT NOT NULL, watched_paths JSON TEXT NOT NULL,
        unstored_events JSON TEXT""",
        SourceScan,
    ),
)


def get_cursor(database: Database, source: str) -> TimeWindow | None:
    return select_first_record(database, TimeWindow, "SELECT * FROM source_cursors WHERE source = ?", source)


def save_cursor(database: Database, source: str, cursor: TimeWindow) -> None:
    replace_rows(database, "source_cursors", [cursor], source=source)


def get_source_state(database: Database, source: str) -> str:
    """Return the JSON that `source` last stored, or "" if it has none."""
    return next(iter(select_values(database, "SELECT state FROM source_states WHERE source = ?", source)), "")


def save_source_state(database: Database, source: str, state: str) -> None:
    execute_statement(database, "REPLACE INTO source_states VALUES (?, ?)", source, state)


def get_reminder_dates(database: Database) -> ReminderDates:
    dates: ReminderDates = json.decode(get_source_state(database, _REMINDERS_STATE) or "{}", type=ReminderDates)
    return dates


def save_reminder_dates(database: Database, dates: ReminderDates) -> None:
    save_source_state(database, _REMINDERS_STATE, json.encode(dates).decode())


def get_fetch_time(database: Database, source: str) -> float:
    """Return when the forge `source` was last read in full, or 0."""
    return float(get_source_state(database, f"{source} fetch time") or 0)


def save_fetch_time(database: Database, source: str, timestamp: float) -> None:
    save_source_state(database, f"{source} fetch time", str(timestamp))


def get_last_scan(database: Database, source: str) -> SourceScan | None:
    return select_first_record(database, SourceScan, "SELECT * FROM source_scans WHERE source = ?", source)


def save_scan(database: Database, source: str, scan: SourceScan) -> None:
    replace_rows(database, "source_scans", [scan], source=source)


def record_working_days(database: Database, days: Iterable[date], today: date) -> list[date]:
    """Add `days` to the stored working days, and return those before `today`. They outlast their events."""
    stored = json.decode(get_source_state(database, _WORKING_DAYS_STATE) or "[]", type=list[date])
    working_days = sorted(day for day in {*stored, *days} if day < today)[-_MAX_WORKING_DAY_COUNT:]
    if working_days != stored:
        save_source_state(database, _WORKING_DAYS_STATE, json.encode(working_days).decode())
    return working_days
