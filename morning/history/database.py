"""Opens `history.db`, reads its documents, and quarantines it if it is damaged."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from typing import Literal

import msgspec

from morning.core.config import Config
from morning.core.errors import DamagedDatabaseError, MorningError
from morning.core.paths import abbreviate_home
from morning.history.records import DocumentContent, HistoryDocument, HistoryEntry
from morning.state.backup import get_quarantine_path, move_database
from morning.state.connection import (
    Database,
    begin_transaction,
    connect_to_file,
    connect_to_memory,
    get_history_path,
    is_environment_error,
    select_records,
)
from morning.state.database import create_private_file
from morning.state.migrations import get_schema_version

HISTORY_FORMAT = 2
_SCHEMA = """
CREATE TABLE documents (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, title TEXT NOT NULL, project TEXT NOT NULL,
    directories JSON TEXT NOT NULL, session_id TEXT NOT NULL, transcript_path TEXT NOT NULL, location JSON TEXT,
    is_untrusted INTEGER NOT NULL, is_partial INTEGER NOT NULL DEFAULT 0);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, occurred_at REAL NOT NULL,
    document_id INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX entries_by_document ON entries (document_id, occurred_at);
CREATE TABLE indexed_transcripts (
    version_key TEXT PRIMARY KEY, session_id TEXT NOT NULL, is_cut_off INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE index_state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
DROP TABLE IF EXISTS session_digests;
CREATE TABLE session_digests (
    path TEXT PRIMARY KEY, exclusion_key TEXT NOT NULL, started_at REAL NOT NULL, digest TEXT NOT NULL)
"""
# `writes.py` keeps the index synchronised. Triggers would write one index segment for each row.
# Format 1 had the same tables, and an index with no stemming and no segmentation.
_INDEX_SCHEMA = f"""
DROP TABLE IF EXISTS entries_index;
CREATE VIEW segmented_entries AS SELECT *, segment_text(text) AS tokens FROM entries;
CREATE VIRTUAL TABLE entries_index USING fts5(
    tokens, content = 'segmented_entries', content_rowid = 'id', tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO entries_index (entries_index) VALUES ('rebuild');
PRAGMA user_version = {HISTORY_FORMAT}
"""
# Chinese and Japanese have no spaces between words, and SQLite's trigram tokenizer finds no word of two characters.
_UNSPACED_CHARACTER = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f]")

UNRECOVERED_SUFFIX = "-unrecovered"  # Of an empty file beside a damaged copy whose rows have not been read yet.


@contextmanager
def open_history(mode: Literal["read", "write"], config: Config) -> Iterator[Database]:
    """Open the history. In "read" mode, a missing one is empty.

    A damaged file is quarantined and `DamagedDatabaseError` is raised. The next `update_history` rebuilds it.
    """
    path = get_history_path()
    try:
        if mode == "write":
            create_private_file(path)
        with closing(connect_to_file(path) if mode == "write" else _connect_read_only(path)) as database:
            database.execute("PRAGMA temp_store = MEMORY")  # No text may reach a temporary file.
            database.create_function("segment_text", 1, segment_text, deterministic=True)
            if mode == "write" or not _read_format(database):
                _migrate_history(database)
            database.config = config
            yield database
    except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
        name = abbreviate_home(path)
        if isinstance(error, sqlite3.DatabaseError) and is_environment_error(error):
            raise MorningError(f"Could not use {name}: {error}.", "Check disk space and permissions.") from error
        message = f"{name} was damaged, and is kept as {_quarantine_history().name}."
        raise DamagedDatabaseError(message, "Repeat the command to rebuild it.") from error


def _connect_read_only(path: Path) -> Database:
    if path.exists():
        with closing(connect_to_file(path, read_only=True)) as database:
            if _read_format(database):
                return connect_to_file(path, read_only=True)
    return connect_to_memory()


def segment_text(text: str) -> str:
    """Return `text` with each Chinese or Japanese character as a token, so that a word of any length is a phrase.

    The separator is a control character, which stored text never has and an excerpt drops.
    """
    return text if text.isascii() else _UNSPACED_CHARACTER.sub("\x02\\g<0>\x02", text)


def _read_format(database: Database) -> int:
    """Return the format of the history, or 0 if it has no tables yet."""
    if (version := get_schema_version(database)) > HISTORY_FORMAT:
        raise MorningError(f"history.db has format {version}, from a newer morning.", "Upgrade morning.")
    return version


def _migrate_history(database: Database) -> None:
    if _read_format(database) == HISTORY_FORMAT:
        return
    with begin_transaction(database):
        # Read again, because another process may have been first.
        schemas = {0: [_SCHEMA, _INDEX_SCHEMA], 1: [_INDEX_SCHEMA]}.get(_read_format(database), [])
        for statement in (*schema.split(";") for schema in schemas):
            database.execute(statement)


def select_documents(
    database: Database, condition: str = "1", *parameters: object, include_excluded: bool = False
) -> dict[int, HistoryDocument]:
    """Return the documents that match the SQL `condition`, by row id."""
    query = f"SELECT id AS row_id, * FROM documents WHERE {condition}"
    documents = select_records(database, HistoryDocument, query, *parameters, include_excluded=include_excluded)
    return {document.row_id: document for document in documents}


def get_content(database: Database, document_id: int, document: HistoryDocument) -> DocumentContent:
    query = "SELECT key, kind, occurred_at, text FROM entries WHERE document_id = ? ORDER BY occurred_at, id"
    return DocumentContent(document, [HistoryEntry(*row) for row in database.execute(query, (document_id,))])


def _quarantine_history() -> Path:
    """Quarantine `history.db` for recovery, and return its new path."""
    path = get_quarantine_path(get_history_path(), date.today())  # Only names the file, so `--now` does not apply.
    Path(f"{path}{UNRECOVERED_SUFFIX}").touch(mode=0o600)
    move_database(get_history_path(), path)
    return path


def list_damaged_copies() -> list[Path]:
    return sorted(get_history_path().parent.glob("history.damaged-*.db"))


def delete_database_files(paths: list[Path]) -> None:
    for path in paths:
        for suffix in ("-journal", UNRECOVERED_SUFFIX, ""):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
