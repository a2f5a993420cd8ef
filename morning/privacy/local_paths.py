"""Removes the layout of the user's machine from text that other people will read."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

# Other absolute paths, such as `/v1/users`, are more often routes than files.
_SYSTEM_ROOTS = (
    "/Users", "/home", "/root", "/tmp", "/private", "/var", "/opt", "/usr", "/etc", "/srv", "/mnt", "/Volumes",
)  # fmt: skip
_PATH_START = r"(?<![\w/.~-])(?:file://)?"
_PATH_CHARACTER = r"""(?:\\ |[^\s"'`“”()<>\[\],;])"""
_HOME_DIRECTORY = re.compile(r"/(?:Users|home)/[^/]+/?")


def remove_local_paths(text: str, project_directories: Iterable[str]) -> str:
    """Make each path in `text` relative to one of `project_directories`, or else reduce it to its last component."""
    if "/" not in text:
        return text
    home = str(Path.home())
    directories = sorted(filter(None, project_directories), key=len, reverse=True)
    for directory in (directory for directory in directories if directory not in (home, "/")):
        spellings = "|".join(map(re.escape, (directory, directory.replace(home, "~", 1))))
        text = re.sub(rf"{_PATH_START}(?:{spellings})/(?=[\w.])", "", text)
    roots = "|".join(map(re.escape, (*directories, home, *_SYSTEM_ROOTS)))
    start = rf"(?:(?:{roots})(?![\w-])|(?:~|\$HOME)(?=/))"
    # A quoted path can contain spaces.
    pattern = rf"""(?<=["'`“]){start}[^"'`”]{{0,300}}(?=["'`”])|{_PATH_START}{start}{_PATH_CHARACTER}*(?<![.:!?])"""

    def get_last_component(match: re.Match[str]) -> str:
        path = match[0].removeprefix("file://").replace("\\ ", " ")
        if path.rstrip("/") == home or _HOME_DIRECTORY.fullmatch(path):
            return "~"
        return path if path in _SYSTEM_ROOTS else PurePosixPath(path).name

    return re.sub(pattern, get_last_component, text)
