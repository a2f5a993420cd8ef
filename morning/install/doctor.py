"""Checks the conditions under which the next scheduled run would fail."""

import os
import shlex
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import msgspec
from msgspec import Struct

from morning.core.config import Config
from morning.core.config_file import load_config
from morning.core.errors import MorningError, ProblemCode
from morning.core.paths import abbreviate_home, get_config_path, get_launchd_log_path, get_state_path
from morning.install.claude_code import list_outdated_parts, read_hook_command
from morning.install.environment import SECRET_VARIABLE_HINT, list_differing_variables, list_withheld_variables
from morning.install.job import InstalledJob, build_job, is_logged_in
from morning.install.launchd import LaunchdScheduler
from morning.install.scheduler import Scheduler
from morning.install.steps import run_system_command
from morning.install.vaults import build_vault_notice
from morning.model.executable import MIN_VERSION, find_claude, parse_version
from morning.run.tables import get_runs_since
from morning.sessions.agents.registry import AGENTS, get_agent
from morning.sessions.discovery import has_transcripts
from morning.sources.forges.github.client import find_gh, list_logged_in_hosts
from morning.sources.git.discovery import list_exclusion_problems
from morning.sources.registry import LOCAL_SOURCE_NAMES
from morning.state.database import open_database
from morning.system.desktop import list_installed_notifiers
from morning.system.files import is_lock_held, read_bytes, remove_file, write_files_atomically
lazy from morning.run.dry_run import build_dry_run_context

_INSTALL_HINT = "Run `morning install`."
_RUN_IN_PROGRESS_HINT = "A run is in progress; run `morning doctor` again when it ends."
_PROBE_TIMEOUT_SECONDS = 20
_PROBE_POLL_SECONDS = 0.05
_RUN_HISTORY_PERIOD = timedelta(days=400)
_RUN_GRACE_PERIOD = timedelta(minutes=15)  # A run counts as missed this long after it was due.
_SUCCESS_OUTCOMES = ("written", "degraded", "away")
_READ_FAILURE_CODES = (ProblemCode.PATH_UNREADABLE, ProblemCode.SOURCE_FAILED)


class CheckResult(Struct, frozen=True):
    name: str
    ok: bool
    detail: str  # For a failure, it includes the fix.


def run_checks(now: datetime, scheduler: Scheduler | None) -> Iterator[CheckResult]:
    """Yield each result as it becomes available. An invalid config skips the remaining checks."""
    try:
        config = load_config()
    except MorningError as error:
        yield _report_failure("config", str(error))
        return
    config_path = get_config_path()
    yield _report_success("config", abbreviate_home(config_path) if os.path.exists(config_path) else "defaults")
    yield from (_report_failure("exclude", problem.text) for problem in list_exclusion_problems(config))
    if vault_notice := build_vault_notice(config):
        yield _report_success("notes", vault_notice)
    yield from _check_optional_agents(config)
    yield _check_claude_version(config)
    for name, results in (
        ("schedule", _check_job(config, now, scheduler)),
        ("hook", _check_hook()),
        ("last success", _check_last_success(config, now)),
    ):
        try:
            yield from results
        except MorningError as error:
            yield _report_failure(name, str(error))
    if notifiers := list_installed_notifiers():
        yield _report_success("notifier", notifiers[0])
    else:
        yield _report_failure("notifier", "None found. Install terminal-notifier or notify-send.")


def answer_probe(config: Config, now: datetime) -> bool:
    """Run the access checks inside the scheduled job. Return True if `doctor` started it, so that it must exit."""
    request_path, response_path = _get_probe_paths()
    # An expired request is from a `doctor` that was killed, and must not suppress a briefing.
    is_pending = time.time() - request_path.stat().st_mtime < _PROBE_TIMEOUT_SECONDS
    remove_file(request_path)
    if is_pending:
        write_files_atomically({response_path: msgspec.json.encode(list(_check_access(config, now)))})
    return is_pending


def _report_success(name: str, detail: str) -> CheckResult:
    return CheckResult(name, ok=True, detail=detail)


def _report_failure(name: str, detail: str) -> CheckResult:
    return CheckResult(name, ok=False, detail=detail)


