"""Where a workstream stands, by the evidence about it."""

import pytest
from support.builders import parse_timestamp
from support.workstreams import (
    MONDAY_EVENING,
    MONDAY_NOON,
    build_branch,
    build_branch_fact,
    build_changes,
    build_default_branch,
    build_loop,
    build_pull_request,
    build_session,
    build_work_context,
)

from morning.core.facts import Priority, SuspendedWork

RECENTLY = parse_timestamp("2027-01-05T06:59")
MERGED = build_branch(status="merged", merged_at=MONDAY_EVENING + 600)
REBASE = build_branch_fact(
    SuspendedWork, "Finish the rebase", summary="rebase", priority=Priority.NOW, recorded_at=MONDAY_NOON
)
CASES = {
    "rebase": ([build_branch(), REBASE], "needs_you", "Finish the rebase"),
    "question": (
        [build_session(), build_loop("question", "Which?", category="decision")],
        "needs_you",
        "Answer “Which?”",
    ),
    "blocked-agent": ([build_session(live_state="blocked")], "needs_you", "Its session waits"),
    "failing-checks": ([build_branch(), build_pull_request("failing")], "needs_you", "Step for failing"),
    "approved": ([build_branch(), build_pull_request("approved")], "needs_you", "Step for approved"),
    "approved-but-dirty": (
        [build_branch(), build_pull_request("approved"), build_changes()],
        "in_progress",
        "Finish or",
    ),
    "recent-turn": ([build_session(at=RECENTLY, ending="unfinished")], "running", ""),
    "working-agent": ([build_branch(), build_session(live_state="working")], "running", ""),
    "uncommitted": ([MERGED, build_changes()], "in_progress", "Finish or commit"),
    "unpushed": ([build_branch(unpushed_count=1)], "in_progress", "Push"),
    "interrupted": ([build_default_branch(), build_session("main", ending="interrupted")], "in_progress", "Finish the"),
    "failing-test": ([build_branch(), build_session(), build_loop("test", "Fix it")], "in_progress", "Fix it"),
    "test-then-commit": ([build_default_branch(at=RECENTLY), build_loop("test", branch="main")], "finished", ""),
    "analysis-then-commit": ([build_branch(at=RECENTLY), build_loop("model", "Add docs")], "in_progress", "Add docs"),
    "with-reviewers": ([build_branch(), build_pull_request("waiting")], "waiting", ""),
    "merged": ([MERGED, build_session(ending="interrupted")], "finished", ""),
    "clean-default-branch": ([build_default_branch(), build_session("main")], "finished", ""),
    "promise": ([MERGED, build_loop("promise", category="commitment")], "finished", ""),
}


@pytest.mark.parametrize(("facts", "expected_status", "expected_step"), CASES.values(), ids=CASES)
def test_status_and_step_follow_the_evidence(facts, expected_status, expected_step):
    (workstream,) = build_work_context(*facts).workstreams
    assert workstream.status == expected_status
    assert workstream.step.text.startswith(expected_step)
    assert bool(workstream.step.text) == bool(expected_step)


def test_pushed_branch_needs_a_pull_request_only_if_a_forge_reports_on_its_project():
    def get_step(*facts):
        return build_work_context(build_branch(), *facts).workstreams[0].step.text

    assert get_step(build_pull_request("waiting", "other")) == "Open a pull request"
    assert "Open a pull request" not in get_step()


def test_latest_session_is_the_branch_s_own_and_no_throwaway_question():
    context = build_work_context(
        build_session(at=MONDAY_NOON - 600, session_id="long"),
        build_session(at=MONDAY_NOON, session_id="latest"),
        build_session(session_id="question", is_throwaway=True),
        build_session("other", session_id="elsewhere"),
    )
    sessions = {workstream.fact.branch: workstream.fact.session_id for workstream in context.workstreams}
    assert sessions == {"csv-export": "latest", "other": "elsewhere"}
