"""Checks the logins and directories that a run needs, in this process or inside the launchd job."""

import os
import time
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from morning.core.config import Config
from morning.core.errors import ProblemCode
from morning.core.paths import abbreviate_home, get_launchd_log_path, get_state_path
from morning.install.job import is_logged_in
from morning.install.launchd import LaunchdScheduler
from morning.model.executable import find_claude
from morning.sources.forges.registry import find_program, get_forge, list_enabled_forges, list_logged_in_hosts
from morning.sources.registry import LOCAL_SOURCE_NAMES
from morning.system.files import is_lock_held, read_bytes, remove_file, write_files_atomically
lazy from morning.run.dry_run import build_dry_run_context

INSTALL_HINT = "Run `morning install`."
RUN_IN_PROGRESS_HINT = "A run is in progress; run `morning doctor` again when it ends."
_PROBE_TIMEOUT_SECONDS = 20
_PROBE_POLL_SECONDS = 0.05
_READ_FAILURE_CODES = (ProblemCode.PATH_UNREADABLE, ProblemCode.SOURCE_FAILED)


class CheckResult(Struct, frozen=True):
    name: str
    ok: bool
    detail: str  # For a failure, it includes the fix.


def report_success(name: str, detail: str) -> CheckResult:
    return CheckResult(name, ok=True, detail=detail)


def report_failure(name: str, detail: str) -> CheckResult:
    return CheckResult(name, ok=False, detail=detail)


def check_access(config: Config, now: datetime, environment: dict[str, str] | None = None) -> Iterator[CheckResult]:
    """Check the login in the job's `environment`, and this process's access to the input and output directories."""
    if find_claude(config.claude):
        yield from _check_login(config, environment)
    for name in list_enabled_forges(config):
        yield _check_forge(name, environment or os.environ)
    problems = build_dry_run_context(config, now, LOCAL_SOURCE_NAMES).problems
    errors = [problem.text for problem in problems if problem.code in _READ_FAILURE_CODES]
    for directory in (config.workspace_path, config.resolve_path(config.archive), Path(get_state_path())):
        ancestor = next(path for path in (directory, *directory.parents) if os.path.exists(path))
        if not (ancestor.is_dir() and os.access(ancestor, os.W_OK)):
            errors.append(f"Cannot write in {abbreviate_home(ancestor)}. Check its owner and permissions.")
    for error in dict.fromkeys(errors):
        yield report_failure("directories", error)
    if not errors:
        yield report_success("directories", "reachable")


def _check_forge(name: str, environment: Mapping[str, str]) -> CheckResult:
    """Report the hosts that have a login. A forge is optional, so only a login that the job lacks is a failure."""
    forge = get_forge(name)
    login_step = f"run `{forge.program} auth login`"
    if hosts := list_logged_in_hosts(name, environment):
        return report_success(name, f"{forge.program} has a login for {', '.join(hosts)}")
    if not list_logged_in_hosts(name):
        step = login_step if find_program(forge) else f"install {forge.program} and {login_step}"
        return report_success(name, f"off; for pull requests and reviews, {step}")
    if not find_program(forge, environment):
        return report_failure(name, f"{forge.program} is not on the job's PATH. {INSTALL_HINT}")
    return report_failure(name, f"A token in your shell does not reach the job. Unset it, and {login_step}.")


def _check_login(config: Config, environment: dict[str, str] | None) -> Iterator[CheckResult]:
    if is_logged_in(config, environment):
        yield report_success("login", "found; only a real call proves that it is valid")
    else:
        cause = "The job is not logged in; a key in your shell does not reach it."
        yield report_failure("login", f"{cause} Run `claude`, then /login.")
    if environment and not find_claude(config.claude, environment.get("PATH")):
        yield report_failure("login", f"claude is not on the job's PATH. {INSTALL_HINT}")


def probe_launchd_job(scheduler: LaunchdScheduler) -> Iterator[CheckResult]:
    """Run the access checks inside the job: macOS grants it other directory and keychain access than a terminal."""
    # launchd starts no second instance of a running job. The job updates the history after it releases the run lock.
    if is_lock_held("run") or is_lock_held("history"):
        yield report_success("directories", f"Not checked, nor is the login. {RUN_IN_PROGRESS_HINT}")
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
        yield report_failure("directories", f"The scheduled job did not answer. {hint}")
        return
    yield from msgspec.json.decode(read_bytes(response_path), type=list[CheckResult])
    remove_file(response_path)


def answer_probe(config: Config, now: datetime) -> bool:
    """Run the access checks inside the scheduled job. Return True if `doctor` started it, so that it must exit."""
    request_path, response_path = _get_probe_paths()
    # An expired request is from a `doctor` that was killed, and must not suppress a briefing.
    is_pending = time.time() - request_path.stat().st_mtime < _PROBE_TIMEOUT_SECONDS
    remove_file(request_path)
    if is_pending:
        write_files_atomically({response_path: msgspec.json.encode(list(check_access(config, now)))})
    return is_pending


def _get_probe_paths() -> tuple[Path, Path]:
    """Return the paths of the probe's request and response."""
    return Path(get_state_path("probe")), Path(get_state_path("probe.json"))
