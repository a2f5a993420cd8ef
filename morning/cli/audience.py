"""Decides whether Claude reads a command's output and, if so, applies the hook's rules for text to it.

The decision depends on no argument, so a command line that an allow rule matches cannot change it.
"""

import errno
import os
import sys
from contextlib import suppress

from morning.core.config_file import load_config
from morning.core.errors import MorningError
from morning.core.paths import abbreviate_home, get_state_path
from morning.core.text import format_count
lazy from morning.briefing.context import reduce_item
lazy from morning.core.errors import Problem
lazy from morning.core.facts import Fact
lazy from morning.items.merging import OpenItem
lazy from morning.privacy.readable_fields import reduce_fact

_DENIED_ERRNOS = (errno.EROFS, errno.EPERM, errno.EACCES)
_DENIED_SQLITE_ERRORS = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")


def is_claude_reading() -> bool:
    """Return whether Claude Code captures the output. A terminal that only inherited CLAUDECODE is the user's."""
    return bool(os.environ.get("CLAUDECODE")) and not (sys.stdout.isatty() and sys.stderr.isatty())


def format_fact_text(fact: Fact) -> str:
    return (reduce_fact(fact) if is_claude_reading() else fact).text


def filter_items(items: list[OpenItem]) -> list[OpenItem]:
    return list(map(reduce_item, items)) if is_claude_reading() else items


def format_problems(problems: list[Problem]) -> list[str]:
    """Return the text of each of `problems`. Claude gets a count, since one can quote a file or another program."""
    if problems and is_claude_reading():
        return [f"{format_count(len(problems), 'problem')}, so this may be incomplete. Run it in a terminal for more."]
    return [problem.text for problem in problems]


def add_sandbox_hint(error: Exception) -> Exception:
    """Return `error` with the sandbox setting as its hint if Claude's command was denied access, else unchanged."""
    if not (is_claude_reading() and _is_access_denied(error)):
        return error
    directories = [get_state_path()]
    with suppress(MorningError):
        directories.append(str(load_config().workspace_path))
    names = " and ".join(f'"{abbreviate_home(directory)}"' for directory in directories)
    return MorningError(
        error.message if isinstance(error, MorningError) else f"{error}.",
        f"If Claude Code's sandbox is on, the user must add {names} to sandbox.filesystem.allowWrite in its "
        "settings.json. Otherwise, check the owner and permissions.",
    )


def _is_access_denied(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in _DENIED_ERRNOS
    if str(getattr(error, "sqlite_errorname", "")).startswith(_DENIED_SQLITE_ERRORS):
        return True
    return error is not None and _is_access_denied(error.__cause__)
