"""The Today's Focus and Bold Move sections."""

from collections.abc import Iterator

from morning.briefing.context import BriefingContext
from morning.briefing.focus import Action
from morning.briefing.ranking import sort_by_urgency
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
    shorten_sentence,
    shorten_text,
)
from morning.briefing.sections.forges import format_pull_request_details
from morning.briefing.sections.open_items import format_item_names
from morning.core.facts import Commit, Fact, ForgeItem, OpenItemFact, SessionItem, Signal
from morning.core.locations import Location
from morning.core.text import compute_key, format_count, normalize_words
from morning.core.time import format_date
from morning.items.overrides import get_completion_quote
from morning.items.progress import STALL_WORKING_DAYS, get_stall_notice_key
from morning.items.pull_requests import get_session_title

_MAX_ACTION_LENGTH = 500
_MAX_QUOTE_LENGTH = 140
_MAX_TITLE_LENGTH = 50
_MAX_NAMED_CLOSURES = 5


def build_focus_section(context: BriefingContext, actions: list[Action], other_sections: list[Section]) -> Section:
    """List `actions`, and count the open items that neither they nor `other_sections` show."""
    items = list(map(_build_focus_item, actions))
    notes = [*_build_completion_questions(context), *_build_stall_notes(context), *_build_closure_notes(context)]
    section = Section("Today's Focus", items, notes=notes, format_overflow=format_open_item_overflow, role="focus")
    section.notes += _build_remainder_notes(context, [section, *other_sections], has_actions=bool(actions))
    return section


def _build_focus_item(action: Action) -> Item:
    fact = action.facts[0]
    session_item = fact if isinstance(fact, SessionItem) else None
    session_fact = next((cited for cited in action.facts if cited.session_id), None)
    location = next((cited.location for cited in action.facts if cited.location and not cited.session_id), None)
    is_quote_new = session_item and normalize_words(session_item.quote) not in normalize_words(action.text)
    details = [_format_session_origin(session_fact, session_item)] if session_fact else []
    if isinstance(fact, OpenItemFact) and (fact.joined_facts or isinstance(fact, ForgeItem)):
        details, location = format_pull_request_details(fact), None
    return Item(
        _format_action(action, None if session_item else location),
        DisplayPriority.REQUIRED,
        action.facts,
        details=details,
        quote=shorten_text(session_item.quote, _MAX_QUOTE_LENGTH) if session_item and is_quote_new else "",
        item_id=fact.id,
        has_checkbox=True,
    )


def _format_session_origin(fact: Fact, item: SessionItem | None) -> Spans:
    """Return the project of `fact`, the file and pull request of `item`, and the command that resumes the session."""
    assert fact.location
    references: list[Spans] = [(shorten_text(fact.project.name),)]
    if item and item.file:
        references.append((Code(item.file),))
    if item and (link := item.pull_request):
        references.append((Link(f"#{link.number}", link.url),))
    title = shorten_name(get_session_title(fact) if isinstance(fact, OpenItemFact) else fact.text, _MAX_TITLE_LENGTH)
    label = f"Resume “{title}”" if title else "Resume"
    return build_spans(t"{join_spans(', ', references)}. {label}: {LocationSpan(fact.location)}")


def _build_closure_notes(context: BriefingContext) -> Iterator[Item]:
    """Name, once, each item that was closed automatically, with the reason."""
    closures = {
        key: (item, item.override.reason)
        for item in context.closures
        if item.override
        and (key := compute_key(item.state, item.fact.key, item.override.effective_on)) not in context.shown_dates
    }
    keys = list(closures)
    for key in keys[:_MAX_NAMED_CLOSURES]:
        item, reason = closures[key]
        text = f"Closed: {shorten_name(item.fact.text, 70)}{item.qualifier} ({shorten_text(reason or item.state, 80)})."
        yield Item(
            build_spans(t"{text} {Code(f'morning reopen {item.fact.id}')}"), DisplayPriority.REQUIRED, notice_keys=[key]
        )
    if other_keys := keys[_MAX_NAMED_CLOSURES:]:
        spans = build_spans(t"{len(other_keys)} more closed: {Code('morning loops --all')}.")
        yield Item(spans, DisplayPriority.REQUIRED, notice_keys=other_keys)


def _format_action(action: Action, location: Location | None) -> Spans:
    text = shorten_sentence(action.text, _MAX_ACTION_LENGTH)
    return build_spans(t"{text} {LocationSpan(location)}") if location else (text,)


def _build_completion_questions(context: BriefingContext) -> Iterator[Item]:
    for item in context.open_items:
        fact, notice_keys = item.fact, []
        name, quote = f"“{shorten_text(fact.text, 80)}”{item.qualifier}", get_completion_quote(fact)
        if event := item.completion_evidence:
            event_name = "commit" if isinstance(event, Commit) else "report"
            origin = f"{event_name} of {format_date(event.occurred_on, context.today)}"
            question = f"Is {name} done? Your {origin} says “{shorten_text(event.text, 80)}”."
        elif item.looks_done and (key := compute_key("looks done", fact.key, quote)) not in context.shown_dates:
            question, notice_keys = f"{name} looks done: {shorten_text(quote, 90)}.", [key]
        else:
            continue
        spans = build_spans(t"{question} If so: {Code(f'morning done {fact.id}')}")
        yield Item(
            spans,
            DisplayPriority.REQUIRED if notice_keys else DisplayPriority.HIGH,
            [fact],
            notice_keys,
            item_id=fact.id,
        )


def _build_stall_notes(context: BriefingContext) -> Iterator[Item]:
    stalled = sort_by_urgency([item for item in context.open_items if item.is_newly_stalled], context.today)
    if stalled and not context.mode.review_start:  # The weekly review has its own line for them.
        spans = build_spans(
            t"Stuck, with no movement for {STALL_WORKING_DAYS} working days: {format_item_names(stalled)}."
        )
        yield Item(
            spans, DisplayPriority.URGENT, [item.fact for item in stalled], list(map(get_stall_notice_key, stalled))
        )


def _build_remainder_notes(context: BriefingContext, sections: list[Section], *, has_actions: bool) -> list[Item]:
    shown_keys = {fact.key for section in sections for item in section.visible_items for fact in item.facts}
    unshown_count = sum(item.fact.key not in shown_keys for item in context.open_items)
    if not unshown_count:
        return []
    count = format_count(unshown_count, "open loop" if unshown_count == len(context.open_items) else "other open loop")
    prefix = "" if has_actions else "Nothing is pressing. "
    return [Item(build_spans(t"{prefix}{count}: {Code('morning loops')}."), DisplayPriority.REQUIRED)]


def build_signal_action(signal: Signal) -> Action:
    return Action(f"{signal.text} {signal.suggestion}", [signal])


def build_bold_move_section(moves: list[Action]) -> Section:
    """Show the first of `moves`, each of which cites a signal."""
    notes = []
    for move in moves[:1]:
        signal = next(fact for fact in move.facts if isinstance(fact, Signal))
        notes.append(Item(_format_action(move, signal.location), DisplayPriority.HIGH, notice_keys=[signal.key]))
    return Section("Bold Move", [], notes=notes)
