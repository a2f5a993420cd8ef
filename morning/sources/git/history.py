"""Reads a repository's refs, reflogs and recent commits, without walking the whole history."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from morning.core.checkout import Checkout, find_checkout_at
from morning.core.project import DEFAULT_BRANCH_NAMES
from morning.core.time import get_local_date
from morning.sources.git.commits import Change, LogEntry, read_log_entries, run_log, select_user_entries
from morning.sources.git.repository import Repository
from morning.system.files import read_optional_text
from morning.system.git import run_git

STASH_REF = "refs/stash"
DETACHED_REF = "refs/heads/HEAD"  # No branch can have this name, so a detached HEAD is listed under it.
_REF_FORMAT = "--format=%(refname) %(objectname) %(symref) %(upstream) %(worktreepath)%00"
# These hold the start of a long branch, and a recent commit behind one with a wrong date, where `--since` stops.
_OLDER_COMMIT_COUNT = 5000
_MAX_REFLOG_ENTRY_COUNT = 10_000
_REFLOG_FORMAT = "--format=%gD %H %at %s%n%gs"
_REFLOG_ENTRY = re.compile(r"([^ ]+)@\{(\d+)\} (\w+) (\d+) (.*)\n(.*)")
_NEW_CHANGE = re.compile(r"(commit( \((amend|initial|cherry-pick)\))?|cherry-pick|revert|am): (?!fast-forward$)")


class Ref(NamedTuple):
    hash: str
    upstream: str
    worktree: str  # The one that has it checked out.


class History(NamedTuple):
    refs: dict[str, Ref]  # Local and remote-tracking branches, by full name.
    default_branch: str
    has_stash: bool
    entries: dict[str, LogEntry]  # Everyone's commits by hash, newest first.

    def find_ancestors(self, tips: Iterable[str]) -> set[str]:
        hashes, pending = set(), list(tips)
        while pending:
            if (commit_hash := pending.pop()) not in hashes:
                hashes.add(commit_hash)
                pending += commit.parents if (commit := self.entries.get(commit_hash)) else ()
        return hashes


class ReflogEntry(NamedTuple):
    occurred_at: int
    hash: str
    change: Change
    message: str

    @property
    def is_new_change(self) -> bool:
        return bool(_NEW_CHANGE.match(self.message))


def get_branch_name(ref_name: str) -> str:
    return ref_name.split("/", 2 if ref_name.startswith("refs/heads/") else 3)[-1]


def list_heads(checkout: Checkout) -> list[str]:
    """Return the HEAD ref of every worktree of the repository of `checkout`."""
    worktrees_directory = checkout.common_directory / "worktrees"
    names = os.listdir(worktrees_directory) if worktrees_directory.is_dir() else []
    return ["main-worktree/HEAD", *(f"worktrees/{name}/HEAD" for name in names)] if names else ["HEAD"]


def _find_detached_head(checkout: Checkout, tips: set[str]) -> Ref | None:
    """Return the detached HEAD that moved last, except any at one of `tips` or in a rebase that has stopped."""
    checkouts = filter(None, map(find_checkout_at, (checkout.main_directory, *checkout.list_linked_worktrees())))
    heads = []
    for other in checkouts:
        text = read_optional_text(path := other.git_directory / "HEAD").strip()
        if text.isalnum() and text not in tips and not any(other.git_directory.glob("rebase-*")):
            heads.append((path.stat().st_mtime, Ref(text, "", str(other.directory))))
    return max(heads)[1] if heads else None


def read_history(checkout: Checkout, start: float) -> History:
    """Return the refs, every commit from `start`, and the next `_OLDER_COMMIT_COUNT` commits."""
    refs, default_names = dict[str, Ref](), list(DEFAULT_BRANCH_NAMES)
    output = run_git(checkout.directory, "for-each-ref", _REF_FORMAT, "refs/heads", "refs/remotes", STASH_REF)
    for row in output.split("\0\n")[:-1]:
        name, tip, target, upstream, worktree = row.split(" ", 4)
        if not target:
            refs[name] = Ref(tip, upstream, worktree)
        elif name == "refs/remotes/origin/HEAD":
            default_names.insert(0, get_branch_name(target))
    has_stash = refs.pop(STASH_REF, None) is not None
    if detached_head := _find_detached_head(checkout, {ref.hash for ref in refs.values()}):
        refs[DETACHED_REF] = detached_head
    branch_names = set(map(get_branch_name, refs))
    default_branch = next((name for name in default_names if name in branch_names), "")
    tips = [*list_heads(checkout), *(ref.hash for ref in refs.values())]  # A HEAD may be detached.
    entries = read_log_entries(checkout.directory, tips, f"--since=@{max(0, int(start))} +0000")
    entries += read_log_entries(checkout.directory, tips, f"--skip={len(entries)}", f"-{_OLDER_COMMIT_COUNT}")
    return History(refs, default_branch, has_stash, {entry.hash: entry for entry in entries})


def read_reflogs(checkout: Checkout, ref_names: Sequence[str]) -> defaultdict[str, list[ReflogEntry]]:
    """Return the entries of each of `ref_names`, oldest first."""
    options = ("--walk-reflogs", "--date=unix", f"-{_MAX_REFLOG_ENTRY_COUNT}", _REFLOG_FORMAT)
    rows = run_log(checkout.directory, ref_names, *options).split("\0")
    reflogs = defaultdict[str, list[ReflogEntry]](list)
    for match in filter(None, map(_REFLOG_ENTRY.match, reversed(rows))):
        ref_name, occurred_at, commit_hash, authored_at, subject, message = match.groups()
        reflogs[ref_name].append(ReflogEntry(int(occurred_at), commit_hash, (int(authored_at), subject), message))
    return reflogs


def select_user_commits(repository: Repository, history: History, start: float, *, co_authored: bool) -> list[LogEntry]:
    """Return the user's commits in `history` that were authored at or after `start`, newest first."""
    entries = [entry for entry in history.entries.values() if entry.authored_at >= start]
    # A commit that was reworded after a push is still on the remote branch, under its old subject.
    latest_versions: dict[tuple[object, ...], LogEntry] = {}
    for entry in select_user_entries(repository, entries, co_authored=co_authored):
        latest_versions.setdefault((entry.author, entry.authored_at, entry.tree, *entry.parents), entry)
    return list(latest_versions.values())


def list_last_day_commits(repository: Repository, history: History, end: float) -> list[LogEntry]:
    """Return the user's commits of the last day, up to `end`, that has any."""
    entries = select_user_commits(repository, history, 0, co_authored=True)
    entries = [entry for entry in entries if entry.authored_at <= end]
    last_day = get_local_date(max((entry.authored_at for entry in entries), default=0))
    return [entry for entry in entries if get_local_date(entry.authored_at) == last_day]
