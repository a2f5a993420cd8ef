"""Finds the `claude` executable, and reads its version."""

import os
import pwd
import re
lazy import shutil

from morning.core.config import ClaudeConfig
from morning.core.errors import MorningError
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
