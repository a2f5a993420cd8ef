"""Text that has expired or was forgotten is in no byte of the state's databases."""

import shutil
from datetime import date, timedelta

import pytest
from support.loops import script_analysis
from support.memory import FIRST_SESSION, script_memory_edits
from support.transcripts import build_answer

MARKER = "zanzibarquokka"


def list_state_databases_with_marker(user):
    return sorted(path.name for path in user.state_directory.glob("state*.db") if MARKER.encode() in path.read_bytes())


def run_on_four_days(user, first_day):
    """After a gap, retention counts from the new date only once three briefings confirm it."""
    for offset in range(4):
        user.run_without_model(now=f"{first_day + timedelta(days=offset)}T07:00")


def test_forgotten_prompt_is_erased_from_state_and_backup(user):
    session_ids = [
        user.write_session([f"Tune the {MARKER} cache {index}", build_answer("Tuned.")]) for index in range(8)
    ]
    user.run_without_model()
    assert list_state_databases_with_marker(user) == ["state.backup.db", "state.db"]
    for session_id in session_ids:
        user.run_cli("forget", session_id, "--yes")
    user.run_without_model("--force")  # Replaces the stored copy of today's briefing.
    assert list_state_databases_with_marker(user) == []


@pytest.mark.in_process
def test_summary_expires_without_a_recent_session(user, model):
    user.write_session(["Tune the cache", build_answer(f"Tuned the {MARKER} cache.")])
    script_analysis(model, summary=f"Tuned the {MARKER} cache.")
    assert MARKER in user.run_briefing()
    shutil.rmtree(user.claude_directory / "projects")
    # Without later work, each briefing would repeat where the session stopped.
    repository = user.create_repository("web")
    user.create_commit(repository, "Add the footer", at="2027-01-20T12:00")
    run_on_four_days(user, date(2027, 1, 21))
    assert list_state_databases_with_marker(user)
    user.create_commit(repository, "Add the header", at="2027-05-02T12:00")
    run_on_four_days(user, date(2027, 5, 3))
    assert list_state_databases_with_marker(user) == []


@pytest.mark.in_process
def test_memory_edit_loses_quoted_prompts_after_retention_period(user, memory_index, model):
    user.write_session(["hello", f"we use pytest now, for {MARKER}"], session_id=FIRST_SESSION)
    script_memory_edits(model, memory_index)
    user.run_briefing()
    run_on_four_days(user, date(2027, 3, 22))
    assert list_state_databases_with_marker(user)
    run_on_four_days(user, date(2027, 6, 7))
    assert list_state_databases_with_marker(user) == []
