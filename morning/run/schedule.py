"""Decides whether a run is due, and which model calls it may make."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from morning.briefing.mode import Edition
from morning.briefing.tables import BriefingRecord
from morning.core.config import Config
from morning.core.errors import Problem, ProblemCode
from morning.run.tables import RunRecord

MAX_ATTEMPTS_PER_DAY = 3  # Shared by scheduled runs and `rundown`. A manual run is not limited.
MAX_TIMEOUTS_PER_DAY = 4  # For each purpose.
TIMEOUT_HISTORY = timedelta(days=14)  # An older timeout shrinks no batch.
ATTEMPT_LIMIT_PROBLEM = Problem(
    ProblemCode.MODEL_FAILED,
    f"No model was called: today's limit of {MAX_ATTEMPTS_PER_DAY} attempts was reached.",
    "`morning status` lists them, and `morning run --force` tries again.",
)

type RunDecision = Literal["run", "run without model", "already written", "not due"]


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    force: bool = False
    is_preview: bool = False
    use_model: bool = True
    skipped_sources: tuple[str, ...] = ()
    is_scheduled: bool = False
    is_rundown: bool = False  # `rundown` found no current hook payload, so even a complete briefing is rewritten.
    edition: Edition | None = None

    @property
    def is_unattended(self) -> bool:
        return self.is_scheduled and not self.force

    @property
    def reuses_replies(self) -> bool:
        """True if the model calls that succeeded earlier today are not made again."""
        return self.use_model and not (self.force or self.is_preview)


def count_model_attempts(runs: list[RunRecord], today: date) -> int:
    """Return how many of `runs` count against `MAX_ATTEMPTS_PER_DAY`."""
    return sum((run.is_scheduled or run.is_rundown) and run.used_model for run in _filter_runs(runs, today))


def get_completed_purposes(runs: list[RunRecord], today: date) -> frozenset[str]:
    """Return each purpose whose calls all succeeded in the last of today's `runs` that made any. Oldest run first."""
    completed: set[str] = set()
    for run in _filter_runs(runs, today):
        completed |= {call.purpose for call in run.model_calls}
        completed -= {call.purpose for call in run.model_calls if call.error}
    return frozenset(completed)


def get_suspended_purposes(runs: list[RunRecord], today: date) -> frozenset[str]:
    """Return each purpose whose calls reached `MAX_TIMEOUTS_PER_DAY` in today's `runs`."""
    counts = Counter(
        call.purpose for run in _filter_runs(runs, today) for call in run.model_calls if call.has_timed_out
    )
    return frozenset(purpose for purpose, count in counts.items() if count >= MAX_TIMEOUTS_PER_DAY)


def build_timeout_limit_problem(purpose: str) -> Problem:
    message = f"The {purpose} call was not made: it has timed out {MAX_TIMEOUTS_PER_DAY} times today."
    return Problem(ProblemCode.MODEL_FAILED, message, "Raise claude.timeout, and `morning run --force` tries again.")


def count_consecutive_timeouts(runs: list[RunRecord]) -> Counter[str]:
    """Return, for each purpose, how many calls in `runs` timed out after its last success. Oldest run first."""
    counts = Counter[str]()
    for call in (*run.model_calls for run in runs):
        if call.has_timed_out:
            counts[call.purpose] += 1
        elif not call.error:
            del counts[call.purpose]
    return counts


def _filter_runs(runs: list[RunRecord], day: date) -> list[RunRecord]:
    return [run for run in runs if run.started_at.date() == day]


def decide_run(
    config: Config, now: datetime, options: RunOptions, todays_briefing: BriefingRecord | None, attempt_count: int
) -> RunDecision:
    if options.is_rundown:
        return "run" if attempt_count < MAX_ATTEMPTS_PER_DAY else "run without model"
    if todays_briefing and todays_briefing.is_complete and not options.force:
        is_same_edition = options.edition is None or todays_briefing.is_weekly == (options.edition == "weekly")
        if is_same_edition:
            return "already written"
    if not options.is_unattended:
        return "run"
    if now.weekday() not in config.run_weekdays or now.time() < config.run_time:
        return "not due"
    if attempt_count < MAX_ATTEMPTS_PER_DAY:
        return "run"
    return "not due" if todays_briefing and not todays_briefing.is_away else "run without model"
