"""Builds the workstreams from facts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from morning.core.facts import (
    Fact,
    OpenItemFact,
    PullRequest,
    WorkEvent,
    WorkstreamFact,
    WorkstreamStatus,
    list_working_days,
)
from morning.core.locations import SessionLocation
from morning.core.time import RECENT_WORKING_DAY_COUNT, get_day_start, get_local_date
from morning.items.merging import OpenItem
from morning.items.overrides import is_done_or_snoozed
from morning.items.tables import ItemOverride
from morning.workstreams.grouping import Evidence, group_evidence
from morning.workstreams.status import Step, determine_step
from morning.workstreams.title import choose_title

_MAX_EMPTY_IDLE_DAYS = 2


@dataclass(frozen=True)
class Workstream:
    fact: WorkstreamFact  # What identifies it in the focus, in a request and in an override.
    evidence: Evidence
    step: Step
    idle_day_count: int  # The user's working days after its last activity.
    is_hidden: bool  # The user marked it, and it has had no activity since.

    @property
    def status(self) -> WorkstreamStatus:
        return self.step.status

    @property
    def directory(self) -> str:
        """The worktree that has the branch now, or "" if none has. Without a repository, the project's directory."""
        evidence = self.evidence
        if evidence.state:
            return evidence.state.worktree
        if evidence.repository and evidence.branch not in ("", "HEAD"):
            return evidence.repository.worktrees.get(evidence.branch, "")
        if evidence.changes:
            return evidence.changes.project.directory
        location = self.fact.location
        return location.directory if isinstance(location, SessionLocation) else self.fact.project.directory

    @property
    def is_empty(self) -> bool:
        """True for a branch with no commit, change or step, which holds nothing to lose."""
        state = self.evidence.state
        return bool(state and state.status == "new" and not (self.evidence.changes or self.step.loop))

    @property
    def is_abandoned(self) -> bool:
        """True for an empty branch whose session went on to another branch before the last working day."""
        return self.evidence.is_left_empty and self.is_empty and self.idle_day_count > 0

    @property
    def is_listed(self) -> bool:
        """False if it is finished, hidden, or so long idle that it is only counted."""
        has_local_work = bool(self.evidence.changes or self.evidence.unpushed_count)
        max_idle_days = _MAX_EMPTY_IDLE_DAYS if self.is_empty else RECENT_WORKING_DAY_COUNT - 1
        is_current = self.idle_day_count <= max_idle_days or self.status == "needs_you" or has_local_work
        return is_current and self.status != "finished" and not self.is_hidden

    @property
    def loops(self) -> list[OpenItemFact]:
        return [item.fact for item in self.evidence.items if item.state == "open"]

    def get_pull_request_link(self) -> tuple[str, str]:
        """Return the reference and URL of its pull request. Either is "" if it is unknown."""
        evidence = self.evidence
        if known := evidence.pull_request or evidence.merge:
            return known.reference, known.url
        number = evidence.state.pull_request_number if evidence.state and evidence.merged_at else 0
        if (link := evidence.link) and number in (0, link.number):
            return link.reference, link.url
        return f"#{number}" if number else "", ""


def build_workstreams(
    facts: Iterable[Fact], items: Sequence[OpenItem], overrides: Mapping[str, ItemOverride], now: datetime
) -> list[Workstream]:
    """Return the workstreams that the user has worked on, the most recently active first."""
    facts = list(facts)
    working_days = list_working_days((fact for fact in facts if isinstance(fact, WorkEvent)), now.date())
    workstreams = []
    for evidence in group_evidence(facts, items):
        active_at = evidence.active_at or _get_last_known_time(evidence)
        if not active_at:
            continue
        step = determine_step(evidence, now.timestamp())
        fact = WorkstreamFact(
            key=evidence.key,
            text=choose_title(evidence),
            is_untrusted=False,
            project=evidence.project,
            branch=evidence.branch,
            location=evidence.session.location if evidence.session else None,
            status=step.status,
            active_at=active_at,
            blocking_step=step.text if step.status == "needs_you" and isinstance(step.loop, PullRequest) else "",
        )
        idle_day_count = sum(day > get_local_date(active_at) for day in working_days)
        is_hidden = is_done_or_snoozed(fact, overrides.get(fact.key), now.date())
        workstreams.append(Workstream(fact, evidence, step, idle_day_count, is_hidden))
    return sorted(workstreams, key=lambda stream: (-stream.evidence.active_at, -stream.fact.active_at, stream.fact.key))


def _get_last_known_time(evidence: Evidence) -> float:
    """Return a time for a branch that is known only by its pull request or loops, or 0 if it has neither."""
    times = [item.fact.recorded_at or get_day_start(item.opened_on) for item in evidence.items if item.state == "open"]
    return max([*times, evidence.merge.occurred_at if evidence.merge else 0])


def find_latest_workstream(workstreams: Sequence[Workstream]) -> Workstream | None:
    """Return the one that the user worked on last, finished or not, unless they marked it."""
    latest = next((workstream for workstream in workstreams if workstream.evidence.active_at), None)
    return latest if latest and not latest.is_hidden else None


def index_workstreams(workstreams: Iterable[Workstream]) -> dict[str, Workstream]:
    """Return each workstream by its own key, and by the key of each of its facts and items."""
    return {
        fact.key: workstream
        for workstream in workstreams
        for fact in (workstream.fact, *workstream.evidence.facts, *(item.fact for item in workstream.evidence.items))
    }
