"""Converts an iCalendar document to the meetings that the user attends."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import cast
from urllib.parse import unquote

import icalendar

from morning.core.errors import MorningError
from morning.core.facts import Meeting
from morning.core.text import compute_key
from morning.privacy.sanitization import sanitize_prose
from morning.privacy.url_tokens import redact_url_tokens
from morning.sources.calendar.recurrence import expand_series
from morning.sources.calendar.splitting import split_calendar

PRIVATE_TITLE = "Busy"
_MAX_TITLE_LENGTH = 100
_EMAIL_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w.-]+")
_CANCELLED_TITLE = re.compile(r"Cancell?ed: ")  # Outlook keeps the event and changes its title.


@dataclass
class ParsedCalendar:
    meetings: list[Meeting] = field(default_factory=list)
    invalid_event_count: int = 0
    has_unknown_time_zone: bool = False


def parse_calendar(data: bytes, source: str, emails: set[str], first_day: date, end_day: date) -> ParsedCalendar:
    """Return the meetings from `first_day` until before `end_day`. `source` is the path or URL of `data`."""
    parts, parsed = split_calendar(data, first_day), ParsedCalendar()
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
