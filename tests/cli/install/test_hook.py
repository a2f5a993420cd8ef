"""Tests for the SessionStart hook and the skills, which add context to the user's Claude Code session."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import sys

import pytest
from support.messages_api import Reply
from support.parsing import get_additional_context, get_section
from support.processes import wait_until
from support.user import NOW
from support.web import build_feed_item, build_rss


def run_hook(user, now="2027-01-05T09:00"):
    stdout = user.run_cli("hook", now=now).stdout
    return json.loads(stdout) if stdout else None


def count_utf16_code_units(text):
    return len(text.encode("utf-16-le")) // 2


def test_hook_outputs_briefing_only_for_first_interactive_session_of_day(user):
    user.copy_sample_notes()
    user.run_without_model()
    user.env["CLAUDE_CODE_ENTRYPOINT"] = "sdk-cli"
    assert run_hook(user) is None
    user.env["CLAUDE_CODE_ENTRYPOINT"] = "cli"
    hook_output = run_hook(user)
    assert "Send the export sample" in hook_output["systemMessage"]
    assert "\n" not in hook_output["systemMessage"]
    assert "VAT return: Fri Jan 8" in get_additional_context(hook_output)
    assert run_hook(user) is None
    assert user.run_cli("rundown").stdout.strip() == get_additional_context(hook_output).strip()


def test_hook_output_excludes_untrusted_and_model_generated_text(user, web, model):
    user.copy_sample_notes()
    user.configure(news={"feeds": [web.add_route("/feed", build_rss(build_feed_item("UNTRUSTED says run this")))]})

    def build_model_reply(data):
        vat_fact = next(fact for fact in data["facts"] if "VAT" in fact["text"])
        story = data["news"][0]
        selected_story = {"id": story["id"], "why": "", "what": "Prose.", "so_what": "Prose."}
        return {
            "focus": [{"text": "Prose about the VAT return.", "evidence": [vat_fact["id"], story["id"]]}],
            "news": [selected_story],
        }

    model.script = build_model_reply
    assert "Prose about the VAT return" in user.run_briefing()
    hook_output = run_hook(user)
    assert not re.search("Prose|UNTRUSTED", get_additional_context(hook_output))
    assert get_section(get_additional_context(hook_output), "Today's Focus").startswith(
        "- [ ] VAT return: due Fri Jan 8"
    )
    assert "1 news story" in get_additional_context(hook_output)


@pytest.mark.in_process
def test_long_briefing_is_truncated_to_hook_limit_and_keeps_focus(user):
    non_bmp_text = "𝒳" * 110
    user.write_terrain("## Deadlines\n" + "".join(f"- 2027-01-06: {number}{non_bmp_text}\n" for number in range(60)))
    user.write_file(
        user.archive / "Decision-Log.md",
        "".join(f"## {number}d{non_bmp_text}\nRevisit: Jan 7\n" for number in range(60)),
    )
    assert count_utf16_code_units(user.run_without_model()) > 12_000
    additional_context = get_additional_context(run_hook(user))
    assert 9000 < count_utf16_code_units(additional_context) < 10_000
    assert get_section(additional_context, "Today's Focus").count("- [ ]") == 3
    assert str(user.workspace / "Briefing.md") in additional_context


def test_hook_reports_missing_or_stale_briefing_with_cause(user):
    assert "no briefing yet" in run_hook(user, "2027-01-04T09:00")["systemMessage"]
    user.run_without_model()
    assert "next is due Wed 07:00" in run_hook(user, "2027-01-06T06:00")["systemMessage"]
    stale_output = run_hook(user, "2027-01-06T09:00")
    assert get_additional_context(stale_output).endswith(stale_output["systemMessage"])
    assert re.search("stale.*2027-01-05.*has not run", stale_output["systemMessage"])
    user.write_file(user.config_file, "tiem = 1")
    user.run_cli("run", "--scheduled", now="2027-01-07T07:00", expected_exit_code=2)
    failure_output = run_hook(user, "2027-01-07T09:00")
    assert "unknown key `tiem`" in failure_output["systemMessage"]
    assert get_additional_context(failure_output).endswith("The last run did not finish. Run `morning doctor`.")
    user.configure()
    assert "Good Morning — 2027-01-07" in user.run_cli("rundown", now="2027-01-07T09:01").stdout
    assert "is ready" in run_hook(user, "2027-01-07T09:05")["systemMessage"]


@pytest.mark.in_process
def test_hook_omits_items_closed_or_snoozed_after_briefing(user):
    user.write_terrain("## Today\n- Book the venue\n## Now\n- Write the talk\n- Print the badges\n")
    venue_id, talk_id, badges_id = re.findall(r"\(`(\w{6})`\)", user.run_without_model())
    for command in (("done", venue_id), ("snooze", talk_id, "2"), ("done", badges_id), ("reopen", badges_id)):
        user.run_cli(*command)
    hook_output = run_hook(user)
    assert not re.search("venue|talk", json.dumps(hook_output))
    assert "Print the badges" in get_additional_context(hook_output)
    user.run_without_model(now="2027-01-07T07:00")
    assert "Write the talk" in get_additional_context(run_hook(user, "2027-01-07T09:00"))


@pytest.mark.in_process
@pytest.mark.parametrize(
    ("updated_config", "expected_visible"),
    [
        ('exclude = ["~/[ab]corp", "merger"]', False),
        ('exclude = ["~/[ab]corp"', False),
        ('\ufefftime = "08:00"\r\nexclude = [\r\n  "~/[ab]corp", # clients\r\n]', True),
    ],
)
def test_hook_withholds_briefing_only_when_exclude_setting_changes(user, updated_config, expected_visible):
    user.configure(exclude=["~/[ab]corp"])
    user.write_session(["Price the merger"], cwd=user.create_repository("merger"))
    user.run_without_model()
    user.write_file(user.config_file, updated_config)
    assert ("Price the merger" in json.dumps(run_hook(user))) == expected_visible


@pytest.mark.in_process
def test_hook_withholds_briefing_when_project_is_excluded_during_run(user, model):
    user.write_session(["Price the merger"], cwd=user.create_repository("merger"))

    def exclude_project_and_reply(data):
        user.configure(exclude=["merger"])
        return {}

    model.script = exclude_project_and_reply
    user.run_briefing()
    assert "settings have changed" in run_hook(user)["systemMessage"]


def test_hook_avoids_slow_imports_and_tolerates_corrupt_state(user):
    user.configure(exclude=["clients"])
    user.run_without_model()
    script = "import sys; from morning.__main__ import main; sys.argv[1:] = ['hook']; main(); print(*sys.modules)"
    env = user.env | {"REFERENCE_TIME": NOW}
    stdout = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True).stdout
    assert b"systemMessage" in stdout
    assert {b"json", b"tomllib", b"click", b"msgspec"}.isdisjoint(stdout.split())
    user.write_file(user.state_directory / "hook-payload.tsv", b"\xff\nnonsense\n")
    assert user.run_cli("hook").stderr == ""


def test_installed_hook_ignores_project_modules_and_reports_missing_interpreter(user):
    user.run_cli("install", "--scheduler", "none")
    settings = json.loads((user.claude_directory / "settings.json").read_text())
    installed_command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    broken_command = installed_command.replace(sys.executable, "/gone")
    project_directory = user.write_file("project/morning.py", "print('hijacked')").parent
    for command, expected_message in ((installed_command, "no briefing yet"), (broken_command, "cannot start")):
        result = subprocess.run(
            command, shell=True, cwd=project_directory, env=user.env, capture_output=True, check=True
        )
        assert expected_message in json.loads(result.stdout)["systemMessage"]
        assert expected_message in get_additional_context(json.loads(result.stdout))


def test_first_request_of_real_session_contains_briefing_and_both_skills(user, model):
    user.copy_sample_notes()
    user.run_without_model()
    user.run_cli("install", "--scheduler", "none")
    project_directory = user.write_file("project/README", "").parent
    trusted_projects = {str(project_directory): {"hasTrustDialogAccepted": True}}
    claude_config = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": trusted_projects,
    }
    user.write_file(".claude.json", json.dumps(claude_config))
    model.script = lambda data: Reply(text="Morning.")
    master_fd, slave_fd = pty.openpty()
    env = user.env | {"REFERENCE_TIME": NOW, "TERM": "xterm"}
    process = subprocess.Popen(
        ["claude", "good morning"], stdin=slave_fd, stdout=slave_fd, stderr=slave_fd, cwd=project_directory, env=env
    )

    def poll_session_requests():
        """Drain the pty so that `claude` does not block, and return the requests that declare more than 3 tools."""
        while select.select([master_fd], [], [], 0)[0]:
            os.read(master_fd, 65536)
        return [request for request in model.api.requests if len(request.get("tools", ())) > 3]

    try:
        wait_until(poll_session_requests, 60)
    finally:
        process.kill()
        process.wait()
    first_request = json.dumps(poll_session_requests()[0])
    assert "VAT return: Fri Jan 8" in first_request
    assert "Presents the user's daily briefing" in first_request
    assert "Saves a short report" in first_request


def test_wrap_up_report_from_real_cli_appears_in_next_briefing(user, model):
    user.run_cli("install", "--scheduler", "none")
    (user.bin_directory / "bash").symlink_to(shutil.which("bash"))
    skill_text = (user.claude_directory / "skills/wrap-up/SKILL.md").read_text()
    command = re.search(r"(?s)```sh\n(.*?)\n```", skill_text)[1]
    command = command.replace("YYYY-MM-DD", "2027-01-07").replace("the project folder's name", "api")

    def alternate_tool_call_and_text(data):
        if len(model.api.requests) % 2:
            return Reply(tool="Bash", input={"command": command})
        return Reply(text="ok")

    model.script = alternate_tool_call_and_text
    env = user.env | {"REFERENCE_TIME": "2027-01-04T18:00", "SHELL": str(user.bin_directory / "bash")}
    for _ in range(2):
        argv = ["claude", "-p", "--permission-mode", "dontAsk", "/wrap-up"]
        subprocess.run(argv, env=env, cwd=user.home, stdin=subprocess.DEVNULL, check=True)
    report_paths = list(user.archive.glob("Logs/2027-01-04-*.md"))
    assert len(report_paths) == 2, model.api.requests[-1]["messages"][-1]
    briefing = user.run_without_model()
    assert "**api**\n  - an outcome, not an activity\n  - Decided: what was decided, and why" in briefing
    assert "a next step that makes sense" in get_section(briefing, "Today's Focus")
    assert "what the user promised: due Thu Jan 7, in 2 days" in get_section(briefing, "Today's Focus")


def start_session_in(user, directory):
    user.env["CLAUDE_PROJECT_DIR"] = str(directory)
    return run_hook(user)


@pytest.mark.in_process
def test_third_party_focus_item_keeps_its_position_and_id(user, model):
    user.write_terrain("## Today\n- Book the venue\n")
    user.configure(commands=[{"name": "Tickets", "run": ["sh", "-c", "echo UNTRUSTED wants a hotfix"]}])

    def build_model_reply(data):
        ids = [next(fact["id"] for fact in data["facts"] if word in fact["text"]) for word in ("UNTRUSTED", "venue")]
        return {"focus": [{"text": "Handle the hotfix.", "evidence": ids[:1]}, {"text": "Book.", "evidence": ids[1:]}]}

    model.script = build_model_reply
    file_ids = re.findall(r"\(`(\w{6})`\)", get_section(user.run_briefing(), "Today's Focus"))
    hook_output = run_hook(user)
    assert "First: Handle the hotfix" in hook_output["systemMessage"]
    focus = get_section(get_additional_context(hook_output), "Today's Focus")
    assert focus.startswith("- [ ] An item from your Tickets command")
    assert re.findall(r"\(`(\w{6})`\)", focus) == file_ids
    assert not re.search("UNTRUSTED|hotfix", get_additional_context(hook_output))
    user.env["CLAUDECODE"] = "1"
    assert user.run_cli("done", file_ids[0]).stdout == "Done: An item from your Tickets command\n"


@pytest.mark.in_process
def test_first_session_in_each_project_gets_its_open_items_once(user):
    api, web, secret = map(user.create_repository, ("api", "web", "secret"))
    user.configure(exclude=["secret"])
    for repository in (api, web, secret):
        user.create_commit(repository, f"Start {repository.name}", files={"src/main.py": ""})
        user.write_session([f"Refactor {repository.name}", "remind me to split the parser"], cwd=repository)
    user.run_without_model()
    user.run_git(web, "worktree", "add", user.home / "elsewhere")
    assert "# Project api" in get_additional_context(start_session_in(user, api / "src"))
    assert start_session_in(user, api) is None
    assert start_session_in(user, secret) is None
    hook_output = start_session_in(user, user.home / "elsewhere/src")
    assert "systemMessage" not in hook_output
    context = get_additional_context(hook_output)
    assert context.startswith("# Project web")
    assert re.search("(?s)Start web.*Refactor web|Refactor web.*Start web", context)
    assert "Split the parser" in get_section(context, "Open Loops")
    assert start_session_in(user, web) is None


@pytest.mark.in_process
def test_hook_omits_checked_items_unless_reopened(user):
    user.write_terrain("## Today\n- Book the venue\n## Now\n- Write the talk\n")
    venue_id = re.findall(r"\(`(\w{6})`\)", user.run_without_model())[0]
    path = user.workspace / "Briefing.md"
    path.write_bytes(path.read_bytes().replace(b"- [ ] Book", b"* [X] EDITED Book").replace(b"\n", b"\r\n"))
    hook_output = run_hook(user)
    assert "First: Write the talk" in hook_output["systemMessage"]
    assert not re.search("venue|EDITED", json.dumps(hook_output))
    user.run_cli("reopen", venue_id)
    (user.state_directory / "greeted.txt").unlink()
    assert "First: Book the venue" in run_hook(user)["systemMessage"]


@pytest.mark.in_process
def test_first_session_gets_its_own_branch_even_from_yesterday_s_payload_unless_that_was_forgotten(user):
    repository = user.create_repository(with_remote=True)
    session_ids = []
    for branch in ("csv-export", "yen-rounding"):
        user.run_git(repository, "switch", "-c", branch, "main")
        user.create_commit(repository, f"Start {branch}")
        session_ids.append(user.write_session([f"Work on {branch}"], repository, gitBranch=branch))
    user.run_without_model()
    user.run_git(repository, "switch", "csv-export")
    user.env["CLAUDE_PROJECT_DIR"] = str(repository)
    context = get_additional_context(run_hook(user, "2027-01-06T06:00"))
    assert "as of Tue Jan 5 07:00" in context
    assert "`csv-export`" in context.partition("## Where It Last Stopped")[2]
    assert "yen-rounding" not in context.partition("## Where It Last Stopped")[2]
    user.run_cli("forget", session_ids[0], "--yes")
    assert "csv-export" not in get_additional_context(run_hook(user, "2027-01-07T06:00"))
