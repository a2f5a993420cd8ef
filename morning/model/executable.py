"""Finds the `claude` executable, reads its version, and resumes a session in the tool that recorded it."""

import os
import pwd
import re
from typing import NoReturn
lazy import shutil

from morning.core.config import ClaudeConfig
from morning.core.errors import MorningError
from morning.core.locations import SessionLocation
from morning.system.process import CommandSpec, run_command

type Version = tuple[int, ...]  # Empty if unknown.

MIN_VERSION = (2, 1, 169)  # The first with --safe-mode.
_VERSION_TIMEOUT_SECONDS = 10


def find_claude(claude: ClaudeConfig, search_path: str | None = None) -> str | None:
    """Return the absolute path of `claude.command`, looked up in `search_path` or PATH, or None if it is missing."""
    executable = shutil.which(os.path.expanduser(claude.command), path=search_path)
    return os.path.abspath(executable) if executable else None


def build_not_found_error(claude: ClaudeConfig) -> MorningError:
    return MorningError(f"`{claude.command}` was not found.", "Install Claude Code, or set claude.command.")


def build_claude_environment() -> dict[str, str]:
    """Return this process's environment without CLAUDECODE, which marks a nested session, and with USER set."""
    environment = {name: value for name, value in os.environ.items() if name != "CLAUDECODE"}
    # The macOS keychain finds the login by USER, which a scheduler may not set.
    return environment | {"USER": environment.get("USER") or pwd.getpwuid(os.getuid()).pw_name}


def parse_version(text: str) -> Version:
    """Return the first three-part version number in `text`, or () if there is none."""
    match = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", text)
    return tuple(map(int, match.groups())) if match else ()


def read_installed_version(claude: ClaudeConfig) -> Version:
    """Return the version that `claude.command` prints, or () on failure. Call it inside a worker."""
    spec = CommandSpec([claude.command, "--version"], _VERSION_TIMEOUT_SECONDS, env=build_claude_environment())
    return parse_version(run_command(spec).stdout.decode(errors="replace"))


def resume_session(claude: ClaudeConfig, session: SessionLocation, initial_prompt: str) -> NoReturn:
    """Replace this process with an interactive `claude` or `codex` that resumes `session` in its directory.

    With an `initial_prompt`, it starts a new session there instead.
    """
    executable = _find_session_tool(claude, session)
    if not os.path.isdir(directory := session.directory):
        hint = f"Run `{session.tool} {session.resume_arguments[0]}` to list other sessions."
        raise MorningError(f"The session's directory, {directory}, no longer exists.", hint)
    os.chdir(directory)
    arguments = [initial_prompt] if initial_prompt else session.resume_arguments
    os.execve(executable, [executable, *arguments], build_claude_environment() | {"PWD": directory})


def _find_session_tool(claude: ClaudeConfig, session: SessionLocation) -> str:
    if session.tool == "codex":
        if executable := shutil.which("codex"):
            return os.path.abspath(executable)
        raise MorningError("`codex` was not found.", "Install Codex CLI, or add its directory to PATH.")
    if executable := find_claude(claude):
        return executable
    raise build_not_found_error(claude)
