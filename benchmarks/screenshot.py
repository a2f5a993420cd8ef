"""Writes docs/briefing.png, and prints the output that docs/walkthrough.md quotes.

Both come from real commands, with no notes and no model, on invented repositories and sessions.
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
from support.github_api import GitHubAPI, build_node, build_user  # noqa: E402
from support.transcripts import build_answer, build_shell_command, build_tool_call, build_tool_result  # noqa: E402
from support.user import User  # noqa: E402

TODAY = date(2027, 1, 20)
YESTERDAY = TODAY - timedelta(days=1)
REFUND_BRANCH = "pay-412-partial-refunds"
DAILY_COMMIT_COUNTS = {
    "billing": [1, 2, 1, 0, 0, 3, 4, 2, 3, 1, 0, 0, 4, 0],
    "storefront": [3, 1, 2, 0, 0, 1, 0, 2, 0, 2, 0, 0, 1, 0],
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
    repositories = {name: user.create_repository(name, with_remote=True) for name in DAILY_COMMIT_COUNTS}
    for index in range(14):
        day = TODAY - timedelta(days=14 - index)
        if index in (0, 13):
            user.run_without_model(now=f"{day}T07:00")
        for name, counts in DAILY_COMMIT_COUNTS.items():
            for number in range(counts[index]):
                subject = COMMIT_SUBJECTS[(number + len(name) + 1) % len(COMMIT_SUBJECTS)]
                user.create_commit(repositories[name], subject, at=f"{day}T1{number}:00")
            user.run_git(repositories[name], "push")
    return repositories


def write_refund_work(user, repository):
    """Leave a branch with an unpushed commit, an uncommitted file and a failing test."""
    user.run_git(repository, "switch", "-c", REFUND_BRANCH)
    user.create_commit(repository, "Add the refund endpoint", f"{YESTERDAY}T17:00", files={"refunds/api.py": "..."})
    edited_path = user.write_file(repository / "refunds/amounts.py", "...", at=f"{YESTERDAY}T18:40")
    failure = "FAILED tests/test_refunds.py::test_partial_refund - assert 1999 == 2000\n1 failed, 41 passed in 3.2s"
    records = [
        "Support partial refunds",
        build_tool_call("Edit", "edit-1", file_path=str(edited_path)),
        build_tool_result("", "edit-1"),
        *build_shell_command("pytest", failure, is_error=True),
        build_answer("Partial refunds work, but one test is off by a cent."),
    ]
    user.write_session(records, repository, f"{YESTERDAY}T18:40", gitBranch=REFUND_BRANCH)


def write_checkout_work(user, repository):
    """Leave a pushed branch, whose session has a promise."""
    user.run_git(repository, "switch", "-c", "faster-checkout")
    user.create_commit(repository, "Load the cart in one query", f"{YESTERDAY}T14:00")
    user.run_git(repository, "push", "-u", "origin", "faster-checkout")
    records = [
        "Speed up the checkout page",
        build_answer("The cart loads in one query now."),
        "Good. I promised to send the load test numbers by tomorrow.",
        build_answer("Noted."),
    ]
    user.write_session(records, repository, f"{YESTERDAY}T14:00", gitBranch="faster-checkout")


def add_pull_requests(user, github):
    user.configure(github={"repositories": ["acme/*"]})
    (user.bin_directory / "gh").symlink_to(shutil.which("gh"))
    dates = {"createdAt": f"{YESTERDAY}T15:00:00Z", "updatedAt": f"{YESTERDAY}T15:00:00Z"}
    github.nodes["review"] = [build_node("acme/infra#57", "Rotate the signing keys", requested=["sam"], **dates)]
    fields = {"headRefName": "faster-checkout", "author": build_user("sam"), "checks": "SUCCESS", **dates}
    github.nodes["mine"] = [build_node("acme/storefront#88", "Speed up the checkout page", **fields)]


def write_screenshot(user):
    with launch_browser() as browser:
        page = browser.new_page(viewport={"width": 880, "height": 600}, device_scale_factor=1.2)
        page.goto((user.workspace / "Briefing.html").as_uri())
        page.screenshot(path=PROJECT_ROOT / "docs/briefing.png", full_page=True)


def print_command(user, time_of_day, *arguments):
    result = user.run_cli(*arguments, now=f"{TODAY}T{time_of_day}")
    print("$ morning", *arguments)
    print(result.stderr + result.stdout)


def print_walkthrough(user, github, billing):
    """Print the commands of docs/walkthrough.md. Before lunch, the test is fixed and the pull request is approved."""
    print_command(user, "09:00", "show")
    user.install_fake_program("claude", "print('[]' if 'agents' in sys.argv else '')")
    print_command(user, "09:00", "resume", "3")
    records = ["Fix the rounding", *build_shell_command("pytest", "42 passed in 3.1s"), build_answer("All tests pass.")]
    user.write_session(records, billing, f"{TODAY}T10:30", gitBranch=REFUND_BRANCH)
    user.create_commit(billing, "Round refunds to the cent", f"{TODAY}T10:40", files={})
    approval = build_node("acme/storefront#88", reviews={"reviewer": "APPROVED"}, requested=())
    github.nodes["mine"][0] |= {key: approval[key] for key in ("latestOpinionatedReviews", "reviewRequests")}
    print_command(user, "13:30", "now")
    print_command(user, "15:00", "done", "1")
    print_command(user, "17:00", "standup")


def main():
    with tempfile.TemporaryDirectory() as directory:
        user = User(Path(directory).resolve() / "home")
        repositories = create_history(user)
        write_checkout_work(user, repositories["storefront"])
        write_refund_work(user, repositories["billing"])
        write_calendar(user, str(TODAY), MEETINGS)
        with GitHubAPI().serve(user) as github:
            add_pull_requests(user, github)
            for name, repository in repositories.items():
                user.run_git(repository, "remote", "set-url", "origin", f"https://github.com/acme/{name}.git")
            user.run_without_model(now=f"{TODAY}T07:00")
            write_screenshot(user)
            print_walkthrough(user, github, repositories["billing"])


if __name__ == "__main__":
    main()
