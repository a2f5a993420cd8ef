"""The commands that Claude Code calls from the hook and the skills."""

import sys

import typer

from morning import hook
from morning.cli import output
from morning.cli.options import get_current_time
from morning.core.config_file import load_config
from morning.core.paths import abbreviate_home
lazy from morning.commands.rundown import get_rundown
lazy from morning.commands.wrap_up import save_session_report

app = typer.Typer(rich_markup_mode=None)
app.command("hook", help="Greet the day's first Claude Code session.")(hook.run_hook)


@app.command("rundown")
def print_rundown() -> None:
    """Print the briefing for Claude, making it if missing."""
    with output.display_progress(write_to_log=True) as report_progress:
        text = get_rundown(load_config(), get_current_time(), report_progress)
    print(text or "A run is in progress. Try again in a minute.")


@app.command("wrap-up")
def save_report() -> None:
    """Save a session report, read from stdin."""
    text = "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
    output.print_line(f"Saved {abbreviate_home(save_session_report(load_config(), get_current_time().date(), text))}")
