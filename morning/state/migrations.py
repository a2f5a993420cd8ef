"""The schema, and the steps that bring an older database to it. The format is `PRAGMA user_version`."""

from collections.abc import Callable

from morning.core.errors import MorningError
from morning.state.connection import Database, begin_transaction
lazy from morning.state.format_1 import convert_format_1
lazy from morning.state.format_2 import convert_format_2

CURRENT_FORMAT = 3

_FORMAT_2_SCHEMA = """
CREATE TABLE events (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, kind TEXT NOT NULL, occurred_at REAL NOT NULL, reported_on TEXT,
    fact JSON TEXT NOT NULL);
CREATE INDEX events_by_report_date ON events (reported_on);
CREATE INDEX events_by_kind_and_time ON events (kind, occurred_at);
CREATE TABLE open_items (
    source TEXT NOT NULL, fact JSON TEXT NOT NULL, first_seen_on TEXT NOT NULL, last_changed_on TEXT NOT NULL,
    removed_on TEXT, was_completed INTEGER NOT NULL, is_scope_missing INTEGER NOT NULL DEFAULT 0);
CREATE TABLE item_overrides (
    key TEXT PRIMARY KEY, state TEXT NOT NULL, effective_on TEXT NOT NULL, due_on TEXT, recorded_at REAL NOT NULL,
    done_through TEXT, reason TEXT NOT NULL);
CREATE TABLE session_progress (
    session_id TEXT PRIMARY KEY, rules_applied_until REAL NOT NULL, analysed_until REAL NOT NULL,
    was_analysed INTEGER NOT NULL, is_postponed INTEGER NOT NULL, summary TEXT);
CREATE TABLE history_tombstones (key TEXT PRIMARY KEY, forgotten_before REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE source_cursors (
    source TEXT PRIMARY KEY, first_start REAL NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
    briefing_date TEXT NOT NULL);
CREATE TABLE source_states (source TEXT PRIMARY KEY, state TEXT NOT NULL);
CREATE TABLE source_scans (
    source TEXT PRIMARY KEY, request_key TEXT NOT NULL, watched_paths JSON TEXT NOT NULL, unstored_events JSON TEXT);
CREATE TABLE briefings (
    briefing_date TEXT PRIMARY KEY, is_complete INTEGER NOT NULL, fingerprint TEXT NOT NULL, text TEXT NOT NULL,
    focus JSON TEXT NOT NULL, is_weekly INTEGER NOT NULL, is_away INTEGER NOT NULL, covers_absence INTEGER NOT NULL,
    delivered_fingerprint TEXT NOT NULL, imported_ids JSON TEXT NOT NULL, document TEXT NOT NULL);
CREATE TABLE pending_publication (
    briefing JSON TEXT NOT NULL, event_keys JSON TEXT NOT NULL, notice_keys JSON TEXT NOT NULL,
    cursors JSON TEXT NOT NULL);
CREATE TABLE briefing_replies (request_key TEXT PRIMARY KEY, requested_at REAL NOT NULL, reply TEXT NOT NULL);
CREATE TABLE written_files (fingerprint TEXT PRIMARY KEY, written_on TEXT NOT NULL);
CREATE TABLE imported_checkboxes (key TEXT PRIMARY KEY, imported_on TEXT NOT NULL);
CREATE TABLE notices (key TEXT PRIMARY KEY, created_on TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE shown_notices (key TEXT PRIMARY KEY, shown_on TEXT NOT NULL);
CREATE TABLE memory_edits (
    key TEXT PRIMARY KEY, path TEXT NOT NULL, project_directory TEXT NOT NULL, old_line TEXT NOT NULL,
    new_line TEXT NOT NULL, reason TEXT NOT NULL, evidence JSON TEXT NOT NULL, hash_before TEXT NOT NULL,
    hash_after TEXT NOT NULL, guard_failure TEXT NOT NULL, state TEXT NOT NULL, updated_on TEXT NOT NULL,
    is_automatic INTEGER NOT NULL, session_directories JSON TEXT NOT NULL);
CREATE TABLE runs (
    key TEXT PRIMARY KEY, started_at TEXT NOT NULL, is_scheduled INTEGER NOT NULL, is_rundown INTEGER NOT NULL,
    outcome TEXT NOT NULL, error TEXT NOT NULL, used_model INTEGER NOT NULL, phase_seconds JSON TEXT NOT NULL,
    model_calls JSON TEXT NOT NULL);
CREATE INDEX runs_by_time ON runs (started_at)
"""
_FORMAT_3_SCHEMA = "CREATE TABLE shown_items (key TEXT PRIMARY KEY) WITHOUT ROWID"


def get_schema_version(database: Database) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate_database(database: Database, back_up_format: Callable[[int], None] = lambda _: None) -> None:
    """Bring `database` to `CURRENT_FORMAT` in one transaction, after calling `back_up_format` with its old format."""
    if get_schema_version(database) == CURRENT_FORMAT:
        return
    with begin_transaction(database):
        old_format = get_schema_version(database)  # Read again, because another process may have migrated it meanwhile.
        if old_format > CURRENT_FORMAT:
            raise MorningError(
                f"state.db has format {old_format}, from a newer morning; this one reads up to {CURRENT_FORMAT}.",
                "Upgrade morning.",
            )
        if old_format == CURRENT_FORMAT:
            return
        if old_format:
            back_up_format(old_format)
        if old_format == 1:
            database.execute("ALTER TABLE events RENAME TO format_1_events")
        if old_format <= 1:
            _execute_statements(database, _FORMAT_2_SCHEMA)
        _execute_statements(database, _FORMAT_3_SCHEMA)
        if old_format == 1:
            convert_format_1(database)
        if old_format:
            convert_format_2(database)
        database.execute(f"PRAGMA user_version = {CURRENT_FORMAT}")


def _execute_statements(database: Database, script: str) -> None:
    for statement in script.split(";"):  # `executescript` would commit the open transaction.
        database.execute(statement)
