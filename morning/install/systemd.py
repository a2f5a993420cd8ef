"""The systemd user service and timer."""

import re
import shlex
from pathlib import Path

from morning.core.config import WEEKDAY_NAMES
from morning.install.job import InstalledJob, Job
from morning.system.files import read_bytes, read_text
lazy from morning.install.steps import Step, build_command_step, build_remove_step, build_write_step, run_system_command

SERVICE_NAME = "morning.service"
TIMER_NAME = "morning.timer"

_SYSTEMCTL = ("systemctl", "--user")
_ENV_EXECUTABLE = "/usr/bin/env"
_NO_MANAGER_HINT = "Log in to a session with a systemd user manager, or use `--scheduler none` and your own cron."


class SystemdScheduler:
    name = "systemd"

    def render_files(self, job: Job) -> dict[str, bytes]:
        return {SERVICE_NAME: _render_service(job), TIMER_NAME: _render_timer(job)}

    def plan_install(self, job: Job) -> list[Step]:
        return [
            *(build_write_step(_get_unit_path(name), content) for name, content in self.render_files(job).items()),
            build_command_step(*_SYSTEMCTL, "daemon-reload", failure_hint=_NO_MANAGER_HINT),
            build_command_step(*_SYSTEMCTL, "enable", "--now", TIMER_NAME, failure_hint=_NO_MANAGER_HINT),
        ]

    def plan_uninstall(self) -> list[Step]:
        return [
            build_command_step(*_SYSTEMCTL, "disable", "--now", TIMER_NAME),
            build_command_step(*_SYSTEMCTL, "clean", "--what=state", TIMER_NAME),
            *(build_remove_step(_get_unit_path(name)) for name in (SERVICE_NAME, TIMER_NAME)),
            build_command_step(*_SYSTEMCTL, "daemon-reload"),
        ]

    def read_installed_job(self) -> InstalledJob | None:
        if not _get_unit_path(SERVICE_NAME).exists():
            return None
        unit = read_text(_get_unit_path(SERVICE_NAME)).replace("%%", "%")
        command_line = shlex.split(" ".join(re.findall(r"(?m)^ExecStart=(.*)", unit)).replace("$$", "$"))
        assignments = shlex.split(" ".join(re.findall(r"(?m)^Environment=(.*)", unit)))
        argv = [argument for argument in command_line if argument != _ENV_EXECUTABLE] or [""]
        parts = (assignment.partition("=") for assignment in assignments)
        return InstalledJob(argv, {name: value for name, _, value in parts})

    def has_same_schedule(self, job: Job) -> bool:
        timer_path = _get_unit_path(TIMER_NAME)
        return timer_path.exists() and read_bytes(timer_path) == _render_timer(job)

    def is_job_loaded(self) -> bool:
        return not run_system_command(*_SYSTEMCTL, "is-active", "--quiet", TIMER_NAME).error


def _get_unit_path(name: str) -> Path:
    return Path.home() / ".config/systemd/user" / name


def _quote_value(value: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", value).replace("%", "%%") + '"'


def _format_command_line(argv: list[str]) -> str:
    # systemd rejects quotes in the executable's path, and expands "$" in every argument except that one.
    executable, *arguments = [_ENV_EXECUTABLE, *argv] if re.search(r"['\"\\]", argv[0]) else argv
    return " ".join([_quote_value(executable), *(_quote_value(argument).replace("$", "$$") for argument in arguments)])


def _render_service(job: Job) -> bytes:
    return _encode_unit(
        "[Unit]",
        "Description=Morning briefing",
        "",
        "[Service]",
        "Type=oneshot",
        f"ExecStart={_format_command_line(job.argv)}",
        *(f"Environment={_quote_value(f'{name}={value}')}" for name, value in job.environment.items()),
        f"TimeoutStartSec={job.timeout_seconds}",
        "UMask=0077",
        "StandardOutput=journal",
        "StandardError=journal",
        "SyslogIdentifier=morning",
    )


def _render_timer(job: Job) -> bytes:
    days = ",".join(WEEKDAY_NAMES[weekday][:3].title() for weekday in job.weekdays)
    return _encode_unit(
        "[Unit]",
        "Description=Morning briefing, with later slots in case the first fails",
        "",
        "[Timer]",
        *(f"OnCalendar={days} *-*-* {start_time}" for start_time in job.start_times),
        "OnStartupSec=60",
        "Persistent=true",
        "RandomizedDelaySec=60",
        "",
        "[Install]",
        "WantedBy=timers.target",
    )


def _encode_unit(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
