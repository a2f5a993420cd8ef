"""Collects what a stand-up needs, without a model call or a network request, and without reporting any event."""

from datetime import date, datetime

from msgspec.structs import replace

from morning.briefing.context_builder import build_context, list_all_work
from morning.briefing.mode import BriefingMode
from morning.briefing.standup.assembly import Standup, assemble_standup, find_last_working_day
from morning.core.config import Config
from morning.core.errors import Problem, ProblemCode
from morning.core.facts import BranchSession, OpenItemFact, SessionActivity, SessionItem, WorkEvent
from morning.core.time import SECONDS_PER_DAY, compute_next_window, format_date, get_day_start, get_local_date
from morning.items.outcomes import list_completed_facts
from morning.items.tables import get_occurrences
from morning.run.collection import FIRST_RUN_HISTORY
from morning.run.refresh import open_database_for_refresh, refresh_work_sources
from morning.sessions.promises import has_reminder
from morning.sources.registry import LOCAL_SOURCE_NAMES
from morning.state.connection import Database
from morning.state.events import WORK_RETENTION_SECONDS
from morning.state.source_states import get_cursor, get_last_scan


def build_standup(
    config: Config,
    now: datetime,
    since: date | None = None,
    *,
    include_personal: bool = False,
    use_safe_titles: bool = False,
) -> Standup:
    """Return the stand-up from `since`, by default the last working day, to `now`.

    `use_safe_titles` applies the hook's rules for text that enters Claude's context. They do not cover `problems`.
    """
    today = now.date()
    with open_database_for_refresh(config) as database:
        results = refresh_work_sources(config, now, database, needs_events=True)
        scans = [scan for name in LOCAL_SOURCE_NAMES if (scan := get_last_scan(database, name))]
        unstored_work = [*(scan.unstored_events or []) for scan in scans]
        context = build_context(config, now, database, results, BriefingMode(), unstored_work, includes_news=False)
        work = list_all_work(context, database, unstored_work)
        occurrences, first_complete_day = get_occurrences(database), _get_first_complete_day(database, now)
    if since and since < first_complete_day:
        message = f"Work before {format_date(first_complete_day, today)} is not stored in full, so some may be missing."
        context.problems.append(Problem(ProblemCode.INPUT_SKIPPED, message))
    since = since or find_last_working_day(work, today)
    context.work_events = [event for event in work if event.occurred_on >= since]
    context.period_start = get_day_start(since)
    if not include_personal:
        context.snapshots = [_remove_reminder_title(fact, today) for fact in context.snapshots]
    context.compute_workstreams()
    completed_facts = list_completed_facts(context.closed_items, occurrences, since, today)
    if not include_personal:
        context.work_events = [event for event in context.work_events if not _is_titled_by_reminder(event)]
        context.open_items = [item for item in context.open_items if not _is_personal(config, item.fact)]
        completed_facts = [fact for fact in completed_facts if not _is_personal(config, fact)]
    return assemble_standup(context, completed_facts, since, use_safe_titles=use_safe_titles)


def _is_titled_by_reminder(event: WorkEvent) -> bool:
    """Return whether `event` is a session that would be listed under a first prompt such as "remind me to…"."""
    return isinstance(event, SessionActivity) and not event.summary and has_reminder(event.text, event.occurred_on)


def _remove_reminder_title[T](fact: T, today: date) -> T | BranchSession:
    """Return `fact` without the texts that would name its workstream after a reminder."""
    if isinstance(fact, BranchSession) and any(has_reminder(text, today) for text in (fact.text, fact.goal)):
        return replace(fact, text="", goal="")
    return fact


def _is_personal(config: Config, fact: OpenItemFact) -> bool:
    """Return whether `fact` is a reminder or is from an included note, since neither need be about work."""
    if isinstance(fact, SessionItem):
        return has_reminder(fact.quote, fact.recorded_on)
    notes = config.notes
    work_paths = [
        str(config.resolve_path(path)).casefold() for path in (notes.terrain, notes.decisions, notes.reports) if path
    ]
    return fact.source == "notes" and not any(f"{fact.scope.casefold()}/".startswith(f"{path}/") for path in work_paths)


def _get_first_complete_day(database: Database, now: datetime) -> date:
    """Return the first day whose events every local source has read, and none has deleted."""
    days = []
    for name in LOCAL_SOURCE_NAMES:
        window = compute_next_window(get_cursor(database, name), now)
        first_run_on = get_local_date(window.first_start + SECONDS_PER_DAY)
        days += [
            first_run_on - FIRST_RUN_HISTORY,
            get_local_date(window.start - WORK_RETENTION_SECONDS + SECONDS_PER_DAY),
        ]
    return max(days)
