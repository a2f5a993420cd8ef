"""The rules that find and settle a session's open items without a model."""

import pytest
from support.loops import FAILING_RUN
from support.transcripts import (
    build_answer,
    build_interruption,
    build_prompt,
    build_shell_command,
    build_todos,
    build_tool_call,
    parse_records,
)

from morning.sessions.closures import find_closure_reason
from morning.sessions.rules import RuleContext, apply_rules, is_replaced_by_reminder

EARLY_STOP = build_shell_command("pytest -x", "FAILED tests/test_db.py::test_lock\n1 failed", is_error=True)
OTHER_EARLY_STOP = build_shell_command("pytest -x", "FAILED tests/test_auth.py::test_login\n1 failed", is_error=True)
API_ERROR = build_answer("Credit balance is too low", isApiErrorMessage=True)
QUESTION = build_tool_call("AskUserQuestion", questions=[{"question": "Redis or SQS?"}])
PLAN = build_tool_call("ExitPlanMode", plan="# Add refunds")


def list_items(records):
    return list(apply_rules(parse_records(records), RuleContext(now=2e9, since=0, date_order=None)))


@pytest.mark.parametrize(
    ("records", "expected_texts"),
    [
        ([build_answer("All done."), "Now backfill the invoices", build_interruption()], ["Backfill the invoices"]),
        (
            [build_answer("All done."), "Now backfill the invoices", API_ERROR, "try again", API_ERROR],
            ["Backfill the invoices"],
        ),
        ([build_answer("Shall I?"), "yes please", API_ERROR], ["Finish “migrate the ledger”"]),
        ([build_answer("Done."), "what does this flag do?", build_interruption()], []),
        ([build_interruption(), "use a view instead", build_answer("Done.")], []),
        ([QUESTION], ["Redis or SQS?"]),
        ([PLAN], ["Approve or change the plan “Add refunds”"]),
        ([*FAILING_RUN, build_answer("The work is complete.")], ["Fix the failing test test_yen"]),
        ([*FAILING_RUN, *build_shell_command("pytest tests/test_fx.py", "1 passed"), build_answer("Done.")], []),
        (
            [*FAILING_RUN, *build_shell_command("pytest tests/test_db.py", "1 passed"), build_answer("Done.")],
            ["Fix the failing test test_yen"],
        ),
        (
            [
                build_answer(
                    "Two things are still open:\n\n1. Backfill the index\n2. Update the docs\n\nWhich one first?"
                )
            ],
            [],
        ),
        ([build_todos(Write_the_docs="pending"), build_answer("All work is complete.")], []),
        (
            [*FAILING_RUN, build_answer("No."), "again", *EARLY_STOP, build_answer("No.")],
            ["Fix the failing test test_yen", "Fix the failing test test_lock"],
        ),
        (
            [*FAILING_RUN, "again", *EARLY_STOP, "again", *OTHER_EARLY_STOP, build_answer("No.")],
            ["Fix the failing test test_yen", "Fix the failing test test_login"],
        ),
        (
            [*FAILING_RUN, "next", *build_shell_command("pytest tests/test_db.py", "1 passed"), build_answer("Done.")],
            ["Fix the failing test test_yen"],
        ),
        (
            [
                build_answer("Ok."),
                "remind me to call Ana. Also remind me to pay Bo",
                *build_shell_command("morning add 'Call Ana'", "ok"),
                build_answer("Ok."),
            ],
            ["Call Ana", "Pay Bo"],
        ),
        ([build_tool_call("Read"), build_answer("Should I keep v1 or drop it?")], ["Should I keep v1 or drop it?"]),
        ([build_tool_call("Read"), build_answer("Done. Want me to add tests or docs?")], []),
        ([build_answer("Pushed. Nothing is left to do.")], []),
        ([build_tool_call("Edit", file_path="/code/api/a.py")], ["Migrate the ledger"]),
        (
            [
                build_answer("Ok."),
                "remind me to call Ana",
                *build_shell_command("morning add 'Call Ana'", "ok"),
                build_answer("Ok."),
            ],
            [],
        ),
    ],
)
def test_rules_find_only_what_is_open(records, expected_texts):
    assert [item.text for item in list_items(["migrate the ledger", *records])] == expected_texts


