"""A parsed feed, independent of its format, and the conversion of its text and dates."""

import html
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

lazy from dateutil import parser as date_parser

from morning.core.errors import MorningError
from morning.core.text import collapse_whitespace

MAX_RECENT_ENTRIES = 20_000
MAX_TITLE_LENGTH = 2000
_FALLBACK_TITLE_LENGTH = 100
_MAX_HTML_LENGTH = 4000
_MAX_DATE_LENGTH = 100

_YEAR = re.compile(r"(?<![\d+])(?<! -)(?:19|20)\d\d(?!\d)")  # Not a UTC offset.
# A closing tag, an attribute, a comment, a tag that needs no closing tag, or a tag at the start.
_HTML_EVIDENCE = re.compile(r"</[A-Za-z][\w:-]*>|<\w+\s[^<>=]*=[\"'\w]|<!--|<(?:br|BR|hr|p|li) ?/?>|^\s*<[A-Za-z]")
# A capitalised name directly after a word is a type argument, as in `Vec<String>`.
_HTML_TAG = re.compile(r"(?!(?<=\w)<[A-Z][a-z])</?[A-Za-z][^<>]*(?:>|\Z)")


@dataclass(frozen=True)
class FeedEntry:
    title: str
    link: str
    body: str  # HTML.
    published_at: float | None
    date_text: str = ""  # As written in the feed.

    @property
    def published_before(self) -> float | None:
        """The end of the year in `date_text`, which bounds a date that cannot be parsed. None if it has no year."""
        year = _YEAR.search(self.date_text)
        return datetime(int(year[0]) + 1, 1, 1, tzinfo=UTC).timestamp() if year else None


@dataclass(frozen=True)
class Feed:
    title: str
    entries: list[FeedEntry]


def build_entry(title: str, link: str, body: str, date_text: str, published_at: float | None = None) -> FeedEntry:
    """Return an entry. `title` defaults to the start of `body`, and `published_at` to the time in `date_text`."""
    date_text = date_text[:_MAX_DATE_LENGTH].strip()
    title = title or convert_html_to_text(body)[:_FALLBACK_TITLE_LENGTH]
    return FeedEntry(title, link, body, _parse_date(date_text) if published_at is None else published_at, date_text)


def _parse_date(text: str) -> float | None:
    """Return the timestamp of an ISO 8601 date, or of one with a year and an English month name; otherwise None."""
    with suppress(ValueError, OverflowError):
        parsed = datetime.fromisoformat(text)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    year = _YEAR.search(text)
    if year and any(date_parser.parserinfo().month(word) for word in re.findall(r"[A-Za-z]+", text)):
        with suppress(ValueError, OverflowError):
            parsed = date_parser.parse(text, default=datetime(int(year[0]), 1, 1), ignoretz=True)
            return parsed.replace(tzinfo=UTC).timestamp()
    return None


def validate_entry_count(recent_count: int) -> None:
    if recent_count > MAX_RECENT_ENTRIES:
        raise MorningError(f"The feed exceeds the limit of {MAX_RECENT_ENTRIES:,} recent entries.")


def escape_unless_html(text: str) -> str:
    """Return `text`, which may be HTML or plain text, as HTML. Character references are decoded in both cases."""
    return text if _HTML_EVIDENCE.search(text[:_MAX_HTML_LENGTH]) else text.replace("<", "&lt;")


def convert_html_to_text(markup: str) -> str:
    """Return the visible text at the start of `markup`, as one line."""
    visible = re.sub(r"(?is)<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", "", markup[:_MAX_HTML_LENGTH])
    spaced = re.sub(r"(?i)</?(?:p|br|li|div|h\d|tr|td)\b[^<>]*>", " ", visible)
    return collapse_whitespace(html.unescape(_HTML_TAG.sub("", spaced)))
