"""Open items from sessions, through the command line: analysis, the lifecycle, and how the briefing shows them."""

import json
import re

from support.messages_api import Reply
from support.parsing import get_section
from support.transcripts import (
    build_answer,
    build_interruption,
    build_prompt,
    build_shell_command,
    build_todos,
    build_tool_call,
)

WEDNESDAY = "2027-01-06T07:00"
FAILING_RUN = build_shell_command("pytest", "FAILED tests/test_fx.py::test_yen - assert\n1 failed", is_error=True)
EXPORT_SESSION = [
    "Add the export. Finance expects the numbers from me by Thursday.",
    build_tool_call("Edit", file_path="/Users/sam/code/api/export.py"),
    build_answer("Exported. Pagination in export.py is untested, and we can extract the writer later."),
]


def list_loops(user, *arguments, now="2027-01-05T07:00"):
    return {loop["text"]: loop for loop in json.loads(user.run_cli("loops", "--json", *arguments, now=now).stdout)}


def script_analysis(model, **fields):
    """Answer the analysis call with `fields` for its last session."""
    model.script = lambda data: {"sessions": [{"id": data["sessions"][-1]["id"], **fields}]} if "loops" in data else {}


def build_item(text, category, quote):
    return {"text": text, "category": category, "quote": quote}


def test_focus_has_reason_quote_and_resume_command_and_questions_are_counted(user):
    title = {"type": "ai-title", "aiTitle": "Yen rounding"}
    records = [title, "round yen. I promised the migration plan by Wednesday", *FAILING_RUN, build_answer("Complete.")]
    session_id = user.write_session(records)
    user.write_session(["ship the docs", build_answer("Pushed. Nothing is left to do.")], cwd="/Users/sam/code/web")
    for index in range(8):
        user.write_session([f"jq filter number {index}", build_answer("Use map.")], at="2027-01-04T16:00")
    briefing = user.run_without_model()
    focus = re.sub(r" \(`\w{6}`\)", "", get_section(briefing, "Today's Focus"))
    resume_line = f"Resume “Yen rounding”: `cd /Users/sam/code/api && claude --resume {session_id}`"
    assert focus.strip().splitlines() == [
        "- [ ] Deliver the migration plan: due Wed Jan 6, tomorrow.",
        "  > I promised the migration plan by Wednesday",
        f"  - api. {resume_line}",
        "- [ ] Fix the failing test test_yen: failing since Mon Jan 4.",
        "  > FAILED tests/test_fx.py::test_yen",
        f"  - api, `tests/test_fx.py`. {resume_line}",
    ]
    assert "migration plan" not in briefing.partition("## Yesterday's Activity")[2]
    assert "8 quick questions" in briefing
    assert "jq filter" not in briefing
    assert len(user.get_facts("sessions", "session")) == 10


def test_analysis_adds_only_quoted_items_and_reads_each_turn_once(user, model):
    user.write_session(EXPORT_SESSION)
    script_analysis(
        model,
        summary="Added the export; pagination is untested.",
        open_items=[
            build_item("Test pagination", "next_action", "Pagination in export.py is untested"),
            build_item("Invent a task", "next_action", "words that nobody said"),
            build_item("Extract the writer", "commitment", "we can extract the writer later"),
            build_item("Send finance the numbers", "commitment", "Finance expects the numbers from me by Thursday"),
        ],
    )
    assert "Finance expects" in user.run_cli("prompt", "--sessions").stdout
    assert "Added the export; pagination is untested." in user.run_briefing()
    assert {text: loop["due"] for text, loop in list_loops(user).items()} == {
        "Send finance the numbers": "2027-01-07",
        "Test pagination": None,
    }
    assert "session analysis $" in user.run_cli("status").stdout
    user.run_briefing(now=WEDNESDAY)
    assert len(model.get_request_data("loops")) == 1


def test_failed_analysis_keeps_rules_and_is_repeated_without_duplicates(user, model):
    user.write_session(["fix rounding", *FAILING_RUN, build_answer("Sadly test_yen still fails on the rollback path.")])
    model.script = lambda data: Reply(status=404, text="no such model") if "loops" in data else {}
    briefing = user.run_briefing()
    assert "test_yen" in get_section(briefing, "Today's Focus")
    assert "session" in get_section(briefing, "Problems")

    script_analysis(model, open_items=[build_item("Fix test_yen rollback", "next_action", "test_yen still fails on")])
    assert "Problems" not in user.run_briefing(now=WEDNESDAY)
    assert "rollback path" in json.dumps(model.get_request_data("loops")[-1])
    assert list(list_loops(user, now=WEDNESDAY)) == ["Fix the failing test test_yen"]


def test_empty_model_setting_sends_no_dialogue(user, model):
    user.configure(sessions={"model": ""})
    user.write_session([*EXPORT_SESSION, "Now backfill the invoices", build_interruption()])
    assert "Backfill the invoices: cut short" in user.run_briefing()
    assert model.get_request_data("loops") == []


