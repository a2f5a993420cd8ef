import io
import tempfile
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.builders import build_note
from support.strategies import DATE_FRAGMENTS, MARKUP_FRAGMENTS, build_text_strategy

from morning.core.relative_dates import find_due_date
from morning.model.statements import validate_text
from morning.sources.notes.decisions import read_decision_log
from morning.sources.notes.included_notes import read_dated_tasks
from morning.sources.notes.session_reports import read_report
from morning.sources.notes.task_lists import read_priorities_note, read_todo_txt

TODAY = date(2027, 1, 5)


NOTE_FRAGMENTS = (
    *DATE_FRAGMENTS,
    *MARKUP_FRAGMENTS,
    *("\n## Now\n", "\n## Deadlines\n", "\n## Waiting On\n", "\n## Projects\n", "\n## Commitments\n", "\n### Choice\n"),
    *("\n- ", "\n  - [ ] ", "\n| a | due |\n|-|-|\n", "Status: ", "Revisit by ", "Focus: "),
)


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


@pytest.mark.parametrize("replacement", CASE_VARIANTS)
def test_non_ascii_case_variant_is_text_and_loses_no_task(replacement):
    for phrase in (*DATE_PHRASES, *TASK_MARKERS):
        text = f"Pay rent {phrase.replace(*replacement)}"
        match = find_due_date(text, TODAY)
        assert not match or match.date >= TODAY
        (task,) = parse_note(read_priorities_note, f"## Now\n- [ ] {text}\n")
        assert task.text.startswith("Pay rent")
        assert validate_text(text, text) in (text, "")
