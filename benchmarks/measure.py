"""Measure the wall time and peak memory of subprocesses, and print ratios."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

MAX_MEBIBYTES = 184
ROUND_COUNT = int(os.environ.get("BENCHMARK_ROUNDS") or 7)


@dataclass
class Job:
    argv: list
    env: dict
    validate_output: Callable[[str], object]  # Receives stdout; returns a truthy value if the run succeeded.
    setup: Callable[[], object] = lambda: None
    cwd: object = "/"
    stdin: str = ""
    read_clock: Callable[[], float] = time.perf_counter

    def measure_seconds(self):
        self.setup()
        start_time = self.read_clock()
        result = subprocess.run(self.argv, env=self.env, cwd=self.cwd, input=self.stdin, capture_output=True, text=True)
        duration = self.read_clock() - start_time
        assert self.validate_output(result.stdout), (
            f"output of {self.argv} failed validation:\n{result.stdout[-3000:]}\n{result.stderr}"
        )
        return duration

    def measure_seconds_until_output(self):
        """Return the time until the first byte on stdout. A run prints its briefing, then updates the history."""
        self.setup()
        start_time = time.perf_counter()
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(self.argv, env=self.env, cwd=self.cwd, **options) as process:
            first_character = process.stdout.read(1)
            duration = time.perf_counter() - start_time
            assert self.validate_output(first_character + process.stdout.read())
        return duration

    def measure_peak_mebibytes(self, aggregate=sum):
        """Return the peak of `aggregate` over the PSS of each process in the tree, sampled during three runs."""
        peak_bytes = 0
        for _ in range(3):
            self.setup()
            process = psutil.Popen(
                self.argv, env=self.env, cwd=self.cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            while process.poll() is None:
                with suppress(psutil.Error):
                    peak_bytes = max(peak_bytes, aggregate(map(_get_pss, [process, *process.children(recursive=True)])))
        return peak_bytes / 2**20


def get_child_cpu_seconds():
    """Return the user and system time of all descendants that have exited."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _get_pss(process):
    with suppress(psutil.Error):
        # Between vfork and exec, a child shares its parent's address space, which would be counted twice.
        if process.status() != psutil.STATUS_ZOMBIE and not _shares_parent_memory(process):
            return process.memory_full_info().pss
    return 0


def _shares_parent_memory(process):
    parent = process.parent()
    return parent and process.memory_info() == parent.memory_info()


def measure_medians(*jobs, round_count=ROUND_COUNT):
    """Return each job's median duration after one warm-up round. Jobs are interleaved to spread load noise evenly.

    A job may also be a function that returns a duration.
    """
    measurements = [job.measure_seconds if isinstance(job, Job) else job for job in jobs]
    durations = [[measure() for measure in measurements] for _ in range(round_count + 1)][1:]
    return [statistics.median(column) for column in zip(*durations, strict=True)]


def print_ratio(label, measured, baseline, max_ratio=None, unit="s"):
    ratio = measured / baseline
    status = "" if max_ratio is None else f"{'met' if ratio <= max_ratio else 'MISSED'}: at most {max_ratio}x"
    print(f"{label:54}{measured:8.3f} {unit:4}{baseline:8.3f} {unit:4}{ratio:6.2f}x  {status}", flush=True)
