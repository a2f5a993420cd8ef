"""Expands one event and its modified instances into occurrences, with a bound on the work."""

import math
from datetime import UTC, date, datetime, time

import icalendar
import recurring_ical_events
from dateutil.rrule import rrulestr

_MAX_DAILY_OCCURRENCES = 24
_CALENDAR_CYCLE_YEARS = 400  # Dates and weekdays repeat after this long.
_LAST_FULL_CYCLE_YEAR = 9200


def expand_series(
    header: icalendar.Calendar, events: list[icalendar.Event], start: datetime, end: datetime
) -> list[icalendar.Event]:
    """Return the occurrences of `events` from `start` to `end`. `header` supplies the default time zone."""
    calendar = header.copy()
    for event in events:
        if "DTEND" in event:  # Some calendars write both, which the library refuses.
            event.pop("DURATION", None)
        for rule in filter(None, event.rrules):
            _validate_rule(rule, event.start)
        _normalize_until(event)
        calendar.add_component(event)
    occurrences = recurring_ical_events.of(calendar).between(start, end)
    return [occurrence for occurrence in occurrences if isinstance(occurrence, icalendar.Event)]


def _validate_rule(rule: icalendar.vRecur, start: date) -> None:
    """Raise `ValueError` if `rule` is too frequent or never matches, since its expansion cannot be interrupted."""
    frequency, interval = rule["FREQ"][0], rule.get("INTERVAL", [1])[0]
    times_per_day = math.prod(len(rule.get(name, [0])) for name in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    if frequency in ("SECONDLY", "MINUTELY") or interval < 1 or times_per_day > _MAX_DAILY_OCCURRENCES:
        raise ValueError(f"The rule recurs more than {_MAX_DAILY_OCCURRENCES} times a day.")
    if frequency == "HOURLY" and rule.keys() & {"BYMINUTE", "BYSECOND", "BYSETPOS"}:
        raise ValueError("The rule divides an hour.")
    # dateutil searches until the year 9999 for a match, so the same rule is first tried shortly before then.
    late_start = start.replace(year=_LAST_FULL_CYCLE_YEAR + start.year % _CALENDAR_CYCLE_YEARS)
    endless_rule = icalendar.vRecur({name: value for name, value in rule.items() if name not in ("UNTIL", "COUNT")})
    rule_text = endless_rule.to_ical().decode()  # type: ignore[no-untyped-call]
    if not any(rrulestr(rule_text, dtstart=late_start)):
        raise ValueError("The rule never matches.")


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
