import re
from datetime import date

import pytest
from support.parsing import get_section, get_texts
from support.processes import drop_root_file_access
from support.user import SAMPLE_NOTES

from morning.core.dates import find_dates

TODAY = date(2027, 1, 5)


def get_note_fact_fields(user):
    return [
        (fact["id"], fact["kind"], fact["text"], fact.get("due_on"), fact.get("created_on"))
        for fact in user.get_facts("notes")
    ]


@pytest.mark.parametrize(
    "date_text",
    [
        "2027-01-20", "2027/1/20", "20270120", "Jan 20", "jan. 20th", "January 20, 2027", "20 January 2027",
        "20th of Jan", "Wed Jan 20", "20-Jan-27", "20/1", "1/20/27", "20.01.2027", "2027-01-20T17:00", "JAN 20",
    ],
)  # fmt: skip
def test_common_date_formats_are_parsed(date_text):
    assert [match.date for match in find_dates(f"Report due {date_text}.", TODAY)] == [date(2027, 1, 20)]


def test_missing_year_is_inferred_from_preceding_keyword():
    assert find_dates("sent Dec 28", TODAY)[0].date == date(2026, 12, 28)
    assert find_dates("due Jan 20", date(2026, 12, 10))[0].date == date(2027, 1, 20)
    assert find_dates("due Dec 28", TODAY)[0].date == date(2026, 12, 28)
    assert find_dates("due Sep 1", TODAY)[0].date == date(2027, 9, 1)


@pytest.mark.parametrize(
    "text", ["PR #45", "v2.3", "room 12", "may need", "step 2 may need work", "it is 3/4 done", "v1.2.10", "cut by 2.5"]
)
def test_non_date_numbers_are_not_parsed_as_dates(text):
    assert find_dates(text, TODAY, default_role="due") == []


def test_ambiguous_date_keeps_item_and_reports_line_and_setting(user):
    user.write_terrain("## Deadlines\n- Pay rent due 3/4\n")
    briefing = user.run_without_model()
    assert re.search("Pay rent.*: listed under Deadlines", get_section(briefing, "Today's Focus"))
    assert re.search(r"Terrain.md:2.*3/4.*notes.date_order", get_section(briefing, "Problems"))
    user.configure(notes={"date_order": "dmy"})
    assert user.get_facts("notes")[0]["due_on"] == "2027-04-03"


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


def test_dates_are_parsed_from_tables_and_nested_items(user):
    user.write_terrain(
        "## Deadlines\n| Due | What | Status |\n|--|--|--|\n| Jan 8 | VAT | open |\n| Jan 9 | Old | Done |\n\n"
        "- Taxes:\n  - Payroll due Jan 10\n"
        "## Waiting on\n| Item | Sent |\n|--|--|\n| Letter | 28 Dec |\n\n- Contract\n  - sent Jan 2\n"
        "## Today\n- First\n- Second\n- Third\n"  # These fill the focus, whose items no other section repeats.
    )
    briefing = user.run_without_model()
    deadlines = re.findall(r"- (.*) \(", get_section(briefing, "Deadlines"))
    assert deadlines == ["VAT: Fri Jan 8, in 3 days", "Payroll: Sun Jan 10, in 5 days"]
    waiting_items = re.findall(r"- (.*) \(", get_section(briefing, "Waiting On"))
    assert waiting_items == ["Letter: waiting 8 days", "Contract: waiting 3 days"]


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


def test_included_notes_yield_dated_tasks_and_exclude_generated_briefings(user):
    user.configure(notes={"include": ["~/vault/**/*.md", "**/*.md"]})
    user.write_file("vault/a/b.md", "- [ ] Renew passport 📅 2027-01-07\n- [ ] Undated\n- [x] Paid 📅 2027-01-06\n")
    assert "Renew passport: due Thu Jan 7, in 2 days" in user.run_without_model()
    assert get_texts(user.get_facts("notes")) == ["Renew passport"]


def test_non_utf8_note_is_reported_as_problem(user):
    user.write_file("Briefing/Terrain.md", "## Now\n- Café".encode("utf-16"))
    assert "Terrain.md: The file is not UTF-8" in get_section(user.run_without_model(), "Problems")


def test_unreadable_directory_is_reported_and_its_items_are_retained(user):
    user.copy_sample_notes()
    user.run_without_model()
    (user.archive / "Logs").chmod(0)
    briefing = user.run_cli("run", "--no-model", now="2027-01-06T07:00", preexec_fn=drop_root_file_access).stdout
    (user.archive / "Logs").chmod(0o700)
    assert re.search("Could not read .*Logs: Permission denied. Check", get_section(briefing, "Problems"))
    assert "Send the export sample — to finance: due Wed Jan 6, today" in briefing
