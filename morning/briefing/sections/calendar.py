"""The Calendar section, and the weekly review's count of meetings."""

from collections.abc import Iterator
from datetime import date

from morning.briefing.context import BriefingContext
from morning.briefing.render.document import DisplayPriority, Item, Section, Strong, build_spans, shorten_text
from morning.core.facts import CalendarSummary, Meeting
from morning.core.text import capitalize_first, format_count
from morning.core.time import format_date, format_duration, format_time_range

_MAX_MEETINGS = 8
_MAX_ALL_DAY_EVENTS = 2  # Further ones go last, so that they displace no meeting.
_MAX_TITLE_LENGTH = 60


def list_remaining_meetings(context: BriefingContext) -> list[Meeting]:
    meetings = context.get_snapshots(Meeting)
    all_day = [meeting for meeting in meetings if meeting.is_all_day]
    timed = [meeting for meeting in meetings if not meeting.is_all_day and meeting.ends_at > context.now]
    return [*all_day[:_MAX_ALL_DAY_EVENTS], *timed, *all_day[_MAX_ALL_DAY_EVENTS:]]


def format_meeting_time(meeting: Meeting, today: date) -> str:
    if meeting.is_all_day:
        return f"all day, through {format_date(meeting.last_day, today)}" if meeting.last_day > today else "all day"
    time_range = format_time_range(meeting.starts_at, meeting.ends_at, today)
    return time_range if meeting.is_busy else f"{time_range} (free)"


def build_calendar_section(context: BriefingContext, *, include_titles: bool) -> Section:
    """List the meetings that are not over. Without `include_titles`, the section holds no third-party text."""
    meetings, items = list_remaining_meetings(context), []
    for meeting in meetings:
        timing = capitalize_first(format_meeting_time(meeting, context.today))
        title = f": {shorten_text(meeting.text, _MAX_TITLE_LENGTH)}" if include_titles else ""
        items.append(Item((timing + title,), DisplayPriority.HIGH, [meeting]))
    past_count = len(context.get_snapshots(Meeting)) - len(meetings)
    prefix = f"{format_count(past_count, 'meeting')} already over. " if past_count else ""
    notes = [
        Item((prefix + summary.text,), DisplayPriority.URGENT) for summary in context.get_snapshots(CalendarSummary)
    ]
    return Section("Calendar", items, _MAX_MEETINGS, notes=notes, role="calendar", noun="meeting")


def build_meeting_total_notes(context: BriefingContext) -> Iterator[Item]:
    for summary in context.get_snapshots(CalendarSummary):
        periods = {"last": summary.past_week, "next": summary.next_week}
        counts = [
            f"{totals.count} in the {name} 7 days" + (f" ({format_duration(totals.minutes)})" if totals.minutes else "")
            for name, totals in periods.items()
            if totals
        ]
        if counts:
            yield Item(build_spans(t"{Strong('Meetings:')} {'; '.join(counts)}."), DisplayPriority.HIGH)
