"""Reads a file in the todo.txt format, in which every line is a task."""

import re
from collections.abc import Iterator

from morning.core.facts import NoteItem, Priority
from morning.core.text import collapse_whitespace
from morning.sources.notes.items import ItemTemplate, extract_items
from morning.sources.notes.markers import Markers
from morning.sources.notes.outline import Row, normalize_text, sanitize_row_text
from morning.sources.notes.parse_context import Note

_DATE = r"\d{4}-\d\d-\d\d"
_PREFIX = re.compile(rf"(?:(?P<done>x) (?:{_DATE} )?)?(?:\((?P<priority>[A-Za-z])\) )?(?:(?P<created>{_DATE}) )?")
_FILE_NAME = re.compile(r"(?i)(?:.*[._ -])?(?:todo|done)\.txt")
_DISTINCTIVE_LINE = re.compile(rf"(?m)^(?:\([A-Z]\) {_DATE}|x {_DATE}) | due:{_DATE}")
_MARKDOWN_TASK = re.compile(r"(?m)^[ \t]*(?:[-*+] |\[[ xX]?\])")
_TAG = re.compile(r"(?<!\S)[+@]([^\W\d][\w./-]*)(?![\w(])")
_EXTENSION = re.compile(r"(?i)(?<!\S)(due|rec|pri|h|id|p|dep|uuid):(\S+)")
_PRIORITIES_BY_LETTER = frozendict(A=Priority.NOW, B=Priority.NEXT, C=Priority.NEXT)


def is_todo_txt(note: Note) -> bool:
    """Return whether `note` has the name or the syntax of todo.txt, and is not a Markdown list."""
    if note.path.suffix.lower() != ".txt" or _MARKDOWN_TASK.search(note.text):
        return False
    return bool(_FILE_NAME.fullmatch(note.path.name) or _DISTINCTIVE_LINE.search(note.text))


def read_todo_txt(note: Note) -> Iterator[NoteItem]:
    for line, raw_text in enumerate(normalize_text(note.text).split("\n"), start=1):
        text = collapse_whitespace(sanitize_row_text(raw_text))
        if text and not text.startswith("# ") and (prefix := _PREFIX.match(text)):
            markers = Markers(is_closed=bool(prefix["done"]) or note.path.name.lower() == "done.txt")
            if prefix["created"]:
                markers.dates.append(("created", prefix["created"]))
            for name, value in _EXTENSION.findall(text):
                if name.lower() == "due":
                    markers.dates.append(("due", value))
                markers.is_closed |= (name, value) == ("h", "1")  # Hidden.
            text = markers.consume_tags(markers.consume_text(_EXTENSION.sub("", text[prefix.end() :])), _TAG)
            priority = _PRIORITIES_BY_LETTER.get((prefix["priority"] or "").upper(), Priority.LATER)
            row = Row(line, text, is_list_item=True, has_checkbox=True, markers=markers)
            yield from extract_items(note, row, ItemTemplate(priority=priority))
