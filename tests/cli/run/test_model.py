import json
import re
import shutil
import subprocess
import time

import pytest
from support.messages_api import Reply
from support.model import build_raw_reply
from support.parsing import get_section


def build_cited_statement(data, fact_substring, text):
    """Return a statement of `text` that cites the first fact in `data` containing `fact_substring`."""
    fact_id = next(fact["id"] for fact in data["facts"] if fact_substring in fact["text"])
    return {"text": text, "evidence": [fact_id]}


@pytest.fixture(autouse=True)
def copy_sample_notes(user):
    user.copy_sample_notes()


def test_first_run_calls_model_once_and_second_run_makes_no_call(user, model):
    user.create_commit(user.create_repository(), "Cap the backoff")
    model.script = lambda data: {
        "focus": [build_cited_statement(data, "VAT", "File the VAT return.")],
        "activity": [build_cited_statement(data, "Cap the backoff", "Retries no longer run away.")],
    }
    briefing = user.run_briefing()
    focus = get_section(briefing, "Today's Focus")
    assert focus.startswith("- [ ] File the VAT return. Due Fri Jan 8, in 3 days. `Terrain.md:")
    assert focus.count("- [ ]") == 3  # The sample notes have other items that cannot wait.
    assert "**api** (1 commit)\n  - Cap the backoff: Retries no longer run away." in briefing
    assert "Domain rebrand: overdue by 3 days" in focus
    assert briefing.count("VAT return") == 1
    user.run_briefing()
    assert len(model.api.requests) == 1


def test_prompt_command_prints_system_prompt_and_request_data(user, model):
    stdout = user.run_cli("prompt").stdout
    user.run_briefing()
    assert json.loads(stdout.splitlines()[-1]) == model.get_request_data()[0]
    system_texts = [block["text"] for block in model.api.requests[0]["system"]]
    briefing_prompts = [text.strip() for text in system_texts if "chief of staff" in text]
    assert any(prompt in stdout for prompt in briefing_prompts)


def test_model_call_excludes_user_hooks_instructions_attachments_and_tools(user, model):
    hook = {"hooks": [{"type": "command", "command": f"cat > {user.home}/hook-ran"}]}
    settings = {"hooks": {"SessionStart": [hook]}, "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"}, "verbose": True}
    user.write_file(".claude/settings.json", json.dumps(settings))
    user.write_file(".claude/CLAUDE.md", "GLOBAL-INSTRUCTIONS")
    user.write_file("private.txt", "PRIVATE-CONTENT")
    user.create_commit(user.create_repository(), "See @~/private.txt")
    user.env["CLAUDECODE"] = "1"
    assert "## Problems" not in user.run_briefing()
    assert "See @~/private.txt" in [fact["text"] for fact in model.get_request_data()[0]["facts"]]
    assert "PRIVATE-CONTENT" not in model.dump_requests()
    assert "GLOBAL-INSTRUCTIONS" not in model.dump_requests()
    tool_names = {tool["name"] for tool in model.api.requests[0]["tools"]}
    assert tool_names.isdisjoint({"Bash", "Read", "Write"})
    assert not (user.home / "hook-ran").exists()
    assert list(user.claude_directory.rglob("*.jsonl")) == []


@pytest.mark.parametrize(
    "settings, environment",
    [
        ({"modelSettings": {"opus": {"effortLevel": "xhigh"}}}, {}),
        ({"env": {"CLAUDE_CODE_EFFORT_LEVEL": "max"}}, {}),
        ({}, {"CLAUDE_CODE_EFFORT_LEVEL": "max"}),
    ],
)
def test_model_call_inherits_neither_effort_nor_language(user, model, real_claude, settings, environment):
    user.write_file(".claude/settings.json", json.dumps(settings | {"language": "Swedish"}))
    user.env |= environment
    user.run_briefing()
    model.script = lambda data: Reply(text="Hej.")
    control_command = [real_claude, "-p", "--safe-mode", "--model", "opus", "Hello"]
    subprocess.run(control_command, env=user.env, cwd=user.home, input=b"", check=True, capture_output=True)
    request, control_request = model.api.requests
    assert request["output_config"]["effort"] == "medium"
    assert "Swedish" not in json.dumps(request)
    assert control_request["output_config"]["effort"] in ("xhigh", "max")
    assert "Swedish" in json.dumps(control_request)


def test_malformed_reply_is_requested_again(user, model):
    replies = iter([build_raw_reply({}), build_raw_reply({"output": {"focus": []}})])
    model.script = lambda data: next(replies, {"focus": [build_cited_statement(data, "VAT", "File the VAT return.")]})
    briefing = user.run_briefing()
    assert "File the VAT return." in briefing
    assert "## Problems" not in briefing


@pytest.mark.in_process
def test_unsupported_statements_and_urls_are_removed_and_focus_is_backfilled(user, model):
    model.script = lambda data: {
        "focus": [
            {"text": "Call the bank.", "evidence": ["nosuch"]},
            build_cited_statement(data, "VAT", "Pay 4200 in VAT."),
            build_cited_statement(data, "Stream large", "Stream the exports, see https://evil.test/x today."),
        ]
    }
    briefing = user.run_briefing()
    assert "bank" not in briefing
    assert "4200" not in briefing
    assert "evil" not in briefing
    assert "Stream the exports, see today." in briefing
    assert get_section(briefing, "Today's Focus").count("- [ ]") == 3


RATE_LIMIT_HEADERS = {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
    "anthropic-ratelimit-unified-reset": str(int(time.time()) + 7200),
}


