"""Generates docs/commands.md from each command's `--help`. `make docs` runs it."""

from typer.core import TyperGroup
from typer.main import get_command

from morning.cli.app import app
from support.docs import DOCS_DIRECTORY

_HELP_WIDTH = 100
_HEADER = """# Commands

`make docs` generates this page from `--help`. The [reference](reference.md) has the JSON keys and exit statuses.
"""


def iter_help_sections(command, name, parent_context=None):
    """Yield a Markdown section for `command`, and then one for each of its subcommands."""
    settings = command.context_settings | {"terminal_width": _HELP_WIDTH}
    context = command.context_class(command, info_name=name, parent=parent_context, **settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, TyperGroup):
        for subcommand_name in command.list_commands(context):
            yield from iter_help_sections(command.get_command(context, subcommand_name), subcommand_name, context)


def build_command_reference():
    return "\n".join([_HEADER, *iter_help_sections(get_command(app), "morning")])


if __name__ == "__main__":
    (DOCS_DIRECTORY / "commands.md").write_text(build_command_reference())
