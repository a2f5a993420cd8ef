"""Time the interactive commands and the hook against their start-up cost."""

import itertools
import json
import shutil

import inputs
from aging import generate_aged_state
from feeds import serve_feeds
from inputs import DAY, HOUR, NOW
from jobs import PYTHON_EXECUTABLE, build_briefing_job, build_cli_job, create_user, run_untimed
from measure import Job, measure_medians, print_ratio

HISTORY_DAY_COUNT = 365
TRANSCRIPT_RETENTION_DAYS = 30  # Claude Code's default.


def benchmark_hook():
    with create_user() as user:
        build_briefing_job(user, "--no-model").measure_seconds()

        def delete_greeting_marker():
            (user.state_directory / "greeted.txt").unlink(missing_ok=True)

        script_job = build_cli_job(user, "hook", expected_texts=["VAT"], setup=delete_greeting_marker)
        module_argv = [PYTHON_EXECUTABLE, "-P", "-m", "morning", "hook"]
        module_job = Job(module_argv, user.env, script_job.validate_output, delete_greeting_marker)
        baseline_job = Job([PYTHON_EXECUTABLE, "-c", "pass"], user.env, lambda stdout: not stdout)
        script_time, module_time, baseline_time = measure_medians(script_job, module_job, baseline_job, round_count=100)
        print_ratio("morning hook / python -c pass", script_time, baseline_time, 2.5)
        print_ratio("python -m morning hook (as installed) / python -c pass", module_time, baseline_time, 2.5)


def benchmark_startup():
    with create_user() as user:
        shutil.rmtree(user.workspace)
        baseline_job = Job([PYTHON_EXECUTABLE, "-c", "pass"], user.env, lambda stdout: not stdout)
        durations = measure_medians(build_cli_job(user, "status", expected_texts=["\n"]), baseline_job, round_count=30)
        print_ratio("status on an empty home / python -c pass", *durations, 7)


def generate_year_of_use(user):
    """Create 50 repositories, a year of state and history with four sessions a day, and today's briefing."""
    inputs.generate_workload(user, 50, 0)
    user.configure(history={"days": HISTORY_DAY_COUNT})
    generate_aged_state(user, HISTORY_DAY_COUNT, daily_day_count=14)
    transcript_paths = [
        inputs.generate_transcript(
            user, user.home / f"code/project{index % 50}", 50_000, NOW - HOUR - index * DAY / 4, "deploy "
        )
        for index in range(4 * HISTORY_DAY_COUNT)
    ]
    run_untimed(user, "search", "deploy")
    for path in transcript_paths[4 * TRANSCRIPT_RETENTION_DAYS :]:
        path.unlink()
    run_untimed(user, "run", "--daily", "--no-model")


def benchmark_commands():
    """Compare each command, after a year of use, with `status` on an empty home."""
    with create_user() as empty_user, create_user() as user, serve_feeds(user, 1):
        shutil.rmtree(empty_user.workspace)
        generate_year_of_use(user)
        item_id = json.loads(run_untimed(user, "loops", "--json"))[0]["id"]
        add_job = build_cli_job(user, "add", "", expected_texts=["invoice"])
        invoice_numbers = itertools.count()

        def reopen_item():
            run_untimed(user, "done", item_id)
            run_untimed(user, "reopen", item_id)

        def set_unique_text():
            add_job.argv[-1] = f"Send invoice {next(invoice_numbers)}"

        add_job.setup = set_unique_text
        # The jobs of a group are interleaved, so one that changes the state has a group of its own.
        job_groups = (
            (1.3, [build_cli_job(user, "search", "deploy", expected_texts=["deploy"])]),
            (1.3, [build_cli_job(user, "show", expected_texts=["Good"])]),
            (2, [build_cli_job(user, name, expected_texts=["project"]) for name in ("loops", "rundown", "standup")]),
            (2, [build_cli_job(user, "done", item_id, expected_texts=["Done"], setup=reopen_item)]),
            (2, [build_cli_job(user, "snooze", item_id, "3", expected_texts=["Snoozed"], setup=reopen_item)]),
            (2, [add_job]),
        )
        for max_ratio, jobs in job_groups:
            status_time, *durations = measure_medians(build_cli_job(empty_user, "status", expected_texts=["\n"]), *jobs)
            for job, duration in zip(jobs, durations, strict=True):
                print_ratio(f"{job.argv[1]} / status on an empty home", duration, status_time, max_ratio)
