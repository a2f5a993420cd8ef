"""The steps of an installation. Each has a description, so that a dry run can print it without executing it."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from morning.core.errors import MorningError
from morning.core.paths import abbreviate_home
from morning.system.files import remove_file, write_files_atomically
from morning.system.process import CommandResult, CommandSpec
lazy from morning.system.worker_client import run_command_in_worker

_COMMAND_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Step:
    description: str
    execute: Callable[[], object] = lambda: None
    details: Sequence[str] = ()  # Only a dry run prints them.


def run_system_command(*argv: str) -> CommandResult:
    return run_command_in_worker(CommandSpec(argv, _COMMAND_TIMEOUT_SECONDS))


def build_command_step(*argv: str, failure_hint: str = "") -> Step:
    """Return a step that runs `argv`. Without `failure_hint`, a failure such as "not loaded" is ignored."""

    def run_step_command() -> None:
        error = run_system_command(*argv).error
        if error and failure_hint:
            raise MorningError(f"`{shlex.join(argv)}` failed: {error}", failure_hint)

    return Step(f"Run {shlex.join(argv)}", run_step_command)


def build_write_step(path: Path, content: str | bytes) -> Step:
    return Step(f"Write {abbreviate_home(path)}", lambda: write_files_atomically({path: content}))


def build_remove_step(path: Path, *, remove_empty_parent: bool = False) -> Step:
    return Step(f"Remove {abbreviate_home(path)}", lambda: remove_file(path, remove_empty_parent=remove_empty_parent))
