"""Erases the access tokens of feed URLs from what is already on disk. Release 0.1.0 stored the shorter ones."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

from morning.core.config import Config
from morning.core.errors import READ_ERRORS, MorningError
from morning.core.paths import get_config_path, get_state_path
from morning.core.text import compute_key
from morning.core.urls import find_url_tokens, redact_url_tokens
from morning.storage.briefings import has_written_fingerprint, save_written_fingerprint
from morning.storage.rows import Database
from morning.storage.signatures import compute_fingerprint
from morning.storage.source_states import get_source_state, save_source_state
from morning.storage.text_rewriting import rewrite_feed_text
from morning.system.files import read_bytes, read_text, write_files_atomically

_STATE_NAME = "erased_url_tokens"  # Its value is the key of the feeds whose tokens were last erased.


def erase_format_1_url_tokens(config: Config, database: Database, today: date) -> None:
    """If the state was migrated from format 1, erase the tokens of the current feeds and the last removed one, once."""
    feeds_key = compute_key(*config.news.feeds)
    if not Path(get_state_path("state.format-1.db")).exists() or get_source_state(database, _STATE_NAME) == feeds_key:
        return
    with suppress(MorningError):  # A file that cannot be written must not prevent the briefing. The next run retries.
        previous_urls = list[str]()
        with suppress(*READ_ERRORS):
            previous_urls = re.findall(r"""https?://[^\s"']+""", read_text(Path(f"{get_config_path()}.bak")))
        erase_url_tokens(config, database, [*config.news.feeds, *previous_urls], today)
        save_source_state(database, _STATE_NAME, feeds_key)


def erase_url_tokens(config: Config, database: Database, urls: Iterable[str], today: date) -> None:
    """Redact the tokens of `urls` from databases, logs and briefings. The config's backup keeps those still in use."""
    if not (secret_urls := list(filter(find_url_tokens, urls))):
        return
    rewrite_feed_text(database, partial(_redact_tokens, secret_urls))
    briefing_paths = [config.latest_briefing_path, *config.resolve_path(config.archive).glob("*-Briefing*.md")]
    for path in (*briefing_paths, *Path(get_state_path()).glob("*.log")):
        if texts := _redact_file(path, secret_urls):
            old_fingerprint, new_fingerprint = map(compute_fingerprint, texts)
            if has_written_fingerprint(database, old_fingerprint):  # Or the change would count as the user's edit.
                save_written_fingerprint(database, new_fingerprint, today)
    configured_urls = {*config.news.feeds, *config.news.mute, config.news.search_url, *config.monitor.urls}
    configured_urls.update(config.calendar.sources)
    _redact_file(Path(f"{get_config_path()}.bak"), [url for url in secret_urls if url not in configured_urls])


def _redact_tokens(urls: Iterable[str], text: str) -> str:
    for url in urls:
        text = redact_url_tokens(url, text)
    return text


def _redact_file(path: Path, urls: Iterable[str]) -> tuple[str, str] | None:
    """Redact the tokens of `urls` from the file at `path`. Return its old and new text if it changed."""
    try:
        text = read_bytes(path).decode(errors="surrogateescape")
    except READ_ERRORS:
        return None
    if (redacted := _redact_tokens(urls, text)) == text:
        return None
    write_files_atomically({path: redacted.encode(errors="surrogateescape")}, keep_mode=True)
    return text, redacted
