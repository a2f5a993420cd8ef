"""Reads the notes that are only a task list: Terrain, a project's `TODO.md` or `TASKS.md`, and todo.txt."""

import re
from collections.abc import Iterator

from msgspec import structs

from morning.core.facts import Deadline, Decision, Fact, NoteItem, Priority, ProjectStatus, Task, WaitingItem
from morning.core.project import Project
from morning.core.text import collapse_whitespace, compute_key
from morning.sources.notes.headings import classify_section, is_under_done_heading
from morning.sources.notes.items import ItemTemplate, extract_items
from morning.sources.notes.markers import Markers
from morning.sources.notes.note import Note
from morning.sources.notes.outline import (
    Row,
    Section,
    count_title_headings,
    find_checkbox_rows,
    is_placeholder,
    normalize_text,
    parse_outline,
    sanitize_row_text,
    strip_markup,
)

_ITEM_TYPES_BY_ROLE: frozendict[str, type[NoteItem]] = frozendict(
    waiting=WaitingItem, decisions=Decision, deadlines=Deadline
)
_PRIORITIES_BY_ROLE = frozendict(today=Priority.TODAY, now=Priority.NOW, later=Priority.LATER, done=Priority.LATER)
_INACTIVE_STATUS = re.compile(r"paused|hold|done|parked|archived|someday|inactive")

_MAX_BACKLOG_LENGTH = 10

_DATE = r"\d{4}-\d\d-\d\d"
_TODO_TXT_PREFIX = re.compile(
    rf"(?:(?P<done>x) (?:{_DATE} )?)?(?:\((?P<priority>[A-Za-z])\) )?(?:(?P<created>{_DATE}) )?"
)
_TODO_TXT_FILE_NAME = re.compile(r"(?i)(?:.*[._ -])?(?:todo|done)\.txt")
_TODO_TXT_DISTINCTIVE_LINE = re.compile(rf"(?m)^(?:\([A-Z]\) {_DATE}|x {_DATE}) | due:{_DATE}")
_MARKDOWN_TASK = re.compile(r"(?m)^[ \t]*(?:[-*+] |\[[ xX]?\])")
_TODO_TXT_TAG = re.compile(r"(?<!\S)[+@]([^\W\d][\w./-]*)(?![\w(])")
_TODO_TXT_EXTENSION = re.compile(r"(?i)(?<!\S)(due|rec|pri|h|id|p|dep|uuid):(\S+)")
_PRIORITIES_BY_LETTER = frozendict(A=Priority.NOW, B=Priority.NEXT, C=Priority.NEXT)


def read_priorities_note(note: Note, *, checkboxes_only: bool = False) -> Iterator[Fact]:
    """Yield the items of `note`, whose headings give their type and priority."""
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
    is_archived = is_under_done_heading(note, section.headings)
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


def read_project_tasks(note: Note, project: Project) -> list[NoteItem]:
    """Return the open tasks in `note`. A backlog longer than `_MAX_BACKLOG_LENGTH` is one item that counts it."""
    planned: list[NoteItem] = []
    backlog: dict[tuple[object, ...], NoteItem] = {}
    for fact in read_priorities_note(note, checkboxes_only=True):
        if not isinstance(fact, NoteItem) or fact.is_checked:
            continue
        if fact.due_on or fact.scheduled_on or fact.priority >= Priority.NOW:
            planned.append(structs.replace(fact, project=project))
        else:
            # The backlog has its own scope, so that its overrides are kept while it is only counted.
            moved = structs.replace(fact, project=project, priority=Priority.LATER, scope=f"{note.scope}/backlog")
            backlog.setdefault((fact.key, fact.parent_titles), Task(**structs.asdict(moved)))
    if len(backlog) <= _MAX_BACKLOG_LENGTH:
        return [*planned, *backlog.values()]
    count = Task(
        key=compute_key("backlog", note.path),
        text=f"{len(backlog):,} undated tasks in {note.path.name}",
        is_untrusted=False,
        project=project,
        location=note.get_location(),
        scope=f"{note.scope}/count",
        priority=Priority.LATER,
    )
    return [*planned, count]


def is_todo_txt(note: Note) -> bool:
    """Return whether `note` has the name or the syntax of todo.txt, and is not a Markdown list."""
    if note.path.suffix.lower() != ".txt" or _MARKDOWN_TASK.search(note.text):
        return False
    return bool(_TODO_TXT_FILE_NAME.fullmatch(note.path.name) or _TODO_TXT_DISTINCTIVE_LINE.search(note.text))


def read_todo_txt(note: Note) -> Iterator[NoteItem]:
    for line, raw_text in enumerate(normalize_text(note.text).split("\n"), start=1):
        text = collapse_whitespace(sanitize_row_text(raw_text))
        if text and not text.startswith("# ") and (prefix := _TODO_TXT_PREFIX.match(text)):
            markers = Markers(is_closed=bool(prefix["done"]) or note.path.name.lower() == "done.txt")
            if prefix["created"]:
                markers.dates.append(("created", prefix["created"]))
            for name, value in _TODO_TXT_EXTENSION.findall(text):
                if name.lower() == "due":
                    markers.dates.append(("due", value))
                markers.is_closed |= (name, value) == ("h", "1")  # Hidden.
            text = markers.consume_tags(
                markers.consume_text(_TODO_TXT_EXTENSION.sub("", text[prefix.end() :])), _TODO_TXT_TAG
            )
            priority = _PRIORITIES_BY_LETTER.get((prefix["priority"] or "").upper(), Priority.LATER)
            row = Row(line, text, is_list_item=True, has_checkbox=True, markers=markers)
            yield from extract_items(note, row, ItemTemplate(priority=priority))
