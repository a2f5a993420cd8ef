"""SQLite connections, and the conversion between rows and records, whose fields are named as their columns."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from morning.core.config import Config
from morning.core.paths import get_state_path
from morning.privacy.exclusion import remove_excluded

_BUSY_TIMEOUT_SECONDS = 30
# These come from the disk or another process, and say nothing about the file's integrity.
_ENVIRONMENT_ERRORS = tuple(
    f"SQLITE_{name}" for name in ("FULL", "IOERR", "READONLY", "CANTOPEN", "BUSY", "PERM", "NOMEM")
)

sqlite3.register_converter("JSON", msgspec.json.decode)  # For columns declared as `JSON TEXT`.


class Table(Struct, frozen=True):
    """A table of `state.db`. The module that uses it lists it in `TABLES`."""

    name: str
    columns: str  # In SQL.
    record_type: type = dict  # A row that does not convert to it counts as damage.
    indexes: frozendict[str, str] = frozendict()  # The columns of each, by its name.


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


def get_history_path() -> Path:
    return Path(get_state_path("history.db"))


class Database(sqlite3.Connection):
    config = Config()  # Its `exclude` and agent switches apply to every record that is read.


@contextmanager
def begin_transaction(database: Database) -> Iterator[None]:
    """Commit the block atomically. Inside another transaction, join that one."""
    if database.in_transaction:
        yield
        return
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def is_in_memory(database: Database) -> bool:
    return not database.execute("PRAGMA database_list").fetchone()[2]


def encode_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def replace_rows(
    database: Database, table: str, records: Iterable[Struct | dict[str, Any]], **extra_columns: object
) -> None:
    """Insert `records` into `table`, replacing rows with the same primary key."""
    rows = [msgspec.to_builtins(record) | extra_columns for record in records]
    if rows:
        statement = f"REPLACE INTO {table} ({', '.join(rows[0])}) VALUES ({', '.join('?' * len(rows[0]))})"
        database.executemany(statement, ([_encode_column(value) for value in row.values()] for row in rows))


def _encode_column(value: object) -> object:
    return encode_json(value) if isinstance(value, dict | list | tuple) else value


def select_records[T](
    database: Database, record_type: type[T], query: str, *parameters: object, include_excluded: bool = False
) -> list[T]:
    """Return each row of `query` as a `record_type`. Columns that it has no field for are ignored.

    Every stored record is read through here, so this is where `exclude` applies to it. `include_excluded` is only for
    code that neither shows nor sends what it reads.
    """
    with _reject_invalid_rows():
        cursor = database.execute(query, msgspec.to_builtins(parameters))
        names = [column[0] for column in cursor.description]
        # Not strict, because SQLite stores a boolean as an integer.
        records = [msgspec.convert(dict(zip(names, row, strict=True)), record_type, strict=False) for row in cursor]
    return records if include_excluded else remove_excluded(database.config, records)


def select_first_record[T](database: Database, record_type: type[T], query: str, *parameters: object) -> T | None:
    return next(iter(select_records(database, record_type, query, *parameters)), None)


def select_values(database: Database, query: str, *parameters: object) -> list[Any]:
    """Return the first column of each row of `query`."""
    with _reject_invalid_rows():
        return [row[0] for row in database.execute(query, msgspec.to_builtins(parameters))]


def execute_statement(database: Database, statement: str, *parameters: object) -> None:
    database.execute(statement, msgspec.to_builtins(parameters))


@contextmanager
def _reject_invalid_rows() -> Iterator[None]:
    try:
        yield
    except msgspec.DecodeError as error:
        raise sqlite3.DatabaseError(str(error)) from error
