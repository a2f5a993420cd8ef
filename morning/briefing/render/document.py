"""The structure of a briefing, independent of its output format. Text here is unescaped: only renderers escape."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from string.templatelib import Template
from typing import Literal, assert_never

from morning.briefing.render.figures import ActivityChart, Timeline
from morning.core.facts import Fact
from morning.core.locations import (
    CommandLocation,
    DirectoryLocation,
    FileLocation,
    GitStatusLocation,
    Location,
    SessionLocation,
    UrlLocation,
    format_path,
)
from morning.core.paths import quote_path
from morning.core.text import collapse_whitespace, terminate_sentence, truncate_text
from morning.privacy.sanitization import sanitize_line
lazy from morning.sessions.resume import format_resume_command

MAX_EXPANDED_COUNT = 500  # The page lists no more in one collapsed list.


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Link:
    text: str
    target: str  # A URL or an absolute path.


@dataclass(frozen=True)
class LocationSpan:
    location: Location


type Span = str | Strong | Code | Link | LocationSpan
type Spans = tuple[Span, ...]


class DisplayPriority(IntEnum):
    """When the document is too long, items with the lowest value are hidden first."""

    LOW = 0
    NORMAL = 1
    HIGH = 2
    URGENT = 3
    REQUIRED = 4


@dataclass(frozen=True)
class Expansion:
    """What an item only counts. The page has it in a collapsed list."""

    label: str
    items: Sequence[Item]
    replaces_text: bool = False  # The item's own text only points to a command, so the page omits it.


@dataclass(frozen=True)
class Item:
    spans: Spans
    priority: DisplayPriority = DisplayPriority.NORMAL
    facts: Sequence[Fact] = ()  # What it shows or counts.
    notice_keys: Sequence[str] = ()  # Recorded as shown once it is published, so that it is not repeated.
    details: Sequence[Spans] = ()  # Nested lines.
    quote: str = ""  # The source's own words, shown above `details`.
    item_id: str = ""  # The id that `done` takes, if the whole item is about one thing.
    has_checkbox: bool = False
    hidden_details: Sequence[Spans] = ()  # Further nested lines, which only the page has.
    expansion: Expansion | None = None

    @property
    def trailing_id(self) -> str:
        """The id to print after `spans`, unless they already have it in a command."""
        has_id = any(isinstance(span, Code) and span.text.endswith(f" {self.item_id}") for span in self.spans)
        return "" if has_id else self.item_id


type SectionRole = Literal["focus", "calendar", "activity", "review", "problems", "other"]
type OverflowFormatter = Callable[[list[Item]], Spans]


def format_fact_overflow(hidden_items: list[Item]) -> Spans:
    return build_spans(t"{len(hidden_items)} more: {Code('morning facts')}.")


def format_open_item_overflow(hidden_items: list[Item]) -> Spans:
    return build_spans(t"{sum(len(item.facts) for item in hidden_items)} more: {Code('morning loops')}.")


@dataclass
class Section:
    title: str
    items: list[Item]
    max_items: int = 5
    intro: str = ""
    notes: list[Item] = field(default_factory=list)  # Paragraphs below the list.
    format_overflow: OverflowFormatter = format_fact_overflow
    hidden_items: list[Item] = field(default_factory=list)
    role: SectionRole = "other"  # Selects its layout on the page. A title cannot, because users name sections too.
    noun: str = "item"  # What one of its items is, for the label of `hidden_items` on the page.

    @property
    def visible_items(self) -> list[Item]:
        return [*self.items, *self.notes]

    @property
    def overflow(self) -> Spans:
        return self.format_overflow(self.hidden_items) if self.hidden_items else ()

    @property
    def is_empty(self) -> bool:
        return not (self.items or self.notes or self.hidden_items)


@dataclass
class Document:
    title: str
    intro: list[Spans]
    sections: list[Section]
    timeline: Timeline | None = None
    activity_chart: ActivityChart | None = None


def build_count_note(
    label: str, command: str, items: Sequence[Item], priority: DisplayPriority, notice_keys: Sequence[str] = ()
) -> Item:
    """Return a note that counts `items` as `label`, and points to the `command` that lists them."""
    spans = (f"{label}: ", Code(command), ".")
    return Item(spans, priority, notice_keys=notice_keys, expansion=Expansion(label, items, replaces_text=True))


def build_spans(template: Template) -> Spans:
    """Return the spans of `template`. An interpolated span or tuple of spans is kept, and any other value is text."""
    spans: list[Span] = []
    for part in template:
        if isinstance(part, str):
            spans.append(part)
        elif isinstance(part.value, tuple):
            spans += part.value
        elif isinstance(part.value, Strong | Code | Link | LocationSpan):
            spans.append(part.value)
        else:
            spans.append(format(part.value, part.format_spec))
    return tuple(filter(None, spans))


def join_spans(separator: str, parts: Iterable[Spans]) -> Spans:
    """Concatenate the non-empty `parts` with `separator` between them."""
    return tuple(*(separator, *part) for part in parts if part)[1:]


def format_plain_text(spans: Spans) -> str:
    texts = (span if isinstance(span, str) else span.text for span in spans if not isinstance(span, LocationSpan))
    return collapse_whitespace(sanitize_line("".join(texts)))


def shorten_text(text: str, max_length: int = 200) -> str:
    """Prepare `text` for display. Backticks are dropped, because escaped ones are hard to read."""
    return truncate_text(collapse_whitespace(text.replace("`", "")), max_length)


def shorten_name(text: str, max_length: int) -> str:
    """Like `shorten_text`, without a final full stop, for use inside a sentence."""
    return shorten_text(text, max_length).rstrip(".")


def shorten_sentence(text: str, max_length: int) -> str:
    return terminate_sentence(shorten_text(text, max_length))


def truncate_to_budget(document: Document, fits_budget: Callable[[Document], bool]) -> None:
    """Move items of `document` to their section's `hidden_items` until `fits_budget` accepts it."""
    for section in document.sections:
        section.hidden_items += section.items[section.max_items :]
        del section.items[section.max_items :]
    while not fits_budget(document) and (candidates := list(_list_visible_groups(document))):
        # At equal priority the longest list is cut, so that each section keeps its first item longest.
        items, section = min(reversed(candidates), key=lambda pair: (pair[0][-1].priority, -len(pair[0])))
        section.hidden_items.insert(0, items.pop())


def _list_visible_groups(document: Document) -> Iterator[tuple[list[Item], Section]]:
    return ((items, section) for section in document.sections for items in (section.notes, section.items) if items)


def format_location(location: Location | None, workspace: Path) -> str:
    """Return `location` as plain text: a path and line, a URL, or a shell command."""
    match location:
        case None:
            return ""
        case FileLocation(path, line):
            return f"{format_path(path, workspace)}:{line}" if line else format_path(path, workspace)
        case UrlLocation(url):
            return url
        case DirectoryLocation(directory):
            return f"cd {quote_path(directory)}"
        case GitStatusLocation(directory):
            return f"git -C {quote_path(directory)} status"
        case SessionLocation():
            return format_resume_command(location)
        case CommandLocation(argv):
            return shlex.join(argv)
        case _:
            assert_never(location)
