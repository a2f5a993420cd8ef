"""Reads the notes that `notes.include` selects, parsing only those whose items may have changed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from morning.core.errors import Problem, ProblemCode
from morning.core.facts import Fact, NoteItem
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key
from morning.sources.notes.daily_notes import find_daily_note_date, select_daily_tasks
from morning.sources.notes.decisions import read_decision_record
from morning.sources.notes.discovery import NoteSetting, format_note_group
from morning.sources.notes.items import ItemTemplate, extract_items
from morning.sources.notes.note import Note
from morning.sources.notes.outline import find_checkbox_rows, parse_outline
from morning.sources.notes.parse_cache import (
    CHECKED_TASK_LIFETIME,
    CacheEntry,
    ParseCache,
    find_expiry_date,
    get_note_version,
)
from morning.sources.notes.task_lists import is_todo_txt, read_todo_txt

_TASK_LIST_NAME = re.compile(r"(?i)(?<![a-z])(?:to[ _-]?dos?|tasks)(?![a-z])")
_LIST_ITEM = re.compile(r"(?m)^\s*(?:[-*+•]|\d+[.)])\s+[^\W_]")
_BOX = re.compile(r"\[.?\]")
_MIN_TASK_LIST_LENGTH = 3  # For a note whose name does not say that it is one.

# A text with no match has no task.
_TASK_MARKER = re.compile(
    r"\[[^\]]?\]|[☐☑☒✅✔✓]|TODO|DONE|CANCEL|DEADLINE|SCHEDULED|DOING|NOW|LATER|WAIT|IN-PROGRESS|@[dD][uU][eE]"
)


@dataclass
class _NoteRecord:
    version: str
    entry: CacheEntry | None = None  # None if the note must be parsed again in the next run.
    is_cached: bool = False


@dataclass
class IncludedNotes:
    request: SourceRequest
    _cache: ParseCache = field(init=False)
    _records: dict[str, _NoteRecord] = field(default_factory=dict)  # By scope.

    def __post_init__(self) -> None:
        self._cache = ParseCache(self.request)

    def check_cache(self, path: Path) -> bool:
        """Return whether the stored items of `path` are current. Call it before reading `path`."""
        entry = self._cache.get_entry(version := get_note_version(path), str(path))
        self._records[str(path)] = _NoteRecord(version, entry, is_cached=entry is not None)
        return entry is not None

    def read_note(self, note: Note) -> list[NoteItem]:
        note.written_on = find_daily_note_date(note)
        items = [fact for fact in read_dated_tasks(note) if isinstance(fact, NoteItem)]
        has_tasks = bool(items or note.undated_items or _BOX.search(note.text) or "TODO" in note.text)
        if note.written_on:
            items = list(select_daily_tasks(note, note.written_on, items))
        if not note.problems:  # Otherwise the next run must report them again.
            open_keys = tuple(sorted({item.key for item in items if not item.is_checked}))
            self._records[note.scope].entry = CacheEntry(
                find_expiry_date(note) if has_tasks else date.max,
                open_keys,
                has_unread_tasks=not (open_keys or note.written_on) and _is_task_list(note, items),
            )
        return items

    def complete_result(self, result: SourceResult, settings: Mapping[Path, NoteSetting]) -> None:
        """Add the cached notes and the new cache to `result`, and remove the checked items that have no effect."""
        # A read that timed out may still add a record, but its items are not in `result`.
        failed_scopes = {problem.scope for problem in result.problems}
        records = {scope: record for scope, record in self._records.copy().items() if scope not in failed_scopes}
        entries = {scope: record.entry for scope, record in records.items() if record.entry}
        open_keys = {fact.key for fact in result.facts if isinstance(fact, NoteItem) and not fact.is_checked}
        open_keys |= {*entry.open_keys for entry in entries.values()}
        result.facts = [
            fact for fact in result.facts if fact.scope not in records or fact.key in open_keys or self._is_recent(fact)
        ]
        retained_scopes = [scope for scope in self.request.item_scopes if scope in records and records[scope].is_cached]
        result.skipped_scopes += retained_scopes
        result.problems += _build_task_list_problems(
            (Path(scope) for scope in sorted(entries) if entries[scope].has_unread_tasks), settings
        )
        item_scopes = {*retained_scopes, *(fact.scope for fact in result.facts)}
        result.encode_state(
            self._cache.build_state(
                [(records[scope].version, scope in item_scopes, entries[scope]) for scope in sorted(entries)]
            )
        )

    def _is_recent(self, fact: Fact) -> bool:
        if not isinstance(fact, NoteItem):
            return True
        day = fact.daily_note_date or fact.due_on or fact.scheduled_on or fact.starts_on
        return day is None or self.request.now.date() - CHECKED_TASK_LIFETIME <= day


def _is_task_list(note: Note, items: list[NoteItem]) -> bool:
    open_count = sum(not item.is_checked for item in note.undated_items)
    if not _TASK_LIST_NAME.search(note.path.stem):
        return open_count >= _MIN_TASK_LIST_LENGTH
    has_boxes = bool(items or note.undated_items or _BOX.search(note.text))
    return open_count > 0 if has_boxes else bool(_LIST_ITEM.search(note.text) or note.path.suffix.lower() == ".txt")


def _build_task_list_problems(paths: Iterable[Path], settings: Mapping[Path, NoteSetting]) -> Iterator[Problem]:
    """Yield one problem for each entry of `notes.include`, because a vault can hold hundreds of checklists."""
    paths_by_setting = defaultdict(list)
    for path in paths:
        paths_by_setting[settings[path].path].append(path)
    for setting_path, group in paths_by_setting.items():
        named_path = next((path for path in group if _TASK_LIST_NAME.search(path.stem)), None)
        yield Problem(
            ProblemCode.TASK_LIST_UNREAD,
            f"{format_note_group(named_path or group[0], len(group))} looks like a task list but gives no loop.",
            "In notes.include, a task needs a checkbox and a due date. To read a whole list, set notes.terrain to it.",
            repeat_key=compute_key("task list", named_path or setting_path),
        )


def read_dated_tasks(note: Note) -> Iterator[Fact]:
    """Yield the tasks in `note` that have a due, scheduled, start or invalid date."""
    if is_todo_txt(note):
        yield from read_todo_txt(note)
        return
    yield from read_decision_record(note)
    if not _TASK_MARKER.search(note.text):  # Most notes in a vault have no task, and need no parsing.
        return
    for section in parse_outline(note.text):
        for row in find_checkbox_rows(section.rows):
            problem_count = len(note.problems)
            for item in extract_items(note, row, ItemTemplate(headings=section.headings)):
                if item.due_on or item.scheduled_on or item.starts_on or len(note.problems) > problem_count:
                    yield item
                else:
                    note.undated_items.append(item)
                problem_count = len(note.problems)
