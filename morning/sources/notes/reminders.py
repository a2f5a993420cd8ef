"""Reads the reminders note, in which every line is a commitment: a box, a bullet or plain text."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import override

from msgspec.structs import replace

from morning.core.config import DateOrder
from morning.core.dates import DateMatch, DateRole
from morning.core.fact_locations import FileLocation
from morning.core.facts import Priority
from morning.core.relative_dates import find_due_date
from morning.core.text import collapse_whitespace, compute_key, tokenize_text
from morning.core.window import get_local_date
from morning.sources.notes.headings import is_archived_in_task_list
from morning.sources.notes.items import ItemTemplate, NoteItem, extract_items
from morning.sources.notes.markers import Markers
from morning.sources.notes.outline import Row, count_title_headings, is_placeholder, parse_outline
from morning.sources.notes.parse_context import Note

REMINDERS_TITLE = "Reminders"

# Before a date in other notes, these mark it as due and are removed with it. Here they are usually the action.
_VERB_CUE = re.compile(r"(?i)\b(?:review|revisit|follow[ -]up|expires?|ends?)\b")
_FULL_YEAR = re.compile(r"\d{4}")
_TOPIC_PREPOSITION = re.compile(r"(?i)\b(?:from|about|of|re:?) $")  # "The notes from Monday" are not due on Monday.


class _RemindersNote(Note):
    @override
    def find_dates(self, text: str, default_role: DateRole = "", *, relative_to: date | None = None) -> list[DateMatch]:
        return super().find_dates(_mask_verb_cues(text), default_role, relative_to=relative_to)


def read_saved_reminders(note: Note) -> list[NoteItem]:
    """Like `read_reminders`, for the file on disk. "Tomorrow", typed at night, counts from that night."""
    return read_reminders(note, min(note.today, get_local_date(note.path.stat().st_mtime)))


def read_reminders(note: Note, saved_on: date | None = None) -> list[NoteItem]:
    """Return the reminders in `note`, newest first, and set `note.reminder_dates`. A new line dates from `saved_on`."""
    sections, lines = parse_outline(note.text), re.split(r"\r\n?|\n", note.text)
    for section in sections:
        section.rows = [row for outer in section.rows for row in _split_unindented_rows(outer, lines)]
    dates_by_line = _resolve_row_dates(
        note, [*_walk_rows(section.rows) for section in sections], saved_on or note.today
    )
    parse_context = _RemindersNote(**vars(note))  # It shares `note.problems`.
    title_count, items = count_title_headings(sections), []
    for section in sections:
        headings = [heading for heading in section.headings[title_count:] if not _is_title(heading)]
        template = ItemTemplate(heading=REMINDERS_TITLE, is_commitment=True, headings=headings)
        is_archived = is_archived_in_task_list(note, section.headings)
        for row in (row for row in section.rows if not (is_placeholder(row.text) or _is_title(row.text))):
            for item in extract_items(parse_context, row, template):
                first_seen_on, due_on = dates_by_line[get_line_number(item)]
                due_on = due_on or item.due_on
                reminder = replace(
                    item,
                    due_on=due_on,
                    created_on=item.created_on or first_seen_on,
                    # A current task is a focus candidate however distant its date is.
                    priority=item.priority if due_on else max(item.priority, Priority.NOW),
                    is_checked=item.is_checked or is_archived,
                    is_reminder=True,
                )
                items.append(reminder)
    # Tracking keeps the first of equal items, and only the newest can be later than a `done`.
    return sorted(items, key=lambda item: item.created_on or date.min, reverse=True)


def get_line_number(item: NoteItem) -> int:
    assert isinstance(item.location, FileLocation)
    return item.location.line


def resolve_due_date(text: str, written_on: date, date_order: DateOrder | None) -> tuple[str, date | None]:
    """Return `text` with a relative or yearless due date replaced by a final "(due YYYY-MM-DD)", and that date.

    A date with a year is left to the note parser, which knows whether it is a due date.
    """
    (markers := Markers()).consume_text(text)
    if markers.dates:  # A weekday beside them is a recurrence, or part of the title.
        return text, None
    match = find_due_date(_mask_verb_cues(text), written_on, date_order)
    if not match or _FULL_YEAR.search(text, match.start, match.end) or _TOPIC_PREPOSITION.search(text, 0, match.start):
        return text, None
    before, after = re.sub(r"(?i)\b(?:is )?(?:on |is )$", "", text[: match.start]).rstrip(), text[match.end :]
    remainder = collapse_whitespace(re.sub(r"\(\0\)|\0(?=[,.;:!?]|$)", "", f"{before}\0{after}").replace("\0", " "))
    if not tokenize_text(remainder):
        return text, None
    return f"{remainder.lstrip(',:; ').rstrip(',:;.-–— ')} (due {match.date})", match.date


def _mask_verb_cues(text: str) -> str:
    return _VERB_CUE.sub(lambda verb: "x" * len(verb[0]), text)


def _is_title(text: str) -> bool:
    return tokenize_text(text) == tokenize_text(REMINDERS_TITLE)


def _walk_rows(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        yield row
        yield from _walk_rows(row.children)


def _split_unindented_rows(outer: Row, lines: list[str]) -> list[Row]:
    """Return `outer`, then the unindented lines below it, which CommonMark parses as continuations of a list item."""
    detached = []
    for row in _walk_rows([outer]):
        children, row.children = row.children, []
        for child in children:
            if child.is_list_item or lines[child.line - 1].startswith((" ", "\t")):
                row.children.append(child)
            else:
                child.parent = None
                detached.append(child)
    return [outer, *detached]


def _resolve_row_dates(note: Note, rows: list[Row], saved_on: date) -> dict[int, tuple[date, date | None]]:
    """Make the due date in each of `rows` absolute. Return, by line number, its first-seen date and that due date."""
    keys = [compute_key(*tokenize_text(" ".join([row.text, *row.cells.values()]))) for row in rows]
    note.reminder_dates = {}
    for key, count in Counter(keys).items():  # Of equal lines, the oldest is presumed to be deleted first.
        known_dates = note.request.reminder_dates.get(key, [])[-count:]
        note.reminder_dates[key] = known_dates + [saved_on] * (count - len(known_dates))
    remaining_dates = {key: iter(dates) for key, dates in note.reminder_dates.items()}
    dates_by_line = {}
    for row, key in zip(rows, keys, strict=True):
        first_seen_on = next(remaining_dates[key])
        row.text, due_on = resolve_due_date(row.text, first_seen_on, note.request.config.notes.date_order)
        dates_by_line[row.line] = first_seen_on, due_on
    return dates_by_line
