"""Recovers what is still intact in a damaged copy of the history, since most of its transcripts no longer exist.

SQLite stores the schema in the first page, so no row can be recovered if that page is damaged.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import date
from pathlib import Path
from typing import Any

import msgspec

from morning.core.text import format_count
from morning.history.database import UNRECOVERED_SUFFIX, list_damaged_copies
from morning.history.records import DocumentContent, HistoryDocument, HistoryEntry
from morning.history.retention import RetentionPolicy
from morning.history.writes import save_documents
from morning.state.connection import Database, begin_transaction, connect_to_file
from morning.state.database import open_database
from morning.state.notices import Notice, queue_notice
from morning.system.log import write_log

_MAX_CONSECUTIVE_FAILURES = 10_000


def recover_damaged_copies(history: Database, policy: RetentionPolicy, today: date) -> None:
    for path in list_damaged_copies():
        if not (marker_path := Path(f"{path}{UNRECOVERED_SUFFIX}")).exists():
            continue
        contents = [content for content in _read_intact_contents(path) if content.entries]
        with begin_transaction(history):
            save_documents(history, contents, policy)
        message = (
            f"The history was damaged, and is kept as {path.name}. It was rebuilt from "
            f"{format_count(len(contents), 'readable record')} and the transcripts on disk."
        )
        write_log(message)
        with open_database("write", history.config) as state, begin_transaction(state):
            queue_notice(state, Notice(path.name, today, message))
        marker_path.unlink(missing_ok=True)


def _read_intact_contents(path: Path) -> list[DocumentContent]:
    entries_by_document, contents = defaultdict(list), []
    with suppress(sqlite3.DatabaseError), closing(connect_to_file(path, read_only=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # Otherwise SQLite rejects a truncated file as a whole.
        for row in _read_intact_rows(database, "entries"):
            with suppress(msgspec.ValidationError):
                entries_by_document[row.get("document_id")].append(msgspec.convert(row, HistoryEntry))
        for row in _read_intact_rows(database, "documents"):
            with suppress(msgspec.ValidationError):
                entries = sorted(entries_by_document[row["id"]], key=lambda entry: entry.occurred_at)
                contents.append(DocumentContent(msgspec.convert(row, HistoryDocument, strict=False), entries))
    return contents


def _read_intact_rows(database: Database, table: str) -> Iterator[dict[str, Any]]:
    """Yield the rows of `table` by id. After an unreadable row or page, continue with the next id."""
    last_id = failure_count = 0
    while failure_count < _MAX_CONSECUTIVE_FAILURES:
        try:
            cursor = database.execute(f"SELECT id, * FROM {table} WHERE id > ? ORDER BY id", (last_id,))
            for values in cursor:
                last_id, failure_count = max(last_id, values[0]), 0
                yield {column[0]: value for column, value in zip(cursor.description, values, strict=True)}
        except sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError:
            last_id, failure_count = last_id + 1, failure_count + 1
        else:
            return
