import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.json import decode, encode
from support.transcripts import (
    build_answer,
    build_interruption,
    build_prompt,
    build_shell_command,
    build_todos,
    build_tool_call,
    build_tool_result,
    encode_records,
    parse_bytes,
    parse_records,
)

from morning.core.session_digest import SessionDigest

TRANSCRIPT_KEYS = (
    "type",
    "message",
    "content",
    "text",
    "timestamp",
    "cwd",
    "origin",
    "kind",
    "name",
    "input",
    "todos",
    "uuid",
)
RECORD_TYPES = ("user", "assistant")
VALID_TIMESTAMP = "2027-01-04T12:00:00Z"
TRANSCRIPT_VALUES = (*RECORD_TYPES, "human", "TodoWrite", "ai-title", VALID_TIMESTAMP, "0001-01-01T00:00", "\ud800")
JSON_STRATEGY = st.recursive(
    st.none() | st.integers() | st.sampled_from(TRANSCRIPT_VALUES),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.sampled_from(TRANSCRIPT_KEYS), children, max_size=5)
    ),
    max_leaves=12,
)


def build_record(record_type, content, extra_fields):
    return {"type": record_type, "timestamp": VALID_TIMESTAMP, "message": {"content": content}} | extra_fields


RECORD_STRATEGY = st.builds(
    build_record,
    st.sampled_from(RECORD_TYPES),
    JSON_STRATEGY,
    st.dictionaries(st.sampled_from(TRANSCRIPT_KEYS), JSON_STRATEGY, max_size=2),
)
JSON_LINE_STRATEGY = (JSON_STRATEGY | RECORD_STRATEGY).map(lambda value: json.dumps(value).encode())


@given(st.lists(JSON_LINE_STRATEGY | st.binary(max_size=20), max_size=5))
def test_malformed_transcript_lines_do_not_prevent_reading_later_prompt(lines):
    valid_record = {"type": "user", "timestamp": VALID_TIMESTAMP, "message": {"content": "The real one"}}
    digest = parse_bytes(b"\n".join([*lines, json.dumps(valid_record).encode()]))
    assert digest.prompts[-1].text == "The real one"


