"""SQLite connections to `state.db` and to copies of it in memory."""

import os
import sqlite3
from pathlib import Path
from urllib.parse import quote

from morning.core.paths import get_state_path
from morning.storage.rows import Database

_BUSY_TIMEOUT_SECONDS = 30
# These come from the disk or another process, and say nothing about the file's integrity.
_ENVIRONMENT_ERRORS = tuple(
    f"SQLITE_{name}" for name in ("FULL", "IOERR", "READONLY", "CANTOPEN", "BUSY", "PERM", "NOMEM")
)


def get_database_path() -> Path:
    return Path(get_state_path("state.db"))


def is_state_directory_read_only() -> bool:
    return os.path.exists(get_state_path()) and not os.access(get_state_path(), os.W_OK)


def is_environment_error(error: sqlite3.DatabaseError) -> bool:
    return str(getattr(error, "sqlite_errorname", "")).startswith(_ENVIRONMENT_ERRORS)


def connect_to_file(path: Path, *, read_only: bool = False) -> Database:
    # Rolling back the journal of a killed writer needs write access.
    mode = "ro" if read_only and not os.path.exists(f"{path}-journal") else "rw"
    # `Path.as_uri` would import an HTTP client, which costs more than most queries.
    return _connect_to_uri(f"file://{quote(bytes(path.absolute()))}?mode={mode}")


def connect_to_memory(content: bytes = b"") -> Database:
    """Return a database in memory that starts with `content`, the bytes of a database file."""
    database = _connect_to_uri("file::memory:")
    if content:
        database.deserialize(content)
    return database


def _connect_to_uri(uri: str) -> Database:
    database = sqlite3.connect(
        uri,
        uri=True,
        factory=Database,
        timeout=_BUSY_TIMEOUT_SECONDS,
        isolation_level=None,
        detect_types=sqlite3.PARSE_DECLTYPES,
    )
    database.execute("PRAGMA secure_delete = ON")  # Otherwise free pages keep the text of deleted rows.
    return database


def read_database_content(path: Path) -> bytes:
    """Return the committed bytes of the database at `path`, or b"" if it is missing or empty.

    SQLite reads them, because closing any other descriptor of the file would drop this process's locks on it.
    """
    if not path.exists():
        return b""
    database = connect_to_file(path, read_only=True)
    try:
        database.execute("BEGIN")
        # Takes the read lock. Unlike `serialize`, it fails with an error code that identifies the cause.
        page_count = database.execute("PRAGMA page_count").fetchone()[0]
        return database.serialize() if page_count else b""
    finally:
        database.close()
