"""Parses `git log`, and turns the user's commits into facts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from morning.core.config import Config
from morning.core.facts import Commit
from morning.core.project import Project
from morning.core.text import compute_key
from morning.privacy.exclusion import can_exclude_descendant, is_path_excluded
from morning.sources.git.repository import Repository, is_claude_contact, parse_email
from morning.system.git import run_git

_FORMAT = (
    "--format=%H %at %ct %T %P%n%an <%ae>%n%cn <%ce>%n"
    "%(trailers:key=Co-authored-by,valueonly,unfold,separator=%x02)%n%s%n%b"
)
_CO_AUTHOR = re.compile(r"(?<![^\x02])[^<>\x02]*<[^<>\x02]+>")
_STORED_HASH_LENGTH = 10
# The messages that git and the forges write for a merge or a squash.
_PULL_REQUEST_SUFFIX = re.compile(r" \(#(\d{1,9})\)$")
_PULL_REQUEST_SUBJECT = re.compile(
    r"Merge pull request #(\d{1,9}) |Merged PR (\d{1,9}):|(?!Revert \").*\((?:pull request )?#(\d{1,9})\)$"
)
_MERGE_REQUEST_TRAILER = re.compile(r"(?m)^See merge request \S*!(\d{1,9})$")
_MERGED_BRANCH = re.compile(
    r"Merge branch '(\S+)'(?! \(early part\))|Merge remote-tracking branch '[^/\s]+/(\S+)'"
    r"|Merge pull request #\d+ from [^/\s]+/(\S+)|Merged in (\S+)"
)

type Change = tuple[int, str]  # A commit's author date and subject, which a rebase preserves.


class LogEntry(NamedTuple):
    hash: str
    authored_at: int
    committed_at: int
    tree: str
    parents: list[str]
    author: str  # "Name <email>" before any mailmap, as are the next two.
    committer: str
    co_authors: list[str]
    subject: str
    body: str
    branch: str = ""  # From `BranchGraph.get_commit_branch`. Set only for the commits that become facts.

    @property
    def key(self) -> str:
        return compute_key("commit", parse_email(self.author), self.authored_at, self.subject)

    @property
    def short_hash(self) -> str:
        return self.hash[:_STORED_HASH_LENGTH]

    @property
    def change(self) -> Change:
        return self.authored_at, self.subject

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def merged_branch(self) -> str:
        """The source branch that its subject names, or ""."""
        return _get_matched_group(_MERGED_BRANCH.match(self.subject))

    @property
    def pull_request_number(self) -> int:
        """The number of the pull request that it merged, or 0."""
        match = _PULL_REQUEST_SUBJECT.match(self.subject) or _MERGE_REQUEST_TRAILER.search(self.body)
        return int(_get_matched_group(match) or 0)

    @property
    def listed_subjects(self) -> set[str]:
        """The lines of its message, without the markup that a squash adds to a subject."""
        lines = (line.strip().removeprefix("* ").removeprefix("- ") for line in self.body.split("\n"))
        return {self.subject, _PULL_REQUEST_SUFFIX.sub("", self.subject), *lines}


class RepositoryCommits(NamedTuple):
    project: Project
    origin_key: str  # Equal for clones of one remote.
    keys_by_hash: dict[str, str]  # Of all of the user's recent commits, by `short_hash`.
    entries: Sequence[LogEntry]  # Newest first. Empty if they are already stored as events.


def _get_matched_group(match: re.Match[str] | None) -> str:
    return next(filter(None, match.groups())) if match else ""


def run_log(directory: Path, revisions: Sequence[str], *options: str, paths: Sequence[str] = ()) -> str:
    """Run `git log`. `revisions` go through stdin, which has no length limit, and missing ones are ignored."""
    common_options = ("-z", "--no-mailmap", "--no-color", "--no-follow", "--encoding=UTF-8", "--ignore-missing")
    arguments = ("log", *common_options, *options, "--stdin", "--", *paths)
    return run_git(directory, *arguments, input_lines=revisions) if revisions else ""


def read_log_entries(
    directory: Path, revisions: Sequence[str], *options: str, paths: Sequence[str] = ()
) -> list[LogEntry]:
    return list(map(_parse_log_entry, run_log(directory, revisions, _FORMAT, *options, paths=paths).split("\0")[:-1]))


def _parse_log_entry(record: str) -> LogEntry:
    header, author, committer, trailers, subject, body = record.split("\n", 5)
    commit_hash, authored_at, committed_at, tree, parents = header.split(" ", 4)
    dates = int(authored_at or 0), int(committed_at or 0)  # Git prints nothing for a malformed date.
    co_authors = _CO_AUTHOR.findall(trailers)
    return LogEntry(commit_hash, *dates, tree, parents.split(), author, committer, co_authors, subject, body)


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


def find_excluded_commits(config: Config, repository: Repository, entries: Sequence[LogEntry]) -> set[str]:
    """Return the hashes of the `entries` that touch only an excluded part of `repository`."""
    if not can_exclude_descendant(config, repository.main_directory):
        return set()
    return {
        commit_hash
        for commit_hash, names in read_changed_files(repository.directory, entries).items()
        if names and all(is_path_excluded(config, repository.main_directory / name) for name in names)
    }


def read_changed_files(directory: Path, entries: Sequence[LogEntry], paths: Sequence[str] = ()) -> dict[str, list[str]]:
    """Return the files that each of `entries` changed, by hash. With `paths`, only the files at or below those."""
    names_by_hash = {}
    options = ("--no-walk", "--name-only", "--no-renames", "--format=%x01%H")
    for record in run_log(directory, [entry.hash for entry in entries], *options, paths=paths).split("\x01")[1:]:
        commit_hash, *names = (field.removeprefix("\n") for field in record.split("\0"))
        names_by_hash[commit_hash] = list(filter(None, names))
    return names_by_hash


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
            if key not in commits:
                commits[key] = Commit(
                    key=key,
                    text=entry.subject or "(no subject)",
                    is_untrusted=False,
                    project=project,
                    occurred_at=entry.authored_at,
                    branch=entry.branch,
                    is_merge=entry.is_merge,
                    merged_branch="" if entry.branch else entry.merged_branch,
                )
    return list(commits.values())
