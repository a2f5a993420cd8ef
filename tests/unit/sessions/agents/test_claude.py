import json

from hypothesis import given
from hypothesis import strategies as st
from support.transcripts import parse_bytes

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
