"""Tells a note that is temporarily unavailable, as when a sync client evicts it, from one that was deleted."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from morning.core.errors import Problem, ProblemCode
from morning.core.paths import abbreviate_home
from morning.core.source_records import SourceResult
from morning.core.text import compute_key, format_count
from morning.sources.notes.discovery import get_glob_base

# What iCloud, Nextcloud, ownCloud, Resilio Sync and odrive leave instead of a file that is not downloaded.
_PLACEHOLDER_NAMES = (".{}.icloud", "{}.nextcloud", "{}.owncloud", "{}.rsls", "{}.cloud")


@dataclass(frozen=True)
class NoteSetting:
    name: str  # The key under `[notes]`.
    path: Path  # A file, a directory or, for `include`, a glob.
    is_default: bool

    @property
    def is_single_note(self) -> bool:
        return self.name in ("terrain", "decisions", "reminders")

    def matches_path(self, path: Path) -> bool:
        if f"{path}/".lower().startswith(f"{self.path}/".lower()):
            return True
        return self.name == "include" and path.full_match(self.path)


def retain_absent_notes(
    setting: NoteSetting, files: Sequence[Path], absent_paths: Sequence[Path], result: SourceResult
) -> None:
    """Add to `result` those of `absent_paths` that are unavailable rather than deleted, with a problem.

    `files` are the notes that `setting` names now, and `absent_paths` those that had items and are not among them.
    """
    root = get_glob_base(setting.path) if setting.name == "include" else setting.path
    if setting.is_single_note:
        is_root_unavailable = not files and (bool(absent_paths) or has_placeholder(root))
    else:
        is_root_unavailable = (
            setting.name == "include" and bool(absent_paths) and not files and not _has_visible_files(root)
        )
    if is_root_unavailable:
        result.problems = [problem for problem in result.problems if problem.scope != str(setting.path)]
        result.problems = result.problems or [_build_missing_setting_problem(setting, root)]
        result.skipped_scopes += map(str, absent_paths)
    elif evicted_paths := [path for path in absent_paths if has_placeholder(path)]:
        result.problems.append(_build_placeholders_problem(evicted_paths))
        result.skipped_scopes += map(str, evicted_paths)


def has_placeholder(path: Path) -> bool:
    return any(os.path.lexists(path.parent / name.format(path.name)) for name in _PLACEHOLDER_NAMES)


def _has_visible_files(directory: Path) -> bool:
    """Return whether `directory` has a file at any depth, other than hidden ones such as `.DS_Store`."""
    for _, subdirectory_names, names in os.walk(directory):
        subdirectory_names[:] = [name for name in subdirectory_names if not name.startswith(".")]
        if any(not name.startswith(".") for name in names):
            return True
    return False


def _build_missing_setting_problem(setting: NoteSetting, path: Path) -> Problem:
    """Return the problem for `path`, the file or directory of `setting`, when it is missing or has no files."""
    action = "remove it from notes.include" if setting.name == "include" else f'set notes.{setting.name} = ""'
    message = f"{abbreviate_home(path)} is missing, empty or not downloaded, so its loops stay open."
    return _build_problem(message, f"If it is gone for good, {action} in the config.", [path])


def build_empty_notes_problem(paths: Sequence[Path]) -> Problem:
    message = f"{_format_paths(paths)} empty, so its loops stay open."
    return _build_problem(message, "If it is empty for good, write a heading in it.", paths)


def _build_placeholders_problem(paths: Sequence[Path]) -> Problem:
    message = f"{_format_paths(paths)} only a sync placeholder, so its loops stay open."
    return _build_problem(message, "Download it or, if it is gone for good, delete it.", paths)


def _format_paths(paths: Sequence[Path]) -> str:
    others = f", like {format_count(len(paths) - 1, 'other note')}," if len(paths) > 1 else ""
    return f"{abbreviate_home(paths[0])}{others} is"


def _build_problem(message: str, hint: str, paths: Sequence[Path]) -> Problem:
    return Problem(ProblemCode.PATH_UNREADABLE, message, hint, repeat_key=compute_key("unavailable", *paths))
