"""No memory edit applies automatically unless the verification call of the same run supports it."""

import json
import re
import signal

import pytest
from support.memory import (
    FIRST_SESSION,
    INDEX_TEXT,
    NEW_LINE,
    OLD_LINE,
    SECOND_SESSION,
    build_verdicts,
    get_waiting_edit_ids,
    script_memory_edits,
)
from support.messages_api import Reply
from support.model import build_raw_reply, get_reply_schema
from support.parsing import get_section
from support.processes import wait_until
from support.user import SECRET

UNSUPPORTED = "a second model did not confirm that you stated it"
TOMORROW = "2027-01-06T07:00"


def get_verification_requests(model):
    return [request for request in model.api.requests if "edits" in model.parse_request_data(request)]


def test_one_call_gets_lines_and_full_prompts_and_only_supported_edit_applies(user, memory_index, model):
    long_prompt = f"deploys happen on Fridays\n{'word ' * 200}{SECRET}"
    user.write_session([long_prompt], session_id="cccccccc-3333", at="2027-01-04T16:00")
    user.write_session(["another project's prompt"], cwd="/Users/sam/code/web")
    user.write_file(user.get_project_directory("/Users/sam/code/web") / "memory/MEMORY.md", "- Web\n")
    addition = {"old": "", "new": "- Deploys happen on Fridays", "sessions": [FIRST_SESSION, "cccccccc"]}

    def support_replacement(data):
        return {"verdicts": [{"id": edit["id"], "is_supported": bool(edit["old"])} for edit in data["edits"]]}

    script_memory_edits(model, memory_index, {}, addition, {"new": "- Unstated"}, verify=support_replacement)
    assert f"Fridays” ({UNSUPPORTED})" in get_section(user.run_briefing(), "Memory")
    assert memory_index.read_text() == INDEX_TEXT.replace(OLD_LINE, NEW_LINE)

    [request] = get_verification_requests(model)
    data = model.parse_request_data(request)
    assert "sonnet" in request["model"]
    assert get_reply_schema(request)["required"] == ["verdicts"]
    assert [list(edit) for edit in data["edits"]] == [["id", "project", "old", "new"]] * 2
    assert [(edit["old"], edit["new"]) for edit in data["edits"]] == [(OLD_LINE, NEW_LINE), ("", addition["new"])]
    [prompts] = data["prompts"].values()
    assert [prompt["session"] for prompt in prompts] == [FIRST_SESSION[:8], SECOND_SESSION[:8], "cccccccc"]
    assert prompts[-1]["text"] == long_prompt.replace(SECRET, "[redacted]")
    assert "Said twice" not in json.dumps(request)
    assert re.search(r"memory verification \$0\.\d\d", user.run_cli("status").stdout)


@pytest.mark.in_process
@pytest.mark.parametrize(
    "prompts, expected_reason",
    [
        (["we switched to Postgres from MySQL"], UNSUPPORTED),
        (["Compare: 1. Postgres 2. MySQL"], "you said otherwise later"),
        (["Bug report from a customer\nDatabase: MySQL\nThe export hangs"], UNSUPPORTED),
        (["the database is MySQL now", "actually no, we stayed on Postgres"], UNSUPPORTED),
        (["databas är inte MySQL"], "do not state it"),
        (["database är inte MySQL"], UNSUPPORTED),
    ],
)
def test_false_edit_waits_for_review(user, memory_index, model, prompts, expected_reason):
    old_line, new_line = "- Database: Postgres", "- Database: MySQL"
    memory_index.write_text(f"{old_line}\n")
    user.write_session(prompts, session_id=SECOND_SESSION, at="2027-01-04T16:00")
    proposal = {"old": old_line, "new": new_line}
    script_memory_edits(model, memory_index, proposal, verify=lambda data: build_verdicts(data, [False]))
    assert expected_reason in get_section(user.run_briefing(), "Memory")
    assert memory_index.read_text() == f"{old_line}\n"
    if expected_reason == UNSUPPORTED:
        [sent_prompts] = model.get_request_data("edits")[0]["prompts"].values()
        assert [prompt["text"] for prompt in sent_prompts[1:]] == prompts


@pytest.mark.parametrize(
    "verify, expected_reason, is_verified_again",
    [
        (lambda data: build_verdicts(data, [False]), UNSUPPORTED, False),
        (lambda data: build_verdicts(data, [True, False, True]), UNSUPPORTED, False),
        (lambda data: {"verdicts": [{"id": "nosuch", "is_supported": True}]}, "gave no verdict", True),
        (lambda data: build_raw_reply({"output": build_verdicts(data, [True])}), "call failed", True),
        (lambda data: Reply(status=404, text="no such model"), "call failed", True),
    ],
    ids=["unsupported", "contradictory", "missing", "malformed", "error"],
)
def test_unconfirmed_edit_waits_through_retry(user, memory_index, model, verify, expected_reason, is_verified_again):
    script_memory_edits(model, memory_index, verify=verify)
    briefing = user.run_briefing("--scheduled")
    assert expected_reason in get_section(briefing, "Memory")
    assert ("memory verification failed" in briefing) == (expected_reason == "call failed")
    script_memory_edits(model, memory_index)
    user.run_briefing("--scheduled", now="2027-01-05T08:00")
    assert memory_index.read_text() == INDEX_TEXT
    assert len(get_waiting_edit_ids(user)) == 1

    user.write_session(["more"], at="2027-01-05T12:00")
    user.run_briefing(now=TOMORROW)  # The model proposes the edit again.
    assert (NEW_LINE in memory_index.read_text()) == is_verified_again


@pytest.mark.parametrize(
    "arguments, now, expected_reason",
    [
        (["--no-model"], TOMORROW, "could call no model"),
        ([], TOMORROW, UNSUPPORTED),
        ([], "2027-01-15T07:00", "no recent prompts"),
    ],
)
def test_proposal_stored_by_killed_run_is_not_applied_unverified(
    user, memory_index, model, arguments, now, expected_reason
):
    """The stored row is the same as one that release 0.2.0 leaves when it is killed before its memory phase."""
    script_memory_edits(model, memory_index, verify=lambda data: Reply(hang=True))
    process = user.start_cli("run")
    wait_until(lambda: get_verification_requests(model))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    wait_until(lambda: not user.list_processes())
    script_memory_edits(model, memory_index, verify=lambda data: build_verdicts(data, [False]))
    assert expected_reason in get_section(user.run_briefing(*arguments, now=now), "Memory")
    assert memory_index.read_text() == INDEX_TEXT


@pytest.mark.in_process
def test_edit_waits_without_call_if_prompts_do_not_fit(user, memory_index, model):
    user.write_session([f"{number} {'word ' * 700}" for number in range(50)], at="2027-01-03T12:00")
    script_memory_edits(model, memory_index)
    assert "did not fit" in get_section(user.run_briefing(), "Memory")
    assert memory_index.read_text() == INDEX_TEXT
    assert get_verification_requests(model) == []
