"""Determines whether a briefing is the first, a daily one, a weekly review, or for an absence or a return."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Literal

from morning.briefing.tables import get_briefing, get_briefings_before
from morning.core.facts import ActivityEvent
from morning.core.time import get_day_start, get_local_date
from morning.state.connection import Database
from morning.state.events import get_active_days, get_last_event_time

MAX_GAP_DAYS = 3  # Between two active days. Friday to Monday is 3, and a gap this short is never an absence.
_MIN_MISSED_WORKING_DAYS = 3
_MAX_PRESENT_GAP = timedelta(days=14)  # A longer gap is an absence, however few days the user works.
_HISTORY_PERIOD = timedelta(weeks=4)
_MIN_HISTORY_PERIOD = timedelta(weeks=2)
_MIN_WEEKDAY_OCCURRENCES = 2
_DEFAULT_WEEKDAYS = frozenset(range(5))  # Monday to Friday.
_WEEK = timedelta(days=7)

type Edition = Literal["daily", "weekly"]


@dataclass(frozen=True)
class BriefingMode:
    is_first: bool = False
    review_start: date | None = None  # Set for a weekly review.
    is_away: bool = False
    absence_start: date | None = None  # For an absence or a return: the last working day before it.


def is_user_away(database: Database, now: datetime) -> bool:
    """Return whether the stored events show an absence. A user with no recorded activity is not away."""
    today = now.date()
    last_activity = get_last_event_time(database, ActivityEvent, now.timestamp())
    if not last_activity or not _is_absence(database, get_local_date(last_activity), today):
        return False
    todays_briefing = get_briefing(database, today)
    return bool(get_briefings_before(database, today)) and (not todays_briefing or todays_briefing.is_away)


def determine_mode(database: Database, now: datetime, edition: Edition | None, *, is_away: bool) -> BriefingMode:
    today = now.date()
    if is_away:
        last_activity = get_last_event_time(database, ActivityEvent, now.timestamp()) or 0
        return BriefingMode(is_away=True, absence_start=get_local_date(last_activity))
    earlier = get_briefings_before(database, today)
    last_read_on = max((briefing.briefing_date for briefing in earlier if not briefing.is_away), default=None)
    todays_briefing = get_briefing(database, today)
    was_away = (earlier and earlier[-1].is_away) or (todays_briefing and todays_briefing.covers_absence)
    absence_start = None
    if last_read_on and (was_away or (today - last_read_on).days > MAX_GAP_DAYS):
        absence_start = _find_absence_start(database, last_read_on, now)
    return BriefingMode(not earlier, _get_review_start(today, last_read_on, edition), absence_start=absence_start)


def _get_review_start(today: date, last_read_on: date | None, edition: Edition | None) -> date | None:
    if edition == "daily":
        return None
    monday = today - timedelta(days=today.weekday())
    if today == monday or (last_read_on and last_read_on < monday):
        return monday - _WEEK
    return today - _WEEK if edition == "weekly" else None


def _find_absence_start(database: Database, last_read_on: date, now: datetime) -> date | None:
    """Return the last working day before the latest absence that extends past `last_read_on`."""
    start = get_last_event_time(database, ActivityEvent, get_day_start(last_read_on)) or get_day_start(last_read_on)
    days = [*get_active_days(database, start, now.timestamp()), now.date()]
    return max((day for day, next_day in pairwise(days) if _is_absence(database, day, next_day)), default=None)


def _is_absence(database: Database, last_active_on: date, end: date) -> bool:
    """Return whether the days between `last_active_on` and `end` include enough usual working days."""
    gap = end - last_active_on
    if gap.days <= MAX_GAP_DAYS or gap > _MAX_PRESENT_GAP:
        return gap > _MAX_PRESENT_GAP
    history_end = last_active_on + timedelta(days=1)
    active_days = get_active_days(database, get_day_start(history_end - _HISTORY_PERIOD), get_day_start(history_end))
    weekdays = infer_working_weekdays(active_days)
    missed_days = (last_active_on + timedelta(days=offset) for offset in range(1, gap.days))
    return sum(day.weekday() in weekdays for day in missed_days) >= _MIN_MISSED_WORKING_DAYS


def infer_working_weekdays(active_days: list[date]) -> frozenset[int]:
    """Return the weekdays that recur in the sorted `active_days`, or Monday to Friday if there are too few.

    There are at most five, so that a habit of weekend commits does not turn a long weekend into an absence.
    """
    if not active_days or active_days[-1] - active_days[0] < _MIN_HISTORY_PERIOD:
        return _DEFAULT_WEEKDAYS
    counts = Counter(day.weekday() for day in active_days)
    recurring = sorted(weekday for weekday, count in counts.items() if count >= _MIN_WEEKDAY_OCCURRENCES)
    return frozenset(recurring[: len(_DEFAULT_WEEKDAYS)]) or _DEFAULT_WEEKDAYS
