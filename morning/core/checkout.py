"""Finds checkouts and their main checkouts from the files in `.git`, without running git."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from morning.core.project import Project, resolve_directory

_GIT_DIRECTORY_NAMES = (".git", ".bare")
_BARE_SETTING = re.compile(rb"(?im)^\s*bare\s*=\s*true")
_NESTED_WORKTREE = re.compile(r"/(?:\.claude/|\.)worktrees/[^/]*(.*)")


@dataclass(frozen=True)
class Checkout:
    directory: Path
    common_directory: Path  # The `.git` directory that all worktrees of the repository share.
    git_directory: Path  # This worktree's own, with its HEAD and index.

    @property
    def main_directory(self) -> Path:
        if self.common_directory.name in _GIT_DIRECTORY_NAMES:
            return self.common_directory.parent
        return Path(resolve_directory(str(self.directory)))

    @property
    def is_bare(self) -> bool:
        """True for the directory of a bare repository, which has no working tree of its own."""
        if self.git_directory != self.common_directory:
            return False
        with suppress(OSError):
            return bool(_BARE_SETTING.search((self.common_directory / "config").read_bytes()))
        return False

    def list_equivalent_paths(self, relative_path: str | Path = "") -> list[Path]:
        """Return `relative_path` in this checkout, and in the main checkout or bare repository that it belongs to."""
        owner = self.main_directory if self.common_directory.name in _GIT_DIRECTORY_NAMES else self.common_directory
        return [directory / relative_path for directory in dict.fromkeys((self.directory, owner))]

    def list_linked_worktrees(self) -> list[Path]:
        """Return the resolved directory of each linked worktree of the repository. It may have been deleted."""
        links = self.common_directory.glob("worktrees/*/gitdir")
        return [(link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent for link in links]

    def compute_repository_id(self) -> str:
        """Return a value that a rename of the repository preserves, and that neither a clone nor a copy has.

        A disk reuses inodes, so it has the mtime of a path that git creates once. Device numbers change on a reboot.
        """
        paths = (self.common_directory / name for name in ("description", "objects/info"))
        created_at = next((path.stat().st_mtime_ns for path in paths if path.exists()), 0)
        return f"{self.common_directory.stat().st_ino} {created_at}"

    def has_ref_changed(self, since: float) -> bool:
        """Return whether a ref may have changed at or after `since`. Updating one sets its directory's mtime."""
        roots = (self.common_directory / name for name in ("refs", "reftable", "worktrees"))
        directories = [directory for root in roots for directory, _, _ in os.walk(root)]
        return any(os.stat(directory).st_mtime >= since for directory in (str(self.common_directory), *directories))


def build_project(checkout: Checkout, directory: Path | None = None) -> Project:
    """Return the project of `checkout`. `directory` is where the work was done, by default the main checkout."""
    main_directory = checkout.main_directory
    directory = directory or main_directory
    # A bare repository is listed, so that `exclude` covers its stored facts.
    bare = tuple(
        str(path) for path in checkout.list_equivalent_paths() if path not in (checkout.directory, main_directory)
    )
    return Project(
        main_directory.name, str(directory), "" if directory == main_directory else str(main_directory), bare
    )


def find_checkout_at(directory: Path) -> Checkout | None:
    """Return the checkout whose top level is `directory`, if any."""
    dot_git = directory / ".git"
    if dot_git.is_dir():
        git_directory = Path(resolve_directory(str(dot_git)))
        return Checkout(directory, git_directory, git_directory)
    if not dot_git.is_file():
        return None
    git_directory = directory / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()
    if not git_directory.is_dir():
        return None
    common_directory = git_directory
    if (commondir_file := git_directory / "commondir").exists():
        common_directory /= os.fsdecode(commondir_file.read_bytes()).strip()
    return Checkout(directory, Path(resolve_directory(str(common_directory))), git_directory.resolve())


def is_directory_vacated(directory: str) -> bool:
    """Return whether `directory` is missing, is a symlink, or is a worktree whose repository has moved."""
    if os.path.islink(directory) or not os.path.isdir(directory):
        return True
    with suppress(OSError):
        return os.path.isfile(f"{directory}/.git") and not find_checkout_at(Path(directory))
    return False


def find_enclosing_checkout(directory: Path) -> Checkout | None:
    """Return the innermost checkout that contains `directory`, if any."""
    return next(_find_enclosing_checkouts(directory), None) if directory.is_dir() else None


def _find_enclosing_checkouts(path: Path) -> Iterator[Checkout]:
    home = Path.home()
    for candidate in (path, *path.parents):
        if candidate == home != path:  # A repository there tracks dotfiles, not the projects below it.
            return
        if checkout := find_checkout_at(candidate):
            yield checkout


@cache
def resolve_main_checkout(cwd: str) -> str:
    """Return the main checkout of the repository that contains or contained `cwd`, or `cwd` if that is unknown."""
    directory = cwd if os.path.isdir(cwd) else _NESTED_WORKTREE.sub("", cwd)
    with suppress(OSError):
        if checkout := find_enclosing_checkout(Path(directory)):
            return str(checkout.main_directory)
    return resolve_directory(directory) if os.path.isdir(directory) else str(Path(directory))


def list_equivalent_paths(path: str | Path) -> set[str]:
    """Return the absolute `path` and, if it is or was in a worktree, its equivalent in the main checkout."""
    path = os.path.normpath(path)
    directory = path if os.path.isdir(path) else os.path.dirname(path)
    equivalents = [other + path.removeprefix(directory) for other in _list_equivalent_directories(directory)]
    return {path, _NESTED_WORKTREE.sub(r"\1", path), *equivalents}


@lru_cache(maxsize=4096)
def _list_equivalent_directories(directory: str) -> list[str]:
    path, equivalents = Path(directory), list[str]()
    with suppress(OSError):
        for checkout in _find_enclosing_checkouts(path):  # A submodule may be in a worktree.
            equivalents += map(str, checkout.list_equivalent_paths(path.relative_to(checkout.directory)))
    return equivalents
