"""Erases the access tokens of feed URLs from the state directory. Release 0.1.0 stored the shorter ones.

A briefing is the user's file, so one that holds a token is only named.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.fact_locations import format_path
from morning.core.paths import get_config_path, get_state_path
from morning.core.text import compute_key, format_count
from morning.core.urls import find_url_tokens, redact_url_tokens
from morning.storage.archive import get_page_path
from morning.storage.notices import Notice, queue_notice
from morning.storage.rows import Database
from morning.storage.source_states import get_source_state, save_source_state
from morning.storage.text_rewriting import rewrite_feed_text
from morning.system.files import read_optional_text, write_files_atomically

_MAX_NAMED_IN_NOTICE = 3
_STATE_NAME = "erased_url_tokens"  # Its value is the key of the feeds whose tokens were last erased.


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
