"""Converts a row of a note into open items, with their titles and dates."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import date

from morning.core.dates import DateMatch, DateRole, is_date_stamp, remove_dates, remove_due_phrase, remove_phrase
from morning.core.facts import Deadline, Decision, NoteItem, Priority, Task, WaitingItem
from morning.core.text import compute_key, tokenize_text
from morning.sources.notes.headings import is_under_done_heading, list_parent_titles
from morning.sources.notes.markers import Markers, remove_markers
from morning.sources.notes.note import Note
from morning.sources.notes.outline import Row, is_placeholder, strip_markup

CLOSED_STATUS = re.compile(
    r"\W*(?:done|closed|completed?|resolved|superseded|cancell?ed|dropped|received|reversed|rejected|obsolete)\b",
    re.IGNORECASE,
)
_EDGE_PUNCTUATION = re.compile(r"^[-–—:;,|]+ |(?: [-–—|]++)?[ :;,.]*+$")  # Such as a removed marker leaves.
_MAX_DETAIL_COUNT = 20
_NON_DETAIL_COLUMNS = frozenset({"#", "status", "state", "done"})
_NON_TITLE_COLUMNS = _NON_DETAIL_COLUMNS | {"id", "priority", "who", "owner"}
_MISSING_DATE_ERROR = "this deadline has no readable date. Write one as YYYY-MM-DD."

DEFAULT_DATE_ROLES: frozendict[type[NoteItem], DateRole] = frozendict({Deadline: "due", WaitingItem: "created"})
# After these words, a date says what the item is about.
_TOPIC_CUE = re.compile(r"(?i)\b(?:of|about|re|after|start(?:s|ing)?|begins?|dated)(?: on| the)?:? *$")
_PAST_TOPIC_CUE = re.compile(r"(?i)\b(?:for|to|in|and|at|than|between) *$")
_PAST_EVENT = re.compile(r"(?i)\w{3}ed(?: on)?:?$")  # "Checked 2026-11-06".
_OPEN_REMARK = re.compile(r"[(\[][^()\[\]]+$")  # "(last seen 2026-11-06)" dates the remark, not the task.
_QUOTED_SPAN = re.compile(r"\[\[([^\[\]]*)\]\]|\[([^\[\]]*)\]\([^()]*\)|(`[^`]*`)")


@dataclass(frozen=True)
class ItemTemplate:
    """The attributes that an item inherits from its section."""

    item_type: type[NoteItem] = Task
    priority: Priority = Priority.NEXT
    heading: str = ""
    is_commitment: bool = False
    headings: Sequence[str] = ()  # Those that may name what the item belongs to. A Done heading closes it.
    is_closed: bool = False


@dataclass(frozen=True)
class _ParsedRow:
    row: Row
    content: str  # Markdown, without markers.
    details: list[str]
    markers: Markers


def extract_items(note: Note, row: Row, template: ItemTemplate) -> Iterator[NoteItem]:
    """Yield the item in `row`, then its nested items. A child with no checkbox or date of its own is a detail."""
    nested_rows, details = [], []
    for child in row.children:
        if _is_separate_item(note, child, row):
            nested_rows.append(child)
        else:
            details.append(child.full_text or child.text)
    markers = deepcopy(row.markers) if row.markers else Markers()
    content = markers.consume_text(get_row_markdown(note, row))
    details = [strip_markup(text) for line in details if (text := markers.consume_text(line))]
    markers.is_closed |= template.is_closed or _is_closed(row) or is_under_done_heading(note, template.headings)
    has_content = tokenize_text(content) or (content and markers.dates)
    is_group = nested_rows and _is_group_label(content)
    if has_content and not (is_group or is_placeholder(content)):
        parsed_row = _ParsedRow(row, content, details[:_MAX_DETAIL_COUNT], markers)
        yield _build_item(note, parsed_row, template)
    closes_children = row.is_checked or (markers.is_closed and row.has_checkbox)
    for child in nested_rows:
        child.is_checked |= closes_children and not child.has_checkbox
        yield from extract_items(note, child, template)


def _is_group_label(markdown: str) -> bool:
    return markdown.rstrip("*_").endswith(":")


def _is_closed(row: Row) -> bool:
    status = strip_markup(row.cells.get("status", "") or row.cells.get("state", ""))
    return row.is_checked or bool(CLOSED_STATUS.match(status)) or row.cells.get("done", "").lower() in ("x", "yes")


def _has_words_besides_dates(text: str, date_matches: list[DateMatch]) -> bool:
    return bool(tokenize_text(remove_dates(text, date_matches)))


def _is_separate_item(note: Note, child: Row, parent: Row) -> bool:
    if child.has_checkbox or (child.is_list_item and _is_group_label(parent.text)) or not parent.text:
        return True
    if any(grandchild.has_checkbox for grandchild in child.children):
        return True
    markers = Markers()
    text = strip_markup(markers.consume_text(child.text))
    if child.is_list_item and tokenize_text(text) and any(role != "created" for role, _ in markers.dates):
        return True
    date_matches = note.find_dates(text)
    if not child.is_list_item or not date_matches:
        return False
    first = date_matches[0]
    describes_parent = first.role == "created" or (first.role and first.start == 0)
    return not describes_parent and _has_words_besides_dates(text, date_matches)


def get_row_markdown(note: Note, row: Row) -> str:
    """Return `row` as one line. Of a table's cells, the title is first, and a date gets its column name as a cue."""
    if not row.cells:
        return row.text
    title, details = "", []
    for column, cell in row.cells.items():
        date_matches = note.find_dates(text := strip_markup(cell), "due")
        if date_matches and not _has_words_besides_dates(text, date_matches):
            cued_matches = note.find_dates(cued_text := f"{column}: {text}")
            details.append(cued_text if cued_matches and cued_matches[0].role else text)
        elif not title and column not in _NON_TITLE_COLUMNS:
            title = text
        elif column not in _NON_DETAIL_COLUMNS:
            details.append(text)
    return " -- ".join(filter(None, [title, *details]))


