"""Time the git source on many idle repositories, and on one large repository."""

from dataclasses import replace

import inputs
from inputs import DAY, HOUR, NOW
from jobs import build_cli_job, build_peer_jobs, build_single_source_job, create_previous_day_state, create_user
from measure import MAX_MEBIBYTES, get_child_cpu_seconds, measure_medians, print_ratio


def benchmark_git():
    """Measure the CPU time of the git source: a run with it alone, minus the same run with no repository."""

    def measure_git_seconds(user, initial_state, *peer_jobs):
        with create_user() as empty_user:
            startup_state = initial_state and create_previous_day_state(empty_user)
            startup_job = build_single_source_job(empty_user, "git", "Good Morning", startup_state)
            jobs = (build_single_source_job(user, "git", "commits", initial_state), startup_job, *peer_jobs)
            cpu_jobs = [replace(job, read_clock=get_child_cpu_seconds) for job in jobs]
            total_time, startup_time, *peer_times = measure_medians(*cpu_jobs, round_count=3)
        print(f"  CPU time of the whole run: {total_time:.3f} s")
        return total_time - startup_time, *peer_times

    with create_user() as user:
        for index in range(50):
            age = 2 * HOUR if index % 10 == 5 else (2 + index) * DAY
            inputs.generate_repository(user, f"project{index}", 300, NOW - age, 5 * HOUR)
        state = create_previous_day_state(user)
        for label, initial_state in (("no state", None), ("next day", state)):
            durations = measure_git_seconds(user, initial_state, build_peer_jobs(user)[1])
            print_ratio(f"45 of 50 repositories idle, {label} / git-standup", *durations, 1)
    with create_user() as user:
        repository = inputs.generate_repository(user, "big", 100_000, NOW - HOUR, 600)
        inputs.generate_branches(user, repository, branch_count=2000, recent_count=200)
        print_ratio("100,000 commits and 2,000 branches / target", *measure_git_seconds(user, None), 1.4, 1)


def generate_worktrees(user, branch_count, worktree_count):
    """Create one repository with `branch_count` branches, a tenth of them recent, and `worktree_count` worktrees."""
    repository = inputs.generate_repository(user, "big", 5000, NOW - HOUR, 600)
    inputs.generate_branches(user, repository, branch_count=branch_count, recent_count=branch_count // 10)
    options = ("--sort=-committerdate", "--format=%(refname:short)")
    names = [name for name in user.run_git(repository, "branch", *options).split() if name != "main"]
    for index, name in enumerate(names[:worktree_count]):
        user.run_git(repository, "worktree", "add", user.home / f"worktrees/{index}", name)


def benchmark_branches():
    """Compare 2,000 branches and 30 worktrees with a tenth of each."""
    with create_user() as large_user, create_user() as small_user:
        generate_worktrees(large_user, 2000, 30)
        generate_worktrees(small_user, 200, 3)
        users = (large_user, small_user)
        jobs = [build_single_source_job(user, "git", "commits") for user in users]
        print_ratio("run, 2,000 branches and 30 worktrees / a tenth", *measure_medians(*jobs, round_count=3), 10)
        print_ratio("Largest process / target", jobs[0].measure_peak_mebibytes(aggregate=max), MAX_MEBIBYTES, 1, "MiB")
        jobs = [build_cli_job(user, "now", expected_texts=["big"]) for user in users]
        print_ratio("now, the same / a tenth", *measure_medians(*jobs, round_count=3), 10)
