"""Converts an iCalendar document to the meetings that the user attends."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import cast
from urllib.parse import unquote

import icalendar

from morning.core.errors import MorningError
from morning.core.facts import Meeting
from morning.core.text import compute_key
from morning.privacy.sanitization import sanitize_prose
from morning.privacy.url_tokens import redact_url_tokens
from morning.sources.calendar.recurrence import expand_series

PRIVATE_TITLE = "Busy"
_MAX_TITLE_LENGTH = 100
_EMAIL_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w.-]+")
_CANCELLED_TITLE = re.compile(r"Cancell?ed: ")  # Outlook keeps the event and changes its title.

_FOLD = re.compile(rb"\n[ \t]")
_EVENT_START = re.compile(r"^BEGIN:VEVENT\n", re.IGNORECASE | re.MULTILINE)
_EVENT_END = re.compile(r"^END:VEVENT$", re.IGNORECASE | re.MULTILINE)
_CALENDAR = re.compile(r"\s*BEGIN:VCALENDAR.*\nEND:VCALENDAR\s*", re.IGNORECASE | re.DOTALL)
_UID = re.compile(r"^UID[;:].*", re.IGNORECASE | re.MULTILINE)
_DATE_PROPERTY = re.compile(r"^(?:DTSTART|DTEND|RECURRENCE-ID)\b.*:(\d{8})", re.IGNORECASE | re.MULTILINE)
_OPEN_ENDED = re.compile(r"^(?:RRULE|RDATE|DURATION:P\d|RECURRENCE-ID.*THISANDFUTURE)", re.IGNORECASE | re.MULTILINE)
_TIME_ZONE_MARGIN = timedelta(days=2)


@dataclass
class ParsedCalendar:
    meetings: list[Meeting] = field(default_factory=list)
    invalid_event_count: int = 0
    has_unknown_time_zone: bool = False


def parse_calendar(data: bytes, source: str, emails: set[str], first_day: date, end_day: date) -> ParsedCalendar:
    """Return the meetings from `first_day` until before `end_day`. `source` is the path or URL of `data`."""
    parts, parsed = _split_calendar(data, first_day), ParsedCalendar()
    try:
        # This clears the time zones that another calendar defined under the same names.
        icalendar.use_zoneinfo()  # type: ignore[no-untyped-call]
        header = icalendar.Calendar.from_ical(parts.header.encode(), multiple=True)[0]
    except Exception:  # The library's message would quote the content.
        raise MorningError("The calendar's properties or time zones are invalid.", "Export it again.") from None
    # Google puts the owner's address in the calendar's name and in its URL.
    owner_text = f"{header.get('X-WR-CALNAME', '')} {unquote(source).removesuffix('.ics')}"
    emails = emails | set(_EMAIL_ADDRESS.findall(owner_text.lower()))
    start, end = _convert_to_local(first_day), _convert_to_local(end_day)
    for event_texts in parts.series:
        try:
            events = [cast(icalendar.Event, icalendar.Event.from_ical(text.encode())) for text in event_texts]
            is_private = any(_is_private(event) for event in events if "RECURRENCE-ID" not in event)
            meetings = [
                _build_meeting(occurrence, source, is_private=is_private or _is_private(occurrence))
                for occurrence in expand_series(header, events, start, end)
                if not _is_cancelled(occurrence) and not _is_declined(occurrence, emails)
            ]
            parsed.has_unknown_time_zone |= bool(meetings) and any(map(_has_unknown_time_zone, events))
            parsed.meetings += meetings
        except Exception:  # For invalid input the libraries raise KeyError, TypeError, OverflowError and others.
            parsed.invalid_event_count += 1
    return parsed


def _build_meeting(event: icalendar.Event, source: str, *, is_private: bool) -> Meeting:
    title = PRIVATE_TITLE if is_private else redact_url_tokens(source, str(event.get("SUMMARY", "")))
    starts_at, is_all_day = _convert_to_local(event.start), not isinstance(event.start, datetime)
    is_free = _get_keyword(event, "TRANSP") == "TRANSPARENT" or _is_free_in_outlook(event)
    return Meeting(
        key=compute_key("meeting", event.get("UID") or title, starts_at.timestamp()),
        text=sanitize_prose(title, _MAX_TITLE_LENGTH) or "Untitled",
        is_untrusted=True,
        starts_at=starts_at,
        ends_at=_convert_to_local(event.end),
        is_all_day=is_all_day,
        is_busy=not (is_free or is_all_day),
    )


def _convert_to_local(value: date) -> datetime:
    """Return `value` in the local time zone. A date becomes its midnight, and a floating time is local."""
    return (value if isinstance(value, datetime) else datetime.combine(value, time.min)).astimezone()


def _get_keyword(event: icalendar.Event, name: str) -> str:
    return str(event.get(name, "")).strip().upper()


def _is_private(event: icalendar.Event) -> bool:
    return _get_keyword(event, "CLASS") not in ("", "PUBLIC")


def _is_free_in_outlook(event: icalendar.Event) -> bool:
    return _get_keyword(event, "X-MICROSOFT-CDO-BUSYSTATUS") == "FREE"


def _is_cancelled(event: icalendar.Event) -> bool:
    has_cancelled_title = bool(_CANCELLED_TITLE.match(str(event.get("SUMMARY", ""))))
    return _get_keyword(event, "STATUS") == "CANCELLED" or (has_cancelled_title and _is_free_in_outlook(event))


def _is_declined(event: icalendar.Event, emails: set[str]) -> bool:
    """Return whether one of `emails` declined `event`, and none accepted it."""
    replies = {
        str(attendee.params.get("PARTSTAT", "")).upper()
        for attendee in event.attendees
        if {attendee.email.lower(), str(attendee.params.get("EMAIL", "")).lower()} & emails
    }
    return "DECLINED" in replies and replies.isdisjoint({"ACCEPTED", "TENTATIVE"})


def _has_unknown_time_zone(event: icalendar.Event) -> bool:
    return isinstance(event.start, datetime) and not event.start.tzinfo and "TZID" in event["DTSTART"].params


@dataclass(frozen=True)
class _CalendarParts:
    header: str  # The calendar without its events: its name and time zones.
    series: list[list[str]]  # For each UID, the text of the event and of its modified instances.


def _split_calendar(data: bytes, first_day: date) -> _CalendarParts:
    """Return the parts of `data`, without the events that certainly ended before `first_day`.

    Each series is then parsed alone, so that an invalid or past event costs nothing else.
    """
    # Lines are unfolded before decoding, because a fold may be inside a multi-byte character.
    text = _FOLD.sub(b"", b"\n".join(filter(None, data.splitlines()))).decode("utf-8-sig", errors="replace")
    text = "\n".join(line.rstrip() for line in text.split("\n"))
    if not _CALENDAR.fullmatch(text):
        raise MorningError(
            "The content is not a complete iCalendar document in UTF-8.", "Use the calendar's .ics export or address."
        )
    header, *chunks = _EVENT_START.split(text)
    header_parts, events_by_uid = [header], defaultdict[str | int, list[str]](list)
    cutoff = f"{first_day - _TIME_ZONE_MARGIN:%Y%m%d}"
    for index, chunk in enumerate(chunks):
        body, *remainder = _EVENT_END.split(chunk, maxsplit=1)
        header_parts += remainder
        if max(_DATE_PROPERTY.findall(body), default=cutoff) >= cutoff or _OPEN_ENDED.search(body):
            uid = _UID.search(body)
            events_by_uid[uid[0] if uid else index].append(f"BEGIN:VEVENT\n{body}END:VEVENT\n")
    return _CalendarParts("".join(header_parts).strip(), list(events_by_uid.values()))
