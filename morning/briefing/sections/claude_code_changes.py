"""The Claude Code Changes section, and the full report that it links to."""

from collections import defaultdict
from datetime import date
from pathlib import Path

from morning.briefing.context import BriefingContext
from morning.briefing.files import resolve_archive_path
from morning.briefing.render.document import (
    DisplayPriority,
    Document,
    Item,
    Link,
    Section,
    Spans,
    build_spans,
    shorten_text,
)
from morning.core.config import Config
from morning.core.facts import ClaudeCodeChange, Fact
from morning.core.text import format_count

_MAX_LISTED = 3
_MAX_EXTRA_PICKS = 2  # So that many setup matches do not displace all that the model picked.
_BRIEFING_TEXT_LENGTH = 180
_REPORT_TEXT_LENGTH = 2000


def get_change_report_path(config: Config, day: date) -> Path:
    return resolve_archive_path(config, day, "Claude-Code-Changes")


def _build_change_item(change: ClaudeCodeChange, max_length: int) -> Item:
    origin = shorten_text("; ".join(filter(None, [change.origin, change.relevance])))
    return Item((f"{shorten_text(change.model_summary or change.text, max_length)} ({origin})",), facts=[change])


def _is_notable(change: Fact) -> bool:
    return isinstance(change, ClaudeCodeChange) and bool(
        change.matches_setup or change.is_breaking or change.model_summary
    )


def _rank_notable_changes(changes: list[ClaudeCodeChange]) -> list[ClaudeCodeChange]:
    """Return the changes that match the user's setup, may break things, or were picked by the model, in that order."""
    notable = (change for change in changes if _is_notable(change))
    return sorted(
        notable, key=lambda change: (not change.matches_setup, not change.is_breaking, not change.model_summary)
    )


def build_changes_section(context: BriefingContext) -> Section:
    notable = _rank_notable_changes(context.changes)
    extra_picks = [change for change in notable[_MAX_LISTED:] if change.model_summary]
    listed = notable[:_MAX_LISTED] + extra_picks[:_MAX_EXTRA_PICKS]
    path = get_change_report_path(context.config, context.today)
    report_link = Link(path.name, str(path))  # Absolute, because the briefing is written to two directories.

    def format_overflow(hidden_items: list[Item]) -> Spans:
        hidden = [*item.facts for item in hidden_items]
        count = format_count(len(hidden), "change" if len(hidden) == len(context.changes) else "other change")
        return build_spans(t"{count}, {sum(map(_is_notable, hidden)) or 'none'} notable for your setup: {report_link}.")

    unlisted = [_build_change_item(change, _BRIEFING_TEXT_LENGTH) for change in context.changes if change not in listed]
    items = [_build_change_item(change, _BRIEFING_TEXT_LENGTH) for change in listed]
    return Section(
        "Claude Code Changes",
        items,
        format_overflow=format_overflow,
        hidden_items=unlisted,
        notes=[Item(build_spans(t"In full: {report_link}."), DisplayPriority.HIGH)] if listed and not unlisted else [],
        noun="change",
    )


def build_change_report(changes: list[ClaudeCodeChange], day: date) -> Document:
    highlights = [_build_change_item(change, _REPORT_TEXT_LENGTH) for change in _rank_notable_changes(changes)]
    items_by_origin = defaultdict(list)
    for change in changes:
        items_by_origin[change.origin].append(Item((shorten_text(change.text, _REPORT_TEXT_LENGTH),)))
    sections = [Section(shorten_text(origin), items) for origin, items in items_by_origin.items()]
    return Document(f"Claude Code Changes — {day}", [], [Section("Worth knowing", highlights), *sections])
