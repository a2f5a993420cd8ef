import io
import json
import tempfile
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from itertools import pairwise
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.builders import build_note
from support.transcripts import parse_bytes
from support.user import SECRET

from morning.briefing.render.markdown import escape_markdown, format_code_span, format_link
from morning.core.dates import find_dates
from morning.core.errors import MorningError
from morning.core.time import compute_next_window
from morning.privacy.redaction import redact_secrets
from morning.privacy.sanitization import sanitize_prose
from morning.sources.monitor import diff
from morning.sources.notes.dated_tasks import read_dated_tasks
from morning.sources.notes.decisions import read_decision_log
from morning.sources.notes.priorities_note import read_priorities_note
from morning.sources.notes.session_reports import read_report

TODAY = date(2027, 1, 5)


def build_text_strategy(*fragments):
    """Return a strategy that mixes random text with `fragments`, since random text rarely contains parser syntax."""
    return st.lists(st.sampled_from(fragments) | st.text(max_size=4), max_size=30).map("".join)


DATE_FRAGMENTS = (
    "due ",
    "by ",
    "sent ",
    "Jan ",
    "Feb",
    "29",
    "31",
    "0",
    "2027",
    "9999",
    "-",
    "/",
    ".",
    " ",
    "Friday",
    "📅",
)
MARKUP_FRAGMENTS = (
    *"*_`#[]()<>!|~\\&=$+-\n ",
    "**",
    "1. ",
    "    ",
    "---",
    "```",
    "<!--",
    "<b>",
    "&lt;",
    "[x] ",
    "http://a.test",
)
NOTE_FRAGMENTS = (
    *DATE_FRAGMENTS,
    *MARKUP_FRAGMENTS,
    *("\n## Now\n", "\n## Deadlines\n", "\n## Waiting On\n", "\n## Projects\n", "\n## Commitments\n", "\n### Choice\n"),
    *("\n- ", "\n  - [ ] ", "\n| a | due |\n|-|-|\n", "Status: ", "Revisit by ", "Focus: "),
)


@given(st.lists(st.tuples(st.integers(1, 200), st.integers(-11, 13)), min_size=2, max_size=30))
def test_consecutive_windows_have_no_gaps_or_overlaps(steps):
    """Holds for any interval between runs and any time zone change. A same-day rerun replaces that day's window."""
    now = datetime(2027, 1, 5, tzinfo=UTC)
    cursor = None
    windows = []
    for elapsed_hours, utc_offset_hours in steps:
        now = (now + timedelta(hours=elapsed_hours)).astimezone(timezone(timedelta(hours=utc_offset_hours)))
        window = compute_next_window(cursor, now)
        if cursor and cursor.briefing_date == window.briefing_date:
            replaced_window = windows.pop()
            assert window.start == replaced_window.start
        windows.append(window)
        cursor = window
    for previous_window, following_window in pairwise(windows):
        assert previous_window.start < previous_window.end
        assert previous_window.end == following_window.start
    assert windows[-1].end == now.timestamp()


@given(
    build_text_strategy(*DATE_FRAGMENTS), st.sampled_from(["", "due", "since"]), st.sampled_from([None, "dmy", "mdy"])
)
def test_date_match_has_valid_span_and_either_date_or_error(text, default_role, date_order):
    for match in find_dates(text, TODAY, default_role=default_role, date_order=date_order, written_on=TODAY):
        assert 0 <= match.start < match.end <= len(text)
        assert bool(match.date) != bool(match.error)


@given(build_text_strategy(*NOTE_FRAGMENTS))
def test_arbitrary_note_parses_with_line_numbers_in_range(text):
    with tempfile.NamedTemporaryFile(suffix=".md") as file:
        file.write(text.encode())
        file.flush()
        readers = (read_report, read_priorities_note, read_decision_log, read_dated_tasks)
        facts = [fact for read_note in readers for fact in read_note(build_note(Path(file.name), TODAY, TODAY))]
    line_count = io.StringIO(text, newline=None).read().count("\n") + 1
    for fact in facts:
        if line_number := fact.location.line:
            assert 1 <= line_number <= line_count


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


@given(
    build_text_strategy("\n## 1.2.3\n", "\n- ", "\n| a |", *MARKUP_FRAGMENTS), build_text_strategy(*MARKUP_FRAGMENTS)
)
def test_arbitrary_changelog_parses_and_page_diff_is_empty_only_for_equal_lines(text, other_text):
    assert diff.parse_changelog(f"{text}\n## 9.9.9\n- Last")[-1] == diff.Change("9.9.9", "Last")
    with suppress(MorningError):
        lines = diff.parse_page_lines(text, [])
        assert diff.diff_page_lines("page", lines, lines) == []
        other_lines = diff.parse_page_lines(other_text, [])
        has_changes = bool(diff.diff_page_lines("page", lines, other_lines))
        assert has_changes == (set(lines) != set(other_lines))


def parse_token_types(markdown):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    leaf_tokens = [leaf for token in tokens for leaf in token.children or [token]]
    return [token.type for token in leaf_tokens if token.type not in ("text", "inline")]


@given(build_text_strategy(*MARKUP_FRAGMENTS))
def test_escaped_text_adds_no_markdown_structure(text):
    text = sanitize_prose(text)
    for template in ("- {} x", "## {} x", "{} x", "- [ ] x {}", "- **x{}x**: x"):
        assert parse_token_types(template.format(escape_markdown(text))) == parse_token_types(template.format("x"))
    assert parse_token_types(format_link(f"x{text}", f"https://a.test/{text}")) == parse_token_types("[x](y)")
    assert parse_token_types(f"x {format_code_span(f'x{text}')}") == parse_token_types("x `x`")


SECRET_FRAGMENTS = (
    SECRET,
    "token=",
    "password: ",
    "Bearer ",
    "https://",
    "@",
    "?key=",
    "[redacted]",
    "aB3" * 6,
    '"',
    " ",
)


@given(build_text_strategy(*SECRET_FRAGMENTS))
def test_redaction_is_idempotent(text):
    redacted = redact_secrets(text)
    assert SECRET not in redacted
    assert redact_secrets(redacted) == redacted


@given(st.binary(min_size=32, max_size=32), st.sampled_from([7, 40, 64]), st.uuids())
def test_redaction_preserves_commit_hashes_and_session_ids(hash_bytes, length, session_id):
    text = f"Revert {hash_bytes.hex()[:length]}; cd ~/code && claude --resume {session_id}"
    assert redact_secrets(text) == text
