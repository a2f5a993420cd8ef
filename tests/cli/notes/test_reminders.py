"""Tests for `morning add` and the reminders note. The default time is Tuesday, 2027-01-05."""

import json
import re
import subprocess

import pytest
from support.transcripts import build_answer, build_shell_command, build_tool_call

NOTE = "Briefing/Reminders.md"


def add_reminder(user, *words, **options):
    return re.match(r"Added (\w{6}): ", user.run_cli("add", *words, **options).stdout)[1]


def get_due_dates(user, **options):
    rows = json.loads(user.run_cli("loops", "--json", **options).stdout)
    assert len({row["text"] for row in rows}) == len(rows)
    return {row["text"]: row["due"] for row in rows}


@pytest.mark.in_process
def test_unknown_option_is_refused_unless_it_is_text(user):
    assert "--due" in user.run_cli("add", "Pay rent", "--due", "friday", expected_exit_code=2).stderr
    assert not (user.home / NOTE).exists()
    add_reminder(user, "--", "--force", "breaks", "__init__.py")
    assert get_due_dates(user) == {"--force breaks __init__.py": None}


def test_project_is_the_main_checkout_and_can_be_edited(user):
    job, oss = user.create_repository("job (old)/api"), user.create_repository("oss/api")
    user.create_commit(oss, "Start")
    user.run_git(oss, "worktree", "add", user.home / "friday")
    user.create_repository("friday")
    item_ids = [add_reminder(user, "Tag it by Friday", cwd=directory) for directory in (job, user.home / "friday", oss)]
    assert item_ids[0] != item_ids[1] == item_ids[2]
    add_reminder(user, "Buy milk", cwd=user.home)
    add_reminder(user, "Buy bread", "--project", "", cwd=job)
    add_reminder(user, "Fix the logo", "--project", "Friday", cwd=job)
    assert "only that name" in user.run_cli("add", "--project", "Acme", "Send the invoice").stderr
    assert "~/code/oss/api" in user.run_cli("add", "Which", "--project", "api", expected_exit_code=2).stderr
    text = (user.home / NOTE).read_text()
    assert text.splitlines()[2:] == [
        "- [ ] Tag it (due 2027-01-08) [project:: ~/code/job %28old%29/api]",
        "- [ ] Tag it (due 2027-01-08) [project:: ~/code/oss/api]",
        "- [ ] Buy milk",
        "- [ ] Buy bread",
        "- [ ] Fix the logo [project:: ~/code/friday]",
        "- [ ] Send the invoice [project:: Acme]",
    ]
    facts = user.get_facts("notes")
    assert all(fact["is_reminder"] for fact in facts)
    assert [fact["id"] for fact in facts if "due_on" in fact] == item_ids[:2]

    item_id = user.get_loop_ids()["Buy milk"]
    user.write_file(NOTE, text.replace("Buy milk", "Buy milk [project:: ~/code/friday]"))
    rows = json.loads(user.run_cli("loops", "--project", "friday", "--json").stdout)
    assert {row["text"]: row["id"] == item_id for row in rows} == {"Buy milk": True, "Fix the logo": False}


@pytest.mark.in_process
def test_excluded_project_gets_no_reminder(user):
    repository = user.create_repository("secret")
    user.create_commit(repository, "Start")
    user.run_git(repository, "worktree", "add", user.home / "worktree")
    add_reminder(user, "Call Zanzibar", cwd=repository)
    assert get_due_dates(user) == {"Call Zanzibar": None}
    user.configure(exclude=["~/code/secret"])
    for options, directory in (([], repository), ([], user.home / "worktree"), (["--project", "secret"], "/")):
        assert "`exclude`" in user.run_cli("add", "Leak", *options, cwd=directory, expected_exit_code=2).stderr
    add_reminder(user, "Buy milk")
    assert "Leak" not in (user.home / NOTE).read_text()
    assert get_due_dates(user) == {"Buy milk": None}


@pytest.mark.in_process
def test_lines_that_share_a_key_are_all_saved(user):
    add_reminder(user, "Review the Jan 20 agenda by Friday")
    assert "only in a date" in user.run_cli("add", "Review the Jan 27 agenda by Friday").stderr
    add_reminder(user, "Review the Jan 20 agenda by Friday", cwd=user.create_repository())
    assert (user.home / NOTE).read_text().count("agenda") == 3


def test_added_id_works_at_once_and_adding_again_reopens_it(user):
    result = user.run_cli("add", "Send", "the --draft estimate", "by", "Friday")
    item_id = result.stdout.split()[1].rstrip(":")
    assert result.stdout == f"Added {item_id}: Send the --draft estimate (due Fri Jan 8, in 3 days)\n"
    user.run_cli("done", item_id)
    assert add_reminder(user, "Send the --draft estimate by Friday") == item_id
    assert (user.home / NOTE).read_text() == "# Reminders\n\n- [ ] Send the --draft estimate (due 2027-01-08)\n"
    assert get_due_dates(user) == {"Send the --draft estimate": "2027-01-08"}
    user.run_cli("done", item_id)
    assert add_reminder(user, "Send the --draft estimate") == item_id
    assert get_due_dates(user) == {"Send the --draft estimate": None}


