from datetime import date

import pytest
from support.builders import build_fact, build_item, parse_timestamp

from morning.core.facts import SessionItem
from morning.items.tables import ItemOverride
from morning.sessions.duplicates import is_covered_by, is_quote_of_promise


@pytest.mark.parametrize(
    ("state", "category", "rule", "repeated_on", "is_covered"),
    [
        ("snoozed", "commitment", "promise", "2027-01-06", True),
        ("done", "commitment", "promise", "2027-01-04", True),
        ("done", "commitment", "promise", "2027-01-05", False),
        ("dismissed", "commitment", "promise", "2027-01-06", False),
        ("dismissed", "next_action", "model", "2027-01-06", True),
        ("done", "next_action", "model", "2027-01-05", True),
        ("done", "next_action", "model", "2027-01-06", False),
        ("settled", "next_action", "model", "2027-01-05", True),
        ("settled", "next_action", "test", "2027-01-05", False),
        ("expired", "next_action", "model", "2027-01-05", False),
    ],
)
def test_item_closed_on_january_5_covers_only_some_repetitions(state, category, rule, repeated_on, is_covered):
    stored, repeated = (
        build_fact(SessionItem, category=category, rule=rule, recorded_at=parse_timestamp(f"{day}T12:00"))
        for day in ("2027-01-01", repeated_on)
    )
    item = build_item(stored, state=state, override=ItemOverride(stored.key, state, date(2027, 1, 5)))
    assert is_covered_by(repeated, item) is is_covered


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [("I owe Dana the report by Friday", True), ("I owe Dana the report and remind me tomorrow to call Bob", False)],
)
def test_quote_does_not_stand_for_a_second_promise_in_its_sentence(sentence, expected):
    assert is_quote_of_promise("I owe Dana the report", sentence) == expected
