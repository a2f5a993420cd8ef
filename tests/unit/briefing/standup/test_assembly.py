from datetime import date, datetime

import pytest

from morning.briefing.standup.assembly import find_last_working_day
from morning.core.facts import Commit


@pytest.mark.parametrize(
    ("active_days", "today", "expected_day"),
    [
        ([], 11, 8),
        ([7, 8, 11], 11, 8),
        ([8, 10], 11, 8),
        ([6, 7], 11, 7),
        ([8], 12, 8),
        ([10, 11], 12, 11),
        ([4, 9, 10], 11, 9),
    ],
)
def test_last_working_day_follows_activity(active_days, today, expected_day):
    times = [datetime(2027, 1, day, 12).timestamp() for day in active_days]
    work = [Commit(key="", text="", is_untrusted=False, occurred_at=time) for time in times]
    assert find_last_working_day(work, date(2027, 1, today)) == date(2027, 1, expected_day)
