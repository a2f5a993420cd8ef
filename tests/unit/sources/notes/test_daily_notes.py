from datetime import date
from pathlib import Path

import pytest
from support.builders import build_request

from morning.sources.notes.daily_notes import find_daily_note_date
from morning.sources.notes.note import Note


@pytest.mark.parametrize(
    ("name", "is_daily"),
    [
        *((name, True) for name in ("2027-01-04", "2027_01_04", "20270104", "2027/01/04", "2027-01-04-Monday")),
        *((name, True) for name in ("2027-01-04 Mon", "Monday, January 4th, 2027", "4 Jan 2027", "2027.01.04")),
        *((name, False) for name in ("2027-01-04 Kickoff", "2027-01", "2027-W01", "Jan 4", "due 2027-01-04")),
    ],
)
def test_daily_note_name_is_only_a_date(name, is_daily):
    note = Note(Path(f"/vault/{name}.md"), build_request(date(2027, 1, 5)), "")
    assert find_daily_note_date(note) == (date(2027, 1, 4) if is_daily else None)
