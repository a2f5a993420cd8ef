"""Where a fact came from, or where its work continues."""

from pathlib import Path

from msgspec import Struct

from morning.core.paths import abbreviate_home


class FileLocation(Struct, frozen=True, omit_defaults=True, tag="file"):
    path: str  # Absolute.
    line: int = 0  # 0 for the whole file.


class UrlLocation(Struct, frozen=True, tag="url"):
    url: str


class DirectoryLocation(Struct, frozen=True, tag="directory"):
    directory: str


class GitStatusLocation(Struct, frozen=True, tag="git_status"):
    directory: str


class SessionLocation(Struct, frozen=True, omit_defaults=True, tag="session"):
    session_id: str
    directory: str  # Where it is resumed.
    tool: str = "claude"  # The `Agent.name`.
    agent_home: str = ""  # The agent's config directory that has the session. Empty for the primary one.


class CommandLocation(Struct, frozen=True, tag="command"):
    argv: tuple[str, ...]


type Location = FileLocation | UrlLocation | DirectoryLocation | GitStatusLocation | SessionLocation | CommandLocation


def format_path(path: str | Path, workspace: Path) -> str:
    """Return `path` relative to `workspace` if it is inside it, and otherwise with `~` for the home directory."""
    prefix = f"{workspace}/"
    return str(path).removeprefix(prefix) if str(path).startswith(prefix) else abbreviate_home(path)
