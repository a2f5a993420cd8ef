"""Groups a period's work by workstream, for Yesterday's Activity, the weekly review and the stand-up."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from morning.core.facts import Commit, SessionActivity, WorkEvent
from morning.workstreams.assembly import Workstream

_SESSION_BASE_EFFORT = 3  # In commits. Each prompt adds one.


@dataclass
class Activity:
    """What happened in one workstream during the period."""

    workstream: Workstream
    has_merged: bool
    commits: list[Commit] = field(default_factory=list)  # Oldest first, without merge commits.
    sessions: list[SessionActivity] = field(default_factory=list)  # Likewise, without throwaway questions.

    @property
    def effort(self) -> int:
        return len(self.commits) + sum(_SESSION_BASE_EFFORT + session.prompt_count for session in self.sessions)

    def list_summaries(self) -> list[str]:
        """Return what the analysis says that each session achieved, the latest first."""
        return list(dict.fromkeys(session.summary for session in reversed(self.sessions) if session.summary))


def group_activity(workstreams: Sequence[Workstream], events: Sequence[WorkEvent], since: float) -> list[Activity]:
    """Return the workstreams that merged after `since` or that have one of `events`: merged first, then by effort."""
    events_by_key, activities = {event.key: event for event in events}, []
    for workstream in workstreams:
        evidence = workstream.evidence
        is_merge_new = evidence.merge.key in events_by_key if evidence.merge else evidence.merged_at >= since
        sessions = (events_by_key.get(session.key) for session in evidence.list_facts(SessionActivity))
        activity = Activity(
            workstream,
            has_merged=bool(evidence.merged_at and is_merge_new and (evidence.last_commit_at or evidence.merge)),
            commits=[commit for commit in evidence.commits if commit.key in events_by_key],
            sessions=[event for event in sessions if isinstance(event, SessionActivity) and not event.is_throwaway],
        )
        if activity.has_merged or activity.commits or activity.sessions:
            activities.append(activity)
    return sorted(activities, key=lambda activity: (not activity.has_merged, -activity.effort))
