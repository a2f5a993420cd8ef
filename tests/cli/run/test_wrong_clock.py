"""A clock that is ahead or behind, and `--now` in the past."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.transcripts import build_interruption

MONDAY, TUESDAY, WEDNESDAY = "2027-01-04T07:00", "2027-01-05T07:00", "2027-01-06T07:00"


def read_keys(user):
    tables = ("events", "briefings", "written_files", "runs", "item_overrides")
    with closing(sqlite3.connect(user.state_directory / "state.db")) as connection:
        return {(table, row[0]) for table in tables for row in connection.execute(f"SELECT * FROM {table}")}


@pytest.fixture
def repository(user):
    """Return a repository, after briefings on Monday and Tuesday and `done` on two items."""
    repository = user.create_repository()
    user.create_commit(repository, "Summer work", "2026-07-01T12:00")
    user.create_commit(repository, "Sunday work", "2027-01-03T12:00")
    user.write_terrain("## Now\n- First\n- Second\n")
    user.run_without_model(now=MONDAY)
    user.create_commit(repository, "Monday work")
    user.write_session(["Stream the rows", build_interruption()], cwd=repository)
    user.run_without_model(now=TUESDAY)
    item_ids = user.get_loop_ids()
    for text in ("First", "Stream the rows"):
        user.run_cli("done", item_ids[text])
    return repository


@pytest.mark.in_process
@pytest.mark.parametrize("wrong_time", ["2028-03-01T07:00", "2026-01-05T07:00", MONDAY])
def test_wrong_clock_loses_no_state_and_no_briefing(user, repository, wrong_time):
    keys, archived_files = read_keys(user), user.snapshot_files(user.archive)
    for _ in range(2):
        user.run_without_model("--force", now=wrong_time)
    assert keys <= read_keys(user)
    assert set(archived_files.values()) <= set(user.snapshot_files(user.archive).values())

    user.create_commit(repository, "Tuesday work", "2027-01-05T12:00")
    briefing = user.run_without_model(now=WEDNESDAY)
    assert "Tuesday work" in briefing
    assert "(1 commit" in briefing
    assert "Problems" not in briefing
    assert list(user.get_loop_ids(WEDNESDAY)) == ["Second"]


@pytest.mark.in_process
def test_clock_ahead_keeps_removed_items(user, repository):
    user.write_terrain("## Now\n- First\n")
    user.run_without_model(now=WEDNESDAY)
    user.run_without_model(now="2028-03-01T07:00")
    with closing(sqlite3.connect(user.state_directory / "state.db")) as connection:
        rows = connection.execute("SELECT fact ->> 'text' FROM open_items WHERE removed_on = '2027-01-06'").fetchall()
    assert rows == [("Second",)]


def test_corrected_clock_restores_latest_briefing_and_hides_future_run(user, repository):
    user.run_without_model(now="2028-03-01T07:00")
    assert user.run_without_model("--scheduled", now="2027-01-05T08:00").startswith("# Good Morning — 2027-01-05")
    assert "Mar 01" not in user.run_cli("status", now=WEDNESDAY).stdout


@pytest.mark.in_process
@pytest.mark.parametrize(
    "past_time, name_prefix", [(MONDAY, "2027-01-04-Briefing-rerun-"), ("2027-01-02", "2027-01-02-Briefing.md")]
)
def test_past_now_option_only_adds_one_file(user, repository, past_time, name_prefix):
    def snapshot_output():
        return user.snapshot_files(user.workspace) | {None: (user.state_directory / "state.db").read_bytes()}

    original_files = snapshot_output()
    outcome = json.loads(user.run_cli("run", "--force", "--no-model", "--json", "--now", past_time).stdout)
    ((new_path, _),) = snapshot_output().items() - original_files.items()
    assert str(new_path) == outcome["path"]
    assert new_path.name.startswith(name_prefix)
    assert "-Briefing.md exists" in user.run_cli("run", "--no-model", "--now", past_time).stderr
