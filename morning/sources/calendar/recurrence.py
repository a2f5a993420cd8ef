"""Expands one event and its modified instances into occurrences, with a bound on the work."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, time

import icalendar
import recurring_ical_events

_MAX_FUNCTION_CALLS = 500_000  # For one series. Enough for a meeting that has recurred daily for 30 years.


def expand_series(
    header: icalendar.Calendar, events: list[icalendar.Event], start: datetime, end: datetime
) -> list[icalendar.Event]:
    """Return the occurrences of `events` from `start` to `end`. `header` supplies the default time zone."""
    calendar = header.copy()
    for event in events:
        _normalize_until(event)
        calendar.add_component(event)
    with _limit_function_calls(_MAX_FUNCTION_CALLS):
        occurrences = recurring_ical_events.of(calendar).between(start, end)
    return [occurrence for occurrence in occurrences if isinstance(occurrence, icalendar.Event)]


def _normalize_until(event: icalendar.Event) -> None:
    """Make a date-only UNTIL on a timed series include that day. The library reads it as midnight UTC."""
    if not isinstance(start := event.start, datetime):
        return
    for rule in event.rrules:
        for until in rule.get("UNTIL", [])[:1]:
            if not isinstance(until, datetime):
                day_end = datetime.combine(until, time(23, 59, 59), start.tzinfo)
                rule["UNTIL"] = [
                    day_end.astimezone(UTC) if start.tzinfo and until.year < datetime.max.year else day_end
                ]


@contextmanager
def _limit_function_calls(max_calls: int) -> Iterator[None]:
    """Raise `TimeoutError` in the block once this thread has made `max_calls` Python calls.

    dateutil searches until the year 9999 for a rule that never matches, such as February 30. It yields nothing
    meanwhile and a thread cannot be cancelled, so only a trace function can interrupt it.
    """
    call_count, previous_trace = 0, sys.gettrace()

    def count_call(*_: object) -> None:
        nonlocal call_count
        call_count += 1
        if call_count > max_calls:
            raise TimeoutError(f"The recurrence rule needs more than {max_calls} function calls.")

    sys.settrace(count_call)
    try:
        yield
    finally:
        sys.settrace(previous_trace)
