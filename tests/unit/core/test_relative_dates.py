from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morning.core.relative_dates import find_due_date

TODAY = date(2027, 1, 5)
DAYS = st.dates(TODAY, date(2099, 12, 31))


@given(DAYS, st.sampled_from(["%Y-%m-%d", "%b %-d, %Y", "%A, %-d %B %Y", "%d.%m.%Y"]), st.booleans())
def test_formatted_due_date_round_trips(day, date_format, is_uppercase):
    text = f"send it by {day.strftime(date_format)}"
    assert find_due_date(text.upper() if is_uppercase else text, TODAY).date == day


@given(DAYS, st.sampled_from(["by Friday", "next Monday", "tomorrow", "end of the month", "eow", "in 3 weeks"]))
def test_relative_due_date_is_within_the_next_month(written_on, phrase):
    assert 0 <= (find_due_date(f"send it {phrase}", written_on).date - written_on).days <= 31


TUESDAY = date(2026, 11, 10)


@pytest.mark.parametrize(
    ("text", "expected_day"),
    [
        ("by Tuesday", 10), ("on Tuesday", 17), ("next Friday", 13), ("Friday next week", 20), ("in two days", 12),
        ("by EOD", 10), ("by Friday, Nov 20", 20), ("end of the month", 30), ("by thu", 12), ("before 2026-11-25", 25),
        ("last Friday", None), ("Monday's report", None), ("PR #45", None), ("sat on it", None), ("by 3/4", None),
    ],
)  # fmt: skip
def test_due_date_counts_from_the_day_it_was_typed(text, expected_day):
    match = find_due_date(text, TUESDAY)
    assert (match and match.date) == (expected_day and TUESDAY.replace(day=expected_day))
