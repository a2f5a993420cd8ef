"""Merges the occurrences that share a key into one open item."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from msgspec.structs import replace

from morning.core.facts import (
    NoteItem,
    OpenItemFact,
    Priority,
    WorkEvent,
    get_parent_titles,
    is_checked,
)
from morning.core.text import truncate_text
from morning.items.overrides import get_completion_quote, is_done, is_snoozed
from morning.items.tables import PENDING_STATES, ItemOccurrence, ItemOverride, ItemState

DUE_SOON_DAYS = 7
LONG_OVERDUE_DAYS = 14  # Items that are overdue by more share one line of the briefing.
_MAX_QUALIFIER_LENGTH = 40
_KINDS_BY_PRECEDENCE = (
    "deadline",
    "decision",
    "waiting",
    "branch",
    "task",
    "pull_request",
    "review",
    "issue",
    "ticket",
    "suspended",
)


@dataclass
class OpenItem:
    fact: OpenItemFact
    opened_on: date
    last_changed_on: date
    state: ItemState = "open"
    override: ItemOverride | None = None
    next_due_on: date | None = None  # If it is overdue, the next date for which it is also listed.
    is_newly_stalled: bool = False  # True for the one briefing that calls it stuck.
    is_collapsed: bool = False  # It was called stuck earlier, and is now only counted.
    completion_evidence: WorkEvent | None = None  # Later work that appears to finish it.
    has_duplicate_text: bool = False  # Another item, in another project or under another heading, has its text.

    @property
    def qualifier(self) -> str:
        """Return " (NAME)" if the item's text alone is ambiguous, and otherwise an empty string."""
        name = ", ".join(filter(None, (self.fact.project.name, *get_parent_titles(self.fact))))
        return f" ({truncate_text(name, _MAX_QUALIFIER_LENGTH)})" if name and self.has_duplicate_text else ""

    @property
    def looks_done(self) -> bool:
        """True for a commitment that the analysis found settled, unless the user has reopened it since."""
        quote = get_completion_quote(self.fact)
        return bool(quote) and not (self.override and self.override.reason == quote)

    @property
    def is_stalled(self) -> bool:
        return self.is_newly_stalled or self.is_collapsed

    def get_days_left(self, today: date) -> int | None:
        return (self.fact.due_on - today).days if self.fact.due_on else None

    def is_urgent(self, today: date) -> bool:
        """Return whether it is recently overdue or due soon. An urgent item is shown whatever the model chooses."""
        if self.next_due_on and (self.next_due_on - today).days <= DUE_SOON_DAYS:
            return True
        days_left = self.get_days_left(today)
        return days_left is not None and -LONG_OVERDUE_DAYS <= days_left <= DUE_SOON_DAYS


def merge_occurrences(
    occurrences: list[ItemOccurrence], overrides: Mapping[str, ItemOverride], today: date
) -> list[OpenItem]:
    """Return an item for each key that its sources still list as open, including those done or snoozed."""
    groups = defaultdict(list)
    for occurrence in occurrences:
        if not occurrence.removed_on:
            groups[occurrence.fact.key].append(occurrence)
    unchecked_groups = {key: select_unchecked(group) for key, group in groups.items()}
    items = [_merge_group(group, overrides.get(key), today) for key, group in unchecked_groups.items() if group]
    counts = Counter(item.fact.text.casefold() for item in items)
    for item in items:
        item.has_duplicate_text = counts[item.fact.text.casefold()] > 1
    return items


def select_unchecked(group: list[ItemOccurrence]) -> list[ItemOccurrence]:
    """Return the occurrences in `group` that are neither checked nor superseded by a checked one.

    A report or session records the past, so a later checked copy supersedes its items. It never supersedes an item in
    a note that the user keeps up to date, or one in another project.
    """
    group = merge_daily_copies(group)
    check_times = [
        (occurrence.fact.project.name, _get_check_time(occurrence))
        for occurrence in group
        if is_checked(occurrence.fact)
    ]
    last_check_by_project = dict(sorted(check_times))

    def is_superseded(fact: OpenItemFact) -> bool:
        return bool(fact.recorded_at) and any(
            (fact.recorded_on, fact.recorded_at) < check_time
            for project, check_time in last_check_by_project.items()
            if not project or not fact.project.name or project == fact.project.name
        )

    return [
        occurrence for occurrence in group if not is_checked(occurrence.fact) and not is_superseded(occurrence.fact)
    ]


def _get_check_time(occurrence: ItemOccurrence) -> tuple[date, float]:
    fact = occurrence.fact
    return fact.recorded_on if fact.recorded_at else occurrence.last_changed_on, fact.recorded_at


