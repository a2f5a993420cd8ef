import pytest
from support.workstreams import (
    MONDAY_NOON,
    build_branch,
    build_default_branch,
    build_pull_request,
    build_session,
    build_work_context,
)

from morning.workstreams.title import find_ticket_key


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ([build_pull_request("waiting", title="Stream CSV"), build_session(title="Export work")], "Stream CSV"),
        ([build_branch(), build_session(title="Export large tables")], "Export large tables"),
        ([build_branch(), build_session(title="hi")], "Csv export"),
        ([build_branch(last_commit_subject="Write CSV rows")], "CSV export"),
        ([build_branch("sam/pay-412-refunds")], "PAY-412 Refunds"),
        ([build_session("PAY-412", title="Partial refunds")], "PAY-412 Partial refunds"),
        ([build_session("main", title="/clear", goal="round the yen amounts")], "Round the yen amounts"),
        ([build_default_branch(last_commit_subject="Pin the linter")], "Pin the linter"),
        ([build_session("main", title="hi")], "Work in api"),
        (
            [
                build_session("main", MONDAY_NOON - 3 * 86400, title="Export large tables"),
                build_default_branch(last_commit_subject="Pin the linter"),
            ],
            "Pin the linter",
        ),
    ],
)
def test_title_is_the_first_candidate_that_says_something(facts, expected):
    assert [workstream.fact.text for workstream in build_work_context(*facts).workstreams] == [expected]


@pytest.mark.parametrize(
    ("branch", "expected"),
    [("PAY-412", "PAY-412"), ("sam/eng-7_retry", "ENG-7"), ("phase-11-auth", ""), ("node-20-1", ""), ("patch-1", "")],
)
def test_ticket_key_is_no_version_or_phase(branch, expected):
    assert find_ticket_key(branch) == expected
