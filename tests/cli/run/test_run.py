"""`morning run` end to end: output files, time windows, source failures, redaction and configuration."""

import json
import os
import re
import signal
import stat

import pytest
from markdown_it import MarkdownIt
from support.parsing import get_section
from support.processes import wait_until
from support.transcripts import build_answer
from support.user import NOW, SECRET

from morning import __version__
from morning.core.config import Config
from morning.core.config_file import parse_config

ACTIVITY_TITLE = "Yesterday's Activity"


def test_first_briefing_without_data_suggests_init(user):
    briefing = user.run_briefing()
    assert briefing.startswith("# Good Morning — 2027-01-05\n")
    assert "morning init" in briefing
    assert "## Problems" not in briefing


def test_briefing_lists_dated_items_from_sample_notes(user):
    user.copy_sample_notes()
    briefing = user.run_without_model()
    assert "Domain rebrand: overdue by 3 days" in get_section(briefing, "Today's Focus")
    assert briefing.count("Domain rebrand") == 1
    assert "Queue backend: open 15 days" in get_section(briefing, "Pending Decisions")
    assert "VAT return: Fri Jan 8, in 3 days" in get_section(briefing, "Deadlines")
    assert "Accountant engagement letter: waiting 8 days" in get_section(briefing, "Waiting On")
    assert get_section(briefing, "Today's Focus").count("- [ ]") == 3
    assert not re.search("placeholder|Reply to the finance|status page", briefing)
    assert len(briefing.split()) < 350


