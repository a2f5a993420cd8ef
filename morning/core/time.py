"""Time windows, local dates and their display. Timestamps are epoch seconds."""

from datetime import date, datetime, time

from msgspec import Struct

from morning.core.text import format_count

SECONDS_PER_DAY = 24 * 3600
# Work can appear after its timestamp: a fetched commit, or a report written days later.
LOOKBACK_SECONDS = 14 * SECONDS_PER_DAY
RECENT_WORKING_DAY_COUNT = 5  # Sessions from this many working days are read for open items.
_MIN_STORY_AGE_SECONDS = 3 * SECONDS_PER_DAY
_MAX_STORY_AGE_SECONDS = 7 * SECONDS_PER_DAY

_MAX_DAYS_WITHOUT_YEAR = 180


class TimeWindow(Struct, frozen=True):
    """Stored as a source's cursor once a published briefing has covered it."""

    first_start: float  # The start of the source's first window. Earlier events are never reported as new.
    start: float
    end: float
    briefing_date: date


def compute_next_window(cursor: TimeWindow | None, now: datetime) -> TimeWindow:
    """Return the window from the end of `cursor` to `now`. A rerun on the same date extends `cursor` instead."""
    end, today = now.timestamp(), now.date()
    if cursor is None:
        return TimeWindow(end - SECONDS_PER_DAY, end - SECONDS_PER_DAY, end, today)
    if cursor.briefing_date == today and cursor.start <= end:
        return TimeWindow(cursor.first_start, cursor.start, max(cursor.end, end), today)
    # A cursor in the future means that the clock was set back. Rereading a day repeats nothing, as events have keys.
    start = cursor.end if cursor.end <= end else end - SECONDS_PER_DAY
    return TimeWindow(min(cursor.first_start, start), start, end, today)


def get_oldest_story_time(window: TimeWindow) -> float:
    """Return the oldest eligible publication time: `window.start`, clamped to 3-7 days before `window.end`."""
    return max(min(window.start, window.end - _MIN_STORY_AGE_SECONDS), window.end - _MAX_STORY_AGE_SECONDS)


def get_local_date(timestamp: float) -> date:
    return date.fromtimestamp(timestamp)


def get_day_start(day: date) -> float:
    return datetime.combine(day, time.min).timestamp()


def format_date(day: date, today: date) -> str:
    """Return `day` as in "Fri Jan 8", with the year if it is far from `today`."""
    label = f"{day:%a %b} {day.day}"
    return f"{label}, {day.year}" if abs((day - today).days) > _MAX_DAYS_WITHOUT_YEAR else label


def format_time_range(start: datetime, end: datetime, today: date) -> str:
    """Return a range in local time, as in "09:00-09:30". A time that is not on `today` has its date."""

    def format_time(moment: datetime) -> str:
        local = moment.astimezone()
        return f"{local:%H:%M}" if local.date() == today else f"{format_date(local.date(), today)} {local:%H:%M}"

    return format_time(start) if start == end else f"{format_time(start)}–{format_time(end)}"


def format_duration(minutes: int) -> str:
    """Return `minutes` as in "2 h 30 min"."""
    return " ".join(f"{count} {unit}" for count, unit in zip(divmod(minutes, 60), ("h", "min"), strict=True) if count)


def format_due_date(due_on: date, today: date) -> str:
    days_left = (due_on - today).days
    if days_left < 0:
        return f"overdue by {format_count(-days_left, 'day')}"
    return f"{format_date(due_on, today)}, " + {0: "today", 1: "tomorrow"}.get(days_left, f"in {days_left} days")


def format_age(seconds: float) -> str:
    """Return `seconds` in its largest unit, as in "5 min", "3 h" or "2 days"."""
    if seconds < 3600:
        return f"{max(1, int(seconds // 60))} min"
    return (
        f"{int(seconds // 3600)} h"
        if seconds < SECONDS_PER_DAY
        else format_count(int(seconds // SECONDS_PER_DAY), "day")
    )
