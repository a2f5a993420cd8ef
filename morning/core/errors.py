"""Failures that a user can act on: errors, which end a command, and problems, which cost one line in the briefing."""

import errno
from enum import StrEnum, auto
from typing import Annotated, Self

from msgspec import Struct

from morning.core.paths import abbreviate_home
from morning.core.text import Identifier, MaxLength


class MorningError(Exception):
    """`message` is a sentence that names what failed and the value. `hint` is a sentence that gives the fix."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message} {hint}".strip())
        self.message, self.hint = message, hint


class UsageError(MorningError):
    """The arguments or the config are invalid."""

    exit_code = 2


class DamagedDatabaseError(MorningError):
    """A database file or one of its rows cannot be decoded."""


# The errors to expect from reading a user's file. For `except` clauses.
READ_ERRORS = (OSError, UnicodeError, MorningError)
type ReadError = OSError | UnicodeError | MorningError

_HINTS_BY_ERRNO = frozendict(
    {
        errno.EACCES: "Check its owner and permissions.",
        errno.EPERM: "On macOS, allow it under Privacy & Security, or move it out of Documents, Desktop and iCloud.",
        errno.EDEADLK: "If it is in iCloud, choose Keep Downloaded.",
        errno.ENOENT: "Check the path in your config.",
        errno.ENOSPC: "Free some disk space.",
        errno.EDQUOT: "Free some disk space.",
        errno.EROFS: "Make the disk writable.",
    }
)


def wrap_error(action: str, target: object, error: ReadError) -> MorningError:
    """Return an error that reads "Could not ACTION TARGET: CAUSE", with a hint for that cause."""
    match error:
        case UnicodeError():
            cause, hint = "The file is not UTF-8 text.", "Save it as UTF-8."
        case OSError():
            cause = f"{error.strerror or error}."
            hint = _HINTS_BY_ERRNO.get(error.errno or 0, "Check the path and the disk.")
        case MorningError():
            cause, hint = error.message, error.hint
    return MorningError(f"Could not {action} {abbreviate_home(str(target))}: {cause}", hint)


class ProblemCode(StrEnum):
    SOURCE_FAILED = auto()  # The whole source crashed, timed out or returned an undecodable result.
    PATH_UNREADABLE = auto()
    NETWORK_UNREACHABLE = auto()  # `message` only names what was missed, so that several merge into one line.
    URL_FAILED = auto()
    COMMAND_FAILED = auto()
    INPUT_SKIPPED = auto()  # Part of an input is malformed or over a limit.
    EXCLUDE_UNMATCHED = auto()
    INVALID_DATE = auto()
    TASK_LIST_UNREAD = auto()  # Shown once, not weekly.
    GIT_IDENTITY_MISSING = auto()
    MODEL_FAILED = auto()
    NOTICE = auto()  # Something that happened between briefings. It is never truncated away.


class Problem(Struct, frozen=True, omit_defaults=True):
    code: ProblemCode
    message: Annotated[str, MaxLength(400)]
    hint: Annotated[str, MaxLength(400)] = ""
    scope: str = ""  # A path that could not be read. Open items under it do not count as removed.
    repeat_key: Identifier = ""  # If set, the problem is shown at most once a week.

    @property
    def text(self) -> str:
        return f"{self.message} {self.hint}".strip()

    @classmethod
    def from_read_error(cls, path: object, error: ReadError) -> Self:
        wrapped = wrap_error("read", path, error)
        return cls(ProblemCode.PATH_UNREADABLE, wrapped.message, wrapped.hint, scope=str(path))
