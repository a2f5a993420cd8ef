"""Time `morning now` against `gita ll`, which only lists the git status of each repository."""

import itertools

import inputs
from inputs import DAY, HOUR, NOW
from jobs import PEER_BIN_DIRECTORY, build_cli_job, create_user, run_untimed
from measure import Job, measure_medians, print_ratio

GITA_EXECUTABLE = PEER_BIN_DIRECTORY.parents[1] / "gita/bin/gita"
ACTIVE_COUNT = 5


def generate_repositories(user, count):
    """Create `count` repositories, five of them with commits, a session and an uncommitted file, and a briefing."""
    for index in range(count):
        is_active = index < ACTIVE_COUNT
        age = HOUR if is_active else (20 + index % 200) * DAY
        repository = inputs.generate_repository(user, f"project{index}", 60, NOW - age, 5 * HOUR)
        if is_active:
            inputs.generate_transcript(user, repository, 500_000, NOW - HOUR)
        else:
            (repository / "scratch.txt").unlink()
    run_untimed(user, "run", "--daily", "--no-model")


def benchmark_now():
    with create_user() as user, create_user() as large_user:
        generate_repositories(user, 50)
        generate_repositories(large_user, 500)
        gita_env = user.env | {"PATH": "/usr/bin:/bin"}
        Job([GITA_EXECUTABLE, "add", *(user.home / "code").iterdir()], gita_env, bool).measure_seconds()
        gita_job = Job([GITA_EXECUTABLE, "ll"], gita_env, lambda stdout: "project49" in stdout)
        commit_numbers = itertools.count()

        def create_commit():
            user.run_git(user.home / "code/project0", "commit", "--allow-empty", "-m", f"Step {next(commit_numbers)}")

        jobs = [build_cli_job(other, "now", expected_texts=["project4"]) for other in (user, large_user)]
        jobs.append(build_cli_job(user, "now", expected_texts=["project4"], setup=create_commit))
        gita_time, small_time, large_time, changed_time = measure_medians(gita_job, *jobs)
        print_ratio("now, 50 repositories / gita ll", small_time, gita_time, 0.5)
        print_ratio("now after a commit / gita ll", changed_time, gita_time, 0.5)
        print_ratio("now, 500 repositories / 50", large_time, small_time, 1.3)
