"""Which parts of the session analysis reply are accepted."""

from datetime import date

import msgspec
import pytest
from support.builders import build_fact, build_item, parse_timestamp
from support.loops import FAILING_RUN, build_proposal
from support.transcripts import build_answer, parse_records

from morning.core.facts import Commit, SessionItem
from morning.core.project import Project
from morning.sessions.analysis.request import MAX_BATCH_BYTES, AnalysisReply, add_project_context, select_sessions
from morning.sessions.analysis.validation import validate_analysis
from morning.sessions.tables import SessionProgress

API = Project("api", "/code/api")
DIALOGUE = [
    "Add the export. Finance expects the numbers from me by Thursday.",
    build_answer("Exported. Pagination is untested, and we can extract the writer by Friday."),
]


def validate_session(records=DIALOGUE, items=(), commits=(), **analysis):
    """Validate `analysis` of one session in `API`, whose `records` are from Monday, 2027-01-04, at 15:00."""
    digest = parse_records(records)
    digest.session_id = "session"
    selection = select_sessions([digest], {"session": SessionProgress("session", 0, 0)}, MAX_BATCH_BYTES)
    add_project_context(selection, items, commits)
    reply = msgspec.convert({"sessions": [{"id": "session"} | analysis]}, AnalysisReply)
    return validate_analysis(reply, selection, None)


@pytest.mark.parametrize(
    ("text", "category", "quote", "expected"),
    [
        ("Test pagination", "next_action", "PAGINATION is untested!", [("Test pagination", None)]),
        ("Test 40 pages", "next_action", "Pagination is untested", [("Pagination is untested", None)]),
        ("Test pagination", "next_action", "words that nobody said", []),
        ("Test pagination", "next_action", "is", []),
        ("Test pagination", "next_action", "agination is untested", []),
        ("Send the numbers", "commitment", "from me by Thursday", [("Send the numbers", date(2027, 1, 7))]),
        ("Extract the writer", "commitment", "extract the writer by Friday", []),
        ("Extract the writer", "deferred", "extract the writer by Friday", [("Extract the writer", None)]),
    ],
)
def test_item_needs_a_quote_and_only_typed_words_commit_or_set_a_date(text, category, quote, expected):
    items = validate_session(open_items=[build_proposal(text, category, quote)]).items
    assert [(item.text, item.due_on) for item in items] == expected


@pytest.mark.parametrize(("category", "expected_count"), [("next_action", 3), ("commitment", 5)])
def test_session_has_at_most_three_items_besides_commitments(category, expected_count):
    proposals = [build_proposal("Send the numbers", category, "Finance expects the numbers")] * 5
    assert len(validate_session(open_items=proposals).items) == expected_count


@pytest.mark.parametrize(
    ("text", "quote", "has_tool_text"),
    [("Round yen", "round the yen", False), ("Fix test_yen", "round the yen", True), ("Retry", "It still fails", True)],
)
def test_item_that_may_repeat_a_test_name_is_marked(text, quote, has_tool_text):
    records = ["round the yen", *FAILING_RUN, build_answer("It still fails.")]
    (item,) = validate_session(records, open_items=[build_proposal(text, "next_action", quote)]).items
    assert item.has_tool_text == has_tool_text


@pytest.mark.parametrize(
    ("analysis", "expected"),
    [
        ({"summary": "Added the export."}, {"session": "Added the export."}),
        ({"summary": ""}, {"session": ""}),
        ({"summary": "Added 12 exports."}, {}),
        ({"summary": "Added the export.", "id": "invented"}, {}),
    ],
)
def test_summary_is_kept_only_if_supported(analysis, expected):
    assert validate_session(**analysis).summaries == expected


@pytest.mark.parametrize(
    ("recorded_at", "project", "quote", "is_closed"),
    [
        ("2027-01-04T10:00", API, "Add the export", True),
        ("2027-01-04T10:00", API, "Stream the rows", True),
        ("2027-01-04T10:00", API, "words that nobody said", False),
        ("2027-01-04T16:00", API, "Add the export", False),
        ("2027-01-04T10:00", Project("api", "/oss/api"), "Add the export", False),
    ],
)
def test_closure_quotes_a_later_turn_or_commit_of_same_project(recorded_at, project, quote, is_closed):
    fields = {"category": "next_action", "rule": "model", "recorded_at": parse_timestamp(recorded_at)}
    fact, commit = (
        build_fact(SessionItem, project=project, **fields),
        build_fact(Commit, "Stream the rows", project=API),
    )
    closed_items = [{"id": fact.id, "quote": quote}]
    validated = validate_session(items=[build_item(fact)], commits=[commit], closed_items=closed_items)
    assert validated.closures == [(fact, f"“{quote}”")] * is_closed
