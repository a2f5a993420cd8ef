"""Decides what each date of an item means. Only a due date is a deadline."""

import re
from dataclasses import dataclass, replace
from datetime import date

from morning.core.dates import DateMatch, DateRole
from morning.core.facts import Deadline, Decision, NoteItem, Task, WaitingItem
from morning.core.text import tokenize_text
from morning.sources.notes.markers import Markers
from morning.sources.notes.outline import is_placeholder
from morning.sources.notes.parse_context import Note

DEFAULT_DATE_ROLES: frozendict[type[NoteItem], DateRole] = frozendict({Deadline: "due", WaitingItem: "created"})
# After these words, a date says what the item is about.
_TOPIC_CUE = re.compile(r"(?i)\b(?:of|about|re|after|start(?:s|ing)?|begins?|dated)(?: on| the)?:? *$")
_PAST_TOPIC_CUE = re.compile(r"(?i)\b(?:for|to|in|and|at|than|between) *$")
_PAST_EVENT = re.compile(r"(?i)\w{3}ed(?: on)?:?$")  # "Checked 2026-11-06".
_OPEN_REMARK = re.compile(r"[(\[][^()\[\]]+$")  # "(last seen 2026-11-06)" dates the remark, not the task.
_QUOTED_SPAN = re.compile(r"\[\[([^\[\]]*)\]\]|\[([^\[\]]*)\]\([^()]*\)|(`[^`]*`)")


@dataclass
class ItemDates:
    text_matches: list[DateMatch]  # The dates in the item's own text.
    matches: list[DateMatch]  # Those with a role, from markers, text and details, in order of precedence.

    def get_date(self, role: DateRole) -> date | None:
        return next((match.date for match in self.matches if match.role == role), None)


def read_item_dates(
    note: Note, markdown: str, text: str, details: list[str], markers: Markers, item_type: type[NoteItem]
) -> ItemDates:
    """Return the dates of an item. `text` is `markdown` without markup, and neither has markers."""
    default_role = DEFAULT_DATE_ROLES.get(item_type, "")
    marked = [
        _parse_marker_date(note, role, value) for role, value in markers.dates if value and not is_placeholder(value)
    ]
    text_matches = note.find_dates(text, default_role)
    detail_matches = [match for line in details for match in note.find_dates(line, default_role)]
    cued = [match for match in text_matches if match.role]
    inferred = []
    # If a marker or a cue word dates the item, another date in its text is part of the title.
    if item_type is not Task or not any(match.role != "created" for match in (*marked, *cued)):
        inferred = [
            replace(match, role=role)
            for match in text_matches
            if not match.role and (role := _infer_role(note, match, markdown, text, item_type))
        ]
    written = [*cued, *(match for match in detail_matches if match.role), *inferred]
    written += [replace(match, role=default_role) for match in detail_matches if default_role and not match.role]
    if item_type is not Task:  # "Exam scheduled Jan 8" under Deadlines is not a plan to work on it.
        written = [replace(match, role="due") if match.role == "scheduled" else match for match in written]
    return ItemDates(text_matches, [*marked, *written])


def _parse_marker_date(note: Note, role: DateRole, value: str) -> DateMatch:
    matches = note.find_dates(f"{'created' if role == 'created' else 'due'} {value}")
    if matches:
        return replace(matches[0], role=role)
    return DateMatch(0, 0, role, None, f'"{value}" is not a date. Write it as YYYY-MM-DD.')


def _infer_role(note: Note, match: DateMatch, markdown: str, text: str, item_type: type[NoteItem]) -> DateRole:
    """Return the role of a date that has no cue word."""
    if item_type is Deadline:
        return "due"
    if item_type is WaitingItem:
        return "due" if match.date and match.date > note.today else "created"
    before, after, date_text = text[: match.start].rstrip(), text[match.end :], text[match.start : match.end]
    is_upcoming = bool(match.date and match.date >= note.today)
    spans = [span for groups in _QUOTED_SPAN.findall(markdown) for span in groups if date_text in span]
    # A link to a future daily note plans the item for that day. Any other link or code span only names something.
    if _TOPIC_CUE.search(before) or (spans and not (is_upcoming and date_text in spans)):
        return ""
    if match.date and match.date <= note.today and item_type is Task and _PAST_EVENT.search(before):
        return ""
    if is_upcoming:
        return "due"
    if item_type is Decision:
        return "created"
    # In "Review the Dec 12 notes", the past date is only part of the title.
    ends_task = not tokenize_text(after) and not _OPEN_REMARK.search(before)
    is_set_apart = not before or ends_task or before[-1] in "(-–—"
    return "due" if is_set_apart and not _PAST_TOPIC_CUE.search(before) else ""
