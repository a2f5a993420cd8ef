"""Scheduled runs that must not call the model."""

import json

import pytest

TODAY = "2027-01-05"  # A Tuesday.


def run_at(user, time, flags):
    """Run with `flags` at `time` today. Return (status, whether the model was called)."""
    call_count = len(user.get_program_calls("claude"))
    result = user.run_cli("run", "--json", *flags.split(), now=f"{TODAY}T{time}")
    return json.loads(result.stdout)["status"], len(user.get_program_calls("claude")) > call_count


def prepare_state(user, *, earlier_runs=(), is_briefing_deleted=False, is_away=False):
    """Install a `claude` that always fails, then run once at 07:00 for each flag string in `earlier_runs`."""
    user.write_terrain("## Now\n- Pay rent\n")
    user.install_fake_program("claude", "sys.exit(1)")
    if is_away:
        user.write_session(["Fix the login bug"], at="2026-12-30T15:00")
        user.run_without_model(now="2026-12-31T07:00")
    for flags in earlier_runs:
        run_at(user, "07:00", flags)
    if is_briefing_deleted:
        (user.archive / f"{TODAY}-Briefing.md").unlink()


def build_cli_case(case_id, flags, expected_status, **state):
    return pytest.param(state, flags, expected_status, id=case_id)


MANUAL = "--no-model"
SCHEDULED = "--scheduled --no-model"
# Without --no-model, the model call fails and the briefing is degraded.
SCHEDULED_WITH_MODEL = "--scheduled"

CLI_CASES = [
    build_cli_case("deleted-briefing", SCHEDULED, "written", earlier_runs=[MANUAL], is_briefing_deleted=True),
    build_cli_case(
        "fourth-attempt-without-briefing",
        SCHEDULED_WITH_MODEL,
        "written",
        earlier_runs=[SCHEDULED_WITH_MODEL] * 3,
        is_briefing_deleted=True,
    ),
    build_cli_case(
        "absence-is-rechecked", SCHEDULED_WITH_MODEL, "away", earlier_runs=[SCHEDULED_WITH_MODEL], is_away=True
    ),
]


@pytest.mark.in_process
@pytest.mark.parametrize("state, flags, expected_status", CLI_CASES)
def test_run_reports_status_without_calling_model(user, state, flags, expected_status):
    prepare_state(user, **state)
    status, was_model_called = run_at(user, "08:00", flags)
    assert status == expected_status
    assert not was_model_called


@pytest.mark.parametrize(("due_on", "is_notified"), [("2027-01-09", True), ("2027-01-11", False)])
def test_day_off_has_a_notification_only_if_something_is_due(user, due_on, is_notified):
    user.install_fake_program("notify-send", "")
    user.write_terrain(f"## Deadlines\n- {due_on}: VAT return\n")
    assert "VAT return" in user.run_without_model("--scheduled", now="2027-01-09T07:00")
    assert bool(user.get_program_calls("notify-send")) == is_notified
