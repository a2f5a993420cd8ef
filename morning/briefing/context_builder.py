"""Builds the `BriefingContext` from the database and this run's source results."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta

from msgspec.structs import replace

from morning.briefing.context import BriefingContext, merge_work
from morning.briefing.mode import BriefingMode, infer_working_weekdays
from morning.briefing.tables import get_briefings_before
from morning.core.config import Config
from morning.core.errors import Problem, ProblemCode
from morning.core.facts import (
    SESSION_ITEMS_SOURCE,
    ClaudeCodeChange,
    Event,
    Fact,
    SessionActivity,
    Snapshot,
    StoredSnapshot,
    Story,
    WorkEvent,
    list_active_days,
    list_working_days,
)
from morning.core.project import label_projects
from morning.core.source_records import SourceResult
from morning.core.time import SECONDS_PER_DAY, compute_next_window, format_date, get_day_start, get_local_date
from morning.items import progress
from morning.items.merging import merge_occurrences
from morning.items.outcomes import classify_commitments
from morning.items.tables import ItemOccurrence, get_occurrences, get_overrides, get_shown_item_keys
from morning.items.work_patterns import WorkHistory, detect_signals
from morning.sessions.tables import SessionProgress, get_session_progress
from morning.state import events
from morning.state.connection import Database
from morning.state.notices import get_shown_dates
from morning.state.snapshots import get_snapshots
from morning.state.source_states import get_cursor
lazy from morning.memory.edits import list_edits
lazy from morning.sources.news.ranking import select_story_candidates

_HISTORY_SECONDS = 21 * SECONDS_PER_DAY
_WEEK_SECONDS = 7 * SECONDS_PER_DAY


def build_context(
    config: Config,
    now: datetime,
    database: Database,
    results: Mapping[str, SourceResult],
    mode: BriefingMode,
    unstored_work: Sequence[WorkEvent] = (),
    *,
    includes_news: bool = True,
) -> BriefingContext:
    """Return the context. `unstored_work` counts only as progress on open items."""
    today = now.date()
    context = BriefingContext(config, now, mode, list(results), {})
    new_events = _get_new_events(context, database)
    new_work = [event for event in new_events if isinstance(event, WorkEvent)]
    recent_work = _get_work_events(context, database, now.timestamp() - _HISTORY_SECONDS, now.timestamp())
    context.recent_work = recent_work
    context.shown_dates = _get_read_dates(database, today, infer_working_weekdays(list_active_days(recent_work)))
    context.work_events, context.period_label = _select_period(context, database, new_work)
    context.work_events = _attach_summaries(context.work_events, get_session_progress(database))
    unstored_facts = (
        fact for result in results.values() for fact in result.facts if not isinstance(fact, StoredSnapshot)
    )
    context.snapshots = [fact for fact in unstored_facts if isinstance(fact, Snapshot)]
    context.snapshots += [*get_snapshots(database, name) for name in results]
    context.period_start = min(
        [
            compute_next_window(get_cursor(database, "git"), now).start,
            *(event.occurred_at for event in context.work_events[:1]),
        ]
    )
    context.changes = [event for event in new_events if isinstance(event, ClaudeCodeChange)]
    context.memory_edits = list_edits(database, today) if "memory" in results else []
    context.model_calls = [*result.model_calls for result in results.values()]
    context.problems = _merge_problems(results)
    occurrences = [old for old in get_occurrences(database) if _is_included(context, old.fact)]
    context.project_labels = label_projects(
        fact.project
        for fact in (
            *recent_work,
            *unstored_work,
            *context.work_events,
            *context.snapshots,
            *(old.fact for old in occurrences),
        )
    )
    context.recent_work, context.work_events = (
        context.apply_labels(recent_work),
        context.apply_labels(context.work_events),
    )
    context.snapshots = context.apply_labels(context.snapshots)
    facts = context.apply_labels(old.fact for old in occurrences)
    _add_open_items(
        context,
        database,
        [replace(old, fact=fact) for old, fact in zip(occurrences, facts, strict=True)],
        context.apply_labels(merge_work(recent_work, unstored_work)),
        context.apply_labels(merge_work(new_work, unstored_work)),
    )
    context.recent_work = _attach_summaries(
        context.apply_labels(merge_work(recent_work, unstored_work)), get_session_progress(database)
    )
    context.compute_workstreams()
    if includes_news and (stories := [event for event in new_events if isinstance(event, Story)]):
        window = compute_next_window(get_cursor(database, "news"), now)
        week_start = now.timestamp() - _WEEK_SECONDS
        sessions = [
            event for event in recent_work if isinstance(event, SessionActivity) and event.occurred_at > week_start
        ]
        context.stories = select_story_candidates(config, database, stories, [*context.list_facts(), *sessions], window)
    return context


def refresh_user_changes(context: BriefingContext, database: Database) -> None:
    """Apply the overrides and memory decisions that the user made while the model call was running."""
    context.overrides = get_overrides(database)
    for item in context.open_items:
        if context.is_closed(item.fact) and (override := context.overrides.get(item.fact.key)):
            item.state, item.override = override.state, override
            context.closed_items.append(item)
    context.open_items = [item for item in context.open_items if not context.is_closed(item.fact)]
    context.compute_workstreams()
    if context.memory_edits:
        context.memory_edits = list_edits(database, context.today)


def list_all_work(context: BriefingContext, database: Database, unstored_work: Sequence[WorkEvent]) -> list[WorkEvent]:
    """Return the stored work, reported or not, and `unstored_work`, with session summaries."""
    stored_work = _get_work_events(context, database, 0, context.now.timestamp())
    return _attach_summaries(
        context.apply_labels(merge_work(stored_work, unstored_work)), get_session_progress(database)
    )


def _get_read_dates(database: Database, today: date, working_weekdays: frozenset[int]) -> dict[str, date]:
    """Return when each notice was shown. On a working day, those shown only on the days off before it are new again."""
    shown_dates = get_shown_dates(database, today)
    if today.weekday() not in working_weekdays:
        return shown_dates
    days = (briefing.briefing_date for briefing in get_briefings_before(database, today))
    last_working_day = max((day for day in days if day.weekday() in working_weekdays), default=date.min)
    return {key: day for key, day in shown_dates.items() if day <= last_working_day}


def _is_included(context: BriefingContext, fact: Fact) -> bool:
    return ("sessions" if fact.source == SESSION_ITEMS_SOURCE else fact.source) in context.source_names


def _attach_summaries(work: list[WorkEvent], progress: Mapping[str, SessionProgress]) -> list[WorkEvent]:
    """Return `work` with the analysis of each session applied to the events that it covers."""

    def attach_summary(event: WorkEvent) -> WorkEvent:
        record = progress.get(event.session_id)
        if not isinstance(event, SessionActivity) or not record or record.summary is None:
            return event
        if record.analysed_until < event.occurred_at:
            return event
        is_throwaway = not record.summary and not event.edited_file_count
        return replace(event, summary=record.summary, is_throwaway=is_throwaway)

    return list(map(attach_summary, work))


def _get_new_events(context: BriefingContext, database: Database) -> list[Event]:
    """Return the unreported events, and those reported today so that a rerun loses nothing."""
    new_events = events.get_events_reported_on(database, context.today)
    new_events += [event for event in events.get_unreported_events(database) if _is_included(context, event)]
    return sorted(new_events, key=lambda event: event.occurred_at)


def _get_work_events(context: BriefingContext, database: Database, start: float, end: float) -> list[WorkEvent]:
    return [event for event in events.get_work_events(database, start, end) if _is_included(context, event)]


def _select_period(
    context: BriefingContext, database: Database, new_work: list[WorkEvent]
) -> tuple[list[WorkEvent], str]:
    """Return the work events to show, and the label of their period."""
    today, mode = context.today, context.mode
    earlier_work: list[WorkEvent] = []
    label = ""
    if mode.review_start:
        earlier_work += _get_work_events(context, database, get_day_start(mode.review_start), context.now.timestamp())
        label = f"Since {format_date(min([mode.review_start, *(event.occurred_on for event in new_work[:1])]), today)}."
    if mode.absence_start:
        end = get_day_start(mode.absence_start + timedelta(days=1))
        earlier_work += _select_last_day_per_project(_get_work_events(context, database, end - _WEEK_SECONDS, end))
        suffix = ", and work since" if new_work else ""
        label = f"Where each project stood on {format_date(mode.absence_start, today)}{suffix}."
    if label and (earlier_work or new_work):
        return merge_work(earlier_work, new_work), label
    if new_work:
        first_day = new_work[0].occurred_on
        return new_work, f"Since {format_date(first_day, today)}." if (today - first_day).days > 1 else ""
    return _select_recap(context, database)


def _select_last_day_per_project(work: list[WorkEvent]) -> list[WorkEvent]:
    last_days = {event.project.id: event.occurred_on for event in work}
    return [event for event in work if event.occurred_on == last_days[event.project.id]]


def _select_recap(context: BriefingContext, database: Database) -> tuple[list[WorkEvent], str]:
    last_time = events.get_last_event_time(database, WorkEvent, context.now.timestamp())
    if last_time and (
        recap := _get_work_events(context, database, get_day_start(get_local_date(last_time)), last_time)
    ):
        return (
            recap,
            f"No new work. A recap of your last active day, {format_date(recap[0].occurred_on, context.today)}:",
        )
    return [], ""


def _add_open_items(
    context: BriefingContext,
    database: Database,
    occurrences: list[ItemOccurrence],
    recent_work: list[WorkEvent],
    new_work: list[WorkEvent],
) -> None:
    today, mode = context.today, context.mode
    context.overrides = get_overrides(database)
    for item in merge_occurrences(occurrences, context.overrides, today):
        (context.open_items if item.state == "open" else context.closed_items).append(item)
    shown_keys = get_shown_item_keys(database)
    context.closures = [
        item for item in context.closed_items if item.state in ("settled", "expired") and item.fact.key in shown_keys
    ]
    if mode.review_start:
        context.commitments = classify_commitments(occurrences, context.overrides, mode.review_start, today)
    working_days = list_working_days(recent_work, today)
    progress.record_progress(context.open_items, recent_work)
    progress.attach_completion_evidence(context.open_items, new_work)
    # Idleness across an absence says nothing about the user's habits.
    progress.flag_stalled_items(
        context.open_items, [] if mode.absence_start else working_days, context.shown_dates, today
    )
    if not mode.absence_start:
        briefings = [briefing for briefing in reversed(get_briefings_before(database, today)) if not briefing.is_away]
        past_focus_keys = [{focus.fact.key for focus in briefing.focus} for briefing in briefings]
        history = WorkHistory(today, recent_work, working_days, context.open_items, context.snapshots, past_focus_keys)
        context.snapshots += [
            signal for signal in detect_signals(history) if not context.was_shown_this_week(signal.key)
        ]


def _merge_problems(results: Mapping[str, SourceResult]) -> list[Problem]:
    """Return the distinct problems of `results`, with all network outages as one."""
    distinct: Iterable[Problem] = dict.fromkeys(*results[name].problems for name in sorted(results))
    problems = [problem for problem in distinct if problem.code != ProblemCode.NETWORK_UNREACHABLE]
    if missed := [problem.message for problem in distinct if problem.code == ProblemCode.NETWORK_UNREACHABLE]:
        message = f"Could not reach the network for {' and '.join(missed)}."
        problems.append(
            Problem(ProblemCode.NETWORK_UNREACHABLE, message, "Check the connection; the next run catches up.")
        )
    return problems
