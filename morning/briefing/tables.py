"""The record of each day's briefing, of the files that morning wrote, and of a publication in progress."""

from datetime import date
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from morning.core.facts import Fact
from morning.core.locations import SessionLocation
from morning.core.source_records import ExclusionCheck
from morning.core.time import TimeWindow
from morning.state.connection import (
    Database,
    Table,
    begin_transaction,
    execute_statement,
    replace_rows,
    select_first_record,
    select_records,
    select_values,
)

_RECENT_COUNT = 15
_MAX_ABSENCE_COUNT = 400


class FocusRecord(Struct, frozen=True):
    fact: Fact  # The fact whose id the focus item shows.
    session: SessionLocation | None = None  # Of the first cited fact that has one.
    text: str = ""  # As the briefing worded it.
    position: int = 0  # From 1. It stays the same when an earlier item becomes excluded.


class BriefingRecord(Struct, frozen=True, kw_only=True):
    briefing_date: date
    is_complete: bool
    fingerprint: str
    text: str  # As written. The user may have edited the file since.
    focus: list[FocusRecord] = []
    is_weekly: bool = False
    is_away: bool = False  # Generated during an absence. Its events stay unreported, and cursors do not advance.
    covers_absence: bool = False  # It is an away or welcome-back briefing, so a rerun on that date is one too.
    delivered_fingerprint: str = ""  # Of the text that the `deliver` command accepted.
    imported_ids: list[str] = []  # Checked boxes that were already turned into overrides.
    wording: str = ""  # The JSON of a `Wording`. Only the latest briefing has one.

    def apply_exclusion(self, is_excluded: ExclusionCheck) -> Self:
        return replace(self, focus=[item for item in self.focus if not is_excluded(item.fact)])


class Publication(Struct, frozen=True):
    """Everything to store once the briefing is on disk."""

    briefing: BriefingRecord
    event_keys: list[str] = []
    notice_keys: list[str] = []
    cursors: dict[str, TimeWindow] = {}


class StoredReply(Struct, frozen=True):
    request_key: str
    requested_at: float
    reply: str  # Sanitised JSON.


TABLES = (
    Table(
        "briefings",
        """briefing_date TEXT PRIMARY KEY, is_complete INTEGER NOT NULL, fingerprint TEXT NOT NULL,
        text TEXT NOT NULL, focus JSON TEXT NOT NULL, is_weekly INTEGER NOT NULL, is_away INTEGER NOT NULL,
        covers_absence INTEGER NOT NULL, delivered_fingerprint TEXT NOT NULL, imported_ids JSON TEXT NOT NULL,
        wording TEXT NOT NULL""",
        BriefingRecord,
    ),
    Table(
        "pending_publication",
        """briefing JSON TEXT NOT NULL, event_keys JSON TEXT NOT NULL, notice_keys JSON TEXT NOT NULL,
        cursors JSON TEXT NOT NULL""",
        Publication,
    ),
    Table(
        "briefing_replies", "request_key TEXT PRIMARY KEY, requested_at REAL NOT NULL, reply TEXT NOT NULL", StoredReply
    ),
    Table("written_files", "fingerprint TEXT PRIMARY KEY, written_on TEXT NOT NULL"),
    Table("imported_checkboxes", "key TEXT PRIMARY KEY, imported_on TEXT NOT NULL"),
)


def get_briefing(database: Database, day: date) -> BriefingRecord | None:
    return select_first_record(database, BriefingRecord, "SELECT * FROM briefings WHERE briefing_date = ?", day)


def get_briefings_before(database: Database, day: date) -> list[BriefingRecord]:
    """Return the last few briefings before `day`, oldest first, reaching back past any absence."""
    query = "SELECT * FROM briefings WHERE briefing_date < ? ORDER BY briefing_date DESC LIMIT ?"
    briefings = select_records(database, BriefingRecord, query, day, _RECENT_COUNT)
    if all(briefing.is_away for briefing in briefings):
        briefings = select_records(database, BriefingRecord, query, day, _MAX_ABSENCE_COUNT)
    return briefings[::-1]


def get_latest_briefing(database: Database, today: date) -> BriefingRecord | None:
    """Return the last briefing that is not dated after `today`."""
    query = "SELECT * FROM briefings WHERE briefing_date <= ? ORDER BY briefing_date DESC LIMIT 1"
    return select_first_record(database, BriefingRecord, query, today)


def save_briefing(database: Database, briefing: BriefingRecord) -> None:
    replace_rows(database, "briefings", [briefing])


def erase_other_wordings(database: Database, day: date) -> None:
    execute_statement(database, "UPDATE briefings SET wording = '' WHERE briefing_date != ? AND wording != ''", day)


def mark_briefings_incomplete(database: Database, after: date) -> None:
    execute_statement(database, "UPDATE briefings SET is_complete = 0 WHERE briefing_date > ?", after)


def get_pending_publication(database: Database) -> Publication | None:
    return select_first_record(database, Publication, "SELECT * FROM pending_publication")


def set_pending_publication(database: Database, publication: Publication | None) -> None:
    execute_statement(database, "DELETE FROM pending_publication")
    replace_rows(database, "pending_publication", [publication] if publication else [])


def save_written_fingerprint(database: Database, fingerprint: str, day: date) -> None:
    execute_statement(database, "REPLACE INTO written_files VALUES (?, ?)", fingerprint, day)


def has_written_fingerprint(database: Database, fingerprint: str) -> bool:
    return bool(select_values(database, "SELECT 1 FROM written_files WHERE fingerprint = ?", fingerprint))


def get_last_publication_date(database: Database, *, other_than: date = date.min) -> date | None:
    """Return the date of the briefing that was written last. After a wrong clock, it is not the greatest date."""
    query = "SELECT written_on FROM written_files WHERE written_on != ? ORDER BY rowid DESC LIMIT 1"
    days = select_values(database, query, other_than)
    return date.fromisoformat(days[0]) if days else None


def save_imported_checkbox(database: Database, key: str, day: date) -> None:
    """Record that a box in another machine's briefing was turned into an override."""
    execute_statement(database, "REPLACE INTO imported_checkboxes VALUES (?, ?)", key, day)


def has_imported_checkbox(database: Database, key: str) -> bool:
    return bool(select_values(database, "SELECT 1 FROM imported_checkboxes WHERE key = ?", key))


def delete_briefings_before(database: Database, day: date) -> None:
    execute_statement(database, "DELETE FROM briefings WHERE briefing_date < ?", day)
    execute_statement(database, "DELETE FROM written_files WHERE written_on < ?", day)
    execute_statement(database, "DELETE FROM imported_checkboxes WHERE imported_on < ?", day)


def get_stored_reply(database: Database, request_key: str) -> StoredReply | None:
    query = "SELECT * FROM briefing_replies WHERE request_key = ?"
    return select_first_record(database, StoredReply, query, request_key)


def replace_stored_reply(database: Database, reply: StoredReply | None) -> None:
    with begin_transaction(database):
        execute_statement(database, "DELETE FROM briefing_replies")
        replace_rows(database, "briefing_replies", filter(None, [reply]))
