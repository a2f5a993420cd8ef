"""Renders a `Document` in a terminal."""

from collections.abc import Mapping
from pathlib import Path

from morning.briefing.render.document import Code, Document, Item, Spans
from morning.cli.terminal_layout import TerminalPage
from morning.items.tables import ItemState

BULLET = "• "


def display_document(document: Document, workspace: Path, states_by_id: Mapping[str, ItemState]) -> None:
    page = TerminalPage(workspace)
    page.add_paragraph((document.title,), style="bold")
    for paragraph in document.intro:
        page.add_blank_line()
        page.add_paragraph(paragraph)
    for section in document.sections:
        if section.is_empty:
            continue
        page.add_heading(section.title)
        if section.intro:
            page.add_paragraph((section.intro,))
        for item in section.items:
            _add_item(page, item, states_by_id.get(item.item_id, "open"))
        for paragraph in filter(None, (section.overflow, *(note.spans for note in section.notes))):
            page.add_paragraph(paragraph)
    page.print_lines()


def add_checkbox_line(page: TerminalPage, spans: Spans, state: ItemState, indent: str = "") -> None:
    page.add_paragraph(
        (*spans, " (snoozed)") if state == "snoozed" else spans,
        prefix=indent + ("[x] " if state == "done" else "[ ] "),
        prefix_style="green" if state == "done" else "",
        style="" if state == "open" else "dim",
    )


def _add_item(page: TerminalPage, item: Item, state: ItemState) -> None:
    spans = (*item.spans, " (", Code(item.item_id), ")") if item.item_id else item.spans
    if item.has_checkbox:
        add_checkbox_line(page, spans, state)
    else:
        page.add_paragraph(spans, prefix=BULLET)
    indent = " " * len("[ ] " if item.has_checkbox else BULLET)
    if item.quote:
        page.add_paragraph((item.quote,), prefix=f"{indent}│ ", style="italic", repeat_prefix=True)
    for detail in item.details:
        page.add_paragraph(detail, prefix=indent, style="" if state == "open" else "dim")
