"""`doctor`: checks what is installed and when a run last succeeded, and reports the access checks with them."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from morning.core.config import Config
from morning.core.config_file import load_config
from morning.core.errors import MorningError
from morning.core.paths import abbreviate_home, get_claude_path, get_config_path
from morning.install.access_checks import (
    INSTALL_HINT,
    RUN_IN_PROGRESS_HINT,
    CheckResult,
    check_access,
    probe_launchd_job,
    report_failure,
    report_success,
)
from morning.install.claude_code import list_outdated_parts, read_hook_command
from morning.install.environment import SECRET_VARIABLE_HINT, list_differing_variables, list_withheld_variables
from morning.install.job import InstalledJob, build_job
from morning.install.launchd import LaunchdScheduler
from morning.install.scheduler import Scheduler
from morning.install.steps import run_system_command
from morning.install.vaults import build_vault_notice
from morning.model.executable import MIN_VERSION, find_claude, parse_version
from morning.run.tables import get_runs_since
from morning.sessions.agents.registry import AGENTS, get_agent
from morning.sessions.discovery import has_transcripts
from morning.sources.git.discovery import list_exclusion_problems
from morning.state.database import open_database
from morning.system.desktop import list_installed_notifiers
from morning.system.files import is_lock_held

_RUN_HISTORY_PERIOD = timedelta(days=400)
_RUN_GRACE_PERIOD = timedelta(minutes=15)  # A run counts as missed this long after it was due.
_SUCCESS_OUTCOMES = ("written", "degraded", "away")


def run_checks(now: datetime, scheduler: Scheduler | None) -> Iterator[CheckResult]:
    """Yield each result as it becomes available. An invalid config skips the remaining checks."""
    try:
        config = load_config()
    except MorningError as error:
        yield report_failure("config", str(error))
        return
    config_path = get_config_path()
    yield report_success("config", abbreviate_home(config_path) if os.path.exists(config_path) else "defaults")
    yield from (report_failure("exclude", problem.text) for problem in list_exclusion_problems(config))
    if vault_notice := build_vault_notice(config):
        yield report_success("notes", vault_notice)
    yield from _check_optional_agents(config)
    yield from _check_unlisted_directories(config)
    yield _check_claude_version(config)
    for name, results in (
        ("schedule", _check_job(config, now, scheduler)),
        ("hook", _check_hook()),
        ("last success", _check_last_success(config, now)),
    ):
        try:
            yield from results
        except MorningError as error:
            yield report_failure(name, str(error))
    if notifiers := list_installed_notifiers():
        yield report_success("notifier", notifiers[0])
    else:
        yield report_failure("notifier", "None found. Install terminal-notifier or notify-send.")


def _check_optional_agents(config: Config) -> Iterator[CheckResult]:
    for name in AGENTS:
        if not (hasattr(config.sessions, name) and has_transcripts(config, get_agent(name))):
            continue
        if config.sessions.is_agent_enabled(name):
            yield report_success(name, f"sessions are read (sessions.{name})")
        else:
            hint = f"`{name} = true` under [sessions] reads them and sends excerpts to Claude"
            yield report_success(name, f"sessions found, but not read; {hint}")


def _check_unlisted_directories(config: Config) -> Iterator[CheckResult]:
    """Mention each config directory of Claude Code, under a usual name, whose sessions are not read."""
    listed = set(map(os.path.realpath, (get_claude_path(), *config.session_directories)))
    for directory in sorted(*Path.home().glob(pattern) for pattern in (".claude*/", ".config/claude*/")):
        if os.path.realpath(directory) not in listed and any(directory.glob("projects/*/*.jsonl")):
            name = abbreviate_home(directory)
            yield report_success(
                "sessions", f'{name} has sessions that are not read; add "{name}" to sessions.directories'
            )


def _check_claude_version(config: Config) -> CheckResult:
    if not (executable := find_claude(config.claude)):
        return report_failure("claude", "Not found. Install Claude Code, or set claude.command to its full path.")
    version = parse_version(run_system_command(executable, "--version").stdout.decode(errors="replace"))
    version_text = ".".join(map(str, version)) or "An unknown version"
    if version < MIN_VERSION:
        return report_failure("claude", f"{version_text} cannot be run in isolation. Run `claude update`.")
    return report_success("claude", version_text)


def _check_job(config: Config, now: datetime, scheduler: Scheduler | None) -> Iterator[CheckResult]:
    if not scheduler:
        yield report_success("schedule", "none")
        yield from check_access(config, now)
    elif installed_job := scheduler.read_installed_job():
        yield from _check_installed_job(config, now, scheduler, installed_job)
    else:
        yield report_failure("schedule", f"Not installed. {INSTALL_HINT}")
        yield from check_access(config, now)


def _check_installed_job(
    config: Config, now: datetime, scheduler: Scheduler, job: InstalledJob
) -> Iterator[CheckResult]:
    is_loaded, has_interpreter = scheduler.is_job_loaded(), os.access(job.argv[0], os.X_OK)
    if not is_loaded:
        yield report_failure("schedule", f"Installed, but {scheduler.name} has not loaded it. {INSTALL_HINT}")
    elif not scheduler.has_same_schedule(replace(build_job(config), argv=job.argv, environment=job.environment)):
        yield report_failure("schedule", f"It differs from the time and days in your config. {INSTALL_HINT}")
    else:
        yield report_success("schedule", f"{scheduler.name}, next {config.get_next_run_time(now):%a %H:%M}")
    if has_interpreter:
        yield report_success("interpreter", abbreviate_home(job.argv[0]))
    else:
        yield report_failure("interpreter", f"{abbreviate_home(job.argv[0])} is gone. {INSTALL_HINT}")
    yield from _check_environment(job)
    if isinstance(scheduler, LaunchdScheduler) and is_loaded and has_interpreter:
        yield from probe_launchd_job(scheduler)
    else:
        yield from check_access(config, now, job.environment)


def _check_environment(job: InstalledJob) -> Iterator[CheckResult]:
    """Compare the environment of `job` with this shell's. Only names are printed, since a value may be a secret."""
    differing_names, withheld_names = list_differing_variables(job.environment), list_withheld_variables()
    if differing_names:
        cause = f"The job and this shell differ in {', '.join(differing_names)}."
        yield report_failure("environment", f"{cause} Run `morning install` in the shell that has the right values.")
    if withheld_names:
        cause = f"The job lacks {', '.join(withheld_names)}, since secrets are never copied."
        yield report_failure("environment", f"{cause} {SECRET_VARIABLE_HINT}")
    if not (differing_names or withheld_names):
        yield report_success("environment", "the same paths, proxy and provider as this shell")


