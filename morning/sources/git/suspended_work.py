"""Finds stashes, and rebases and merges that stopped."""

import os

from morning.core.checkout import Checkout, build_project
from morning.core.facts import Priority, SuspendedWork
from morning.core.locations import CommandLocation, GitStatusLocation
from morning.core.source_records import SourceResult
from morning.core.text import compute_key
from morning.core.time import get_local_date
from morning.sources.git.history import STASH_REF, read_reflogs
from morning.sources.git.repository import Repository
from morning.sources.git.working_tree import Status
from morning.system.files import read_optional_text

# The first match counts: a rebase also leaves the markers of the merge or cherry-pick at which it stopped.
_OPERATIONS_BY_MARKER = frozendict(
    {
        "rebase-apply/applying": "`git am`",
        "rebase-apply": "rebase",
        "rebase-merge": "rebase",
        "MERGE_HEAD": "merge",
        "CHERRY_PICK_HEAD": "cherry-pick",
        "REVERT_HEAD": "revert",
    }
)
_MAX_STASH_COUNT = 3
_MAX_LISTED_FILES = 3


def find_operation_marker(checkout: Checkout, result: SourceResult) -> str:
    """Return the path in the git directory that marks a stopped operation, or "". Watch each such path."""
    paths = {marker: f"{checkout.git_directory}/{marker}" for marker in _OPERATIONS_BY_MARKER}
    for path in paths.values():
        result.watch_path(path)
    return next((marker for marker, path in paths.items() if os.path.exists(path)), "")


def build_stopped_operation(checkout: Checkout, marker: str, status: Status, end: float) -> SuspendedWork:
    marker_path, operation = checkout.git_directory / marker, _OPERATIONS_BY_MARKER[marker]
    # A rebase detaches HEAD.
    branch = read_optional_text(marker_path / "head-name").partition("refs/heads/")[2].strip() or status.branch
    conflicted_names = [entry.name for entry in status.entries if entry.is_conflicted]
    name = f"{operation} {'of' if operation == 'rebase' else 'on'} {branch}" if branch else operation
    conflict = f" on a conflict in {', '.join(conflicted_names[:_MAX_LISTED_FILES])}" if conflicted_names else ""
    project = build_project(checkout, checkout.directory)
    stopped_at = min(marker_path.stat().st_mtime, end)
    return SuspendedWork(
        key=compute_key("operation", project.directory, name),
        text=f"Finish the {name} in {project.name}, stopped{conflict or ' midway'}",
        is_untrusted=False,
        project=project,
        branch=branch,
        location=GitStatusLocation(project.directory),
        scope=str(checkout.main_directory),
        priority=Priority.NOW,
        created_on=get_local_date(stopped_at),
        recorded_at=stopped_at,
        summary=f"{name} stopped{conflict or ' midway'}",
    )


def find_stashes(repository: Repository, start: float, end: float) -> list[SuspendedWork]:
    """Return the newest stashes that were made at or after `start`."""
    project, entries = repository.project, read_reflogs(repository.checkout, [STASH_REF])[STASH_REF]
    return [
        SuspendedWork(
            key=compute_key("stash", project.directory, entry.hash),
            text=f"Apply or drop the stash “{entry.message}” in {project.name}",
            is_untrusted=False,
            project=project,
            location=CommandLocation(("git", "-C", project.directory, "stash", "list")),
            scope=project.directory,
            created_on=get_local_date(min(entry.occurred_at, end)),
            recorded_at=min(entry.occurred_at, end),
            summary=f"stash “{entry.message}”",
        )
        for entry in entries[-_MAX_STASH_COUNT:]
        if entry.occurred_at >= start
    ]
