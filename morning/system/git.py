"""Runs git so that it neither writes, locks nor fetches."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

lazy import git

from morning.core.errors import MorningError
from morning.system.process import CommandSpec, supervise_process

_MAX_DIFFED_FILE_BYTES = 1_000_000  # Git treats a larger file as binary.
_READ_ONLY_OPTIONS = (
    "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false",
    "-c", f"core.bigFileThreshold={_MAX_DIFFED_FILE_BYTES}",
)  # fmt: skip
_MAX_OUTPUT_BYTES = 200_000_000
_TIMEOUT_SECONDS = 3600  # An upper bound only: the worker's timeout normally expires first.
_INSTALL_HINT = "Install git, and check that `git version` works."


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
