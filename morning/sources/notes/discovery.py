"""Expands a configured file, directory or glob into note files."""

import os
import re
from glob import iglob
from pathlib import Path

from morning.core.config import Config
from morning.core.errors import MorningError, Problem
from morning.core.source_records import NOTE_SUFFIXES, SourceResult
from morning.privacy.exclusion import is_path_excluded

_MAX_FILE_COUNT = 50_000
_WILDCARD_COMPONENT = re.compile(r"/[^/]*[*?\[]")


def list_note_files(path: Path, config: Config, result: SourceResult, *, allow_glob: bool) -> list[Path]:
    """Return the notes that `path` names, sorted. Add watched paths and unreadable directories to `result`.

    Raise `FileNotFoundError` if `path`, or the part of a glob before its first wildcard, is missing.
    """
    base = get_glob_base(path) if allow_glob else path
    _watch_unless_excluded(base, config, result)
    if base == path and not path.is_dir():
        return [find_file_ignoring_case(path, config, result)]
    os.stat(base)
    # A glob's directory is walked too, because `iglob` does not report unreadable directories.
    files = _walk_directory(base, config, result, is_recursive=base == path or "**" in str(path))
    if base != path:
        files = _expand_glob(base, path.relative_to(base), config, result)
    return sorted(files, key=str)


def watch_included_tree(path: Path, config: Config, result: SourceResult) -> set[str]:
    """Watch the directory or recursive glob `path` as one entry. Return the paths that then need no entry."""
    base = get_glob_base(path)
    is_recursive = base.is_dir() and (base == path or "**" in str(path))
    return result.watch_note_tree(base) if is_recursive and not is_path_excluded(config, base) else set()


def get_glob_base(path: Path) -> Path:
    """Return the part of `path` before its first wildcard, or `path` if a file or directory has that literal name."""
    return path if path.exists() else Path(_WILDCARD_COMPONENT.split(str(path))[0])


def _watch_unless_excluded(path: Path, config: Config, result: SourceResult) -> None:
    # Watched paths are stored, so an excluded one must not be among them.
    if str(path) not in result.watched_paths and not is_path_excluded(config, path):
        result.watch_path(path)


def find_file_ignoring_case(path: Path, config: Config, result: SourceResult) -> Path:
    """Return the existing file whose name equals that of `path` in any case, so that Linux behaves like macOS."""
    if not os.path.lexists(path):
        _watch_unless_excluded(path.parent, config, result)
        names = (name for name in os.listdir(path.parent) if name.lower() == path.name.lower())
        path = path.with_name(next(names, path.name))
    os.stat(path)
    return path


def _walk_directory(root: Path, config: Config, result: SourceResult, *, is_recursive: bool) -> list[Path]:
    def report_error(error: OSError) -> None:
        result.problems.append(Problem.from_read_error(error.filename, error))

    files: list[Path] = []
    for directory, subdirectory_names, names in os.walk(root, onerror=report_error):
        subdirectory_names[:] = [name for name in subdirectory_names if is_recursive and not name.startswith(".")]
        for name in subdirectory_names:
            _watch_unless_excluded(Path(directory, name), config, result)
        files += [Path(directory, name) for name in names if _has_note_suffix(name) and not name.startswith(".")]
        if len(files) > _MAX_FILE_COUNT:
            raise MorningError(
                f"The directory exceeds the limit of {_MAX_FILE_COUNT:,} notes.", "Configure a smaller directory."
            )
    return files


def _expand_glob(base: Path, pattern: Path, config: Config, result: SourceResult) -> list[Path]:
    for directory_pattern in reversed(pattern.parents[:-1]):  # The directories that the glob lists on the way down.
        for name in iglob(f"{directory_pattern}/", root_dir=base, recursive=True):
            _watch_unless_excluded(base / name, config, result)
    return [base / name for name in iglob(str(pattern), root_dir=base, recursive=True) if _has_note_suffix(name)]


def _has_note_suffix(name: str) -> bool:
    return name.lower().endswith(NOTE_SUFFIXES)
