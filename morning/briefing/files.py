"""The names and signatures of generated files, in a workspace that other machines may share.

A signature tells a machine that lacks the state who wrote a file, and whether the user edited it. It is inside the
file because a sync client transfers separate files at different times.
"""

import os
import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from morning.core.config import Config
from morning.core.paths import get_state_path
from morning.core.text import compute_key
from morning.system import files
from morning.system.files import read_optional_text

_MACHINE_ID_FILE = "machine-id"
_MACHINE_ID_BYTES = 4
_MACHINE_ID_PATTERN = "[0-9a-f]{8}"
# Generated text cannot match, because the renderer escapes `<` and starts no line with a code span's content.
_SIGNATURE = re.compile(rf"(?m)(?:^\r?\n)?^<!--morning:({_MACHINE_ID_PATTERN}):(\d{{4}}-\d\d-\d\d):(\w+)-->\r?\n?")
_CHECKBOX = re.compile(r"(?m)^[ \t]*[-*+] \[[ xX]\]")


class Signature(NamedTuple):
    machine_id: str
    written_on: date
    fingerprint: str


def get_machine_id() -> str:
    """Return the random id of this state directory, or "" before its first run."""
    text = files.read_optional_text(Path(get_state_path(_MACHINE_ID_FILE))).strip()
    return text if re.fullmatch(_MACHINE_ID_PATTERN, text) else ""


def generate_machine_id() -> None:
    files.write_files_atomically({Path(get_state_path(_MACHINE_ID_FILE)): os.urandom(_MACHINE_ID_BYTES).hex()})


def compute_fingerprint(text: str) -> str:
    """Hash `text`, ignoring its signature, whitespace, checkbox states, and the completion date that editors add."""
    return compute_key(*re.sub(r"✅ \d{4}-\d\d-\d\d", "", _CHECKBOX.sub("", remove_signature(text))).split())


def append_signature(text: str, day: date) -> str:
    return f"{text}\n<!--morning:{get_machine_id()}:{day}:{compute_fingerprint(text)}-->\n"


def remove_signature(text: str) -> str:
    return _SIGNATURE.sub("", text)


def parse_signature(text: str) -> Signature | None:
    if match := _SIGNATURE.search(text):
        with suppress(ValueError):
            return Signature(match[1], date.fromisoformat(match[2]), match[3])
    return None


def matches_signature(text: str) -> bool:
    """Return whether `text` is signed and, apart from its checkboxes, unedited."""
    signature = parse_signature(text)
    return signature is not None and signature.fingerprint == compute_fingerprint(text)


def is_from_other_machine(text: str) -> bool:
    signature = parse_signature(text)
    return signature is not None and signature.machine_id != get_machine_id()


def resolve_archive_path(config: Config, day: date, name: str = "Briefing") -> Path:
    """Return the path of this machine's file `name` for `day`. It has a suffix if another machine wrote one first."""
    path = config.get_archive_path(day, name)
    suffixed_path = config.get_archive_path(day, f"{name}-machine-{get_machine_id()}")
    return suffixed_path if os.path.exists(suffixed_path) or is_from_other_machine(read_optional_text(path)) else path


def list_briefing_paths(config: Config, days: list[date]) -> list[tuple[date, Path]]:
    """Return the date and path of each briefing that any machine may have written on one of `days`."""
    suffixed_paths = sorted(config.resolve_path(config.archive).glob("*-Briefing-machine-*.md"))
    return [
        (day, path)
        for day in days
        for path in (config.get_archive_path(day), *suffixed_paths)
        if path.name.startswith(day.isoformat())
    ]


def get_page_path(markdown_path: Path) -> Path:
    return markdown_path.with_suffix(".html")


def find_page(markdown_path: Path) -> Path:
    """Return the page of the briefing at `markdown_path`, or `markdown_path` if the page is missing or outdated."""
    page_path = get_page_path(markdown_path)
    page, signature = read_optional_text(page_path), parse_signature(read_optional_text(markdown_path))
    # A page contains the fingerprint of the Markdown that was published with it.
    is_current = parse_signature(page) and (not signature or signature.fingerprint in page)
    return page_path if is_current else markdown_path
