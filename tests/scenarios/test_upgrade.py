"""Upgrade from the last release with state format 1. The released code writes the state, and the current code reads it.

The released code builds one home directory per module. Each test restores it to the same path, since keys hash paths.
"""

import json
import plistlib
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
import tomlkit
from support.loops import list_loops
from support.memory import (
    FIRST_SESSION,
    INDEX_TEXT,
    NEW_LINE,
    OLD_LINE,
    PROJECT_DIRECTORY,
    SECOND_SESSION,
    get_waiting_edit_ids,
    script_memory_edits,
)
from support.model import ScriptedModel, find_claude_binary
from support.parsing import UPGRADE_NOTICE_PATTERN, get_additional_context, get_section
from support.releases import FORMAT_1_COMMIT, FORMAT_2_COMMIT, extract_release, run_patched_cli
from support.transcripts import build_todos
from support.user import NOW, User
from support.web import WebServer, build_feed_item, build_rss

from morning.state.migrations import CURRENT_FORMAT

AFTERNOON = "2027-01-05T14:00"
TOMORROW = "2027-01-06T07:00"
PLIST_PATH = "Library/LaunchAgents/local.morning.briefing.plist"
TERRAIN = """\
## Now
- Renew the domain
- Checked then reopened
- Order the cables
## Next
- Closed by command
- Snoozed by command
## Deadlines
- VAT return, due 2027-01-25
## Waiting On
- Reply from the bank
## Projects
- Atlas: active
"""
# Each text is in one event: a commit, a session, a story and a change.
REPORTED_TEXTS = ("Add the exporter", "Profile the importer", "Compilers get faster", "--alpha is gone")
UNREPORTED_TEXTS = ("Remove the cache", "Rename the tables", "Kernel adds scheduler", "--beta is gone")
WAITING_LINE = "- Deploys need approval"
REJECTED_LINE = "- Indent with tabs"
FACT_KINDS = {
    *("commit", "session", "report", "done", "story", "change", "task", "deadline", "decision", "waiting", "branch"),
    *("uncommitted", "project", "draft", "profile", "line", "stale", "signal"),
}

# Python statements that `run_patched_cli` executes before the entry point.
RELEASED_KILL_PATCH = "from morning.briefing import publish; publish.{} = lambda *_: os.kill(os.getpid(), 9)"
# The model may cite a fact of any kind, but a briefing has only three focus items. This stores one per kind.
RELEASED_FOCUS_PATCH = """
import dataclasses
from morning.briefing import publish, rank
build_page = publish._page
def build_page_with_every_kind(agenda, briefing, replaced):
    facts = {fact.kind: fact for fact in agenda.facts()}.values()
    focus = [rank.Action(fact.text, [fact]) for fact in facts]
    return build_page(agenda, dataclasses.replace(briefing, focus=focus), replaced)
publish._page = build_page_with_every_kind
"""
# The filler exceeds the page cache, so that SQLite writes uncommitted pages to the file before `fault`.
MIGRATION_FAULT_PATCH = """
from morning.state import format_1
convert_briefings = format_1._convert_briefings
def inject_fault(database, shelves):
    if not database.execute("PRAGMA database_list").fetchone()[2].endswith("state.db"):  # The verified copy.
        return convert_briefings(database, shelves)
    database.execute("CREATE TABLE filler AS SELECT zeroblob(8000000)")
    {fault}
format_1._convert_briefings = inject_fault
"""
DISK_FULL_FAULT = 'database.execute("PRAGMA max_page_count = 1").execute("INSERT INTO filler SELECT * FROM filler")'


def run_shell_command(user, command_line, now=AFTERNOON):
    env = user.env | {"REFERENCE_TIME": now}
    return subprocess.run(command_line, shell=True, env=env, cwd="/", check=True, capture_output=True, text=True).stdout


def query_database(user, sql, file_name="state.db"):
    with closing(sqlite3.connect(user.state_directory / file_name)) as connection:
        return connection.execute(sql).fetchall()


