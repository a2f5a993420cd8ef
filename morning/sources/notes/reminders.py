"""Reads the reminders note, in which every line is a commitment: a box, a bullet or plain text."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import override
from urllib.parse import unquote

from msgspec.structs import replace

from morning.core.checkout import resolve_main_checkout
from morning.core.config import DateOrder
from morning.core.dates import DUE_VERBS, DateMatch, DateRole, find_dates, remove_dates, remove_due_phrase
from morning.core.facts import NoteItem, Priority
from morning.core.locations import FileLocation
from morning.core.project import Project
from morning.core.relative_dates import find_due_date, find_implied_due_date, list_due_date_candidates
from morning.core.text import collapse_whitespace, compute_key, tokenize_text
from morning.core.time import get_local_date
from morning.sources.notes.headings import is_under_done_heading
from morning.sources.notes.items import ItemTemplate, extract_items
from morning.sources.notes.markers import Markers
from morning.sources.notes.note import Note
from morning.sources.notes.outline import Row, count_title_headings, is_placeholder, parse_outline

REMINDERS_TITLE = "Reminders"

# Before a date in other notes, these mark it as due. Here they are usually the action.
_VERB_CUE = re.compile(rf"(?i)\b(?:(?P<end_of>end(?= of ))|{DUE_VERBS})\b")
_DUE_STAMP = re.compile(r"\(due 20\d\d-\d\d-\d\d\)")
_FULL_YEAR = re.compile(r"\d{4}")
_TOPIC_PREPOSITION = re.compile(r"(?i)\b(?:from|about|of|re:?) $")  # "The notes from Monday" are not due on Monday.

# As in `[project:: ~/code/api]`. The value is a directory or only a name.
_PROJECT_FIELD = re.compile(r"(?i) ?\[project:: *([^\[\]]*)\]")
_UNSAFE_CHARACTER = re.compile(r"[\[\]()%`<\x00-\x1f]|(?<=~)~")  # It would end the field, or start other markup.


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
    rows = [*walk_rows(section.rows) for section in sections]
    projects_by_line = {row.line: parse_project_field(row.text) for row in rows}
    dates_by_line = _resolve_row_dates(note, rows, saved_on or note.today)
    parse_context = _RemindersNote(**vars(note))  # It shares `note.problems`.
    title_count, items = count_title_headings(sections), []
    for section in sections:
        headings = [heading for heading in section.headings[title_count:] if not _is_title(heading)]
        template = ItemTemplate(heading=REMINDERS_TITLE, is_commitment=True, headings=headings)
        is_archived = is_under_done_heading(note, section.headings)
        for row in (row for row in section.rows if not (is_placeholder(row.text) or _is_title(row.text))):
            for item in extract_items(parse_context, row, template):
                first_seen_on, due_on = dates_by_line[get_line_number(item)]
                due_on = due_on or item.due_on
                reminder = replace(
                    item,
                    project=projects_by_line[get_line_number(item)],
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


def resolve_due_date(
    text: str, written_on: date, date_order: DateOrder | None, *, is_new: bool = False
) -> tuple[str, date | None]:
    """Return `text` with its relative or yearless due date appended as "(due YYYY-MM-DD)", and that date.

    Only a phrase such as "by Friday" is removed. Some phrases count only if `is_new`, because a saved line that gains
    a date reopens a loop that is done.
    """
    match = find_due_date(_mask_verb_cues(text, keeps_end_of=is_new), written_on, date_order)
    if is_new and not match:
        match = find_implied_due_date(text, written_on)
    if not match or not _needs_absolute_date(text, match):
        return text, None
    if stamp := _DUE_STAMP.search(text):  # The phrase was kept when the line was added.
        return text, find_dates(stamp[0], written_on)[0].date
    return f"{remove_due_phrase(text, match).rstrip('. ')} (due {match.date})", match.date


def _compute_key_text(text: str, written_on: date, date_order: DateOrder | None) -> str:
    """Return `text` with an absolute date in place of its first date phrase. Stored keys depend on the result."""
    match = next(iter(list_due_date_candidates(_mask_verb_cues(text), written_on, date_order)), None)
    if not match or not _needs_absolute_date(text, match):
        return text
    before, after = re.sub(r"(?i)\b(?:is )?(?:on |is )$", "", text[: match.start]).rstrip(), text[match.end :]
    remainder = collapse_whitespace(re.sub(r"\(\0\)|\0(?=[,.;:!?]|$)", "", f"{before}\0{after}").replace("\0", " "))
    return f"{remainder.lstrip(',:; ').rstrip(',:;.-–— ')} (due {match.date})" if tokenize_text(remainder) else text


def _needs_absolute_date(text: str, match: DateMatch) -> bool:
    """Return whether `match` dates the task in `text`. One with a year is left to the note parser."""
    (markers := Markers()).consume_text(text)
    if markers.dates:  # A weekday beside them is a recurrence, or part of the title.
        return False
    if _FULL_YEAR.search(text, match.start, match.end) or _TOPIC_PREPOSITION.search(text, 0, match.start):
        return False
    return bool(tokenize_text(remove_dates(text, [match])))


def _mask_verb_cues(text: str, *, keeps_end_of: bool = False) -> str:
    return _VERB_CUE.sub(lambda verb: verb[0] if keeps_end_of and verb["end_of"] else "x" * len(verb[0]), text)


def _is_title(text: str) -> bool:
    return tokenize_text(text) == tokenize_text(REMINDERS_TITLE)


def walk_rows(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        yield row
        yield from walk_rows(row.children)


def _split_unindented_rows(outer: Row, lines: list[str]) -> list[Row]:
    """Return `outer`, then the unindented lines below it, which CommonMark parses as continuations of a list item."""
    detached = []
    for row in walk_rows([outer]):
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
    dates_by_line, date_order = {}, note.request.config.notes.date_order
    for row, key in zip(rows, keys, strict=True):
        first_seen_on = next(remaining_dates[key])
        row.full_text, due_on = resolve_due_date(remove_project_field(row.text), first_seen_on, date_order)
        row.text = _compute_key_text(row.text, first_seen_on, date_order)
        dates_by_line[row.line] = first_seen_on, due_on
    return dates_by_line


def format_project_field(value: str) -> str:
    return f"[project:: {_UNSAFE_CHARACTER.sub(lambda match: f'%{ord(match[0]):02X}', value)}]"


def parse_project_field(text: str) -> Project:
    """Return the project in the first field of `text`, or the empty project if it has none."""
    value = unquote(match[1].strip()) if (match := _PROJECT_FIELD.search(text)) else ""
    if not value.startswith(("/", "~/")) or "\0" in value:
        return Project(value)
    directory = os.path.normpath(os.path.expanduser(value))
    main_checkout = Path(resolve_main_checkout(directory))
    return Project(main_checkout.name, directory, "" if str(main_checkout) == directory else str(main_checkout))


def remove_project_field(text: str) -> str:
    return _PROJECT_FIELD.sub("", text)
