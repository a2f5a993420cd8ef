"""Finds the checkouts below a directory."""

import os
from collections.abc import Iterator
from pathlib import Path

from morning.core.checkout import Checkout, find_checkout_at
from morning.core.config import Config
from morning.core.errors import Problem
from morning.core.source_records import SourceResult
from morning.privacy.exclusion import is_path_excluded

_MAX_SEARCH_DEPTH = 4
_IGNORED_DIRECTORY_NAMES = frozenset({"node_modules", "venv", "vendor", "site-packages", "Library"})


def search_directory(
    directory: Path, config: Config, result: SourceResult, depth: int = _MAX_SEARCH_DEPTH
) -> Iterator[Checkout]:
    """Yield the checkouts in `directory` and up to `depth` levels below it."""
    try:
        watch_checkout_marker(directory, result)
        if checkout := find_checkout_at(directory):
            yield checkout
            # A root may be a repository that contains others. Below a root, a nested repository is a dependency.
            if depth < _MAX_SEARCH_DEPTH:
                return
        elif depth:
            result.watch_subdirectories(directory)
        else:
            return
        for entry in list(os.scandir(directory)):
            is_ignored = entry.name.startswith(".") or entry.name in _IGNORED_DIRECTORY_NAMES
            if not is_ignored and entry.is_dir() and not is_path_excluded(config, entry.path):
                yield from search_directory(Path(entry.path), config, result, 1 if checkout else depth - 1)
    except OSError as error:
        result.problems.append(Problem.from_read_error(directory, error))


def watch_checkout_marker(directory: Path, result: SourceResult) -> None:
    """Watch the path that appears or disappears when `directory` becomes or stops being a checkout."""
    dot_git = directory / ".git"
    result.watch_path(dot_git if dot_git.is_file() else dot_git / "HEAD")
