"""Parses `git log`, and turns the user's commits into facts."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from morning.core.facts import Commit
from morning.core.project import Project
from morning.core.text import compute_key
from morning.sources.git.repository import Repository, is_claude_contact, parse_email
from morning.system.git import Checkout, run_git

_FORMAT = (
    "--format=%x01%H %at %ct %T %S%n%P%n%an <%ae>%n%cn <%ce>%n"
    "%(trailers:key=Co-authored-by,valueonly,unfold,separator=%x02)%n%s"
)
_ENTRY = re.compile(
    r"(?<![^\0])\x01(\w+) (\d+) (\d+) (\w+) (.*)\n(.*)\n(.*)\n(.*)\n(.*)\n([^\0]*)((?:\0(?!\x01)[^\0]*)*)"
)
_CO_AUTHOR = re.compile(r"(?<![^\x02])[^<>\x02]*<[^<>\x02]+>")
_STORED_HASH_LENGTH = 10


class LogEntry(NamedTuple):
    hash: str
    authored_at: int
    committed_at: int
    tree: str
    start_revision: str  # The revision from which the walk reached it.
    parents: list[str]
    author: str  # "Name <email>" before any mailmap, as are the next two.
    committer: str
    co_authors: list[str]
    subject: str
    raw_changes: str  # Empty without `--raw`.
    branch: str = ""  # Set by `select_user_commits`.

    @property
    def key(self) -> str:
        return compute_key("commit", parse_email(self.author), self.authored_at, self.subject)

    @property
    def short_hash(self) -> str:
        return self.hash[:_STORED_HASH_LENGTH]


class RepositoryCommits(NamedTuple):
    project: Project
    origin_key: str  # Equal for clones of one remote.
    keys_by_hash: dict[str, str]  # Of all of the user's recent commits, by `short_hash`.
    entries: Sequence[LogEntry]  # Newest first. Empty if they are already stored as events.


def run_log(directory: Path, *arguments: str, revisions: Sequence[str] | None = None) -> str:
    """Run `git log`. `revisions` go through stdin, which has no length limit, and missing ones are ignored."""
    options = ["--no-mailmap", "--no-color", "--no-follow", "--encoding=UTF-8"]
    if revisions is None:
        return run_git(directory, "log", *options, *arguments)
    options += ["--ignore-missing", "--stdin"]
    return run_git(directory, "log", *options, *arguments, input_lines=revisions) if revisions else ""


def format_since_option(timestamp: float) -> str:
    return f"--since=@{max(0, int(timestamp))} +0000"


def read_log_entries(directory: Path, revisions: Sequence[str], *options: str) -> list[LogEntry]:
    output = run_log(directory, "-z", _FORMAT, *options, "--", revisions=revisions)
    return [
        LogEntry(
            commit_hash, int(authored_at), int(committed_at), tree, start_revision, parents.split(),
            author, committer, _CO_AUTHOR.findall(trailers), subject, raw_changes,
        )
        for (
            commit_hash, authored_at, committed_at, tree, start_revision, parents,
            author, committer, trailers, subject, raw_changes,
        ) in _ENTRY.findall(output)
    ]  # fmt: skip


def select_user_entries(repository: Repository, entries: Sequence[LogEntry], *, co_authored: bool) -> list[LogEntry]:
    """Return the `entries` that the user authored or committed for Claude, and with `co_authored` also those."""

    def list_contacts(entry: LogEntry) -> list[str]:
        # Otherwise the committer does not count: rebasing or merging a colleague's commit sets it too.
        committers = [entry.committer] if is_claude_contact(entry.author) else []
        return [entry.author, *committers, *(entry.co_authors if co_authored else ())]

    contact_lists = list(map(list_contacts, entries))
    user_contacts = repository.select_user_contacts(*contacts for contacts in contact_lists) if entries else set()
    return [
        entry for entry, contacts in zip(entries, contact_lists, strict=True) if user_contacts.intersection(contacts)
    ]


def list_worktree_heads(checkout: Checkout) -> list[str]:
    """Return the HEAD ref of every worktree, or nothing if the repository of `checkout` has no linked worktree."""
    worktrees_directory = checkout.common_directory / "worktrees"
    names = os.listdir(worktrees_directory) if worktrees_directory.is_dir() else []
    return ["main-worktree/HEAD", *(f"worktrees/{name}/HEAD" for name in names)] if names else []


def build_commit_facts(logs: Iterable[RepositoryCommits]) -> list[Commit]:
    """Return one fact per author, author date and subject in `logs`. A rebase or a second clone preserves those."""
    commits: dict[str, Commit] = {}
    first_occurrences: dict[str, tuple[set[str], str]] = {}
    for project, origin_key, keys_by_hash, entries in logs:
        hashes_by_key = defaultdict[str, set[str]](set)
        for short_hash, key in keys_by_hash.items():
            hashes_by_key[key].add(short_hash)
        for key, hashes in hashes_by_key.items():
            first_occurrences.setdefault(key, (hashes, origin_key))
        for entry in reversed(entries):
            key = keys_by_hash[entry.short_hash]
            first_hashes, first_origin_key = first_occurrences[key]
            if first_origin_key != origin_key and first_hashes.isdisjoint(hashes_by_key[key]):
                key = compute_key(key, project.directory)  # A script committed to two projects at once.
            subject = entry.subject or "(no subject)"
            commits.setdefault(
                key,
                Commit(
                    key=key,
                    text=subject,
                    is_untrusted=False,
                    project=project,
                    occurred_at=entry.authored_at,
                    branch=entry.branch,
                ),
            )
    return list(commits.values())
