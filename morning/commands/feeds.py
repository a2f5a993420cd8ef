"""Lists and edits the user's feeds. An edit keeps the config's comments and layout."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
lazy import tomlkit

from morning.core.config import Config
from morning.core.config_file import load_config, parse_config
from morning.core.errors import UsageError
from morning.core.paths import get_config_path
from morning.core.text import compute_key
from morning.privacy.url_tokens import find_url_tokens, list_feed_urls
from morning.sources.news.stories import FeedState, NewsState
from morning.state.database import open_database
from morning.state.source_states import get_source_state
from morning.system.files import read_bytes, read_text, write_files_atomically
lazy from morning.briefing.files import get_page_path
lazy from morning.state.url_token_erasure import erase_url_tokens, find_files_with_tokens, list_archived_briefings


def get_feed_states(config: Config) -> dict[str, FeedState]:
    """Return the stored state of each feed and search in `config`, by URL."""
    with open_database("read", config) as database:
        states = msgspec.json.decode(get_source_state(database, "news") or "{}", type=NewsState)
    return {url: states.get(compute_key(url), FeedState()) for url in list_feed_urls(config.news)}


def find_news_config_value(config: Config, query: str) -> str:
    """Return the one feed, search or muted phrase in `config` that equals `query` or contains it."""
    entries = [*config.news.feeds, *config.news.searches, *config.news.mute]
    if query in entries:
        return query
    matches = [entry for entry in entries if query.lower() in entry.lower()]
    if len(set(matches)) != 1:
        raise UsageError(f'"{query}" matches {len(matches) or "none"} of your feeds.', "See `morning feeds list`.")
    return matches[0]


def erase_removed_feed_tokens(url: str) -> list[Path]:
    """Erase the tokens of `url` from the config's backup and the state. Return the briefings that still hold one."""
    if not find_url_tokens(url):
        return []
    with open_database("write", config := load_config()) as database:
        erase_url_tokens(config, database, [url])
    latest_paths = [config.latest_briefing_path, get_page_path(config.latest_briefing_path)]
    return find_files_with_tokens([*list_archived_briefings(config), *latest_paths], [url])


def edit_news_list(key: str, *, add: Sequence[str] = (), remove: str = "") -> int:
    """Apply `add` and `remove` to the list `key` under [news]. Return the number added, or 1 for a removal alone."""
    path = Path(get_config_path())
    current_entries: tuple[str, ...] = getattr(load_config().news, key)
    new_entries = [entry for entry in dict.fromkeys(add) if entry not in current_entries]
    if not new_entries and remove not in current_entries:
        return 0
    document = tomlkit.parse(read_text(path) if path.exists() else "")
    news = document.setdefault("news", tomlkit.table())
    if key not in news:  # The defaults are written out, because a list in the file replaces them.
        news[key] = tomlkit.item(list(current_entries)).multiline(multiline=True)
    news[key].extend(new_entries)
    while remove in news[key]:
        del news[key][news[key].index(remove)]
    text = tomlkit.dumps(document)
    parse_config(text)  # Raises before an invalid config is written.
    backup = {path.with_name(f"{path.name}.bak"): read_bytes(path)} if path.exists() else {}
    write_files_atomically({**backup, path: text}, keep_mode=True)
    return len(new_entries) or 1