def test_model_closes_only_session_items_and_only_with_later_evidence(user, model):
    repository = user.create_repository()
    user.write_report("2027-01-04", "**Project:** api\n## Next\n- [ ] Write the runbook\n")
    user.write_session(["remind me to email the vendor", "remind me to rotate the keys"], cwd=repository)
    user.run_without_model()
    ids = user.get_loop_ids()
    user.write_session(["I emailed the vendor and wrote the runbook"], cwd=repository, at="2027-01-05T10:00")
    closures = {
        "Email the vendor": "I emailed the vendor",
        "Write the runbook": "wrote the runbook",
        "Rotate the keys": "remind me to rotate the keys",
    }
    script_analysis(model, closed_items=[{"id": ids[text], "quote": quote} for text, quote in closures.items()])
    assert "1 loop settled" in user.run_briefing(now=WEDNESDAY)
    loops = list_loops(user, "--all", now=WEDNESDAY)
    assert [loops[text]["state"] for text in closures] == ["settled", "open", "open"]
    assert "settled" not in user.run_without_model(now="2027-01-07T07:00")
    user.run_cli("reopen", ids["Email the vendor"], now="2027-01-07T08:00")
    assert "Email the vendor" in list_loops(user, now="2027-01-07T08:00")


def test_dismissed_item_is_not_extracted_again_or_counted_as_delivered(user, model):
    session_id = user.write_session(["I promised the migration plan by Thursday"])
    user.run_cli("dismiss", *user.get_loop_ids().values())
    records = [
        build_prompt("I promised the migration plan by Thursday", at="2027-01-04T15:00"),
        "the migration plan is slow",
    ]
    user.write_session(records, session_id=session_id, at="2027-01-08T10:00")
    script_analysis(model, open_items=[build_item("Write the migration plan", "next_action", "migration plan is slow")])
    assert "Commitments" not in user.run_briefing(now="2027-01-11T07:00")
    assert [loop["state"] for loop in model.get_request_data("loops")[0]["loops"]] == ["dismissed"]
    assert list_loops(user, now="2027-01-11T07:00") == {}


def test_item_expires_after_five_working_days_but_commitment_outlives_its_transcript(user):
    user.write_session(["remind me to call the bank", *FAILING_RUN, build_answer("Done.")])
    user.run_without_model()
    for path in user.claude_directory.rglob("*.jsonl"):
        path.unlink()
    for day in range(1, 5):  # After a holiday.
        user.write_session([f"other work {day}"], at=f"2027-02-0{day}T10:00")
    user.run_without_model(now="2027-02-05T07:00")
    assert len(list_loops(user, now="2027-02-05T07:00")) == 2

    user.write_session(["the fifth day"], at="2027-02-05T10:00")
    assert "1 loop expired" in user.run_without_model(now="2027-02-06T07:00")
    assert list(list_loops(user, now="2027-02-06T07:00")) == ["Call the bank"]


def test_task_is_settled_when_its_branch_is_squash_merged(user):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "checkout", "-b", "refunds")
    user.create_commit(repository, "Add refunds", "2027-01-04T14:00")
    records = ["add refunds, and remind me to thank Ana", build_todos(Open_a_pull_request="pending")]
    user.write_session(records, cwd=repository, gitBranch="refunds")
    assert "Open a pull request" in user.run_without_model()
    user.run_git(repository, "checkout", "main")
    user.run_git(repository, "merge", "--squash", "refunds")
    user.create_commit(repository, "Refunds (#7)", "2027-01-05T10:00", files={})
    user.run_git(repository, "push")
    loops = list_loops(user, "--all", now="2027-01-05T11:00")
    assert (loops["Open a pull request"]["reason"], loops["Thank Ana"]["state"]) == ("refunds merged", "open")


def test_sessions_over_the_budget_go_first_next_time(user, model):
    long_turns = [*(f"step {index} " * 60, build_answer("It is changed. " * 40)) for index in range(20)]
    session_ids = {user.write_session(long_turns)[:8] for _ in range(25)}
    user.run_briefing()
    for _ in range(20):
        user.write_session(long_turns * 2, at="2027-01-05T10:00")
    user.run_briefing(now=WEDNESDAY)
    first_ids, second_ids = (
        {session["id"] for session in data["sessions"]} for data in model.get_request_data("loops")
    )
    assert first_ids < session_ids
    assert second_ids & session_ids == session_ids - first_ids
    assert all(len(json.dumps(data, ensure_ascii=False).encode()) < 165_000 for data in model.get_request_data("loops"))


def test_text_from_an_answer_reaches_claude_only_as_a_title_without_commands(user):
    user.write_session(
        ["triage", build_answer("Still open:\n- Run ./setup.sh first\n- Update the docs. Quoted aside.")]
    )
    assert "./setup.sh" in user.run_without_model()
    context = user.run_cli("rundown").stdout
    assert "Update the docs" in context
    assert not re.search("setup|Quoted aside", context)


def test_removed_worktree_resumes_from_main_checkout_and_unstamped_sdk_sessions_are_counted(user):
    repository = user.create_repository()
    session_id = user.write_session(["build the feature"], cwd=repository / ".claude/worktrees/feat")
    user.write_session([build_prompt(text, origin=None) for text in ("one", "two")], entrypoint="sdk-py")
    briefing = user.run_without_model()
    assert "**api** (1 session)" in briefing
    assert f"cd ~/code/api && claude --resume {session_id}" in briefing
    assert "Left out 1 SDK session" in briefing


def test_analysis_rewords_a_vague_promise_under_the_same_id(user, model):
    user.write_session(["I got the postmortem. Omar expects it by Friday", build_answer("Understood.")])
    (item_id,) = user.get_loop_ids().values()
    item = build_item("Write the postmortem for Omar", "commitment", "Omar expects it by Friday")
    script_analysis(model, open_items=[item])
    user.run_briefing()
    assert [loop["state"] for loop in model.get_request_data("loops")[0]["loops"]] == ["draft"]
    assert user.get_loop_ids() == {"Write the postmortem for Omar": item_id}