def dump_database(user, file_name="state.db"):
    with closing(sqlite3.connect(user.state_directory / file_name)) as connection:
        return list(connection.iterdump())


def get_state_format(user, file_name="state.db"):
    return query_database(user, "PRAGMA user_version", file_name)[0][0]


def run_installed_hook(user, now=AFTERNOON):
    (user.state_directory / "greeted.txt").unlink(missing_ok=True)
    settings = json.loads((user.claude_directory / "settings.json").read_text())
    return json.loads(run_shell_command(user, settings["hooks"]["SessionStart"][0]["hooks"][0]["command"], now))


def list_matches(texts, content):
    return [text for text in texts if text in content]


@pytest.fixture(scope="session")
def released_directory(tmp_path_factory):
    return extract_release(FORMAT_1_COMMIT, tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def scenario(released_directory, tmp_path_factory):
    """Use the released version for two days, and save a copy of the resulting home directory."""
    if not (claude_binary := find_claude_binary()):
        pytest.skip("needs the real Claude Code CLI, which `make test` installs when npm is present")
    root_directory = tmp_path_factory.mktemp("upgrade").resolve()
    user = User(root_directory / "home")
    (user.bin_directory / "claude").symlink_to(claude_binary)
    for program in ("launchctl", "systemctl", "notify-send"):
        user.install_fake_program(program, "")

    def run_released_cli(*arguments, patch="", now=AFTERNOON, **options):
        return run_patched_cli(user, patch, *arguments, now=now, PYTHONPATH=str(released_directory), **options).stdout

    with WebServer() as web, ScriptedModel().serve(user) as model:
        scenario = SimpleNamespace(user=user, web=web, model=model, run_released_cli=run_released_cli)
        simulate_released_usage(scenario)
        scenario.snapshot_directory = shutil.copytree(user.home, root_directory / "snapshot", symlinks=True)
        scenario.pages = dict(web.pages)
        yield scenario


def simulate_released_usage(scenario):
    user, web, run_released_cli = scenario.user, scenario.web, scenario.run_released_cli
    repository = scenario.repository = user.create_repository(with_remote=True)
    user.write_terrain(TERRAIN)
    user.configure(
        news={"feeds": [web.add_route("/feed", build_rss(build_feed_item("Old story", at="2026-01-01T12:00")))]},
        monitor={
            "changelog": web.add_route("/changelog", "## 2.1.1\n- Breaking: `--baseline` is gone\n"),
            "pages": [web.add_route("/flags.md", "# Flags\n\nSome words.\n")],
        },
    )
    run_released_cli("install", "--scheduler", "launchd", now="2027-01-04T06:00")
    run_released_cli("run", "--no-model", now="2027-01-04T07:00")

    def create_events(texts, at, release):
        subject, prompt, title, change = texts
        user.create_commit(repository, subject, at)
        web.add_route("/feed", build_rss(build_feed_item(title, at=at)))
        web.add_route("/changelog", f"## {release}\n- Breaking: {change}\n{web.pages['/changelog']}")
        return user.write_session([prompt], cwd=repository, at=at)

    scenario.session_id = create_events(REPORTED_TEXTS, "2027-01-04T15:00", "2.1.2")
    # The released version reads prompts from history.jsonl.
    timestamp = int(user.parse_time("2027-01-04T15:00").timestamp() * 1000)
    record = {"display": "we use pytest now", "timestamp": timestamp, "project": PROJECT_DIRECTORY}
    history_lines = (json.dumps(record | {"sessionId": session_id}) for session_id in (FIRST_SESSION, SECOND_SESSION))
    user.write_file(user.claude_directory / "history.jsonl", "\n".join(history_lines) + "\n")
    scenario.memory_index = user.write_file(
        user.get_project_directory(PROJECT_DIRECTORY) / "memory/MEMORY.md",
        INDEX_TEXT + "".join(f"- Fact {number}\n" for number in range(20)),
    )
    scenario.original_memory_text = scenario.memory_index.read_text()
    appended_edits = ({"old": "", "new": line, "auto": False} for line in (WAITING_LINE, REJECTED_LINE))
    script_memory_edits(scenario.model, scenario.memory_index, {}, *appended_edits)
    propose_edits = scenario.model.script
    scenario.model.script = lambda data: propose_edits(data) | select_stories(data)
    run_released_cli("run", now=NOW)
    briefing_path = user.workspace / "Briefing.md"
    assert list_matches(REPORTED_TEXTS, briefing_path.read_text()) == list(REPORTED_TEXTS)

    scenario.loop_ids = {row["text"]: row["id"] for row in json.loads(run_released_cli("loops", "--json"))}
    checked_text, match_count = re.subn(r"\[ \](?= Checked then reopened)", "[x]", briefing_path.read_text())
    assert match_count == 1
    briefing_path.write_text(checked_text)
    run_released_cli("reopen", scenario.loop_ids["Checked then reopened"])
    run_released_cli("done", scenario.loop_ids["Closed by command"])
    run_released_cli("snooze", scenario.loop_ids["Snoozed by command"], "3")
    edit_pattern = rf"(?m)^(\w{{6}})  waiting.*\n.*\n\+ {REJECTED_LINE}"
    run_released_cli("memory", "reject", re.search(edit_pattern, run_released_cli("memory", "list"))[1])

    # A killed run stores these events without reporting them. Afterwards the database has the only copy.
    session_id = create_events(UNREPORTED_TEXTS, "2027-01-05T12:00", "2.1.3")
    kill_patch = RELEASED_KILL_PATCH.format("publish")
    run_released_cli("run", "--force", "--no-model", patch=kill_patch, expected_exit_code=-signal.SIGKILL)
    (user.get_project_directory(repository) / f"{session_id}.jsonl").unlink()
    user.run_git(repository, "reset", "--hard", "HEAD~")
    assert get_state_format(user) == 1


def select_stories(data):
    stories = [{"id": story["id"], "why": "", "what": "", "so_what": ""} for story in data.get("news", [])]
    return {"news": stories} if stories else {}


@pytest.fixture
def user(scenario):
    """Return the user, with the home directory as the released version left it."""
    shutil.rmtree(scenario.user.home)
    shutil.copytree(scenario.snapshot_directory, scenario.user.home, symlinks=True)
    scenario.web.pages = dict(scenario.pages)
    scenario.web.statuses.clear()
    scenario.model.api.requests.clear()
    return scenario.user


def test_loop_ids_ages_and_overrides_are_preserved(user, scenario):
    for now in (AFTERNOON, "2027-01-08T07:00"):  # The snooze has ended by the second.
        shutil.copy(scenario.snapshot_directory / ".local/state/morning/state.db", user.state_directory)
        released_rows = json.loads(scenario.run_released_cli("loops", "--all", "--json", now=now))
        rows = json.loads(user.run_cli("loops", "--all", "--json", now=now).stdout)
        assert [{key: row[key] for key in released_rows[0]} for row in rows] == released_rows
    user.run_without_model(now=TOMORROW)
    rows = {row["text"]: row for row in json.loads(user.run_cli("loops", "--all", "--json", now=TOMORROW).stdout)}
    assert {text: row["id"] for text, row in rows.items()} == scenario.loop_ids
    assert rows["Reply from the bank"]["age_days"] == 2
    assert rows["Closed by command"]["state"] == "done"
    assert rows["Snoozed by command"]["state"] == "snoozed"
    assert rows["Checked then reopened"]["state"] == "open"


def test_loop_that_splits_by_heading_or_project_keeps_its_id_override_and_age(user, scenario):
    user.write_terrain("## Waiting On\n### Acme\n- Signed contract\n### Globex\n- Signed contract\n")
    scenario.run_released_cli("run", "--force", "--no-model")  # The reports below are overridden before any run.
    for day, project in (("2027-01-03", "api"), ("2027-01-04", "site")):
        user.write_report(day, f"Project: {project}\n## Open Items\n- Update the readme\n")
    released_rows = {row["text"]: row for row in json.loads(scenario.run_released_cli("loops", "--json"))}
    texts = ("Signed contract", "Update the readme")
    scenario.run_released_cli("snooze", released_rows[texts[0]]["id"], "5")
    scenario.run_released_cli("done", released_rows[texts[1]]["id"])

    for now in (TOMORROW, "2027-01-06T09:00"):
        user.run_without_model("--force", now=now)
        rows = json.loads(user.run_cli("loops", "--all", "--json", now=now).stdout)
        for text, expected_state in zip(texts, ("snoozed", "done"), strict=True):
            matches = [row for row in rows if row["text"] == text]
            assert [row["state"] for row in matches] == [expected_state] * 2
            assert {row["back"]: row["id"] for row in matches}[released_rows[text]["back"]] == released_rows[text]["id"]
        assert [row["age_days"] for row in rows if row["text"] == texts[0]] == [1, 1]


def test_installed_job_reports_only_unreported_events_and_keeps_source_state(user, scenario):
    original_dump = dump_database(user)
    plist = plistlib.loads((user.home / PLIST_PATH).read_bytes())

    def run_installed_job(now):
        env = plist["EnvironmentVariables"] | {"REFERENCE_TIME": now, "TZ": "UTC", "ANTHROPIC_API_KEY": "dummy"}
        subprocess.run(plist["ProgramArguments"], env=env, cwd="/", check=True, capture_output=True)
        return user.read_briefing()

    released_briefing = (user.workspace / "Briefing.md").read_text()
    assert run_installed_job(AFTERNOON) == released_briefing
    assert get_state_format(user) == CURRENT_FORMAT
    assert get_state_format(user, "state.format-1.db") == 1
    assert dump_database(user, "state.format-1.db") == original_dump
    assert (user.state_directory / "state.format-1.db").stat().st_mode & 0o777 == 0o600

    # Only the stored cursor puts this commit after the start of the first window.
    user.create_commit(scenario.repository, "Fetched late", "2027-01-04T09:00")
    briefing = run_installed_job(TOMORROW)
    assert list_matches(UNREPORTED_TEXTS, briefing) == list(UNREPORTED_TEXTS)
    focus_section = get_section(briefing, "Today's Focus")
    assert list_matches(REPORTED_TEXTS, briefing.replace(focus_section, "")) == []
    assert "Fetched late" in briefing
    assert re.fullmatch(UPGRADE_NOTICE_PATTERN, get_section(briefing, "Problems"))
    assert scenario.web.statuses == [304] * 3
    assert scenario.model.get_request_data("projects") == []
    assert not (user.state_directory / "hook.txt").exists()

    hook_output = json.dumps(run_installed_hook(user, TOMORROW))
    assert list_matches(UNREPORTED_TEXTS, hook_output) == list(UNREPORTED_TEXTS[:2])

    scenario.web.pages["/changelog"] = f"## 2.1.4\n- Breaking: --gamma is gone\n{scenario.pages['/changelog']}"
    scenario.web.pages["/flags.md"] += "\n## Delta\n\nA new paragraph about the delta flag.\n"
    assert get_section(user.run_without_model(now="2027-01-07T07:00"), "Problems") == ""
    change_report = (user.archive / "2027-01-07-Claude-Code-Changes.md").read_text()
    candidates = ("--baseline", "--alpha", "--beta", "--gamma", "Some words", "Delta")
    assert list_matches(candidates, change_report) == ["--gamma", "Delta"]


def test_stored_story_and_change_stay_untrusted_and_do_not_reach_hook(user, scenario, monkeypatch):
    def cite_story(data):
        evidence = [scenario.loop_ids["Renew the domain"], *(story["id"] for story in data.get("news", []))]
        return {"focus": [{"text": "Renew the domain and read this.", "evidence": evidence}]} if "facts" in data else {}

    monkeypatch.setattr(scenario.model, "script", cite_story)
    assert "read this" in get_section(user.run_briefing(now=TOMORROW), "Today's Focus")
    assert [story["text"] for story in scenario.model.get_request_data()[0]["news"]] == [UNREPORTED_TEXTS[2]]
    assert list_matches(UNREPORTED_TEXTS[2:], json.dumps(run_installed_hook(user, TOMORROW))) == []
    query = "SELECT DISTINCT kind, fact ->> 'is_untrusted' FROM events"
    assert sorted(query_database(user, query)) == [("change", 1), ("commit", 0), ("session", 0), ("story", 1)]


def test_memory_edits_can_be_undone_and_accepted_and_rejection_is_preserved(user, scenario):
    assert NEW_LINE in scenario.memory_index.read_text()
    user.run_cli("memory", "undo", now=AFTERNOON)
    assert scenario.memory_index.read_text() == scenario.original_memory_text
    for session_id in (FIRST_SESSION, SECOND_SESSION):
        user.write_session(["we use pytest, as I said"], session_id=session_id, at=AFTERNOON)
    user.run_briefing(now=TOMORROW)  # The model proposes the same three edits.
    assert len(scenario.model.get_request_data("projects")) == 1
    (edit_id,) = get_waiting_edit_ids(user, now=TOMORROW)
    user.run_cli("memory", "accept", edit_id, now=TOMORROW)
    lines = (OLD_LINE, NEW_LINE, WAITING_LINE, REJECTED_LINE)
    assert list_matches(lines, scenario.memory_index.read_text()) == [OLD_LINE, WAITING_LINE]


def test_read_only_commands_show_released_state_without_migrating_it(user, scenario):
    original_bytes = (user.state_directory / "state.db").read_bytes()
    assert user.run_cli("memory", "list", now=AFTERNOON).stdout == scenario.run_released_cli("memory", "list")
    outputs = (user.run_cli("status", now=AFTERNOON).stdout, scenario.run_released_cli("status"))
    runs, released_runs = ([line.split() for line in text.splitlines() if "written" in line] for text in outputs)
    assert runs == released_runs != []
    doctor_output = user.run_cli("doctor", "--scheduler", "none", now=AFTERNOON).stdout
    assert re.search(r"ok +last success +Tue 2027-01-05 07:00", doctor_output)
    assert re.search(r"ok +hook", doctor_output)
    assert "Remove the cache" in user.run_cli("run", "--preview", "--no-model", now=TOMORROW).stdout
    user.run_cli("uninstall", "--scheduler", "launchd", now=AFTERNOON)
    assert not (user.home / PLIST_PATH).exists()
    assert not (user.claude_directory / "settings.json").exists()
    assert list(user.claude_directory.glob("skills/*/SKILL.md")) == []
    assert (user.state_directory / "state.db").read_bytes() == original_bytes
    assert not (user.state_directory / "state.format-1.db").exists()


def test_installed_hook_and_skill_commands_work_before_first_run(user, scenario):
    skill_text = (user.claude_directory / "skills/good-morning/SKILL.md").read_text()
    command_lines = {name: line for line, name in re.findall(r'"Bash\((.* morning (\w+))(?: \*)?\)"', skill_text)}
    first_id, second_id = scenario.loop_ids["Renew the domain"], scenario.loop_ids["Order the cables"]
    message = run_installed_hook(user)["systemMessage"]
    assert message.startswith("morning: This version has no briefing yet.")

    scenario.run_released_cli("done", second_id)
    run_shell_command(user, f"{command_lines['snooze']} {first_id} 7")
    assert not (user.state_directory / "hook.txt").exists()
    assert list_matches((first_id, second_id), run_shell_command(user, command_lines["loops"])) == []
    run_shell_command(user, f"{command_lines['reopen']} {first_id}")
    assert scenario.model.api.requests == []

    rundown = run_shell_command(user, command_lines["rundown"])
    assert list_matches((first_id, second_id), rundown) == [first_id]
    assert rundown.strip() in get_additional_context(run_installed_hook(user))
    run_shell_command(user, f"{command_lines['done']} {first_id}")
    assert first_id not in json.dumps(run_installed_hook(user))


def test_focus_items_of_every_kind_can_be_resumed_and_closed(user, scenario):
    repository = scenario.repository
    task_session_id = user.write_session(["go", build_todos(Stream_it="in_progress")], cwd=repository, at=AFTERNOON)
    user.write_file(repository / "uncommitted.txt", "text", at=AFTERNOON)
    user.write_report("2027-01-05", "Focus: Exports\n## Done\n- Wrote the serializer\n")
    user.write_file(user.archive / "Decision-Log.md", "## Database engine\nStatus: open\n")
    user.write_file("Briefing/Documents/Content-Pipeline/Drafts/post.md", "# A post\n", at="2026-12-01T12:00")
    user.write_file(".claude/CLAUDE.md", "I write compilers.")
    user.write_file(scenario.memory_index, "- Filler\n" * 195)
    commands = tomlkit.dumps({"commands": [{"name": "Agenda", "run": ["sh", "-c", "echo Standup"]}]})
    user.write_file(user.config_file, user.config_file.read_text() + commands)
    scenario.run_released_cli("run", "--no-model", patch=RELEASED_FOCUS_PATCH, now=TOMORROW)
    ((page,),) = query_database(user, "SELECT value FROM records WHERE shelf = 'page' AND key = '2027-01-06'")
    facts = {fact["kind"]: fact for fact in json.loads(page)["focus"]}
    assert facts.keys() == FACT_KINDS

    user.install_fake_program("claude", "print(os.getcwd())")
    for kind in ("session", "commit", "branch", "uncommitted"):
        assert user.run_cli("resume", facts[kind]["key"][:6], now=TOMORROW).stdout.strip() == str(repository)
    user.run_cli("resume", list_loops(user, "--all", now=TOMORROW)["Stream it"]["id"], now=TOMORROW)
    assert user.get_program_calls("claude") == [["--resume", task_session_id]] * 5
    user.run_cli("resume", facts["waiting"]["key"][:6], now=TOMORROW)
    assert facts["waiting"]["back"] in user.get_program_calls("claude")[-1][0]
    for fact in facts.values():
        assert user.run_cli("done", fact["key"][:6], now=TOMORROW).stdout == f"Done: {fact['text']}\n"


def test_pending_publication_is_recovered(user, scenario):
    kill_patch = RELEASED_KILL_PATCH.format("_mark")
    scenario.run_released_cli("run", "--no-model", patch=kill_patch, now=TOMORROW, expected_exit_code=-signal.SIGKILL)
    assert list_matches(UNREPORTED_TEXTS, (user.workspace / "Briefing.md").read_text()) == list(UNREPORTED_TEXTS)
    user.create_commit(scenario.repository, "After the crash", "2027-01-06T12:00")
    briefing = user.run_without_model(now="2027-01-07T07:00")
    assert "After the crash" in briefing
    assert list_matches(UNREPORTED_TEXTS, briefing) == []
    assert re.fullmatch(UPGRADE_NOTICE_PATTERN, get_section(briefing, "Problems"))


@pytest.mark.parametrize(
    "fault, expected_exit_code",
    [("os.kill(os.getpid(), 9)", -signal.SIGKILL), (DISK_FULL_FAULT, 1)],
    ids=["kill", "full"],
)
def test_interrupted_migration_leaves_format_1_intact_and_next_run_migrates(user, fault, expected_exit_code):
    original_dump = dump_database(user)
    patch = MIGRATION_FAULT_PATCH.format(fault=fault)
    run_patched_cli(user, patch, "run", "--no-model", now=TOMORROW, expected_exit_code=expected_exit_code)
    assert (user.state_directory / "state.db-journal").exists() == (expected_exit_code < 0)
    assert "Jan 05 07:00\twritten" in user.run_cli("status", now=TOMORROW).stdout
    assert get_state_format(user) == 1
    assert dump_database(user) == original_dump

    assert list_matches(UNREPORTED_TEXTS, user.run_without_model(now=TOMORROW)) == list(UNREPORTED_TEXTS)
    assert get_state_format(user) == CURRENT_FORMAT
    assert dump_database(user, "state.format-1.db") == original_dump


def test_damaged_backup_is_replaced_and_does_not_reset_state(user):
    original_dump = dump_database(user)
    user.write_file(user.state_directory / "state.format-1.db", "not a database" * 100)
    assert list_matches(UNREPORTED_TEXTS, user.run_without_model(now=TOMORROW)) == list(UNREPORTED_TEXTS)
    assert dump_database(user, "state.format-1.db") == original_dump


@pytest.mark.parametrize("first_step", ["run", "migrate to format 2", "read without the note", "add"])
def test_loops_keep_ids_and_overrides_when_markers_leave_their_text(tmp_path, released_directory, first_step):
    user = User(tmp_path.resolve() / "home")
    states_by_line = {
        "Send the invoice #acme": "open",
        "Send the invoice #globex": "done",
        "Send the invoice": "snoozed",
        "File the form ⏳ 2027-01-06 📅 2027-01-20": "done",
        "Water the plants 🔁 every week 📅 2027-01-07 ^a1": "snoozed",
        "Add the cache (decided 2027-01-02)": "done",
        "Pay the rent [due:: 2027-01-09] [priority:: high]": "open",
        "Steuer bis 12.01.": "done",
        "Get the draft done by Jan 9": "open",
        "DOING Renew\n  DEADLINE: <2027-01-12 Tue>": "done",
    }
    user.write_terrain("## Next\n" + "".join(f"- {line}\n" for line in states_by_line))

    def run_released_cli(*arguments):
        return run_patched_cli(user, "", *arguments, now=NOW, PYTHONPATH=str(released_directory)).stdout

    def parse_loops(output):
        rows = sorted(json.loads(output), key=lambda row: int(row["back"].rpartition(":")[2]))
        return [(row["id"], row["state"]) for row in rows]

    run_released_cli("run", "--no-model")
    item_ids = [item_id for item_id, _ in parse_loops(run_released_cli("loops", "--json"))]
    expected = list(zip(item_ids, states_by_line.values(), strict=True))
    for item_id, state in expected:
        if state != "open":
            run_released_cli(*(("done", item_id) if state == "done" else ("snooze", item_id, "3")))
    terrain_path = user.workspace / "Terrain.md"
    if first_step == "migrate to format 2":  # `reopen` writes the state, and reads no note.
        directory = extract_release(FORMAT_2_COMMIT, tmp_path / "format-2")
        run_patched_cli(user, "", "reopen", item_ids[0], now=NOW, PYTHONPATH=str(directory))
        assert get_state_format(user) == 2
    elif first_step == "read without the note":
        moved_path = terrain_path.rename(tmp_path / "Terrain.md")
        user.run_cli("loops", now=NOW)
        moved_path.rename(terrain_path)
    elif first_step == "add":
        user.run_cli("add", "Call the bank", now=NOW)
        (user.workspace / "Reminders.md").write_text("# Reminders\n")
    terrain_path.write_text(f"A new first line.\n\n{terrain_path.read_text()}")
    for now in (AFTERNOON, TOMORROW):
        user.run_cli("run", "--force", "--no-model", now=now)
        assert parse_loops(user.run_cli("loops", "--all", "--json", now=now).stdout) == expected
    assert query_database(user, "SELECT state FROM source_states WHERE source = 'format 1 items'") == [("",)]
