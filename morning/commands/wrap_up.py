"""Saves the report that Claude writes at the end of a session."""

from datetime import date
from itertools import count
from pathlib import Path

from morning.core.config import Config
from morning.core.errors import UsageError
from morning.privacy.exclusion import require_included_directory
from morning.privacy.redaction import redact_secrets
from morning.system.files import create_file


def save_session_report(config: Config, today: date, text: str) -> Path:
    if not config.notes.reports:
        raise UsageError("Session reports are turned off.", "Set notes.reports to a directory.")
    require_included_directory(config, "no report was saved")
    if not text.strip():
        raise UsageError("Give the report on stdin, as Markdown.")
    names = (f"{today}-Session-Report{f'-{number}' if number > 1 else ''}.md" for number in count(1))
    paths = (config.resolve_path(config.notes.reports) / name for name in names)
    return next(path for path in paths if create_file(path, redact_secrets(text)))
