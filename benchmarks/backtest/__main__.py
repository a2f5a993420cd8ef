"""The command line: `python3 -m backtest run REPLAYS.toml ...` and `python3 -m backtest list OWNER/NAME ...`."""

import argparse
import json
import re
import shutil
import sys
import tomllib
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import backtest
from backtest.git import run_git
from backtest.history import load_history
from backtest.machine import Machine, write_file
from backtest.scoring import BASELINES, DayScore, Entry, find_continued_work, is_active_day, score_day, summarize_scores
from backtest.sessions import load_sessions

PROJECT_DIRECTORY = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Replay:
    """One [[replay]] table of the TOML file. `developer` is the name of the home directory in the transcripts."""

    name: str
    repository: str
    developer: str
    author_commit: str
    time_zone: str
    first_day: date
    last_day: date

    def list_mornings(self) -> list[datetime]:
        first = datetime.combine(self.first_day, time(7), ZoneInfo(self.time_zone))
        return [first + timedelta(days=offset) for offset in range((self.last_day - self.first_day).days + 1)]


def get_git_directory(options: argparse.Namespace, repository: str) -> Path:
    owner, _, name = repository.partition("/")
    directories = dict(argument.partition("=")[::2] for argument in options.repository)
    directory = directories.get(repository) or options.git_directory.format(owner=owner, name=name)
    if not directory or not Path(directory, "objects").is_dir():
        sys.exit(f"No git directory for {repository} at {directory!r}: pass --repository or --git-directory.")
    return Path(directory).resolve()


def run_morning(options: argparse.Namespace, machine: Machine, now: datetime, directory: Path) -> list[Entry]:
    """Run `morning` at `now`, save its output in `directory` and return its focus."""
    command = [str(options.morning), "run", "--json"]
    if options.claude:
        search_path = f"PYTHONPATH={PROJECT_DIRECTORY / 'benchmarks'}:{PROJECT_DIRECTORY / 'tests'}"
        launcher = ["env", search_path, sys.executable, "-B", "-m", "backtest.model_exchange"]
        command = [*launcher, str(directory), str(options.claude), *command]
    else:
        command.append("--no-model")
    machine.restore_state(now.timestamp())
    write_file(directory / "run.json", output := machine.run_command(command, now))
    write_file(directory / "loops.json", machine.run_command([str(options.morning), "loops", "--all", "--json"], now))
    for name in ("Briefing.md", "Briefing.html"):
        (machine.home / "Briefing" / name).copy_into(directory)
    return [Entry(entry["session_id"], entry["branch"]) for entry in json.loads(output)["focus"]]


def run_replay(options: argparse.Namespace, replay: Replay) -> dict[str, list[DayScore]]:
    """Return the daily scores of `morning`, if --morning is given, and of each baseline."""
    git_directory, home = get_git_directory(options, replay.repository), options.output / replay.name / "home"
    if not (sessions := load_sessions(git_directory, replay.developer)):
        sys.exit(f"{replay.repository} has no Claude Code session with developer = {replay.developer!r}.")
    email = run_git(git_directory, "log", "-1", "--format=%ae", replay.author_commit).strip()
    history, machine, scores = load_history(git_directory, email, sessions), None, defaultdict(list)
    if options.morning:
        shutil.rmtree(home, ignore_errors=True)
        machine = Machine(home, git_directory, replay.repository, history, prune=options.prune)
    for now in replay.list_mornings():
        if not is_active_day(history, now):  # Skipped, as if the machine was powered off.
            continue
        directory = options.output / replay.name / str(now.date())
        directory.mkdir(parents=True, exist_ok=True)
        if machine:
            print(directory, file=sys.stderr)
            entries = run_morning(options, machine, now, directory)
            word_count = len((directory / "Briefing.md").read_text().split())
            scores["morning"].append(score_day(history, now, entries, word_count))
        for name, select_entries in BASELINES.items():
            scores[name].append(score_day(history, now, select_entries(history, now.timestamp())))
        details = {name: asdict(values[-1]) for name, values in scores.items()}
        details["continued work"] = asdict(find_continued_work(history, now))
        write_file(directory / "scores.json", json.dumps(details, indent=2))
    return scores


def run_replays(options: argparse.Namespace) -> None:
    replays = {table["name"]: Replay(**table) for table in tomllib.loads(options.replays.read_text())["replay"]}
    names = options.only or list(replays)
    if invalid_names := [name for name in names if name not in replays or not re.fullmatch(r"\w[\w-]*", name)]:
        sys.exit(f"Unknown or invalid replay names {invalid_names}: {options.replays} defines {list(replays)}.")
    scores = {name: run_replay(options, replays[name]) for name in names}
    scores["total"] = {method: [day for name in names for day in scores[name][method]] for method in scores[names[0]]}
    summaries = {name: {method: summarize_scores(days) for method, days in row.items()} for name, row in scores.items()}
    if options.json:
        print(json.dumps(summaries, indent=2))
        return
    print(f"{'replay':20}{'method':21}", *(f"{column:>9}" for column in summarize_scores([])))
    for name, row in summaries.items():
        for method, summary in row.items():
            print(f"{name:20}{method:21}", *(f"{'-' if value is None else value:>9}" for value in summary.values()))


def list_developers(options: argparse.Namespace) -> None:
    """Print, for each developer, the number of sessions with a human prompt on each UTC date."""
    counts = defaultdict[str, Counter[date]](Counter)
    for session in load_sessions(get_git_directory(options, options.name)):
        timestamps = (record.timestamp for record in session.records if record.is_prompt)
        days = {datetime.fromtimestamp(timestamp, ZoneInfo("UTC")).date() for timestamp in timestamps}
        counts[Path(session.home_directory).name].update(days)
    for developer, day_counts in sorted(counts.items()):
        print(f"{developer}:", *(f"{day}={count}" for day, count in sorted(day_counts.items())))


def resolve_path(argument: str) -> Path:
    return Path(argument).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=backtest.__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    run_parser = commands.add_parser("run", help="run and score replays")
    run_parser.set_defaults(handler=run_replays)
    run_parser.add_argument("replays", type=Path, help="TOML file of [[replay]] tables")
    run_parser.add_argument("--only", action="append", metavar="NAME", help="run only this replay (repeatable)")
    run_parser.add_argument("--output", type=resolve_path, required=True, help="NAME/home in it is deleted and rebuilt")
    run_parser.add_argument("--morning", type=resolve_path, help="executable; if omitted, score only the baselines")
    run_parser.add_argument("--claude", type=resolve_path, help="executable; answer request-N.txt in reply-N.json")
    run_parser.add_argument("--prune", action="store_true", help="delete the remote refs of merged branches")
    run_parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    list_parser = commands.add_parser("list", help="list developers and their sessions per day")
    list_parser.set_defaults(handler=list_developers)
    list_parser.add_argument("name", metavar="OWNER/NAME")
    for command_parser in (run_parser, list_parser):
        command_parser.add_argument("--repository", action="append", default=[], metavar="OWNER/NAME=GIT_DIRECTORY")
        command_parser.add_argument("--git-directory", default="", metavar="PATTERN", help="with {owner} and {name}")
    options = parser.parse_args()
    options.handler(options)


if __name__ == "__main__":
    main()
