"""Renders a `Document` as HTML. The templates escape every value."""

import base64
import hashlib
import re
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal, assert_never

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from morning.briefing.render.document import Code, Document, Link, LocationSpan, Span, Strong, format_location
from morning.briefing.render.timeline_layout import compute_timeline_layout
from morning.core.locations import FileLocation, UrlLocation
from morning.core.text import format_count
from morning.core.time import format_date
from morning.system.files import read_text

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")

_WEB_URL = re.compile(r"https?://", re.IGNORECASE)
_COMMAND_PREFIXES = ("morning ", "claude ", "git ", "gh ")


def render_page(document: Document, workspace: Path, day: date, markdown_fingerprint: str) -> str:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        convert_span=partial(convert_span, workspace=workspace),
        compute_timeline_layout=compute_timeline_layout,
        compute_csp_hash=_compute_csp_hash,
        format_count=format_count,
        format_date=partial(format_date, today=day),
    )
    return environment.get_template("page.html").render(
        document=document,
        day=day,
        markdown_fingerprint=markdown_fingerprint,
        stylesheet=read_text(_TEMPLATE_DIRECTORY / "page.css"),
        script=read_text(_TEMPLATE_DIRECTORY / "copy_buttons.js"),
    )


def _compute_csp_hash(source: str) -> str:
    # A browser hashes the element's text after it has normalised line endings.
    digest = hashlib.sha256(source.replace("\r\n", "\n").encode()).digest()
    return f"sha256-{base64.b64encode(digest).decode()}"


@dataclass(frozen=True)
class PageSpan:
    kind: Literal["text", "strong", "code", "inline_command", "block_command"]
    text: str
    href: str = ""


def convert_span(span: Span, workspace: Path) -> PageSpan:
    match span:
        case str():
            return PageSpan("text", span)
        case Strong(text):
            return PageSpan("strong", text)
        case Code(text):
            return PageSpan("inline_command" if text.startswith(_COMMAND_PREFIXES) else "code", text)
        case Link(text, target):
            return PageSpan("text", text, Path(target).as_uri() if target.startswith("/") else _filter_web_url(target))
        case LocationSpan(FileLocation(path) as location):
            return PageSpan("code", format_location(location, workspace), (workspace / path).as_uri())
        case LocationSpan(UrlLocation(url)):
            return PageSpan("code", url, _filter_web_url(url))
        case LocationSpan(location):
            return PageSpan("block_command", format_location(location, workspace))
        case _:
            assert_never(span)


def _filter_web_url(url: str) -> str:
    """Return `url` if its scheme is http or https, and otherwise ""."""
    return url if _WEB_URL.match(url) else ""
