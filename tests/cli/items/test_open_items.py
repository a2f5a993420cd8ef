"""The life cycle of open items: identity, closing, snoozing, stalling and resuming."""

import json
import re

import pytest
from support.loops import FAILING_RUN
from support.parsing import get_section
from support.transcripts import build_interruption, build_prompt
from support.user import create_daily_commits, format_january_time

FOCUS_TITLE = "Today's Focus"


@pytest.mark.in_process
def test_equivalent_items_merge_into_one_open_item_with_stable_id(user):
    user.write_terrain("## Now\n- Send the quote, due Jan 8\n- Pay invoice 41\n- Pay invoice 42\n")
    user.write_report("2027-01-04", "## Open Items\n- send the QUOTE!\n")
    item_ids = user.get_loop_ids()
    assert sorted(item_ids) == ["Pay invoice 41", "Pay invoice 42", "Send the quote"]
    assert item_ids["Send the quote"] in user.run_without_model()

    user.write_terrain("## Next\n\n- pay invoice 41.\n")
    assert item_ids["Pay invoice 41"] in user.get_loop_ids(format_january_time(9)).values()


def test_item_closes_when_checked_removed_or_pushed_at_its_source(user):
    repository = user.create_repository(with_remote=True)
    user.create_commit(repository, "Local work")
    user.write_terrain("## Now\n- [ ] Tick me\n- Remove me\n")
    user.write_report("2027-01-04", "## Open Items\n- Tick me\n")
    user.run_without_model()
    assert sorted(user.get_loop_ids()) == ["Push main in api", "Remove me", "Tick me"]

    user.run_git(repository, "push")
    user.write_terrain("## Now\n- [x] Tick me\n")
    assert user.get_loop_ids(format_january_time(6)) == {}


@pytest.mark.in_process
def test_unreadable_source_does_not_close_items(user):
    terrain_path = user.write_terrain("## Now\n- Keep me\n")
    user.run_without_model()
    terrain_path.write_bytes(b"\xff\xfe")
    briefing = user.run_without_model(now=format_january_time(6))
    assert "Keep me" in get_section(briefing, FOCUS_TITLE)


def test_done_snooze_and_reopen_change_status_without_modifying_notes(user):
    terrain_path = user.write_terrain("## Now\n- First\n- Second\n")
    item_ids = user.get_loop_ids()
    user.run_cli("done", item_ids["First"])
    assert "Fri Jan 8" in user.run_cli("snooze", item_ids["Second"], 3).stdout
    briefing = user.run_without_model(now=format_january_time(7))
    assert "First" not in briefing
    assert "Second" not in briefing

    snooze_expiry = format_january_time(8)
    assert list(user.get_loop_ids(snooze_expiry)) == ["Second"]
    user.run_cli("reopen", item_ids["First"], now=snooze_expiry)
    assert user.get_loop_ids(snooze_expiry) == item_ids
    assert terrain_path.read_text() == "## Now\n- First\n- Second\n"
    assert "morning loops" in user.run_cli("done", "nosuch", expected_exit_code=2).stderr


@pytest.mark.in_process
def test_done_closes_only_current_occurrence_of_recurring_task(user):
    user.write_terrain("## Deadlines\n- 2027-01-08: VAT\n- 2027-04-08: VAT\n## Now\n- Water the plants\n")
    user.run_without_model()
    for item_id in user.get_loop_ids().values():
        user.run_cli("done", item_id)
    open_items = json.loads(user.run_cli("loops", "--json").stdout)
    assert [(item["text"], item["due"]) for item in open_items] == [("VAT", "2027-04-08")]

    user.write_terrain("## Now\n")
    user.run_without_model(now=format_january_time(6))
    user.write_terrain("## Now\n- Water the plants\n")
    assert "Water the plants" in user.run_without_model(now=format_january_time(7))


