"""Each forge's section: the reviews, issues and pull requests that no workstream's entry states."""

from morning.briefing.context import BriefingContext
from morning.briefing.focus import format_reason
from morning.briefing.ranking import CANNOT_WAIT_SCORE, MIN_FOCUS_SCORE, compute_urgency, sort_by_urgency
from morning.briefing.render.document import (
    DisplayPriority,
    Item,
    Link,
    Section,
    Spans,
    build_spans,
    format_open_item_overflow,
    join_spans,
    shorten_name,
)
from morning.core.facts import (
    ForgeItem,
    ForgeRemainder,
    OpenItemFact,
    get_item_url,
)
from morning.core.locations import UrlLocation
from morning.items.merging import OpenItem
from morning.sources.forges.registry import FORGES, get_forge

_MAX_LISTED = 5
_MAX_TITLE_LENGTH = 70


def build_forge_sections(context: BriefingContext, items: list[OpenItem]) -> list[Section]:
    """List each of `items` under its forge, and count what that forge's source did not name."""
    sections = []
    for name in FORGES:
        own_items = [item for item in items if item.fact.source == name]
        list_items = [_build_list_item(context, item) for item in sort_by_urgency(own_items, context.today)]
        remainders = [fact for fact in context.get_snapshots(ForgeRemainder) if fact.source == name]
        notes = [Item(_format_remainder(fact), DisplayPriority.HIGH) for fact in remainders]
        if list_items or notes:
            title = get_forge(name).product_name
            sections.append(
                Section(
                    title,
                    list_items,
                    _MAX_LISTED,
                    notes=notes,
                    format_overflow=format_open_item_overflow,
                    noun=f"{title} item",
                )
            )
    return sections


def _format_remainder(fact: ForgeRemainder) -> Spans:
    if isinstance(fact.location, UrlLocation):
        return fact.text, " ", Link("See the reviews", fact.location.url)
    return (fact.text,)


def _build_list_item(context: BriefingContext, item: OpenItem) -> Item:
    fact, score = item.fact, compute_urgency(item, context.today)
    priority = DisplayPriority.NORMAL if score >= MIN_FOCUS_SCORE else DisplayPriority.LOW
    if score >= CANNOT_WAIT_SCORE or item.is_urgent(context.today):
        priority = DisplayPriority.URGENT
    spans = build_spans(t"{shorten_name(fact.text, 120)}: {format_reason(item, context.today)}.")
    return Item(join_spans(" ", [spans, format_forge_link(fact)]), priority, [fact], item_id=fact.id)


def format_forge_link(fact: OpenItemFact) -> Spans:
    title = shorten_name(fact.title, _MAX_TITLE_LENGTH) if isinstance(fact, ForgeItem) else ""
    url = get_item_url(fact)
    return (Link(title or f"#{url.rpartition('/')[2]}", url),)