@pytest.mark.in_process
def test_printed_id_is_the_assigned_one_when_other_loops_share_the_text(user):
    user.write_terrain("## Now\n### Acme\n- Send invoice\n### Globex\n- Send invoice\n")
    user.run_cli("loops")
    item_id = add_reminder(user, "Send invoice")
    rows = json.loads(user.run_cli("loops", "--json").stdout)
    assert len(rows) == 3
    assert [row["id"] for row in rows if "Reminders.md" in row["back"]] == [item_id]


def test_concurrent_adds_keep_existing_bytes_and_stay_text(user):
    original = "\ufeff- Buy milk\r\n\r\n## Done\r\n- Old task".encode()
    path = user.write_file(NOTE, original)
    texts = ["# Fix\nthe heading", "[x] is misread", "~~Strike~~ <!-- this", "Delete *.pyc and *.log (done)"]
    processes = [user.start_cli("add", text) for text in [*texts, "Rotate ghp_" + "a1B2" * 9]]
    assert [process.communicate()[1] for process in processes] == [""] * 5
    content = path.read_bytes()
    assert content.startswith(original + b"\r\n\r\n# Reminders\r\n\r\n")
    assert content.count(b"\n") == content.count(b"\r\n") == 12
    assert b"a1B2" not in content
    loop_texts = {text for text in get_due_dates(user) if not text.startswith("Rotate")}
    assert loop_texts == {"Buy milk", *(text.replace("\n", " ") for text in texts)}


@pytest.mark.in_process
def test_typed_dates_do_not_drift_through_edits_and_eviction(user):
    text = "- [ ] Send the estimate by Friday\ncall Ana tomorrow\n* Buy milk\n  - the oat one\n"
    path = user.write_file(NOTE, text)
    expected = {"Send the estimate": "2027-01-08", "call Ana tomorrow": "2027-01-06", "Buy milk": None}
    assert get_due_dates(user) == expected
    path.rename(path.with_name(".Reminders.md.icloud"))
    assert get_due_dates(user, now="2027-01-09T07:00") == expected
    assert "placeholder" in user.run_cli("add", "Pay rent", expected_exit_code=1).stderr
    user.write_file(NOTE, "Book flights by Friday\nPack tomorrow\n" + text, at="2027-01-10T22:00")
    assert get_due_dates(user, now="2027-01-11T07:00") == expected | {
        "Book flights": "2027-01-15",
        "Pack tomorrow": "2027-01-11",
    }


@pytest.mark.in_process
def test_line_typed_again_after_done_is_open(user):
    user.write_file(NOTE, "Water the plants\n")
    user.run_cli("done", user.get_loop_ids()["Water the plants"])
    user.write_file(NOTE, "Water the plants\nWater the plants\n", at="2027-01-06T20:00")
    assert get_due_dates(user, now="2027-01-07T07:00") == {"Water the plants": None}


@pytest.mark.in_process
def test_undated_reminders_are_shown_when_focus_is_full(user):
    user.write_terrain("## Today\n- Ship alpha\n- Ship beta\n- Ship gamma\n")
    user.write_file(NOTE, "".join(f"Call client {number}\n" for number in range(6)))
    item_id = add_reminder(user, "Buy milk")
    section = user.run_without_model().partition("## Reminders")[2]
    assert f"Buy milk (`{item_id}`)" in section
    assert section.count("Call client") == 6


def test_installed_skill_command_leaves_one_loop_after_listing_mid_turn(user):
    user.run_cli("install", "--scheduler", "none")
    skill_text = (user.claude_directory / "skills/good-morning/SKILL.md").read_text()
    command = re.search(r"(?m)^(.* add) '.*'$", skill_text)[1] + r" 'Pay Ana'\''s $5 invoice tomorrow'"
    records, options = ["remind me tomorrow to settle up", build_tool_call("Skill")], {"at": "2027-01-05T06:50"}
    options["session_id"] = "11111111-2222-3333-4444-555555555555"
    user.write_session(records, **options)
    assert get_due_dates(user) == {"Settle up": "2027-01-06"}
    environment = user.env | {"REFERENCE_TIME": "2027-01-05T07:00"}
    output = subprocess.check_output(["sh", "-c", command], env=environment, text=True)
    user.write_session([*records, *build_shell_command(command, output), build_answer("Added.")], **options)
    assert get_due_dates(user) == {"Pay Ana's $5 invoice tomorrow": "2027-01-06"}


@pytest.mark.in_process
def test_failed_add_leaves_reminder_to_session_rules(user):
    failure = build_shell_command("morning add 'Call Ana'", "Permission denied", is_error=True)
    user.write_session(["remind me to call Ana", *failure, build_answer("That failed.")])
    assert get_due_dates(user) == {"Call Ana": None}
