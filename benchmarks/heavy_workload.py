"""Time a run on the heavy workload against the peers, and on ten times that workload."""

import shutil
from dataclasses import replace

import inputs
from feeds import serve_feeds
from inputs import HOUR
from jobs import (
    build_full_briefing_job,
    build_peer_jobs,
    build_single_source_job,
    create_previous_day_state,
    create_user,
    run_untimed,
)
from measure import MAX_MEBIBYTES, measure_medians, print_ratio


def benchmark_heavy_workload():
    with create_user() as user, serve_feeds(user, 100) as feed_server:
        inputs.generate_workload(user, 50, 500)
        cold_job = build_full_briefing_job(user)
        source_jobs = [
            build_single_source_job(user, "news", "## News"),
            build_single_source_job(user, "git", "commits"),
            build_single_source_job(user, "sessions", "session"),
        ]
        cold_time, cold_output_time, *durations = measure_medians(
            cold_job, cold_job.measure_seconds_until_output, *source_jobs, *build_peer_jobs(user)
        )
        source_times, peer_times = durations[:3], durations[3:]
        print_ratio("Heavy workload, empty state / sum of three peers", cold_time, sum(peer_times), 0.4)
        print_ratio("The same, until the briefing is printed", cold_output_time, sum(peer_times), 0.4)
        labels = ("News / newsboat", "Git / git-standup", "Sessions / ccusage")
        for label, source_time, peer_time in zip(labels, source_times, peer_times, strict=True):
            print_ratio(label, source_time, peer_time, 1)
        print_ratio("Peak memory of all processes / target", cold_job.measure_peak_mebibytes(), MAX_MEBIBYTES, 1, "MiB")
        scheduled_job = replace(cold_job, argv=[*cold_job.argv, "--scheduled", "--force", "--json"])
        print_ratio("Scheduled, with the whole backlog / peers", scheduled_job.measure_seconds(), sum(peer_times))
        cold_job.setup()
        prompt_data = run_untimed(user, "prompt").splitlines()[-1]
        print_ratio("Prompt data size / target", len(prompt_data.encode()) / 1000, 24, 1, "KB")

        feed_server.is_next_day.value = False
        state = create_previous_day_state(user)
        build_peer_jobs(user)[0].measure_seconds()
        newsboat_cache = shutil.copy(user.home / "cache.db", user.home / "yesterday.db")
        feed_server.is_next_day.value = True
        warm_job = build_full_briefing_job(user, state)
        total_time, output_time, *peer_times = measure_medians(
            warm_job, warm_job.measure_seconds_until_output, *build_peer_jobs(user, newsboat_cache, 10_040)
        )
        print_ratio("Next day / empty state", total_time, cold_time, 0.5)
        print_ratio("The same, until the briefing is printed", output_time, cold_output_time, 0.5)
        print_ratio("Next day / peers with warm caches", total_time, sum(peer_times), 0.5)
    with create_user() as user, serve_feeds(user, 100, interval=HOUR / 4):
        durations = measure_medians(build_single_source_job(user, "news", "## News"), build_peer_jobs(user)[0])
        print_ratio("News with every entry recent / newsboat", *durations, 1)


def benchmark_tenfold_workload():
    with (
        create_user() as base_user,
        serve_feeds(base_user, 100),
        create_user() as tenfold_user,
        serve_feeds(tenfold_user, 1000),
    ):
        inputs.generate_workload(base_user, 50, 500)
        inputs.generate_workload(tenfold_user, 500, 5000)
        jobs = [build_full_briefing_job(user) for user in (tenfold_user, base_user)]
        print_ratio("Duration, 10x heavy workload / 1x", *measure_medians(*jobs, round_count=3), 10)
        print_ratio("Peak memory, 10x heavy workload / 1x", *(job.measure_peak_mebibytes() for job in jobs), 2, "MiB")
        largest_mebibytes = jobs[0].measure_peak_mebibytes(aggregate=max)
        print_ratio("Largest process, 10x heavy workload / target", largest_mebibytes, MAX_MEBIBYTES, 1, "MiB")
