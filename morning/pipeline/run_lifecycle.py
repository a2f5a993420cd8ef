"""Wraps the pipeline with the lock, the schedule, database recovery, the notification and delivery."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

lazy import anyio

from morning.core.config import Config
from morning.core.errors import DamagedDatabaseError
from morning.core.paths import get_launchd_log_path
from morning.pipeline import user_notices
from morning.pipeline.collection import ProgressCallback, SourceCollector
from morning.pipeline.deliver_command import deliver_if_pending
from morning.pipeline.publishing import get_current_briefing, recover_pending_publication
from morning.pipeline.run_recorder import RunRecorder
from morning.pipeline.schedule import (
    TIMEOUT_HISTORY,
    RunOptions,
    count_consecutive_timeouts,
    count_model_attempts,
    decide_run,
    get_completed_purposes,
    get_suspended_purposes,
)
from morning.pipeline.shared_workspace import ensure_unique_machine_id, restore_overwritten_briefing
from morning.pipeline.url_token_erasure import erase_format_1_url_tokens
from morning.sources.registry import SOURCE_NAMES
from morning.storage.connections import get_database_path
from morning.storage.database import open_database
from morning.storage.rows import Database
from morning.storage.runs import get_runs_since
from morning.system.files import require_writable_path
from morning.system.lock import acquire_lock
from morning.system.log import rotate_log, write_log
from morning.system.sleep_prevention import prevent_sleep
lazy from morning.briefing.assembly import Briefing
lazy from morning.briefing.document import Document
lazy from morning.pipeline.orchestrator import RunPlan, run_pipeline

type RunStatus = Literal["written", "degraded", "away", "preview", "already written", "not due", "in progress"]


@dataclass
class RunOutcome:
    """The fields other than `document` are keys of `run --json`."""

    status: RunStatus
    text: str = ""
    problems: list[str] = field(default_factory=list)
    undelivered: str = ""
    document: Document | None = None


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
    problems = [problem.text for problem in briefing.problems]
    return RunOutcome(status, briefing.markdown, problems, document=briefing.document)


def _run_if_due(
    config: Config, now: datetime, database: Database, options: RunOptions, report_progress: ProgressCallback
) -> RunOutcome:
    today = now.date()
    recover_pending_publication(config, database)
    erase_format_1_url_tokens(config, database, today)
    ensure_unique_machine_id(config, database, today)
    restore_overwritten_briefing(config, database, today)
    replaced = get_current_briefing(config, database, today)
    runs = get_runs_since(database, today - TIMEOUT_HISTORY, through=today)
    decision = decide_run(config, now, options, replaced, count_model_attempts(runs, today))
    if decision in ("already written", "not due"):
        outcome = RunOutcome(decision)
    else:
        # Precedes every paid call. It also creates the directories, which after the scans would invalidate them.
        for path in (config.latest_briefing_path, config.get_archive_path(today), get_database_path()):
            require_writable_path(path)
        user_notices.write_start_marker(now)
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
        if options.is_scheduled and not briefing.is_away and not has_failed_again:
            user_notices.notify_briefing_ready(config, briefing)
    outcome.undelivered = deliver_if_pending(config, database, today)
    if outcome.undelivered and outcome.text and options.is_scheduled:
        user_notices.notify_delivery_failure(outcome.undelivered)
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