def _check_hook() -> Iterator[CheckResult]:
    command_line = read_hook_command()
    if not command_line:
        yield report_failure("hook", f"Not installed. {INSTALL_HINT}")
    elif not os.access(shlex.split(command_line)[0], os.X_OK):
        yield report_failure("hook", f"Its Python is gone. {INSTALL_HINT}")
    else:
        yield report_success("hook", "installed")
        if outdated := list_outdated_parts():
            # What is installed still works, so this does not change the exit code.
            yield report_success("skills", f"Missing or from an older install: {', '.join(outdated)}. {INSTALL_HINT}")
        else:
            yield report_success("skills", "installed, with their allow rules")


def _check_last_success(config: Config, now: datetime) -> Iterator[CheckResult]:
    name = "last success"
    if is_lock_held("run"):
        yield report_success(name, RUN_IN_PROGRESS_HINT)
        return
    with open_database("read", config) as database:
        runs = get_runs_since(database, now.date() - _RUN_HISTORY_PERIOD, through=now.date())
    if not runs:
        yield report_success(name, "None yet. Run `morning run`.")
        return
    last_success = next((run for run in reversed(runs) if run.outcome in _SUCCESS_OUTCOMES), None)
    if not last_success:
        yield report_failure(name, f"None yet. {runs[-1].error} Run `morning run`.")
        return
    start_time = f"{last_success.started_at:%a %Y-%m-%d %H:%M}"
    cause = runs[-1].error or "Run `morning run`, and see `morning status`."
    next_due_at = config.get_next_run_time(last_success.started_at.replace(hour=23, minute=59))
    if next_due_at + _RUN_GRACE_PERIOD < now:
        yield report_failure(name, f"{start_time}; one has been missed since: {cause}")
    elif last_success.error:
        yield report_failure(name, f"{start_time}, degraded: {cause}")
    else:
        yield report_success(name, start_time)
