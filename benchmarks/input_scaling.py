"""Time commands and parsers on inputs and state of increasing size."""

import gc
import json
import shutil
import time
from datetime import UTC, datetime

import inputs
from aging import generate_aged_state
from feeds import serve_feeds
from inputs import DAY, HOUR, NOW
from jobs import (
    MORNING_EXECUTABLE,
    build_briefing_job,
    build_cli_job,
    build_full_briefing_job,
    create_previous_day_state,
    create_user,
    run_untimed,
)
from measure import Job, get_child_cpu_seconds, measure_medians, print_ratio
lazy from parsers import CASES


def benchmark_aged_state():
    with create_user() as user, serve_feeds(user, 5):
        inputs.generate_workload(user, 5, 30)
        new_state = create_previous_day_state(user)
        aged_state = create_previous_day_state(user, generate_aged_state(user, day_count=5 * 365))
        jobs = [build_full_briefing_job(user, state) for state in (aged_state, new_state)]
        print_ratio("Five years of state / new installation", *measure_medians(*jobs, round_count=15), 1.1)
        print(f"  Database size after five years: {(aged_state / 'state.db').stat().st_size / 1e6:.1f} MB")


def benchmark_large_inputs():
    input_generators = {
        "small": lambda user: None,
        "100,000 commits": lambda user: inputs.generate_repository(user, "big", 100_000, NOW - HOUR, 600),
        "500 MB transcript": lambda user: inputs.generate_transcript(user, user.home, 500_000_000, NOW - HOUR),
        "5,000 entries": lambda user: None,
        "10,000 lines": lambda user: user.write_terrain(inputs.generate_notes(10_000)),
    }
    expected_text_by_command = {
        "show": "Good",
        "status": "written",
        "loops": "\t",
        "facts": "\t",
        "doctor": "config",
        "--help": "run",
    }
    print(f"{'Seconds, and ratio to small':36}", *(f"{name:>13}" for name in ("run", *expected_text_by_command)))
    baselines = []
    for name, generate_input in input_generators.items():
        with create_user() as user, serve_feeds(user, 1, 5000 if "entries" in name else 20, HOUR / 100):
            generate_input(user)
            briefing_job = build_briefing_job(user, "--no-model", expected_texts=["## News"])
            jobs = [
                build_cli_job(user, command, expected_texts=[text])
                for command, text in expected_text_by_command.items()
            ]
            durations = measure_medians(briefing_job, *jobs, round_count=3)
        baselines = baselines or durations
        cells = [
            f"{duration:7.2f} {duration / baseline:4.1f}x"
            for duration, baseline in zip(durations, baselines, strict=True)
        ]
        print(f"{name:36}", *cells, flush=True)


def benchmark_vault():
    """Print the CPU seconds of each command in turn with a vault of 10,000 notes, and with none."""
    for note_count in (0, 10_000):
        with create_user() as user:
            inputs.generate_vault(user, note_count)
            loop_id = json.loads(run_untimed(user, "loops", "--json"))[0]["id"]
            shutil.rmtree(user.state_directory)
            run_arguments = ("run", "--daily", "--force", "--no-model")
            print(f"{note_count:,} notes")
            for label, day_offset, arguments in (
                ("first run", 0, run_arguments),
                ("second run", 0, run_arguments),
                ("next day's run", 1, run_arguments),
                ("loops after it", 1, ("loops",)),
                ("unchanged loops", 1, ("loops",)),
                ("done", 1, ("done", loop_id)),
            ):
                user.env["REFERENCE_TIME"] = datetime.fromtimestamp(NOW + day_offset * DAY, UTC).isoformat()
                job = Job([MORNING_EXECUTABLE, *arguments], user.env, bool, read_clock=get_child_cpu_seconds)
                print(f"  {label:20}{job.measure_seconds():6.2f} s", flush=True)
            print(f"  {'state.db':20}{(user.state_directory / 'state.db').stat().st_size / 1e6:6.2f} MB")


def benchmark_parser_scaling():
    def measure_parse_seconds(parse_text, text):
        gc.collect()
        start_time = time.perf_counter()
        parse_text(text)
        return time.perf_counter() - start_time

    gc.set_threshold(200_000)  # The threshold that the CLI sets.
    for name, (parse_text, generate_input) in CASES.items():
        texts = generate_input(16_000), generate_input(2000)
        durations = [[measure_parse_seconds(parse_text, text) for text in texts] for _ in range(5)]
        print_ratio(f"{name}: 8x input / 1x", *map(min, zip(*durations, strict=True)), 12)
