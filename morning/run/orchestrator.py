"""One run, in four phases: collect, memory, brief, publish."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from anyio.lowlevel import checkpoint

from morning.briefing.assembly import Briefing, assemble_briefing
from morning.briefing.context_builder import build_context, refresh_user_changes
from morning.briefing.mode import Edition, determine_mode, is_user_away
from morning.briefing.sections.problems import list_expiry_notices
from morning.briefing.synthesis import Synthesis
from morning.core.text import format_count
from morning.memory.edits import apply_verified_edits, screen_proposals
from morning.run.briefing_call import load_synthesis, request_synthesis
from morning.run.checkboxes import import_checked_items
from morning.run.collection import SourceCollector
from morning.run.delivery import list_queued_notices
from morning.run.page import prepare_page_paths, publish_pages
from morning.run.publishing import publish_briefing
from morning.run.recorder import RunRecorder
from morning.run.schedule import ATTEMPT_LIMIT_PROBLEM, build_timeout_limit_problem
from morning.run.user_edits import back_up_modified_briefings
from morning.sources.registry import LOCAL_SOURCE_NAMES
lazy from morning.memory.verification import verify_edits


@dataclass(frozen=True)
class RunPlan:
    source_names: list[str]
    edition: Edition | None = None
    is_unattended: bool = False  # Nobody asked for it, so the user may be away.
    is_preview: bool = False
    reuses_replies: bool = False
    is_over_attempt_limit: bool = False


async def run_pipeline(collector: SourceCollector, plan: RunPlan, recorder: RunRecorder) -> Briefing:
    config, now, database, today = collector.config, collector.now, collector.database, collector.now.date()

    with recorder.time_phase("gather"):
        import_checked_items(config, database, today)
        is_away = plan.is_unattended and await _confirm_absence(collector, plan)
        if not is_away:
            recorder.record_attempt(use_model=collector.use_model)
            await collector.collect_sources(plan.source_names)
            recorder.record_source_calls(collector.results.values())
        mode = determine_mode(database, now, plan.edition, is_away=is_away)

    await checkpoint()  # Delivers a pending SIGINT before any file is written.
    with recorder.time_phase("memory"):
        if "memory" in collector.results:
            await _update_memory(collector, recorder, is_first_day=mode.is_first, is_preview=plan.is_preview)

    with recorder.time_phase("brief"):
        context = build_context(config, now, database, collector.results, mode)
        stored = load_synthesis(context, database) if plan.reuses_replies else None
        synthesis = Synthesis() if is_away else stored or await request_synthesis(context, collector)
        recorder.record_briefing_call(synthesis.model_call)
    if plan.is_preview:
        return assemble_briefing(context, synthesis)

    await checkpoint()
    with recorder.time_phase("publish"), _raise_on_sigint():
        import_checked_items(config, database, today)  # Again, because the model call can take minutes.
        refresh_user_changes(context, database)
        back_up_modified_briefings(config, database, today)
        page_paths = prepare_page_paths(config, database, today)
        context.problems[:0] = [*list_queued_notices(database, context), *list_expiry_notices(context)]
        context.problems[:0] = map(build_timeout_limit_problem, sorted(collector.suspended_purposes))
        if plan.is_over_attempt_limit and not is_away:
            context.problems.insert(0, ATTEMPT_LIMIT_PROBLEM)
        briefing = assemble_briefing(context, synthesis)
        publish_briefing(context, briefing, database, collector.get_completed_cursors())
        publish_pages(context, briefing, database, page_paths)
    return briefing


async def _update_memory(
    collector: SourceCollector, recorder: RunRecorder, *, is_first_day: bool, is_preview: bool
) -> None:
    """Apply the proposed edits that pass the guards and this run's verification call. Queue the rest for review."""
    config, database, today = collector.config, collector.database, collector.now.date()
    with _raise_on_sigint():
        edits = screen_proposals(database, config, today, is_first_day=is_first_day, is_preview=is_preview)
    if not edits:
        return
    review_reasons = {edit.key: "this run could call no model to verify it" for edit in edits}
    if collector.use_model and "memory-verification" not in collector.suspended_purposes:
        result, started_at = collector.results["memory"], time.monotonic()
        collector.report_progress("verify", "")
        review_reasons, call_record = await verify_edits(config, edits, result.memory_prompts)
        result.model_calls += filter(None, [call_record])
        recorder.record_source_calls(collector.results.values())
        outcome = f"confirmed {list(review_reasons.values()).count('')} of {format_count(len(edits), 'memory edit')}"
        collector.report_progress("verify", f"{outcome} in {time.monotonic() - started_at:.1f} s")
    with _raise_on_sigint():
        apply_verified_edits(database, today, edits, review_reasons)


@contextmanager
def _raise_on_sigint() -> Iterator[None]:
    """Raise `KeyboardInterrupt` at once in a synchronous block. The event loop defers SIGINT to the next `await`."""
    previous_handler = signal.getsignal(signal.SIGINT)
    if callable(previous_handler):  # An ignored SIGINT stays ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


async def _confirm_absence(collector: SourceCollector, plan: RunPlan) -> bool:
    """Return whether the user is away, after reading the local sources. This precedes any paid call."""
    if not is_user_away(collector.database, collector.now):
        return False
    local_names = [name for name in plan.source_names if name in LOCAL_SOURCE_NAMES]
    await collector.collect_sources(local_names, analyse_sessions=False)
    has_failure = any(result.has_failed for result in collector.results.values())
    return not has_failure and is_user_away(collector.database, collector.now)
