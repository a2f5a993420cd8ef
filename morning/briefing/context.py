"""Everything that today's briefing could say, and the part of it that Claude may read."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from msgspec.structs import replace

from morning.briefing.mode import BriefingMode
from morning.core.config import Config
from morning.core.errors import Problem
from morning.core.facts import (
    Branch,
    BranchSession,
    ClaudeCodeChange,
    Fact,
    RepositoryState,
    Snapshot,
    Story,
    WorkEvent,
)
from morning.core.project import Project
from morning.core.source_records import MemoryEdit, ModelCallRecord
from morning.items.merging import OpenItem
from morning.items.outcomes import CommitmentOutcomes
from morning.items.overrides import get_completion_quote, is_done_or_snoozed
from morning.items.tables import ItemOverride
from morning.privacy.readable_fields import reduce_fact
from morning.workstreams.assembly import Workstream, build_workstreams

_REPEAT_INTERVAL_DAYS = 7


@dataclass
class BriefingContext:
    config: Config
    now: datetime
    mode: BriefingMode
    source_names: list[str]  # Those that were not skipped.
    shown_dates: dict[str, date]  # When each notice key was last shown, other than today.
    work_events: list[WorkEvent] = field(default_factory=list)
    recent_work: list[WorkEvent] = field(default_factory=list)  # Of the last three weeks, reported or not.
    period_label: str = ""  # Empty if `work_events` are from yesterday.
    period_start: float = 0
    workstreams: list[Workstream] = field(default_factory=list)  # The most recently active first.
    open_items: list[OpenItem] = field(default_factory=list)
    closed_items: list[OpenItem] = field(default_factory=list)  # Done or snoozed, but still listed by their source.
    closures: list[OpenItem] = field(default_factory=list)  # Those closed automatically after the user was shown them.
    overrides: dict[str, ItemOverride] = field(default_factory=dict)
    commitments: CommitmentOutcomes = field(default_factory=CommitmentOutcomes)
    stories: list[Story] = field(default_factory=list)  # The candidates, best first.
    changes: list[ClaudeCodeChange] = field(default_factory=list)
    memory_edits: list[MemoryEdit] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    project_labels: dict[Project, Project] = field(default_factory=dict)  # From `label_projects`.
    problems: list[Problem] = field(default_factory=list)
    model_calls: list[ModelCallRecord] = field(default_factory=list)  # Those that the sources made.

    @property
    def today(self) -> date:
        return self.now.date()

    def apply_labels[T: Fact](self, facts: Iterable[T]) -> list[T]:
        """Return `facts` with the projects under which they are shown."""
        labels = self.project_labels
        return [replace(fact, project=labels[fact.project]) if fact.project in labels else fact for fact in facts]

    def get_snapshots[T](self, snapshot_type: type[T]) -> list[T]:
        return [fact for fact in self.snapshots if isinstance(fact, snapshot_type)]

    def list_facts(self) -> list[Fact]:
        open_facts = (item.fact for item in self.open_items)
        snapshots = (fact for fact in self.snapshots if not isinstance(fact, RepositoryState | Branch | BranchSession))
        return [*self.work_events, *open_facts, *snapshots, *self.changes, *self.stories]

    def compute_workstreams(self) -> None:
        """Set `workstreams` from the other fields. Call it again after changing those."""
        events = merge_work(self.recent_work, self.work_events)
        items = [*self.open_items, *self.closed_items]
        self.workstreams = build_workstreams([*events, *self.snapshots], items, self.overrides, self.now)

    def is_closed(self, fact: Fact) -> bool:
        """Return whether the user marked `fact` done or snoozed it. Any focus item can be, not only an open item."""
        return is_done_or_snoozed(fact, self.overrides.get(fact.key), self.today)

    def was_shown_this_week(self, notice_key: str) -> bool:
        return (self.today - self.shown_dates.get(notice_key, date.min)).days < _REPEAT_INTERVAL_DAYS


def reduce_item(item: OpenItem) -> OpenItem:
    """Return `item` with its facts reduced, and without the quote that settled it."""
    fact = reduce_fact(item.fact)
    rejected_quote = "" if item.looks_done else get_completion_quote(fact)
    return dataclasses.replace(
        item,
        fact=fact,
        override=item.override and replace(item.override, reason=rejected_quote),
        completion_evidence=item.completion_evidence and reduce_fact(item.completion_evidence),
    )


def reduce_context(context: BriefingContext) -> BriefingContext:
    """Return a new context, so that a field that is not named here stays empty."""
    outcomes = context.commitments
    reduced = BriefingContext(
        context.config,
        context.now,
        context.mode,
        context.source_names,
        context.shown_dates,
        work_events=list(map(reduce_fact, context.work_events)),
        recent_work=list(map(reduce_fact, context.recent_work)),
        period_label=context.period_label,
        period_start=context.period_start,
        closed_items=list(map(reduce_item, context.closed_items)),
        open_items=list(map(reduce_item, context.open_items)),
        overrides=context.overrides,
        commitments=CommitmentOutcomes(
            **{name: list(map(reduce_fact, facts)) for name, facts in vars(outcomes).items()}
        ),
        snapshots=list(map(reduce_fact, context.snapshots)),
    )
    reduced.compute_workstreams()
    return reduced


def merge_work(*event_lists: Sequence[WorkEvent]) -> list[WorkEvent]:
    """Return the distinct events of `event_lists`, oldest first. Of two with one key, the later list's is kept."""
    unique = {event.key: event for event_list in event_lists for event in event_list}
    return sorted(unique.values(), key=lambda event: event.occurred_at)
