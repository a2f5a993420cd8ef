"""Where a fact came from, or where its work continues."""

import shlex
from pathlib import Path
from typing import Literal, assert_never

from msgspec import Struct

from morning.core.paths import abbreviate_home, quote_path

type SessionTool = Literal["claude", "codex"]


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
    directory: str  # The session can be resumed only from here.
    tool: SessionTool = "claude"

    @property
    def resume_arguments(self) -> list[str]:
        return ["resume" if self.tool == "codex" else "--resume", self.session_id]


class CommandLocation(Struct, frozen=True, tag="command"):
    argv: tuple[str, ...]


type Location = FileLocation | UrlLocation | DirectoryLocation | GitStatusLocation | SessionLocation | CommandLocation


def format_path(path: str | Path, workspace: Path) -> str:
    """Return `path` relative to `workspace` if it is inside it, and otherwise with `~` for the home directory."""
    prefix = f"{workspace}/"
    return str(path).removeprefix(prefix) if str(path).startswith(prefix) else abbreviate_home(path)


def format_location(location: Location | None, workspace: Path) -> str:
    """Return `location` as plain text: a path and line, a URL, or a shell command."""
    match location:
        case None:
            return ""
        case FileLocation(path, line):
            return f"{format_path(path, workspace)}:{line}" if line else format_path(path, workspace)
        case UrlLocation(url):
            return url
        case DirectoryLocation(directory):
            return f"cd {quote_path(directory)}"
        case GitStatusLocation(directory):
            return f"git -C {quote_path(directory)} status"
        case SessionLocation(directory=directory, tool=tool):
            return f"cd {quote_path(directory)} && {shlex.join([tool, *location.resume_arguments])}"
        case CommandLocation(argv):
            return shlex.join(argv)
        case _:
            assert_never(location)
