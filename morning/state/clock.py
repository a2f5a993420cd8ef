"""Protects stored state from a wrong clock."""

from datetime import date, timedelta
from itertools import pairwise

from morning.state.connection import Database, select_values

MAX_CLOCK_STEP = timedelta(days=7)  # A larger difference between two briefing dates may be a wrong clock.
_CONFIRMING_BRIEFING_COUNT = 3


def get_retention_date(database: Database, today: date) -> date:
    """Return the date from which retention periods count back.

    It is `today`, except after a forward jump: then it is the last briefing date before the jump, until there are
    briefings on `_CONFIRMING_BRIEFING_COUNT` dates after it.
    """
    query = "SELECT briefing_date FROM briefings WHERE briefing_date < ? ORDER BY briefing_date DESC LIMIT ?"
    days = [today, *map(date.fromisoformat, select_values(database, query, today, _CONFIRMING_BRIEFING_COUNT))]
    return min((earlier for later, earlier in pairwise(days) if later - earlier > MAX_CLOCK_STEP), default=today)


def has_briefing_between(database: Database, after: date, through: date) -> bool:
    query = "SELECT 1 FROM briefings WHERE briefing_date > ? AND briefing_date <= ?"
    return bool(select_values(database, query, after, through))
