"""No model call is repeated after it succeeded, made for an unwritable result, or made past the daily limit."""

import json
import signal
import socket
from collections import Counter

import pytest
from support.memory import FIRST_SESSION, PROJECT_DIRECTORY
from support.messages_api import Reply
from support.model import build_raw_reply
from support.processes import drop_root_file_access, wait_until
from support.user import SECRET

from morning import hook

PURPOSES_BY_KEY = {"facts": "briefing", "projects": "memory", "changes": "monitor", "sessions": "sessions"}
UNAVAILABLE = Reply(status=429, text="unavailable", headers={"retry-after": "120"})  # The CLI does not retry it.


def run_slot(user, time):
    """Run the scheduled job at `time` on 2027-01-05, and return its JSON output."""
    return json.loads(user.run_cli("run", "--scheduled", "--json", now=f"2027-01-05T{time}").stdout)


def count_calls(model):
    return Counter({purpose: len(model.get_request_data(key)) for key, purpose in PURPOSES_BY_KEY.items()})


def script_replies(model, failing_purpose=None, failure=UNAVAILABLE):
    def build_reply(data):
        purpose = next(purpose for key, purpose in PURPOSES_BY_KEY.items() if key in data)
        if purpose == failing_purpose:
            return failure
        if purpose == "monitor":
            return {"changes": [{"text": "Monitor prose.", "evidence": [data["changes"][0]["id"]]}]}
        if purpose in ("memory", "sessions"):
            return {}
        tasks = [fact for fact in data["facts"] if fact["text"].startswith("Pay")]
        commits = [fact for fact in data["facts"] if fact["kind"] == "commit"]
        return {
            "focus": [{"text": f"{task['text']} first.", "evidence": [task["id"]]} for task in tasks],
            "activity": [{"text": f"Activity prose. {SECRET}", "evidence": [commit["id"]]} for commit in commits],
        }

    model.script = build_reply


@pytest.fixture
def input_for_every_call(user, web, memory_index):
    user.write_terrain("## Now\n- Pay rent\n")
    user.configure(monitor={"changelog": web.add_route("/changelog", "## 2.1.1\n- Added a flag\n")})
    user.run_without_model("--force", now="2027-01-04T07:30")
    web.add_route("/changelog", "## 2.1.2\n" + "".join(f"- Added setting {number}\n" for number in range(8)))


@pytest.mark.usefixtures("input_for_every_call")
def test_empty_object_fails_every_call_and_its_input_is_sent_again(user, model):
    model.script = lambda data: build_raw_reply({})
    assert "did not match the requested schema" in run_slot(user, "07:00")["text"]
    model.api.requests.clear()
    script_replies(model)
    assert run_slot(user, "08:00")["status"] == "written"
    assert count_calls(model) == Counter(PURPOSES_BY_KEY.values())


def test_timed_out_call_is_not_resent_and_is_counted_and_limited(user, model):
    user.write_terrain("## Now\n- Pay rent\n")
    user.configure(claude={"timeout": 5, "retry_delays": [0, 0, 0]})
    script_replies(model, "briefing", Reply(hang=True))
    statuses = [run_slot(user, time)["status"] for time in ("07:00", "08:00", "10:00", "13:00")]
    assert statuses == ["degraded", "degraded", "degraded", "not due"]
    assert "raise claude.timeout" in user.run_briefing(now="2027-01-05T14:00")
    assert "timed out 4 times today" in user.run_briefing(now="2027-01-05T15:00")
    assert len(model.api.requests) == 4
    stdout = user.run_cli("status", now="2027-01-05T15:30").stdout
    assert stdout.count("\tunknown\n") == 4
    assert "4 model calls" in stdout
    assert "The cost of 4 calls that timed out is unknown. By call: briefing unknown." in stdout
    script_replies(model)
    assert "Pay rent first." in user.run_briefing("--force", now="2027-01-05T16:00")


@pytest.mark.usefixtures("input_for_every_call")
def test_memory_and_monitor_batches_halve_after_each_timeout(user, model):
    user.write_session([f"prompt {number}" for number in range(6)], at="2027-01-04T16:00")
    user.configure(claude={"timeout": 8}, sessions={"model": ""})
    model.script = lambda data: {} if "facts" in data else Reply(hang=True)
    assert [run_slot(user, time)["status"] for time in ("07:00", "08:00")] == ["degraded"] * 2
    script_replies(model)
    assert run_slot(user, "10:00")["status"] == "written"
    user.write_session(["one more"], at="2027-01-05T12:00")
    user.run_briefing(now="2027-01-06T07:00")
    prompts = [data["projects"][0]["prompts"] for data in model.get_request_data("projects")]
    assert list(map(len, prompts)) == [8, 4, 2, 9]
    assert prompts[2][-1]["text"] == "prompt 5"
    assert [len(data["changes"]) for data in model.get_request_data("changes")] == [8, 4, 2]


