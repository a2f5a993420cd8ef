"""The Today's Focus and Bold Move sections."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from morning.briefing.context import BriefingContext
from morning.briefing.focus import Action, list_standalone_items
from morning.briefing.ranking import sort_by_urgency
from morning.briefing.render.document import (
    MAX_EXPANDED_COUNT,
    Code,
    DisplayPriority,
    Document,
    Item,
    LocationSpan,
    Section,
    Spans,
    build_count_note,
    build_spans,
    join_spans,
    shorten_name,
    shorten_sentence,
    shorten_text,
)
from morning.briefing.sections.forges import format_forge_link
from morning.briefing.sections.open_items import build_list_item, expand_item_names, format_item_names, list_named_facts
from morning.briefing.sections.workstreams import build_workstream_focus_item, build_workstream_line, format_resume
from morning.core.facts import Commit, ForgeItem, SessionItem, Signal, is_pull_request_link
from morning.core.locations import Location
from morning.core.text import compute_key, format_count, normalize_words
from morning.core.time import format_date
from morning.items.overrides import get_completion_quote
from morning.items.progress import STALL_WORKING_DAYS, get_stall_notice_key
from morning.workstreams.assembly import find_latest_workstream

_MAX_ACTION_LENGTH = 500
_MAX_QUOTE_LENGTH = 140
_MAX_NAMED_CLOSURES = 5
MAX_REMAINDER_NOTE_WORDS = 12  # With the heading of a focus that has nothing else.


def build_focus_section(context: BriefingContext, actions: list[Action]) -> Section:
    items = [_build_focus_item(action, context.now) for action in actions]
    notes = [
        *_build_latest_note(context, actions),
        *_build_completion_questions(context),
        *_build_stall_notes(context),
        *_build_closure_notes(context),
    ]
    return Section("Today's Focus", items, notes=notes, format_overflow=_format_overflow, role="focus", noun="note")


def _format_overflow(hidden_items: list[Item]) -> Spans:
    return build_spans(t"{format_count(len(hidden_items), 'more note')}: {Code('morning open')}.")


def _build_focus_item(action: Action, now: datetime) -> Item:
    if action.workstream:
        return build_workstream_focus_item(action.workstream, action.text, now)
    fact, quote, details = action.facts[0], "", list[Spans]()
    location = next((cited.location for cited in action.facts if cited.location and not cited.session_id), None)
    if isinstance(fact, SessionItem):
        is_quote_new = normalize_words(fact.quote) not in normalize_words(action.text)
        quote, location = shorten_text(fact.quote, _MAX_QUOTE_LENGTH) if is_quote_new else "", None
        details = [build_spans(t"{shorten_text(fact.project.name)}: {format_resume(fact)}")]
    elif isinstance(fact, ForgeItem):
        details, location = [join_spans(", ", [(shorten_text(fact.project.name),), format_forge_link(fact)])], None
    spans = _format_action(action, location)
    return Item(
        spans, DisplayPriority.REQUIRED, action.facts, details=details, quote=quote, item_id=fact.id, has_checkbox=True
    )


def _build_latest_note(context: BriefingContext, actions: list[Action]) -> Iterator[Item]:
    """Name the workstream that the user worked on last, if the focus does not."""
    latest = find_latest_workstream(context.workstreams)
    if latest and all(action.workstream is not latest for action in actions):
        line = build_workstream_line(latest, context.now, names_project=True)
        yield Item(("Last worked on ", *line.spans), DisplayPriority.REQUIRED, line.facts, item_id=line.item_id)


def _build_closure_notes(context: BriefingContext) -> Iterator[Item]:
    """Name, once, each item that was closed automatically, with the reason."""
    closures = {
        key: (item, item.override.reason)
        for item in context.closures
        if item.override
        and (key := compute_key(item.state, item.fact.key, item.override.effective_on)) not in context.shown_dates
    }
    notes = []
    for key, (item, reason) in closures.items():
        # "Closed: Pull request acme/api#7" would say that the pull request itself was closed.
        name = f"the reminder “{item.fact.text}”" if is_pull_request_link(item.fact) else item.fact.text
        text = f"Closed: {shorten_name(name, 70)}{item.qualifier} ({shorten_text(reason or item.state, 80)})."
        spans = build_spans(t"{text} {Code(f'morning reopen {item.fact.id}')}")
        notes.append(Item(spans, DisplayPriority.REQUIRED, notice_keys=[key]))
    yield from notes[:_MAX_NAMED_CLOSURES]
    if others := notes[_MAX_NAMED_CLOSURES:]:
        keys = list(closures)[_MAX_NAMED_CLOSURES:]
        yield build_count_note(
            f"{len(others)} more closed", "morning loops --all", others, DisplayPriority.REQUIRED, keys
        )


def _format_action(action: Action, location: Location | None) -> Spans:
    text = shorten_sentence(action.text, _MAX_ACTION_LENGTH)
    return build_spans(t"{text} {LocationSpan(location)}") if location else (text,)


def _build_completion_questions(context: BriefingContext) -> Iterator[Item]:
    for item in list_standalone_items(context):  # A workstream's own state says whether its loops are current.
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
        keys, expansion = list(map(get_stall_notice_key, stalled)), expand_item_names(stalled, "stuck", context.today)
        yield Item(spans, DisplayPriority.URGENT, list_named_facts(stalled), keys, expansion=expansion)


def add_remainder_note(context: BriefingContext, document: Document) -> Document:
    """Return a copy of `document` whose focus counts the open items that no section shows."""
    focus, *others = document.sections
    shown_keys = {fact.key for section in document.sections for item in section.visible_items for fact in item.facts}
    if not (unshown := [item for item in context.open_items if item.fact.key not in shown_keys]):
        return document
    label = format_count(len(unshown), "open loop" if len(unshown) == len(context.open_items) else "other open loop")
    prefix = "" if focus.items or find_latest_workstream(context.workstreams) else "Nothing is pressing. "
    lines = [build_list_item(item, context.today) for item in unshown[:MAX_EXPANDED_COUNT]]
    note = build_count_note(prefix + label, "morning loops", lines, DisplayPriority.REQUIRED)
    return replace(document, sections=[replace(focus, notes=[*focus.notes, note]), *others])


def build_signal_action(signal: Signal) -> Action:
    return Action(f"{signal.text} {signal.suggestion}", [signal])


def build_bold_move_section(moves: list[Action], focus: list[Action]) -> Section:
    """Show the first of `moves`, each of which cites a signal, that is not about an entry of `focus`."""
    focus_keys = {fact.key for action in focus for fact in action.facts[:1]}
    focus_keys.update(loop.key for action in focus if action.workstream for loop in action.workstream.loops)
    for move in moves:
        signal = next(fact for fact in move.facts if isinstance(fact, Signal))
        if focus_keys.isdisjoint([signal.subject_key, *(fact.key for fact in move.facts)]):
            note = Item(_format_action(move, signal.location), DisplayPriority.HIGH, notice_keys=[signal.key])
            return Section("Bold Move", [], notes=[note])
    return Section("Bold Move", [])
