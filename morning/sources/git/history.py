"""Finds the recent commits on every local and remote branch, without walking the whole history."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from morning.core.project import SHARED_BRANCHES
from morning.core.source_records import get_path_version
from morning.core.time import get_local_date
from morning.sources.git.commits import (
    LogEntry,
    format_since_option,
    list_worktree_heads,
    read_log_entries,
    run_log,
    select_user_entries,
)
from morning.sources.git.repository import Repository
from morning.system.git import run_git

STASH_REF = "refs/stash"
_REF_FORMAT = "--format=%(refname) %(objectname) %(committerdate:unix) %(upstream)"
# `--since` stops at an old committer date. Probes look behind each such commit, in case its date is wrong.
_MAX_PROBE_DEPTH = 100
_DEEP_PROBE_COUNT = 20
_SHARED_PROBE_COMMIT_COUNT = 5000  # Divided among the other probes.
_MAX_WALK_COUNT = 10
_MAX_FALLBACK_COMMIT_COUNT = 5000


class Ref(NamedTuple):
    hash: str
    committed_at: int
    upstream: str


@dataclass
class History:
    refs: dict[str, Ref]  # Local branches, remote-tracking branches and the stash, by full name.
    entries: dict[str, LogEntry] = field(default_factory=dict)  # Everyone's recent commits, by hash.
    has_skewed_dates: bool = False  # `--since` alone would miss some of `entries`.


def read_history(repository: Repository, start: float) -> History:
    """Return the commits that were authored or committed at or after `start`."""
    directory, refs = repository.directory, _read_refs(repository)
    heads = ["HEAD", *list_worktree_heads(repository.checkout)]  # Any of them may be detached.
    branches = {name: ref for name, ref in refs.items() if name != STASH_REF}
    history = History(refs)
    pending = [*heads, *(ref.hash for ref in branches.values() if ref.committed_at >= start)]
    old_names = [name for name, ref in branches.items() if ref.committed_at < start]
    # A branch that moved recently in spite of its old date is the likeliest to hide a recent commit.
    old_names.sort(key=lambda name: -get_path_version(f"{repository.checkout.common_directory}/logs/{name}"))
    old_tips, probed = [refs[name].hash for name in old_names], set[str]()
    for _ in range(_MAX_WALK_COUNT):
        entries = read_log_entries(directory, pending, format_since_option(start))
        history.entries |= {entry.hash: entry for entry in entries}
        parents = (*entry.parents for entry in history.entries.values())
        probed.update(entry.start_revision for entry in entries)  # A recent HEAD, whose parents are probed instead.
        boundary = [
            revision
            for revision in dict.fromkeys((*heads, *parents, *old_tips))
            if revision not in history.entries and revision not in probed
        ]
        probed.update(boundary)
        pending = [found for found in _probe_ancestors(repository, boundary, start) if found not in history.entries]
        if not pending:
            break
        history.entries |= {entry.hash: entry for entry in read_log_entries(directory, pending, "--no-walk")}
        history.has_skewed_dates = True
    return history


def _read_refs(repository: Repository) -> dict[str, Ref]:
    output = run_git(repository.directory, "for-each-ref", _REF_FORMAT, "refs/heads", "refs/remotes", STASH_REF)
    rows = (line.split(" ") for line in output.split("\n") if line)
    return {name: Ref(tip, int(committed_at or 0), upstream) for name, tip, committed_at, upstream in rows}


def _probe_ancestors(repository: Repository, revisions: Sequence[str], start: float) -> list[str]:
    """Return the hashes with a date from `start` among `revisions` and their nearest first-parent ancestors."""
    shared_depth = min(_MAX_PROBE_DEPTH, _SHARED_PROBE_COMMIT_COUNT // (len(revisions) + 1))
    ancestors = [
        f"{revision}~{depth}"
        for index, revision in enumerate(revisions)
        for depth in range(1 + (_MAX_PROBE_DEPTH if index < _DEEP_PROBE_COUNT else shared_depth))
    ]
    output = run_log(repository.directory, "--no-walk=unsorted", "--format=%H %at %ct", "--", revisions=ancestors)
    rows = map(str.split, output.splitlines())
    return [commit_hash for commit_hash, *dates in rows if any(int(date) >= start for date in dates)]


def select_user_commits(repository: Repository, history: History, start: float, *, co_authored: bool) -> list[LogEntry]:
    """Return the user's commits in `history` that were authored at or after `start`, newest first."""
    entries = [entry for entry in history.entries.values() if entry.authored_at >= start]
    # A commit that was reworded after a push is still on the remote branch, under its old subject.
    latest_versions: dict[tuple[object, ...], LogEntry] = {}
    for entry in select_user_entries(repository, entries, co_authored=co_authored):
        latest_versions.setdefault((entry.author, entry.authored_at, entry.tree, *entry.parents), entry)
    branches_by_hash = _map_branches(history)
    return [entry._replace(branch=branches_by_hash.get(entry.hash, "")) for entry in latest_versions.values()]


def _map_branches(history: History) -> dict[str, str]:
    """Return the branch of each recent commit: "" if a shared one contains it, or else the one with the oldest tip."""
    tips = []
    for ref_name, ref in history.refs.items():
        is_remote = ref_name.startswith("refs/remotes/")
        name = ref_name.split("/", 3 if is_remote else 2)[-1]
        if ref_name != STASH_REF:
            tips.append((name not in SHARED_BRANCHES, is_remote, ref.committed_at, name, ref.hash))
    branches_by_hash: dict[str, str] = {}
    for is_feature_branch, _, _, name, tip in sorted(tips):
        pending = [tip]
        while pending:
            if (entry := history.entries.get(pending.pop())) and entry.hash not in branches_by_hash:
                branches_by_hash[entry.hash] = name if is_feature_branch else ""
                pending += entry.parents
    return branches_by_hash


def list_last_day_commits(repository: Repository, end: float) -> list[LogEntry]:
    """Return the user's commits of the last day, up to `end`, that has any."""
    options = ("--branches", "--remotes", f"--max-count={_MAX_FALLBACK_COMMIT_COUNT}")
    entries = read_log_entries(repository.directory, ["HEAD", *list_worktree_heads(repository.checkout)], *options)
    entries = select_user_entries(
        repository, [entry for entry in entries if entry.authored_at <= end], co_authored=True
    )
    last_day = get_local_date(max((entry.authored_at for entry in entries), default=0))
    return [entry for entry in entries if get_local_date(entry.authored_at) == last_day]
