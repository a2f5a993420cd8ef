import errno
from pathlib import Path

import pytest

from morning.core.errors import MorningError, wrap_error


@pytest.mark.parametrize(
    ("error", "expected_cause", "expected_hint"),
    [
        (UnicodeError(), "The file is not UTF-8 text.", "Save it as UTF-8."),
        (OSError(errno.EACCES, "Permission denied"), "Permission denied.", "Check its owner and permissions."),
        (OSError(errno.EIO, "Input/output error"), "Input/output error.", "Check the path and the disk."),
        (MorningError("It is too large.", "Split it."), "It is too large.", "Split it."),
    ],
)
def test_wrapped_error_names_path_cause_and_fix(error, expected_cause, expected_hint):
    wrapped = wrap_error("read", Path.home() / "a.md", error)
    assert (wrapped.message, wrapped.hint) == (f"Could not read ~/a.md: {expected_cause}", expected_hint)
