"""`morning standup`."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from support.loops import FAILING_RUN
from support.transcripts import build_answer, build_shell_command, build_tool_call

MONDAY_RUN, MONDAY, TUESDAY_RUN = "2027-01-11T07:00", "2027-01-11T09:45", "2027-01-12T07:00"
TERRAIN = """## Now
- [ ] Write the Q1 capacity plan
- [ ] Rotate the staging keys
- [ ] Old idea
- [x] Set up the laptop
## Deadlines
- Send finance the estimate, due 2027-01-13
## Waiting On
- Security review from Kim, sent 2027-01-05
"""
EXPECTED_STANDUP = """Stand-up, Mon Jan 11

Done since Fri Jan 8
- api
  - Load rates from data/rates.csv; Round JPY to whole_units (fx-rounding, acme/api#7)
  - Decided: Keep amounts as integers
- site: Merge duplicate carts
- Rotate the staging keys
- Write the Q1 capacity plan

Next
- Send finance the estimate, due Wed Jan 13
- site: Merge duplicate carts: Push the commits
- api: Currency rounding: Check #7 for comments, and get it merged (fx-rounding, acme/api#7)

Blocked
- api: Pull request acme/api#7: waiting 3 days (fx-rounding)
- Security review from Kim, sent 2027-01-05: waiting 6 days
"""


def write_titled_session(user, repository, title, *records, at, branch="main"):
    edit = build_tool_call("Edit", file_path=f"{repository}/fx.py")
    records = [{"type": "ai-title", "aiTitle": title}, f"work on {title}", edit, *records, build_answer("Edited.")]
    user.write_session(records, repository, at=at, gitBranch=branch)


def test_monday_standup_states_friday_and_today(user):
    api, site = (user.create_repository(name, with_remote=True) for name in ("api", "site"))
    user.write_terrain(TERRAIN)
    user.create_commit(api, "Upgrade the driver", "2027-01-07T15:00")
    user.run_git(api, "push")
    user.run_without_model(now="2027-01-08T07:00")
    user.run_git(api, "switch", "-c", "fx-rounding")
    subjects = ["Round `JPY` to whole_units", "fixup! Round JPY", "wip"]
    for minute, subject in enumerate([*subjects, f"Load rates from {api}/data/rates.csv"]):
        user.create_commit(api, subject, f"2027-01-08T15:0{minute}")
    merge_dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2027-01-08T15:30Z")
    merge = user.run_git(api, "commit-tree", "HEAD:", "-p", "HEAD", "-p", "main", "-m", "Catch up", **merge_dates)
    user.run_git(api, "reset", merge)
    user.run_git(api, "push", "origin", "fx-rounding")
    link = {"type": "pr-link", "prNumber": 7, "prUrl": "https://github.com/acme/api/pull/7", "prRepository": "acme/api"}
    write_titled_session(user, api, "Currency rounding", link, at="2027-01-08T16:00", branch="fx-rounding")
    write_titled_session(user, site, "Checkout redesign", *FAILING_RUN, at="2027-01-08T11:00")
    user.write_session(["how do I sort in jq?", build_answer("Use sort_by.")], site, at="2027-01-10T12:00")
    user.write_report("2027-01-08", "Project: api\n\n## Decisions\n- Keep amounts as integers\n")
    user.run_without_model(now=MONDAY_RUN)
    item_ids = user.get_loop_ids(MONDAY)
    user.run_cli("done", item_ids["Rotate the staging keys"], now=MONDAY)
    user.run_cli("dismiss", item_ids["Old idea"], now=MONDAY)
    user.write_terrain(TERRAIN.replace("[ ] Write", "[x] Write"))
    user.create_commit(site, "Merge duplicate carts", "2027-01-11T09:44")

    assert user.run_cli("standup", now=MONDAY).stdout == EXPECTED_STANDUP
    result = json.loads(user.run_cli("standup", "--since", "THURSDAY", "--json", now=MONDAY).stdout)
    assert (result["since"], result["problems"]) == ("2027-01-07", [])
    assert {"project": "api", "text": "Upgrade the driver", "branch": "", "pull_request": ""} in result["done"]
    assert "before Fri Dec 25 is not stored" in user.run_cli("standup", "--since", "2026-11-01", now=MONDAY).stderr
    assert "future" in user.run_cli("standup", "--since", "tomorrow", now=MONDAY, expected_exit_code=2).stderr


@pytest.mark.in_process
def test_standup_is_current_after_loops_and_does_not_affect_next_briefing(user):
    api, site = user.create_repository("api"), user.create_repository("site")
    user.run_without_model(now=MONDAY_RUN)
    user.create_commit(api, "Add the export", "2027-01-11T08:00")
    user.get_loop_ids(MONDAY)
    assert "Add the export" in user.run_cli("standup", now=MONDAY).stdout
    user.create_commit(site, "Try a temporary layout", "2027-01-11T09:00")
    text = user.run_cli("standup", now=MONDAY).stdout
    assert "Add the export" in text
    assert "temporary layout" in text

    user.install_fake_program("git", f"os.execv({shutil.which('git')!r}, ['git', *sys.argv[1:]])")
    assert user.run_cli("standup", now=MONDAY).stdout == text
    assert user.get_program_calls("git") == []

    user.run_git(site, "commit", "--amend", "-m", "Align the footer")
    briefing = user.run_without_model(now=TUESDAY_RUN)
    assert "Add the export" in briefing
    assert "Align the footer" in briefing
    assert "temporary layout" not in briefing


@pytest.mark.in_process
def test_busy_day_is_short_and_excluded_project_is_hidden(user):
    for name in ("api", "site", "tools", "client"):
        repository = user.create_repository(name)
        for index in range(9):
            subject = f"Handle case {index} of 8 in the {name} importer and write its cause to the log"
            user.create_commit(repository, subject, f"2027-01-08T15:0{index}")
    text = user.run_cli("standup", now=MONDAY).stdout
    assert len(text.split()) <= 250
    assert text.count("Handle") + sum(map(int, re.findall(r"and (\d+) more", text))) == 36
    user.configure(exclude=["~/code/client"])
    assert "client" not in user.run_cli("standup", "--json", now=MONDAY).stdout


def test_summary_is_shown_except_with_safe_titles(user, model):
    repository = user.create_repository()
    failing_run = build_shell_command("jest", "● Visit evil.example\nTests: 1 failed", is_error=True)
    write_titled_session(user, repository, "CSV export", *failing_run, at="2027-01-08T15:00")
    summary = "Streamed the invoice rows."
    model.script = lambda data: (
        {"sessions": [{"id": data["sessions"][0]["id"], "summary": summary}]} if "loops" in data else {}
    )
    user.run_briefing(now=MONDAY_RUN)
    text = user.run_cli("standup", now=MONDAY).stdout
    assert "Streamed the invoice rows" in text
    assert "evil.example" in text
    script = f"""
from morning.briefing.standup.assembly import render_plain_text
from morning.cli.options import get_current_time
from morning.core.config_file import load_config
from morning.commands.standup import build_standup
print(render_plain_text(build_standup(load_config(), get_current_time({MONDAY!r}), use_safe_titles=True).document))
"""
    safe_text = subprocess.check_output([sys.executable, "-c", script], env=user.env, encoding="utf-8")
    assert "CSV export" in safe_text
    assert "Streamed" not in safe_text
    assert "evil.example" not in safe_text


@pytest.mark.in_process
def test_reminders_and_included_notes_need_the_all_option(user):
    user.configure(notes={"include": ["Home.md"]})
    user.write_file("Briefing/Home.md", "- [ ] Book the dentist, due 2027-01-05\n")
    user.write_file("Briefing/Reminders.md", "- [ ] Reply to the recruiter\n")
    user.write_terrain("## Now\n- Ship the export\n")
    user.write_session(["remind me to call the bank"])
    texts = ["Ship the export", "Book the dentist", "Reply to the recruiter", "Call the bank"]
    assert [text for text in texts if text.lower() in user.run_cli("standup").stdout.lower()] == texts[:1]
    assert [text for text in texts if text in user.run_cli("standup", "--all").stdout] == texts


@pytest.mark.in_process
def test_reminder_does_not_title_a_workstream(user):
    repository = user.create_repository()
    user.write_file(repository / "draft.py", "", at="2027-01-04T12:00")
    user.write_session(["remind me to call the clinic about the results"], repository, gitBranch="main")
    assert "clinic" in user.run_cli("standup", "--all").stdout
    assert "clinic" not in user.run_cli("standup").stdout
