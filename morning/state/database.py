"""Opens `state.db`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

from morning.core.config import Config
from morning.core.errors import DamagedDatabaseError, MorningError, wrap_error
from morning.core.paths import abbreviate_home
from morning.state.backup import back_up_database, restore_database_if_damaged
from morning.state.connection import (
    Database,
    connect_to_file,
    connect_to_memory,
    get_database_path,
    is_environment_error,
    read_database_content,
)
from morning.state.migrations import CURRENT_FORMAT, get_schema_version, migrate_database
from morning.system.files import write_files_atomically
lazy from morning.state.url_token_erasure import erase_url_tokens, list_token_urls, queue_token_notice

# "read" cannot write. "copy" is a copy in memory, whose changes are discarded.
type AccessMode = Literal["read", "copy", "write"]


@contextmanager
def open_database(mode: AccessMode, config: Config) -> Iterator[Database]:
    """Open the state in the current format, after restoring it if it is damaged. It hides what `config` excludes.

    Only the "write" mode creates, migrates or backs up the file. If the file is damaged during the block, it is
    restored and `DamagedDatabaseError` is raised, so the caller can repeat the block.
    """
    name = abbreviate_home(get_database_path())
    try:
        restore_database_if_damaged()
        with _open_writable(config) if mode == "write" else closing(_open_read_only(copy=mode == "copy")) as database:
            database.config = config
            yield database
    except sqlite3.DatabaseError as error:
        if is_environment_error(error):
            raise MorningError(f"Could not use {name}: {error}.", "Check disk space and permissions.") from error
        restore_database_if_damaged()
        raise DamagedDatabaseError(f"{name} was damaged while in use ({error}).", "Repeat the command.") from error


def create_private_file(path: Path) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # Closing any descriptor of an open database would drop this process's locks on it.
            path.touch(mode=0o600)
    except OSError as error:
        raise wrap_error("write", path, error) from error


@contextmanager
def _open_writable(config: Config) -> Iterator[Database]:
    create_private_file(path := get_database_path())
    with closing(connect_to_file(path)) as database:
        if get_schema_version(database) != CURRENT_FORMAT:
            _migrate_files(config, database)
        try:
            yield database
        except BaseException:
            with suppress(sqlite3.DatabaseError, MorningError):  # The first error is the one to report.
                back_up_database(database)
            raise
        back_up_database(database)


def _migrate_files(config: Config, database: Database) -> None:
    """Migrate `database`, and erase what format 1 left: the tokens of feed URLs, and its payload for the hook."""
    old_format, path = get_schema_version(database), get_database_path()
    had_format_1 = old_format == 1 or (old_format == 2 and path.with_name("state.format-1.db").exists())
    token_urls = list_token_urls(config) if had_format_1 else []
    if token_urls:
        with suppress(MorningError):  # A log or config backup that cannot be written must not prevent the briefing.
            erase_url_tokens(config, database, token_urls)  # First, so that it is repeated if the process is killed.
    path.with_name("hook.txt").unlink(missing_ok=True)
    migrate_database(database, _back_up_old_format)
    if token_urls:
        queue_token_notice(config, database, token_urls)


def _back_up_old_format(old_format: int) -> None:
    path = get_database_path()
    write_files_atomically({path.with_name(f"state.format-{old_format}.db"): read_database_content(path)})


def _open_read_only(*, copy: bool) -> Database:
    path = get_database_path()
    if path.exists() and not copy:
        on_disk = connect_to_file(path, read_only=True)
        if get_schema_version(on_disk) == CURRENT_FORMAT:
            return on_disk
        on_disk.close()
    in_memory = connect_to_memory(read_database_content(path))
    migrate_database(in_memory)
    return in_memory
