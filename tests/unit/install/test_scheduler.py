from datetime import time
from pathlib import Path

import pytest

from morning.install.job import Job
from morning.install.launchd import LaunchdScheduler
from morning.install.systemd import SystemdScheduler

EXAMPLE_JOB = Job(
    ["/home/you/.local/share/morning/bin/python", "-P", "-m", "morning", "run", "--scheduled"],
    {"PATH": "/home/you/.local/bin:/usr/local/bin:/usr/bin:/bin", "HOME": "/home/you", "USER": "you"},
    list(range(7)),
    [time(hour) for hour in (7, 8, 10, 13, 17)],
    3072,
    "/home/you/Library/Logs/morning/launchd.log",
)


def render_example_files():
    for directory_name, scheduler in (("launchd", LaunchdScheduler()), ("systemd", SystemdScheduler())):
        home_prefix = b"/Users/" if directory_name == "launchd" else b"/home/"
        for file_name, content in scheduler.render_files(EXAMPLE_JOB).items():
            yield Path(__file__).parents[3] / directory_name / file_name, content.replace(b"/home/", home_prefix)


@pytest.mark.parametrize("path, expected_content", list(render_example_files()), ids=["plist", "service", "timer"])
def test_example_scheduler_files_match_rendered_output(path, expected_content):
    assert path.read_bytes() == expected_content
