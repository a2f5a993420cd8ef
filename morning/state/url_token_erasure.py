"""Erases the access tokens of feed URLs from the state directory. Release 0.1.0 stored the shorter ones.

A briefing is the user's file, so one that holds a token is only named.
"""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import date
from functools import partial
from pathlib import Path

from morning.core.config import Config
from morning.core.locations import format_path
from morning.core.paths import get_config_path, get_state_path
from morning.core.text import compute_key, format_count
from morning.privacy.url_tokens import find_url_tokens, redact_url_tokens
from morning.state.connection import Database, begin_transaction, connect_to_file, get_database_path, select_values
from morning.state.notices import Notice, queue_notice
from morning.system.files import read_optional_text, write_files_atomically

_MAX_NAMED_IN_NOTICE = 3

# Table, column and condition.
_FEED_TEXT_COLUMNS = (
    ("events", "fact", "source = 'news'"),
    ("source_states", "state", "source = 'news'"),
    ("briefings", "text", "true"),
    ("pending_publication", "briefing", "true"),
    ("notices", "text", "true"),
    ("records", "value", "shelf IN ('memo', 'page', 'pending', 'notice')"),  # Format 1.
)


def list_token_urls(config: Config) -> list[str]:
    """Return the URLs that have a token, among the current feeds and the last removed one."""
    previous_urls = re.findall(r"""https?://[^\s"']+""", read_optional_text(Path(f"{get_config_path()}.bak")))
    return list(filter(find_url_tokens, [*config.news.feeds, *previous_urls]))


def erase_url_tokens(config: Config, database: Database, urls: Sequence[str]) -> None:
    """Redact the tokens of `urls` from databases and logs. The config's backup keeps those still in use."""
    _redact_database(database, urls)
    for path in get_database_path().parent.glob("state.*.db"):
        with suppress(sqlite3.DatabaseError), closing(connect_to_file(path)) as backup:  # It may be a damaged one.
            _redact_database(backup, urls)
    for path in Path(get_state_path()).glob("*.log"):
        _redact_file(path, urls)
    configured_urls = {*config.news.feeds, *config.news.mute, config.news.search_url, *config.monitor.urls}
    configured_urls.update(config.calendar.sources)
    _redact_file(Path(f"{get_config_path()}.bak"), [url for url in urls if url not in configured_urls])


def list_archived_briefings(config: Config) -> list[Path]:
    """Return the dated briefings, with their pages and kept copies."""
    return sorted(config.resolve_path(config.archive).glob("*-Briefing*"))


def find_files_with_tokens(paths: Sequence[Path], urls: Sequence[str]) -> list[Path]:
    return [path for path in paths if _redact_tokens(urls, text := read_optional_text(path)) != text]


def queue_token_notice(config: Config, database: Database, urls: Sequence[str]) -> None:
    """Name the past briefings that hold a token of `urls`. The next run replaces the latest one."""
    if paths := find_files_with_tokens(list_archived_briefings(config), urls):
        names = ", ".join(format_path(path, config.workspace_path) for path in paths[-_MAX_NAMED_IN_NOTICE:])
        message = f"A feed URL's token is in {format_count(len(paths), 'past briefing')}, including {names}."
        text = f"{message} Edit or delete them before sharing."
        queue_notice(database, Notice(compute_key("tokens"), date.today(), text))


def _redact_tokens(urls: Sequence[str], text: str) -> str:
    for url in urls:
        text = redact_url_tokens(url, text)
    return text


def _redact_file(path: Path, urls: Sequence[str]) -> None:
    text = read_optional_text(path)
    if (redacted := _redact_tokens(urls, text)) != text:
        write_files_atomically({path: redacted}, keep_mode=True)


def _redact_database(database: Database, urls: Sequence[str]) -> None:
    database.create_function("redact", 1, partial(_redact_tokens, urls))
    with begin_transaction(database):
        tables = select_values(database, "SELECT name FROM sqlite_master")
        for table, column, condition in _FEED_TEXT_COLUMNS:
            if table in tables:
                database.execute(f"UPDATE {table} SET {column} = redact({column}) WHERE {condition}")
    database.execute("VACUUM")  # Free pages still hold the old text, and deleted rows.
