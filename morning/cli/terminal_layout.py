"""Wraps spans to the terminal's width, and pages the result. All text is sanitised here."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import assert_never
from urllib.parse import quote

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from morning.briefing.render.document import Code, Link, LocationSpan, Span, Strong, format_location
from morning.cli.output import create_console, print_paged
from morning.privacy.sanitization import sanitize_line

_MAX_LINE_WIDTH = 110  # Longer lines of prose are hard to read.
_WEB_URL = re.compile(r"https?://", re.IGNORECASE)
_URL_SAFE_CHARACTERS = "%/:?#[]@!$&'()*+,;="


class TerminalPage:
    """Accumulates styled lines. A command or path is never split: if it is too long, the terminal soft-wraps it."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._width = min(create_console().width, _MAX_LINE_WIDTH)
        self._lines: list[Text] = []

    def add_blank_line(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append(Text())

    def add_heading(self, title: str) -> None:
        self.add_blank_line()
        self.add_paragraph((title,), style="bold magenta")

    def add_paragraph(
        self,
        spans: Iterable[Span],
        *,
        prefix: str = "",
        prefix_style: str = "dim",
        style: str = "",
        repeat_prefix: bool = False,
    ) -> None:
        """Append `spans` after `prefix`. Continuation lines are indented by the width of `prefix`."""
        prefix = sanitize_line(prefix)
        indent = cell_len(prefix)
        for index, line in enumerate(_wrap_words(self._split_words(spans), self._width - indent)):
            line.stylize_before(style)
            self._lines.append(
                Text.assemble((prefix if repeat_prefix or not index else " " * indent, prefix_style), line)
            )

    def print_lines(self) -> None:
        print_paged(Text("\n").join(self._lines), soft_wrap=True)

    def _split_words(self, spans: Iterable[Span]) -> Iterator[Text]:
        """Yield the unbreakable parts of `spans`. Punctuation stays attached to the span that it touches."""
        word = Text()
        for span in spans:
            raw_text, style = self._style_span(span)
            text = sanitize_line(raw_text)
            for index, part in enumerate([text] if isinstance(span, Code) else text.split(" ")):
                if index and word:
                    yield word
                    word = Text()
                word.append(part, style)
        if word:
            yield word

    def _style_span(self, span: Span) -> tuple[str, Style]:
        match span:
            case str():
                return span, Style.null()
            case Strong(text):
                return text, Style(bold=True)
            case Code(text):
                return text, self._build_code_style(text)
            case Link(text, target):
                return text, _build_link_style(target)
            case LocationSpan(location):
                return self._style_span(Code(format_location(location, self._workspace)))
            case _:
                assert_never(span)

    def _build_code_style(self, text: str) -> Style:
        """Return a hyperlink if `text` is a URL or an existing file, with or without a line number."""
        if _WEB_URL.match(text):
            return _build_link_style(text)
        path = os.path.join(self._workspace, os.path.expanduser(re.sub(r":\d+$", "", text)))
        return _build_link_style(path) if os.path.isfile(path) else Style(color="cyan")


def _build_link_style(target: str) -> Style:
    """Return a hyperlink for an absolute path or an HTTP URL. Percent-encoding keeps `target` inside the sequence."""
    if target.startswith("/"):
        return Style(underline=True, link=f"file:///{quote(target.lstrip('/'), errors='replace')}")
    if _WEB_URL.match(target):
        return Style(underline=True, link=quote(target, _URL_SAFE_CHARACTERS, errors="replace"))
    return Style.null()


def _wrap_words(words: Iterable[Text], width: int) -> Iterator[Text]:
    line = Text()
    for word in words:
        if line and line.cell_len + 1 + word.cell_len > width:
            yield line
            line = Text()
        if line:
            # A space inside a link takes the link's style, so that the link is one clickable range.
            last_span = line.spans[-1] if line.spans and line.spans[-1].end == len(line) else None
            is_same_span = last_span and word.spans and word.spans[0].style is last_span.style
            line.append(" ", last_span.style if last_span and is_same_span else None)
        line.append_text(word)
    yield line
