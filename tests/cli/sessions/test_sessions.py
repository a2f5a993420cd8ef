"""The sessions source, which parses Claude Code transcripts."""

import json
import shlex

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
    assert "last_answer" not in fact  # The previous turn's answer does not describe the failed request.
    resume_command = fact["location"]
    assert shlex.split(resume_command) == ["cd", "/Users/sam/it's here", "&&", "claude", "--resume", session_id]
    assert get_texts(user.get_facts("sessions", "task")) == ["Finish “Add CSV export”"]
    assert resume_command in user.run_without_model()


def test_topic_excludes_meta_records_slash_commands_and_pasted_content(user):
    meta_record = build_prompt("Caveat", isMeta=True)
    clear_command = build_prompt("<command-name>/clear</command-name>", origin=None)
    user.write_session([meta_record, clear_command, 'fix login <pasted_content id="1">LOG</pasted_content>'])
    user.write_session([clear_command])
    user.write_session(["Good morning!", build_answer("Here is your day.")])
    assert get_texts(user.get_facts("sessions")) == ["fix login"]


def test_lone_surrogate_and_line_separator_are_replaced_and_truncated_line_is_skipped(user):
    answer_record = build_answer("before\u2028after", timestamp="2027-01-04T15:01:00Z")
    unescaped_line = json.dumps(answer_record, ensure_ascii=False).encode() + b"\n"
    truncated_line = b'{"type":"user","message":{"content":"half'
    user.write_session(["broken \ud83d emoji", unescaped_line, truncated_line])
    briefing = user.run_without_model()
    assert "broken \ufffd emoji" in briefing
    assert "before after" in briefing
    assert "half" not in briefing


def test_project_name_comes_from_cwd_field_not_transcript_directory(user):
    user.write_session(["hello"], cwd="/Users/x/deja-vu")
    assert user.get_facts("sessions")[0]["project"] == "deja-vu"


def test_turns_shared_with_forked_session_are_counted_once(user):
    shared_records = [build_prompt("first", uuid="u1"), build_prompt("second", uuid="u2")]
    user.write_session(shared_records)
    user.write_session([*shared_records, "third"], at="2027-01-04T16:00")
    assert [(fact["text"], fact["prompt_count"]) for fact in user.get_facts("sessions")] == [("first", 2), ("third", 1)]


def test_headless_session_is_ignored(user):
    records = [build_prompt("write a changelog", origin=None), build_interruption()]
    user.write_session(records, entrypoint="sdk-cli")
    assert user.get_facts("sessions") == []


def test_claude_config_dir_overrides_transcript_location(user):
    user.claude_directory = user.home / "other"
    user.write_session(["elsewhere"])
    assert user.get_facts("sessions") == []

    user.env["CLAUDE_CONFIG_DIR"] = str(user.claude_directory)
    assert get_texts(user.get_facts("sessions")) == ["elsewhere"]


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
    assert "Polished." in briefing
    assert "No new work" not in briefing
    assert "[ ]" not in briefing


def test_non_jsonl_transcript_is_reported(user):
    json_array = json.dumps([build_prompt("Hello")], indent=2).encode()
    session_id = user.write_session([json_array])
    (problem,) = user.collect_source("sessions")["problems"]
    assert session_id in problem
    assert "one JSON record a line" in problem
