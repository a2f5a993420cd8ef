"""Recognises a daily note by its name, and adapts its tasks so that copies in other daily notes are one item."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from msgspec import structs

from morning.core.dates import WEEKDAY_PATTERN, YEAR_PATTERN, remove_dates
from morning.core.facts import NoteItem
from morning.core.text import normalize_words, tokenize_text
from morning.core.time import get_day_start
from morning.sources.notes.note import Note

UNDATED_TASK_LIFETIME = timedelta(days=14)
_NESTED_DATE = re.compile(r"/(\d{4})/(\d\d)[/-](\d\d)$")
_WEEKDAY = re.compile(WEEKDAY_PATTERN)
# Sections of a day. Unlike a client's name, they do not tell two tasks with the same text apart.
_DAY_SECTION = re.compile(
    r"(?:carr(?:y|ied)|roll(?:ed)?|left) ?overs?|carried|(?:brought|carried) forward|migrated|morning|afternoon|evening"
    r"|journal|plan(?:ned)?|planner|day|day planner|agenda|goals|work|inbox|misc|other|new"
)


def find_daily_note_date(note: Note) -> date | None:
    """Return the date that is the whole name of `note`, apart from a weekday. It must have a year."""
    name = note.path.stem.replace("_", "-")
    if nested := _NESTED_DATE.search(f"{note.path.parent}/{name}"):
        name = "-".join(nested.groups())
    if not re.search(YEAR_PATTERN, name):
        return None
    name = re.sub(rf"(?i)[ ,-]+\(?{WEEKDAY_PATTERN}\)?$", "", name)
    matches = note.find_dates(name, "created")
    if len(matches) != 1 or matches[0].role:
        return None
    return matches[0].date if all(map(_WEEKDAY.fullmatch, tokenize_text(remove_dates(name, matches)))) else None


def select_daily_tasks(note: Note, day: date, dated_items: list[NoteItem]) -> Iterator[NoteItem]:
    """Yield `dated_items`, the checked items of `note` and, if `day` is recent, its undated open ones."""
    is_recent = day <= note.today <= day + UNDATED_TASK_LIFETIME
    for item in (*dated_items, *(item for item in note.undated_items if is_recent or item.is_checked)):
        yield structs.replace(
            item,
            daily_note_date=day,
            recorded_at=get_day_start(day) if day <= note.today else 0,
            parent_titles=tuple(
                title for title in item.parent_titles if not _DAY_SECTION.fullmatch(normalize_words(title))
            ),
        )
