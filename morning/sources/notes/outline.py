"""Parses Markdown, including common malformed variants, into sections and rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token

from morning.core.errors import MorningError
from morning.core.text import (
    collapse_whitespace,
    erase_matches,
    parse_word_list,
    remove_control_characters,
    tokenize_text,
)
from morning.privacy.redaction import redact_secrets
from morning.sources.notes.markers import Markers, has_task_marker

_MAX_NESTING_DEPTH = 40
_MAX_TOKEN_LEVEL = 2 * _MAX_NESTING_DEPTH + 1  # Each depth opens a list and an item.
_MAX_LINE_COUNT = 50_000
_MAX_ROW_LENGTH = 2000
_LABEL_LEVEL = 7  # A line such as "**Today:**" counts as a heading below level 6.

_FRONT_MATTER = re.compile(r"\A\s*--- *\n(?:(?:# .*)?\n)*[\w-]+:.*\n(?:(?:(?:[\w-]+:|[ \t-]|# ).*)?\n)*?--- *(?:\n|\Z)")
_FRONT_MATTER_FIELD = re.compile(r"(?m)^([\w-]+): *(.*)")
_OBSIDIAN_BLOCK_COMMENT = re.compile(r"(?ms)^%%[ \t]*$.*?^%%[ \t]*$")
_HTML_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
_NORMALIZATIONS = tuple(
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"^([ \t]*)(?:[•◦▪‣·●○–—→][ \t]*|[-*+](?=\[[ xX]?\])|-(?=[^\W\d])|(?=\[[ xX]\] |[☐☑☒✅]))", r"\1- "),
        (r"^(#{2,6})(?=[^\s#])", r"\1 "),
        (r"^[ \t]*</?(?:details|summary|div)\b.*", ""),  # Otherwise a list after the tag is parsed as HTML.
    )
)
_CHECKBOX = re.compile(r"\[(?P<box>[^\]]?)\](?![(\[])\s*|(?P<sign>[☐☑☒✅✔✓])\ufe0f?\s*|(?P<word>TODO|DONE):? ")
_CHECKED_MARKS = frozenset({"x", "X", "-", "DONE", *"☑☒✅✔✓"})
_DONE_TAG = re.compile(r"✅ ?(?:$|\d{4}-)|@done\b|\((?:done|DONE)\)$")
_STRIKETHROUGH = re.compile(
    r"[*_]{0,2}(?:~~[^~]+~~|<(?:s|del)>[^<]+</\w+>)[*_]{0,2}\s*(?:$|[-–—(:✅]|done\b)", re.IGNORECASE
)
_IGNORED_SPAN = re.compile(r"<!--.*?(?:-->|$)|%%.*?%%|~~[^~]*~~")
_LABEL = re.compile(r"(?:\*\*[^*]{1,60}\*\*:?|__[^_]{1,60}__:?|[^:.]{1,40}:)")
_PLACEHOLDER = re.compile(
    r"\W*(none|nothing|n/a|no (open items|commitments|decisions))( yet| today| made)?\W*", re.IGNORECASE
)
# A slot of a template. Brackets that hold a digit, as "[API-12]" does, or that are a link, are not one.
_TEMPLATE_SLOT = re.compile(
    r"(?i)\b(?:yyyy[-/.]mm[-/.]dd|(?:dd|mm)[-/.](?:dd|mm)[-/.]yyyy)\b|\{\{[^{}]*\}\}|<%[^%]*%>|\{[^{}\d]*\}"
    r"|<[^<>:@\d]*>|(?<!\[)\[[^\[\]\d]*\](?![(\]])"
)
_TEMPLATE_LABELS = parse_word_list("added asked by date due for from on owner revisit sent since status to")


@dataclass
class Row:
    """A list item, a table row or a line of a paragraph."""

    line: int
    text: str = ""
    is_list_item: bool = False  # Also true for a table row.
    has_checkbox: bool = False  # Or another marker that makes it a task.
    is_checked: bool = False
    cells: dict[str, str] = field(default_factory=dict)  # By lower-case column name.
    children: list[Row] = field(default_factory=list)
    parent: Row | None = field(default=None, repr=False, compare=False)
    is_in_progress: bool = False
    markers: Markers | None = None  # Those that its reader has already removed from `text`.
    # Set by a reader that has cut words from `text`. Keys and nesting follow `text`; the title and dates follow this.
    full_text: str = ""


@dataclass
class Section:
    """The rows under one heading."""

    line: int
    headings: list[str]  # Outermost first.
    rows: list[Row] = field(default_factory=list)
    level: int = 0  # Of its own heading.


def normalize_text(text: str) -> str:
    """Return `text` with LF line endings and no control characters. Raise `MorningError` if it has too many lines."""
    text = re.sub(r"\r\n?", "\n", remove_control_characters(text)).replace("\xa0", " ")
    if text.count("\n") > _MAX_LINE_COUNT:
        raise MorningError(
            f"The file exceeds the limit of {_MAX_LINE_COUNT:,} lines.", "Split it, or archive its old part."
        )
    return text


def sanitize_row_text(text: str) -> str:
    # Redacted before `run_source` does it, because splitting a row can separate a password from its label.
    return redact_secrets(text[:_MAX_ROW_LENGTH])


def parse_front_matter(text: str) -> dict[str, str]:
    """Return the top-level scalar fields of the front matter of `text`, by lower-case name."""
    match = _FRONT_MATTER.match(normalize_text(text))
    fields = _FRONT_MATTER_FIELD.findall(match[0]) if match else []
    return {name.lower(): sanitize_row_text(value).strip("\"' \t") for name, value in fields}


def parse_outline(text: str) -> list[Section]:
    """Return the sections of the Markdown `text`. The first holds the rows before any heading."""
    text = normalize_text(text)
    text = erase_matches(_OBSIDIAN_BLOCK_COMMENT, erase_matches(_FRONT_MATTER, text))
    for pattern, replacement in _NORMALIZATIONS:
        text = pattern.sub(replacement, text)
    builder = _OutlineBuilder()
    for token in _create_parser().parse(text):
        builder.add_token(token)
    return builder.sections


def count_title_headings(sections: list[Section]) -> int:
    """Return 1 if the first heading is the only one of level 1, and so is the note's title. Otherwise return 0."""
    return int([index for index, section in enumerate(sections) if section.level == 1] == [1])


