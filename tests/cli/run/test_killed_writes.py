"""SIGKILL during a database write, in the run that also migrates the state and first reads every source."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.calendars import write_calendar
from support.github_api import build_node
from support.soak_loops import build_analysis_reply
from support.transcripts import build_answer, build_tool_call

NOW = "2027-01-06T07:00"
FORMAT_1_DUMP = Path(__file__).parents[2] / "formats/1.sql"

# Runs the CLI, and sends it SIGKILL when SQLite starts a statement that matches the pattern in the first argument.
KILL_INJECTION_SCRIPT = """
import os, re, signal, sqlite3, sys
pattern, connect = re.compile(sys.argv.pop(1), re.DOTALL), sqlite3.connect
def connect_with_trace(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(lambda sql: pattern.search(sql) and os.kill(os.getpid(), signal.SIGKILL))
    return connection
sqlite3.connect = connect_with_trace
from morning.__main__ import main
main()
"""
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

    command = [sys.executable, "-P", "-c", KILL_INJECTION_SCRIPT, STATEMENT_PATTERNS[phase], "run", "--scheduled"]
    result = subprocess.run(command, env=user.env | {"REFERENCE_TIME": NOW}, capture_output=True, text=True)
    assert result.returncode == -signal.SIGKILL, result.stderr

    briefing = user.run_briefing("--scheduled", now="2027-01-06T08:00")
    markers = ["reminder0x", "promise1x", "analysis2x", "review3x"]
    assert [word for word in (*markers, "Triage") if word not in briefing] == [], briefing
    rows = json.loads(user.run_cli("loops", "--json", now=NOW).stdout)
    assert [sum(marker in row["text"] + row["title"] for row in rows) for marker in markers] == [1] * len(markers)
    assert not {"Finished by hand", "Snoozed"} & {row["text"] for row in rows}
    hits = json.loads(user.run_cli("search", "--json", "promise1x", now=NOW).stdout)
    assert [hit["kind"] for hit in hits].count("session") == 1
    assert list(user.state_directory.glob("*damaged*")) == []
