"""Reads the Terrain note, whose headings give each item's type and priority."""

import re
from collections.abc import Iterator

from morning.core.facts import Deadline, Decision, Fact, NoteItem, Priority, ProjectStatus, Task, WaitingItem
from morning.core.project import Project
from morning.core.text import compute_key
from morning.sources.notes.headings import classify_section, is_archived_in_task_list
from morning.sources.notes.items import ItemTemplate, extract_items
from morning.sources.notes.outline import (
    Row,
    Section,
    count_title_headings,
    find_checkbox_rows,
    is_placeholder,
    parse_outline,
    strip_markup,
)
from morning.sources.notes.parse_context import Note

_ITEM_TYPES_BY_ROLE: frozendict[str, type[NoteItem]] = frozendict(
    waiting=WaitingItem, decisions=Decision, deadlines=Deadline
)
_PRIORITIES_BY_ROLE = frozendict(today=Priority.TODAY, now=Priority.NOW, later=Priority.LATER, done=Priority.LATER)
_INACTIVE_STATUS = re.compile(r"paused|hold|done|parked|archived|someday|inactive")


def read_priorities_note(note: Note, *, checkboxes_only: bool = False) -> Iterator[Fact]:
    sections = parse_outline(note.text)
    title_count = count_title_headings(sections)
    for section in sections:
        if checkboxes_only:
            section.rows = list(find_checkbox_rows(section.rows))
        yield from _read_section(note, section, section.headings[title_count:])


def _read_section(note: Note, section: Section, headings: list[str]) -> Iterator[Fact]:
    role, heading = classify_section(note, section.headings)
    rows = [row for row in section.rows if row.children or not is_placeholder(row.text or " ".join(row.cells.values()))]
    if role == "projects":
        project_rows = (row for row in rows if row.is_list_item and not (row.has_checkbox or row.is_checked))
        yield from (_build_project_status(note, row) for row in project_rows)
    if role in ("", "projects"):
        rows = list(find_checkbox_rows(rows))
    is_archived = is_archived_in_task_list(note, section.headings)
    item_type = Task if is_archived else _ITEM_TYPES_BY_ROLE.get(role, Task)
    priority = _get_priority(note, role, heading)
    template = ItemTemplate(
        item_type, priority, heading, is_commitment=priority >= Priority.NOW, headings=headings, is_closed=is_archived
    )
    for row in rows:
        if row.is_list_item or (role in ("deadlines", "waiting") and note.find_dates(strip_markup(row.text), "due")):
            yield from extract_items(note, row, template)


def _get_priority(note: Note, role: str, heading: str) -> Priority:
    if role == "today" and (date_matches := note.find_dates(heading)) and date_matches[0].date != note.today:
        return Priority.NOW  # The heading names another day.
    return _PRIORITIES_BY_ROLE.get(role, Priority.NEXT)


def _build_project_status(note: Note, row: Row) -> ProjectStatus:
    cells = {column: strip_markup(cell) for column, cell in row.cells.items()}
    name, *details = list(cells.values()) or re.split(r": | [-–—]+ ", strip_markup(row.text))
    return ProjectStatus(
        key=compute_key("project", name),
        text=name,
        is_untrusted=False,
        project=Project(name),
        location=note.get_location(row.line),
        detail="; ".join([f"{column}: {cell}" for column, cell in cells.items()][1:] or details),
        is_active=not _INACTIVE_STATUS.search(cells.get("status", " ".join(details)).lower()),
    )
