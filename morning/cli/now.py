"""`now`."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from typing import Annotated

import typer

from morning.briefing.context import BriefingContext, reduce_context
from morning.briefing.present import PresentState, build_loop_item, build_present_document, select_present_state
from morning.briefing.render.document import Code, Document, Spans, Strong, format_plain_text, truncate_to_budget
from morning.cli import audience, output
from morning.cli.options import JsonOption, get_current_time
from morning.commands.now import build_full_card, build_present_context
from morning.core.config_file import load_config
from morning.core.errors import UsageError
from morning.core.facts import Fact
from morning.workstreams.assembly import index_workstreams
lazy from morning.briefing.sections.card import build_card_rows
lazy from morning.cli.items import build_loop_row
lazy from morning.cli.terminal_layout import TerminalPage
lazy from morning.workstreams.card import build_card, build_workstream_row

app = typer.Typer(rich_markup_mode=None)

_MIN_SCREEN_ROWS = 24
_ID_INDENT = " " * 8
_LABEL_WIDTH = 14


@dataclass(frozen=True)
class _Line:
    spans: Spans = ()
    prefix: str = ""
    style: str = ""


@app.command("now")
def show_present_state(
    typed_id: Annotated[str | None, typer.Argument(metavar="ID", hidden=True)] = None,
    project: Annotated[str | None, typer.Option("--project", metavar="NAME", help="Only this project.")] = None,
    show_all: Annotated[bool, typer.Option("--all", help="Also idle branches, and more than one screen.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show where your work stands now.

    With an ID, show that workstream's card: its goal, last exchange, edits, test and commits.

    It makes no model call. It rereads what changed, and fetches pull requests if they are over ten minutes old.
    """
    context, fact = build_present_context(load_config(), get_current_time(), typed_id)
    for problem in audience.format_problems(context.problems):
        output.print_status(problem)
    if audience.is_claude_reading():
        context = reduce_context(context)
    if fact:
        _print_card(context, fact, as_json=as_json)
        return
    if project is not None:
        _require_known_project(context, project)
    state = select_present_state(context, project, includes_idle=show_all)
    if as_json:
        _print_state_as_json(context, state)
        return
    document = build_present_document(state, context.now)
    if not show_all:
        truncate_to_budget(document, _fits_screen)
    _print_lines(context, list(_list_document_lines(document)))


def _require_known_project(context: BriefingContext, name: str) -> None:
    projects = {fact.project for fact in (*context.snapshots, *(item.fact for item in context.open_items))}
    if not any(project.matches_name(name) for project in projects):
        names = ", ".join(sorted({workstream.fact.project.name for workstream in context.workstreams}))
        raise UsageError(f'No project is named "{name}".', names and f"Recent projects: {names}.")


def _print_state_as_json(context: BriefingContext, state: PresentState) -> None:
    output.print_json(
        {
            "workstreams": list(map(build_workstream_row, state.workstreams)),
            "due": [build_loop_row(context, item) for item in state.due],
            "reviews": [build_loop_row(context, item) for item in state.reviews],
        }
    )


def _print_card(context: BriefingContext, fact: Fact, *, as_json: bool) -> None:
    """Print the card of the workstream that `fact` is or belongs to. For any other loop, print its line."""
    if workstream := index_workstreams(context.workstreams).get(fact.key):
        card = build_card(workstream) if audience.is_claude_reading() else build_full_card(workstream)
        lines = [_Line((Strong(card.title),)), _Line()]
        for label, row in build_card_rows(card).items():
            lines += [_Line(spans, ("" if index else label).ljust(_LABEL_WIDTH)) for index, spans in enumerate(row)]
        commands = (Code(f"morning resume {card.id}"), ", or with --new for a fresh session.")
        record: object = card
        lines += [_Line(), _Line(commands)]
    elif item := next((item for item in context.open_items if item.fact.key == fact.key), None):
        record = loop = build_loop_row(context, item)
        lines = [_Line(build_loop_item(item, context.now).spans, f"{loop.id}  "), _Line((Code(loop.back),), _ID_INDENT)]
    else:
        raise UsageError(f"{fact.id} is neither a workstream nor an open loop.", "See `morning now`.")
    if as_json:
        output.print_json(record)
    else:
        _print_lines(context, lines)


def _list_document_lines(document: Document) -> Iterator[_Line]:
    yield from map(_Line, document.intro)
    for index, section in enumerate(section for section in document.sections if not section.is_empty):
        yield from [_Line()] if index else []
        yield from [_Line((section.title,), style="bold magenta")] if section.title else []
        for item in section.items:
            yield _Line(item.spans, f"{item.item_id}  ")
            yield from (_Line(detail, _ID_INDENT, "dim") for detail in item.details)
        yield from [_Line(section.overflow, _ID_INDENT, "dim")] if section.overflow else []
        yield from (_Line(note.spans) for note in section.notes)


def _fits_screen(document: Document) -> bool:
    columns, rows = shutil.get_terminal_size((120, _MIN_SCREEN_ROWS))
    texts = (line.prefix + format_plain_text(line.spans) for line in _list_document_lines(document))
    row_totals = accumulate(ceil(len(text) / min(columns, 110)) or 1 for text in texts)
    # It stops at the first line past the screen, because it is called once for each hidden item.
    return all(total < max(rows, _MIN_SCREEN_ROWS) for total in row_totals)


def _print_lines(context: BriefingContext, lines: list[_Line]) -> None:
    if not sys.stdout.isatty():
        for line in lines:
            output.print_line((line.prefix + format_plain_text(line.spans)).rstrip())
        return
    page = TerminalPage(context.config.workspace_path)
    for line in lines:
        page.add_paragraph(line.spans, prefix=line.prefix, prefix_style="cyan", style=line.style)
    page.print_lines()