def get_precedence(fact: OpenItemFact) -> tuple[date, int, int, float]:
    return fact.due_on or date.max, _KINDS_BY_PRECEDENCE.index(fact.kind), -fact.priority, -fact.recorded_at


def _merge_group(group: list[ItemOccurrence], override: ItemOverride | None, today: date) -> OpenItem:
    pending = [occurrence for occurrence in group if not is_done(occurrence.fact, override)]
    relevant = pending or group
    facts = [occurrence.fact for occurrence in relevant]
    started_facts = [fact for fact in facts if not _is_deferred(fact, today)]
    main_fact = min(started_facts or facts, key=get_precedence)
    main_fact = replace(main_fact, priority=max(_get_current_priority(fact, today) for fact in facts))
    change_dates = [occurrence.last_changed_on for occurrence in group]
    if isinstance(main_fact, NoteItem):
        is_reminder = any(isinstance(fact, NoteItem) and fact.is_reminder for fact in facts)
        main_fact = replace(main_fact, is_reminder=is_reminder)
        change_dates += [day for day in (main_fact.scheduled_on, main_fact.starts_on) if day and day <= today]
    opened_on = min(today, *(occurrence.fact.created_on or occurrence.first_seen_on for occurrence in relevant))
    item = OpenItem(main_fact, opened_on, max(change_dates))
    if override:
        item.override = override
        item.last_changed_on = max(item.last_changed_on, min(override.effective_on, today))
    if main_fact.due_on and main_fact.due_on < today:
        item.next_due_on = min((fact.due_on for fact in facts if fact.due_on and fact.due_on >= today), default=None)
    was_reopened = override and override.state == "open"
    is_before_start = not started_facts and not was_reopened
    if not pending:
        item.state = override.state if override and override.state not in PENDING_STATES else "done"
    elif is_before_start or is_snoozed(main_fact, override, today):
        item.state = "snoozed"
    return item


def _is_deferred(fact: OpenItemFact, today: date) -> bool:
    """Return whether `today` is before the start date of `fact`. An item that is due is never hidden."""
    if not isinstance(fact, NoteItem) or not fact.starts_on:
        return False
    return today < min(fact.starts_on, fact.due_on or date.max)


def _get_current_priority(fact: OpenItemFact, today: date) -> Priority:
    """Return the priority of `fact` on `today`, which depends on its scheduled date if it has one."""
    if not isinstance(fact, NoteItem) or not fact.scheduled_on:
        return fact.priority
    if fact.scheduled_on == today:
        return Priority.TODAY
    if fact.scheduled_on > today:
        return Priority.LATER
    is_recent = (today - fact.scheduled_on).days <= LONG_OVERDUE_DAYS
    return max(fact.priority, Priority.NOW) if is_recent else fact.priority


def merge_daily_copies(group: list[ItemOccurrence]) -> list[ItemOccurrence]:
    """Return `group`, the occurrences of one key, without the open copies that a later daily note supersedes.

    The latest copy takes its age, and a due date if it has none, from the copies since the task was last checked.
    """
    copies = sorted(filter(_is_daily_copy, group), key=_get_note_date)
    if not copies:
        return group
    checked_on = max((_get_note_date(copy) for copy in copies if is_checked(copy.fact)), default=date.min)
    carried = [copy for copy in copies if _get_note_date(copy) > checked_on]
    others = [other for other in group if is_checked(other.fact) or not _is_daily_copy(other)]
    if not carried:
        return others
    start_dates = [copy.fact.created_on or _get_note_date(copy) for copy in carried]
    if checked_on == date.min:  # Its first copies may be too old to be read.
        start_dates += [copy.first_seen_on for copy in carried]
    due_on = next((copy.fact.due_on for copy in reversed(carried) if copy.fact.due_on), None)
    latest_copies = (copy for copy in carried if _get_note_date(copy) == _get_note_date(carried[-1]))
    return others + [
        replace(copy, fact=replace(copy.fact, created_on=min(start_dates), due_on=copy.fact.due_on or due_on))
        for copy in latest_copies
    ]


def _is_daily_copy(occurrence: ItemOccurrence) -> bool:
    return _get_note_date(occurrence) != date.min


def _get_note_date(occurrence: ItemOccurrence) -> date:
    """Return the date of the daily note that lists `occurrence`, or `date.min` if it is listed elsewhere."""
    fact = occurrence.fact
    return fact.daily_note_date if isinstance(fact, NoteItem) and fact.daily_note_date else date.min
