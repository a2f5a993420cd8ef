"""The interface that launchd and systemd share, and the choice between them."""

import sys
from typing import Protocol

from morning.install.job import InstalledJob, Job
from morning.install.launchd import LaunchdScheduler
from morning.install.systemd import SystemdScheduler
lazy from morning.install.steps import Step


class Scheduler(Protocol):
    name: str

    def render_files(self, job: Job) -> dict[str, bytes]:
        """Return the content of each file that defines `job`, by file name."""

    def plan_install(self, job: Job) -> list[Step]: ...

    def plan_uninstall(self) -> list[Step]: ...

    def read_installed_job(self) -> InstalledJob | None:
        """Return the job in the installed files, or None if there are none."""

    def has_same_schedule(self, job: Job) -> bool:
        """Return whether the installed file that holds the schedule equals the one rendered for `job`."""

    def is_job_loaded(self) -> bool: ...


SCHEDULERS: tuple[Scheduler, ...] = (LaunchdScheduler(), SystemdScheduler())


def find_installed_scheduler() -> Scheduler | None:
    return next((scheduler for scheduler in SCHEDULERS if scheduler.read_installed_job()), None)


def select_scheduler(name: str | None) -> Scheduler | None:
    """Return the scheduler `name`, or None for "none". The default is the installed one, then this platform's."""
    if name:
        return next((scheduler for scheduler in SCHEDULERS if scheduler.name == name), None)
    return find_installed_scheduler() or select_scheduler("launchd" if sys.platform == "darwin" else "systemd")
