"""The Weekly Review section, which replaces Yesterday's Activity."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from morning.briefing.context import BriefingContext
from morning.briefing.render.document import (
    DisplayPriority,
    Expansion,
    Item,
    Section,
    Strong,
    build_spans,
    shorten_name,
    shorten_text,
)
from morning.briefing.sections.calendar import build_meeting_total_notes
from morning.briefing.sections.open_items import expand_item_names, format_item_names, list_named_facts
from morning.core.facts import OpenItemFact
from morning.core.text import join_with_remainder
from morning.items.progress import get_stall_notice_key

_MAX_PROJECTS = 8
_MAX_NAMED_COMMITMENTS = 3
_MAX_NAMED_DEADLINES = 5


def build_review_section(context: BriefingContext, activity: Section, focus_keys: set[str]) -> Section:
    """Return `activity` with the week's notes, which do not name the items in `focus_keys` again."""
    notes = [
        *_build_commitment_notes(context, focus_keys),
        *_build_stall_notes(context, focus_keys),
        *_build_week_ahead_notes(context, focus_keys),
        *build_meeting_total_notes(context),
    ]
    return replace(
        activity, title="Weekly Review", role="review", max_items=_MAX_PROJECTS, notes=[*activity.notes, *notes]
    )


def _build_commitment_notes(context: BriefingContext, focus_keys: set[str]) -> Iterator[Item]:
    outcomes = context.commitments
    groups = {
        "Delivered": outcomes.delivered,
        "Still open": outcomes.still_open,
        "Removed from your notes": outcomes.removed,
    }
    if total_count := sum(map(len, groups.values())):
        details = " ".join(
            f"{label}: {_format_commitments(facts, focus_keys)}." for label, facts in groups.items() if facts
        )
        spans = build_spans(t"{Strong('Commitments:')} {len(outcomes.delivered)} of {total_count} delivered. {details}")
        lines = [Item((f"{label}: {shorten_text(fact.text)}",)) for label, facts in groups.items() for fact in facts]
        expansion = Expansion(f"All {total_count} commitments", lines) if total_count > _MAX_NAMED_COMMITMENTS else None
        yield Item(spans, DisplayPriority.URGENT, outcomes.still_open[:_MAX_NAMED_COMMITMENTS], expansion=expansion)


def _format_commitments(facts: list[OpenItemFact], focus_keys: set[str]) -> str:
    names = [shorten_name(fact.text, 60) for fact in facts if fact.key not in focus_keys]
    in_focus = [f"{len(facts) - len(names)} in today's focus"] if len(names) < len(facts) else []
    return join_with_remainder([*in_focus, *names], _MAX_NAMED_COMMITMENTS + len(in_focus))


def _build_stall_notes(context: BriefingContext, focus_keys: set[str]) -> Iterator[Item]:
    stalled = sorted(
        (item for item in context.open_items if item.is_stalled and item.fact.key not in focus_keys),
        key=lambda item: item.last_changed_on,
        reverse=True,
    )
    if stalled:
        keys = [get_stall_notice_key(item) for item in stalled if item.is_newly_stalled]
        spans = build_spans(t"{Strong('Stuck:')} {format_item_names(stalled)}.")
        expansion = expand_item_names(stalled, "stuck", context.today)
        yield Item(spans, DisplayPriority.URGENT, list_named_facts(stalled), keys, expansion=expansion)


def _build_week_ahead_notes(context: BriefingContext, focus_keys: set[str]) -> Iterator[Item]:
    upcoming = sorted(
        (item.fact.due_on, shorten_name(item.fact.text, 50))
        for item in context.open_items
        if item.fact.key not in focus_keys and not item.looks_done
        if item.fact.due_on and context.today <= item.fact.due_on < context.today + timedelta(weeks=1)
    )
    if upcoming:
        names = join_with_remainder([f"{due_on:%a}: {text}" for due_on, text in upcoming], _MAX_NAMED_DEADLINES)
        yield Item(build_spans(t"{Strong('Week ahead:')} {names}."), DisplayPriority.HIGH)
