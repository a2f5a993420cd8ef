"""Absences and weekly reviews. Each number is a day of January 2027, whose Mondays are 4, 11, 18 and 25."""

from datetime import date, datetime

import pytest
from support.builders import build_fact

from morning.briefing.mode import BriefingMode, determine_mode, is_user_away
from morning.briefing.tables import BriefingRecord, save_briefing
from morning.core.facts import Commit
from morning.state.events import upsert_events


def get_run_time(day):
    return datetime(2027, 1, day, 7).astimezone()


def store_days(database, active_days, briefing_days):
    times = [datetime(2027, 1, day, 12).timestamp() for day in active_days]
    upsert_events(database, [build_fact(Commit, str(time), occurred_at=time) for time in times], 0)
    for day in briefing_days:
        record = BriefingRecord(briefing_date=date(2027, 1, day), is_complete=True, fingerprint="", text="")
        save_briefing(database, record)


@pytest.mark.parametrize(
    ("active_days", "briefing_days", "today", "expected"),
    [
        pytest.param([4], [5], 7, False, id="two-missed-days"),
        pytest.param([4], [5], 8, True, id="three-missed-days"),
        pytest.param([7], [8], 11, False, id="friday-off"),
        pytest.param([4, 5, 11, 12, 18, 19], [20], 25, False, id="works-two-days-a-week"),
        pytest.param([4, 5, 11, 12, 18, 19], [20], 31, False, id="two-missed-days-of-short-week"),
        pytest.param([4], [5], 19, True, id="gap-over-two-weeks"),
        pytest.param([], [5], 19, False, id="no-activity"),
        pytest.param([4], [], 19, False, id="first-briefing"),
        pytest.param([4], [5, 8], 8, False, id="manual-run-today"),
    ],
)
def test_user_is_away_after_three_missed_working_days(database, active_days, briefing_days, today, expected):
    store_days(database, active_days, briefing_days)
    assert is_user_away(database, get_run_time(today)) is expected


@pytest.mark.parametrize(
    ("briefing_days", "today", "edition", "expected_start"),
    [
        ([8], 11, None, 4),
        ([8], 11, "daily", None),
        ([8], 12, None, 4),
        ([11], 12, None, None),
        ([11], 12, "weekly", 5),
        ([], 12, None, None),
    ],
)
def test_review_is_in_first_briefing_of_week_or_on_request(database, briefing_days, today, edition, expected_start):
    store_days(database, [], briefing_days)
    mode = determine_mode(database, get_run_time(today), edition, is_away=False)
    assert (mode.is_first, mode.review_start) == (not briefing_days, expected_start and date(2027, 1, expected_start))


@pytest.mark.parametrize(
    ("active_days", "is_away", "expected"),
    [
        ([4], True, BriefingMode(is_away=True, absence_start=date(2027, 1, 4))),
        ([4, 13], False, BriefingMode(absence_start=date(2027, 1, 4))),
        ([4, 6, 8, 11, 13], False, BriefingMode()),
    ],
)
def test_absence_starts_on_last_active_day(database, active_days, is_away, expected):
    store_days(database, active_days, [5])
    assert determine_mode(database, get_run_time(14), "daily", is_away=is_away) == expected
