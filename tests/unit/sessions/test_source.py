import json

from support.parsing import get_texts
from support.transcripts import build_answer, build_interruption, build_prompt


def test_topic_excludes_meta_records_slash_commands_and_pasted_content(user):
    meta_record = build_prompt("Caveat", isMeta=True)
    clear_command = build_prompt("<command-name>/clear</command-name>", origin=None)
    user.write_session([meta_record, clear_command, 'fix login <pasted_content id="1">LOG</pasted_content>'])
    user.write_session([clear_command])
    user.write_session(["Good morning!", build_answer("Here is your day.")])
    assert get_texts(user.get_facts("sessions")) == ["fix login"]


def test_project_name_comes_from_cwd_field_not_transcript_directory(user):
    user.write_session(["hello"], cwd="/Users/x/deja-vu")
    assert user.get_facts("sessions")[0]["project"] == "deja-vu"


def test_turns_shared_with_forked_session_are_counted_once(user):
    shared_records = [
        build_prompt("first", uuid="u1"),
        build_prompt("second", uuid="u2"),
        build_answer("Done.", uuid="u3"),
    ]
    user.write_session(shared_records)
    user.write_session([*shared_records, "third"], at="2027-01-04T16:00")
    assert [(fact["text"], fact["prompt_count"]) for fact in user.get_facts("sessions")] == [("first", 2), ("third", 1)]


def test_headless_session_is_ignored(user):
    records = [build_prompt("write a changelog", origin=None), build_interruption()]
    user.write_session(records, entrypoint="sdk-cli")
    assert user.get_facts("sessions") == []
    user.write_session(records, entrypoint="cli")
    assert get_texts(user.get_facts("sessions", "session")) == ["write a changelog"]


def test_non_jsonl_transcript_is_reported(user):
    json_array = json.dumps([build_prompt("Hello")], indent=2).encode()
    session_id = user.write_session([json_array])
    (problem,) = user.collect_source("sessions")["problems"]
    assert session_id in problem
    assert "one JSON record a line" in problem
