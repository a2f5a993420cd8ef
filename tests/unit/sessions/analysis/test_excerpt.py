from support.transcripts import (
    build_answer,
    parse_records,
)

from morning.model.budget import encode_prompt_data
from morning.sessions.analysis.excerpt import MAX_EXCERPT_BYTES, format_excerpt, select_excerpt


def test_excerpt_of_long_session_keeps_cues_and_last_exchange_within_limit():
    filler = [*(f"change widget {index} " * 20, build_answer("It is changed. " * 60)) for index in range(100)]
    records = ["start", build_answer("Good. The importer is deferred."), *filler, "ship it", build_answer("Shipped.")]
    lines = format_excerpt(select_excerpt(parse_records(records), 0, MAX_EXCERPT_BYTES))
    assert len(encode_prompt_data(lines).encode()) <= MAX_EXCERPT_BYTES
    assert "The importer is deferred." in " ".join(lines)
    assert lines[-2:] == ["user: ship it", "assistant: Shipped."]
