"""The Pending Decisions, Deadlines, Reminders and Waiting On sections."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import date

from morning.briefing.context import BriefingContext
from morning.briefing.focus import format_timing
from morning.briefing.ranking import sort_by_urgency
from morning.briefing.render.document import (
    Code,
    DisplayPriority,
    Expansion,
    Item,
    Link,
    Section,
    Spans,
    build_spans,
    format_open_item_overflow,
    join_spans,
    shorten_name,
    shorten_text,
)
from morning.briefing.sections.forges import format_forge_link
from morning.core.facts import OpenItemFact, SessionItem, Task, Ticket, get_item_url
from morning.core.text import compute_key, format_count
from morning.core.time import format_date
from morning.items.merging import LONG_OVERDUE_DAYS, OpenItem

_HORIZON_DAYS = 21
_MIN_LISTED = 4
_MAX_LISTED = 25
_MAX_NAMED = 3
_MAX_URGENT_IN_DATE_ORDER = 12


def format_item_names(items: list[OpenItem], format_detail: Callable[[OpenItem], str] = lambda _: "") -> Spans:
    """Name the first few of `items`, each with `format_detail` and its id, and count the rest."""
    names = join_spans(
        ", ",
        (
            build_spans(
                t"{shorten_name(item.fact.text, 60)}{item.qualifier} ({format_detail(item)}{Code(item.fact.id)})"
            )
            for item in items[:_MAX_NAMED]
        ),
    )
    return (*names, f" and {len(items) - _MAX_NAMED} more") if len(items) > _MAX_NAMED else names


def expand_item_names(items: list[OpenItem], adjective: str, today: date) -> Expansion | None:
    """Return all of `items` for the page, if `format_item_names` only counts some."""
    if len(items) <= _MAX_NAMED:
        return None
    return Expansion(f"All {len(items)} {adjective} loops", [build_list_item(item, today) for item in items])


def list_named_facts(items: list[OpenItem]) -> list[OpenItemFact]:
    """Return the facts that `format_item_names` names."""
    return [item.fact for item in items[:_MAX_NAMED]]


def build_list_item(item: OpenItem, today: date) -> Item:
    text = ": ".join(filter(None, (shorten_name(item.fact.text, 120) + item.qualifier, format_timing(item, today))))
    priority = DisplayPriority.URGENT if item.is_urgent(today) else DisplayPriority.NORMAL
    details = [format_forge_link(item.fact)] if get_item_url(item.fact) else []
    if isinstance(item.fact, Ticket) and item.fact.url:
        return Item((Link(text, item.fact.url),), priority, [item.fact], item_id=item.fact.id)
    return Item((text,), priority, [item.fact], details=details, item_id=item.fact.id)


def build_decisions_section(context: BriefingContext, items: list[OpenItem]) -> Section:
    return _build_dated_section(
        context, "Pending Decisions", "decision", [item for item in items if item.fact.kind == "decision"]
    )


def build_deadlines_section(context: BriefingContext, items: list[OpenItem]) -> Section:
    dated = [
        item
        for item in items
        if item.fact.kind == "deadline" or (item.fact.kind in ("task", "ticket") and item.fact.due_on)
    ]
    return _build_dated_section(context, "Deadlines", "deadline", dated)


def build_ticket_sections(context: BriefingContext, items: list[OpenItem]) -> list[Section]:
    """List the undated tickets under the name of their command. The others are under Deadlines."""
    items_by_title = defaultdict[str, list[Item]](list)
    for item in sort_by_urgency([item for item in items if not item.fact.due_on], context.today):
        if isinstance(item.fact, Ticket):
            items_by_title[shorten_text(item.fact.section_title, 40)].append(build_list_item(item, context.today))
    return [
        Section(title, lines, format_overflow=format_open_item_overflow, noun="ticket")
        for title, lines in items_by_title.items()
    ]


def build_reminders_section(context: BriefingContext, items: list[OpenItem]) -> Section:
    """List the undated reminders and promises until they stall. New ones come first, and are cut last."""
    new_items, old_items = [], []
    for item in sorted(items, key=lambda item: item.last_changed_on, reverse=True):
        fact = item.fact
        is_reminder = (
            fact.is_commitment if isinstance(fact, SessionItem) else isinstance(fact, Task) and fact.is_reminder
        )
        if is_reminder and not (fact.due_on or item.is_stalled):
            key = compute_key("reminder", item.fact.key, item.last_changed_on)
            list_item = build_list_item(item, context.today)
            if key in context.shown_dates:
                old_items.append(list_item)
            else:
                new_items.append(replace(list_item, priority=DisplayPriority.URGENT, notice_keys=[key]))
    max_items = min(max(len(new_items), _MIN_LISTED), _MAX_LISTED)
    return Section(
        "Reminders", new_items + old_items, max_items, format_overflow=format_open_item_overflow, noun="reminder"
    )


def build_waiting_section(context: BriefingContext, items: list[OpenItem]) -> Section:
    today = context.today
    waiting = [item for item in items if item.fact.kind == "waiting" and (item.is_urgent(today) or not item.is_stalled)]
    waiting.sort(key=lambda item: (not item.is_urgent(today), item.opened_on))
    list_items = [build_list_item(item, today) for item in waiting]
    return Section(
        "Waiting On", list_items, max_items=_MIN_LISTED, format_overflow=format_open_item_overflow, noun="loop"
    )


def _build_dated_section(context: BriefingContext, title: str, noun: str, items: list[OpenItem]) -> Section:
    today = context.today
    listed, long_overdue, distant = list[OpenItem](), list[OpenItem](), list[OpenItem]()
    for item in sorted(items, key=lambda item: (item.fact.due_on or date.max, item.opened_on)):
        days_left = item.get_days_left(today)
        if days_left is None:
            if not item.is_stalled:
                listed.append(item)
        elif item.is_urgent(today) or -LONG_OVERDUE_DAYS <= days_left <= _HORIZON_DAYS:
            listed.append(item)
        else:
            (long_overdue if days_left < 0 else distant).append(item)
    urgent_count = sum(item.is_urgent(today) for item in listed)
    if urgent_count > _MAX_URGENT_IN_DATE_ORDER:  # Last week's deadlines must not displace today's.
        listed.sort(key=lambda item: (not item.is_urgent(today), abs((item.fact.due_on or date.max) - today)))
    return Section(
        title,
        [build_list_item(item, today) for item in listed],
        max_items=min(max(urgent_count, _MIN_LISTED), _MAX_LISTED),
        notes=[*_build_long_overdue_notes(long_overdue[::-1], today), *_build_distant_notes(context, distant)],
        format_overflow=format_open_item_overflow,
        noun=noun,
    )


def _build_long_overdue_notes(items: list[OpenItem], today: date) -> list[Item]:
    if not items:
        return []
    names = format_item_names(items, lambda item: f"{format_count(-(item.get_days_left(today) or 0), 'day')}, ")
    spans, expansion = build_spans(t"Long overdue: {names}."), expand_item_names(items, "long overdue", today)
    return [Item(spans, DisplayPriority.URGENT, list_named_facts(items), expansion=expansion)]


def _build_distant_notes(context: BriefingContext, items: list[OpenItem]) -> list[Item]:
    """Name the items that are due beyond the horizon, once a week."""
    key, today = compute_key("later", *(item.fact.key for item in items[:_MAX_NAMED])), context.today
    if not items or context.was_shown_this_week(key):
        return []
    names = format_item_names(items, lambda item: f"{format_date(item.fact.due_on or today, today)}, ")
    return [
        Item(
            build_spans(t"Later: {names}."),
            DisplayPriority.LOW,
            list_named_facts(items),
            [key],
            expansion=expand_item_names(items, "later", today),
        )
    ]
