"""The digest cache."""

import pytest
from support.transcripts import (
    build_answer,
    build_prompt,
    encode_records,
)


@pytest.mark.in_process
def test_cached_digest_is_continued_and_a_replaced_transcript_is_parsed_again(user):
    session_id = user.write_session(["first topic", build_answer("x" * 600)])
    user.run_without_model()
    (path,) = user.claude_directory.rglob("*.jsonl")
    appended = encode_records([build_prompt("more", timestamp="2027-01-05T06:00:00Z", uuid="later")])
    path.write_bytes(path.read_bytes().replace(b"first topic", b"not reread!") + appended)
    assert {fact["text"] for fact in user.get_facts("sessions")} == {"first topic"}

    user.write_session(["other topic"], session_id=session_id)
    assert {fact["text"] for fact in user.get_facts("sessions")} == {"other topic"}


@pytest.mark.in_process
def test_damaged_digest_cache_costs_no_briefing(user):
    user.write_session(["the topic"])
    user.write_file(user.state_directory / "history.db", b"garbage" * 1000)
    assert "the topic" in user.run_without_model()
    assert len(list(user.state_directory.glob("history.damaged-*.db"))) == 1
