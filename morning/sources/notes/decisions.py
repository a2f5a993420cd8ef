"""Reads the decision log. An entry is a heading with fields below it, a table row, or a list item."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from morning.core.dates import DateMatch, is_date_stamp, remove_dates, remove_phrase
from morning.core.facts import Decision
from morning.core.text import compute_key, tokenize_text
from morning.sources.notes.headings import is_under_done_heading, list_parent_titles
from morning.sources.notes.items import CLOSED_STATUS
from morning.sources.notes.note import Note
from morning.sources.notes.outline import (
    Row,
    Section,
    count_title_headings,
    is_placeholder,
    parse_front_matter,
    parse_outline,
    strip_markup,
)

_FIELD_NAME = re.compile(
    r"(?i)(?:status|state|revisit|review|decision|decided|context|why|reason\w*|rationale|options?|date|outcome)\b"
)
_LOG_TITLE = re.compile(r"(?i)\W*(?:\w+ )?decisions?(?: log)?\W*")
_NON_TITLE_COLUMN = re.compile("date|when|status|#|^id$")
_REVISIT_CUE = re.compile(r"(?i)\b(?:revisit|review)")
_STATUS_FIELD = re.compile(r"(?i)\b(?:status|state) ?[:–—-] *(.*)")
_PENDING_STATUS = re.compile(r"(?i)\W*(pending|open|undecided|proposed|deferred|revisit)")
_SETTLED_STATUS = re.compile(r"(?i)\W*(accepted|approved|adopted|decided|deprecated|implemented|withdrawn)")
_METADATA_COLUMN = re.compile(r"(?i)status|state|date|deciders?|authors?|owners?|version|supersede.*")
# Tested before parsing, since few notes in a vault are decision records.
_RECORD_STATUS = re.compile(r"(?i)\b(?:proposed|pending|undecided|open|deferred)\b")
_RECORD_NAME = re.compile(r"(?i)(?<![a-z])(?:adrs?|decisions?)(?![a-z])")
_PROPOSED = re.compile(r"(?i)status\b[\s\S]{0,200}?\bproposed\b")


@dataclass
class _Entry:
    line: int
    title: str
    fields: list[str]  # Lines such as "Status: open".
    headings: Sequence[str] = ()  # Those above it, without the log's title.
    full_title: str = ""  # Set if `title`, which determines the key, is cut short.
    status: str = ""  # From front matter. It takes precedence over `fields`.


def read_decision_log(note: Note) -> Iterator[Decision]:
    """Yield the decisions in `note` that are pending, are closed or have a revisit date."""
    sections = parse_outline(note.text)
    entries = parse_entries(sections)
    _find_record(note, sections, entries)
    for entry in entries:
        if not entry.title.startswith("~~") and (decision := _build_decision(note, entry)):
            yield decision


def read_decision_record(note: Note) -> Iterator[Decision]:
    """Yield the decision of `note` if the whole note is one record, and is proposed or is named as a decision."""
    is_named = _RECORD_NAME.search(f"{note.path.parent.name}/{note.path.stem}") and _RECORD_STATUS.search(note.text)
    if is_named or _PROPOSED.search(note.text):
        sections = parse_outline(note.text)
        entry = _find_record(note, sections, parse_entries(sections))
        is_record = entry and (is_named or "proposed" in _get_status(entry).lower())
        if entry and is_record and (decision := _build_decision(note, entry)):
            yield decision


def _find_record(note: Note, sections: list[Section], entries: list[_Entry]) -> _Entry | None:
    """Return the entry that stands for all of `note`, after adding the front matter to it. A log has none."""
    front_matter = parse_front_matter(note.text)
    if len(sections) > 1 and sections[1].level == 1:
        entry = next((entry for entry in entries[1:] if entry.line == sections[1].line), entries[0])
    else:
        entry = entries[0]
    title = entry.title or front_matter.get("title") or note.path.stem
    if _LOG_TITLE.fullmatch(title.replace("-", " ")) or not (entry.title or "status" in front_matter):
        return None
    entry.title, entry.status = title, front_matter.get("status", "")
    entry.fields += [f"{name}: {value}" for name, value in front_matter.items() if _FIELD_NAME.match(name)]
    return entry


def parse_entries(sections: list[Section]) -> list[_Entry]:
    entries: list[_Entry] = []
    title_count = count_title_headings(sections)
    for section in sections:
        title = section.headings[-1] if section.headings else ""
        if entries and _FIELD_NAME.fullmatch(re.sub(r"(?i)[ -](by|date)$", "", title)):  # A field written as a heading.
            entries[-1].fields.extend(f"{title}: {strip_markup(row.text)}" for row in section.rows)
        else:
            heading_entry, *row_entries = _parse_section(section, title)
            heading_entry.headings = section.headings[title_count:-1]
            for entry in row_entries:
                entry.headings = section.headings[title_count:]
            entries += [heading_entry, *row_entries]
    return entries


def _parse_section(section: Section, title: str) -> list[_Entry]:
    """Return the entry for the heading `title`, then those for the rows of `section` that are entries themselves."""
    entries = [heading_entry := _Entry(section.line, title, [])]
    is_entry_list = not title or _LOG_TITLE.fullmatch(title)
    for row in section.rows:
        if row.is_checked:
            continue
        lines = [strip_markup(row.text), *(strip_markup(child.text) for child in row.children)]
        if fields := _parse_metadata_row(row):
            heading_entry.fields += fields
        elif row.cells:
            entries.append(_parse_table_row(row))
        elif is_entry_list and row.is_list_item and not _FIELD_NAME.match(lines[0]):
            row_title = re.split(r"(?i)\b(?:revisit|status)", lines[0])[0]
            fields = [lines[0].removeprefix(row_title), *lines[1:]]
            entries.append(_Entry(row.line, row_title, fields, full_title=_STATUS_FIELD.sub("", lines[0])))
        else:
            heading_entry.fields += lines
    return entries


def _parse_metadata_row(row: Row) -> list[str]:
    """Return the fields in `row` if its table describes one decision, in rows or in columns."""
    columns, cells = list(row.cells), [strip_markup(cell).rstrip(":") for cell in row.cells.values()]
    match columns, cells:
        case [first_column, second_column], [name, value] if _METADATA_COLUMN.fullmatch(name):
            return [f"{first_column}: {second_column}", f"{name}: {value}"]  # The header may be a field too.
        case _ if all(map(_METADATA_COLUMN.fullmatch, columns)):
            return [f"{column}: {cell}" for column, cell in zip(columns, cells, strict=True)]
        case _:
            return []


def _get_status(entry: _Entry) -> str:
    """Return the last known status of `entry`. Other lines under a Status heading, such as links, are skipped."""
    statuses = [entry.status, *(match[1] for text in reversed(entry.fields) if (match := _STATUS_FIELD.search(text)))]
    patterns = (CLOSED_STATUS, _PENDING_STATUS, _SETTLED_STATUS)
    status = entry.status or next((text for text in statuses if any(pattern.match(text) for pattern in patterns)), "")
    return "" if "|" in status and _SETTLED_STATUS.search(status) else status  # A template lists the choices.


def _parse_table_row(row: Row) -> _Entry:
    cells = {column: strip_markup(cell) for column, cell in row.cells.items()}
    title = next((cell for column, cell in cells.items() if not _NON_TITLE_COLUMN.search(column)), "")
    return _Entry(row.line, title, [f"{column}: {cell}" for column, cell in cells.items()])


def _build_decision(note: Note, entry: _Entry) -> Decision | None:
    status = _get_status(entry)
    title_dates = note.find_dates(entry.title, "created")
    decided_on = next((date_match.date for date_match in title_dates if date_match.role != "due"), None)
    title = re.sub(r"\[\s*\]|\(\s*\)", "", remove_dates(entry.title, title_dates)).strip(" -–—:,.(")
    revisit_dates = [date_match for date_match in title_dates if date_match.role == "due"]
    revisit_dates += _find_revisit_dates(note, entry.fields, decided_on)
    is_closed = bool(CLOSED_STATUS.match(status))
    is_tracked = revisit_dates or is_closed or _PENDING_STATUS.match(status)
    if not is_tracked or not tokenize_text(title) or is_placeholder(title):
        return None
    is_closed |= is_under_done_heading(note, entry.headings)
    if not is_closed:
        note.report_invalid_dates(entry.line, revisit_dates)
    return Decision(
        key=compute_key("loop", *tokenize_text(title)),
        text=_format_title(note, entry.full_title or entry.title),
        is_untrusted=False,
        location=note.get_location(entry.line),
        scope=note.scope,
        detail=next((text.partition(":")[2] for text in entry.fields if text.lower().startswith("decision:")), ""),
        parent_titles=list_parent_titles(note, entry.headings),
        due_on=revisit_dates[-1].date if revisit_dates else None,
        created_on=decided_on,
        is_checked=is_closed,
    )


def _format_title(note: Note, title: str) -> str:
    """Return `title` without its date stamp and its revisit date."""
    for match in reversed(note.find_dates(title, "created")):
        is_revisit_date = title[match.start : match.end].lower().startswith("revisit")
        if is_revisit_date or (not match.role and is_date_stamp(title, match)):
            title = remove_phrase(title, match.start, match.end)
    return title.rstrip(" -–—:,.(")


def _find_revisit_dates(note: Note, fields: list[str], decided_on: date | None) -> Iterator[DateMatch]:
    """Yield the first date after "revisit" or "review" in each of `fields`."""
    for text in fields:
        if cue := _REVISIT_CUE.search(text):
            date_matches = note.find_dates(text[cue.start() :], "due", relative_to=decided_on)
            if date_matches and (date_matches[0].role == "due" or cue.start() == 0):
                yield date_matches[0]