def _build_item(note: Note, parsed: _ParsedRow, template: ItemTemplate) -> NoteItem:
    row, markers = parsed.row, parsed.markers
    markdown = remove_markers(row.full_text) if row.full_text else parsed.content
    text = strip_markup(markdown)
    item_type = WaitingItem if markers.is_waiting and template.item_type is Task else template.item_type
    dates = _read_item_dates(note, markdown, text, parsed.details, markers, item_type)
    if not markers.is_closed:
        note.report_invalid_dates(row.line, _list_date_errors(row, dates, item_type))
    title, detail = _remove_due_date(text, dates, item_type), ""
    # A detail is not displayed, so it takes no part of a reminder or of a line with a second date.
    has_second_date = len(dates.text_matches) + len(markers.dates) > 1
    if row.cells or not (row.full_text or has_second_date):
        title, detail = _split_title(markdown, title)
    return item_type(
        key=_compute_text_key(note, strip_markup(parsed.content), item_type),
        text=_EDGE_PUNCTUATION.sub("", title) or title,
        is_untrusted=False,
        location=note.get_location(row.line),
        scope=note.scope,
        detail="; ".join(filter(None, [detail, *parsed.details])),
        heading=template.heading,
        # Tags tell "Send the invoice #acme" from "Send the invoice #globex".
        parent_titles=(*list_parent_titles(note, template.headings, row), *markers.tags[:_MAX_DETAIL_COUNT]),
        priority=_get_priority(row, markers, template.priority),
        due_on=dates.get_date("due"),
        scheduled_on=dates.get_date("scheduled"),
        starts_on=dates.get_date("start"),
        created_on=dates.get_date("created") or note.written_on,
        is_checked=markers.is_closed,
        is_commitment=template.is_commitment,
    )


def _list_date_errors(row: Row, dates: _ItemDates, item_type: type[NoteItem]) -> list[DateMatch]:
    errors = [match for match in dates.matches if match.error]
    is_subtask = row.parent and not _is_group_label(row.parent.text)
    has_subtasks = any(child.has_checkbox for child in row.children)
    is_undated = all(match.role == "created" for match in dates.matches)
    if item_type is Deadline and is_undated and not (errors or is_subtask or has_subtasks):
        return [DateMatch(0, 0, "due", None, _MISSING_DATE_ERROR)]
    return errors


def _get_priority(row: Row, markers: Markers, section_priority: Priority) -> Priority:
    """Return the priority that the item's own markers give it. A Today heading takes precedence over them."""
    own_priority = Priority.NOW if row.is_in_progress else markers.priority
    return section_priority if own_priority is None or section_priority == Priority.TODAY else own_priority


def _compute_text_key(note: Note, text: str, item_type: type[NoteItem]) -> str:
    """Hash the words of `text` other than its dates and their cue words, so that a new date keeps the loop's id."""
    date_matches = note.find_dates(text, DEFAULT_DATE_ROLES.get(item_type, ""))
    return compute_key("loop", *tokenize_text(remove_dates(text, date_matches)))


def _remove_due_date(text: str, dates: _ItemDates, item_type: type[NoteItem]) -> str:
    """Return `text` without the phrase that only states the item's due date, which the briefing formats itself."""
    for match in reversed(dates.text_matches):
        if match.date and match.date == dates.get_date("due"):
            if match.role == "due":
                return remove_due_phrase(text, match)
            if item_type is Deadline and not match.role and is_date_stamp(text, match):
                return remove_phrase(text, match.start, match.end)
    return text


def _split_title(markdown: str, text: str) -> tuple[str, str]:
    """Split `text` into a title and a detail, at " -- " or after the bold words that open `markdown`."""
    title, *details = text.split(" -- ")
    bold_match = re.match(r"\*\*([^*]+)\*\*:? (?=[A-Z(])", markdown)
    if bold_match and title.startswith(prefix := strip_markup(bold_match[1])) and len(title) > len(prefix):
        title, details = prefix, [title[len(prefix) :].lstrip(": "), *details]
    return title, "; ".join(details)


@dataclass
class _ItemDates:
    text_matches: list[DateMatch]  # The dates in the item's own text.
    matches: list[DateMatch]  # Those with a role, from markers, text and details, in order of precedence.

    def get_date(self, role: DateRole) -> date | None:
        return next((match.date for match in self.matches if match.role == role), None)


def _read_item_dates(
    note: Note, markdown: str, text: str, details: list[str], markers: Markers, item_type: type[NoteItem]
) -> _ItemDates:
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
    return _ItemDates(text_matches, [*marked, *written])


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
