"""Renders a `Document` as Markdown in which no text can add structure."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, assert_never
from urllib.parse import quote

from morning.briefing.render.document import (
    Code,
    Document,
    Item,
    Link,
    LocationSpan,
    Section,
    Spans,
    Strong,
    format_location,
)

_MARKUP = re.compile(
    r"[\\*`\[\]<]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|([~=%$])(?=\1)|(?<=([~=%$]))\2|^[#>+~=|-]|(?<!\S)#(?=#*$)|!$"
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


class MarkdownBlock(NamedTuple):
    text: str  # With its trailing line breaks.
    item_id: str = ""


def render_markdown(document: Document, workspace: Path) -> str:
    """Return `document` as Markdown. File locations inside `workspace` are printed relative to it."""
    return "".join(block.text for block in render_blocks(document, workspace)).rstrip("\n") + "\n"


def render_blocks(document: Document, workspace: Path) -> Iterator[MarkdownBlock]:
    """Yield the Markdown of `document` in parts, so that the part for one item can be left out."""
    yield MarkdownBlock(f"# {escape_markdown(document.title)}\n\n")
    for paragraph in document.intro:
        yield MarkdownBlock(f"{render_spans(paragraph, workspace)}\n\n")
    for section in document.sections:
        if not section.is_empty:
            yield from _render_section(section, workspace)


def _render_section(section: Section, workspace: Path) -> Iterator[MarkdownBlock]:
    yield MarkdownBlock(f"## {escape_markdown(section.title)}\n\n")
    if section.intro:
        yield MarkdownBlock(f"{escape_markdown(section.intro)}\n\n")
    for item in section.items:
        yield MarkdownBlock(_render_list_item(item, workspace), item.item_id)
    if section.items:
        yield MarkdownBlock("\n")
    if overflow := section.overflow:
        yield MarkdownBlock(f"{render_spans(overflow, workspace)}\n\n")
    for note in section.notes:
        yield MarkdownBlock(f"{render_spans(note.spans, workspace)}\n\n", note.item_id)


def _render_list_item(item: Item, workspace: Path) -> str:
    checkbox = "[ ] " if item.has_checkbox else ""
    item_id = f" ({format_code_span(item.trailing_id)})" if item.trailing_id else ""
    lines = [f"- {checkbox}{render_spans(item.spans, workspace)}{item_id}"]
    lines += [f"  > {escape_markdown(item.quote)}"] if item.quote else []
    lines += [f"  - {render_spans(detail, workspace)}" for detail in item.details]
    lines += [f"  - {len(item.hidden_details)} more: `morning facts`."] if item.hidden_details else []
    return "\n".join(lines) + "\n"


def render_spans(spans: Spans, workspace: Path) -> str:
    parts = []
    # Adjacent strings are escaped together, because markup could form across their boundary.
    for is_text, group in groupby(spans, key=lambda span: isinstance(span, str)):
        if is_text:
            parts.append(escape_markdown("".join(map(str, group))))
        else:
            parts += [_render_span(span, workspace) for span in group if not isinstance(span, str)]
    return "".join(parts).strip()


def _render_span(span: Strong | Code | Link | LocationSpan, workspace: Path) -> str:
    match span:
        case Strong(text):
            return f"**{escape_markdown(text)}**"
        case Code(text):
            return format_code_span(text)
        case Link(text, target):
            return format_link(text, target)
        case LocationSpan(location):
            return format_code_span(format_location(location, workspace))
        case _:
            assert_never(span)


def escape_markdown(text: str) -> str:
    """Return `text` on one line, escaped so that any Markdown renderer shows it literally."""
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", text)))


def format_code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def format_link(text: str, target: str) -> str:
    escaped_target = re.sub(r"[\s()<>\[\]\\`\"]", lambda match: quote(match[0]), target)
    return f"[{escape_markdown(text)}]({escaped_target})"
