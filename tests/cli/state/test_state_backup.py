"""The backup of `state.db`, and its restoration."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support.memory import INDEX_TEXT, script_memory_edits
from support.parsing import get_section
from support.processes import drop_root_file_access

TOMORROW = "2027-01-06T07:00"


def execute_sql(database_path, statement):
    with closing(sqlite3.connect(database_path)) as connection, connection:
        connection.execute(statement)


def zero_pages_after_first(database_path):
    content = database_path.read_bytes()
    database_path.write_bytes(content[:4096].ljust(len(content), b"\0"))


CORRUPTION_FUNCTIONS = {
    "invalid header": lambda path: path.write_bytes(b"not a database" * 100),
    "zero bytes": lambda path: path.write_bytes(b""),
    "missing": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "zeroed pages": zero_pages_after_first,
    "dropped table": lambda path: execute_sql(path, "DROP TABLE events"),
    "invalid JSON": lambda path: execute_sql(path, "UPDATE open_items SET fact = '{'"),
    "invalid record": lambda path: execute_sql(path, "UPDATE runs SET started_at = 'x'"),
}


@pytest.fixture
def database_path(user):
    """Return the path of a state in which "First" is done and "Second" is open."""
    user.write_terrain("## Now\n- First\n- Second\n")
    user.run_without_model()
    user.run_cli("done", user.get_loop_ids()["First"])
    return user.state_directory / "state.db"


@pytest.mark.in_process
@pytest.mark.parametrize("corrupt_database", CORRUPTION_FUNCTIONS.values(), ids=list(CORRUPTION_FUNCTIONS))
def test_damaged_database_is_restored_with_its_overrides(user, database_path, corrupt_database):
    corrupt_database(database_path)
    was_present = database_path.exists()
    briefing = user.run_without_model(now=TOMORROW)
    assert "Second" in briefing
    assert "First" not in briefing
    assert "restored from its backup" in get_section(briefing, "Problems")
    assert len(list(user.state_directory.glob("state.damaged-*.db"))) == was_present


def test_each_command_restores_database_and_next_briefing_reports_it_once(user, database_path):
    for arguments in (["status"], ["memory", "list"], ["facts"], ["loops"]):
        database_path.write_bytes(b"")
        assert "restored from its backup" in user.run_cli(*arguments).stderr
    assert get_section(user.run_without_model(now=TOMORROW), "Problems").count("restored") == 1
    assert "Problems" not in user.run_without_model(now="2027-01-07T07:00")


def test_concurrent_commands_restore_database_once(user, database_path):
    database_path.write_bytes(b"x" * 5000)
    processes = [user.start_cli("loops") for _ in range(4)]
    outputs = [process.communicate() for process in processes]
    assert all("Second" in stdout and "First" not in stdout for stdout, _ in outputs), outputs
    assert sum("restored" in stderr for _, stderr in outputs) == 1


def test_damage_during_run_does_not_reach_backup(user, database_path):
    user.install_fake_program(
        "damage-once",
        f"import sqlite3\nif len(open({str(user.home / 'damage-once.calls')!r}).readlines()) == 1:\n"
        f"    sqlite3.connect({str(database_path)!r}, autocommit=True).execute('DROP TABLE item_overrides')",
    )
    user.configure(deliver=["damage-once"])
    briefing = user.run_without_model(now=TOMORROW)
    assert "restored from its backup" in briefing
    assert "First" not in briefing


@pytest.mark.in_process
def test_damaged_backup_is_replaced_and_state_is_reset_only_if_both_are_damaged(user, database_path):
    backup_path = database_path.with_name("state.backup.db")
    backup_path.write_bytes(b"x" * 5000)
    assert list(user.get_loop_ids()) == ["Second"]
    assert backup_path.read_bytes() == database_path.read_bytes()
    for path in (backup_path, database_path):
        path.write_bytes(b"x" * 5000)
    briefing = user.run_without_model(now=TOMORROW)
    assert "First" in briefing
    assert "was reset" in get_section(briefing, "Problems")


def test_damaged_database_in_read_only_directory_is_reported(user, database_path):
    database_path.write_bytes(b"")
    user.state_directory.chmod(0o500)
    assert "is damaged" in user.run_cli("loops", expected_exit_code=1, preexec_fn=drop_root_file_access).stderr


@pytest.mark.in_process
def test_deleted_state_directory_is_a_fresh_start(user, database_path):
    shutil.rmtree(database_path.parent)
    briefing = user.run_without_model(now=TOMORROW)
    assert "First" in briefing
    assert "Problems" not in briefing


@pytest.mark.in_process
def test_memory_undo_and_refusal_survive_damage(user, model, memory_index):
    script_memory_edits(model, memory_index)
    user.run_briefing()
    assert memory_index.read_text() != INDEX_TEXT
    user.write_file(user.state_directory / "state.db", "")
    user.run_cli("memory", "undo")
    user.write_file(user.state_directory / "state.db", "")
    user.write_session(["we use pytest now"], at="2027-01-05T12:00")
    user.run_briefing(now=TOMORROW)
    assert memory_index.read_text() == INDEX_TEXT