def _check_optional_agents(config: Config) -> Iterator[CheckResult]:
    for name in AGENTS:
        if not (hasattr(config.sessions, name) and has_transcripts(get_agent(name))):
            continue
        if config.sessions.is_agent_enabled(name):
            yield _report_success(name, f"sessions are read (sessions.{name})")
        else:
            hint = f"`{name} = true` under [sessions] reads them and sends excerpts to Claude"
            yield _report_success(name, f"sessions found, but not read; {hint}")


def _check_claude_version(config: Config) -> CheckResult:
    if not (executable := find_claude(config.claude)):
        return _report_failure("claude", "Not found. Install Claude Code, or set claude.command to its full path.")
    version = parse_version(run_system_command(executable, "--version").stdout.decode(errors="replace"))
    version_text = ".".join(map(str, version)) or "An unknown version"
    if version < MIN_VERSION:
        return _report_failure("claude", f"{version_text} cannot be run in isolation. Run `claude update`.")
    return _report_success("claude", version_text)


def _check_job(config: Config, now: datetime, scheduler: Scheduler | None) -> Iterator[CheckResult]:
    if not scheduler:
        yield _report_success("schedule", "none")
        yield from _check_access(config, now)
    elif installed_job := scheduler.read_installed_job():
        yield from _check_installed_job(config, now, scheduler, installed_job)
    else:
        yield _report_failure("schedule", f"Not installed. {_INSTALL_HINT}")
        yield from _check_access(config, now)


def _check_installed_job(
    config: Config, now: datetime, scheduler: Scheduler, job: InstalledJob
) -> Iterator[CheckResult]:
    is_loaded, has_interpreter = scheduler.is_job_loaded(), os.access(job.argv[0], os.X_OK)
    if not is_loaded:
        yield _report_failure("schedule", f"Installed, but {scheduler.name} has not loaded it. {_INSTALL_HINT}")
    elif not scheduler.has_same_schedule(replace(build_job(config), argv=job.argv, environment=job.environment)):
        yield _report_failure("schedule", f"It differs from the time and days in your config. {_INSTALL_HINT}")
    else:
        yield _report_success("schedule", f"{scheduler.name}, next {config.get_next_run_time(now):%a %H:%M}")
    if has_interpreter:
        yield _report_success("interpreter", abbreviate_home(job.argv[0]))
    else:
        yield _report_failure("interpreter", f"{abbreviate_home(job.argv[0])} is gone. {_INSTALL_HINT}")
    yield from _check_environment(job)
    if isinstance(scheduler, LaunchdScheduler) and is_loaded and has_interpreter:
        yield from _probe_launchd_job(scheduler)
    else:
        yield from _check_access(config, now, job.environment)


def _check_environment(job: InstalledJob) -> Iterator[CheckResult]:
    """Compare the environment of `job` with this shell's. Only names are printed, since a value may be a secret."""
    differing_names, withheld_names = list_differing_variables(job.environment), list_withheld_variables()
    if differing_names:
        cause = f"The job and this shell differ in {', '.join(differing_names)}."
        yield _report_failure("environment", f"{cause} Run `morning install` in the shell that has the right values.")
    if withheld_names:
        cause = f"The job lacks {', '.join(withheld_names)}, since secrets are never copied."
        yield _report_failure("environment", f"{cause} {SECRET_VARIABLE_HINT}")
    if not (differing_names or withheld_names):
        yield _report_success("environment", "the same paths, proxy and provider as this shell")


def _check_access(config: Config, now: datetime, environment: dict[str, str] | None = None) -> Iterator[CheckResult]:
    """Check the login in the job's `environment`, and this process's access to the input and output directories."""
    if find_claude(config.claude):
        yield from _check_login(config, environment)
    if config.github.enabled:
        yield _check_github(environment or os.environ)
    problems = build_dry_run_context(config, now, LOCAL_SOURCE_NAMES).problems
    errors = [problem.text for problem in problems if problem.code in _READ_FAILURE_CODES]
    for directory in (config.workspace_path, config.resolve_path(config.archive), Path(get_state_path())):
        ancestor = next(path for path in (directory, *directory.parents) if os.path.exists(path))
        if not (ancestor.is_dir() and os.access(ancestor, os.W_OK)):
            errors.append(f"Cannot write in {abbreviate_home(ancestor)}. Check its owner and permissions.")
    for error in dict.fromkeys(errors):
        yield _report_failure("directories", error)
    if not errors:
        yield _report_success("directories", "reachable")


