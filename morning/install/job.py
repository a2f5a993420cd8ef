"""The definition of the scheduled job, independent of the scheduler that runs it."""

import os
import sys
from dataclasses import dataclass
from datetime import time

from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.paths import get_launchd_log_path
lazy from morning.install.environment import build_job_environment
lazy from morning.model.call import get_max_call_seconds
lazy from morning.model.executable import build_claude_environment, find_claude
lazy from morning.system.process import CommandSpec
lazy from morning.system.worker_client import run_command_in_worker

_START_OFFSET_HOURS = (0, 1, 3, 6, 10)  # From the configured time. The later starts retry a failed run.
_HOURS_PER_DAY = 24
_TIMEOUT_MARGIN_SECONDS = 300
_LOGIN_CHECK_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Job:
    argv: list[str]
    environment: dict[str, str]
    weekdays: list[int]  # Monday is 0.
    start_times: list[time]
    timeout_seconds: int  # Longer than any run can take.
    log_path: str


@dataclass(frozen=True)
class InstalledJob:
    """The part of a job that is read back from the scheduler's files."""

    argv: list[str]  # [""] if the file is malformed.
    environment: dict[str, str]


def get_morning_command() -> list[str]:
    # The symlink is not resolved, because its target is outside the virtual environment.
    # -P keeps the current directory, which may be a third party's repository, off the import path.
    return [os.path.abspath(sys.executable), "-P", "-m", "morning"]


def build_job(config: Config) -> Job:
    """Return the job for `config`, with this process's interpreter and environment."""
    argv, environment = [*get_morning_command(), "run", "--scheduled"], build_job_environment()
    for value in (*argv, *environment.values()):
        if not value.isprintable():
            raise MorningError(
                f"The value {value!r} contains a control character, which no scheduler accepts.",
                "Remove it from the path or environment variable.",
            )
    hours = (config.run_time.hour + offset for offset in _START_OFFSET_HOURS)
    start_times = [config.run_time.replace(hour=hour) for hour in hours if hour < _HOURS_PER_DAY]
    # A run has three sequential stages that call the model: collection, memory verification and the briefing.
    timeout_seconds = int(3 * (get_max_call_seconds(config.claude) + config.source_timeout) + _TIMEOUT_MARGIN_SECONDS)
    return Job(argv, environment, config.run_weekdays, start_times, timeout_seconds, get_launchd_log_path())


def is_logged_in(config: Config, environment: dict[str, str] | None = None) -> bool:
    """Return whether `claude auth status` succeeds in `environment`, which defaults to this process's."""
    argv = [find_claude(config.claude) or config.claude.command, "auth", "status"]
    spec = CommandSpec(argv, _LOGIN_CHECK_TIMEOUT_SECONDS, cwd="/", env=environment or build_claude_environment())
    return not run_command_in_worker(spec).error