@pytest.mark.in_process
@pytest.mark.parametrize("relative_path", ["Briefing.md", "Documents/Field-Notes/2027-01-05-Briefing.md"])
def test_checked_checkbox_closes_item_until_reopened(user, relative_path):
    user.write_terrain("## Now\n- First\n- Second\n")
    briefing = user.run_without_model()
    item_ids = user.get_loop_ids()
    checked_briefing = briefing.replace("[ ]", "[x]", 1).replace("\n", "\r\n")
    user.write_file(user.workspace / relative_path, checked_briefing)
    assert list(user.get_loop_ids()) == ["Second"]

    briefing = user.run_without_model(now=format_january_time(6))
    assert "First" not in briefing
    assert "kept" not in briefing

    user.run_cli("reopen", item_ids["First"], now=format_january_time(6))
    assert "First" in user.run_without_model(now=format_january_time(7))


@pytest.mark.in_process
def test_commit_matching_item_prompts_for_confirmation_once(user):
    user.write_terrain("## Now\n- Add retry jitter\n- Pay invoice 41\n- Rewrite the billing page\n")
    repository = user.create_repository()
    user.run_without_model()
    for subject in ("Added jitter to retries", "Pay invoice 42", "WIP: rewrite billing page"):
        user.create_commit(repository, subject, format_january_time(5, "12:00"))
    briefing = user.run_without_model(now=format_january_time(6))
    confirmation_prompts = re.findall(r"Is “(.*)” done\? .*“(.*)”", briefing)
    assert confirmation_prompts == [("Add retry jitter", "Added jitter to retries")]

    assert "done?" not in user.run_without_model(now=format_january_time(7))
    assert len(user.get_loop_ids(format_january_time(7))) == 3


@pytest.mark.in_process
def test_item_stalled_for_five_working_days_is_reported_once_and_deadlines_never_collapse(user):
    user.write_terrain(
        "## Now\n- Old chore\n## Deadlines\n- 2027-01-25: Coming\n- 2026-10-01: Ancient\n- 2026-11-01: Dusty\n"
    )
    repository = user.create_repository()
    user.run_without_model()
    create_daily_commits(user, repository, 5, 6, 7, 8)
    assert "Stuck" not in user.run_without_model("--daily", now=format_january_time(11))

    create_daily_commits(user, repository, 11)
    assert re.search("Stuck.*Old chore", user.run_without_model(now=format_january_time(12)))

    briefing = user.run_without_model(now=format_january_time(13))
    assert "Old chore" not in briefing
    assert "1 other open loop" in briefing
    assert "Coming: Mon Jan 25" in briefing
    assert re.search("Long overdue: Dusty .*Ancient", briefing)

    user.write_terrain("## Today\n- Old chore\n")
    briefing = user.run_without_model(now=format_january_time(14))
    assert "Old chore" in get_section(briefing, FOCUS_TITLE)


def test_resume_opens_session_of_first_focus_item_in_its_working_directory(user):
    repository = user.create_repository()
    session_id = user.write_session(["Stream the rows", build_interruption()], cwd=repository)
    user.write_session(["later, elsewhere"], at="2027-01-04T18:00")
    user.run_without_model()
    user.install_fake_program("claude", "print(os.getcwd())")
    assert user.run_cli("resume").stdout.strip() == str(repository)
    user.run_cli("resume", user.get_loop_ids()["Stream the rows"])
    assert user.get_program_calls("claude") == [["--resume", session_id]] * 2


@pytest.mark.in_process
def test_done_does_not_close_later_item_with_same_text(user):
    user.write_report("2027-01-04", "## Open Items\n- Deploy to staging\n")
    user.write_terrain("## Now\n- Send invoice\n- Swim, from 2027-02-01\n")
    records = ["remind me to run the tests"]
    session_id = user.write_session(records)
    for item_id in user.get_loop_ids().values():
        user.run_cli("done", item_id)
    user.write_session([*records, build_prompt("more", at=format_january_time(6))], session_id=session_id)
    assert user.get_loop_ids(format_january_time(7)) == {}

    user.write_report("2027-01-07", "## Open Items\n- Deploy to staging\n")
    user.write_terrain("## Now\n- Send invoice, due Jan 21\n")
    user.write_session(records, at=format_january_time(7, "12:00"))
    assert sorted(user.get_loop_ids(format_january_time(8))) == ["Deploy to staging", "Run the tests", "Send invoice"]


