"""`add`, `loops`, `done`, `dismiss`, `snooze`, `reopen` and `resume`."""

import re
import sys
from datetime import date, timedelta
from typing import Annotated
lazy import webbrowser

import typer
from msgspec import Struct

from morning.cli import audience, output
from morning.cli.options import JsonOption, get_current_time, parse_day
from morning.core.config_file import load_config
from morning.core.errors import MorningError, UsageError
from morning.core.facts import ForgeItem
from morning.core.locations import UrlLocation
from morning.core.paths import abbreviate_home
from morning.items.overrides import get_completion_quote
lazy from morning.briefing.context import BriefingContext
lazy from morning.briefing.render.document import Code, Link, format_location
lazy from morning.cli.terminal_layout import TerminalPage
lazy from morning.commands.add import add_reminder
lazy from morning.commands.item_states import change_item_states
lazy from morning.commands.resume import find_resume_target
lazy from morning.core.facts import BaseOpenItem, NoteItem, SessionItem, get_item_url
lazy from morning.core.time import format_date, format_due_date
lazy from morning.items.merging import OpenItem
lazy from morning.run.refresh import build_current_context
lazy from morning.sessions.resume import resume_session

app = typer.Typer(rich_markup_mode=None)

_MAX_SNOOZE_DAYS = 3650

IdArgument = Annotated[str, typer.Argument(metavar="ID", hidden=True)]
IdsArgument = Annotated[list[str], typer.Argument(metavar="ID", hidden=True)]


class LoopRow(Struct):
    """The fields are the keys of `loops --json`."""

    id: str
    text: str
    kind: str
    project: str
    state: str
    age_days: int
    due: date | None
    back: str
    category: str  # Empty unless it is from a session, as are the next two.
    quote: str
    reason: str  # What closed it, or why it looks done.
    url: str  # Of its pull request or issue, if any.
    title: str  # Likewise.
    steps: list[str]  # Always empty, since each step is a loop of its own. It is a documented key.
    scheduled: date | None
    starts: date | None


def build_loop_row(context: BriefingContext, item: OpenItem) -> LoopRow:
    fact, state = item.fact, "stuck" if item.is_stalled else item.state
    location = format_location(fact.location, context.config.workspace_path)
    return LoopRow(
        fact.id,
        fact.text,
        fact.kind,
        fact.project.name,
        state,
        (context.today - item.opened_on).days,
        fact.due_on,
        location,
        fact.category if isinstance(fact, SessionItem) else "",
        fact.quote if isinstance(fact, SessionItem) else "",
        _get_reason(item),
        get_item_url(fact),
        fact.title if isinstance(fact, ForgeItem) else "",
        [],
        fact.scheduled_on if isinstance(fact, NoteItem) else None,
        fact.starts_on if isinstance(fact, NoteItem) else None,
    )


def _get_reason(item: OpenItem) -> str:
    if item.state == "open" and item.looks_done:
        return f"looks done: {get_completion_quote(item.fact)}"
    return item.override.reason if item.override and item.state in ("settled", "expired") else ""


def _describe_loop(row: LoopRow, qualifier: str) -> str:
    labels = [
        f"{name} {day}" for name, day in (("due", row.due), ("scheduled", row.scheduled), ("starts", row.starts)) if day
    ]
    # The good-morning skill runs this command through a pipe, and a title can be third-party text.
    labels += [f"“{row.title}”"] if row.title and sys.stdout.isatty() else []
    labels += [row.url] if row.url not in ("", row.back) else []
    if row.kind == "waiting":
        labels.append("waiting")
    if row.category in ("deferred", "follow_up"):
        labels.append(row.category.replace("_", "-"))
    if row.state != "open":
        labels.append(f"{row.state}: {row.reason}" if row.reason else row.state)
    elif row.reason:
        labels.append(row.reason)
    return row.text + qualifier + (f" ({', '.join(labels)})" if labels else "")


@app.command("loops")
def list_loops(
    as_json: JsonOption = False,
    include_closed: Annotated[bool, typer.Option("--all", help="Also those that are closed or snoozed.")] = False,
    project: Annotated[str | None, typer.Option("--project", metavar="NAME", help="Only this project.")] = None,
) -> None:
    """List what you have left open."""
    context = build_current_context(load_config(), get_current_time(), marks_shown=True)
    items = audience.filter_items(context.open_items + (context.closed_items if include_closed else []))
    if project is not None:
        items = [item for item in items if item.fact.project.matches_name(project)]
    rows = [build_loop_row(context, item) for item in items]
    for problem in audience.format_problems(context.problems):
        output.print_status(problem)
    if as_json:
        output.print_json(rows)
    elif not rows:
        output.print_status("Nothing is open." if project is None else _describe_empty_project(context, project))
    elif sys.stdout.isatty():
        _display_loops(context, items)
    else:
        lines = [
            (row.id, f"{row.age_days}d", _describe_loop(row, item.qualifier), row.back)
            for row, item in zip(rows, items, strict=True)
        ]
        output.print_table((), lines)


