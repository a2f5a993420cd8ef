"""Recognises the files that morning writes to the workspace, so that no source reads them as the user's work."""

import os
import re
from pathlib import Path

from morning.core.config import Config

_DATED_FILE_NAME = re.compile(r"\d{4}-\d\d-\d\d-(Briefing|Claude-Code-Changes)(-(kept|rerun|machine)-\w+)?\.(md|html)")
_LATEST_FILE_NAMES = ("Briefing.md", "Briefing.html")


def is_generated_file(config: Config, path: Path) -> bool:
    if path.name in _LATEST_FILE_NAMES:
        return os.path.realpath(path.parent) == os.path.realpath(config.workspace_path)
    return path.name.endswith(".morning-tmp") or bool(_DATED_FILE_NAME.fullmatch(path.name))
