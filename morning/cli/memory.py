"""Commands for reviewing memory edits."""

from typing import Annotated

import typer

from morning.cli.options import get_current_time
from morning.cli.output import print_line
from morning.core.paths import abbreviate_home
lazy from morning.core.config_file import load_config
lazy from morning.core.source_records import MemoryEdit
lazy from morning.memory.edits import REVIEW_PERIOD, accept_edit, list_edits, reject_edit, undo_edit
lazy from morning.state.database import open_database

app = typer.Typer(name="memory", help="Review or undo edits to Claude Code's memory.", rich_markup_mode=None)

EditIdArgument = Annotated[str, typer.Argument(metavar="ID", hidden=True)]


@app.command("list")
def list_memory_edits() -> None:
    """Show what waits for review, and what was applied lately."""
    today = get_current_time().date()
    with open_database("read", load_config()) as database:
        edits = list_edits(database, today)
    for edit in edits:
        if edit.state == "applied" and today < edit.updated_on + REVIEW_PERIOD:
            _print_edit(edit, f"applied {edit.updated_on}")
    waiting_edits = [edit for edit in edits if edit.state == "waiting"]
    for edit in waiting_edits:
        _print_edit(edit, f"waiting: {edit.guard_failure}")
    print_line("Next: `morning memory accept ID` or `reject ID`." if waiting_edits else "Nothing waits for review.")


@app.command("accept")
def accept_memory_edit(edit_id: EditIdArgument) -> None:
    """Apply an edit that is waiting."""
    with open_database("write", load_config()) as database:
        edit = accept_edit(database, get_current_time().date(), edit_id)
    print_line(f"Applied {edit.id} to {abbreviate_home(edit.path)}. `morning memory undo` takes it back.")


@app.command("reject")
def reject_memory_edit(edit_id: EditIdArgument) -> None:
    """Turn an edit down. It is not proposed again."""
    with open_database("write", load_config()) as database:
        edit = reject_edit(database, get_current_time().date(), edit_id)
    print_line(f"Rejected {edit.id}.")


@app.command("undo")
def undo_memory_edit(edit_id: Annotated[str | None, typer.Argument(metavar="ID", hidden=True)] = None) -> None:
    """Take an edit back, keeping what you changed since.

    With no ID, the last one.
    """
    with open_database("write", load_config()) as database:
        edit = undo_edit(database, get_current_time().date(), edit_id)
    print_line(f"Undid {edit.id} in {abbreviate_home(edit.path)}.")


def _print_edit(edit: MemoryEdit, status: str) -> None:
    print_line(f"{edit.id}  {status}", "bold")
    print_line(abbreviate_home(edit.path), "dim")
    for sign, text, style in (("-", edit.old_line, "red"), ("+", edit.new_line, "green")):
        for line in text.splitlines():
            print_line(f"{sign} {line}", style)
    print_line(f"Why: {edit.reason}")
    for quote in edit.evidence:
        print_line(f"  {quote}", "dim")
    print_line("")
