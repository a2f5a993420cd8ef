"""The `DAY` argument that several commands share."""

from datetime import date

import pytest

from morning.cli.options import parse_day
from morning.core.errors import UsageError

WEDNESDAY = date(2027, 1, 6)


@pytest.mark.parametrize(
    ("text", "expected_past", "expected_future"),
    [
        ("2026-12-24", "2026-12-24", "2026-12-24"),
        ("24 Dec 2026", "2026-12-24", "2026-12-24"),
        ("Dec 24", "2026-12-24", "2027-12-24"),
        ("jan 6", "2027-01-06", "2027-01-06"),
        ("jan 7", "2026-01-07", "2027-01-07"),
        (" Today ", "2027-01-06", "2027-01-06"),
        ("YESTERDAY", "2027-01-05", "2027-01-05"),
        ("tomorrow", "2027-01-07", "2027-01-07"),
        ("Friday", "2027-01-01", "2027-01-08"),
        ("tue", "2027-01-05", "2027-01-12"),
        ("wednesday", "2026-12-30", "2027-01-13"),
    ],
)
def test_day_is_resolved_in_each_direction(text, expected_past, expected_future):
    assert str(parse_day(text, WEDNESDAY, direction="past")) == expected_past
    assert str(parse_day(text, WEDNESDAY, direction="future")) == expected_future


@pytest.mark.parametrize("text", ["", "3", "soon", "2027-02-30", "3/4/2027", "next friday", "2027-01-05 x", "monkey"])
def test_invalid_or_ambiguous_day_is_a_usage_error(text):
    with pytest.raises(UsageError, match="is not a day"):
        parse_day(text, WEDNESDAY, direction="past")
