"""`standup`."""

from typing import Annotated

import typer

from morning.cli import audience, output
from morning.cli.options import JsonOption, get_current_time, parse_day
from morning.core.config_file import load_config
from morning.core.errors import UsageError
lazy from morning.briefing.standup.assembly import render_plain_text
lazy from morning.commands.standup import build_standup

app = typer.Typer(rich_markup_mode=None)


@app.command("standup")
def print_standup(
    since_text: Annotated[
        str | None, typer.Option("--since", metavar="DAY", help="Start on this day instead of the last working day.")
    ] = None,
    include_personal: Annotated[
        bool, typer.Option("--all", help="Also reminders and included notes, which may be personal.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Print what is done, next and blocked, ready to paste.

    It covers today and the last earlier day with work, and makes no model call or network request. --since reaches
    back at most 45 days.
    """
    now = get_current_time()
    since = None if since_text is None else parse_day(since_text, now.date(), direction="past")
    if since and since > now.date():
        raise UsageError(f"--since {since} is in the future.", "Give today or an earlier day.")
    standup = build_standup(
        load_config(), now, since, include_personal=include_personal, use_safe_titles=audience.is_claude_reading()
    )
    text, problems = render_plain_text(standup.document), audience.format_problems(standup.problems)
    if as_json:
        entries = {"done": standup.done, "next": standup.next, "blocked": standup.blocked}
        output.print_json({"date": now.date(), "since": standup.since, **entries, "text": text, "problems": problems})
        return
    for problem in problems:
        output.print_status(problem)
    print(text, end="")  # Unwrapped and unstyled on a terminal too, so that a copy has the same lines.
