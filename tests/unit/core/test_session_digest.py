import pytest
from support.transcripts import build_answer, build_interruption, build_prompt, build_tool_call, parse_records

from morning.core.session_digest import remove_inherited_turns

FIRST, SECOND = (
    build_prompt(text, uuid=text, timestamp=f"2027-01-04T{hour}:00:00Z") for text, hour in (("one", 10), ("two", 13))
)
CALL, LATER_CALL = (build_tool_call("Read") | {"timestamp": f"2027-01-04T{hour}:00:00Z"} for hour in (11, 12))
ANSWER = build_answer("Done.", timestamp="2027-01-04T12:30:00Z")
INTERRUPTION = build_interruption() | {"timestamp": "2027-01-04T11:30:00Z"}


@pytest.mark.parametrize(
    ("transcripts", "expected_sessions"),
    [
        pytest.param([[FIRST, CALL], [FIRST, CALL, ANSWER]], [("b", ["one"], ["a"])], id="copy-finishes"),
        pytest.param([[FIRST, CALL, ANSWER], [FIRST, CALL]], [("a", ["one"], ["b"])], id="original-finishes"),
        pytest.param([[FIRST, CALL], [FIRST, CALL]], [("a", ["one"], [])], id="copy-adds-nothing"),
        pytest.param([[FIRST, INTERRUPTION], [FIRST, SECOND]], [("b", ["one", "two"], ["a"])], id="copy-gets-prompt"),
        pytest.param([[FIRST, ANSWER], [FIRST, ANSWER, SECOND]], [("a", ["one"], []), ("b", ["two"], [])], id="fork"),
        pytest.param([[FIRST, CALL], [SECOND]], [("a", ["one"], []), ("b", ["two"], [])], id="unrelated"),
        pytest.param(
            [[FIRST, CALL], [FIRST, CALL, LATER_CALL], [FIRST, CALL, LATER_CALL, ANSWER]],
            [("c", ["one"], ["a", "b"])],
            id="copy-of-copy",
        ),
    ],
)
def test_each_turn_belongs_to_one_session(transcripts, expected_sessions):
    digests = list(map(parse_records, transcripts))
    for digest, name in zip(digests, "abc", strict=False):
        digest.session_id = digest.path = name
    assert [
        (digest.session_id, [prompt.text for prompt in digest.prompts], digest.replaced_session_ids)
        for digest in remove_inherited_turns(digests)
    ] == expected_sessions