@pytest.mark.in_process
def test_done_on_unpushed_branch_does_not_hide_later_commits(user):
    repository = user.create_repository(with_remote=True)
    create_daily_commits(user, repository, 4)
    user.run_cli("done", user.get_loop_ids()["Push main in api"])
    assert user.get_loop_ids() == {}

    create_daily_commits(user, repository, 5)
    for day in (6, 26):
        assert "2 unpushed commits" in user.run_without_model(now=format_january_time(day))


@pytest.mark.in_process
def test_item_with_multiple_due_dates_advances_to_next_date_after_done(user):
    user.write_terrain("## Deadlines\n- Dec 8: Pay rent\n- Jan 8: Pay rent\n")
    assert "overdue by 28 days; again Fri Jan 8, in 3 days" in get_section(user.run_without_model(), FOCUS_TITLE)

    item_id = user.get_loop_ids()["Pay rent"]
    user.run_cli("done", item_id)
    user.run_cli("snooze", item_id, 2)
    assert "Pay rent: due Fri Jan 8, tomorrow" in user.run_without_model(now=format_january_time(7))


@pytest.mark.in_process
def test_new_due_date_overrides_snooze(user):
    user.write_terrain("## Now\n- Send invoice\n")
    user.run_cli("snooze", user.get_loop_ids()["Send invoice"], 30)
    user.write_terrain("## Now\n- Send invoice, due Jan 7\n")
    briefing = user.run_without_model(now=format_january_time(7))
    assert "Send invoice" in get_section(briefing, FOCUS_TITLE)


@pytest.mark.in_process
def test_focus_includes_urgent_item_despite_matching_commit_and_omits_non_urgent_item(user):
    user.write_terrain("## Now\n- Send quarterly report, due Jan 5\n")
    user.write_report("2027-01-04", "## Commitments\n- Send the sample by Jan 28\n")
    user.create_commit(user.create_repository(), "Quarterly report query")
    focus_section = get_section(user.run_without_model(), FOCUS_TITLE)
    assert "[ ] Send quarterly report" in focus_section
    assert "done?" in focus_section
    assert "sample" not in focus_section


@pytest.mark.in_process
@pytest.mark.parametrize("records", [["Remind me to renew the certificate"], FAILING_RUN])
def test_done_removes_focus_item_from_rundown_and_next_briefing(user, records):
    user.write_session(["A topic", *records])
    focus_section = get_section(user.run_without_model(), FOCUS_TITLE)
    item_id = re.search(r"morning resume (\w{6})", focus_section)[1]
    assert item_id in user.run_cli("rundown").stdout
    user.run_cli("done", item_id)
    assert item_id not in user.run_cli("rundown").stdout
    assert item_id not in user.run_without_model(now=format_january_time(6))


@pytest.mark.in_process
@pytest.mark.parametrize("pattern", ["~/clients/acme", "~/clients/*", "~/clients", "acme"])
def test_exclude_applies_to_session_reports_and_existing_briefing(user, pattern):
    (user.home / "clients/acme/.git").mkdir(parents=True)
    user.write_report(
        "2027-01-04", "**Project:** Acme\n## Done\n- Modelled the merger\n## Open Items\n- Price the merger\n"
    )
    assert "merger" in user.run_without_model()

    user.configure(exclude=[pattern])
    for command in ("hook", "rundown", "prompt", "show"):
        assert "merger" not in user.run_cli(command).stdout, command
