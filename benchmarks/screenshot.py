"""Writes docs/briefing.png from a real run, with no notes and no model, on invented repositories and sessions.

Usage: .venv/bin/python benchmarks/screenshot.py. It needs chromium, gh, and the schema that `make test` installs.
"""

import shutil
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(PROJECT_ROOT / "tests"))

from support.browser import launch_browser  # noqa: E402
from support.calendars import write_calendar  # noqa: E402
from support.github_api import GitHubAPI, build_node  # noqa: E402
from support.transcripts import build_answer, build_shell_command  # noqa: E402
from support.user import User  # noqa: E402

TODAY = date(2027, 1, 20)
DAILY_COMMIT_COUNTS = {
    "billing": [1, 2, 1, 0, 0, 3, 4, 2, 3, 1, 0, 0, 4, 2],
    "storefront": [3, 1, 2, 0, 0, 1, 0, 2, 0, 2, 0, 0, 1, 1],
    "infra": [0, 0, 1, 0, 0, 0, 1, 0, 0, 3, 1, 0, 0, 0],
}
COMMIT_SUBJECTS = ["Round tax per invoice line", "Retry failed webhooks", "Cache the price list", "Log slow queries"]
MEETINGS = [
    ("0930", "0945", "Stand-up"),
    ("1100", "1200", "Billing design review"),
    ("1600", "1630", "Release planning"),
]


def create_history(user):
    """Create two weeks of commits, with a run on enough days that the last one is an ordinary daily briefing."""
    repositories = {name: user.create_repository(name) for name in DAILY_COMMIT_COUNTS}
    for index in range(14):
        day = TODAY - timedelta(days=14 - index)
        if index in (0, 13):
            user.run_without_model(now=f"{day}T07:00")
        for name, counts in DAILY_COMMIT_COUNTS.items():
            for number in range(counts[index]):
                subject = COMMIT_SUBJECTS[(number + len(name) + 1) % len(COMMIT_SUBJECTS)]
                user.create_commit(repositories[name], subject, at=f"{day}T1{number}:00")
    return repositories


def write_sessions(user, repositories):
    at = f"{TODAY - timedelta(days=1)}T16:00"
    failure = "FAILED tests/test_refunds.py::test_partial_refund - assert 1999 == 2000\n1 failed, 41 passed in 3.2s"
    billing_records = [
        "Support partial refunds",
        *build_shell_command("pytest", failure, is_error=True),
        build_answer("Partial refunds work, but one test is off by a cent."),
    ]
    storefront_records = [
        "Speed up the checkout page",
        build_answer("The price list is cached now."),
        "Good. I promised Dana the load test numbers by tomorrow.",
        build_answer("Noted."),
    ]
    user.write_session(billing_records, cwd=repositories["billing"], at=at)
    user.write_session(storefront_records, cwd=repositories["storefront"], at=at)


def write_sample_briefing(user):
    repositories = create_history(user)
    write_sessions(user, repositories)
    write_calendar(user, str(TODAY), MEETINGS)
    user.configure(github={"repositories": ["acme/*"]})
    (user.bin_directory / "gh").symlink_to(shutil.which("gh"))
    with GitHubAPI().serve(user) as github:
        dates = {"createdAt": "2027-01-18T12:00:00Z", "updatedAt": "2027-01-19T12:00:00Z"}
        github.nodes["review"] = [build_node("acme/infra#57", "Rotate the signing keys", requested=["sam"], **dates)]
        user.run_without_model(now=f"{TODAY}T07:00")


def main():
    with tempfile.TemporaryDirectory() as directory, launch_browser() as browser:
        user = User(Path(directory).resolve() / "home")
        write_sample_briefing(user)
        page = browser.new_page(viewport={"width": 880, "height": 600}, device_scale_factor=1.2)
        page.goto((user.workspace / "Briefing.html").as_uri())
        page.screenshot(path=PROJECT_ROOT / "docs/briefing.png", full_page=True)


if __name__ == "__main__":
    main()
