from datetime import date

import pytest
from support.builders import build_note

from morning.sources.notes.drafts import read_draft


@pytest.mark.parametrize(
    ("directory_name", "text", "expected"),
    [
        ("Drafts", "Notes", [("post", False)]),
        ("Drafts", "---\nstatus: Ready\n---\n# The **launch**", [("The launch", True)]),
        ("Ready", "Notes", [("post", True)]),
        ("Ready", "---\nstatus: published\n---\n", []),
    ],
)
def test_status_defaults_to_directory_name(tmp_path, directory_name, text, expected):
    path = tmp_path / directory_name / "post.md"
    path.parent.mkdir()
    path.write_text(text)
    assert [(draft.text, draft.is_finished) for draft in read_draft(build_note(path, date(2027, 1, 5)))] == expected
