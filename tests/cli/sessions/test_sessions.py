"""The sessions source, which parses Claude Code transcripts."""

import json
import shlex

import pytest
from support.parsing import get_section, get_texts
from support.transcripts import build_answer, build_interruption, build_prompt, build_todos


def test_session_yields_topic_ending_open_request_and_resume_command(user):
    records = [
        {"type": "ai-title", "aiTitle": "Add CSV export"},
        "start the export",
        build_todos(Write_serializer="completed", Stream_it="in_progress"),
        build_answer("Streaming is not done."),
        "try again",
        build_answer("Credit balance is too low", isApiErrorMessage=True),
    ]
    session_id = user.write_session(records, cwd="/Users/sam/it's here")
    (fact,) = user.get_facts("sessions", "session")
    assert fact["text"] == "Add CSV export"
    assert fact["ending"] == "error"
    resume_command = fact["location"]
    assert shlex.split(resume_command) == ["cd", "/Users/sam/it's here", "&&", "claude", "--resume", session_id]
    assert get_texts(user.get_facts("sessions", "task")) == ["Finish “Add CSV export”"]
    assert resume_command in user.run_cli("loops").stdout


@pytest.mark.in_process
def test_lone_surrogate_and_line_separator_are_replaced_and_truncated_line_is_skipped(user):
    answer_record = build_answer("before\u2028after", timestamp="2027-01-04T15:01:00Z")
    unescaped_line = json.dumps(answer_record, ensure_ascii=False).encode() + b"\n"
    truncated_line = b'{"type":"user","message":{"content":"half'
    user.write_session(["broken \ud83d emoji", unescaped_line, truncated_line])
    briefing = user.run_without_model()
    assert "broken \ufffd emoji" in briefing
    assert "before after" in user.run_cli("search", "after").stdout
    assert "half" not in briefing


def test_claude_config_dir_overrides_transcript_location(user):
    user.claude_directory = user.home / "other"
    user.write_session(["elsewhere"])
    assert user.get_facts("sessions") == []

    user.env["CLAUDE_CONFIG_DIR"] = str(user.claude_directory)
    assert get_texts(user.get_facts("sessions")) == ["elsewhere"]


@pytest.mark.in_process
def test_session_is_reported_again_only_after_new_turns(user):
    session_id = user.write_session(["Polish the header", build_interruption()])
    user.run_without_model()
    briefing = user.run_without_model(now="2027-01-06T07:00")
    assert "No new work" in briefing
    assert "Polish the header" in get_section(briefing, "Today's Focus")

    original_prompt = build_prompt("Polish the header", at="2027-01-04T15:00")
    records = [original_prompt, build_interruption() | {"at": "2027-01-04T15:00"}, "more", build_answer("Polished.")]
    user.write_session(records, session_id=session_id, at="2027-01-06T12:00")
    briefing = user.run_without_model(now="2027-01-07T07:00")
    assert "Nothing was left open. Stopped Wed 12:00." in briefing
    assert "No new work" not in briefing
