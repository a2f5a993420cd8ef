"""Codex CLI sessions: the rollout parser for both file formats, and what the commands do with its digests."""

import io
import json
import math
import shutil
from datetime import UTC, datetime

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from msgspec.json import decode, encode

from morning.core.session_digest import ParserState, SessionDigest
from morning.sessions.agents.codex import RolloutParser

SESSION_ID = "01a2ecb6-4cac-7252-8686-70034efeb059"
COLLIDING_ID = "01a2ecb6-4815-7f91-a9cd-b083df65098f"
START = datetime(2027, 1, 4, 15, tzinfo=UTC).timestamp()
FAILURE_OUTPUT = "FAILED tests/test_fx.py::test_jpy - assert 1\n1 failed in 0.1s\n"
FAILING_TURN = [("prompt", "Fix JPY rounding"), ("command", "pytest", FAILURE_OUTPUT, 1), ("answer", "Rounded.")]
each_format = pytest.mark.parametrize("is_paginated", [True, False])


def build_event(event_type, **fields):
    return "event_msg", {"type": event_type, **fields}


def build_item(item_type, **fields):
    return build_event("item_completed", item={"type": item_type, **fields})


def build_call(name, call_id="call", **arguments):
    payload = {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": call_id}
    return "response_item", payload


def build_output(status, text, call_id="call"):
    output = f"Wall time: 1 seconds\nProcess {status}\nOutput:\n{text}"
    return "response_item", {"type": "function_call_output", "call_id": call_id, "output": output}


def expand_step(step, turn_id, is_paginated):
    """Return the (type, payload) pairs that Codex writes for `step`. Any other step is already such a pair."""
    match step:
        case "prompt", text:
            context = "response_item", {"type": "message", "role": "user", "content": [{"text": "# AGENTS.md"}]}
            return [
                build_event("task_started", turn_id=turn_id),
                context,
                *expand_step(("steer", text), "", is_paginated),
            ]
        case "steer", text if is_paginated:
            return [build_item("UserMessage", content=[{"type": "text", "text": text}])]
        case "steer", text:
            return [build_event("user_message", message=text)]
        case "answer", text:
            item = build_item("AgentMessage", content=[{"type": "Text", "text": text}])
            message = item if is_paginated else build_event("agent_message", message=text)
            return [message, build_event("task_complete", last_agent_message=text)]
        case "edit", path:
            fields = {"changes": {path: {"type": "add"}}, "status": "completed"}
            return [build_item("FileChange", **fields) if is_paginated else build_event("patch_apply_end", **fields)]
        case "command", script, text, exit_code:
            fields = {"command": ["/bin/bash", "-lc", script], "aggregated_output": text, "exit_code": exit_code}
            items = [build_item("CommandExecution", id="call", **fields)] if is_paginated else []
            return [build_call("exec_command", cmd=script), *items, build_output(f"exited with code {exit_code}", text)]
    return [step]


def encode_rollout(steps, is_paginated=True, session_id=SESSION_ID, **metadata):
    defaults = {"id": session_id, "cwd": "/code/api", "source": "vscode", "git": {"branch": "fx"}}
    pairs = [("session_meta", defaults | ({"history_mode": "paginated"} if is_paginated else {}) | metadata)]
    pairs += [*expand_step(step, f"{session_id}-{index}", is_paginated) for index, step in enumerate(steps)]
    return b"".join(
        encode({"timestamp": datetime.fromtimestamp(START + index, UTC), "type": name, "payload": payload}) + b"\n"
        for index, (name, payload) in enumerate(pairs)
    )


def parse_rollout(content, digest=None):
    digest = digest or SessionDigest(path="rollout", session_id=SESSION_ID, tool="codex", parser_state=ParserState())
    RolloutParser(digest, math.inf, lambda path: "secret" in path).parse_stream(io.BytesIO(content))
    return digest


def write_rollout(user, steps, session_id=SESSION_ID, directory=".codex/sessions/2027/01/04", **metadata):
    path = f"{directory}/rollout-2027-01-04T15-00-00-{session_id}.jsonl"
    return user.write_file(path, encode_rollout(steps, session_id=session_id, **metadata), at="2027-01-04T15:10")


def write_titles(user, *titles):
    lines = [json.dumps({"id": SESSION_ID, "thread_name": title}) for title in titles]
    user.write_file(".codex/session_index.jsonl", "\r\n".join(lines))


@each_format
def test_turn_has_prompts_answer_edits_commits_and_test_result(is_paginated):
    steps = [
        ("prompt", "# Context from my IDE setup:\nfx.py\n## My request for Codex:\nFix JPY"),
        ("edit", "/code/api/fx.py"),
        ("steer", "and EUR"),
        ("command", "git commit -m 'Round JPY'", "[fx 3a5a2aa] Round JPY\n", 0),
        *FAILING_TURN[1:],
    ]
    (turn,) = parse_rollout(encode_rollout(steps, is_paginated)).turns
    assert [prompt.text for prompt in turn.prompts] == ["Fix JPY", "and EUR"]
    assert (turn.answer, turn.ending, turn.branch) == ("Rounded.", "completed", "fx")
    assert (turn.edited_files, turn.commit_subjects) == (["/code/api/fx.py"], ["Round JPY"])
    assert [run.failed_tests for run in turn.test_runs] == [["tests/test_fx.py::test_jpy"]]


@pytest.mark.parametrize(
    ("steps", "expected_ending", "expected_detail"),
    [
        ([], "unfinished", ""),
        ([build_event("turn_aborted", reason="interrupted")], "interrupted", ""),
        ([build_event("task_complete", error={"message": '{"error":{"message":"No quota"}}'})], "error", "No quota"),
        ([build_event("task_complete", last_agent_message=None)], "error", ""),
        ([("answer", "Done."), build_event("task_started"), build_event("task_complete")], "completed", ""),
        ([("answer", "Done."), ("prompt", "undo"), build_event("thread_rolled_back", num_turns=1)], "completed", ""),
    ],
)
def test_ending_is_classified(steps, expected_ending, expected_detail):
    (turn,) = parse_rollout(encode_rollout([("prompt", "go"), *steps], is_paginated=False)).turns
    assert (turn.ending, turn.ending_detail) == (expected_ending, expected_detail)


def test_running_command_has_no_result_until_it_is_polled():
    steps = [("prompt", "go"), build_call("exec_command", cmd="pytest"), build_output("running with session ID 7", "")]
    assert parse_rollout(encode_rollout(steps, is_paginated=False)).turns[0].test_runs == []
    steps += [build_call("write_stdin", "poll", session_id=7), build_output("exited with code 0", "2 passed", "poll")]
    assert parse_rollout(encode_rollout(steps, is_paginated=False)).turns[0].test_runs[0].has_passed


@pytest.mark.parametrize("metadata", [{"source": "exec"}, {"originator": "codex_exec"}, {"source": {"subagent": {}}}])
def test_headless_session_has_no_turns(metadata):
    assert parse_rollout(encode_rollout(FAILING_TURN, **metadata)).turns == []


@each_format
@pytest.mark.parametrize(
    "steps",
    [
        [("turn_context", {"cwd": "/code/secret"}), ("prompt", "next")],
        [("prompt", "read ../secret/plan.md")],
        [("prompt", "next"), ("edit", "/code/secret/plan.md")],
        [("prompt", "next"), ("command", "cat ../secret/plan.md", "", 0)],
        [("prompt", "next"), ("command", "cd secret && ls", "", 0)],
        [("prompt", "next"), build_call("exec_command", cmd="ls", workdir="/code/secret")],
        [("prompt", "next"), build_call("view_image", path="/code/secret/chart.png")],
        [("prompt", "next"), build_call("apply_patch", input="*** Update File: secret.md")],
    ],
)
def test_digest_stops_at_turn_that_reaches_excluded_path(steps, is_paginated):
    digest = parse_rollout(encode_rollout([*FAILING_TURN, *steps, ("answer", "Leak."), ("prompt", "on")], is_paginated))
    assert digest.is_cut_off
    assert [turn.answer for turn in digest.turns] == ["Rounded."]


JSON_VALUES = st.recursive(
    st.none() | st.integers(-2, 2) | st.text("a/~\0", max_size=3),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(st.sampled_from(["text", "message", "path"]), values),
    max_leaves=3,
)
FIELD_NAMES = [
    "message",
    "content",
    "changes",
    "command",
    "cwd",
    "exit_code",
    "error",
    "num_turns",
    "turn_id",
    "local_images",
]
FIELDS = st.dictionaries(st.sampled_from(FIELD_NAMES), JSON_VALUES, max_size=4)
EVENT_TYPES = ["task_started", "task_complete", "turn_aborted", "user_message", "patch_apply_end", "thread_rolled_back"]
STEPS = st.one_of(
    st.sampled_from([*FAILING_TURN, ("steer", "also"), ("edit", "/a.py"), ("turn_context", {"cwd": "/code/web"})]),
    st.builds(lambda name, fields: build_event(name, **fields), st.sampled_from(EVENT_TYPES), FIELDS),
    st.builds(
        lambda name, fields: build_item(name, **fields),
        st.sampled_from(["UserMessage", "AgentMessage", "FileChange", "CommandExecution"]),
        FIELDS,
    ),
    st.builds(lambda fields: build_call("shell", **fields), FIELDS),
)


@seed(1)
@given(st.lists(STEPS, max_size=12), st.booleans(), st.floats(0, 1))
def test_parsing_resumed_at_any_byte_equals_one_pass(steps, is_paginated, fraction):
    content = encode_rollout([("prompt", "go"), *steps], is_paginated)
    cached = decode(encode(parse_rollout(content[: int(len(content) * fraction)])), type=SessionDigest)
    resumed, expected = parse_rollout(content, cached), parse_rollout(content)
    assert (resumed.turns, resumed.visited_directories) == (expected.turns, expected.visited_directories)


def test_sessions_are_read_only_while_setting_is_on(user):
    repository = user.create_repository()
    user.create_commit(repository, "Add the currency table")
    user.configure(git={"roots": []})
    write_rollout(user, FAILING_TURN, cwd=str(repository))
    write_titles(user, "Automatic title", "Yen rounding")
    assert user.get_facts("sessions") == user.get_facts("git") == []
    assert "codex = true" in user.start_cli("doctor").communicate()[0]

    user.configure(sessions={"codex": True})
    assert [fact["text"] for fact in user.get_facts("git", "commit")] == ["Add the currency table"]
    assert f"Resume “Yen rounding”: `cd ~/code/api && codex resume {SESSION_ID}`" in user.run_without_model()
    assert "test_jpy" in user.run_cli("hook").stdout
    assert b"Fix JPY rounding" in (history_path := user.state_directory / "history.db").read_bytes()

    user.configure(sessions={"codex": False})
    assert user.get_loop_ids() == {}
    for arguments in (["hook"], ["prompt"], ["prompt", "--sessions"]):
        output = user.run_cli(*arguments).stdout
        assert "test_jpy" not in output
        assert "Yen" not in output
    assert "Yen" not in user.run_without_model("--force")
    assert b"Fix JPY rounding" not in history_path.read_bytes()


def test_cached_session_can_be_renamed_and_archived(user):
    user.configure(sessions={"codex": True})
    path = write_rollout(user, FAILING_TURN)
    user.run_without_model()
    loop_ids = user.get_loop_ids()
    write_titles(user, "Renamed")
    assert [fact["text"] for fact in user.get_facts("sessions", "session")] == ["Renamed"]
    (archive_directory := user.home / ".codex/archived_sessions").mkdir()
    shutil.move(path, archive_directory)
    assert [fact["text"] for fact in user.get_facts("sessions", "session")] == ["Renamed"]
    assert user.get_loop_ids() == loop_ids != {}


def test_later_exclusion_withdraws_stored_turns_and_title(user):
    user.configure(sessions={"codex": True})
    write_rollout(user, [("prompt", "tidy up"), ("answer", "Tidied."), ("prompt", "see ~/acme/x"), *FAILING_TURN])
    write_titles(user, "Acme merger")
    assert "Acme merger" in user.run_without_model()
    (user.home / "acme").mkdir()
    user.configure(exclude=["~/acme"])
    briefing = user.run_without_model("--force")
    assert "Acme" not in briefing
    assert "test_jpy" not in briefing


def test_search_hit_resumes_with_codex_before_and_after_deletion(user):
    user.configure(sessions={"codex": True})
    write_rollout(user, FAILING_TURN, cwd=str(user.home))
    user.install_fake_program("codex", "")
    [hit] = json.loads(user.run_cli("search", "jpy", "--json").stdout)
    assert hit["location"].endswith(f"codex resume {SESSION_ID}")
    user.run_cli("resume", hit["id"])
    shutil.rmtree(user.home / ".codex")
    user.run_cli("resume", hit["id"])
    first_call, [prompt] = user.get_program_calls("codex")
    assert first_call == ["resume", SESSION_ID]
    assert "Fix JPY rounding" in prompt


def test_sessions_with_same_id_prefix_stay_distinct(user):
    user.env["CODEX_HOME"] = str(user.home / "other")
    user.configure(sessions={"codex": True})
    for session_id in (SESSION_ID, COLLIDING_ID):
        write_rollout(user, FAILING_TURN, session_id, "other/sessions/2027/01/04", cwd=str(user.home))
    request = user.run_cli("prompt", "--sessions").stdout
    assert SESSION_ID in request
    assert COLLIDING_ID in request
    assert "`codex` was not found" in user.run_cli("resume", expected_exit_code=1).stderr
    user.install_fake_program("codex", "")
    assert "matches 2 sessions" in user.run_cli("resume", SESSION_ID[:8], expected_exit_code=1).stderr
    user.run_cli("resume", f"(`{COLLIDING_ID[:13].upper()}`)")
    assert user.get_program_calls("codex") == [["resume", COLLIDING_ID]]
