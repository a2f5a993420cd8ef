from datetime import date, timedelta

import pytest
from hypothesis import given
from support.builders import build_note
from support.strategies import DATE_FRAGMENTS, MARKUP_FRAGMENTS, build_text_strategy

from morning.sources.notes.reminders import read_reminders, resolve_due_date

UNCHANGED = ""


@pytest.mark.parametrize(
    ("text", "expected_title", "expected_date"),
    [
        ("Pay rent (by Friday)", "Pay rent", "2026-11-13"),
        ("By Friday: pay rent.", "pay rent", "2026-11-13"),
        ("Pay rent by end of week", "Pay rent", "2026-11-13"),
        ("Pay rent by end of month", "Pay rent", "2026-11-30"),
        ("Pay rent by the 27th", "Pay rent", "2026-11-27"),
        ("Pay rent by the 3rd", "Pay rent", "2026-12-03"),
        ("Pay rent 📅 2027-02-01", "Pay rent", "2027-02-01"),
        ("Pay rent in 2 months", UNCHANGED, "2027-01-10"),
        ("Call Ana at 4pm", UNCHANGED, "2026-11-10"),
        ("Call Ana tomorrow at 3pm", UNCHANGED, "2026-11-11"),
        ("Call Ana Friday at 4pm", UNCHANGED, "2026-11-13"),
        ("Call Ana by Friday morning", UNCHANGED, "2026-11-13"),
        ("Pay by Nov 20 at the bank", UNCHANGED, "2026-11-20"),
        ("Extend the trial to December 15", UNCHANGED, "2026-12-15"),
        ("Performance review Jan 12", UNCHANGED, "2027-01-12"),
        ("Review Jan 20 agenda by Friday", "Review Jan 20 agenda", "2026-11-13"),
        ("Test the Black Friday banner by Thursday", "Test the Black Friday banner", "2026-11-12"),
        ("Load test the Black Friday banner", UNCHANGED, None),
        ("Prepare for Cyber Monday", UNCHANGED, None),
        ("Meet on the 3rd floor", UNCHANGED, None),
        ("Water the plants every Monday at 9am", UNCHANGED, None),
        ("Review Friday's notes", UNCHANGED, None),
        ("Send the notes from Monday", UNCHANGED, None),
        ("Call Ana -- about the lease", UNCHANGED, None),
    ],
)
def test_added_text_loses_only_its_due_phrase(tmp_path, text, expected_title, expected_date):
    path, today = tmp_path / "Reminders.md", date(2026, 11, 10)
    path.write_text(f"- [ ] {resolve_due_date(text, today, None, is_new=True)[0]}")
    (item,) = read_reminders(build_note(path, today + timedelta(days=30)))
    assert (item.text, item.due_on and str(item.due_on)) == (expected_title or text, expected_date)


@given(build_text_strategy(*DATE_FRAGMENTS, *MARKUP_FRAGMENTS, "- [ ] ", "\r\n", "[project:: ", "tomorrow"))
def test_any_note_is_read_and_keeps_a_plain_reminder_before_it(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "Reminders.md"
    path.write_text(f"- [ ] Pay the rent\n\n# More\n\n{text}", newline="")
    reminders = read_reminders(build_note(path, date(2026, 11, 10)))
    assert "Pay the rent" in [reminder.text for reminder in reminders]
    assert all(reminder.is_reminder and reminder.created_on for reminder in reminders)
