"""Time the git source on many idle repositories, and on one large repository."""

from dataclasses import replace

import inputs
from inputs import DAY, HOUR, NOW
from jobs import build_peer_jobs, build_single_source_job, create_previous_day_state, create_user
from measure import get_child_cpu_seconds, measure_medians, print_ratio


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