QUESTION = build_tool_call("AskUserQuestion", questions=[{"question": "Redis or SQS?"}])
PLAN = build_tool_call("ExitPlanMode", plan="# Plan: Add refunds\n\nSteps")
NOTIFICATION = build_prompt("<task-notification>done</task-notification>", origin=None)
QUEUED = {"type": "attachment", "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "and docs"}}


@pytest.mark.parametrize(
    ("records", "expected_ending", "expected_detail"),
    [
        ([build_answer("Done.")], "completed", ""),
        ([], "unfinished", ""),
        ([build_answer("Looking."), build_tool_call("Read")], "unfinished", ""),
        ([build_interruption()], "interrupted", ""),
        ([build_interruption(), build_answer("x") | {"message": {"model": "<synthetic>"}}], "interrupted", ""),
        ([build_answer("Credit balance is too low", isApiErrorMessage=True)], "error", "Credit balance is too low"),
        ([build_answer("Overloaded", isApiErrorMessage=True), build_answer("Done.")], "completed", ""),
        ([QUESTION], "question", "Redis or SQS?"),
        ([QUESTION, build_tool_result("No", is_error=True), build_interruption()], "question", "Redis or SQS?"),
        ([QUESTION, build_tool_result("Redis"), build_answer("Done.")], "completed", ""),
        ([PLAN], "plan", "Add refunds"),
        ([PLAN, build_tool_result("Approved")], "unfinished", ""),
    ],
)
def test_ending_of_last_turn_is_classified(records, expected_ending, expected_detail):
    first_turn, last_turn = parse_records(["migrate", build_answer("All done."), "backfill", *records]).turns
    assert (first_turn.ending, first_turn.answer) == ("completed", "All done.")
    assert (last_turn.ending, last_turn.ending_detail) == (expected_ending, expected_detail)


@pytest.mark.parametrize(
    ("records", "expected_prompts"),
    [
        ([build_prompt("from Zed", entrypoint="sdk-ts")], ["from Zed"]),
        ([build_prompt("a script", entrypoint="sdk-ts", origin=None)], []),
        ([build_prompt("review it", teamName="team", agentName="reviewer")], []),
        ([build_prompt("<teammate-message>hi</teammate-message>", origin=None)], []),
        (["see <pasted_content id=1>LOG</pasted_content>[Pasted text #2 +6 lines]"], ["see"]),
        (["Implement the following plan:\n\n# Add refunds\nI promise"], ["Implement the plan: Add refunds"]),
        (
            ["code", {"type": "queue-operation", "operation": "enqueue", "content": "and docs"}, QUEUED],
            ["code", "and docs"],
        ),
        (["code", QUEUED, build_answer("Coded."), "and docs"], ["code", "and docs"]),
        (
            [
                "a",
                build_answer("A"),
                build_prompt("b", parentUuid="u1"),
                build_answer("B"),
                build_prompt("c", parentUuid="u1"),
            ],
            ["a", "c"],
        ),
        (
            [
                "a",
                build_answer("A"),
                build_prompt("b", parentUuid="u1"),
                build_answer("B"),
                build_prompt("c", parentUuid="u3"),
            ],
            ["a", "b", "c"],
        ),
        (["a", build_answer("A"), build_prompt("b", cwd="/clients/acme"), "c"], ["a"]),
        (["a", build_answer("A"), "b", build_tool_call("Read", file_path="/clients/acme/x"), "c"], ["a"]),
    ],
)
def test_only_prompts_that_the_user_typed_and_kept_are_listed(records, expected_prompts):
    assert [prompt.text for prompt in parse_records(records).prompts] == expected_prompts


def test_answer_to_notification_or_greeting_does_not_replace_closing_message():
    records = ["work", build_answer("Left: docs."), NOTIFICATION, build_answer("CI passed."), "good morning"]
    digest = parse_records([*records, build_answer("Your briefing")])
    assert [turn.answer for turn in digest.turns] == ["Left: docs.", "CI passed."]


def test_digest_keeps_tasks_commits_pull_requests_and_summaries():
    summary = "7. Pending Tasks:\n   - Ship the docs\n\n8. Current Work:\nother"
    digest = parse_records(
        [
            "work",
            build_tool_call("TaskCreate", subject="Write docs"),
            build_tool_result("Task #7 created successfully"),
            build_tool_call("TaskUpdate", taskId="7", status="in_progress"),
            build_tool_call("Edit", file_path="/code/api/fx.py"),
            *build_shell_command("git commit -m x", "[main 1a2b3c4] Round yen\n 1 file changed"),
            *build_shell_command("git commit -qm \"$(cat <<'EOF'\nAdd docs\n\nBody\nEOF\n)\" && git push", ""),
            {"type": "pr-link", "prUrl": "https://github.com/acme/api/pull/418"},
            build_prompt(summary, isCompactSummary=True),
            {"type": "system", "subtype": "away_summary", "content": "Docs are next. (disable recaps in /config)"},
        ]
    )
    assert [(task.text, task.status) for task in digest.tasks] == [("Write docs", "in_progress")]
    assert (digest.turns[0].edited_files, digest.turns[0].commit_subjects) == (
        ["/code/api/fx.py"],
        ["Round yen", "Add docs"],
    )
    assert digest.turns[0].has_pushed
    assert [(link.repository, link.number) for link in digest.pull_requests] == [("acme/api", 418)]
    assert (digest.pending_tasks, digest.recap) == ("- Ship the docs", "Docs are next.")


SAMPLE_RECORDS = st.sampled_from(
    [
        *("prompt", "good morning", QUESTION, PLAN, NOTIFICATION, QUEUED, build_interruption(), build_answer("Done")),
        *(build_tool_result("ok"), build_todos(Ship="pending"), build_prompt("again", parentUuid="u1")),
        *build_shell_command("pytest", "1 failed"),
    ]
)


@given(st.lists(SAMPLE_RECORDS, max_size=12), st.floats(0, 1))
def test_parsing_in_two_parts_equals_parsing_once(records, split_ratio):
    content = encode_records(records)
    cached = encode(parse_bytes(content[: int(len(content) * split_ratio)]))
    assert parse_bytes(content, decode(cached, type=SessionDigest)) == parse_bytes(content)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["user", "assistant", "tool_use", "Bash", "\ud83d"]),
    lambda values: (
        st.lists(values, max_size=2)
        | st.dictionaries(st.sampled_from(["type", "content", "text", "name", "input", "kind"]), values, max_size=3)
    ),
    max_leaves=6,
)


@given(SAMPLE_RECORDS, st.sampled_from(["message", "origin", "cwd", "uuid", "parentUuid", "timestamp"]), JSON_VALUES)
def test_field_of_any_type_gives_an_encodable_digest(record, field_name, value):
    record = build_prompt(record) if isinstance(record, str) else record
    digest = parse_records(["first", record | {field_name: value}])
    assert decode(encode(digest), type=SessionDigest).turns[0].started_at > 0
