"""The Memory section: applied edits, edits that wait for review, and stale entries."""

from collections.abc import Iterator
from pathlib import Path

from morning.briefing.context import BriefingContext
from morning.briefing.render.document import (
    Code,
    DisplayPriority,
    Item,
    Section,
    Spans,
    build_count_note,
    build_spans,
    join_spans,
    shorten_name,
    shorten_sentence,
    shorten_text,
)
from morning.core.facts import StaleMemoryEntry
from morning.core.locations import FileLocation
from morning.core.source_records import MemoryEdit
from morning.core.text import compute_key, format_count
from morning.privacy.sanitization import sanitize_prose

_MAX_LISTED_EDITS = 6
_MAX_LISTED_PROPOSALS = 2
_MAX_LISTED_STALE_ENTRIES = 4
_LIST_COMMAND = Code("morning memory list")
_FIRST_DAY_NOTICE = (
    "Today, memory edits are only proposed. From tomorrow safe ones apply by themselves; to turn that off, set ",
    Code('memory.apply = "review"'),
    ".",
)


def build_memory_section(context: BriefingContext) -> Section:
    items, notes = list(_build_applied_items(context)), []
    if context.mode.is_first and "memory" in context.source_names and context.config.memory.apply == "auto":
        notes.append(Item(_FIRST_DAY_NOTICE, DisplayPriority.REQUIRED))
    # A proposal is shown in full once, and after that only counted.
    waiting = {compute_key("review", edit.key): edit for edit in context.memory_edits if edit.state == "waiting"}
    listed_keys = [key for key in waiting if key not in context.shown_dates][:_MAX_LISTED_PROPOSALS]
    items += [_build_proposal_item(waiting[key], key) for key in listed_keys]
    if unlisted := [_build_proposal_item(edit, key) for key, edit in waiting.items() if key not in listed_keys]:
        count = format_count(len(unlisted), "more edit" if listed_keys else "edit")
        notes.append(build_count_note(f"{count} to review", _LIST_COMMAND.text, unlisted, DisplayPriority.HIGH))
    max_items = min(len(items), _MAX_LISTED_EDITS) + _MAX_LISTED_STALE_ENTRIES
    return Section(
        "Memory",
        [*items, *_build_stale_items(context)],
        max_items,
        notes=notes,
        format_overflow=_format_overflow,
        noun="memory line",
    )


def _build_proposal_item(edit: MemoryEdit, notice_key: str) -> Item:
    text = f"To review in {_describe_edit(edit)} ({shorten_name(edit.guard_failure, 200)})."
    return Item(build_spans(t"{text} {Code(f'morning memory accept {edit.id}')}"), notice_keys=[notice_key])


def _build_applied_items(context: BriefingContext) -> Iterator[Item]:
    for edit in context.memory_edits:
        if edit.state == "applied" and edit.is_automatic and edit.key not in context.shown_dates:
            spans = build_spans(t"Applied in {_describe_edit(edit)}. {Code(f'morning memory undo {edit.id}')}")
            yield Item(spans, DisplayPriority.URGENT, notice_keys=[edit.key])


def _build_stale_items(context: BriefingContext) -> Iterator[Item]:
    for entry in context.get_snapshots(StaleMemoryEntry):
        if isinstance(entry.location, FileLocation) and not context.was_shown_this_week(entry.key):
            position = f"{Path(entry.location.path).name}:{entry.location.line}"
            text = f"{entry.project.name}, {position} {shorten_sentence(entry.text, 200)}"
            yield Item((text,), DisplayPriority.LOW, [entry], [entry.key])


def _describe_edit(edit: MemoryEdit) -> str:
    old_line, new_line = (
        shorten_text(sanitize_prose(line).removeprefix("- "), 160) for line in (edit.old_line, edit.new_line)
    )
    if old_line and new_line:
        change = f"“{old_line}” → “{new_line}”"
    else:
        change = f"add “{new_line}”" if new_line else f"remove “{old_line}”"
    return f"{sanitize_prose(Path(edit.project_directory).name)}, {sanitize_prose(Path(edit.path).name)}: {change}"


def _format_overflow(hidden_items: list[Item]) -> Spans:
    stale_count = sum(bool(item.facts) for item in hidden_items)
    edit_count = len(hidden_items) - stale_count
    edits = build_spans(t"{edit_count} more applied or waiting: {_LIST_COMMAND}.") if edit_count else ()
    stale = build_spans(t"{stale_count} more stale: {Code('morning facts --source memory')}.") if stale_count else ()
    return join_spans(" ", [edits, stale])
