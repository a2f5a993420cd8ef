import io
import math

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from msgspec.json import decode, encode
from support.rollouts import (
    FAILING_TURN,
    SESSION_ID,
    build_call,
    build_event,
    build_item,
    build_output,
    encode_rollout,
)

from morning.core.session_digest import ParserState, SessionDigest
from morning.sessions.agents.codex import RolloutParser

each_format = pytest.mark.parametrize("is_paginated", [True, False])


def parse_rollout(content, digest=None):
    digest = digest or SessionDigest(path="rollout", session_id=SESSION_ID, tool="codex", parser_state=ParserState())
    RolloutParser(digest, math.inf, lambda path: "secret" in path).parse_stream(io.BytesIO(content))
    return digest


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
    assert len(parse_rollout(encode_rollout(FAILING_TURN)).turns) == 1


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
