"""Reads the subscriptions in an OPML file."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

from morning.core.errors import READ_ERRORS, UsageError, wrap_error
from morning.core.urls import sanitize_web_url
from morning.privacy.sanitization import sanitize_prose
from morning.privacy.url_tokens import format_url_label
from morning.sources.news.parser import transcode_to_utf8
from morning.system.files import read_bytes

_MAX_NAME_LENGTH = 80


@dataclass
class OpmlFeeds:
    urls: list[str] = field(default_factory=list)
    skip_reasons: list[str] = field(default_factory=list)  # Each names an outline, and why it is not in `urls`.


class _OutlineCollector(HTMLParser):
    """Collects each outline except categories. An HTML parser, because exported OPML is often invalid XML."""

    def __init__(self) -> None:
        super().__init__()
        self.outlines: list[dict[str, str]] = []
        self._is_in_outline = False  # True from a start tag to the next end tag.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "outline":
            if self._is_in_outline and not self.outlines[-1].get("xmlurl"):
                self.outlines.pop()
            self.outlines.append({name: (value or "").strip() for name, value in attrs})
            self._is_in_outline = True

    def handle_endtag(self, tag: str) -> None:
        self._is_in_outline = False


def read_opml(path: Path) -> OpmlFeeds:
    """Return the distinct feed URLs in the OPML file `path`, without fetching them, and what was skipped."""
    try:
        text = transcode_to_utf8(read_bytes(path)).decode(errors="replace")
    except FileNotFoundError as error:  # The hint from `wrap_error` would refer to the config.
        raise UsageError(f"Could not read {path}: There is no such file.") from error
    except READ_ERRORS as error:
        wrapped = wrap_error("read", path, error)
        raise UsageError(wrapped.message, wrapped.hint) from error
    collector = _OutlineCollector()
    collector.feed(text)
    if not any(outline.get("xmlurl") for outline in collector.outlines):
        raise UsageError(f"{path} lists no feeds.", "Export it from your reader as OPML.")
    feeds = _classify_outlines(collector.outlines)
    if not re.search(r"(?i)</(?:body|opml)", text):
        feeds.skip_reasons.append("the rest of the file: it is truncated, with no </opml>")
    return feeds


def _classify_outlines(outlines: list[dict[str, str]]) -> OpmlFeeds:
    urls, skip_reasons = dict[str, None](), []
    for outline in outlines:
        # Readers write a feed's URL as feed://HOST/PATH or as feed:URL.
        url = re.sub(r"(?i)^feed:(?=http)", "", re.sub(r"(?i)^feed://", "http://", outline.get("xmlurl", "")))
        if not url:
            reason = "it has no feed URL (xmlUrl)"
        elif not sanitize_web_url(url):
            reason = "only http and https addresses are fetched"
        elif url in urls:
            reason = "it is listed twice"
        else:
            urls[url] = None
            continue
        title = sanitize_prose(outline.get("text") or outline.get("title", ""), _MAX_NAME_LENGTH)
        label = sanitize_prose(format_url_label(url), _MAX_NAME_LENGTH) if url else ""
        name = f"{title} ({label})" if title and label else title or label or "an untitled outline"
        skip_reasons.append(f"{name}: {reason}")
    return OpmlFeeds(list(urls), skip_reasons)
