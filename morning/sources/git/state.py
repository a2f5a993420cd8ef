"""What the git source keeps between runs, so that it queries history only where refs have changed."""

from msgspec import Struct

from morning.core.facts import SuspendedWork, UnpushedBranch
from morning.core.source_records import SourceRequest, get_path_version


class HistorySnapshot(Struct, frozen=True, kw_only=True):
    """The result of one read of a repository's history. All of its text is redacted."""

    input_key: str  # Covers the versions of the refs, and the settings on which the result depends.
    config_versions: dict[str, int]  # Of git's config and mailmap files, by path.
    start: float
    end: float
    next_commit_at: float | None  # The first author date after `end`.
    last_commit_at: float
    are_events_stored: bool
    origin_key: str
    keys_by_hash: dict[str, str]
    open_items: list[UnpushedBranch | SuspendedWork]

    def is_current(self, request: SourceRequest, input_key: str, start: float) -> bool:
        end = request.window.end
        return (
            self.input_key == input_key
            and self.start <= start
            and self.end <= end
            and (self.next_commit_at is None or end < self.next_commit_at)
            and (self.are_events_stored or not request.needs_events)
            and all(get_path_version(path) == version for path, version in self.config_versions.items())
        )


class GitState(Struct):
    snapshots: dict[str, HistorySnapshot] = {}  # By the `compute_key` of a repository's main directory.
