"""Renders a briefing file that has no matching `Document`, such as one that the user edited, in a terminal."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from morning.briefing.render.document import Code, Link, Span, Strong
from morning.cli.terminal_document import BULLET, add_checkbox_line
from morning.cli.terminal_layout import TerminalPage
from morning.items.tables import ItemState

_CHECKBOX = re.compile(r"\[([ xX])\] ")
_ITEM_ID = re.compile(r"\(`(\w{6})`\)")


def display_markdown(text: str, workspace: Path, states_by_id: Mapping[str, ItemState]) -> None:
    page = TerminalPage(workspace)
    # With HTML off, a tag that the user typed is shown as text.
    root = SyntaxTreeNode(MarkdownIt("commonmark", {"html": False}).parse(text))
    for node in root.children:
        if node.previous_sibling and node.previous_sibling.tag != "h2":
            page.add_blank_line()
        _add_block(page, node, "", states_by_id)
    page.print_lines()


def _add_block(page: TerminalPage, node: SyntaxTreeNode, prefix: str, states_by_id: Mapping[str, ItemState]) -> None:
    match node.type:
        case "heading" if node.tag == "h2":
            page.add_heading(_get_plain_text(node))
        case "heading" | "paragraph":
            style = "bold" if node.type == "heading" else ""
            for spans in _split_lines(node):
                page.add_paragraph(tuple(spans), prefix=prefix, style=style, repeat_prefix=True)
        case "fence" | "code_block":
            for line in node.content.splitlines():
                page.add_paragraph((Code(line),), prefix=prefix)
        case "hr":
            page.add_paragraph(("───",), prefix=prefix, style="dim")
        case "list_item":
            _add_list_item(page, node, prefix, states_by_id)
        case _:
            for child in node.children:
                _add_block(page, child, f"{prefix}│ " if node.type == "blockquote" else prefix, states_by_id)


def _add_list_item(
    page: TerminalPage, node: SyntaxTreeNode, prefix: str, states_by_id: Mapping[str, ItemState]
) -> None:
    children, marker = node.children, f"{node.info}. " if node.info else BULLET
    if children and children[0].type == "paragraph":
        source, spans = children[0].children[0].content, tuple(_list_spans(children[0]))
        children = children[1:]
        if (checkbox := _CHECKBOX.match(source)) and isinstance(spans[0], str):
            marker, item_id = checkbox[0], "".join(_ITEM_ID.findall(source)[-1:])
            state = states_by_id.get(item_id, "open" if checkbox[1] == " " else "done")
            add_checkbox_line(page, (spans[0].removeprefix(marker), *spans[1:]), state, prefix)
        else:
            page.add_paragraph(spans, prefix=prefix + marker)
    for child in children:
        _add_block(page, child, prefix + " " * len(marker), states_by_id)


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
        case _:
            for span in (*_list_spans(child) for child in node.children):
                yield Strong(span) if node.type == "strong" and isinstance(span, str) else span


def _get_plain_text(node: SyntaxTreeNode) -> str:
    return "".join(leaf.content or " " * leaf.type.endswith("break") for leaf in node.walk() if not leaf.children)
