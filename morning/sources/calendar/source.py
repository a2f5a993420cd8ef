"""Reads each configured calendar, or its last copy. No problem quotes a URL, since it works as a password."""

import re
from datetime import date, timedelta
from pathlib import Path

from msgspec import Struct

from morning.core.config import Config
from morning.core.errors import READ_ERRORS, MorningError, Problem, ProblemCode, ReadError, wrap_error
from morning.core.facts import CalendarSummary, Meeting
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key, format_count
from morning.core.time import format_date, format_duration, format_time_range
from morning.privacy.exclusion import is_path_excluded
from morning.sources.calendar.parser import ParsedCalendar, parse_calendar
from morning.sources.calendar.schedule import compute_totals, find_longest_free_block, is_on_day, merge_meetings
from morning.system.deadline import get_remaining_seconds, read_concurrently
from morning.system.files import read_bytes
from morning.system.git import run_git
from morning.system.http import MAX_RESPONSE_BYTES, CacheValidators, UnreachableError, fetch_urls

_FETCH_TIMEOUT_SHARE = 0.5  # Of the source's remaining time. Parsing needs the rest.
_GIT_TIMEOUT_SHARE = 0.25  # Of the time that remains after fetching.
_WEEK = timedelta(days=7)
_COPY_PERIOD = timedelta(days=14)
_MAX_COPIED_MEETINGS = 300


class CalendarCopy(Struct, frozen=True):
    """The redacted meetings of one calendar, from `read_on` until before `end_day`."""

    read_on: date
    end_day: date
    meetings: list[Meeting]


def collect_calendar(request: SourceRequest) -> SourceResult:
    """Return today's meetings, a summary of the day and the week, and a problem for each calendar that failed."""
    config, today, result = request.config, request.now.date(), SourceResult()
    stored_copies, copies = request.decode_state(dict[str, CalendarCopy]), dict[str, CalendarCopy]()
    calendars, meetings, fallbacks = _read_calendars(request), list[Meeting](), list[CalendarCopy]()
    for source, calendar in calendars.items():
        key, label = compute_key(source), _format_label(config, source)
        if isinstance(calendar, ParsedCalendar):
            meetings += calendar.meetings
            copies[key] = _build_copy(calendar.meetings, today)
            result.problems += _list_content_problems(label, calendar)
            continue
        result.problems.append(_build_read_problem(source, label, calendar))
        if (copy := stored_copies.get(key)) and copy.read_on <= today < copy.end_day:
            meetings += copy.meetings
            copies[key] = copy
            fallbacks.append(copy)
    meetings = merge_meetings(meetings)
    result.facts += [meeting for meeting in meetings if is_on_day(meeting, today)]
    if copies:
        result.facts.append(_build_summary(request, meetings, fallbacks, is_complete=len(copies) == len(calendars)))
    result.encode_state(copies)
    return result


def _is_url(source: str) -> bool:
    return "://" in source


def _format_label(config: Config, source: str) -> str:
    # A relative path with a directory may be a URL that lacks its scheme.
    if source.startswith(("/", "~")) or "/" not in source:
        return str(config.resolve_path(source))
    return f"calendar {config.calendar.sources.index(source) + 1} in calendar.sources"


def _read_calendars(request: SourceRequest) -> dict[str, ParsedCalendar | ReadError]:
    config, today = request.config, request.now.date()
    contents, emails = _read_contents(request), _list_user_emails(config)
    calendars: dict[str, ParsedCalendar | ReadError] = {}
    for source, content in contents.items():
        try:
            calendars[source] = (
                parse_calendar(content, source, emails, today - _WEEK, today + _COPY_PERIOD)
                if isinstance(content, bytes)
                else content
            )
        except MorningError as error:
            calendars[source] = error
    return calendars


