"""Date roles, the syntaxes of task tools, heading roles and decision records."""

from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from morning.core.config import Config
from morning.core.facts import Priority
from morning.sources.notes.decisions import read_decision_log
from morning.sources.notes.included_notes import read_dated_tasks
from morning.sources.notes.note import Note
from morning.sources.notes.task_lists import read_priorities_note


def build_note(text, name="note.md"):
    return Note(Path("/vault", name), SimpleNamespace(now=datetime(2026, 11, 10, 7), config=Config()), text)


def summarize_open_items(facts):
    """Return each open item as "TEXT|DUE|SCHEDULED|START", with dates as MM-DD and no trailing bars."""
    return [
        "|".join(
            [fact.text, *(f"{day:%m-%d}" if day else "" for day in (fact.due_on, fact.scheduled_on, fact.starts_on))]
        ).rstrip("|")
        for fact in facts
        if not fact.is_checked
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("[ ] File the form ⏳ 2026-11-06 📅 2026-11-20", "File the form|11-20|11-06"),
        ("[ ] File the form [start:: 2026-11-02]", "File the form|||11-02"),
        ("[ ] Pay (due:: [[2026-11-20]]), [priority:: high], [repeat:: every day]", "Pay|11-20"),
        ("[!] #task Pay 🔼 🔁 every 2 weeks on Monday ➕ 2026-11-01 🗓️ 2026-11-20 🆔 a1 ⛔ b2,c3 ^x-1", "Pay|11-20"),
        ("[ ] Pay 🔁 every week 📅 2026-11-20 🏁 delete", "Pay|11-20"),
        ("[ ] Pay 📅 2026-11-20 ❌ 2026-11-09", None),
        ("[ ] Add the cache (decided 2026-11-07)", "Add the cache (decided 2026-11-07)"),
        ("[ ] Get the draft finished by Nov 20", "Get the draft finished|11-20"),
        ("[ ] Call the bank, not before Nov 20", "Call the bank, not before Nov 20|||11-20"),
        ("[ ] Read the minutes of 2026-11-02", "Read the minutes of 2026-11-02"),
        ("[ ] Summarise [[2026-11-02]]", "Summarise 2026-11-02"),
        ("[ ] Plan the Nov 30 launch ⏳ 2026-11-12", "Plan the Nov 30 launch||11-12"),
        ("[ ] Send the quote @{2026-11-08} @@{14:30} #sales", "Send the quote|11-08"),
        ("[ ] Post PR #45 in #general", "Post PR #45 in general"),
        ("[ ] Explain `[due:: x] #tag`", "Explain `[due:: x] #tag`"),
        ("TODO Renew\n  DEADLINE: <2026-11-12 Thu>\n  id:: 60af\n  :LOGBOOK:\n  :END:", "Renew|11-12"),
        ("DOING [#A] Run\n  SCHEDULED: <2026-11-12 Thu 7:00 .+1d>", "Run||11-12"),
        ("CANCELED Renew\n  DEADLINE: <2026-11-12 Thu>", None),
        ("Renew @due(2026-11-12 17:00) @estimate(1h)", "Renew|11-12"),
        ("[ ] Steuer bis 12.11.", "Steuer|11-12"),
        ("[ ] Steuer 01.12.2026", "Steuer 01.12.2026|12-01"),
        ("Performance review Jan 12", "Performance review Jan 12|01-12"),
        ("Performance review by Jan 12", "Performance review|01-12"),
        ("Tax deadline Nov 20", "Tax deadline Nov 20|11-20"),
        ("Rent is due Nov 20", "Rent is due Nov 20|11-20"),
        ("Submit (due 2026-11-20 17:00)", "Submit (due 2026-11-20 17:00)|11-20"),
        ("Submit (due Nov 20, ask Ana) online", "Submit (ask Ana) online|11-20"),
        ("Draft by Nov 20, final by Nov 27", "Draft, final by Nov 27|11-20"),
        ("Ship by Nov 20 -- demo Dec 5", "Ship -- demo Dec 5|11-20"),
        (".env cleanup — ask Ana", ".env cleanup — ask Ana"),
        ("Pay rent Nov 6", "Pay rent Nov 6|11-06"),
        ("Pay rent (Nov 6)", "Pay rent (Nov 6)|11-06"),
        ("[ ] Status route, not there yet (checked 2026-11-06)", "Status route, not there yet (checked 2026-11-06)"),
        ("Fix the flaky test (last seen Nov 6)", "Fix the flaky test (last seen Nov 6)"),
        ("Fix the link, verified 2026-11-10", "Fix the link, verified 2026-11-10"),
        ("[ ] Cut the rate by 2.5.", "Cut the rate by 2.5"),
        ("[ ] Upgrade to 3.12.", "Upgrade to 3.12"),
        ("YYYY-MM-DD: [what]", None),
        ("[ ] {{task}} 📅 {{date}}", None),
        ("[ ] Accept YYYY-MM-DD in the form", "Accept YYYY-MM-DD in the form"),
    ],
)
def test_line_has_expected_text_and_date_roles(line, expected):
    note = build_note(f"## Next\n- {line}\n")
    facts = list(read_priorities_note(note))
    assert summarize_open_items(facts) == ([expected] if expected else [])
    assert not note.problems
    assert not any(fact.detail for fact in facts)


