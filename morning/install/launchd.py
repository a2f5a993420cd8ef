"""The launchd agent. Its behaviour here comes from Apple's manuals and users' reports; it has not been run on a Mac."""

import os
import time
from pathlib import Path
lazy import plistlib

from morning.core.config import WEEKDAY_NAMES
from morning.core.errors import MorningError
from morning.core.paths import abbreviate_home
from morning.install.job import InstalledJob, Job
from morning.system.files import create_file, read_bytes
lazy from morning.install.steps import Step, build_command_step, build_remove_step, build_write_step, run_system_command

LABEL = "local.morning.briefing"

_PLIST_NAME = f"{LABEL}.plist"
_EXIT_TIMEOUT_SECONDS = 20
_BOOTSTRAP_DELAYS_SECONDS = (0, 0.5, 1, 2)  # `bootstrap` fails for a short time after `bootout`.


class LaunchdScheduler:
    name = "launchd"

    def render_files(self, job: Job) -> dict[str, bytes]:
        # An omitted key is a wildcard. launchd numbers Monday as 1, and accepts 7 for Sunday.
        is_daily = len(job.weekdays) == len(WEEKDAY_NAMES)
        days = [{}] if is_daily else [{"Weekday": weekday + 1} for weekday in job.weekdays]
        agent = {
            "Label": LABEL,
            "ProgramArguments": job.argv,
            "EnvironmentVariables": job.environment,
            "StartCalendarInterval": [
                day | {"Hour": start.hour, "Minute": start.minute} for day in days for start in job.start_times
            ],
            "RunAtLoad": True,  # launchd skips a start time that passes while the Mac is off. This runs at login.
            "StandardOutPath": job.log_path,
            "StandardErrorPath": job.log_path,
            "ExitTimeOut": _EXIT_TIMEOUT_SECONDS,
            "MaterializeDatalessFiles": True,  # Required to read notes that iCloud has evicted.
            "Umask": 0o077,
        }
        return {_PLIST_NAME: plistlib.dumps(agent)}

    def plan_install(self, job: Job) -> list[Step]:
        load_hint = "The job did not load. Log out and in, and install again."
        return [
            # If launchd cannot open the log, the job fails with no diagnostic.
            Step(f"Create {abbreviate_home(job.log_path)}", lambda: create_file(Path(job.log_path), "")),
            build_write_step(_get_plist_path(), self.render_files(job)[_PLIST_NAME]),
            build_command_step("launchctl", "bootout", _get_service_target()),
            build_command_step("launchctl", "enable", _get_service_target()),
            Step(f"Run launchctl bootstrap {_get_domain()} {abbreviate_home(_get_plist_path())}", _bootstrap_agent),
            build_command_step("launchctl", "print", _get_service_target(), failure_hint=load_hint),
        ]

    def plan_uninstall(self) -> list[Step]:
        return [build_command_step("launchctl", "bootout", _get_service_target()), build_remove_step(_get_plist_path())]

    def read_installed_job(self) -> InstalledJob | None:
        if not _get_plist_path().exists():
            return None
        try:
            agent = plistlib.loads(read_bytes(_get_plist_path()))
            return InstalledJob(agent["ProgramArguments"], agent["EnvironmentVariables"])
        except Exception:  # plistlib's errors have no common base class.
            return InstalledJob([""], {})

    def has_same_schedule(self, job: Job) -> bool:
        return read_bytes(_get_plist_path()) == self.render_files(job)[_PLIST_NAME]

    def is_job_loaded(self) -> bool:
        return not run_system_command("launchctl", "print", _get_service_target()).error

    def start_job(self) -> bool:
        """Start the job immediately. Return whether launchd accepted the request."""
        return not run_system_command("launchctl", "kickstart", _get_service_target()).error


def _get_plist_path() -> Path:
    return Path.home() / "Library/LaunchAgents" / _PLIST_NAME


def _get_domain() -> str:
    return f"gui/{os.getuid()}"


def _get_service_target() -> str:
    return f"{_get_domain()}/{LABEL}"


def _bootstrap_agent() -> None:
    for delay in _BOOTSTRAP_DELAYS_SECONDS:
        time.sleep(delay)
        if not (error := run_system_command("launchctl", "bootstrap", _get_domain(), str(_get_plist_path())).error):
            return
    raise MorningError(f"`launchctl bootstrap` failed: {error}", "Install from a desktop session, not over SSH.")
