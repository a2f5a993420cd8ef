"""SIGKILL before each commit and file replacement of a command. Only the killed command is a separate process."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.kills import kill_at_each_write
from support.loops import list_loops
from support.releases import FORMAT_2_COMMIT, extract_release, run_patched_cli
from support.transcripts import build_answer

from morning.briefing.files import matches_signature
from morning.history.database import HISTORY_FORMAT
from morning.state.migrations import CURRENT_FORMAT, get_schema_version

pytestmark = pytest.mark.in_process

NOW = "2027-01-05T13:00"
DUMP_DIRECTORY = Path(__file__).parents[2] / "formats"


def read_page(user):
    return (user.workspace / "Briefing.html").read_text()


def read_format(user, file_name):
    with closing(sqlite3.connect(user.state_directory / file_name)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return get_schema_version(database)


def list_leftover_files(user):
    """Return the temporary files, quarantined databases and backups of pages that seemed edited."""
    return [*user.home.rglob(pattern) for pattern in ("*.morning-tmp", "*damaged*", "*-kept-*")]


@pytest.mark.parametrize(
    ("arguments", "expected_texts"),
    [
        (["done", "1", "2"], {"Charlie task"}),
        (["add", "Call the bank"], {"Alpha task", "Bravo task", "Charlie task", "Call the bank"}),
    ],
    ids=["done", "add"],
)
def test_killed_command_leaves_a_whole_page_and_can_be_repeated(user, arguments, expected_texts):
    user.write_terrain("## Today\n- Alpha task\n- Bravo task\n- Charlie task\n")
    briefing, original_texts = user.run_without_model(), set(list_loops(user))
    for _ in kill_at_each_write(user, *arguments, now=NOW):
        assert matches_signature(read_page(user))
        assert user.read_briefing() == briefing
        assert set(list_loops(user, now=NOW)) in (original_texts, expected_texts)

        user.run_cli(*arguments, now=NOW)
        rows = json.loads(user.run_cli("loops", "--json", now=NOW).stdout)
        assert sorted(row["text"] for row in rows) == sorted(expected_texts)
        assert "at 13:00" in read_page(user)
        assert list_leftover_files(user) == []


@pytest.mark.parametrize("old_format", [1, 2])
def test_killed_state_migration_keeps_marks_and_the_original_file(user, old_format):
    user.state_directory.mkdir(parents=True)
    with closing(sqlite3.connect(user.state_directory / "state.db")) as database:
        database.executescript((DUMP_DIRECTORY / f"{old_format}.sql").read_text())
    user.write_terrain("## Now\n- Finished by hand\n- Snoozed\n- Still open\n## Waiting On\n- A reply\n")
    for _ in kill_at_each_write(user, "add", "Call the bank", now=NOW):
        user.run_cli("status", now=NOW)  # It opens the file read-only, and so must handle the journal.
        user.run_cli("add", "Call the bank", now=NOW)
        assert sorted(list_loops(user, now=NOW)) == ["A reply", "Call the bank", "Still open"]
        assert read_format(user, "state.db") == CURRENT_FORMAT
        assert read_format(user, f"state.format-{old_format}.db") == old_format
        assert list_leftover_files(user) == []


def test_killed_history_migration_keeps_a_session_whose_transcript_is_gone(user, tmp_path):
    session_id = user.write_session(["Write the migration", build_answer("Written.")])
    release_directory = extract_release(FORMAT_2_COMMIT, tmp_path / "release")
    run_patched_cli(user, "", "search", "migration", now=NOW, PYTHONPATH=str(release_directory))
    user.delete_transcripts()
    assert read_format(user, "history.db") == 1
    for _ in kill_at_each_write(user, "search", "migration", now=NOW):
        hits = json.loads(user.run_cli("search", "--json", "migrations", now=NOW).stdout)  # Format 1 has no stemming.
        assert [hit["session_id"] for hit in hits] == [session_id]
        assert read_format(user, "history.db") == HISTORY_FORMAT
        assert list_leftover_files(user) == []
