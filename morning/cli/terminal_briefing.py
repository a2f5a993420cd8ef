"""Renders a briefing's Markdown in a terminal, with the current state of its checkboxes."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from morning.briefing.render.document import Code, Link, Span, Strong
from morning.cli.terminal_layout import TerminalPage
from morning.hook import find_item_id
from morning.items.tables import ItemState

_BULLET = "• "
_CHECKBOX = re.compile(r"\[([ xX])\] ")


def display_briefing(markdown: str, workspace: Path, states_by_id: Mapping[str, ItemState]) -> None:
    page = _BriefingPage(workspace, states_by_id)
    # With HTML off, a tag that the user typed is shown as text.
    root = SyntaxTreeNode(MarkdownIt("commonmark", {"html": False}).parse(markdown))
    for node in root.children:
        if node.previous_sibling and node.previous_sibling.tag != "h2":
            page.add_blank_line()
        page.add_block(node)
    page.print_lines()


class _BriefingPage(TerminalPage):
    def __init__(self, workspace: Path, states_by_id: Mapping[str, ItemState]) -> None:
        super().__init__(workspace)
        self._states_by_id = states_by_id

    def add_block(self, node: SyntaxTreeNode, prefix: str = "", style: str = "") -> None:
        match node.type:
            case "heading" if node.tag == "h2":
                self.add_heading(_get_plain_text(node))
            case "heading" | "paragraph":
                style = "bold" if node.type == "heading" else style
                for spans in _split_lines(node):
                    self.add_paragraph(spans, prefix=prefix, style=style, repeat_prefix=True)
            case "fence" | "code_block":
                for line in node.content.splitlines():
                    self.add_paragraph((Code(line),), prefix=prefix)
            case "hr":
                self.add_paragraph(("───",), prefix=prefix, style="dim")
            case "list_item":
                self._add_list_item(node, prefix, style)
            case _:
                prefix, style = (f"{prefix}│ ", "italic") if node.type == "blockquote" else (prefix, style)
                for child in node.children:
                    self.add_block(child, prefix, style)

    def _add_list_item(self, node: SyntaxTreeNode, prefix: str, style: str) -> None:
        children, marker = node.children, f"{node.info}. " if node.info else _BULLET
        if children and children[0].type == "paragraph":
            paragraph, *children = children
            source, spans, state = paragraph.children[0].content, tuple(_list_spans(paragraph)), "open"
            if (checkbox := _CHECKBOX.match(source)) and isinstance(spans[0], str):
                item_id = find_item_id(source)
                state = self._states_by_id.get(item_id, "open" if checkbox[1] == " " else "done")
                marker = "[x] " if state == "done" else "[ ] "
                spans = (spans[0].removeprefix(checkbox[0]), *spans[1:], " (snoozed)" if state == "snoozed" else "")
            style = style if state == "open" else "dim"
            self.add_paragraph(
                spans, prefix=prefix + marker, prefix_style="green" if state == "done" else "", style=style
            )
        for child in children:
            self.add_block(child, prefix + " " * len(marker), style)


def _split_lines(node: SyntaxTreeNode) -> list[list[Span]]:
    """Return the spans of each source line, so that a table or a list without markers keeps its rows."""
    lines: list[list[Span]] = [[]]
    for span in _list_spans(node):
        if span == "\n":
            lines.append([])
        else:
            lines[-1].append(span)
    return lines


def _list_spans(node: SyntaxTreeNode) -> Iterator[Span]:
    match node.type:
        case "text":
            yield node.content
        case "softbreak" | "hardbreak":
            yield "\n"
        case "code_inline":
            yield Code(node.content)
        case "link":
            target = str(node.attrs["href"])
            yield Link(_get_plain_text(node), unquote(target) if target.startswith("/") else target)
            if target.startswith("http") and target != _get_plain_text(node):  # Terminal.app ignores hyperlinks.
                yield from (" ", Code(target))
        case _:
            for span in (*_list_spans(child) for child in node.children):
                yield Strong(span) if node.type == "strong" and isinstance(span, str) else span


def _get_plain_text(node: SyntaxTreeNode) -> str:
    return "".join(leaf.content or " " * leaf.type.endswith("break") for leaf in node.walk() if not leaf.children)
