import re

import pytest
from support.loops import list_loops
from support.parsing import get_section, get_texts
from support.processes import drop_root_file_access


@pytest.mark.in_process
def test_ambiguous_date_keeps_item_and_reports_line_and_setting(user):
    user.write_terrain("## Deadlines\n- Pay rent due 3/4\n")
    briefing = user.run_without_model()
    assert re.search("Pay rent.*: listed under Deadlines", get_section(briefing, "Today's Focus"))
    assert re.search(r"Terrain.md:2.*3/4.*notes.date_order", get_section(briefing, "Problems"))
    user.configure(notes={"date_order": "dmy"})
    assert user.get_facts("notes")[0]["due_on"] == "2027-04-03"


@pytest.mark.in_process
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


def test_included_notes_yield_dated_tasks_and_exclude_generated_briefings(user):
    user.configure(notes={"include": ["~/vault/**/*.md", "**/*.md"]})
    user.write_file("vault/a/b.md", "- [ ] Renew passport 📅 2027-01-07\n- [ ] Undated\n- [x] Paid 📅 2027-01-06\n")
    assert "Renew passport: due Thu Jan 7, in 2 days" in user.run_without_model()
    assert get_texts(user.get_facts("notes")) == ["Renew passport"]


@pytest.mark.in_process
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


@pytest.mark.in_process
def test_scheduled_item_is_task_of_its_day_and_start_date_hides_item(user):
    user.configure(notes={"include": ["~/vault"]})
    user.write_file("vault/plan.md", "- [ ] Paint the fence ⏳ 2027-01-06\n- [ ] Book the venue 🛫 2027-01-06\n")
    briefing = user.run_without_model()
    assert "Paint" not in briefing
    assert "Book" not in briefing
    assert list_loops(user, "--all")["Book the venue"]["state"] == "snoozed"
    briefing = user.run_briefing("--no-model", now="2027-01-06T07:00")
    assert "Paint the fence: scheduled for today" in get_section(briefing, "Today's Focus")
    assert "Book the venue" in get_section(briefing, "Today's Focus")
    assert "## Deadlines" not in briefing


@pytest.mark.in_process
def test_configured_headings_have_roles_and_unreadable_deadline_is_reported(user):
    user.configure(notes={"headings": {"today": ["Heute"], "deadlines": ["Fristen"], "done": ["Erledigt"]}})
    user.write_terrain(
        "## 📌 HEUTE\n- Anrufen\n## Fristen\n- Steuer, Ende Mai\n- 08.01. Miete\n## Erledigt\n- [ ] Alt\n"
    )
    assert "Terrain.md:4: this deadline has no readable date" in get_section(user.run_without_model(), "Problems")
    due_dates = {text: row["due"] for text, row in list_loops(user).items()}
    assert due_dates == {"Anrufen": None, "Steuer, Ende Mai": None, "08.01. Miete": "2027-01-08"}
