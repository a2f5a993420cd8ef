"""Expands a setting into note files, and tells a note that a sync client evicted from a deleted one."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from glob import iglob
from pathlib import Path

from morning.core.config import Config
from morning.core.errors import MorningError, Problem, ProblemCode
from morning.core.paths import abbreviate_home
from morning.core.source_records import NOTE_SUFFIXES, SourceResult
from morning.core.text import compute_key, format_count
from morning.privacy.exclusion import is_path_excluded

_MAX_FILE_COUNT = 50_000
_WILDCARD_COMPONENT = re.compile(r"/[^/]*[*?\[]")

# What iCloud, Nextcloud, ownCloud, Resilio Sync and odrive leave instead of a file that is not downloaded.
_PLACEHOLDER_NAMES = (".{}.icloud", "{}.nextcloud", "{}.owncloud", "{}.rsls", "{}.cloud")


def list_note_files(path: Path, result: SourceResult, *, allow_glob: bool) -> list[Path]:
    """Return the notes that `path` names, sorted. Add watched paths and unreadable directories to `result`.

    Raise `FileNotFoundError` if `path`, or the part of a glob before its first wildcard, is missing.
    """
    base = get_glob_base(path) if allow_glob else path
    _watch_once(base, result)
    if base == path and not path.is_dir():
        return [find_file_ignoring_case(path, result)]
    os.stat(base)
    # A glob's directory is walked too, because `iglob` does not report unreadable directories.
    files = _walk_directory(base, result, is_recursive=base == path or "**" in str(path))
    if base != path:
        files = _expand_glob(base, path.relative_to(base), result)
    return sorted(files, key=str)


def watch_included_tree(path: Path, config: Config, result: SourceResult) -> set[str]:
    """Watch the directory or recursive glob `path` as one entry. Return the paths that then need no entry."""
    base = get_glob_base(path)
    is_recursive = base.is_dir() and (base == path or "**" in str(path))
    return result.watch_note_tree(base) if is_recursive and not is_path_excluded(config, base) else set()


def get_glob_base(path: Path) -> Path:
    """Return the part of `path` before its first wildcard, or `path` if a file or directory has that literal name."""
    return path if path.exists() else Path(_WILDCARD_COMPONENT.split(str(path))[0])


def _watch_once(path: Path, result: SourceResult) -> None:
    if str(path) not in result.watched_paths:  # A later version could hide a change since the path was listed.
        result.watch_path(path)


def find_file_ignoring_case(path: Path, result: SourceResult) -> Path:
    """Return the existing file whose name equals that of `path` in any case, so that Linux behaves like macOS."""
    if not os.path.lexists(path):
        _watch_once(path.parent, result)
        names = (name for name in os.listdir(path.parent) if name.lower() == path.name.lower())
        path = path.with_name(next(names, path.name))
    os.stat(path)
    return path


def _walk_directory(root: Path, result: SourceResult, *, is_recursive: bool) -> list[Path]:
    def report_error(error: OSError) -> None:
        result.problems.append(Problem.from_read_error(error.filename, error))

    files: list[Path] = []
    for directory, subdirectory_names, names in os.walk(root, onerror=report_error):
        subdirectory_names[:] = [name for name in subdirectory_names if is_recursive and not name.startswith(".")]
        for name in subdirectory_names:
            _watch_once(Path(directory, name), result)
        files += [Path(directory, name) for name in names if _has_note_suffix(name) and not name.startswith(".")]
        if len(files) > _MAX_FILE_COUNT:
            raise MorningError(
                f"The directory exceeds the limit of {_MAX_FILE_COUNT:,} notes.", "Configure a smaller directory."
            )
    return files


def _expand_glob(base: Path, pattern: Path, result: SourceResult) -> list[Path]:
    for directory_pattern in reversed(pattern.parents[:-1]):  # The directories that the glob lists on the way down.
        for name in iglob(f"{directory_pattern}/", root_dir=base, recursive=True):
            _watch_once(base / name, result)
    return [base / name for name in iglob(str(pattern), root_dir=base, recursive=True) if _has_note_suffix(name)]


def _has_note_suffix(name: str) -> bool:
    return name.lower().endswith(NOTE_SUFFIXES)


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
        has_lost_all_notes = setting.name == "include" and bool(absent_paths) and not files
        is_root_unavailable = has_lost_all_notes and not _has_visible_files(root)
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
    message = f"{format_note_group(paths[0], len(paths))} is empty, so its loops stay open."
    return _build_problem(message, "If it is empty for good, write a heading in it.", paths)


def _build_placeholders_problem(paths: Sequence[Path]) -> Problem:
    message = f"{format_note_group(paths[0], len(paths))} is only a sync placeholder, so its loops stay open."
    return _build_problem(message, "Download it or, if it is gone for good, delete it.", paths)


def format_note_group(example_path: Path, note_count: int) -> str:
    """Return the subject of a sentence about `note_count` notes, which names only `example_path`."""
    others = f", like {format_count(note_count - 1, 'other note')}," if note_count > 1 else ""
    return f"{abbreviate_home(example_path)}{others}"


def _build_problem(message: str, hint: str, paths: Sequence[Path]) -> Problem:
    return Problem(ProblemCode.PATH_UNREADABLE, message, hint, repeat_key=compute_key("unavailable", *paths))
