"""Groups the period's work by project."""

from collections import defaultdict
from collections.abc import Iterable

from morning.briefing.context import BriefingContext
from morning.core.facts import SessionActivity, UncommittedChanges, WorkEvent
from morning.core.project import ProjectId
from morning.core.time import SECONDS_PER_DAY

_RECENT_CHANGE_SECONDS = 3 * SECONDS_PER_DAY
_SESSION_BASE_EFFORT = 3  # In commits. Each prompt and edited file adds one.

type ProjectFact = WorkEvent | UncommittedChanges


def list_changes_in_progress(context: BriefingContext) -> list[UncommittedChanges]:
    """Return the uncommitted changes that are recent, or in a project with work in the period."""
    active_projects = {event.project.id for event in context.work_events}
    oldest = context.now.timestamp() - _RECENT_CHANGE_SECONDS
    return [
        changes
        for changes in context.get_snapshots(UncommittedChanges)
        if changes.project.id in active_projects or changes.modified_at >= oldest
    ]


def list_throwaway_sessions(context: BriefingContext) -> list[SessionActivity]:
    """Return the sessions that are only counted: the questions, and any brief one beside real work in its project."""
    sessions = [event for event in context.work_events if isinstance(event, SessionActivity)]
    busy_projects = {session.project.id for session in sessions if not session.is_brief}
    ids_with_items = {item.fact.session_id for item in context.open_items}
    return [
        session
        for session in sessions
        if session.session_id not in ids_with_items
        and (session.is_throwaway or (session.is_brief and not session.summary and session.project.id in busy_projects))
    ]


def group_work_by_project(context: BriefingContext) -> dict[ProjectId, list[ProjectFact]]:
    """Return each project's facts, oldest first, with the busiest project first. Reports with no project are last."""
    groups = defaultdict[str, list[ProjectFact]](list)
    throwaway_keys = {session.key for session in list_throwaway_sessions(context)}
    for fact in (*context.work_events, *list_changes_in_progress(context)):
        if fact.text and fact.key not in throwaway_keys:  # A report with no text holds only open items.
            groups[fact.project.id].append(fact)
    return dict(sorted(groups.items(), key=lambda group: (bool(group[0]), estimate_effort(group[1])), reverse=True))


def estimate_effort(facts: Iterable[ProjectFact]) -> int:
    return sum(
        _SESSION_BASE_EFFORT + fact.prompt_count + fact.edited_file_count if isinstance(fact, SessionActivity) else 1
        for fact in facts
    )
