"""`run`, `show`, `open`, `facts` and `prompt`."""

import os
import sys
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal
lazy import traceback
lazy import webbrowser

import msgspec
import typer

from morning.cli import output
from morning.cli.options import JsonOption, NowOption, get_current_time, parse_day, parse_source_names
from morning.core.config import Config
from morning.core.config_file import load_config
from morning.core.errors import MorningError, UsageError, wrap_error
from morning.core.paths import abbreviate_home, get_state_path
lazy from morning.briefing.files import find_page, remove_signature
lazy from morning.briefing.prompt_facts import select_prompt_facts
lazy from morning.briefing.render.document import format_location
lazy from morning.briefing.saved import find_briefing_to_show, load_item_states
lazy from morning.briefing.synthesis import build_model_request
lazy from morning.cli.terminal_briefing import display_briefing
lazy from morning.core.dates import find_dates
lazy from morning.core.facts import BaseEvent, BaseOpenItem, Fact, Meeting
lazy from morning.core.relative_dates import resolve_day
lazy from morning.history.indexing import update_history
lazy from morning.install.access_checks import answer_probe
lazy from morning.items.tables import ItemState
lazy from morning.run.delivery import report_run_failure
lazy from morning.run.dry_run import build_dry_run_analysis_request, build_dry_run_context
lazy from morning.run.lifecycle import RunOutcome, is_backdated, run_backdated_briefing, run_briefing
lazy from morning.run.page import rewrite_page
lazy from morning.run.schedule import RunOptions
lazy from morning.sources.registry import SOURCE_NAMES
lazy from morning.system.files import read_text
lazy from morning.system.log import write_log

app = typer.Typer(rich_markup_mode=None)

SkipOption = Annotated[list[str] | None, typer.Option("--skip", metavar="NAME", help="Leave a source out. Repeatable.")]
DailyOption = Annotated[bool, typer.Option("--daily", help="The daily edition, even on a Monday.")]
WeeklyOption = Annotated[bool, typer.Option("--weekly", help="The weekly review, on any day.")]

_STATUS_MESSAGES = frozendict(
    {
        "written": "Wrote {path}.",
        "degraded": "Wrote {path}, but a model call failed: see Problems.",
        "away": "You seem to be away. Wrote {path} from the facts alone.",
        "preview": "A preview: nothing was written.",
        "already written": "Today's briefing is written: `morning show` reads it, `morning run --force` redoes it.",
        "not due": "No briefing is due now.",
        "in progress": "Another run is in progress.",
    }
)


def _parse_edition(*, daily: bool, weekly: bool) -> Literal["daily", "weekly"] | None:
    if daily and weekly:
        raise UsageError("Choose one of --daily and --weekly.")
    if weekly:
        return "weekly"
    return "daily" if daily else None


def _print_briefing(markdown: str, config: Config, states_by_id: dict[str, ItemState]) -> None:
    if markdown and sys.stdout.isatty():
        display_briefing(markdown, config.workspace_path, states_by_id)
    else:
        print(markdown, end="")