@pytest.mark.usefixtures("input_for_every_call")
@pytest.mark.parametrize("failing_purpose", PURPOSES_BY_KEY.values())
def test_only_failed_call_is_retried(user, model, failing_purpose):
    script_replies(model, failing_purpose)
    assert run_slot(user, "07:00")["status"] == "degraded"

    user.write_session(["use ruff too"], PROJECT_DIRECTORY, "2027-01-05T07:30", f"{FIRST_SESSION}-later")
    script_replies(model)
    outcome = run_slot(user, "08:00")
    assert outcome["status"] == "written"
    assert "Pay rent first." in outcome["text"]
    assert "Monitor prose." in outcome["text"]
    assert count_calls(model) == Counter([*PURPOSES_BY_KEY.values(), failing_purpose])


def test_reused_reply_is_revalidated_and_force_replaces_it(user, model, memory_index):
    user.write_terrain("## Now\n- Pay rent\n- Pay tax\n")
    repository = user.create_repository("ledger")
    user.create_commit(repository, "Cap the backoff")
    script_replies(model, "memory")
    assert "Activity prose." in run_slot(user, "07:00")["text"]
    assert SECRET.encode() not in user.read_written_bytes()

    user.write_terrain("## Now\n- Pay tax\n")
    user.create_commit(repository, "Add jitter", "2027-01-05T07:30")
    briefing = run_slot(user, "08:00")["text"]
    assert "Pay tax first." in briefing
    assert "Pay rent first." not in briefing
    assert "Add jitter" in briefing
    assert [run_slot(user, time)["status"] for time in ("10:00", "13:00")] == ["degraded", "not due"]
    assert count_calls(model) == Counter(briefing=1, memory=3, sessions=1)

    user.run_briefing("--force", now="2027-01-05T14:00")
    assert count_calls(model) == Counter(briefing=2, memory=4, sessions=1)


@pytest.mark.parametrize("directory_attribute", ["workspace", "archive", "state_directory"])
def test_unwritable_directory_is_named_before_any_model_call(user, directory_attribute):
    user.write_terrain("## Now\n- Pay rent\n")
    user.run_without_model(now="2027-01-04T07:00")
    user.install_fake_program("claude", "sys.exit(1)")
    directory = getattr(user, directory_attribute)
    directory.chmod(0o500)
    for command in (["rundown"], ["run", "--scheduled"]):
        result = user.run_cli(*command, expected_exit_code=1, preexec_fn=drop_root_file_access)
        assert f"Could not write to ~/{directory.relative_to(user.home)}: Permission denied." in result.stderr
    assert user.get_program_calls("claude") == []


def test_attempts_that_never_reached_api_do_not_count(user, model, real_claude):
    user.write_terrain("## Now\n- Pay rent\n")
    working_env = dict(user.env)
    script_replies(model, "briefing")
    assert [run_slot(user, time)["status"] for time in ("07:00", "07:10")] == ["degraded"] * 2

    # One attempt is left, so the last slot is not due if any of these three counts.
    with socket.socket() as refusing_socket:
        refusing_socket.bind(("127.0.0.1", 0))
        user.env["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{refusing_socket.getsockname()[1]}"
        assert "Connection refused" in run_slot(user, "08:00")["text"]
    user.env = {name: value for name, value in working_env.items() if name != "ANTHROPIC_API_KEY"}
    assert "Not logged in" in run_slot(user, "10:00")["text"]
    user.env = working_env
    user.configure(claude={"command": str(user.home / "missing-claude")})
    assert run_slot(user, "13:00")["status"] == "degraded"

    user.configure(claude={"command": str(real_claude)})
    script_replies(model)
    assert "Pay rent first." in run_slot(user, "17:00")["text"]


def test_killed_run_cut_response_and_rundown_share_daily_limit(user, model):
    user.write_terrain("## Now\n- Pay rent\n")
    model.script = lambda data: Reply(hang=True)
    process = user.start_cli("rundown")
    wait_until(lambda: model.api.requests)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    wait_until(lambda: not user.list_processes())
    model.script = lambda data: Reply(text="Partial", cut_after=1)
    assert "Connection" in run_slot(user, "08:00")["text"]
    script_replies(model, "briefing")
    assert [run_slot(user, time)["status"] for time in ("10:00", "13:00")] == ["degraded", "not due"]

    request_count = len(model.api.requests)
    (user.state_directory / hook.PAYLOAD_FILE).unlink()
    assert "Pay rent" in user.run_cli("rundown", now="2027-01-05T14:00").stdout
    assert len(model.api.requests) == request_count
    assert "limit of 3 attempts" in (user.workspace / "Briefing.md").read_text()


def test_request_has_no_cache_breakpoint(user, model):
    user.write_terrain("## Now\n- Pay rent\n")
    user.run_briefing()
    assert model.api.requests
    assert "cache_control" not in model.dump_requests()
