"""The data of a `Document`'s two figures: today's meetings, and recent activity by project."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from morning.core.facts import ActivityEvent, CalendarSummary, Commit, Meeting, Snapshot, WorkEvent
from morning.core.time import format_time_range

MINUTES_PER_DAY = 24 * 60
_MAX_TIMELINE_MEETINGS = 40
_CHART_DAYS = 14
_MAX_CHART_ROWS = 6
_MIN_ACTIVE_DAYS = 2


@dataclass(frozen=True)
class TimeSlot:
    label: str
    start_minute: int  # Local wall-clock time, clamped to today.
    end_minute: int
    is_muted: bool = False  # It is over, or marked as free.


@dataclass(frozen=True)
class Timeline:
    meetings: list[TimeSlot]  # By start time.
    free_block: TimeSlot | None
    now_minute: int = 0


@dataclass(frozen=True)
class ProjectActivity:
    name: str
    daily_counts: list[int]  # Commits plus sessions, for each of the chart's `days`.
    commit_count: int
    session_count: int


@dataclass(frozen=True)
class ActivityChart:
    days: list[date]
    projects: list[ProjectActivity]  # The busiest first.


def build_timeline(snapshots: Sequence[Snapshot], now: datetime) -> Timeline | None:
    """Return today's meetings, except all-day ones, or None if there is none."""
    today = now.date()
    meetings = [
        _build_slot(fact.text, fact.starts_at, fact.ends_at, today, is_muted=fact.ends_at <= now or not fact.is_busy)
        for fact in snapshots
        if isinstance(fact, Meeting) and not fact.is_all_day
    ]
    meetings.sort(key=lambda slot: slot.start_minute)
    free_blocks = (
        _build_slot("Free", *fact.free_block, today)
        for fact in snapshots
        if isinstance(fact, CalendarSummary) and fact.free_block
    )
    return (
        Timeline(meetings[:_MAX_TIMELINE_MEETINGS], next(free_blocks, None), _get_minute_of_day(now, today))
        if meetings
        else None
    )


def _build_slot(title: str, start: datetime, end: datetime, today: date, *, is_muted: bool = False) -> TimeSlot:
    label = f"{format_time_range(start, end, today)}: {title}"
    return TimeSlot(label, _get_minute_of_day(start, today), _get_minute_of_day(end, today), is_muted)


def _get_minute_of_day(timestamp: datetime, today: date) -> int:
    local = timestamp.astimezone()
    minute = (local.date() - today).days * MINUTES_PER_DAY + local.hour * 60 + local.minute
    return min(max(minute, 0), MINUTES_PER_DAY)


def build_activity_chart(work: Sequence[WorkEvent], today: date) -> ActivityChart | None:
    """Return the activity of the two weeks before `today`, or None if too few days have any."""
    days = [today - timedelta(days=offset) for offset in range(_CHART_DAYS, 0, -1)]
    events = [event for event in work if isinstance(event, ActivityEvent) and days[0] <= event.occurred_on < today]
    if len({event.occurred_on for event in events}) < _MIN_ACTIVE_DAYS:
        return None
    events_by_project = defaultdict[str, list[ActivityEvent]](list)
    for event in events:
        events_by_project[event.project.name or "No project"].append(event)
    groups = sorted(events_by_project.items(), key=lambda group: (-len(group[1]), group[0]))
    if len(groups) > _MAX_CHART_ROWS:
        others = groups[_MAX_CHART_ROWS - 1 :]
        groups[_MAX_CHART_ROWS - 1 :] = [(f"{len(others)} more projects", [*group for _, group in others])]
    return ActivityChart(days, [_count_activity(name, group, days) for name, group in groups])


def _count_activity(name: str, events: list[ActivityEvent], days: list[date]) -> ProjectActivity:
    dates = [event.occurred_on for event in events]
    commit_count = sum(isinstance(event, Commit) for event in events)
    session_count = len({event.session_id for event in events if not isinstance(event, Commit)})
    return ProjectActivity(name, [dates.count(day) for day in days], commit_count, session_count)