@app.command("run")
def write_briefing(
    force: Annotated[bool, typer.Option("--force", help="Write it again, even if today's is complete.")] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Print it and save nothing. The model is called.")] = False,
    daily: DailyOption = False,
    weekly: WeeklyOption = False,
    no_model: Annotated[bool, typer.Option("--no-model", help="From the facts alone, with no model call.")] = False,
    skip: SkipOption = None,
    now: NowOption = None,
    scheduled: Annotated[bool, typer.Option("--scheduled", help="Only if one is due; then notify.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write today's briefing, unless a complete one exists.

    The sources are git, sessions, notes, news, commands, calendar, github, gitlab, monitor and memory. A skipped source
    catches up in the next run. With a past date, --now only adds a dated file.
    """
    options = RunOptions(
        force=force,
        is_preview=preview,
        use_model=not no_model,
        skipped_sources=parse_source_names(skip),
        is_scheduled=scheduled,
        edition=_parse_edition(daily=daily, weekly=weekly),
    )
    current_time = get_current_time(now)
    try:
        config = load_config()
        if scheduled and os.path.exists(get_state_path("probe")) and answer_probe(config, current_time):
            return
        with output.display_progress(write_to_log=not preview) as report_progress:
            if now and not preview and is_backdated(config, current_time.date(), get_current_time().date()):
                outcome, path = run_backdated_briefing(config, current_time, options, report_progress)
            else:
                outcome = run_briefing(config, current_time, options, report_progress)
                path = config.latest_briefing_path
    except Exception as error:
        if not preview:
            report_run_failure(output.format_error(error), notify=scheduled)
        raise
    if as_json:
        output.print_json({"date": current_time.date(), "path": str(path), **vars(outcome)})
    elif preview or not scheduled:
        _print_briefing(outcome.text, config, {})
    _print_run_status(config, outcome, path)
    is_idle_slot = scheduled and not outcome.text
    if is_idle_slot and outcome.status != "in progress":
        rewrite_page(config, current_time, reads_sources=True, fetches_forges=True)
    is_read_only = preview or path != config.latest_briefing_path or outcome.status == "in progress"
    if not (is_read_only or is_idle_slot or "sessions" in options.skipped_sources):
        _index_history(config, current_time, defers_backlog=not scheduled)  # Nobody waits for a scheduled run.


def _print_run_status(config: Config, outcome: RunOutcome, path: Path) -> None:
    message = _STATUS_MESSAGES[outcome.status]
    if outcome.status == "already written" and path != config.latest_briefing_path:
        message = "{path} exists. With `--force`, another version is written beside it."
    output.print_status(message.format(path=abbreviate_home(path)))
    if outcome.undelivered:
        output.print_status(f"{outcome.undelivered} The next run tries again.")


def _index_history(config: Config, now: datetime, *, defers_backlog: bool) -> None:
    """Update the history once the briefing is printed. A failure does not fail the run, and the next one retries."""
    sys.stdout.flush()
    try:
        with output.display_progress(write_to_log=True) as report_progress:
            update_history(config, now, report_progress, defers_backlog=defers_backlog)
    except Exception as error:
        write_log(traceback.format_exc())
        output.print_status(f"The history was not updated. {output.format_error(error)}")


@app.command("show")
def show_briefing(day_text: Annotated[str | None, typer.Argument(metavar="DATE", hidden=True)] = None) -> None:
    """Read the latest briefing, or an earlier one.

    DATE is 2027-01-05, "Jan 5", a weekday, today or yesterday.
    """
    config, today = load_config(), get_current_time().date()
    day = None
    if day_text:
        matches = find_dates(day_text, today, default_role="created", date_order=config.notes.date_order)
        day = resolve_day(day_text, today, "past") or next((match.date for match in matches), None)
        if not day:
            raise UsageError(f'"{day_text}" is not a date.', "Write it like 2027-01-05, or as a weekday.")
    path = find_briefing_to_show(config, day)
    try:
        file_text = read_text(path)
    except FileNotFoundError:
        raise MorningError(
            f"There is no briefing at {abbreviate_home(path)}.", "`morning run` writes today's."
        ) from None
    except UnicodeError as error:
        raise wrap_error("read", path, error) from error
    states_by_id = load_item_states(config, file_text, today) if sys.stdout.isatty() else {}
    _print_briefing(remove_signature(file_text), config, states_by_id)


@app.command("facts")
def list_facts(
    source: Annotated[
        list[str] | None, typer.Option("--source", metavar="NAME", help="Only this source. Repeatable.")
    ] = None,
    as_json: JsonOption = False,
    now: NowOption = None,
) -> None:
    """List what a run would gather. Changes nothing."""
    config, source_names = load_config(), parse_source_names(source) or SOURCE_NAMES
    with output.display_progress() as report_progress:
        context = build_dry_run_context(config, get_current_time(now), source_names, report_progress)
    problems = [problem.text for problem in context.problems]
    if as_json:
        output.print_json(
            {
                "facts": [_serialize_fact(fact, config.workspace_path) for fact in context.list_facts()],
                "problems": problems,
            }
        )
        return
    rows = [
        (
            fact.id,
            fact.kind,
            str(_get_display_date(fact) or ""),
            ": ".join(dict.fromkeys(filter(None, (fact.project.name, fact.text)))),
        )
        for fact in context.list_facts()
    ]
    output.print_table(("Id", "Kind", "Date", "Fact"), rows + [("", "problem", "", problem) for problem in problems])


def _serialize_fact(fact: Fact, workspace: Path) -> dict[str, object]:
    flattened = {
        "kind": fact.kind,
        "project": fact.project.name,
        "directory": fact.project.directory,
        "location": format_location(fact.location, workspace),
    }
    fields = {name: value for name, value in msgspec.to_builtins(fact).items() if name not in flattened}
    return {"id": fact.id, "source": fact.source} | fields | {name: value for name, value in flattened.items() if value}


def _get_display_date(fact: Fact) -> date | str | None:
    if isinstance(fact, Meeting):
        return fact.starts_at.date() if fact.is_all_day else f"{fact.starts_at:%Y-%m-%d %H:%M}"
    if isinstance(fact, BaseOpenItem):
        return fact.due_on or fact.created_on
    return fact.occurred_on if isinstance(fact, BaseEvent) else None


@app.command("prompt")
def print_prompt(
    daily: DailyOption = False,
    weekly: WeeklyOption = False,
    sessions: Annotated[bool, typer.Option("--sessions", help="The session analysis call instead.")] = False,
    skip: SkipOption = None,
    now: NowOption = None,
) -> None:
    """Print exactly what the briefing call would send."""
    source_names = [name for name in SOURCE_NAMES if name not in parse_source_names(skip)]
    edition = _parse_edition(daily=daily, weekly=weekly)
    with output.display_progress() as report_progress:
        if sessions:
            request = build_dry_run_analysis_request(load_config(), get_current_time(now), report_progress)
        else:
            context = build_dry_run_context(
                load_config(), get_current_time(now), source_names, report_progress, edition
            )
            request = build_model_request(context, select_prompt_facts(context))
    print("--- system prompt ---", request.system_prompt, sep="\n")
    print("--- reply schema ---", msgspec.json.encode(request.schema).decode(), sep="\n")
    print("\n--- message ---", request.message, sep="\n")


@app.command("open")
def open_page(day_text: Annotated[str | None, typer.Argument(metavar="DAY", hidden=True)] = None) -> None:
    """Open the latest briefing, or an earlier one, in the browser.

    DAY is a date, a weekday or yesterday.
    """
    config, now = load_config(), get_current_time()
    day = parse_day(day_text, now.date(), direction="past") if day_text else None
    if not day:
        rewrite_page(config, now, reads_sources=True)
    path = find_page(find_briefing_to_show(config, day))
    if not path.is_file():
        raise MorningError(f"There is no briefing {f'for {day}' if day else 'yet'}.", "`morning run` writes today's.")
    if not webbrowser.open(path.as_uri()):
        raise MorningError(f"No browser could open {abbreviate_home(path)}.", "Set BROWSER, or use `morning show`.")
    suffix = "" if path.suffix == ".html" else ", because that briefing has no page"
    output.print_status(f"Opened {abbreviate_home(path)}{suffix}.")