def _read_contents(request: SourceRequest) -> dict[str, bytes | ReadError]:
    """Return the content or the error of each source that is not excluded, in the config's order."""
    config, contents = request.config, dict[str, bytes | ReadError]()
    sources = [
        source
        for source in config.calendar.sources
        if _is_url(source) or not is_path_excluded(config, config.resolve_path(source))
    ]
    urls = {source: re.sub(r"(?i)^webcals?:", "https:", source.strip()) for source in sources if _is_url(source)}

    def read_file(source: str) -> SourceResult:
        try:
            contents[source] = read_bytes(config.resolve_path(source), MAX_RESPONSE_BYTES)
        except READ_ERRORS as error:
            contents[source] = error
        return SourceResult()

    if urls:
        bodies: dict[str, bytes] = {}
        errors = fetch_urls(
            dict.fromkeys(urls.values(), CacheValidators()),  # A 304 is of no use: the copy has only 14 days.
            lambda url, response: bodies.update({url: response.body}),
            timeout=get_remaining_seconds() * _FETCH_TIMEOUT_SHARE,
            is_scheduled=request.is_scheduled,
        )
        contents |= {source: errors.get(url) or bodies.get(url, b"") for source, url in urls.items()}
    read_concurrently([source for source in sources if source not in urls], read_file)
    timeout_error = MorningError("Reading timed out (source_timeout).", "On macOS, look for a permission dialog.")
    return {source: contents.get(source, timeout_error) for source in sources}


def _list_user_emails(config: Config) -> set[str]:
    emails = list(config.git.authors)

    def read_git_email(directory: Path) -> SourceResult:
        emails.append(run_git(directory, "config", "user.email"))
        return SourceResult()

    # The problem is discarded: meetings are still listed if git is missing or hangs, or `user.email` is unset.
    read_concurrently([Path.home()], read_git_email, timeout_share=_GIT_TIMEOUT_SHARE)
    return {email.strip().lower() for email in emails} - {""}


def _build_copy(meetings: list[Meeting], today: date) -> CalendarCopy:
    upcoming = sorted((meeting for meeting in meetings if meeting.last_day >= today), key=lambda kept: kept.starts_at)
    omitted = upcoming[_MAX_COPIED_MEETINGS:]
    end_day = omitted[0].starts_at.date() if omitted else today + _COPY_PERIOD
    return CalendarCopy(today, end_day, upcoming[:_MAX_COPIED_MEETINGS])


def _build_read_problem(source: str, label: str, error: ReadError) -> Problem:
    if isinstance(error, UnreachableError):
        return Problem(ProblemCode.NETWORK_UNREACHABLE, label)
    wrapped = wrap_error("read", label, error)
    if _is_url(source):
        return Problem(ProblemCode.URL_FAILED, wrapped.message, wrapped.hint or "Check that its address is current.")
    return Problem(ProblemCode.PATH_UNREADABLE, wrapped.message, wrapped.hint)


def _list_content_problems(label: str, calendar: ParsedCalendar) -> list[Problem]:
    causes = []
    if count := calendar.invalid_event_count:
        causes.append(f"Skipped {format_count(count, 'event')} with an invalid date or recurrence rule.")
    if calendar.has_unknown_time_zone:
        causes.append("An event has an unknown time zone, so its time is taken as local.")
    messages = [wrap_error("read all of", label, MorningError(cause)).message for cause in causes]
    return [Problem(ProblemCode.INPUT_SKIPPED, message, repeat_key=compute_key(message)) for message in messages]


def _build_summary(
    request: SourceRequest, meetings: list[Meeting], fallbacks: list[CalendarCopy], *, is_complete: bool
) -> CalendarSummary:
    """Summarise `meetings`. Unless `is_complete`, a calendar is missing, so no time is known to be free."""
    today, working_hours = request.now.date(), request.config.calendar.working_times
    block = find_longest_free_block(meetings, request.now, working_hours) if is_complete else None
    if not is_complete:
        text = "A calendar could not be read, so free time is unknown."
    elif not any(is_on_day(meeting, today) and not meeting.is_all_day for meeting in meetings):
        text = "No meetings today."
    elif block:
        minutes = (block[1] - block[0]) // timedelta(minutes=1)
        text = f"Longest free block: {format_time_range(*block, today)} ({format_duration(minutes)})."
    else:
        text = f"No free block left before {working_hours[1]:%H:%M}."
    if fallbacks:
        text += f" From the copy of {format_date(min(copy.read_on for copy in fallbacks), today)}."
    has_next_week = is_complete and all(copy.end_day >= today + _WEEK for copy in fallbacks)
    return CalendarSummary(
        key=compute_key("calendar"),
        text=text,
        is_untrusted=True,
        free_block=block,
        past_week=compute_totals(meetings, today - _WEEK, today) if is_complete and not fallbacks else None,
        next_week=compute_totals(meetings, today, today + _WEEK) if has_next_week else None,
    )
