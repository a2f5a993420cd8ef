"""Merges the meetings of several calendars, and computes free time and weekly totals."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

from morning.core.facts import Meeting, MeetingTotals
from morning.sources.calendar.parser import PRIVATE_TITLE

_MIN_FREE_BLOCK = timedelta(minutes=30)
_MAX_MEETING_DURATION = timedelta(days=1)  # A longer event is a trip or leave.


def merge_meetings(meetings: Iterable[Meeting]) -> list[Meeting]:
    """Return `meetings` in order of time, without those that repeat a UID or a title at the same time."""
    by_key: dict[str, Meeting] = {}
    by_content: dict[tuple[str, datetime, datetime], Meeting] = {}
    # Of two copies, the private one is kept, and otherwise the one that blocks time.
    for meeting in sorted(meetings, key=lambda meeting: (meeting.text != PRIVATE_TITLE, not meeting.is_busy)):
        by_key.setdefault(meeting.key, meeting)
    for meeting in by_key.values():
        by_content.setdefault((meeting.text.casefold(), meeting.starts_at, meeting.ends_at), meeting)
    return sorted(by_content.values(), key=lambda meeting: (not meeting.is_all_day, meeting.starts_at, meeting.ends_at))


def is_on_day(meeting: Meeting, day: date) -> bool:
    return meeting.starts_at.date() <= day <= meeting.last_day


def find_longest_free_block(
    meetings: Iterable[Meeting], now: datetime, working_hours: tuple[time, time]
) -> tuple[datetime, datetime] | None:
    """Return the longest interval after `now` and within today's `working_hours` that no meeting blocks."""
    day_start, day_end = (datetime.combine(now.date(), hour).astimezone() for hour in working_hours)
    busy_intervals = sorted(
        (meeting.starts_at, meeting.ends_at)
        for meeting in meetings
        if meeting.is_busy and meeting.starts_at < min(meeting.ends_at, day_end)
    )
    free_from, blocks = max(day_start, now.replace(second=0, microsecond=0)), []
    for start, end in (*busy_intervals, (day_end, day_end)):
        if start - free_from >= _MIN_FREE_BLOCK:
            blocks.append((free_from, start))
        free_from = max(free_from, end)
    return max(blocks, key=lambda block: block[1] - block[0], default=None)


def compute_totals(meetings: Iterable[Meeting], first_day: date, end_day: date) -> MeetingTotals:
    """Count the busy `meetings` that start from `first_day` until before `end_day`. Overlapping time counts once."""
    intervals = sorted(
        (meeting.starts_at.timestamp(), meeting.ends_at.timestamp())
        for meeting in meetings
        if meeting.is_busy and first_day <= meeting.starts_at.date() < end_day
        if meeting.ends_at - meeting.starts_at < _MAX_MEETING_DURATION
    )
    seconds = counted_until = 0.0
    for start, end in intervals:
        seconds += max(0, end - max(start, counted_until))
        counted_until = max(counted_until, end)
    return MeetingTotals(len(intervals), round(seconds / 60))
