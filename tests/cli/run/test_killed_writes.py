"""SIGKILL during a write of `morning run`: of the migration, of each source's items, or of a verified memory edit."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.calendars import write_calendar
from support.github_api import build_node
from support.gitlab_api import build_item
from support.kills import run_and_kill
from support.memory import FIRST_SESSION, INDEX_TEXT, NEW_LINE, script_memory_edits
from support.soak_loops import build_analysis_reply
from support.transcripts import build_answer, build_tool_call

NOW = "2027-01-06T07:00"
FORMAT_1_DUMP = Path(__file__).parents[2] / "formats/1.sql"

STATEMENT_PATTERNS = {
    "migration": "INTO item_overrides",
    "session rules": "INTO open_items.*promise1x",
    "session analysis": "INTO open_items.*Send analysis2x",
    "github": "INTO open_items.*review3x",
    "publication": "INTO briefings.*2027-01-06",
    "history": "INTO entries.*promise1x",
}


@pytest.mark.parametrize("phase", STATEMENT_PATTERNS)
def test_run_after_kill_has_every_loop_meeting_and_history_entry(user, model, github, phase):
    user.state_directory.mkdir(parents=True)
    with closing(sqlite3.connect(user.state_directory / "state.db")) as connection:
        connection.executescript(FORMAT_1_DUMP.read_text())
    user.write_terrain("## Now\n- Finished by hand\n- Snoozed\n")
    user.write_file("Briefing/Reminders.md", "- [ ] Renew reminder0x (due 2027-01-06)\n")
    repository = user.create_repository()
    user.run_git(repository, "remote", "add", "origin", "git@github.com:acme/api.git")
    for prompt in ("I promised the promise1x by Wednesday", "Finance expects analysis2x from me by 2027-01-06."):
        records = [f"Add the export. {prompt}", build_tool_call("Edit", file_path="export.py"), build_answer("Done.")]
        user.write_session(records, repository, "2027-01-05T15:00")
    github.nodes["review"].append(build_node("acme/api#3", "review3x"))
    write_calendar(user, "2027-01-06", [("1400", "1430", "Triage")])
    model.script = lambda data: build_analysis_reply(data) if "loops" in data else {}

    assert run_and_kill(user, STATEMENT_PATTERNS[phase], "run", "--scheduled", now=NOW)

    briefing = user.run_briefing("--scheduled", now="2027-01-06T08:00")
    markers = ["reminder0x", "promise1x", "analysis2x", "review3x"]
    assert [word for word in (*markers, "Triage") if word not in briefing] == [], briefing
    rows = json.loads(user.run_cli("loops", "--json", now=NOW).stdout)
    assert [sum(marker in row["text"] + row["title"] for row in rows) for marker in markers] == [1] * len(markers)
    assert not {"Finished by hand", "Snoozed"} & {row["text"] for row in rows}
    hits = json.loads(user.run_cli("search", "--json", "promise1x", now=NOW).stdout)
    assert [hit["kind"] for hit in hits].count("session") == 1
    assert list(user.state_directory.glob("*damaged*")) == []


@pytest.mark.in_process
@pytest.mark.parametrize("pattern", ["INTO open_items.*acme/api#2", "INTO open_items.*Ticket 2"])
def test_kill_and_then_an_outage_close_no_gitlab_issue_or_ticket(user, gitlab, pattern):
    def publish_items(*numbers):
        gitlab.items = [build_item(f"acme/api#{number}") for number in numbers]
        lines = (json.dumps({"id": number, "title": f"Ticket {number}"}) for number in numbers)
        return user.write_file("tickets.jsonl", "\n".join(lines))

    ticket_command = {"name": "Jira", "run": ["cat", str(publish_items(1))], "format": "items"}
    user.configure(commands=[ticket_command], gitlab={"repositories": ["acme/*"]})
    user.run_without_model()
    original_ids = user.get_loop_ids()
    assert len(original_ids) == 2
    tickets_path = publish_items(1, 2)
    assert run_and_kill(user, pattern, "run", "--no-model", now=NOW)

    gitlab.status = 401
    tickets_path.unlink()
    user.run_without_model(now="2027-01-06T08:00")
    assert original_ids.items() <= user.get_loop_ids(NOW).items()


@pytest.mark.parametrize("pattern", ["^replace .*/memory/MEMORY.md", "INTO memory_edits.*'applied'"])
def test_verified_edit_is_applied_once_and_can_be_undone_after_kill(user, memory_index, model, pattern):
    user.write_session(["the tests run with pytest"], session_id=FIRST_SESSION)
    script_memory_edits(model, memory_index, {"old": "", "new": NEW_LINE})
    edited_text = f"{INDEX_TEXT}{NEW_LINE}\n"
    assert run_and_kill(user, pattern, "run", now=NOW)
    assert memory_index.read_text() == (edited_text if "applied" in pattern else INDEX_TEXT)

    assert "morning memory undo" in user.run_briefing(now="2027-01-06T08:00")
    assert user.snapshot_files(memory_index.parent) == {memory_index: edited_text.encode()}
    user.run_cli("memory", "undo", now="2027-01-06T09:00")
    assert memory_index.read_text() == INDEX_TEXT
