"""Database schema compatibility. `formats/N.sql` is a dump of schema version N and must never be edited."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.parsing import UPGRADE_NOTICE_PATTERN, get_section

from morning.state.migrations import CURRENT_FORMAT

DUMP_DIRECTORY = Path(__file__).parents[2] / "formats"
TOMORROW = "2027-01-06T07:00"


def create_database(user, sql_script):
    user.state_directory.mkdir(parents=True, exist_ok=True)
    database_path = user.state_directory / "state.db"
    with closing(sqlite3.connect(database_path)) as connection:
        connection.executescript(sql_script)
    return database_path


@pytest.mark.parametrize("schema_version", sorted(int(path.stem) for path in DUMP_DIRECTORY.glob("*.sql")))
def test_each_schema_version_loads_without_data_loss(user, schema_version):
    create_database(user, (DUMP_DIRECTORY / f"{schema_version}.sql").read_text())
    user.write_terrain("## Now\n- Finished by hand\n- Snoozed\n- Still open\n## Waiting On\n- A reply\n")
    repository = user.create_repository()
    user.create_commit(repository, "Told already")
    user.create_commit(repository, "New since", "2027-01-05T12:00")
    assert "Jan 05 07:00\twritten" in user.run_cli("status", now=TOMORROW).stdout
    assert "+ - Tests run with pytest" in user.run_cli("memory", "list", now=TOMORROW).stdout
    assert list(user.get_loop_ids(TOMORROW)) == ["Still open", "A reply"]

    briefing = user.run_without_model(now=TOMORROW)
    assert "New since" in briefing
    assert "Told already" not in briefing
    assert "waiting 1 day" in briefing
    expected_pattern = UPGRADE_NOTICE_PATTERN if schema_version == 1 else ""
    assert re.fullmatch(expected_pattern, get_section(briefing, "Problems"))


@pytest.mark.in_process
def test_newer_schema_version_is_rejected_without_modifying_database(user):
    database_path = create_database(user, f"PRAGMA user_version = {CURRENT_FORMAT + 1}")
    original_bytes = database_path.read_bytes()
    for command in ("run", "loops", "status"):
        assert "from a newer morning" in user.run_cli(command, expected_exit_code=1).stderr
    assert database_path.read_bytes() == original_bytes