def test_archive_matches_latest_briefing_and_files_are_owner_only(user):
    briefing = user.run_without_model()
    assert user.read_briefing(user.archive / "2027-01-05-Briefing.md") == briefing
    for path in (*user.workspace.rglob("*.md"), user.state_directory, *user.state_directory.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


@pytest.mark.in_process
def test_show_prints_latest_or_dated_briefing(user):
    assert "morning run" in user.run_cli("show", expected_exit_code=1).stderr
    first_briefing = user.run_without_model()
    second_briefing = user.run_without_model(now="2027-01-06T07:00")
    assert user.run_cli("show").stdout == second_briefing
    assert user.run_cli("show", "2027-01-05").stdout == first_briefing
    assert user.run_cli("show", "yesterday", now="2027-01-06T09:00").stdout == first_briefing
    assert "not a date" in user.run_cli("show", "../x", expected_exit_code=2).stderr


@pytest.mark.parametrize("command", [["run", "--preview", "--no-model"], ["facts"], ["prompt"]])
def test_read_only_command_modifies_no_files(user, command):
    user.copy_sample_notes()
    for now in (NOW, "2027-01-06T07:00"):
        snapshot = user.snapshot_files()
        assert "VAT return" in user.run_cli(*command, now=now).stdout
        assert user.snapshot_files() == snapshot
        user.run_without_model(now=now)


@pytest.mark.in_process
def test_same_day_rerun_keeps_window_start_and_extends_window_end(user):
    repository = user.create_repository()
    user.create_commit(repository, "Monday work")
    user.run_without_model()
    user.create_commit(repository, "Morning work", "2027-01-05T09:00")
    result = json.loads(user.run_cli("run", "--json", now="2027-01-05T10:00").stdout)
    assert result["status"] == "already written"

    briefing = user.run_without_model("--force", now="2027-01-05T10:00")
    assert "Monday work" in briefing
    assert "Morning work" in briefing

    user.create_commit(repository, "Afternoon work", "2027-01-05T15:00")
    assert "(1 commit)\n  - Afternoon work\n" in user.run_without_model(now="2027-01-06T07:00")


@pytest.mark.in_process
def test_events_of_skipped_source_are_reported_in_next_run(user):
    repository = user.create_repository()
    user.run_without_model()
    user.write_session(["plan the migration"], at="2027-01-05T12:00")
    user.create_commit(repository, "Tuesday work", "2027-01-05T12:00")
    briefing = user.run_without_model("--skip", "git", "--skip", "sessions", now="2027-01-06T07:00")
    assert "Tuesday work" not in briefing
    assert "## Problems" not in briefing

    briefing = user.run_without_model(now="2027-01-07T07:00")
    assert "Tuesday work" in briefing
    assert "plan the migration" in briefing


@pytest.mark.in_process
def test_last_active_day_is_recapped_without_new_activity(user):
    repository = user.create_repository()
    user.create_commit(repository, "Older", "2026-10-01T12:00")
    user.create_commit(repository, "Last thing", "2026-10-02T12:00")
    activity = get_section(user.run_without_model(), ACTIVITY_TITLE)
    assert "No new work" in activity
    assert "Fri Oct 2" in activity
    assert "Last thing" in activity
    assert "Older" not in activity


def test_briefing_date_uses_local_time_zone(user):
    user.env["TZ"] = "America/Los_Angeles"
    user.write_terrain("## Deadlines\n- 2027-01-05: File the form\n")
    briefing = user.run_without_model("--now", "2027-01-06T03:00Z")
    assert briefing.startswith("# Good Morning — 2027-01-05")
    assert "File the form: due Tue Jan 5, today" in briefing


@pytest.mark.in_process
@pytest.mark.parametrize("month, run_days", [("2027-03", (12, 13, 14, 15, 19)), ("2027-11", (5, 6, 7, 8, 12))])
def test_each_commit_is_reported_once_across_dst_transition_and_skipped_days(user, month, run_days):
    user.env["TZ"] = "America/New_York"
    repository = user.create_repository()
    subjects = []
    activity_sections = []

    def create_commit_at(day, time_of_day):
        subject = f"work-{day}-{time_of_day}"
        user.create_commit(repository, subject, f"{month}-{day:02}T{time_of_day}")
        subjects.append(subject)

    for day in range(run_days[0], run_days[-1] + 1):
        create_commit_at(day, "06:30")
        if day in run_days:
            briefing = user.run_without_model("--daily", now=f"{month}-{day:02}T07:00")
            activity_sections.append(get_section(briefing, ACTIVITY_TITLE))
        create_commit_at(day, "07:30")

    all_activity = " ".join(activity_sections)
    for subject in subjects[:-1]:  # The last commit is created after the last run.
        assert all_activity.count(subject) == 1, subject


def test_run_killed_after_collection_marks_no_events_reported(user):
    user.create_commit(user.create_repository(), "Precious work")
    user.install_fake_program("claude", "time.sleep(600)")
    process = user.start_cli("run")
    wait_until(lambda: user.get_program_calls("claude"))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    wait_until(lambda: not user.list_processes())
    activity = get_section(user.run_without_model(now="2027-01-06T07:00"), ACTIVITY_TITLE)
    assert "Precious work" in activity
    assert "recap" not in activity


def test_blocking_note_read_times_out_without_affecting_other_inputs(user):
    user.copy_sample_notes()
    user.configure(source_timeout=6)
    user.create_commit(user.create_repository(), "Still reported")
    (user.workspace / "Terrain.md").unlink()
    os.mkfifo(user.workspace / "Terrain.md")
    briefing = user.run_without_model()
    assert "Terrain.md: Reading timed out" in get_section(briefing, "Problems")
    assert "Still reported" in briefing
    assert "Domain rebrand" in briefing


def test_hung_subprocess_is_terminated_and_reported(user):
    user.copy_sample_notes()
    user.create_repository()
    user.configure(source_timeout=6)
    user.install_fake_program("git", "time.sleep(600)")
    briefing = user.run_without_model()
    assert "code/api: Reading timed out" in get_section(briefing, "Problems")
    assert "VAT return" in briefing
    assert user.list_processes() == []


def test_crashed_source_is_reported_without_affecting_other_sources(user):
    user.copy_sample_notes()
    user.create_repository()
    user.install_fake_program("git", "os.kill(os.getppid(), 9)")
    briefing = user.run_cli("run", "--no-model").stdout
    assert "Could not read git: Its worker crashed" in get_section(briefing, "Problems")
    assert "VAT return" in briefing


@pytest.mark.in_process
def test_large_input_is_truncated_to_budget_and_omitted_items_are_counted(user):
    for project_index in range(12):
        repository = user.create_repository(f"project-{project_index}")
        for commit_index in range(6):
            user.create_commit(repository, f"Change {commit_index} " + "a b " * 40)
        user.write_session(["word " * 300, build_answer("stop " * 300)], cwd=repository)
    deadlines = "".join(f"- 2027-01-0{index % 9 + 1}: Deadline {index} with a long name\n" for index in range(200))
    tasks = "".join(f"- Task number {index}\n" for index in range(2000))
    user.write_terrain(f"## Deadlines\n{deadlines}## Now\n{tasks}")

    prompt_json = user.run_cli("prompt").stdout.splitlines()[-1]
    assert 20_000 < len(prompt_json.encode()) <= 24_000
    for project_index in range(12):
        assert f'"project-{project_index}"' in prompt_json

    briefing = user.run_without_model()
    assert len(briefing.split()) < 500
    commit_counts = [int(count) for count in re.findall(r"\((\d+) commits", briefing)]
    assert sum(commit_counts) == 72
    deadlines_section = get_section(briefing, "Deadlines")
    listed_count = deadlines_section.count("- Deadline")
    omitted_count = int(re.search(r"(\d+) more", deadlines_section)[1])
    focus_count = get_section(briefing, "Today's Focus").count("- [ ] Deadline")
    assert focus_count + listed_count + omitted_count == 200


@pytest.mark.in_process
def test_commit_subject_cannot_inject_markup_or_control_characters(user):
    subject = "![x](http://e.test/a.png) <img src=x> \x1b[31m**b** [l](u) \u202e"
    user.create_commit(user.create_repository(), subject)
    html = MarkdownIt().render(user.run_without_model())
    assert not re.search("<img|<a |<strong>b|\x1b|\u202e", html)
    assert "![x](http://e.test/a.png)" in html


def test_secrets_are_redacted_from_requests_briefing_state_and_log(user, model):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "remote", "set-url", "origin", f"https://sam:{SECRET}@example.test/api.git")
    user.create_commit(repository, f"Use key {SECRET}")
    user.write_session([f"my key is {SECRET}", build_answer("x " * 240 + SECRET)], cwd=repository)
    user.write_terrain(f"## Now\n- **password**: hunter22x\n- Rotate {SECRET}\n")
    assert "Use key" in user.run_briefing()
    assert "Use key [redacted]" in model.dump_requests()
    for secret in ("Zx9fQ2", "hunter22x"):
        assert secret not in model.dump_requests()
        assert secret.encode() not in user.read_written_bytes()