def _check_github(environment: Mapping[str, str]) -> CheckResult:
    """Report the hosts that `gh` is logged in to. It is optional, so only a login that the job lacks is a failure."""
    if hosts := list_logged_in_hosts(environment):
        return _report_success("github", f"gh has a login for {', '.join(hosts)}")
    if not list_logged_in_hosts():
        step = "run `gh auth login`" if find_gh() else "install gh and run `gh auth login`"
        return _report_success("github", f"off; for pull requests and reviews, {step}")
    if not find_gh(environment):
        return _report_failure("github", f"gh is not on the job's PATH. {_INSTALL_HINT}")
    return _report_failure("github", "A token in your shell does not reach the job. Unset it, and run `gh auth login`.")


def _check_login(config: Config, environment: dict[str, str] | None) -> Iterator[CheckResult]:
    if is_logged_in(config, environment):
        yield _report_success("login", "found; only a real call proves that it is valid")
    else:
        cause = "The job is not logged in; a key in your shell does not reach it."
        yield _report_failure("login", f"{cause} Run `claude`, then /login.")
    if environment and not find_claude(config.claude, environment.get("PATH")):
        yield _report_failure("login", f"claude is not on the job's PATH. {_INSTALL_HINT}")


def _get_probe_paths() -> tuple[Path, Path]:
    """Return the paths of the probe's request and response."""
    return Path(get_state_path("probe")), Path(get_state_path("probe.json"))


def _probe_launchd_job(scheduler: LaunchdScheduler) -> Iterator[CheckResult]:
    """Run the access checks inside the job: macOS grants it other directory and keychain access than a terminal."""
    # launchd starts no second instance of a running job. The job updates the history after it releases the run lock.
    if is_lock_held("run") or is_lock_held("history"):
        yield _report_success("directories", f"Not checked, nor is the login. {_RUN_IN_PROGRESS_HINT}")
        return
    request_path, response_path = _get_probe_paths()
    remove_file(response_path)
    write_files_atomically({request_path: ""})
    if scheduler.start_job():
        deadline = time.monotonic() + _PROBE_TIMEOUT_SECONDS
        while not response_path.exists() and time.monotonic() < deadline:
            time.sleep(_PROBE_POLL_SECONDS)
    remove_file(request_path)
    if not response_path.exists():
        hint = f"Look for a permission dialog, and read {abbreviate_home(get_launchd_log_path())}."
        yield _report_failure("directories", f"The scheduled job did not answer. {hint}")
        return
    yield from msgspec.json.decode(read_bytes(response_path), type=list[CheckResult])
    remove_file(response_path)


def _check_hook() -> Iterator[CheckResult]:
    command_line = read_hook_command()
    if not command_line:
        yield _report_failure("hook", f"Not installed. {_INSTALL_HINT}")
    elif not os.access(shlex.split(command_line)[0], os.X_OK):
        yield _report_failure("hook", f"Its Python is gone. {_INSTALL_HINT}")
    else:
        yield _report_success("hook", "installed")
        if outdated := list_outdated_parts():
            # What is installed still works, so this does not change the exit code.
            yield _report_success("skills", f"Missing or from an older install: {', '.join(outdated)}. {_INSTALL_HINT}")
        else:
            yield _report_success("skills", "installed, with their allow rules")


def _check_last_success(config: Config, now: datetime) -> Iterator[CheckResult]:
    name = "last success"
    if is_lock_held("run"):
        yield _report_success(name, _RUN_IN_PROGRESS_HINT)
        return
    with open_database("read", config) as database:
        runs = get_runs_since(database, now.date() - _RUN_HISTORY_PERIOD, through=now.date())
    if not runs:
        yield _report_success(name, "None yet. Run `morning run`.")
        return
    last_success = next((run for run in reversed(runs) if run.outcome in _SUCCESS_OUTCOMES), None)
    if not last_success:
        yield _report_failure(name, f"None yet. {runs[-1].error} Run `morning run`.")
        return
    start_time = f"{last_success.started_at:%a %Y-%m-%d %H:%M}"
    cause = runs[-1].error or "Run `morning run`, and see `morning status`."
    next_due_at = config.get_next_run_time(last_success.started_at.replace(hour=23, minute=59))
    if next_due_at + _RUN_GRACE_PERIOD < now:
        yield _report_failure(name, f"{start_time}; one has been missed since: {cause}")
    elif last_success.error:
        yield _report_failure(name, f"{start_time}, degraded: {cause}")
    else:
        yield _report_success(name, start_time)
