"""Seeded properties of the task, due date, test output, statement and redaction code."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.builders import build_note
from support.user import SECRET

from morning.core.relative_dates import find_due_date
from morning.model.statements import validate_text
from morning.privacy.redaction import redact_secrets
from morning.sessions.agents.test_results import parse_test_command, parse_test_output
from morning.sources.notes.priorities_note import read_priorities_note
from morning.sources.notes.todo_txt import read_todo_txt

TODAY = date(2027, 1, 5)
DAYS = st.dates(TODAY, date(2099, 12, 31))
# Each of these matches an ASCII letter under re.IGNORECASE, but `lower` does not return that letter.
CASE_VARIANTS = [("i", "ı"), ("i", "İ"), ("s", "ſ")]
DATE_PHRASES = ("by friday", "saturday next week", "in five days", "in six weeks", "due sept 3", "3 april", "this week")
TASK_MARKERS = ("[priority:: high]", "[scheduled:: 2027-01-08]", "[start:: 2027-01-08]", "[#A]", "since sunday", "⏫")


def parse_note(read_note, text):
    with TemporaryDirectory() as directory:
        path = Path(directory, "note.md")
        path.write_text(text)
        return list(read_note(build_note(path, TODAY, TODAY)))


@given(
    DAYS, st.sampled_from(["📅 {}", "[due:: {}]", "@due({})", "(due {})", "@{{{}}}"]), st.sampled_from(["\n", "\r\n"])
)
def test_every_due_syntax_gives_the_same_task(day, template, newline):
    (task,) = parse_note(read_priorities_note, f"## Now{newline}- [ ] Pay rent {template.format(day)}{newline}")
    assert (task.text, task.due_on) == ("Pay rent", day)


@given(DAYS, st.sampled_from(["", "(A) ", "(B) 2027-01-01 "]))
def test_todo_txt_due_date_round_trips(day, prefix):
    (task,) = parse_note(read_todo_txt, f"{prefix}Pay rent due:{day}\n")
    assert (task.text, task.due_on) == ("Pay rent", day)


@given(DAYS, st.sampled_from(["%Y-%m-%d", "%b %-d, %Y", "%A, %-d %B %Y", "%d.%m.%Y"]), st.booleans())
def test_formatted_due_date_round_trips(day, date_format, is_uppercase):
    text = f"send it by {day.strftime(date_format)}"
    assert find_due_date(text.upper() if is_uppercase else text, TODAY).date == day


@given(DAYS, st.sampled_from(["by Friday", "next Monday", "tomorrow", "end of the month", "eow", "in 3 weeks"]))
def test_relative_due_date_is_within_the_next_month(written_on, phrase):
    assert 0 <= (find_due_date(f"send it {phrase}", written_on).date - written_on).days <= 31


@pytest.mark.parametrize("replacement", CASE_VARIANTS)
def test_non_ascii_case_variant_is_text_and_loses_no_task(replacement):
    for phrase in (*DATE_PHRASES, *TASK_MARKERS):
        text = f"Pay rent {phrase.replace(*replacement)}"
        match = find_due_date(text, TODAY)
        assert not match or match.date >= TODAY
        (task,) = parse_note(read_priorities_note, f"## Now\n- [ ] {text}\n")
        assert task.text.startswith("Pay rent")
        assert validate_text(text, text) in (text, "")


@given(st.text(), st.text(), st.booleans())
def test_failed_test_is_found_in_any_output(prefix, suffix, is_error):
    output = f"{prefix}\nFAILED tests/test_fx.py::test_yen - assert\n{suffix}"
    run = parse_test_output(parse_test_command("pytest"), output, 0, is_error=is_error)
    assert not run.has_passed
    assert "tests/test_fx.py::test_yen" in run.failed_tests


@given(st.text(), st.text(), st.sampled_from(" \n\"'=:(`"))
@example("token=", "", " ")
def test_api_key_is_redacted_in_any_context(prefix, suffix, separator):
    assert SECRET[-20:] not in redact_secrets(f"{prefix}{separator}{SECRET}{separator}{suffix}")
