"""The outcomes of items in the week from Monday, 2027-01-04, as seen on the next Monday."""

from datetime import date

import pytest
from support.builders import build_fact

from morning.core.facts import Task
from morning.items.outcomes import classify_commitments, list_completed_facts
from morning.items.tables import ItemOccurrence, ItemOverride

EARLIER, START, MIDWEEK, TODAY = (date(2027, 1, day) for day in (1, 4, 6, 11))


@pytest.mark.parametrize(
    ("fact_fields", "occurrence_fields", "override_state", "expected"),
    [
        ({}, {}, None, ["still_open"]),
        ({"is_checked": True}, {}, None, ["delivered"]),
        ({}, {}, "done", ["delivered"]),
        ({}, {"removed_on": TODAY, "was_completed": True}, None, ["delivered"]),
        ({}, {"removed_on": TODAY}, None, ["removed"]),
        ({}, {}, "dismissed", []),
        ({"created_on": EARLIER}, {}, None, []),
        ({"created_on": TODAY}, {}, None, []),
        ({"is_commitment": False}, {}, None, []),
        ({"is_commitment": False, "due_on": MIDWEEK}, {}, None, ["still_open"]),
    ],
)
def test_commitment_that_was_made_or_due_has_one_outcome(fact_fields, occurrence_fields, override_state, expected):
    fact = build_fact(Task, **{"source": "notes", "is_commitment": True} | fact_fields)
    overrides = {fact.key: ItemOverride(fact.key, override_state, TODAY)} if override_state else {}
    outcomes = classify_commitments(
        [ItemOccurrence(fact, MIDWEEK, MIDWEEK, **occurrence_fields)], overrides, START, TODAY
    )
    assert [name for name, facts in vars(outcomes).items() if facts] == expected


@pytest.mark.parametrize(
    ("fields", "first_seen_on", "last_changed_on", "is_completed"),
    [
        pytest.param({}, EARLIER, MIDWEEK, True, id="checked-in-period"),
        pytest.param({}, EARLIER, START, False, id="checked-before-first-run-of-period"),
        pytest.param({}, MIDWEEK, MIDWEEK, False, id="never-seen-unchecked"),
        pytest.param({"is_checked": False}, EARLIER, MIDWEEK, False, id="unchecked"),
        pytest.param({"daily_note_date": MIDWEEK}, TODAY, TODAY, True, id="daily-note-in-period"),
        pytest.param({"daily_note_date": EARLIER}, EARLIER, MIDWEEK, False, id="earlier-daily-note"),
    ],
)
def test_checked_box_counts_only_if_checked_in_period(fields, first_seen_on, last_changed_on, is_completed):
    fact = build_fact(Task, **{"is_checked": True} | fields)
    occurrences = [ItemOccurrence(fact, first_seen_on, last_changed_on)]
    assert list_completed_facts([], occurrences, START, TODAY) == [fact] * is_completed
