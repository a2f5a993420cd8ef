"""Reads a checkout's files: uncommitted work, and the `TODO.md` and `TASKS.md` that the user changed last."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from morning.core.checkout import Checkout, build_project
from morning.core.config import Config
from morning.core.facts import UncommittedChanges
from morning.core.generated_files import is_generated_file
from morning.core.locations import GitStatusLocation
from morning.core.text import compute_key, format_count
from morning.privacy.exclusion import is_path_excluded
from morning.system.git import run_git

_MAX_INSPECTED_FILES = 200
_MAX_LISTED_FILES = 50
_BRANCH_HEADER = re.compile(r"## (?:No commits yet on )?([^ ]+?)(?:\.\.\..*)?")  # A detached HEAD does not match.


class StatusEntry(NamedTuple):
    code: str  # The two letters of `git status --porcelain`.
    name: str

    @property
    def is_directory(self) -> bool:
        return self.name.endswith("/")

    @property
    def is_conflicted(self) -> bool:
        return "U" in self.code or self.code in ("AA", "DD")


class Status(NamedTuple):
    branch: str  # Empty for a detached HEAD.
    entries: list[StatusEntry]


def read_status(config: Config, checkout: Checkout) -> Status:
    """Return the changed files and untracked directories of `checkout` that are the user's work."""
    options = ("--porcelain", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty")
    header, *lines = run_git(checkout.directory, "status", *options).split("\0")
    branch = match[1] if (match := _BRANCH_HEADER.fullmatch(header)) else ""
    entries = [StatusEntry(line[:2], line[3:]) for line in lines if line]
    entries = [entry for entry in entries if not is_path_excluded(config, checkout.directory / entry.name)]
    return Status(branch, [entry for entry in entries if not _is_ignored_entry(config, checkout, entry)])


def build_uncommitted_changes(
    checkout: Checkout, status: Status, start: float, end: float
) -> UncommittedChanges | None:
    """Return the fact for `status`, unless all of its files predate `start`."""
    directory, names = checkout.directory, [entry.name for entry in status.entries]
    modified_at = max((get_modification_time(directory / name) for name in names[:_MAX_INSPECTED_FILES]), default=0)
    if not names or 0 < modified_at < start:
        return None
    return UncommittedChanges(
        key=compute_key("uncommitted", str(directory)),
        text=format_count(len(names), "uncommitted file"),
        is_untrusted=False,
        project=build_project(checkout, directory),
        branch=status.branch or "HEAD",
        location=GitStatusLocation(str(directory)),
        file_names=tuple(names[:_MAX_LISTED_FILES]),
        modified_at=min(modified_at, end),
    )


def _is_ignored_entry(config: Config, checkout: Checkout, entry: StatusEntry) -> bool:
    """Return whether `entry` has only files that morning wrote, and worktrees, whose status is read separately."""
    directory = checkout.directory
    if not entry.is_directory:
        return is_generated_file(config, directory / entry.name)
    worktrees = checkout.list_linked_worktrees()
    paths = (config.workspace_path, config.resolve_path(config.archive), *worktrees)
    if not any(path.resolve().is_relative_to((directory / entry.name).resolve()) for path in paths):
        return False
    # A nested checkout is listed as one name.
    names = run_git(directory, "ls-files", "--others", "--exclude-standard", "-z", "--", entry.name).split("\0")[:-1]
    return all(
        is_generated_file(config, directory / name) or (directory / name).resolve() in worktrees for name in names
    )


def get_modification_time(path: Path) -> float:
    """Return the mtime of `path`, that of its directory if it was deleted, or 0 if neither exists."""
    with suppress(OSError):
        return (path if os.path.lexists(path) else path.parent).lstat().st_mtime
    return 0
