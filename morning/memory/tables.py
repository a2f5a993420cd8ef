"""Proposed, applied and refused memory edits."""

from datetime import date

from morning.core.source_records import MemoryEdit
from morning.state.connection import Database, Table, execute_statement, replace_rows, select_records

TABLES = (
    Table(
        "memory_edits",
        """key TEXT PRIMARY KEY, path TEXT NOT NULL, project_directory TEXT NOT NULL, old_line TEXT NOT NULL,
        new_line TEXT NOT NULL, reason TEXT NOT NULL, evidence JSON TEXT NOT NULL, hash_before TEXT NOT NULL,
        hash_after TEXT NOT NULL, guard_failure TEXT NOT NULL, state TEXT NOT NULL, updated_on TEXT NOT NULL,
        is_automatic INTEGER NOT NULL, session_directories JSON TEXT NOT NULL""",
        MemoryEdit,
    ),
)


def get_memory_edits(database: Database, since: date = date.min, *, include_excluded: bool = False) -> list[MemoryEdit]:
    """Return the edits last updated on or after `since`, least recently saved first."""
    query = "SELECT * FROM memory_edits WHERE updated_on >= ? ORDER BY updated_on, rowid"
    return select_records(database, MemoryEdit, query, since, include_excluded=include_excluded)


def save_memory_edit(database: Database, edit: MemoryEdit) -> None:
    replace_rows(database, "memory_edits", [edit])


def delete_expired_memory_edits(database: Database, before: date, min_count: int) -> None:
    """Delete edits last updated before `before`, except the `min_count` saved last and the refused ones.

    Those lose their `evidence`, which quotes prompts.
    """
    execute_statement(database, "UPDATE memory_edits SET evidence = '[]' WHERE updated_on < ?", before)
    statement = """DELETE FROM memory_edits WHERE updated_on < ? AND state NOT IN ('rejected', 'undone')
        AND key NOT IN (SELECT key FROM memory_edits ORDER BY rowid DESC LIMIT ?)"""
    execute_statement(database, statement, before, min_count)
