"""Wraps the pipeline with the lock, the schedule, database recovery, the notification and delivery."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct
lazy import anyio

from morning.briefing.files import append_signature, compute_fingerprint
from morning.briefing.saved import ensure_unique_machine_id, restore_overwritten_briefing
from morning.briefing.tables import FocusRecord
from morning.core.config import Config
from morning.core.errors import DamagedDatabaseError
from morning.core.paths import get_launchd_log_path
from morning.core.source_records import ProgressCallback
from morning.core.text import ID_LENGTH
from morning.run.collection import SourceCollector
from morning.run.delivery import deliver_if_pending, notify_briefing_ready, notify_delivery_failure, write_start_marker
from morning.run.publishing import build_focus_records, get_current_briefing, recover_pending_publication
from morning.run.recorder import RunRecorder
from morning.run.schedule import (
    TIMEOUT_HISTORY,
    RunOptions,
    count_consecutive_timeouts,
    count_model_attempts,
    decide_run,
    get_completed_purposes,
    get_suspended_purposes,
)
from morning.run.tables import get_runs_since
from morning.sources.registry import SOURCE_NAMES
from morning.state.clock import has_briefing_between
from morning.state.connection import Database, get_database_path
from morning.state.database import open_database
from morning.system.desktop import prevent_sleep
from morning.system.files import acquire_lock, require_writable_path, write_files_atomically
from morning.system.log import rotate_log, write_log
lazy from morning.briefing.assembly import Briefing
lazy from morning.run.orchestrator import RunPlan, run_pipeline

type RunStatus = Literal["written", "degraded", "away", "preview", "already written", "not due", "in progress"]


class FocusEntry(Struct):
    """The fields are the keys of each entry of `focus` in `run --json`."""

    id: str
    text: str
    project: str
    branch: str
    session_id: str


@dataclass
class RunOutcome:
    """The fields are keys of `run --json`."""

    status: RunStatus
    text: str = ""
    problems: list[str] = field(default_factory=list)
    undelivered: str = ""
    focus: list[FocusEntry] = field(default_factory=list)


def run_briefing(config: Config, now: datetime, options: RunOptions, report_progress: ProgressCallback) -> RunOutcome:
    if options.is_preview:
        with open_database("copy", config) as database:
            recover_pending_publication(config, database)
            briefing = _execute_run(SourceCollector(config, now, database, report_progress, options.use_model), options)
            return _build_outcome("preview", briefing)
    rotate_log(Path(get_launchd_log_path()))
    with acquire_lock("run", blocking=False) as is_acquired:
        if not is_acquired:
            return RunOutcome("in progress")
        try:
            with open_database("write", config) as database:
                return _run_if_due(config, now, database, options, report_progress)
        except DamagedDatabaseError as error:
            write_log(str(error))
        with open_database("write", config) as database:  # It was damaged during the run, and has been restored.
            return _run_if_due(config, now, database, options, report_progress)


def _build_outcome(status: RunStatus, briefing: Briefing) -> RunOutcome:
    problems, focus = [problem.text for problem in briefing.problems], build_focus_records(briefing)
    return RunOutcome(status, briefing.markdown, problems, focus=_list_focus_entries(focus))


def _run_if_due(
    config: Config, now: datetime, database: Database, options: RunOptions, report_progress: ProgressCallback
) -> RunOutcome:
    today = now.date()
    recover_pending_publication(config, database)
    ensure_unique_machine_id(config, database, today)
    restore_overwritten_briefing(config, database, today)
    replaced = get_current_briefing(config, database, today)
    runs = get_runs_since(database, today - TIMEOUT_HISTORY, through=today)
    decision = decide_run(config, now, options, replaced, count_model_attempts(runs, today))
    if decision in ("already written", "not due"):
        outcome = RunOutcome(decision, focus=_list_focus_entries(replaced.focus if replaced else []))
    else:
        # Precedes every paid call. It also creates the directories, which after the scans would invalidate them.
        for path in (config.latest_briefing_path, config.get_archive_path(today), get_database_path()):
            require_writable_path(path)
        write_start_marker(now)
        prevent_sleep()
        use_model = options.use_model and decision == "run"
        collector = SourceCollector(config, now, database, report_progress, use_model, options.is_scheduled)
        collector.timeout_counts = count_consecutive_timeouts(runs)
        if options.reuses_replies:
            collector.completed_purposes = get_completed_purposes(runs, today)
            collector.suspended_purposes = get_suspended_purposes(runs, today)
        briefing = _execute_run(collector, options)
        outcome = _build_outcome(_get_status(briefing), briefing)
        has_failed_again = briefing.is_degraded and replaced and not replaced.is_away
        if options.is_scheduled and briefing.deserves_notification and not has_failed_again:
            notify_briefing_ready(config, briefing)
    outcome.undelivered = deliver_if_pending(config, database, today)
    if outcome.undelivered and outcome.text and options.is_scheduled:
        notify_delivery_failure(outcome.undelivered)
    return outcome


def _execute_run(collector: SourceCollector, options: RunOptions) -> Briefing:
    source_names = [name for name in SOURCE_NAMES if name not in options.skipped_sources]
    plan = RunPlan(
        source_names,
        options.edition,
        options.is_unattended,
        options.is_preview,
        options.reuses_replies,
        is_over_attempt_limit=options.use_model and not collector.use_model,
    )
    recorder = RunRecorder(collector.database, collector.now, options)
    briefing = anyio.run(run_pipeline, collector, plan, recorder)
    recorder.record_outcome(_get_status(briefing))
    return briefing


def _get_status(briefing: Briefing) -> RunStatus:
    if briefing.is_away:
        return "away"
    return "degraded" if briefing.is_degraded else "written"


def is_backdated(config: Config, day: date, today: date) -> bool:
    """Return whether there is a briefing that is later than `day` and not in the future."""
    with open_database("read", config) as database:
        return has_briefing_between(database, day, today)


def run_backdated_briefing(
    config: Config, now: datetime, options: RunOptions, report_progress: ProgressCallback
) -> tuple[RunOutcome, Path]:
    """Write a preview for `now` to the archive, beside any briefing of that date. Return the outcome and the path."""
    day = now.date()
    path = config.get_archive_path(day)
    if path.exists() and not options.force:
        return RunOutcome("already written"), path
    outcome = run_briefing(config, now, replace(options, is_preview=True), report_progress)
    if path.exists():
        path = config.get_archive_path(day, f"Briefing-rerun-{compute_fingerprint(outcome.text)[:ID_LENGTH]}")
    write_files_atomically({path: append_signature(outcome.text, day)})
    return replace(outcome, status="written"), path


def _list_focus_entries(records: list[FocusRecord]) -> list[FocusEntry]:
    return [
        FocusEntry(
            fact.id,
            record.text or fact.text,
            fact.project.name,
            fact.branch,
            record.session.session_id if record.session else "",
        )
        for record in records
        for fact in [record.fact]
    ]
