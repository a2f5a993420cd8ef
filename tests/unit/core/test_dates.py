from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.strategies import DATE_FRAGMENTS, build_text_strategy

from morning.core.dates import find_dates

TODAY = date(2027, 1, 5)


@given(
    build_text_strategy(*DATE_FRAGMENTS), st.sampled_from(["", "due", "since"]), st.sampled_from([None, "dmy", "mdy"])
)
def test_date_match_has_valid_span_and_either_date_or_error(text, default_role, date_order):
    for match in find_dates(text, TODAY, default_role=default_role, date_order=date_order, written_on=TODAY):
        assert 0 <= match.start < match.end <= len(text)
        assert bool(match.date) != bool(match.error)


@pytest.mark.parametrize(
    "date_text",
    [
        "2027-01-20", "2027/1/20", "20270120", "Jan 20", "jan. 20th", "January 20, 2027", "20 January 2027",
        "20th of Jan", "Wed Jan 20", "20-Jan-27", "20/1", "1/20/27", "20.01.2027", "2027-01-20T17:00", "JAN 20",
    ],
)  # fmt: skip
def test_common_date_formats_are_parsed(date_text):
    assert [match.date for match in find_dates(f"Report due {date_text}.", TODAY)] == [date(2027, 1, 20)]


def test_missing_year_is_inferred_from_preceding_keyword():
    assert find_dates("sent Dec 28", TODAY)[0].date == date(2026, 12, 28)
    assert find_dates("due Jan 20", date(2026, 12, 10))[0].date == date(2027, 1, 20)
    assert find_dates("due Dec 28", TODAY)[0].date == date(2026, 12, 28)
    assert find_dates("due Sep 1", TODAY)[0].date == date(2027, 9, 1)


@pytest.mark.parametrize(
    "text", ["PR #45", "v2.3", "room 12", "may need", "step 2 may need work", "it is 3/4 done", "v1.2.10", "cut by 2.5"]
)
def test_non_date_numbers_are_not_parsed_as_dates(text):
    assert find_dates(text, TODAY, default_role="due") == []
    assert [match.date for match in find_dates(f"Jan 20: {text}", TODAY, default_role="due")] == [date(2027, 1, 20)]
