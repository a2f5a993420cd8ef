"""Erases the access tokens of feed URLs from the state directory. Release 0.1.0 stored the shorter ones.

A briefing is the user's file, so one that holds a token is only named.
"""

import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import date
from functools import partial
from pathlib import Path

from morning.briefing.files import get_page_path
from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.locations import format_path
from morning.core.paths import get_config_path, get_state_path
from morning.core.text import compute_key, format_count
from morning.privacy.url_tokens import find_url_tokens, redact_url_tokens
from morning.state.connection import Database, begin_transaction, connect_to_file, get_database_path, select_values
from morning.state.notices import Notice, queue_notice
from morning.state.source_states import get_source_state, save_source_state
from morning.system.files import read_optional_text, write_files_atomically

_MAX_NAMED_IN_NOTICE = 3
_STATE_NAME = "erased_url_tokens"  # Its value is the key of the feeds whose tokens were last erased.

# Table, column and condition.
_FEED_TEXT_COLUMNS = (
    ("events", "fact", "source = 'news'"),
    ("source_states", "state", "source = 'news'"),
    ("briefings", "text", "true"),
    ("pending_publication", "briefing", "true"),
    ("notices", "text", "true"),
    ("records", "value", "shelf IN ('memo', 'page', 'pending', 'notice')"),  # Format 1.
)


def erase_format_1_url_tokens(config: Config, database: Database, today: date) -> None:
    """If the state was migrated from format 1, erase the tokens of the current feeds and the last removed one, once."""
    feeds_key = compute_key(*config.news.feeds)
    if not Path(get_state_path("state.format-1.db")).exists() or get_source_state(database, _STATE_NAME) == feeds_key:
        return
    previous_urls = re.findall(r"""https?://[^\s"']+""", read_optional_text(Path(f"{get_config_path()}.bak")))
    urls = list(filter(find_url_tokens, [*config.news.feeds, *previous_urls]))
    with suppress(MorningError):  # A file that cannot be written must not prevent the briefing. The next run retries.
        if urls:
            erase_url_tokens(config, database, urls)
            _queue_token_notice(config, database, urls, today)
        save_source_state(database, _STATE_NAME, feeds_key)


def erase_url_tokens(config: Config, database: Database, urls: Sequence[str]) -> None:
    """Redact the tokens of `urls` from databases and logs. The config's backup keeps those still in use."""
    rewrite_feed_text(database, partial(_redact_tokens, urls))
    for path in Path(get_state_path()).glob("*.log"):
        _redact_file(path, urls)
    configured_urls = {*config.news.feeds, *config.news.mute, config.news.search_url, *config.monitor.urls}
    configured_urls.update(config.calendar.sources)
    _redact_file(Path(f"{get_config_path()}.bak"), [url for url in urls if url not in configured_urls])


def find_briefings_with_tokens(config: Config, urls: Sequence[str]) -> list[Path]:
    """Return the briefings, pages and kept copies that contain a token of one of `urls`."""
    archived_paths = sorted(config.resolve_path(config.archive).glob("*-Briefing*"))
    paths = [*archived_paths, config.latest_briefing_path, get_page_path(config.latest_briefing_path)]
    return [path for path in paths if _redact_tokens(urls, text := read_optional_text(path)) != text]


def _queue_token_notice(config: Config, database: Database, urls: Sequence[str], today: date) -> None:
    paths = [path for path in find_briefings_with_tokens(config, urls) if path != config.latest_briefing_path]
    if paths:  # This run replaces the latest briefing.
        names = ", ".join(format_path(path, config.workspace_path) for path in paths[-_MAX_NAMED_IN_NOTICE:])
        message = f"A feed URL's token is in {format_count(len(paths), 'past briefing')}, including {names}."
        queue_notice(database, Notice(compute_key("tokens"), today, f"{message} Edit or delete them before sharing."))


def _redact_tokens(urls: Sequence[str], text: str) -> str:
    for url in urls:
        text = redact_url_tokens(url, text)
    return text


def _redact_file(path: Path, urls: Sequence[str]) -> None:
    text = read_optional_text(path)
    if (redacted := _redact_tokens(urls, text)) != text:
        write_files_atomically({path: redacted}, keep_mode=True)


def rewrite_feed_text(database: Database, rewrite: Callable[[str], str]) -> None:
    """Apply `rewrite` to each such text in `database` and in its backups."""
    _rewrite_database(database, rewrite)
    for path in get_database_path().parent.glob("state.*.db"):
        with suppress(sqlite3.DatabaseError), closing(connect_to_file(path)) as backup:  # It may be a damaged one.
            _rewrite_database(backup, rewrite)


def _rewrite_database(database: Database, rewrite: Callable[[str], str]) -> None:
    database.create_function("rewrite", 1, rewrite)
    with begin_transaction(database):
        tables = select_values(database, "SELECT name FROM sqlite_master")
        for table, column, condition in _FEED_TEXT_COLUMNS:
            if table in tables:
                database.execute(f"UPDATE {table} SET {column} = rewrite({column}) WHERE {condition}")
    database.execute("VACUUM")  # Free pages still hold the old text, and deleted rows.