@pytest.mark.parametrize(
    ("heading", "is_open"),
    [
        ("## Archive", False),
        ("## ✅ DONE (3)\n### Acme", False),
        ("## Shipped\n\n**Complete**", False),
        ("## Complete the migration", True),
        ("## Done when", True),
    ],
)
def test_done_heading_closes_items_in_included_note(heading, is_open):
    note = build_note(f"---\n\nkanban-plugin: board\n\n---\n\n{heading}\n- [ ] Pay @{{2026-11-08}}\n")
    assert summarize_open_items(read_dated_tasks(note)) == ["Pay|11-08"] * is_open


@pytest.mark.parametrize(
    ("heading", "is_open"),
    [("Closed beta", True), ("Complete the migration", True), ("Closed", False), ("Done button", True)],
)
def test_heading_that_only_starts_like_done_closes_nothing_in_terrain(heading, is_open):
    facts = list(read_priorities_note(build_note(f"## Now\n### {heading}\n- Invite users\n")))
    assert [fact.is_checked for fact in facts] == [not is_open]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("## 2026-11-02: Move the launch to Dec 5\nStatus: open", "Move the launch to Dec 5"),
        ("- Add a status page, revisit by Jan 2", "Add a status page|01-02"),
    ],
)
def test_decision_title_loses_only_its_fields(entry, expected):
    assert summarize_open_items(read_decision_log(build_note(f"# Decisions\n{entry}\n"))) == [expected]


def test_todo_txt_creation_date_is_not_deadline():
    text = (
        "(A) 2026-11-01 Call Ana +house @phone\r\n\r\nx 2026-11-09 2026-11-01 Pay due:2026-11-08\r\n"
        "2026-11-02 Order tiles due:2026-11-20 t:2026-11-15 rec:1w\r\nxylophone lesson\r\n"
    )
    facts = list(read_dated_tasks(build_note(text, "Todo.TXT")))
    assert summarize_open_items(facts) == ["Call Ana", "Order tiles|11-20||11-15", "xylophone lesson"]
    assert (facts[0].priority, str(facts[0].created_on)) == (Priority.NOW, "2026-11-01")


@pytest.mark.parametrize("read_note", [read_decision_log, read_dated_tasks])
@pytest.mark.parametrize(
    "template",
    [
        '---\n# Optional fields\nstatus: "{}"\ndate: 2026-11-02\n---\n# Use queues\n## Context\nText.\n',
        "---\ntitle: Use queues\nStatus: {}\n---\nText.\n",
        "# Use queues\n\nDate: 2026-11-02\n\n## Status\n\n{}\n\nAmends record 3\n\n## Context\nText.\n",
        "# Use queues\n\n| Status | {} |\n|--|--|\n| Date | 2026-11-02 |\n",
        "# Use queues\n\n| Field | Value |\n|--|--|\n| **Status** | {} |\n",
        "# Use queues\n\n| Date | Status | Author |\n|--|--|--|\n| 2026-11-02 | {} | Ana |\n",
    ],
)
def test_only_proposed_decision_record_is_pending(read_note, template):
    for status, expected in (("Proposed", ["Use queues"]), ("accepted", []), ("superseded", [])):
        assert summarize_open_items(read_note(build_note(template.format(status)))) == expected