@pytest.mark.parametrize(
    ("records", "later_records", "is_same_session", "is_settled"),
    [
        (FAILING_RUN, ["fix it", *build_shell_command("pytest", "9 passed")], False, True),
        (FAILING_RUN, ["fix it", *FAILING_RUN], True, False),
        (FAILING_RUN, ["fix it", *EARLY_STOP], True, False),
        (FAILING_RUN, ["other work", *build_shell_command("npm test", "9 passed")], False, False),
        ([build_interruption()], ["continue", build_answer("Done.")], True, True),
        ([build_interruption()], ["other work", build_answer("Done.")], False, False),
        ([QUESTION], ["Redis", build_answer("Done.")], True, True),
        ([PLAN], ["Implement the following plan:\n# Add refunds"], False, True),
        ([PLAN], ["Implement the following plan:\n# Add coupons"], False, False),
    ],
)
def test_later_turn_settles_item(records, later_records, is_same_session, is_settled):
    (item,) = list_items(["migrate the ledger", *records])
    later_digest = parse_records(later_records, timestamp="2027-01-05T15:00:00Z")
    later_digest.session_id = item.session_id if is_same_session else "other"
    assert bool(find_closure_reason(item, [later_digest])) == is_settled


def test_retry_prompt_is_not_quoted_as_the_request():
    [item] = list_items(["migrate the ledger", build_answer("Started."), "try again", API_ERROR])
    assert (item.text, item.quote) == ("Finish “migrate the ledger”", "")


@pytest.mark.parametrize(("name", "expected_file"), [("fx.py", "fx.py"), ("test_fx.py", ""), ("fx.pyi", "")])
def test_item_refers_only_to_edited_file_with_whole_name(name, expected_file):
    digest = parse_records(
        ["Add rounding", build_tool_call("AskUserQuestion", questions=[{"question": f"Keep {name}?"}])]
    )
    digest.turns[0].edited_files = [f"{digest.start_directory}/fx.py"]
    [item] = apply_rules(digest, RuleContext(now=2e9, since=0, date_order=None))
    assert item.file == expected_file


@pytest.mark.parametrize("answer", ["I merged develop into the branch of #7.", "PR #7 was merged."])
def test_sentence_does_not_close_a_pull_request(answer):
    records = ["open it", {"type": "pr-link", "prUrl": "https://github.com/acme/api/pull/7"}, build_answer("Opened.")]
    (item,) = list_items(records)
    later = {"timestamp": "2027-01-05T15:00:00Z"}
    digest = parse_records([*records, build_prompt("next", **later), build_answer(answer, **later)])
    assert (item.text, find_closure_reason(item, [digest])) == ("Pull request acme/api#7", "")


@pytest.mark.parametrize(("branch", "is_settled"), [("refunds", True), ("main", False)])
def test_only_a_pass_on_its_own_branch_settles_a_failing_test(branch, is_settled):
    digest = parse_records(["fix it", *FAILING_RUN, build_answer("No.")], gitBranch="refunds")
    (item,) = apply_rules(digest, RuleContext(now=2e9, since=0, date_order=None))
    records = ["test", *build_shell_command("pytest", "9 passed")]
    later_digest = parse_records(records, timestamp="2027-01-05T15:00:00Z", gitBranch=branch)
    assert bool(find_closure_reason(item, [later_digest])) == is_settled


@pytest.mark.parametrize(("is_error", "expected"), [(False, True), (True, False)])
def test_promise_stored_mid_turn_is_replaced_only_by_a_saved_reminder(is_error, expected):
    records = ["remind me to call Ana", build_tool_call("Skill")]
    (item,) = (item for item in list_items(records) if item.is_commitment)
    digest = parse_records([*records, *build_shell_command("morning add 'Call Ana'", "", is_error=is_error)])
    assert is_replaced_by_reminder(item, digest) is expected
