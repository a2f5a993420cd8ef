"""Reads the title and status of a draft."""

import re
from collections.abc import Iterator

from morning.core.facts import Draft
from morning.core.text import compute_key, parse_word_list
from morning.sources.notes.note import Note
from morning.sources.notes.outline import strip_markup

_HEADER_LENGTH = 4000  # Characters searched for the title and status.
_TITLE = re.compile(r"(?im)^(?:title: *|# +)[\"']?(.+?)[\"']?\s*$")
_STATUS = re.compile(r"(?im)^\W*status\W+(\w+)")
_CLOSED_STATUSES = parse_word_list("published posted sent archived archive abandoned dropped")
_FINISHED_STATUSES = parse_word_list("ready final finished done complete")


def read_draft(note: Note) -> Iterator[Draft]:
    """Yield `note` as a draft unless it is published or abandoned. Its status defaults to its directory's name."""
    header = note.text[:_HEADER_LENGTH]
    title_match, status_match = _TITLE.search(header), _STATUS.search(header)
    status = (status_match[1] if status_match else note.path.parent.name).lower()
    if status not in _CLOSED_STATUSES:
        yield Draft(
            key=compute_key("draft", note.path),
            text=strip_markup(title_match[1]) if title_match else note.path.stem,
            is_untrusted=False,
            location=note.get_location(),
            is_finished=status in _FINISHED_STATUSES,
            modified_at=note.path.stat().st_mtime,
        )
