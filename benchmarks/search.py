"""Compare `morning search` with agsearch and agentsview: `make bench-search`.

agentsview has telemetry and needs a daemon, so this refuses to run unless the only network interface is loopback.
"""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import inputs
import psutil
from jobs import MORNING_EXECUTABLE, build_cli_job, create_user, run_untimed
from measure import Job, get_child_cpu_seconds, measure_medians, print_ratio

PEER_BIN_DIRECTORY = Path(__file__).parents[1] / ".tools/peers/search/bin"
PEER_VARIABLES = {"DO_NOT_TRACK": "1", "AGENTSVIEW_TELEMETRY_ENABLED": "0"}
SESSION_COUNT = 500
TRANSCRIPT_BYTES = 400_000
PROJECT_COUNT = 20
RARE_WORD = "quokka"  # In one session.
COMMON_WORD = "deploy"  # In every prompt.
DAEMON_PORT = 8080
DAEMON_TIMEOUT_SECONDS = 60


def generate_sessions(user, session_count, day_count):
    """Write `session_count` transcripts over the last `day_count` days, and return their paths, oldest first."""
    paths = []
    for index in range(session_count):
        ended_at = inputs.NOW - inputs.HOUR - day_count * inputs.DAY * (1 - (index + 1) / session_count)
        prefix = f"{COMMON_WORD} {RARE_WORD} " if index == session_count // 2 else f"{COMMON_WORD} "
        cwd = user.home / f"code/project{index % PROJECT_COUNT}"
        cwd.mkdir(parents=True, exist_ok=True)
        paths.append(inputs.generate_transcript(user, cwd, TRANSCRIPT_BYTES, ended_at, prompt_prefix=prefix))
    return paths


def build_job(user, argv, expected_text, **options):
    return Job(argv, user.env | PEER_VARIABLES, lambda stdout: expected_text in stdout, **options)


def build_search_job(user, word, *arguments, **options):
    return build_job(user, [MORNING_EXECUTABLE, "search", word, *arguments], word, **options)


def get_directory_megabytes(directory):
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file()) / 1e6


@contextmanager
def serve_agentsview(user):
    """Run the agentsview daemon for the duration of the block, and yield its process."""
    options = ["--no-browser", "--no-update-check", "--no-sync", "--port", str(DAEMON_PORT)]
    argv = [PEER_BIN_DIRECTORY / "agentsview", "serve", *options]
    daemon = psutil.Popen(argv, env=user.env | PEER_VARIABLES, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + DAEMON_TIMEOUT_SECONDS
        while not any(connection.status == psutil.CONN_LISTEN for connection in psutil.net_connections()):
            assert time.monotonic() < deadline, f"agentsview did not listen within {DAEMON_TIMEOUT_SECONDS} s"
            time.sleep(0.1)
        yield daemon
    finally:
        processes = [daemon, *daemon.children(recursive=True)]
        for process in processes:
            process.kill()
        psutil.wait_procs(processes)


def benchmark_first_index(user):
    """Compare the CPU time of building each index from nothing, and then their sizes."""
    directories = [user.state_directory, user.home / ".cache/agsearch", user.home / ".agentsview"]
    jobs = [
        build_search_job(user, RARE_WORD),
        build_job(user, [PEER_BIN_DIRECTORY / "agsearch", "-n", RARE_WORD], RARE_WORD),
        build_job(user, [PEER_BIN_DIRECTORY / "agentsview", "sync"], str(SESSION_COUNT)),
    ]
    jobs[2].env |= {"AGENTSVIEW_NO_DAEMON": "1"}
    for job, directory in zip(jobs, directories, strict=True):
        job.setup = lambda directory=directory: shutil.rmtree(directory, ignore_errors=True)
        job.read_clock = get_child_cpu_seconds
    print_ratio("peak memory of the first index / limit", jobs[0].measure_peak_mebibytes(), 150e6 / 2**20, 1, "MiB")
    seconds = [job.measure_seconds() for job in jobs]
    sizes = [get_directory_megabytes(directory) for directory in directories]
    for index, peer in enumerate(("agsearch", "agentsview"), 1):
        print_ratio(f"first index, CPU / {peer}", seconds[0], seconds[index], 0.5)
        print_ratio(f"index size / {peer}", sizes[0], sizes[index], 1, "MB")


def benchmark_queries(user):
    """Compare wall times, since agentsview's daemon does the work of its queries."""
    with serve_agentsview(user) as daemon:
        for word in (RARE_WORD, COMMON_WORD):
            morning_time, agsearch, agentsview = measure_medians(
                build_search_job(user, word),
                build_job(user, [PEER_BIN_DIRECTORY / "agsearch", "-n", word], word),
                build_job(
                    user, [PEER_BIN_DIRECTORY / "agentsview", "session", "search", "--json", "--fts", word], word
                ),
                round_count=3,
            )
            print_ratio(f"query {word} / agsearch", morning_time, agsearch, 0.1)
            print_ratio(f"query {word} / agentsview", morning_time, agentsview)
        daemon_bytes = sum(process.memory_info().rss for process in (daemon, *daemon.children(recursive=True)))
    query_mebibytes = build_search_job(user, COMMON_WORD).measure_peak_mebibytes()
    print_ratio("peak memory of a query / agentsview's daemon", query_mebibytes, daemon_bytes / 2**20, unit="MiB")


def benchmark_tenfold_history(user):
    """Compare CPU times with a history of ten times as many sessions, of which as many still have a transcript."""
    with create_user() as tenfold_user:
        paths = generate_sessions(tenfold_user, 10 * SESSION_COUNT, 280)
        run_untimed(tenfold_user, "search", RARE_WORD)
        for path in paths[:-SESSION_COUNT]:
            path.unlink()
        job_pairs = {}
        for each_user in (tenfold_user, user):
            each_user.write_terrain("## Now\n- Send the invoice\n")
            run_untimed(each_user, "run", "--no-model")
            item_id = json.loads(run_untimed(each_user, "loops", "--json"))[0]["id"]
            jobs = {
                "rare word": build_search_job(each_user, RARE_WORD),
                "common word": build_search_job(each_user, COMMON_WORD),
                "common word in a project": build_search_job(each_user, COMMON_WORD, "--project", "project3"),
                "status": build_cli_job(each_user, "status"),
                "done": build_cli_job(each_user, "done", item_id, expected_texts=["Done"]),
                "hook": build_cli_job(each_user, "hook"),
            }
            for name, job in jobs.items():
                job_pairs.setdefault(name, []).append(replace(job, read_clock=get_child_cpu_seconds))
        medians = {name: measure_medians(*pair) for name, pair in job_pairs.items()}
    for name, pair in medians.items():
        print_ratio(f"{name}, CPU: tenfold history / base", *pair, 2 if "word" in name else None)
    for name in ("rare word", "common word"):
        print_ratio(f"{name} / status, CPU", *measure_medians(job_pairs[name][1], job_pairs["status"][1]), 1.3)


def run_benchmarks():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("A network interface other than loopback exists. Run `make bench-search`, which unshares the network.")
    with create_user() as user:
        generate_sessions(user, SESSION_COUNT, 28)
        print(f"{SESSION_COUNT} transcripts, {get_directory_megabytes(user.claude_directory):.0f} MB", flush=True)
        benchmark_first_index(user)
        benchmark_queries(user)
        benchmark_tenfold_history(user)


if __name__ == "__main__":
    run_benchmarks()
