"""Reads a checkout's files: uncommitted work, and the `TODO.md` and `TASKS.md` that the user changed last."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from morning.core.checkout import Checkout, build_project
from morning.core.config import Config
from morning.core.errors import READ_ERRORS, Problem
from morning.core.facts import UncommittedChanges
from morning.core.generated_files import is_generated_file
from morning.core.locations import GitStatusLocation
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key, format_count
from morning.privacy.exclusion import is_path_excluded
from morning.sources.git.commits import read_log_entries, select_user_entries
from morning.sources.git.repository import open_repository
from morning.system.files import read_text
from morning.system.git import run_git
lazy from morning.sources.notes.note import Note
lazy from morning.sources.notes.task_lists import read_project_tasks

_TASK_FILE_NAMES = ("TODO.md", "TASKS.md")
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


def watch_task_files(checkout: Checkout, result: SourceResult) -> None:
    """Watch the usual names, even in an inactive project. Its directory would change with every build."""
    for name in _TASK_FILE_NAMES:
        result.watch_path(checkout.directory / name)


def collect_task_files(request: SourceRequest, checkout: Checkout, changed_names: Collection[str]) -> SourceResult:
    """Return the tasks in the task files of `checkout`. `changed_names` are the user's uncommitted files."""
    result, lower_case_names = SourceResult(), [name.lower() for name in _TASK_FILE_NAMES]
    for name in sorted(name for name in os.listdir(checkout.directory) if name.lower() in lower_case_names):
        path = checkout.directory / name
        # The author of a symlink is not the author of its target.
        if is_path_excluded(request.config, path) or path.is_symlink() or not path.is_file():
            continue
        result.watch_path(path)
        try:
            if name in changed_names or _is_last_author(request, checkout, name):
                note = Note(path, request, read_text(path))
                result.facts += read_project_tasks(note, build_project(checkout))
                result.problems += note.problems
        except READ_ERRORS as error:
            result.problems.append(Problem.from_read_error(path, error))
    return result


def _is_last_author(request: SourceRequest, checkout: Checkout, name: str) -> bool:
    """Return whether the user wrote the last commit to the file `name`, or it has none, as when it is ignored."""
    if not (entries := read_log_entries(checkout.directory, ["HEAD"], "-1", "--no-merges", paths=[name])):
        return True
    return bool(select_user_entries(open_repository(checkout, request.config.git.authors), entries, co_authored=False))
