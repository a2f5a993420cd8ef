"""Writes and reads a reminder's project, as in `[project:: ~/code/api]`. The value is a directory or only a name."""

import os
import re
from urllib.parse import unquote

from morning.core.project import Project
from morning.system.git import get_project_directory

_FIELD = re.compile(r"(?i) ?\[project:: *([^\[\]]*)\]")
_UNSAFE_CHARACTER = re.compile(r"[\[\]()%`<\x00-\x1f]|(?<=~)~")  # It would end the field, or start other markup.


def format_project_field(value: str) -> str:
    return f"[project:: {_UNSAFE_CHARACTER.sub(lambda match: f'%{ord(match[0]):02X}', value)}]"


def parse_project_field(text: str) -> Project:
    """Return the project in the first field of `text`, or the empty project if it has none."""
    value = unquote(match[1].strip()) if (match := _FIELD.search(text)) else ""
    if not value.startswith(("/", "~/")) or "\0" in value:
        return Project(value)
    directory = os.path.normpath(os.path.expanduser(value))
    main_checkout = get_project_directory(directory)
    return Project(main_checkout.name, directory, "" if str(main_checkout) == directory else str(main_checkout))


def remove_project_field(text: str) -> str:
    return _FIELD.sub("", text)
