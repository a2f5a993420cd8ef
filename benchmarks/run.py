"""Run all benchmarks (`make bench`) or a subset (`make bench ARGS="heavy hook"`).

Requires Linux, and 11 GB of disk space for `tenfold`. BENCHMARK_ROUNDS replaces the default of 7 rounds.

Set MORNING_EXECUTABLE to another checkout's `.venv/bin/morning` to time that version. `linear`, and the state
generation in `years`, `commands` and `models`, always use the `morning` package that this process imports.
"""

import sys

from command_latency import benchmark_commands, benchmark_hook, benchmark_startup
from git_source import benchmark_branches, benchmark_git
from heavy_workload import benchmark_heavy_workload, benchmark_tenfold_workload
from input_scaling import benchmark_aged_state, benchmark_large_inputs, benchmark_parser_scaling, benchmark_vault
from model_calls import benchmark_model_overhead, benchmark_model_paths
from network_latency import benchmark_calendar_latency
from present_state import benchmark_now

BENCHMARKS = {
    "calendar": benchmark_calendar_latency,
    "heavy": benchmark_heavy_workload,
    "git": benchmark_git,
    "branches": benchmark_branches,
    "model": benchmark_model_overhead,
    "models": benchmark_model_paths,
    "startup": benchmark_startup,
    "commands": benchmark_commands,
    "now": benchmark_now,
    "hook": benchmark_hook,
    "years": benchmark_aged_state,
    "shapes": benchmark_large_inputs,
    "vault": benchmark_vault,
    "linear": benchmark_parser_scaling,
    "tenfold": benchmark_tenfold_workload,
}

if __name__ == "__main__":
    for benchmark_name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[benchmark_name]()
