"""Reads and saves session reports, which the wrap-up skill writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

from msgspec import structs

from morning.core.dates import remove_dates
from morning.core.facts import BaseEvent, Fact, NoteItem, Priority, ReportEntry, SessionReport, Task, WaitingItem
from morning.core.project import Project
from morning.core.text import compute_key
from morning.core.time import LOOKBACK_SECONDS, get_day_start, get_local_date
from morning.sources.notes.headings import classify_section, is_under_done_heading
from morning.sources.notes.items import ItemTemplate, extract_items
from morning.sources.notes.note import Note
from morning.sources.notes.outline import (
    Row,
    Section,
    count_title_headings,
    is_placeholder,
    parse_outline,
    strip_markup,
)

_HEADING_ROLES = (
    (r"(\w+ )?commitments?|promises", "commitments"),
    (r"open|next steps?|to ?dos?|follow ups?|remaining|unfinished|not done|action items", "open"),
    (r"waiting", "waiting"),
    (r"(key )?decisions?|decided", "decisions"),
    (r"(what (got|was|we got) )?(done|completed|accomplished|shipped)", "done"),
    (r"context|(session )?summary|overview", "context"),
)
# The words that open a title and say only what kind of note it is, as in "Wrap-Up Report - Webhook retries".
_TITLE_PREFIX = re.compile(
    r"(?i)^(?:\W*(?:session|wrap[ -]?up|report|log|notes|summary|daily|handoff|\d+)\b)+(?: [-–—|]+ |: |\W*$)"
)
_MAX_ROLE_WORDS = 2  # "Open Items" is a section. "Open the beta" is a topic.
_HEADER_FIELD = re.compile(r"(?i)(?:session )?(focus|project): *(.+)")


def read_report(note: Note) -> Iterator[Fact]:
    """Yield the open items of the report `note`, and its events if they are recent."""
    sections, request = parse_outline(note.text), note.request
    note.written_on = _find_report_date(note, sections)
    if note.written_on > note.today:
        return
    # A report has a date but no time, so it counts as written in the last second of that day.
    parser = _ReportParser(note, min(request.window.end, get_day_start(note.written_on + timedelta(days=1)) - 1))
    if count_title_headings(sections):
        parser.title = sections[1].headings[0]
    facts = [*(fact for section in sections for fact in parser.parse_section(section)), parser.build_summary()]
    is_recent = parser.written_at >= min(request.history_start, request.window.start - LOOKBACK_SECONDS)
    project = Project(parser.header_fields.get("project", ""))
    for fact in facts:
        if is_recent or not isinstance(fact, BaseEvent):
            yield structs.replace(fact, project=project)


def _find_report_date(note: Note, sections: list[Section]) -> date:
    """Return the date in the file name of `note`, or else in its first heading, or else its modification date."""
    for title in [note.path.stem.replace("_", " "), *(section.headings[-1] for section in sections[1:2])]:
        for match in note.find_dates(title, "created"):
            if match.date:
                return match.date
    return min(note.today, get_local_date(note.path.stat().st_mtime))


@dataclass
class _ReportParser:
    note: Note
    written_at: float
    title: str = ""
    header_fields: dict[str, str] = field(default_factory=dict)
    context_lines: list[str] = field(default_factory=list)

    def parse_section(self, section: Section) -> Iterator[Fact]:
        # A title such as "Open the beta" gives no role to the sections below it.
        headings = section.headings[1:] if self.title and len(section.headings) > 1 else section.headings
        role, heading = classify_section(self.note, headings, _HEADING_ROLES)
        is_closed = is_under_done_heading(self.note, headings)
        # The headings above the one with a role are the report's title, which differs for every session.
        subheadings = section.headings[section.headings.index(heading) + 1 :] if role else []
        for row in section.rows:
            text = strip_markup(row.text or " ".join(row.cells.values()))
            if match := _HEADER_FIELD.match(text):
                self.header_fields[match[1].lower()] = match[2]
            elif not text or is_placeholder(text):
                continue
            elif role == "context":
                self.context_lines.append(text)
            elif role in ("done", "decisions") and (row.is_checked or not row.has_checkbox):
                yield self._build_entry(text, is_decision=role == "decisions")
            elif row.has_checkbox or (row.is_list_item and role):
                items = self._extract_open_items(row, role, heading, subheadings)
                yield from (structs.replace(item, is_checked=True) if is_closed else item for item in items)

    def build_summary(self) -> SessionReport:
        """Return the event for the whole report. Call it after parsing every section."""
        return SessionReport(
            key=compute_key("report", self.note.path.name),
            text=self.header_fields.get("focus") or self._extract_topic() or next(iter(self.context_lines), ""),
            is_untrusted=False,
            location=self.note.get_location(),
            scope=self.note.scope,
            occurred_at=self.written_at,
            context="; ".join(self.context_lines),
        )

    def _extract_topic(self) -> str:
        if classify_section(self.note, [self.title], _HEADING_ROLES)[0] and len(self.title.split()) <= _MAX_ROLE_WORDS:
            return ""
        matches = [match for match in self.note.find_dates(self.title, "created") if match.date == self.note.written_on]
        title = remove_dates(self.title, matches).replace("( )", "")
        return _TITLE_PREFIX.sub("", title.strip()).strip(" -–—:|,")

    def _build_entry(self, text: str, *, is_decision: bool) -> ReportEntry:
        return ReportEntry(
            key=compute_key("done", self.note.written_on, text),
            text=text,
            is_untrusted=False,
            location=self.note.get_location(),
            scope=self.note.scope,
            occurred_at=self.written_at,
            is_decision=is_decision,
        )

    def _extract_open_items(self, row: Row, role: str, heading: str, subheadings: list[str]) -> Iterator[NoteItem]:
        item_type = WaitingItem if role == "waiting" else Task
        template = ItemTemplate(
            item_type, Priority.NOW, heading, is_commitment=role == "commitments", headings=subheadings
        )
        for item in extract_items(self.note, row, template):
            yield structs.replace(item, recorded_at=self.written_at)