def _display_loops(context: BriefingContext, items: list[OpenItem]) -> None:
    """Print `items` under their projects. Each project is placed by its first item, which is the most urgent."""
    items_by_project: dict[str, list[OpenItem]] = {}
    for item in items:
        items_by_project.setdefault(item.fact.project.id, []).append(item)
    page = TerminalPage(context.config.workspace_path)
    for group in items_by_project.values():
        page.add_heading(f"{group[0].fact.project.name or 'No project'} ({len(group)})")
        for item in group:
            row = build_loop_row(context, item)
            prefix, description = f"{row.id} {row.age_days:>3}d  ", _describe_loop(row, item.qualifier)
            before, link_text, after = description.partition(row.url) if row.url else (description, "", "")
            page.add_paragraph((before, Link(link_text, row.url), after), prefix=prefix, prefix_style="cyan")
            if row.back:
                page.add_paragraph((Code(row.back),), prefix=" " * len(prefix), style="dim")
    page.print_lines()


def _describe_empty_project(context: BriefingContext, project: str) -> str:
    names = sorted({item.fact.project.name for item in context.open_items} - {""})
    return f'Nothing is open in "{project}".' + (f" Projects with open loops: {', '.join(names)}." if names else "")


@app.command("add")
def add_loop(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", hidden=True)],
    project: Annotated[
        str | None,
        typer.Option("--project", metavar="NAME", help="A name or path. The default is this directory's repository."),
    ] = None,
) -> None:
    """Add a reminder, such as "Send the estimate by Friday".

    It also understands "tomorrow", "next week", "in 3 days", "by end of month", "by the 27th" and "at 4pm".

    Quote TEXT if a word in it starts with a dash, and put -- before it if the first word does.
    """
    now = get_current_time()
    reminder = add_reminder(load_config(), now, " ".join(words), project)
    fact = reminder.fact
    labels = [f"due {format_due_date(fact.due_on, now.date())}" if fact.due_on else "no date"]
    labels += [f"project {fact.project.name}"] if fact.project.name else []
    output.print_line(f"Added {fact.id}: {fact.text} ({'; '.join(labels)})")
    for warning in reminder.warnings:
        output.print_status(warning)


@app.command("done")
def close_loops(item_ids: IdsArgument) -> None:
    """Close loops. Your notes are not edited.

    A workstream is hidden until its next activity, and its loops stay open.
    """
    now = get_current_time()
    for fact in change_item_states(load_config(), now, item_ids, "done", now.date()):
        output.print_line(f"Done: {audience.format_fact_text(fact)}")


@app.command("dismiss")
def dismiss_loops(item_ids: IdsArgument) -> None:
    """Close loops that are wrong. They do not count as work done, and are not found again."""
    now = get_current_time()
    for fact in change_item_states(load_config(), now, item_ids, "dismissed", now.date()):
        output.print_line(f"Dismissed: {audience.format_fact_text(fact)}")


def _parse_snooze_end(text: str, today: date) -> date:
    """Return the date that `text` names, as a number of days or as a day."""
    is_day_count = re.fullmatch(r"\s*[+-]?\d{1,20}\s*", text)
    day_count = int(text) if is_day_count else (parse_day(text, today, direction="future") - today).days
    if not 1 <= day_count <= _MAX_SNOOZE_DAYS:
        raise UsageError(f'"{text}" is not 1 to {_MAX_SNOOZE_DAYS} days from today.')
    return today + timedelta(days=day_count)


@app.command("snooze")
def snooze_loop(
    item_id: IdArgument, end_words: Annotated[list[str], typer.Argument(metavar="DAYS|DAY", hidden=True)]
) -> None:
    """Hide a loop for some days, or until a weekday or date.

    For example: 7, friday, "Jan 20" or 2027-01-20. A workstream also returns at its next activity.
    """
    now = get_current_time()
    today, ends_on = now.date(), _parse_snooze_end(" ".join(end_words), now.date())
    (fact,) = change_item_states(load_config(), now, [item_id], "snoozed", ends_on)
    output.print_line(f"Snoozed until {format_date(ends_on, today)}: {audience.format_fact_text(fact)}")
    if isinstance(fact, BaseOpenItem) and (due_on := fact.due_on) and today <= due_on < ends_on:
        output.print_status(f"It is due before then, on {format_date(due_on, today)}.")


@app.command("reopen")
def reopen_loops(item_ids: IdsArgument) -> None:
    """Open loops again that were closed or snoozed."""
    now = get_current_time()
    for fact in change_item_states(load_config(), now, item_ids, "open", now.date()):
        output.print_line(f"Open again: {audience.format_fact_text(fact)}")


@app.command("resume")
def resume_loop(
    item_id: Annotated[str | None, typer.Argument(metavar="ID", hidden=True)] = None,
    is_new: Annotated[bool, typer.Option("--new", help="Start a fresh session from the workstream's card.")] = False,
) -> None:
    """Reopen a session, in the worktree that has its branch.

    ID names a workstream, a loop or a search hit. The default is the first focus item that has a session. A review
    request or an issue opens in the browser. If there is no session, or its transcript has expired, a new one starts
    from what is known. If no worktree has the branch, the `git switch` command is printed, and git is not changed.
    """
    config = load_config()
    target = find_resume_target(config, get_current_time(), item_id, is_new=is_new)
    if isinstance(target, UrlLocation):
        if not webbrowser.open(target.url):
            raise MorningError(f"No browser could open {target.url}.", "Set BROWSER.")
        output.print_status(f"Opened {target.url}")
        return
    if target.notice:
        output.print_status(target.notice)
    action = "Starting a new session on" if target.initial_prompt else "Resuming"
    output.print_status(f"{action} “{target.title}” in {abbreviate_home(target.session.directory)}")
    resume_session(config, target.session, target.initial_prompt)
