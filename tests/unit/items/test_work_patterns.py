from datetime import date, datetime, timedelta

import pytest
from support.builders import build_fact, build_item

from morning.core.facts import Commit, Draft, Priority, ProjectStatus, SessionItem, Task
from morning.core.project import Project
from morning.items.work_patterns import WorkHistory, detect_signals

NOW = datetime(2027, 1, 9, 7)


def build_draft(age_days, *, is_finished=False):
    return build_fact(Draft, "Launch", is_finished=is_finished, modified_at=(NOW - timedelta(age_days)).timestamp())


def list_signal_texts(project_names, *, snapshots=(), facts=(), focus_count=0):
    """`project_names` has the project of the only commit on each day from 2027-01-04."""
    commits = [
        build_fact(Commit, project=Project(name), occurred_at=datetime(2027, 1, 4 + offset, 12).timestamp())
        for offset, name in enumerate(project_names)
    ]
    working_days, focus_keys = [commit.occurred_on for commit in commits], [{fact.key for fact in facts}] * focus_count
    history = WorkHistory(NOW.date(), commits, working_days, list(map(build_item, facts)), snapshots, focus_keys)
    return [signal.text for signal in detect_signals(history)]


@pytest.mark.parametrize(
    ("fields", "expected_clause"),
    [
        ({"snapshots": [build_draft(7, is_finished=True)]}, "the finished draft “Launch” has sat for 7 days"),
        (
            {"snapshots": [build_fact(ProjectStatus, "Storefront", is_active=True)]},
            "Storefront, listed as active, had no commit or session",
        ),
        ({"facts": [build_fact(Task, priority=Priority.NOW, heading="Now")]}, "“Pay rent”, under Now, did not move"),
        (
            {"facts": [build_fact(SessionItem, category="commitment", rule="promise")]},
            "your promise “Pay rent” did not move",
        ),
    ],
)
def test_drift_needs_four_of_five_days_on_one_project_and_neglected_work(fields, expected_clause):
    expected = f"You worked on api on 4 of your last 5 working days, while {expected_clause}."
    assert list_signal_texts(["api"] * 4 + ["web"], **fields) == [expected]
    assert list_signal_texts(["api"] * 3 + ["web"] * 2, **fields) == []
    assert list_signal_texts(["api"] * 4 + ["web"]) == []


@pytest.mark.parametrize(
    ("fields", "focus_count", "working_day_count", "is_carried"),
    [({}, 3, 3, True), ({}, 2, 3, False), ({}, 3, 2, False), ({"due_on": date(2027, 2, 1)}, 3, 3, False)],
)
def test_undated_item_is_carried_after_three_idle_briefings(fields, focus_count, working_day_count, is_carried):
    texts = list_signal_texts(["api"] * working_day_count, facts=[build_fact(Task, **fields)], focus_count=focus_count)
    assert texts == ["“Pay rent” was in your focus in the last 3 briefings and has not moved."] * is_carried


@pytest.mark.parametrize(("age_days", "is_abandoned"), [(20, False), (21, True), (119, True), (120, False)])
def test_draft_is_abandoned_from_21_to_119_days(age_days, is_abandoned):
    expected = [f"The draft “Launch” has not been touched for {age_days} days."] * is_abandoned
    assert list_signal_texts([], snapshots=[build_draft(age_days)]) == expected
