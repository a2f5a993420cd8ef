"""Renders a `Document` as HTML. The templates escape every value."""

import base64
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal, assert_never
from urllib.parse import quote

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined

from morning.briefing.render.document import (
    MAX_EXPANDED_COUNT,
    Code,
    Document,
    Link,
    LocationSpan,
    Span,
    Spans,
    Strong,
    format_location,
)
from morning.briefing.render.timeline_layout import compute_timeline_layout
from morning.core.facts import Meeting
from morning.core.locations import FileLocation, UrlLocation
from morning.core.paths import get_state_path
from morning.core.text import format_count
from morning.core.time import format_date
from morning.system.files import create_private_directory, read_text

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")

_WEB_URL = re.compile(r"https?://", re.IGNORECASE)
_COMMAND_PREFIXES = ("morning ", "claude ", "git ", "gh ")


@dataclass(frozen=True, kw_only=True)
class Page:
    document: Document
    workspace: Path
    directory: Path  # That the page is written to.
    written_at: datetime
    markdown_fingerprint: str = ""
    focus_ids: Sequence[str] = ()  # In the order of the Markdown, whose positions `morning done 1` refers to.
    cards: Mapping[str, Mapping[str, list[Spans]]] = frozendict()  # The rows of each workstream, by its id.


def render_page(page: Page) -> str:
    today = page.written_at.date()
    create_private_directory(cache_directory := Path(get_state_path("templates")))
    environment = Environment(
        bytecode_cache=FileSystemBytecodeCache(str(cache_directory)),  # Compiling is a quarter of `morning done`.
        loader=FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        page=page,
        convert_span=partial(convert_span, page=page),
        compute_timeline_layout=compute_timeline_layout,
        compute_csp_hash=_compute_csp_hash,
        format_count=format_count,
        format_date=partial(format_date, today=today),
        max_expanded_count=MAX_EXPANDED_COUNT,
        next_meeting=_find_next_meeting(page),
    )
    return environment.get_template("page.html").render(
        document=page.document,
        day=today,
        stylesheet=read_text(_TEMPLATE_DIRECTORY / "page.css"),
        script=read_text(_TEMPLATE_DIRECTORY / "copy_buttons.js") + read_text(_TEMPLATE_DIRECTORY / "clock.js"),
    )


def _find_next_meeting(page: Page) -> Meeting | None:
    items = (*(*section.items, *section.hidden_items) for section in page.document.sections)
    meetings = (fact for item in items for fact in item.facts[:1] if isinstance(fact, Meeting) and not fact.is_all_day)
    return next((meeting for meeting in meetings if meeting.starts_at > page.written_at), None)


def _compute_csp_hash(source: str) -> str:
    # A browser hashes the element's text after it has normalised line endings.
    digest = hashlib.sha256(source.replace("\r\n", "\n").encode()).digest()
    return f"sha256-{base64.b64encode(digest).decode()}"


@dataclass(frozen=True)
class PageSpan:
    kind: Literal["text", "strong", "code", "inline_command", "block_command"]
    text: str
    href: str = ""


def convert_span(span: Span, page: Page) -> PageSpan:
    workspace = page.workspace
    match span:
        case str():
            return PageSpan("text", span)
        case Strong(text):
            return PageSpan("strong", text)
        case Code(text):
            return PageSpan("inline_command" if text.startswith(_COMMAND_PREFIXES) else "code", text)
        case Link(text, target):
            return PageSpan(
                "text", text, _build_file_url(Path(target), page) if target.startswith("/") else _filter_web_url(target)
            )
        case LocationSpan(FileLocation(path) as location):
            return PageSpan("code", format_location(location, workspace), _build_file_url(workspace / path, page))
        case LocationSpan(UrlLocation(url)):
            return PageSpan("code", url, _filter_web_url(url))
        case LocationSpan(location):
            return PageSpan("block_command", format_location(location, workspace))
        case _:
            assert_never(span)


def _build_file_url(path: Path, page: Page) -> str:
    """Return a URL that is relative within the workspace, so that it works in a copy on another device."""
    is_inside = path.is_relative_to(page.workspace) and page.directory.is_relative_to(page.workspace)
    return quote(os.path.relpath(path, page.directory)) if is_inside else path.as_uri()


def _filter_web_url(url: str) -> str:
    """Return `url` if its scheme is http or https, and otherwise ""."""
    return url if _WEB_URL.match(url) else ""
