"""Finds checkouts, and runs git so that it neither writes, locks nor fetches."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

lazy import git

from morning.core.errors import MorningError
from morning.core.project import Project, resolve_directory
from morning.system.process import CommandSpec, supervise_process

_MAX_DIFFED_FILE_BYTES = 1_000_000  # Git treats a larger file as binary.
_READ_ONLY_OPTIONS = (
    "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false",
    "-c", f"core.bigFileThreshold={_MAX_DIFFED_FILE_BYTES}",
)  # fmt: skip
_GIT_DIRECTORY_NAMES = (".git", ".bare")
_MAX_OUTPUT_BYTES = 200_000_000
_TIMEOUT_SECONDS = 3600  # An upper bound only: the worker's timeout normally expires first.
_INSTALL_HINT = "Install git, and check that `git version` works."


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

    def list_equivalent_paths(self, relative_path: str | Path = "") -> list[Path]:
        """Return `relative_path` in this checkout, and in the main checkout or bare repository that it belongs to."""
        owner = self.main_directory if self.common_directory.name in _GIT_DIRECTORY_NAMES else self.common_directory
        return [directory / relative_path for directory in dict.fromkeys((self.directory, owner))]

    def list_linked_worktrees(self) -> list[Path]:
        """Return the resolved directory of each linked worktree of the repository. It may have been deleted."""
        links = self.common_directory.glob("worktrees/*/gitdir")
        return [(link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent for link in links]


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


def find_enclosing_checkout(directory: Path) -> Checkout | None:
    """Return the innermost checkout that contains `directory`, if any."""
    if not directory.is_dir():
        return None
    for candidate in (directory, *directory.parents):
        if candidate == Path.home() != directory:  # A repository there tracks dotfiles, not the projects below it.
            break
        if checkout := find_checkout_at(candidate):
            return checkout
    return None


@cache
def get_project_directory(cwd: str) -> Path:
    """Return the main checkout of the repository that contains `cwd`, or `cwd` itself if there is none."""
    try:
        checkout = find_enclosing_checkout(Path(cwd))
    except OSError:
        checkout = None
    if checkout:
        return checkout.main_directory
    return Path(resolve_directory(cwd) if os.path.isdir(cwd) else cwd)


def run_git(directory: Path, *arguments: str, input_lines: Iterable[str] = ()) -> str:
    """Run git with `arguments` in `directory` and return its stdout. Raise `MorningError` if it fails."""
    # `-C` is needed because GitPython falls back to the current directory if `directory` is inaccessible.
    argv = [find_git_executable(), "-C", str(directory), *_READ_ONLY_OPTIONS, *arguments]
    stdin = os.fsencode("".join(f"{line}\n" for line in input_lines))
    try:
        client: Any = git.Git(directory)  # The overloads of `execute` omit its `Popen` arguments.
    except ImportError as error:
        raise MorningError("git could not be started (`git version` failed).", _INSTALL_HINT) from error
    try:
        # The wrapper kills the process when it is garbage-collected, so it stays referenced until the return.
        wrapper = client.execute(
            argv,
            istream=subprocess.PIPE if stdin else None,
            as_process=True,
            start_new_session=True,
            env=_build_environment_overrides(),
        )
    except (git.GitCommandNotFound, OSError) as error:
        raise MorningError(f"git could not be started from {argv[0]}.", _INSTALL_HINT) from error
    spec = CommandSpec(argv, _TIMEOUT_SECONDS, stdin, max_output_bytes=_MAX_OUTPUT_BYTES)
    return supervise_process(wrapper.proc, spec).require_stdout()


@cache
def find_git_executable() -> str:
    """Return the absolute path of git. Raise `MorningError` if it is not on PATH."""
    if executable := shutil.which("git"):
        return os.path.abspath(executable)
    raise MorningError("git could not be started (it is not on PATH).", _INSTALL_HINT)


@cache
def _build_environment_overrides() -> dict[str, str | None]:
    """Return the changes to git's environment. None unsets a variable."""
    # Inside a git hook, variables such as GIT_DIR would direct every command to one repository.
    inherited = [name for name in os.environ if name.startswith("GIT_") and not name.startswith("GIT_CONFIG_")]
    # Without GIT_FLUSH=0, `git log` flushes its pipe after every commit.
    return {
        **dict.fromkeys(inherited),
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_FLUSH": "0",
        "LC_ALL": "C",
    }
