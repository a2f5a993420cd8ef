"""The log of progress and tracebacks: redacted, in two files of bounded size."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from morning.core.paths import abbreviate_home, get_state_path
from morning.privacy.redaction import redact_secrets
from morning.system.files import create_private_directory, open_private

_MAX_LOG_BYTES = 500_000
_MAX_MESSAGE_LENGTH = 20_000


def format_log_path() -> str:
    return abbreviate_home(get_state_path("morning.log"))


def write_log(message: str) -> None:
    path = Path(get_state_path("morning.log"))
    entry = redact_secrets(message)[-_MAX_MESSAGE_LENGTH:].rstrip()
    with suppress(OSError):  # An unwritable log must not hide the error that was being logged.
        create_private_directory(path.parent)
        rotate_log(path)
        with open(path, "a", encoding="utf-8", errors="replace", opener=open_private) as log:
            log.write(f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S%z} {entry}\n")


def rotate_log(path: Path) -> None:
    with suppress(OSError):
        if path.stat().st_size > _MAX_LOG_BYTES:
            os.replace(path, path.with_suffix(".old.log"))
