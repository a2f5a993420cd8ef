"""Selects and words what `now` shows."""

from dataclasses import dataclass
from datetime import datetime

from morning.briefing.context import BriefingContext
from morning.briefing.focus import build_action
from morning.briefing.ranking import (
    CANNOT_WAIT_SCORE,
    compute_urgency,
    rank_active_items,
    sort_by_urgency,
    sort_workstreams,
)
from morning.briefing.render.document import (
    Code,
    DisplayPriority,
    Document,
    Item,
    Section,
    Spans,
    Strong,
    build_spans,
    join_spans,
    shorten_name,
    shorten_sentence,
)
from morning.briefing.sections.workstreams import format_step
from morning.core.facts import Meeting, ReviewRequest, SessionItem, WorkstreamStatus
from morning.core.text import format_count
from morning.core.time import format_age, format_time_range
from morning.items.merging import LONG_OVERDUE_DAYS, OpenItem
from morning.workstreams.assembly import Workstream, find_latest_workstream
from morning.workstreams.status import describe_branch

_DUE_WITHIN_DAYS = 3
_MAX_TEXT_LENGTH = 120
_TITLES_BY_STATUS = frozendict[WorkstreamStatus, str](
    needs_you="Needs you", running="Running", in_progress="In progress", waiting="Waiting", finished="Last finished"
)


@dataclass(frozen=True)
class PresentState:
    workstreams: list[Workstream]  # By status, and then by rank.
    idle_count: int  # Of the unfinished workstreams that are left out.
    reviews: list[OpenItem]  # Those that a person is waiting for.
    due: list[OpenItem]
    other_loop_count: int
    meeting: Meeting | None  # The one that is on now, or else today's next.


def select_present_state(context: BriefingContext, project: str | None, *, includes_idle: bool) -> PresentState:
    """Return the state of all projects, or of those that match the name `project`."""
    workstreams = [
        workstream
        for workstream in context.workstreams
        if not workstream.is_hidden and (project is None or workstream.fact.project.matches_name(project))
    ]
    latest = find_latest_workstream(workstreams)
    candidates = [
        workstream
        for _, workstream in sort_workstreams(workstreams, context.now)
        if workstream.status != "finished" or workstream is latest
    ]
    shown = [workstream for workstream in candidates if includes_idle or workstream.is_listed or workstream is latest]
    shown.sort(key=lambda workstream: list(_TITLES_BY_STATUS).index(workstream.status))

    items = [item for item in context.open_items if project is None or item.fact.project.matches_name(project)]
    active_items = rank_active_items(items, context.today)
    reviews = [item for item in active_items if isinstance(item.fact, ReviewRequest) and item.fact.is_blocking]
    covered_keys = {loop.key for workstream in shown for loop in workstream.loops if not loop.due_on}
    covered_keys.update(item.fact.key for item in reviews)
    # Being idle, or resembling a commit, does not make an item less due.
    pending = [
        item
        for item in sort_by_urgency(items, context.today)
        if not item.looks_done or item.fact.due_on == context.today
    ]
    due = [item for item in pending if item.fact.key not in covered_keys and _is_due(context, item)]
    other_loop_count = sum(item.fact.key not in covered_keys for item in items) - len(due)
    return PresentState(shown, len(candidates) - len(shown), reviews, due, other_loop_count, _find_meeting(context))


def _is_due(context: BriefingContext, item: OpenItem) -> bool:
    if (days_left := item.get_days_left(context.today)) is not None:
        return -LONG_OVERDUE_DAYS <= days_left <= _DUE_WITHIN_DAYS
    is_released_step = isinstance(item.fact, SessionItem) and item.fact.is_branch_merged
    return is_released_step or compute_urgency(item, context.today) >= CANNOT_WAIT_SCORE


def _find_meeting(context: BriefingContext) -> Meeting | None:
    meetings = (meeting for meeting in context.get_snapshots(Meeting) if not meeting.is_all_day)
    remaining = (meeting for meeting in meetings if meeting.ends_at > context.now and meeting.is_busy)
    return min(remaining, key=lambda meeting: meeting.starts_at, default=None)


def build_present_document(state: PresentState, now: datetime) -> Document:
    """Return one section for each status, one for what is due, and an untitled one with the meeting and counts."""
    latest, sections = max(state.workstreams, key=lambda workstream: workstream.evidence.active_at, default=None), []
    for status, title in _TITLES_BY_STATUS.items():
        priority = DisplayPriority.URGENT if status == "needs_you" else DisplayPriority.NORMAL
        items = [
            _build_workstream_item(workstream, now, DisplayPriority.REQUIRED if workstream is latest else priority)
            for workstream in state.workstreams
            if workstream.status == status
        ]
        items += [build_loop_item(item, now) for item in state.reviews if status == "needs_you"]
        sections.append(Section(title, items, len(items), format_overflow=_format_overflow))
    due_items = [build_loop_item(item, now) for item in state.due]
    sections.append(Section("Due", due_items, len(due_items), format_overflow=_format_overflow))
    counts = {
        "morning now --all": state.idle_count and format_count(state.idle_count, "idle branch"),
        "morning loops": state.other_loop_count and format_count(state.other_loop_count, "other open loop"),
    }
    footer = [
        _format_meeting(state.meeting, now) if state.meeting else (),
        join_spans(" ", (build_spans(t"{count}: {Code(command)}.") for command, count in counts.items() if count)),
    ]
    notes = [Item(spans, DisplayPriority.REQUIRED) for spans in footer if spans]
    is_empty = all(section.is_empty for section in sections)
    intro: list[Spans] = [("Nothing is in progress or due.",)] if is_empty else []
    return Document("", intro, [*sections, Section("", [], notes=notes)])


def _build_workstream_item(workstream: Workstream, now: datetime, priority: DisplayPriority) -> Item:
    fact, active_at = workstream.fact, workstream.evidence.active_at
    place = ", ".join(filter(None, (fact.project.name, fact.branch, workstream.get_pull_request_link()[0])))
    age = f"{format_age(now.timestamp() - active_at)} ago" if active_at and workstream.status != "running" else ""
    state = ", ".join(filter(None, (*describe_branch(workstream.evidence), age)))
    title = Strong(shorten_sentence(fact.text, _MAX_TEXT_LENGTH))
    spans = build_spans(t"{title} {format_step(workstream, workstream.step.text)}")
    return Item(spans, priority, details=[(": ".join(filter(None, (place, state))),)], item_id=fact.id)


def build_loop_item(item: OpenItem, now: datetime) -> Item:
    text = shorten_sentence(build_action(item, now.date()).text, 2 * _MAX_TEXT_LENGTH)
    return Item((text,), DisplayPriority.URGENT, item_id=item.fact.id)


def _format_meeting(meeting: Meeting, now: datetime) -> Spans:
    seconds_left = (meeting.starts_at - now).total_seconds()
    label = f"Next meeting, in {format_age(seconds_left)}" if seconds_left > 0 else "Meeting now"
    time_range = format_time_range(meeting.starts_at, meeting.ends_at, now.date())
    return (f"{label}: {shorten_name(meeting.text, _MAX_TEXT_LENGTH)} ({time_range}).",)


def _format_overflow(hidden_items: list[Item]) -> Spans:
    return build_spans(t"{len(hidden_items)} more: {Code('morning now --all')}.")
