import re

import pytest
from support.parsing import get_texts
from support.user import SAMPLE_NOTES


def get_note_fact_fields(user):
    return [
        (fact["id"], fact["kind"], fact["text"], fact.get("due_on"), fact.get("created_on"))
        for fact in user.get_facts("notes")
    ]


@pytest.mark.parametrize(
    "reformat_note",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: re.sub(r"(?m)^(- .*)", "\x1b[1m\\1\x1b[0m\0", text),
        lambda text: re.sub(r"(?m)^## (.*)", lambda match: f"#### 📌 {match[1].upper()}:", text),
        lambda text: re.sub(r"(?m)^## (.*)", r"\1\n---", text),
        lambda text: re.sub(r"(?m)^## (.*)", r"**\1**", text),
        lambda text: re.sub(r"(?m)^- ", "* ", text),
        lambda text: re.sub(r"(?m)^- ", "• ", text),
        lambda text: re.sub(r"(?m)^- ", "1. ", text),
        lambda text: re.sub(r"(?m)^- ", "\n\t-\xa0", text),
        lambda text: "---\ntags: [work]\n---\nMy notes\n\n" + text.replace("[x]", "[X]"),
        lambda text: text.replace("\n\n##", "\n##"),
    ],
)
def test_formatting_variants_of_notes_produce_same_facts(user, reformat_note):
    user.copy_sample_notes()
    expected_facts = get_note_fact_fields(user)
    for path in SAMPLE_NOTES.rglob("*.md"):
        user.write_file(user.workspace / path.relative_to(SAMPLE_NOTES), reformat_note(path.read_text()))
    assert get_note_fact_fields(user) == expected_facts


def test_only_open_items_are_collected(user):
    user.write_terrain(
        "## Now\n- Check the DNS issue is resolved\n- [x] Ticked\n- ~~Struck~~\n- Half ~~struck~~ open\n"
        "- Parent\n  - a detail\n  - [ ] Subtask\n```\n- In a fence\n```\n<!--\n- In a comment\n-->\n"
        "## Done\n### Today\n- Archived\n## Musings\n- Just a thought\n- [ ] Boxed anywhere\n"
    )
    expected = ["Boxed anywhere", "Check the DNS issue is resolved", "Half open", "Parent", "Subtask"]
    assert get_texts(user.get_facts("notes")) == expected


@pytest.mark.parametrize(
    "decision_log",
    [
        "## Rebrand (2026-11-12)\n**Revisit by:** 2 January 2027\n\nStatus: decided, with one point not resolved",
        "# Decisions\n- 2026-11-12: Rebrand, revisit by Jan 2\n- ~~Other, revisit by Jan 2~~",
        "| Date | Decision | Revisit |\n|--|--|--|\n| 2026-11-12 | Rebrand | 2027-01-02 |",
        "## Rebrand\n### Status\nRevisit by 2027-01-02\n## Other\n### Status\nResolved (was revisit by 2027-01-01)",
    ],
)
def test_alternative_decision_log_layouts_are_parsed(user, decision_log):
    user.write_file(user.archive / "Decision-Log.md", decision_log)
    assert [(fact["text"], fact["due_on"]) for fact in user.get_facts("notes")] == [("Rebrand", "2027-01-02")]


def test_weekday_in_report_is_resolved_relative_to_report_date(user):
    user.write_report("2026-12-30", "## Commitments\n- Send the quote by Friday\n## Open items\n- None\n")
    assert [(fact["text"], fact["due_on"]) for fact in user.get_facts("notes", "task")] == [
        ("Send the quote", "2027-01-01")
    ]


def test_report_title_is_focus_and_open_loops_are_items(user):
    text = "# Wrap-Up Report - Webhook retries\n## Summary\nCapped the backoff.\n## Open Loops\n- Add jitter\n"
    user.write_report("2027-01-04", text + "## Archive\n- [ ] Old item\n")
    facts = user.get_facts("notes")
    assert sorted(fact["text"] for fact in facts if not fact.get("is_checked")) == ["Add jitter", "Webhook retries"]


def test_note_at_maximum_nesting_depth_is_parsed(user):
    nested_items = "".join(f"{'  ' * depth}- [ ] level {depth}\n" for depth in range(40))
    user.write_terrain(f"## Now\n{nested_items}")
    assert len(user.get_facts("notes")) == 40
