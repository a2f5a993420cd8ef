"""How far the rules and the analysis have read each session, so that each turn is read once."""

from collections.abc import Iterable

from msgspec import Struct

from morning.state.connection import Database, Table, execute_statement, replace_rows, select_records, select_values


class SessionProgress(Struct):
    session_id: str
    rules_applied_until: float
    analysed_until: float
    was_analysed: bool = False
    is_postponed: bool = False  # It was over the budget or its call failed, and goes first next time.
    summary: str | None = None  # "" for a throwaway question. None if the model gave no valid one.


TABLES = (
    Table(
        "session_progress",
        """session_id TEXT PRIMARY KEY, rules_applied_until REAL NOT NULL, analysed_until REAL NOT NULL,
        was_analysed INTEGER NOT NULL, is_postponed INTEGER NOT NULL, summary TEXT""",
        SessionProgress,
    ),
)


def get_session_progress(database: Database) -> dict[str, SessionProgress]:
    records = select_records(database, SessionProgress, "SELECT * FROM session_progress")
    return {record.session_id: record for record in records}


def save_session_progress(database: Database, records: Iterable[SessionProgress]) -> None:
    replace_rows(database, "session_progress", records)


def transfer_session_progress(database: Database, session_id: str, new_session_id: str) -> None:
    """Move the record of `session_id` to `new_session_id`, or delete it if that has its own."""
    statement = "UPDATE OR IGNORE session_progress SET session_id = ? WHERE session_id = ?"
    execute_statement(database, statement, new_session_id, session_id)
    execute_statement(database, "DELETE FROM session_progress WHERE session_id = ?", session_id)


def delete_session_progress(database: Database, *, inactive_since: float) -> None:
    statement = "DELETE FROM session_progress WHERE rules_applied_until < ? AND NOT is_postponed"
    execute_statement(database, statement, inactive_since)


def list_postponed_session_ids(database: Database) -> list[str]:
    return select_values(database, "SELECT session_id FROM session_progress WHERE is_postponed")
