"""A note line's key determines its loop's id and marks, so it must equal the key that release 0.2.0 computed.

`formats/note_keys.json` holds the digests of that release, whose `former_text_key` is the format 1 key. Never edit it.
"""

import json
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from morning.core.config import Config
from morning.core.text import compute_key
from morning.sources.notes.decisions import read_decision_log
from morning.sources.notes.format_1_items import list_old_keys
from morning.sources.notes.note import Note
from morning.sources.notes.reminders import read_reminders
from morning.sources.notes.session_reports import read_report
from morning.sources.notes.task_lists import read_priorities_note, read_todo_txt

DATE_PHRASES = [
    "", "by Friday", "due by Friday", "on Friday", "Friday", "Black Friday", "for Black Friday", "by Friday morning",
    "tomorrow", "next week", "in 3 days", "by end of week", "by end of month", "by the 27th", "in 2 months", "at 4pm",
    "every Monday", "from Monday", "is due Friday", "Jan 12", "review Jan 12", "expires Jan 12", "to December 15",
    "before Nov 20", "deadline Nov 20", "sent Nov 2", "checked 2026-11-06", "2026-11-06", "due 2026-11-20 17:00",
    "not before Nov 20", "scheduled Nov 20", "from Nov 12 to Nov 20", "Nov 20 agenda by Friday", "by 3/4", "by Feb 30",
    "bis 12.11.", "28/11", "📅 2026-11-20", "[due:: 2026-11-20]", "revisit by Jan 2", "status: open", "#acme",
    "[project:: ~/code/friday]",
]  # fmt: skip
LINE_TEMPLATES = [
    "Send the plan {}", "{}: send the plan", "Test the {} banner.", "Send the plan ({})", "Send the plan, {}, to Ana",
    "Send the plan -- {}", "**Plan** Send it {} — Ana asked", "Send the plan {} #sales",
    "Send the plan {} (due 2026-11-25)", "Errands {}:\n  - [ ] Buy milk\n  - Call Ana",
    "Send the plan\n  - call Ana {}", "Add a status page {}, revisit by Jan 2",
]  # fmt: skip
READERS_AND_PREFIXES = {
    "reminder": (read_reminders, "- [ ] "),
    "task": (read_priorities_note, "## Now\n- "),
    "deadline": (read_priorities_note, "## Deadlines\n- "),
    "waiting": (read_priorities_note, "## Waiting On\n- "),
    "table": (read_priorities_note, "## Next\n| Due | Task |\n|--|--|\n| Nov 30 | "),
    "report": (read_report, "## Commitments\n- "),
    "todo.txt": (read_todo_txt, "(A) "),
    "decision row": (read_decision_log, "# Decisions\n- "),
    "decision heading": (read_decision_log, "# Decisions\n## "),
}


def list_keys(kind, line):
    read_note, prefix = READERS_AND_PREFIXES[kind]
    window = SimpleNamespace(start=0, end=datetime(2026, 11, 10, 7).timestamp())
    request = SimpleNamespace(
        now=datetime(2026, 11, 10, 7), config=Config(), reminder_dates={}, window=window, history_start=0
    )
    text = f"{prefix}{line}\n" + ("\nStatus: open\n" if kind == "decision heading" else "")
    note = Note(Path("/vault/2026-11-09.md"), request, text)
    facts = [fact for fact in read_note(note) if fact.kind != "report"]
    # Format 1 had no reader for these two.
    old_keys = (
        [""] * len(facts) if kind in ("reminder", "todo.txt") else [keys[0] for keys in list_old_keys(note, facts)]
    )
    return [
        (fact.key, "" if old_key == fact.key else old_key, fact.parent_titles)
        for fact, old_key in zip(facts, old_keys, strict=True)
    ]


def compute_digests(kind):
    """Return, for each of `LINE_TEMPLATES`, the number of items over all `DATE_PHRASES` and a hash of their keys."""
    digests = []
    for template in LINE_TEMPLATES:
        keys = [list_keys(kind, template.format(phrase)) for phrase in DATE_PHRASES]
        digests.append(f"{sum(map(len, keys))} {compute_key(*keys)}")
    return digests


@pytest.mark.parametrize("kind", READERS_AND_PREFIXES)
def test_keys_equal_those_of_the_release(kind):
    expected = json.loads((Path(__file__).parents[3] / "formats/note_keys.json").read_text())[kind]
    assert dict(zip(LINE_TEMPLATES, compute_digests(kind), strict=True)) == dict(
        zip(LINE_TEMPLATES, expected, strict=True)
    )
