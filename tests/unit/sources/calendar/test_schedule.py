from datetime import date, datetime, time

import pytest
from support.builders import build_meeting

from morning.core.facts import MeetingTotals
from morning.sources.calendar.schedule import compute_totals, find_longest_free_block, is_on_day, merge_meetings

TODAY, TOMORROW = date(2027, 1, 5), date(2027, 1, 6)
STANDUP = build_meeting("Standup", "09:00", "09:15", key="standup")


@pytest.mark.parametrize(
    ("other", "expected_titles"),
    [
        (build_meeting("standup", "09:00", "09:15"), ["Standup"]),
        (build_meeting("Busy", "09:00", "09:15", key="standup"), ["Busy"]),
        (build_meeting("standup", "08:00", "08:15"), ["standup", "Standup"]),
        (build_meeting("Triage", "09:00", "09:15"), ["Standup", "Triage"]),
    ],
)
def test_copies_of_a_meeting_merge_into_the_private_one(other, expected_titles):
    assert [meeting.text for meeting in merge_meetings([STANDUP, other])] == expected_titles


@pytest.mark.parametrize(("end", "expected"), [("00:00", False), ("00:01", True)])
def test_meeting_that_ends_at_midnight_is_not_on_next_day(end, expected):
    assert is_on_day(build_meeting("Flight", "2027-01-04T22:00", end), TODAY) is expected


@pytest.mark.parametrize(
    ("meetings", "now", "expected"),
    [
        ([], "07:00", ["09:00", "17:00"]),
        ([], "14:10", ["14:10", "17:00"]),
        ([], "16:31", None),
        ([build_meeting("A", "10:00", "11:00"), build_meeting("B", "15:00", "18:00")], "07:00", ["11:00", "15:00"]),
        ([build_meeting("A", "09:00", "16:00"), build_meeting("B", "10:00", "11:00")], "07:00", ["16:00", "17:00"]),
        ([build_meeting("A", "10:00", "16:00", is_busy=False)], "07:00", ["09:00", "17:00"]),
        ([build_meeting("A", "09:29", "17:00")], "07:00", None),
    ],
)
def test_longest_free_block_is_in_remaining_working_hours(meetings, now, expected):
    block = find_longest_free_block(
        meetings, datetime.fromisoformat(f"{TODAY}T{now}").astimezone(), (time(9), time(17))
    )
    assert (block and [f"{boundary:%H:%M}" for boundary in block]) == expected


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (build_meeting("Overlapping", "09:10", "09:30"), MeetingTotals(2, 30)),
        (build_meeting("Free", "10:00", "11:00", is_busy=False), MeetingTotals(1, 15)),
        (build_meeting("Trip", "10:00", "2027-01-06T10:00"), MeetingTotals(1, 15)),
        (build_meeting("Later", "2027-01-06T10:00", "2027-01-06T11:00"), MeetingTotals(1, 15)),
    ],
)
def test_totals_count_busy_time_once(other, expected):
    assert compute_totals([STANDUP, other], TODAY, TOMORROW) == expected
