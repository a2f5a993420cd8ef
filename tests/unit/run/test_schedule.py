"""Table tests for whether `morning run` generates a briefing."""

from datetime import date, datetime

import pytest

from morning.briefing.tables import BriefingRecord
from morning.core.config import Config
from morning.core.source_records import ModelCallRecord
from morning.run.schedule import (
    RunOptions,
    count_consecutive_timeouts,
    count_model_attempts,
    decide_run,
    get_completed_purposes,
    get_suspended_purposes,
)
from morning.run.tables import RunRecord

TODAY = "2027-01-05"  # A Tuesday.
EVERY_DAY = Config().days


def build_briefing(**fields):
    return BriefingRecord(briefing_date=date.fromisoformat(TODAY), fingerprint="", text="", **fields)


def build_run(*, day=TODAY, is_scheduled=True, used_model=True, **fields):
    started_at = datetime.fromisoformat(f"{day}T07:00")
    return RunRecord(key="key", started_at=started_at, is_scheduled=is_scheduled, used_model=used_model, **fields)


def build_decision_case(
    case_id, time, expected, *, days=EVERY_DAY, briefing=None, runs=(), is_scheduled=True, **options
):
    options = RunOptions(is_scheduled=is_scheduled, **options)
    return pytest.param(Config(days=days), time, options, briefing, runs, expected, id=case_id)


COMPLETE = build_briefing(is_complete=True)
DEGRADED = build_briefing(is_complete=False)
AWAY = build_briefing(is_complete=False, is_away=True)
THREE_ATTEMPTS = [build_run()] * 3
RUNDOWN = {"is_scheduled": False, "is_rundown": True}
MIXED_ATTEMPTS = [build_run(), build_run(**RUNDOWN), build_run(**RUNDOWN)]
UNCOUNTED_RUNS = [build_run(is_scheduled=False), build_run(used_model=False), build_run(day="2027-01-04")]


DECISION_CASES = [
    # The `time` and `days` settings.
    build_decision_case("before-configured-time", "06:59", "not due"),
    build_decision_case("at-configured-time-and-day", "07:00", "run", days=("tue",)),
    build_decision_case("on-excluded-day", "07:00", "not due", days=("mon", "wed")),
    build_decision_case("manual-run-ignores-schedule", "06:59", "run", days=("mon",), is_scheduled=False),
    # A complete briefing exists for today.
    build_decision_case("complete-briefing-precedes-schedule", "06:59", "already written", briefing=COMPLETE),
    build_decision_case("force-ignores-schedule-and-briefing", "06:59", "run", briefing=COMPLETE, force=True),
    build_decision_case(
        "same-edition", "08:00", "already written", briefing=COMPLETE, is_scheduled=False, edition="daily"
    ),
    build_decision_case("different-edition", "08:00", "run", briefing=COMPLETE, is_scheduled=False, edition="weekly"),
    # The limit of 3 scheduled attempts with the model per day.
    build_decision_case(
        "third-attempt-excluding-other-runs", "08:00", "run", briefing=DEGRADED, runs=UNCOUNTED_RUNS + [build_run()] * 2
    ),
    build_decision_case("fourth-attempt", "08:00", "not due", briefing=DEGRADED, runs=THREE_ATTEMPTS),
    build_decision_case("fourth-attempt-without-briefing", "08:00", "run without model", runs=THREE_ATTEMPTS),
    build_decision_case(
        "attempts-exhausted-with-away-briefing", "08:00", "run without model", briefing=AWAY, runs=THREE_ATTEMPTS
    ),
    build_decision_case(
        "manual-run-ignores-attempt-limit", "08:00", "run", briefing=DEGRADED, runs=THREE_ATTEMPTS, is_scheduled=False
    ),
    # `rundown` shares that limit, and always needs a new hook payload.
    build_decision_case("rundown-ignores-schedule-and-briefing", "06:59", "run", briefing=COMPLETE, **RUNDOWN),
    build_decision_case(
        "fourth-attempt-by-rundown", "08:00", "run without model", briefing=DEGRADED, runs=MIXED_ATTEMPTS, **RUNDOWN
    ),
    build_decision_case("fourth-attempt-after-rundowns", "08:00", "not due", briefing=DEGRADED, runs=MIXED_ATTEMPTS),
    # A briefing generated during an absence is incomplete, so the next run regenerates it.
    build_decision_case("absence-is-rechecked", "08:00", "run", briefing=AWAY),
]


@pytest.mark.parametrize("config, time, options, briefing, runs, expected", DECISION_CASES)
def test_run_decision(config, time, options, briefing, runs, expected):
    now = datetime.fromisoformat(f"{TODAY}T{time}")
    assert decide_run(config, now, options, briefing, count_model_attempts(runs, now.date())) == expected


SUCCEEDED, FAILED = ModelCallRecord("sessions"), ModelCallRecord("sessions", "Overloaded.")


@pytest.mark.parametrize(
    "calls_by_run, day, expected",
    [
        pytest.param(
            [[SUCCEEDED, ModelCallRecord("memory", "Overloaded.")], []], TODAY, {"sessions"}, id="other-failed"
        ),
        pytest.param([[FAILED, SUCCEEDED]], TODAY, set(), id="one-batch-failed"),
        pytest.param([[FAILED], [SUCCEEDED]], TODAY, {"sessions"}, id="retry-succeeded"),
        pytest.param([[SUCCEEDED], [FAILED]], TODAY, set(), id="forced-run-failed"),
        pytest.param([[SUCCEEDED]], "2027-01-06", set(), id="other-day"),
    ],
)
def test_completed_purposes(calls_by_run, day, expected):
    runs = [build_run(day=day, model_calls=calls) for calls in calls_by_run]
    assert get_completed_purposes(runs, date.fromisoformat(TODAY)) == expected


TIMED_OUT = ModelCallRecord("sessions", "Timed out.", has_timed_out=True)


@pytest.mark.parametrize(
    ("calls", "day", "expected_count", "is_suspended"),
    [
        ([TIMED_OUT] * 3, TODAY, 3, False),
        ([TIMED_OUT] * 4, TODAY, 4, True),
        ([TIMED_OUT] * 4, "2027-01-04", 4, False),
        ([TIMED_OUT, FAILED, TIMED_OUT], TODAY, 2, False),
        ([TIMED_OUT, SUCCEEDED, TIMED_OUT], TODAY, 1, False),
    ],
)
def test_timeouts_count_since_last_success_and_suspend_call_for_the_day(calls, day, expected_count, is_suspended):
    runs = [build_run(day=day, model_calls=[call]) for call in calls]
    assert count_consecutive_timeouts(runs) == {"sessions": expected_count}
    assert ("sessions" in get_suspended_purposes(runs, date.fromisoformat(TODAY))) == is_suspended
