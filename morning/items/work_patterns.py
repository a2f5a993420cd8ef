"""Detects patterns in the user's recent work. The Bold Move is based on one of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from morning.core.facts import (
    ActivityEvent,
    Draft,
    Fact,
    Priority,
    ProjectStatus,
    SessionItem,
    Signal,
    Snapshot,
    Task,
    WorkEvent,
)
from morning.core.locations import CommandLocation, Location
from morning.core.text import compute_key, contains_keywords, count_shared_keywords, format_count, truncate_text
from morning.core.time import get_local_date
from morning.items.merging import OpenItem
from morning.items.progress import count_idle_days
from morning.privacy.readable_fields import reduce_fact

_DRIFT_PERIOD_WORKING_DAYS = 5
_DRIFT_MAX_AGE_DAYS = 14
_DRIFT_MIN_DAYS = 4
_DRIFT_MIN_EVENT_SHARE = 0.7
_CARRIED_MIN_BRIEFINGS = 3
_ABANDONED_DRAFT_DAYS = range(21, 120)  # An older draft was dropped on purpose.
_NAME_LENGTH = 60


@dataclass(frozen=True)
class WorkHistory:
    today: date
    events: Sequence[WorkEvent]
    working_days: Sequence[date]
    open_items: Sequence[OpenItem]
    snapshots: Sequence[Snapshot]
    past_focus_keys: Sequence[set[str]]  # For each recent briefing, newest first.


def detect_signals(history: WorkHistory) -> list[Signal]:
    """Return at most one signal for each pattern, strongest first."""
    detectors = (_detect_drift, _detect_carried_item, _detect_abandoned_drafts)
    return [signal for detect in detectors if (signal := next(detect(history), None))]


def _build_signal(pattern: str, evidence: str, suggestion: str, subject: Fact, location: Location | None) -> Signal:
    # The key depends only on `pattern`, so that another example of it is not raised within the week.
    key = compute_key("signal", pattern)
    is_withheld = reduce_fact(subject).text != subject.text  # `evidence` quotes it.
    return Signal(
        key=key,
        text=evidence,
        suggestion=suggestion,
        subject_key=subject.key,
        location=location,
        is_untrusted=is_withheld,
    )


def _quote_name(text: str) -> str:
    return f"“{truncate_text(text, _NAME_LENGTH)}”"


def _detect_drift(history: WorkHistory) -> Iterator[Signal]:
    recent_days = history.working_days[-_DRIFT_PERIOD_WORKING_DAYS:]
    days = [day for day in recent_days if (history.today - day).days <= _DRIFT_MAX_AGE_DAYS]
    events = [event for event in history.events if isinstance(event, ActivityEvent) and event.occurred_on in days]
    day_counts = Counter(project for project, _ in {(event.project.name, event.occurred_on) for event in events})
    project, day_count = min(day_counts.items(), key=lambda pair: (-pair[1], pair[0]), default=("", 0))
    event_count = sum(event.project.name == project for event in events)
    if day_count < _DRIFT_MIN_DAYS or event_count < _DRIFT_MIN_EVENT_SHARE * len(events):
        return
    streak = f"You worked on {project} on {day_count} of your last {len(days)} working days"
    for neglected, suggestion, subject in _find_neglected_work(history, days, project, list(day_counts)):
        yield _build_signal("drift", f"{streak}, while {neglected}.", suggestion, subject, subject.location)


def _find_neglected_work(
    history: WorkHistory, days: list[date], main_project: str, active_projects: list[str]
) -> Iterator[tuple[str, str, Fact]]:
    """Yield a description, a suggestion and the fact of each thing that was idle during `days`."""
    for draft in history.snapshots:
        if isinstance(draft, Draft) and draft.is_finished and get_local_date(draft.modified_at) < days[0]:
            age = format_count(_get_draft_age(draft, history.today), "day")
            description = f"the finished draft {_quote_name(draft.text)} has sat for {age}"
            yield description, "Publish it before you open the editor.", draft
    active_names = " ".join(active_projects)
    for project in history.snapshots:
        if (
            isinstance(project, ProjectStatus)
            and project.is_active
            and not count_shared_keywords(project.text, active_names)
        ):
            description = f"{truncate_text(project.text, _NAME_LENGTH)}, listed as active, had no commit or session"
            yield description, "Give it this morning, or mark it paused.", project
    for item in history.open_items:
        fact = item.fact
        if item.is_stalled or item.last_changed_on > days[-_DRIFT_MIN_DAYS]:
            continue
        is_current = fact.priority >= Priority.NOW and not (fact.recorded_at or fact.due_on)
        if isinstance(fact, Task) and is_current and not contains_keywords(fact.text, main_project):
            description = f"{_quote_name(fact.text)}, under {fact.heading}, did not move"
            yield description, "Do it first today, or take it off the list.", fact
        elif isinstance(fact, SessionItem) and fact.is_commitment and fact.project.name != main_project:
            yield f"your promise {_quote_name(fact.text)} did not move", "Keep it first today.", fact


def _detect_carried_item(history: WorkHistory) -> Iterator[Signal]:
    for item in history.open_items:
        fact = item.fact
        if item.is_stalled or item.completion_evidence or item.looks_done or fact.due_on:
            continue
        briefing_count = next(
            index for index, keys in enumerate([*history.past_focus_keys, set()]) if fact.key not in keys
        )
        if min(briefing_count, count_idle_days(item, history.working_days)) >= _CARRIED_MIN_BRIEFINGS:
            evidence = (
                f"{_quote_name(fact.text)} was in your focus in the last {briefing_count} briefings and has not moved."
            )
            snooze_command = CommandLocation(("morning", "snooze", fact.id, "7"))
            yield _build_signal("carried", evidence, "Give it the first hour, or drop it.", fact, snooze_command)


def _get_draft_age(draft: Draft, today: date) -> int:
    return (today - get_local_date(draft.modified_at)).days


def _detect_abandoned_drafts(history: WorkHistory) -> Iterator[Signal]:
    drafts = [fact for fact in history.snapshots if isinstance(fact, Draft)]
    if abandoned := [draft for draft in drafts if _get_draft_age(draft, history.today) in _ABANDONED_DRAFT_DAYS]:
        newest = max(abandoned, key=lambda draft: draft.modified_at)
        others = f", and {format_count(len(abandoned) - 1, 'other')} for longer" if len(abandoned) > 1 else ""
        age = _get_draft_age(newest, history.today)
        evidence = f"The draft {_quote_name(newest.text)} has not been touched for {age} days{others}."
        yield _build_signal("drafts", evidence, "Finish one, or archive them.", newest, newest.location)
