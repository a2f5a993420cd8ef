"""Decides whether a local source has to be reread between runs, and which repositories."""

import os
from collections.abc import Iterable
from datetime import datetime

import msgspec

from morning.core.config import Config
from morning.core.facts import Branch, RepositoryState, UncommittedChanges
from morning.core.source_records import RepositorySelection, get_path_version
from morning.core.text import compute_key
from morning.core.time import LOOKBACK_SECONDS, RECENT_WORKING_DAY_COUNT, SECONDS_PER_DAY, get_day_start
from morning.state.connection import Database
from morning.state.events import get_active_days
from morning.state.snapshots import get_snapshots
from morning.state.source_states import SourceScan

_MIN_ACTIVE_SECONDS = 7 * SECONDS_PER_DAY


def compute_config_key(config: Config) -> str:
    return compute_key(msgspec.json.encode(config))


def compute_request_key(config: Config, now: datetime) -> str:
    """Return what the result of a scan depends on, besides its files. It starts with `compute_config_key`."""
    return f"{compute_config_key(config)} {now.date()}"


def find_changed_paths(scan: SourceScan) -> dict[str, int]:
    """Return the present version of each watched path that has changed since `scan`. It reads no file."""
    versions = ((path, get_path_version(path)) for path in scan.watched_paths)
    return {path: version for path, version in versions if version != scan.watched_paths[path]}


def select_repositories(
    database: Database, now: datetime, changed_paths: Iterable[str], *, needs_search: bool
) -> RepositorySelection:
    """Select those that `changed_paths` belong to, that have a recent commit, or that had uncommitted files."""
    days = get_active_days(database, now.timestamp() - 2 * LOOKBACK_SECONDS, get_day_start(now.date()))
    first_days = map(get_day_start, days[-RECENT_WORKING_DAY_COUNT:][:1])
    active_since = min([now.timestamp() - _MIN_ACTIVE_SECONDS, *first_days])
    snapshots = get_snapshots(database, "git")
    known = {fact.project.main_directory: fact for fact in snapshots if isinstance(fact, RepositoryState)}
    selected = {
        fact.project.main_directory
        for fact in snapshots
        if isinstance(fact, UncommittedChanges) or (isinstance(fact, Branch) and fact.last_commit_at >= active_since)
    }
    for path in changed_paths:
        directory = path.partition("/.git/")[0] if "/.git/" in path else os.path.dirname(path)
        selected.add(directory)
        needs_search = needs_search or directory not in known
        if "/.git/modules/" in path:  # It is a submodule's.
            selected.update(other for other in known if other.startswith(f"{directory}/"))
    return RepositorySelection(
        checkout_directories=[*known[directory].worktrees.values() for directory in sorted(selected & known.keys())],
        idle_directories=sorted(known.keys() - selected),
        active_since=active_since,
        needs_search=needs_search,
    )
