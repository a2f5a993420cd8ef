"""Finds uncommitted work in a checkout."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from morning.core.config import Config
from morning.core.facts import UncommittedChanges
from morning.core.generated_files import is_generated_file
from morning.core.locations import GitStatusLocation
from morning.core.text import compute_key, format_count
from morning.privacy.exclusion import is_path_excluded
from morning.system.git import Checkout, build_checkout_project, run_git

_MAX_INSPECTED_FILES = 200
_MAX_LISTED_FILES = 5


class StatusEntry(NamedTuple):
    code: str  # The two letters of `git status --porcelain`.
    name: str

    @property
    def is_directory(self) -> bool:
        return self.name.endswith("/")

    @property
    def is_conflicted(self) -> bool:
        return "U" in self.code or self.code in ("AA", "DD")


def read_status(config: Config, checkout: Checkout) -> list[StatusEntry]:
    """Return the changed files and untracked directories of `checkout` that are the user's work."""
    output = run_git(checkout.directory, "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
    entries = [StatusEntry(line[:2], line[3:]) for line in output.split("\0") if line]
    if config.exclude:
        is_excluded = partial(is_path_excluded, config)
        entries = [entry for entry in entries if not any(map(is_excluded, checkout.list_equivalent_paths(entry.name)))]
    return [entry for entry in entries if not _is_ignored_entry(config, checkout, entry)]


def build_uncommitted_changes(
    checkout: Checkout, entries: Sequence[StatusEntry], start: float, end: float
) -> UncommittedChanges | None:
    """Return the fact for `entries`, unless all predate `start`."""
    directory, names = checkout.directory, [entry.name for entry in entries]
    modified_at = max((_get_modification_time(directory / name) for name in names[:_MAX_INSPECTED_FILES]), default=0)
    if not names or 0 < modified_at < start:
        return None
    return UncommittedChanges(
        key=compute_key("uncommitted", str(directory)),
        text=format_count(len(names), "uncommitted file"),
        is_untrusted=False,
        project=build_checkout_project(checkout),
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


def _get_modification_time(path: Path) -> float:
    """Return the mtime of `path`, that of its directory if it was deleted, or 0 if neither exists."""
    with suppress(OSError):
        return (path if os.path.lexists(path) else path.parent).lstat().st_mtime
    return 0
