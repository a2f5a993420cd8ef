"""Errors that a user can act on."""

import errno

from morning.core.paths import abbreviate_home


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
