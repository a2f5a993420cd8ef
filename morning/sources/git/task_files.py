"""Collects the tasks in a project's `TODO.md`."""

import os
from collections.abc import Collection

from morning.core.checkout import Checkout, build_project
from morning.core.errors import READ_ERRORS, Problem
from morning.core.source_records import SourceRequest, SourceResult
from morning.privacy.exclusion import is_path_excluded
from morning.sources.git.commits import read_log_entries, select_user_entries
from morning.sources.git.repository import open_repository
from morning.system.files import read_text
lazy from morning.sources.notes.note import Note
lazy from morning.sources.notes.task_lists import read_project_tasks

_TASK_FILE_NAMES = ("TODO.md", "TASKS.md")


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
            elif str(path) in request.item_scopes:  # Someone else's commit closes none of the user's tasks.
                result.skipped_scopes.append(str(path))
        except READ_ERRORS as error:
            result.problems.append(Problem.from_read_error(path, error))
    return result


def _is_last_author(request: SourceRequest, checkout: Checkout, name: str) -> bool:
    """Return whether the user wrote the last commit to the file `name`, or it has none, as when it is ignored."""
    if not (entries := read_log_entries(checkout.directory, ["HEAD"], "-1", "--no-merges", paths=[name])):
        return True
    return bool(select_user_entries(open_repository(checkout, request.config.git.authors), entries, co_authored=False))