def strip_markup(text: str) -> str:
    """Return `text` without emphasis, link syntax and backslash escapes."""
    text = re.sub(r"!?\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]|!?\[([^\[\]]*)\]\([^()]*\)", r"\1\2", text)
    text = re.sub(r"(?<![\w\\])(\*{1,3}|_{1,3})(?=\S)([^*]{1,300}?)(?<=\S)\1(?!\w)", r"\2", text).replace("**", "")
    text = re.sub(r"(?<!\S)==(?=\S)([^=]{1,300})(?<=\S)==(?!\w)", r"\1", text)
    return collapse_whitespace(re.sub(r"\\(?=[^\w\s]|_)|<br ?/?>", lambda match: "" if match[0] == "\\" else " ", text))


def find_checkbox_rows(rows: list[Row]) -> Iterator[Row]:
    """Yield the outermost rows with a checkbox among `rows` and their descendants."""
    for row in rows:
        if row.has_checkbox:
            yield row
        else:
            yield from find_checkbox_rows(row.children)


def is_placeholder(text: str) -> bool:
    """Return whether `text` only says that a section is empty, as "None yet" does, or is an unfilled template."""
    remainder, slot_count = _TEMPLATE_SLOT.subn(" ", text)
    return bool(_PLACEHOLDER.fullmatch(text) or (slot_count and _TEMPLATE_LABELS.issuperset(tokenize_text(remainder))))


@cache
def _create_parser() -> MarkdownIt:
    # Inline parsing is most of the cost and is not needed. In notes, indented text is a list and not a code block.
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_TOKEN_LEVEL + 3}).enable("table").disable(["inline", "code"])
    parser.parse("text")  # The rule cache is built on first use, which is not thread-safe.
    return parser