def test_config_accepts_bom_crlf_and_alternative_value_formats(user):
    user.write_file(user.config_file, '\ufefftime = "7:30 am"\r\ndays = ["Monday", "TUE"]\r\n[news]\r\nfeeds = []\r\n')
    assert "No briefing is due" in user.run_cli("run", "--scheduled").stderr

    parsed_config = parse_config('time = 07:30:00\ndays = ["Monday", "TUE"]\n[notes]\ndate_order = "DMY"')
    assert str(parsed_config.run_time) == "07:30:00"
    assert parsed_config.run_weekdays == [0, 1]
    assert parsed_config.notes.date_order == "dmy"


@pytest.mark.parametrize("arguments", [["--skip", "gti"], ["--now", "soon"], ["--daily", "--weekly"], ["--nope"]])
def test_usage_error_exits_with_code_2(user, arguments):
    stderr = user.run_cli("run", *arguments, expected_exit_code=2).stderr
    assert arguments[-1] in stderr
    assert "Traceback" not in stderr


@pytest.mark.in_process
def test_init_writes_defaults_and_does_not_overwrite_files(user):
    user.config_file.unlink()
    user.run_cli("init")
    assert user.get_facts("notes") == []
    commented_defaults = user.config_file.read_text().split("# Your own")[0]
    uncommented_defaults = re.sub(r"(?m)^# (?=\w+ = )(?!date_order)", "", commented_defaults)
    assert parse_config(uncommented_defaults) == Config()

    user.write_terrain("mine")
    snapshot = user.snapshot_files()
    assert "Created" not in user.run_cli("init").stdout
    assert user.snapshot_files() == snapshot


def test_version_option_prints_package_version(user):
    assert user.run_cli("--version").stdout == f"morning {__version__}\n"