@pytest.mark.parametrize(
    "reply, expected_cause",
    [
        (Reply(), "empty"),
        (Reply(text="Sure! Here is your briefing."), "did not match the requested schema"),
        (Reply(status=400, text="Your credit balance is too low to access the Anthropic API"), "Credit balance"),
        (Reply(status=401, text="invalid x-api-key"), "/login"),
    ],
)
def test_permanent_failure_reports_facts_and_cause_without_retry(user, model, reply, expected_cause):
    user.configure(claude={"retry_delays": [600]})
    model.script = lambda data: reply
    briefing = user.run_briefing()
    assert expected_cause in get_section(briefing, "Problems")
    assert "VAT return: Fri Jan 8" in briefing


def test_usage_limit_reports_reset_time_without_retry(user, model):
    user.configure(claude={"retry_delays": [0, 0]})
    user.env["CLAUDE_CODE_OAUTH_TOKEN"] = user.env.pop("ANTHROPIC_API_KEY")
    model.script = lambda data: Reply(status=429, text="limit", headers=RATE_LIMIT_HEADERS)
    problems = get_section(user.run_briefing(), "Problems")
    assert "limit" in problems
    assert "resets" in problems
    assert len(model.api.requests) == 1


def test_transient_failure_is_retried(user, model):
    user.configure(claude={"retry_delays": [0.1]})
    model.script = lambda data: Reply(status=500, text="oops") if len(model.api.requests) <= 3 else {}
    assert "## Problems" not in user.run_briefing()
    assert len(model.api.requests) == 4


def test_degraded_briefing_is_regenerated_after_model_recovers(user, model):
    user.create_commit(user.create_repository(), "Cap the backoff")
    model.script = lambda data: Reply()
    assert "facts alone" in user.run_briefing()
    model.script = lambda data: {}
    briefing = user.run_briefing()
    assert "facts alone" not in briefing
    assert "Cap the backoff" in briefing
    assert "recap" not in briefing


def test_unresponsive_api_times_out_and_leaves_no_processes(user, model):
    user.configure(claude={"timeout": 3})
    model.script = lambda data: Reply(hang=True)
    assert "timed out after 3 s" in get_section(user.run_briefing(), "Problems")
    assert user.list_processes() == []


# The tests below use a fake `claude` program, because these failure modes cannot be triggered in the real CLI.

VALID_REPLY_SCRIPT = """
data = json.loads(sys.stdin.read().partition("\\n")[2])
fact = data["facts"][0]
focus = [{"text": f"{fact['text']}, in model prose.", "evidence": [fact["id"]]}]
print(json.dumps({"type": "result", "is_error": False, "structured_output": {"focus": focus}}), flush=True)
"""


@pytest.mark.parametrize("script_suffix", ["sys.exit(1)", "time.sleep(600)"])
def test_complete_reply_is_used_when_claude_then_fails_or_hangs(user, script_suffix):
    user.install_fake_program("claude", VALID_REPLY_SCRIPT + script_suffix)
    briefing = user.run_briefing()
    assert "in model prose." in briefing
    assert "## Problems" not in briefing
    assert user.list_processes() == []


def test_error_result_with_exit_code_zero_is_reported(user):
    user.install_fake_program("claude", 'print(json.dumps({"is_error": True, "result": "Something broke"}))')
    assert "Something broke" in get_section(user.run_briefing(), "Problems")


def test_process_group_ignoring_sigterm_is_killed(user):
    user.configure(claude={"timeout": 1, "kill_after": 1})
    user.install_fake_program("claude", "import signal; signal.signal(15, signal.SIG_IGN); os.fork(); time.sleep(600)")
    assert "timed out after 1 s" in user.run_briefing()
    assert user.list_processes() == []


def test_claude_without_safe_mode_option_is_not_retried(user):
    user.configure(claude={"retry_delays": [0]})
    user.install_fake_program("claude", "sys.exit(\"error: unknown option '--safe-mode'\")")
    assert "`claude update`" in get_section(user.run_briefing(), "Problems")
    assert len(user.get_program_calls("claude")) == 1


def test_claude_environment_sets_user_and_omits_claudecode(user):
    del user.env["USER"]
    user.env["CLAUDECODE"] = "1"
    environment_checks = 'assert os.environ["USER"]\nassert "CLAUDECODE" not in os.environ'
    user.install_fake_program("claude", environment_checks + VALID_REPLY_SCRIPT)
    assert "in model prose." in user.run_briefing()


@pytest.mark.in_process
@pytest.mark.parametrize("text", ["See now", "File the VAT return for 99 customers"])
def test_focus_names_its_item_whatever_the_model_wrote(user, model, text):
    shutil.rmtree(user.workspace)  # The sample notes have more urgent items.
    user.write_terrain("## Now\n- Renew the domain\n- Order the cables\n## Deadlines\n- VAT return, due 2027-01-02\n")

    def write_focus(data):
        ids = {fact["text"]: fact["id"] for fact in data["facts"]}
        return {
            "focus": [
                {"text": "Order the cables first", "evidence": [ids["Order the cables"]]},
                {"text": text, "evidence": [ids["VAT return"]]},
                {"text": "Invented work", "evidence": ["zzzzzz"]},
            ]
        }

    model.script = write_focus
    names = re.findall(r"(?m)^- \[ \] ([^.:]*)", user.run_briefing())
    assert names == ["Order the cables first", "VAT return", "Renew the domain"]
