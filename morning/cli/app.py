"""The typer application, and the conversion of errors to exit codes."""

import sys
from importlib import import_module
from typing import Annotated, Any
lazy import traceback

import typer
from typer.core import TyperGroup
from typer.main import get_group

from morning import __version__
from morning.cli.output import configure_streams, format_error, print_status
from morning.core.errors import MorningError
lazy from morning.cli.audience import add_sandbox_hint
lazy from morning.system.log import write_log

_COMMANDS_BY_HEADING = frozendict(
    {
        "Every day": ("now", "resume", "done", "add", "standup", "show"),
        "Loops": ("loops", "snooze", "dismiss", "reopen"),
        "The briefing": ("run", "open", "memory", "feeds"),
        "History": ("search", "forget"),
        "Setup": ("install", "init", "status", "doctor", "uninstall", "completion"),
        "Plumbing": ("hook", "rundown", "wrap-up", "complete", "facts", "prompt"),
    }
)
_COMMANDS_BY_MODULE = frozendict(
    now=("now",),
    items=("resume", "done", "add", "loops", "snooze", "dismiss", "reopen"),
    briefing=("run", "show", "open", "facts", "prompt"),
    standup=("standup",),
    history=("search", "forget"),
    memory=("memory",),
    feeds=("feeds",),
    setup=("install", "init", "status", "doctor", "uninstall"),
    claude_code=("hook", "rundown", "wrap-up"),
    completion=("completion", "complete"),
)


class _CommandGroup(TyperGroup):
    """Imports only the module of the command that runs, and lists the commands under headings."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [*names for names in _COMMANDS_BY_HEADING.values()]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            modules = [module for module, names in _COMMANDS_BY_MODULE.items() if cmd_name in names]
            for module in modules or _COMMANDS_BY_MODULE:  # For an unknown name, typer suggests a similar one.
                parent = typer.Typer(rich_markup_mode=None)
                parent.add_typer(import_module(f"morning.cli.{module}").app)  # A named one becomes a subgroup.
                self.commands.update(get_group(parent).commands)
        return self.commands.get(cmd_name)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for command in filter(None, (self, self.get_command(ctx, args[0]))):
            for parameter in command.get_params(ctx):
                _skip_needless_validation(parameter)
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in _COMMANDS_BY_HEADING.items():
            rows = [(name.ljust(10), self.get_command(ctx, name).get_short_help_str(66)) for name in names]
            with formatter.section(heading):
                formatter.write_dl(rows)


def _skip_needless_validation(parameter: Any) -> None:
    """typer imports pydantic to validate even plain text or an absent option, which is a third of the start-up time."""
    process_value = parameter.process_value
    is_text = parameter.type_descriptor.annotation in (str, list[str]) and not parameter.callback

    def process_other_value(context: Any, value: Any) -> Any:
        if value is None and not parameter.required:
            return None
        if is_text and value and "".join(value).isprintable():
            return value if isinstance(value, str) else list(value)
        return process_value(context, value)

    parameter.process_value = process_other_value


app = typer.Typer(
    cls=_CommandGroup,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
    """Where your work stands, from Claude Code sessions, git, pull requests and notes.

    With no command, it runs `morning now`.

    A workstream is one branch of one project. A loop is one open item, such as a promise or a review request. An ID is
    the id of either, a unique prefix of three or more characters, or a position in today's focus: `morning done 1`.
    """


def run_cli() -> None:
    configure_streams()
    try:
        app(sys.argv[1:] or ["now"], prog_name="morning")
    except Exception as error:
        write_log(traceback.format_exc())
        print_status(f"morning: {format_error(add_sandbox_hint(error))}")
        sys.exit(error.exit_code if isinstance(error, MorningError) else 1)
