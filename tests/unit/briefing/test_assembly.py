"""The lines that each section has for a given context. Today is Tuesday, 2027-01-05."""

import re
from datetime import date

import pytest
from support.builders import build_context, build_fact, build_item, build_meeting
from support.parsing import get_section

from morning.briefing.assembly import assemble_briefing
from morning.briefing.mode import BriefingMode
from morning.briefing.synthesis import Synthesis
from morning.core import facts
from morning.core.source_records import MemoryEdit
from morning.items.outcomes import CommitmentOutcomes

# These fill the focus, whose items no other section repeats.
FOCUS_ITEMS = [build_item(build_fact(facts.Task, text, due_on=date(2027, 1, 5))) for text in ("One", "Two", "Three")]


def build_change(text, **fields):
    return build_fact(facts.ClaudeCodeChange, text, origin="2.1.2", **fields)


def build_edit(**fields):
    defaults = {"key": "abcdef", "path": "/memory/MEMORY.md", "project_directory": "/code/api", "hash_before": ""}
    return MemoryEdit(old_line="- On unittest", new_line="- On pytest", reason="", evidence=[], **defaults | fields)


def render_section(title, open_items=(), **fields):
    """Return the lines of the section `title`, without ids."""
    briefing = assemble_briefing(build_context(open_items=[*FOCUS_ITEMS, *open_items], **fields), Synthesis())
    return list(filter(None, re.sub(r" \(`\w{6}`\)", "", get_section(briefing.markdown, title)).splitlines()))


@pytest.mark.parametrize(
    ("fact", "title", "expected_line"),
    [
        (build_fact(facts.Deadline, "VAT", due_on=date(2027, 1, 8)), "Deadlines", "- VAT: Fri Jan 8, in 3 days"),
        (build_fact(facts.WaitingItem, "Contract"), "Waiting On", "- Contract: waiting 4 days"),
        (build_fact(facts.Decision, "Queue"), "Pending Decisions", "- Queue: open 4 days"),
        (build_fact(facts.Task, "Buy milk", is_reminder=True), "Reminders", "- Buy milk: open 4 days"),
    ],
)
def test_open_item_is_listed_in_section_of_its_kind(fact, title, expected_line):
    assert render_section(title, [build_item(fact)]) == [expected_line]


@pytest.mark.parametrize(
    ("meeting", "expected_line"),
    [
        (build_meeting("Standup", "09:30", "09:45"), "- 09:30–09:45: Standup"),
        (build_meeting("Webinar", "13:00", "14:00", is_busy=False), "- 13:00–14:00 (free): Webinar"),
        (build_meeting("Flight", "22:00", "2027-01-06T06:00"), "- 22:00–Wed Jan 6 06:00: Flight"),
        (build_meeting("Holiday", "00:00", "2027-01-06T00:00", is_all_day=True), "- All day: Holiday"),
        (build_meeting("Trip", "00:00", "2027-01-07T00:00", is_all_day=True), "- All day, through Wed Jan 6: Trip"),
    ],
)
def test_meeting_has_its_time_range(meeting, expected_line):
    summary = build_fact(facts.CalendarSummary, "No free time.")
    assert render_section("Calendar", snapshots=[meeting, summary]) == [expected_line, "No free time."]


def test_changes_rank_by_setup_then_breaking_then_model_and_the_rest_are_counted():
    changes = [
        build_change("Cosmetic"),
        build_change("Picked", model_summary="In prose."),
        build_change("Breaking", is_breaking=True),
        build_change("Matching", matches_setup=True),
    ]
    *lines, note = render_section("Claude Code Changes", changes=changes)
    assert lines == ["- Matching (2.1.2)", "- Breaking (2.1.2)", "- In prose. (2.1.2)"]
    assert note.startswith("1 other change, none notable for your setup")


@pytest.mark.parametrize(
    ("fields", "expected_text"),
    [
        ({"state": "applied", "is_automatic": True}, "`morning memory undo abcdef`"),
        ({"state": "waiting", "guard_failure": "it removes text"}, "(it removes text)"),
    ],
)
def test_memory_edit_has_both_lines_and_its_undo_command_or_reason(fields, expected_text):
    text = "\n".join(render_section("Memory", memory_edits=[build_edit(**fields)]))
    assert "“On unittest” → “On pytest”" in text
    assert expected_text in text


def test_weekly_review_counts_commitments():
    sample, call = (build_fact(facts.Task, text) for text in ("Send the sample", "Call finance"))
    outcomes = CommitmentOutcomes(delivered=[sample], still_open=[call])
    lines = render_section("Weekly Review", mode=BriefingMode(review_start=date(2026, 12, 28)), commitments=outcomes)
    assert "1 of 2 delivered. Delivered: Send the sample. Still open: Call finance." in "\n".join(lines)
