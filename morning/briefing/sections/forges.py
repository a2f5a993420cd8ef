"""Each forge's section, and the lines that show an item's pull request or issue in any section."""

from morning.briefing.context import BriefingContext
from morning.briefing.focus import format_reason
from morning.briefing.ranking import CANNOT_WAIT_SCORE, MIN_FOCUS_SCORE, compute_urgency, sort_by_urgency
from morning.briefing.render.document import (
    Code,
    DisplayPriority,
    Item,
    Link,
    LocationSpan,
    Section,
    Spans,
    build_spans,
    format_open_item_overflow,
    join_spans,
    shorten_name,
)
from morning.core.facts import ForgeRemainder, OpenItemFact, PullRequest, SessionItem
from morning.core.text import join_with_remainder, terminate_sentence
from morning.items.merging import OpenItem
from morning.items.pull_requests import find_forge_fact, get_item_url, get_session_title, is_pull_request_link
from morning.sources.forges.registry import FORGES, get_forge

_MAX_LISTED = 5
_MAX_OTHER_STEPS = 2
_MAX_TITLE_LENGTH = 70
_MAX_SESSION_TITLE_LENGTH = 50


def build_forge_sections(context: BriefingContext, items: list[OpenItem]) -> list[Section]:
    """List each of `items` under its forge, and count what that forge's source did not name."""
    sections = []
    for name in FORGES:
        own_items = [item for item in items if (fact := find_forge_fact(item.fact)) and fact.source == name]
        list_items = [_build_list_item(context, item) for item in sort_by_urgency(own_items, context.today)]
        remainders = [fact for fact in context.get_snapshots(ForgeRemainder) if fact.source == name]
        notes = [Item((fact.text,), DisplayPriority.HIGH) for fact in remainders]
        if list_items or notes:
            title = get_forge(name).product_name
            sections.append(
                Section(title, list_items, _MAX_LISTED, notes=notes, format_overflow=format_open_item_overflow)
            )
    return sections


def _build_list_item(context: BriefingContext, item: OpenItem) -> Item:
    fact, score = item.fact, compute_urgency(item, context.today)
    priority = DisplayPriority.NORMAL if score >= MIN_FOCUS_SCORE else DisplayPriority.LOW
    if score >= CANNOT_WAIT_SCORE or item.is_urgent(context.today):
        priority = DisplayPriority.URGENT
    spans = build_spans(t"{shorten_name(fact.text, 120)}: {format_reason(item, context.today)}.")
    if fact.joined_facts:
        return Item(spans, priority, [fact], details=format_pull_request_details(fact), item_id=fact.id)
    return Item(join_spans(" ", [spans, _format_link(fact)]), priority, [fact], item_id=fact.id)


def format_pull_request_details(fact: OpenItemFact) -> list[Spans]:
    """Return the other steps of the joined `fact`, and then its project, file, link and resume command."""
    steps = [
        shorten_name(f"{part.text} ({part.detail})" if isinstance(part, PullRequest) else part.text, 100)
        for part in fact.joined_facts
        if not is_pull_request_link(part)
        and not (isinstance(part, SessionItem) and part.category in ("waiting", "deferred"))
    ]
    file = (Code(fact.file),) if isinstance(fact, SessionItem) and fact.file else ()
    locations = join_spans(", ", [build_spans(t"{shorten_name(fact.project.name, 60)}"), file, _format_link(fact)])
    if fact.session_id and fact.location:
        title = shorten_name(get_session_title(fact), _MAX_SESSION_TITLE_LENGTH)
        locations = build_spans(t"{locations}. Resume “{title}”: {LocationSpan(fact.location)}")
    also = (terminate_sentence(f"Also: {join_with_remainder(steps, _MAX_OTHER_STEPS)}"),)
    return [also, locations] if steps else [locations]


def _format_link(fact: OpenItemFact) -> Spans:
    url, forge_fact = get_item_url(fact), find_forge_fact(fact)
    title = shorten_name(forge_fact.title, _MAX_TITLE_LENGTH) if forge_fact else ""
    return (Link(title or f"#{url.rpartition('/')[2]}", url),)
