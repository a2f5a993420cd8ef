"""Backs up `state.db`, and restores it when it is damaged.

The backup is a byte-for-byte copy that passed verification, so a database that equals it needs no verification.
"""

import os
import sqlite3
from contextlib import closing, suppress
from datetime import date
from itertools import count
from pathlib import Path
lazy import logging

from morning.core.errors import DamagedDatabaseError, wrap_error
from morning.core.paths import abbreviate_home
from morning.core.text import compute_key
from morning.state.connection import (
    Database,
    begin_transaction,
    connect_to_memory,
    get_database_path,
    is_environment_error,
    is_state_directory_read_only,
    read_database_content,
    select_records,
    select_values,
)
from morning.state.migrations import get_schema_version, list_tables, migrate_database
from morning.state.notices import Notice, queue_notice
from morning.system.files import write_files_atomically
lazy from morning.system.files import acquire_lock


def get_backup_path() -> Path:
    return get_database_path().with_name("state.backup.db")


def _read_backup() -> bytes:
    try:
        return get_backup_path().read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise wrap_error("read", get_backup_path(), error) from error


def _verify_content(content: bytes) -> None:
    """Raise `sqlite3.DatabaseError` unless the pages, tables and rows of the database file `content` are valid."""
    with closing(connect_to_memory(content)) as database:
        if get_schema_version(database) <= 0:
            raise sqlite3.DatabaseError("the file is missing or empty")
        if select_values(database, "PRAGMA integrity_check(1)") != ["ok"]:
            raise sqlite3.DatabaseError("the integrity check failed")
        migrate_database(database)
        for table in list_tables():
            select_records(database, table.record_type, f"SELECT * FROM {table.name}")


def back_up_database(database: Database) -> None:
    """Replace the backup with `database` if they differ. Raise `sqlite3.DatabaseError` if `database` is damaged."""
    with begin_transaction(database):  # The write lock orders the backups of concurrent processes.
        if (content := read_database_content(get_database_path())) != _read_backup():
            _verify_content(content)
            write_files_atomically({get_backup_path(): content})


def _find_damage() -> str:
    """Return what is wrong with `state.db`, or "". Without a backup, a missing or empty file is a new state."""
    try:
        if (content := read_database_content(get_database_path())) != _read_backup():
            _verify_content(content)
    except sqlite3.DatabaseError as error:
        if is_environment_error(error):
            raise
        return str(error)
    return ""


def restore_database_if_damaged() -> None:
    """Replace a damaged `state.db` with its backup or, if there is no valid one, with an empty state."""
    if not (damage := _find_damage()):
        return
    path = get_database_path()
    if is_state_directory_read_only():
        raise DamagedDatabaseError(
            f"{abbreviate_home(path)} is damaged ({damage}), and its directory is read-only.",
            "Run `morning status` with write access to restore it.",
        )
    with acquire_lock("restore", blocking=True):
        if not _find_damage():  # Another process restored it.
            return
        today = date.today()  # Only names the file and orders the notice, so `--now` does not apply.
        quarantine_path = get_quarantine_path(path, today)
        backup_content = _read_valid_backup()
        message = _format_notice(quarantine_path if path.exists() else None, has_backup=bool(backup_content))
        with closing(connect_to_memory(backup_content)) as database:
            migrate_database(database)
            queue_notice(database, Notice(compute_key("restore", os.urandom(8)), today, message))
            write_files_atomically(
                {path: database.serialize()}, before_replace=lambda: move_database(path, quarantine_path)
            )
    logging.getLogger(__name__).warning(message)


def _read_valid_backup() -> bytes:
    with suppress(sqlite3.DatabaseError):
        _verify_content(content := _read_backup())
        return content
    return b""


def _format_notice(quarantine_path: Path | None, *, has_backup: bool) -> str:
    cause = f"damaged, and is kept as {abbreviate_home(quarantine_path)}" if quarantine_path else "missing"
    if has_backup:
        return f"The state database was {cause}. It was restored from its backup."
    return (
        f"The state database was {cause}. It had no valid backup. What was reported, done and snoozed was reset, "
        "with memory proposals and the monitor's baseline, so some items may repeat."
    )


def get_quarantine_path(path: Path, today: date) -> Path:
    candidates = (path.with_name(f"{path.stem}.damaged-{today}-{number}.db") for number in count(1))
    return next(candidate for candidate in candidates if not candidate.exists())


def move_database(path: Path, new_path: Path) -> None:
    for suffix in ("-journal", ""):
        with suppress(FileNotFoundError):
            os.rename(f"{os.path.realpath(path)}{suffix}", f"{new_path}{suffix}")
