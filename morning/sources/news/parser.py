"""Parses RSS, Atom, and JSON Feed 1 and 1.1."""

import calendar
import html
import io
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_tz
from typing import Any
from urllib.parse import urljoin

import feedparser
from feedparser.encodings import convert_to_utf8

from morning.core.errors import MorningError
from morning.core.text import collapse_whitespace
from morning.core.urls import sanitize_web_url
from morning.sources.news.entries import (
    MAX_RECENT_ENTRIES,
    MAX_TITLE_LENGTH,
    Feed,
    FeedEntry,
    build_entry,
    convert_html_to_text,
    escape_unless_html,
    validate_entry_count,
)

_MAX_SECONDS_BEHIND_UTC = 12 * 3600
_XML_DECLARATION_BYTES = 100
_JSON_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")

# `ambiguous` matches markup from which feedparser may derive a date other than the one that `date` captures.
_ENTRY_TOKEN = re.compile(
    rb"<(?:(?P<skip>!\[CDATA\[|!--)|(?P<open>item|entry)[ \t\r\n>]|(?P<close>/item>|/entry>)"
    rb"|(?:pubDate|published|updated|dc:date)>(?P<date>[^<]{0,60})"
    rb"|(?P<ambiguous>source>|pubdate|issued|modified|dcterms:|atom:(?:pub|upd)"
    rb"|(?:pubDate|published|updated|dc:date)\s))"
)
# Unless the ampersand is escaped, feedparser reads "AT&T" as "AT&T;". Group 1 is a CDATA section, which is kept.
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[[^\]]*+(?:\](?!\]>)[^\]]*+)*+)|&(?!#?\w{1,32};)")
_OVERSIZED_ENTITY = re.compile(rb"<!ENTITY(?!\s+\w+\s+[\"'](?:&#\w{1,8};|[^&%\"']{0,16})[\"'])")


def parse_feed(
    data: bytes, url: str, content_type: str = "", oldest_time: float = 0, max_entries: int = MAX_RECENT_ENTRIES
) -> Feed:
    """Parse `data`, omitting entries dated before `oldest_time`. Those past the `max_entries` newest may be omitted."""
    try:
        if _JSON_OBJECT_START.match(data):
            feed = _parse_json_feed(data, url)
        else:
            feed = _parse_xml_feed(transcode_to_utf8(data, content_type), url, oldest_time, max_entries)
    except MorningError:
        raise
    except Exception as error:  # feedparser raises arbitrary exception types on malformed input.
        raise MorningError(f"The feed could not be parsed ({type(error).__name__}).") from None
    if not feed:
        raise MorningError("The response is not an RSS or Atom feed, or a JSON Feed; it may be a login page.")
    entries = [entry for entry in feed.entries if entry.published_at is None or entry.published_at >= oldest_time]
    validate_entry_count(len(entries))
    return Feed(feed.title, [entry for entry in entries if entry.title])


def _parse_xml_feed(data: bytes, url: str, oldest_time: float, max_entries: int) -> Feed | None:
    """Return the feed in the UTF-8 `data`, or None if it is another kind of document."""
    if _OVERSIZED_ENTITY.search(data):
        raise MorningError("The feed defines XML entities over the limit of 16 characters.")
    data = _BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", drop_old_entries(data, oldest_time, max_entries))
    # A stream, because feedparser opens bytes that look like a path. Its slow HTML sanitiser is off, because
    # only plain text is kept.
    parsed = feedparser.parse(io.BytesIO(data), sanitize_html=False, resolve_relative_uris=False)
    if not parsed.get("version"):
        return None
    is_atom = parsed.version.startswith("atom")
    return Feed(_extract_title(parsed.feed), [_convert_entry(entry, url, is_atom=is_atom) for entry in parsed.entries])


def transcode_to_utf8(data: bytes, content_type: str = "") -> bytes:
    """Return `data` as UTF-8. Its XML declaration is more reliable than `content_type`, so it takes precedence."""
    headers = {}
    if b"encoding" not in data[:_XML_DECLARATION_BYTES]:
        headers["content-type"] = f"application/xml;{content_type.partition(';')[2]}"
    transcoded: bytes = convert_to_utf8(headers, data, {})
    return transcoded


def _convert_entry(entry: feedparser.FeedParserDict, feed_url: str, *, is_atom: bool) -> FeedEntry:
    # `dict.get` bypasses feedparser's deprecated fallback from `updated_parsed` to `published_parsed`.
    published = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    date_text = entry.get("published") or dict.get(entry, "updated") or ""
    # For an entry with no links, feedparser returns its id as `link`. An id must not be resolved as a relative URL.
    link = entry.get("link", "")
    if entry.get("links") and link and "://" not in link:
        link = urljoin(feed_url, link)
    body, published_at = _extract_body(entry, is_atom=is_atom), calendar.timegm(published) if published else None
    return build_entry(_extract_title(entry), sanitize_web_url(link), body, date_text, published_at)


def _extract_body(entry: feedparser.FeedParserDict, *, is_atom: bool) -> str:
    """Return the summary or content of `entry` as HTML. Only Atom declares which of the two formats it is in."""
    candidates = (entry.get("summary_detail", {}), *entry.get("content", ()), {"value": entry.get("summary")})
    detail: dict[str, str] = next((candidate for candidate in candidates if candidate.get("value")), {})
    text = detail.get("value", "")
    if not is_atom or "type" not in detail:
        return escape_unless_html(text)
    return text if "html" in detail["type"] else html.escape(text, quote=False)


def _extract_title(node: feedparser.FeedParserDict) -> str:
    title = str(node.get("title", ""))[:MAX_TITLE_LENGTH]
    is_html = "html" in node.get("title_detail", {}).get("type", "")
    return convert_html_to_text(title) if is_html else collapse_whitespace(html.unescape(title))


def drop_old_entries(data: bytes, oldest_time: float, max_entries: int = MAX_RECENT_ENTRIES) -> bytes:
    """Remove from `data` the entries before `oldest_time`, and those past the `max_entries` newest.

    This saves parsing a feed's archive, which is most of it. An entry whose date is ambiguous is always kept.
    """
    dropped_spans, recent_spans, recent_count = [], [], 0
    for start, end, timestamps in _scan_entries(data):
        if timestamps and max(timestamps) < oldest_time - _MAX_SECONDS_BEHIND_UTC:
            dropped_spans.append((start, end))
            continue
        recent_count += 1
        validate_entry_count(recent_count)
        if timestamps:
            recent_spans.append((-min(timestamps), start, end))
    dropped_spans += [(start, end) for _, start, end in sorted(recent_spans)[max_entries:]]
    offsets = [0, *(offset for span in sorted(dropped_spans) for offset in span), len(data)]
    return b"".join(data[start:end] for start, end in zip(offsets[::2], offsets[1::2], strict=True))


def _scan_entries(data: bytes) -> Iterator[tuple[int, int, list[float]]]:
    """Yield the start offset, end offset and timestamps of each entry in `data`. If one is ambiguous, yield none."""
    offset, start, is_unambiguous, timestamps = 0, -1, False, list[float]()
    while token := _ENTRY_TOKEN.search(data, offset):
        offset = token.end()
        match token.lastgroup:
            case "skip":
                offset = data.find(b"-->" if token[0] == b"<!--" else b"]]>", offset)
                if offset < 0:
                    return
            case "open":
                is_unambiguous = start < 0  # False for an entry nested in another.
                start, timestamps = token.start(), []
            case "close":
                yield start, offset, timestamps if is_unambiguous else []
                start, is_unambiguous = -1, False
            case "date" if (timestamp := _parse_date_as_utc(token["date"])) is not None:
                timestamps.append(timestamp)
            case _:
                is_unambiguous = False


def _parse_date_as_utc(raw_date: bytes) -> float | None:
    """Return the timestamp of the ISO 8601 or RFC 822 `raw_date`, ignoring its time zone, or None if it is invalid."""
    text = raw_date.decode("latin-1").strip()
    try:
        if text[4:5] == "-":
            return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
        fields = parsedate_tz(text)
        # The year must be written in full, because parsers disagree on the century of a two-digit one.
        return datetime(*fields[:6], tzinfo=UTC).timestamp() if fields and f" {fields[0]} " in text else None
    except ValueError, OverflowError:
        return None


def _parse_json_feed(data: bytes, url: str) -> Feed | None:
    """Return the feed in the JSON object `data`, or None if it is another kind of document."""
    document = json.loads(data.decode("utf-8-sig", errors="replace"), strict=False)
    items = document.get("items")
    if "jsonfeed.org/version/" not in _get_string(document, "version") or not isinstance(items, list):
        return None
    return Feed(_get_title(document), [_convert_item(item, url) for item in items if isinstance(item, dict)])


def _convert_item(item: dict[str, Any], feed_url: str) -> FeedEntry:
    link = _get_string(item, "url", "external_url")
    # An id is often the item's URL, but must not be resolved as a relative one.
    link = urljoin(feed_url, link) if link and "://" not in link else link or _get_string(item, "id")
    plain_text = _get_string(item, "summary", "content_text")
    body = html.escape(plain_text, quote=False) or _get_string(item, "content_html")
    date_text = _get_string(item, "date_published", "date_modified")
    return build_entry(_get_title(item), sanitize_web_url(link), body, date_text)


def _get_title(node: dict[str, Any]) -> str:
    return collapse_whitespace(_get_string(node, "title")[:MAX_TITLE_LENGTH])


def _get_string(node: dict[str, Any], *keys: str) -> str:
    """Return the first non-empty string under `keys`. A value of another type costs only that field."""
    return next((value for key in keys if isinstance(value := node.get(key), str) and value), "")
