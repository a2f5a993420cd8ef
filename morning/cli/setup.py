"""Commands that install morning and report on its state."""

import sys
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Annotated, Literal

import typer

from morning.cli.options import get_current_time
from morning.cli.output import print_labelled, print_line, print_status, print_table
from morning.core.paths import abbreviate_home
lazy from morning.core.config_file import load_config
lazy from morning.core.source_records import ModelCallRecord
lazy from morning.core.text import format_count
lazy from morning.install.doctor import run_checks
lazy from morning.install.installer import (
    build_install_notes,
    create_starter_files,
    list_install_warnings,
    plan_install,
    plan_uninstall,
)
lazy from morning.install.scheduler import find_installed_scheduler, select_scheduler
lazy from morning.install.steps import Step
lazy from morning.install.vaults import build_vault_notice
lazy from morning.run.tables import PHASES, RunRecord, get_runs_since
lazy from morning.state.database import open_database

app = typer.Typer(rich_markup_mode=None)

SchedulerOption = Annotated[
    Literal["launchd", "systemd", "none"] | None,
    typer.Option("--scheduler", case_sensitive=False, help="Override this platform's scheduler."),
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show the steps, and take none.")]

_PURPOSE_LABELS = frozendict(
    {
        "daily": "briefing",
        "weekly": "briefing",
        "sessions": "session analysis",
        "memory-verification": "memory verification",
    }
)
_STATUS_HISTORY_DAYS = 60
_MAX_STATUS_RUNS = 10
_MAX_STATUS_ERRORS = 3


@app.command("init")
def initialize_workspace() -> None:
    """Create a config and starter notes. Overwrites nothing."""
    for path, was_created in create_starter_files():
        print_line(f"{'Created' if was_created else 'Kept'} {abbreviate_home(path)}")
    print_line("Add your tasks to these notes, then try `morning run --preview`.")
    if vault_notice := build_vault_notice(load_config()):
        print_line(vault_notice)


@app.command("install")
def install_integrations(scheduler_name: SchedulerOption = None, *, dry_run: DryRunOption = False) -> None:
    """Add the daily job, the hook and the skills."""
    config, scheduler = load_config(), select_scheduler(scheduler_name)
    _execute_steps(plan_install(config, scheduler), dry_run=dry_run)
    if scheduler and not dry_run:
        print_line(f"Due at {config.run_time:%H:%M}. If today's is due and not yet written, it is made now.")
    print()
    for note in build_install_notes(config):
        print_line(note)
    if warnings := list_install_warnings(config, scheduler):
        print()
        print_line("Needs your attention:", "bold yellow")
        for warning in warnings:
            print_line(f"- {warning}")


@app.command("uninstall")
def uninstall_integrations(scheduler_name: SchedulerOption = None, *, dry_run: DryRunOption = False) -> None:
    """Remove what install added. Your data stays."""
    steps = plan_uninstall(scheduler_name)
    _execute_steps(steps, dry_run=dry_run)
    print_line("Your briefings, notes, config and state are kept." if steps else "Nothing was installed.")


@app.command("status")
def show_status() -> None:
    """Show recent runs, their cost, and the next run."""
    config, now = load_config(), get_current_time()
    with open_database("read", config) as database:
        runs = get_runs_since(database, now.date() - timedelta(days=_STATUS_HISTORY_DAYS), through=now.date())
    _print_runs(runs[-_MAX_STATUS_RUNS:])
    print_line(_format_monthly_usage(runs, now))
    if find_installed_scheduler():
        print_line(f"Next run: {config.get_next_run_time(now):%a %b %d %H:%M}.")
    else:
        print_line("Next run: not scheduled; see `morning install`.")


@app.command("doctor")
def diagnose_installation(scheduler_name: SchedulerOption = None) -> None:
    """Find out why a run would fail, and how to fix it.

    The exit status is 1 if any check fails.
    """
    has_failure = False
    for result in run_checks(get_current_time(), select_scheduler(scheduler_name)):
        verdict, style = ("ok", "green") if result.ok else ("FAIL", "red")
        print_labelled(f"{verdict:4} {result.name:12}", result.detail, style)
        has_failure |= not result.ok
    if has_failure:
        raise typer.Exit(1)


def _execute_steps(steps: list[Step], *, dry_run: bool) -> None:
    for step in steps:
        print_line(step.description)
        if dry_run:
            for detail in step.details:
                print_line(f"  {detail}")
        else:
            step.execute()
    if dry_run:
        print_status("A dry run: nothing was changed.")


def _print_runs(runs: list[RunRecord]) -> None:
    if not runs:
        print_line(f"No runs in the last {_STATUS_HISTORY_DAYS} days. `morning run` writes a briefing now.")
        return
    phase_labels = _arrange_durations([f"{phase.capitalize()} (s)" for phase in PHASES])
    columns = ("Started", "Outcome", *phase_labels, "Tokens in/out", "Cached", "Cost")
    print_table(columns, [_format_run_row(run) for run in runs], header_in_pipe=True)
    for run in [run for run in runs if run.error][-_MAX_STATUS_ERRORS:]:
        print_line(f"{run.started_at:%b %d %H:%M}: {run.error}", "yellow")


def _arrange_durations(cells: list[str]) -> list[str]:
    """Give each phase a column on a terminal. In a pipe they share one, so that later columns keep their index."""
    return cells if sys.stdout.isatty() else [" ".join(cells)]


def _format_run_row(run: RunRecord) -> tuple[str, ...]:
    calls = run.model_calls
    return (
        f"{run.started_at:%b %d %H:%M}",
        run.outcome,
        *_arrange_durations(
            [f"{run.phase_seconds[phase]:.1f}" if phase in run.phase_seconds else "-" for phase in PHASES]
        ),
        f"{sum(call.input_tokens for call in calls)}/{sum(call.output_tokens for call in calls)}",
        str(sum(call.cached_tokens for call in calls)),
        _format_cost(calls),
    )


def _format_cost(calls: list[ModelCallRecord], unknown_text: str = "unknown") -> str:
    cost_usd = round(sum(call.cost_usd for call in calls), 2)
    if not any(call.has_timed_out for call in calls):
        return f"${cost_usd:.2f}"
    return f"over ${cost_usd:.2f}" if cost_usd else unknown_text


def _format_monthly_usage(runs: list[RunRecord], now: datetime) -> str:
    """Return the call count and cost of those `runs` that started in the month of `now`."""
    monthly_runs = [run for run in runs if (run.started_at.year, run.started_at.month) == (now.year, now.month)]
    calls = [call for run in monthly_runs for call in run.model_calls]
    call_count = format_count(sum(1 for call in calls if call.input_tokens or call.has_timed_out), "model call")
    total_cost = _format_cost(calls, unknown_text="an unknown amount")
    sentences = [f"{now:%B}: {call_count}, {total_cost} at list price, which subscribers do not pay."]
    if timeout_count := sum(call.has_timed_out for call in calls):
        sentences.append(f"The cost of {format_count(timeout_count, 'call')} that timed out is unknown.")
    calls_by_label = defaultdict(list)
    for call in calls:
        calls_by_label[_PURPOSE_LABELS.get(call.purpose, call.purpose)].append(call)
    if shares := [f"{label} {_format_cost(label_calls)}" for label, label_calls in calls_by_label.items()]:
        sentences.append(f"By call: {', '.join(shares)}.")
    return " ".join(sentences)