class _OutlineBuilder:
    def __init__(self) -> None:
        self.sections = [Section(1, [])]
        self._heading_levels: list[int] = []
        self._item_stack: list[Row] = []
        self._columns: list[str] = []
        self._cells: list[str] = []
        self._table_row_line = 0
        self._previous_token = Token("", "", 0)

    def add_token(self, token: Token) -> None:
        line = token.map[0] + 1 if token.map else 0
        if token.level > _MAX_TOKEN_LEVEL:
            raise MorningError(
                f"The list at line {line} is nested past the limit of {_MAX_NESTING_DEPTH} levels.", "Flatten it."
            )
        match token.type:
            case "list_item_open":
                row = Row(line, is_list_item=True, parent=self._item_stack[-1] if self._item_stack else None)
                (self._item_stack[-1].children if self._item_stack else self.sections[-1].rows).append(row)
                self._item_stack.append(row)
            case "list_item_close":
                self._item_stack.pop()
            case "table_open":
                self._columns = []
            case "tr_open":
                self._cells, self._table_row_line = [], line
            case "tr_close":
                self._add_table_row()
            case "inline":
                self._add_inline_content(erase_matches(_HTML_COMMENT, token.content), line)
        self._previous_token = token

    def _add_inline_content(self, content: str, line: int) -> None:
        if self._previous_token.type == "heading_open" and not self._item_stack:
            self._add_heading(content, int(self._previous_token.tag[1]), line)
        elif self._previous_token.type in ("th_open", "td_open"):
            self._cells.append(content.strip()[:_MAX_ROW_LENGTH])
        else:
            self._add_paragraph(content, line)

    def _add_paragraph(self, content: str, first_line: int) -> None:
        item = self._item_stack[-1] if self._item_stack else None
        for line, text in enumerate(map(str.strip, content.split("\n")), start=first_line):
            if item and not item.text and not item.has_checkbox:
                _populate_row(item, text)
                item.has_checkbox |= has_task_marker(item.text)
            elif _LABEL.fullmatch(text) and (not item or line > first_line):
                # CommonMark parses a label directly below a list as a continuation of the last item.
                self._add_heading(text, _LABEL_LEVEL, line)
                item = None
            elif text:
                if item and text.startswith(("DEADLINE:", "SCHEDULED:")):
                    item.has_checkbox |= has_task_marker(text)
                (item.children if item else self.sections[-1].rows).append(_populate_row(Row(line, parent=item), text))

    def _add_heading(self, text: str, level: int, line: int) -> None:
        outer_levels = [outer_level for outer_level in self._heading_levels if outer_level < level]
        heading = strip_markup(sanitize_row_text(text)).rstrip(":")
        self._heading_levels = [*outer_levels, level]
        self.sections.append(Section(line, [*self.sections[-1].headings[: len(outer_levels)], heading], level=level))

    def _add_table_row(self) -> None:
        if not self._columns:
            self._columns = [strip_markup(cell).lower() for cell in self._cells]
            return
        row = Row(self._table_row_line, is_list_item=True)
        for index, (column, text) in enumerate(zip(self._columns, self._cells, strict=False)):
            cell = _populate_row(Row(row.line), text)
            row.has_checkbox |= cell.has_checkbox
            row.is_checked |= cell.is_checked
            if cell.text.strip("-–— "):
                row.cells[column or str(index)] = cell.text
        if row.cells:
            self.sections[-1].rows.append(row)


def _populate_row(row: Row, text: str) -> Row:
    """Set the text and checkbox state of `row` from the Markdown `text`, and return `row`."""
    text = sanitize_row_text(text)
    if checkbox := _CHECKBOX.match(text):
        row.has_checkbox, text = True, text[checkbox.end() :]
        row.is_checked = (checkbox["box"] or checkbox["sign"] or checkbox["word"]) in _CHECKED_MARKS
        row.is_in_progress = checkbox["box"] == "/"
    if _STRIKETHROUGH.match(text):
        row.is_checked, text = True, re.sub(r"~~|</?(?:s|del)>", "", text)
    row.is_checked |= bool(_DONE_TAG.search(text))
    row.text = _IGNORED_SPAN.sub("", text).strip()
    return row
