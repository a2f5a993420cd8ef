"""The state that the monitor stores between runs."""

from msgspec import Struct

from morning.core.facts import ClaudeCodeChange


class Baseline(Struct, omit_defaults=True):
    """The last valid response from one URL."""

    etag: str = ""
    last_modified: str = ""
    lines: list[str] = []  # Only for a docs page.


class MonitorState(Struct):
    baselines: dict[str, Baseline] = {}  # By `compute_key(url)`.
    entry_keys: set[str] = set()  # Of every entry ever seen in the changelog or the release feed.
    unsummarized: list[ClaudeCodeChange] = []  # Their model call failed. A later run of the same day retries it.
