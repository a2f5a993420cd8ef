"""The typer application, and the conversion of errors to exit codes."""

import sys
from typing import Annotated
lazy import traceback

import typer

from morning import __version__
from morning.cli import briefing, claude_code, completion, feeds, history, items, memory, setup, standup
from morning.cli.audience import add_sandbox_hint
from morning.cli.output import configure_streams, format_error, print_status
from morning.core.errors import MorningError
lazy from morning.system.log import write_log

app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (briefing, items, history, standup, setup, claude_code, memory, feeds, completion):
    app.add_typer(module.app)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"morning {__version__}")
        raise typer.Exit


@app.callback()
def accept_global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """A daily briefing of what you left open in Claude Code sessions, git, GitHub and notes."""


def run_cli() -> None:
    configure_streams()
    try:
        app(prog_name="morning")
    except Exception as error:
        write_log(traceback.format_exc())
        print_status(f"morning: {format_error(add_sandbox_hint(error))}")
        sys.exit(error.exit_code if isinstance(error, MorningError) else 1)
