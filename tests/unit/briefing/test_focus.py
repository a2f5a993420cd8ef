"""How workstreams rank beside deadlines and reviews, by rule and with a model's reply."""

from datetime import date

import pytest
from support.builders import build_fact
from support.parsing import get_section
from support.workstreams import (
    FRIDAY,
    MONDAY_EVENING,
    MONDAY_NOON,
    build_branch,
    build_branch_fact,
    build_changes,
    build_loop,
    build_pull_request,
    build_session,
    build_work_context,
    list_focus_names,
)

from morning.briefing.assembly import assemble_briefing
from morning.briefing.focus import Action
from morning.briefing.synthesis import Synthesis
from morning.core.facts import Commit, Deadline, ReviewRequest, Task

TODAY = date(2027, 1, 5)
LATEST = [build_branch("latest"), build_session("latest"), build_branch_fact(Commit, "Start", "latest")]
OLDER = build_branch("older", FRIDAY)
DEADLINES = [build_fact(Deadline, f"Deadline {index}", due_on=TODAY) for index in range(3)]


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        pytest.param([OLDER], ["latest", "older"], id="recency"),
        pytest.param([OLDER, build_changes("older", MONDAY_EVENING + 7200)], ["older", "latest"], id="later-edit"),
        pytest.param([OLDER, build_changes("older", FRIDAY)], ["latest", "older"], id="old-edit"),
        pytest.param([OLDER, build_pull_request("failing", "older")], ["older", "latest"], id="failing-checks"),
        pytest.param([OLDER, build_pull_request("waiting", "older")], ["latest"], id="with-reviewers"),
        pytest.param([build_branch("older", status="merged", merged_at=MONDAY_NOON)], ["latest"], id="merged"),
        pytest.param(DEADLINES[:1], ["Deadline 0", "latest"], id="due-today"),
        pytest.param([build_fact(Deadline, "Tax", due_on=date(2027, 1, 11))], ["latest", "Tax"], id="due-next-week"),
        pytest.param([build_fact(ReviewRequest, "Review", is_blocking=True)], ["Review", "latest"], id="person-waits"),
        pytest.param([build_fact(ReviewRequest, "Review")], ["latest", "Review"], id="team-review"),
        pytest.param([build_loop("model", text, "latest") for text in "AB"], ["latest"], id="one-slot"),
    ],
)
def test_recency_ranks_unless_something_is_due_or_someone_waits(facts, expected):
    assert list_focus_names(build_work_context(*LATEST, *facts)) == expected


def test_latest_workstream_is_named_below_a_full_focus():
    context = build_work_context(*LATEST, *DEADLINES)
    focus = get_section(assemble_briefing(context, Synthesis()).markdown, "Today's Focus")
    assert list_focus_names(context) == [fact.text for fact in DEADLINES]
    assert f"morning resume {context.workstreams[0].fact.id}" in focus.partition("Last worked on")[2]


def test_model_drops_neither_the_latest_workstream_nor_a_due_item():
    task = build_fact(Task, "Tidy the wiki")
    context = build_work_context(*LATEST, task, DEADLINES[0])
    markdown = assemble_briefing(context, Synthesis(focus=[Action("Tidy the wiki.", [task])])).markdown
    focus = get_section(markdown, "Today's Focus")
    assert all(fact.id in focus for fact in (task, DEADLINES[0], context.workstreams[0].fact))


def test_two_model_actions_about_one_workstream_take_one_slot():
    loops = [build_loop("model", text, "latest") for text in ("Add the docs", "Add the test")]
    actions = [Action(loop.text, [loop]) for loop in loops]
    assert list_focus_names(build_work_context(*LATEST, OLDER, *loops), actions) == ["latest", "older"]


@pytest.mark.parametrize(("names", "expected"), [("a", ["a", "done"]), ("ab", ["a", "b"])])
def test_finished_latest_workstream_does_not_pad_two_open_entries(names, expected):
    merged = build_branch("done", MONDAY_EVENING, status="merged", merged_at=MONDAY_EVENING)
    context = build_work_context(merged, build_session("done"), *map(build_branch, names))
    assert sorted(list_focus_names(context)) == expected


@pytest.mark.parametrize(("has_moved_on", "is_offered"), [(True, False), (False, True)])
def test_empty_branch_that_its_session_left_days_ago_is_not_in_the_focus(has_moved_on, is_offered):
    empty = (
        build_branch("typo", 0, status="new", commit_count=0),
        build_session("typo", FRIDAY, has_moved_on=has_moved_on),
    )
    assert ("typo" in list_focus_names(build_work_context(*LATEST, *empty))) == is_offered
