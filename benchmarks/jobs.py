"""Build the test user, and the jobs of `morning` and its peers, that the benchmarks share."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from pathlib import Path

from inputs import DAY, NOW
from measure import Job
from support.user import EMAIL, User

MORNING_EXECUTABLE = Path(os.environ.get("MORNING_EXECUTABLE") or Path(sys.executable).with_name("morning")).absolute()
PYTHON_EXECUTABLE = MORNING_EXECUTABLE.resolve().with_name("python")  # From the same virtual environment.
PEER_BIN_DIRECTORY = Path(__file__).parents[1] / ".tools/peers/node_modules/.bin"
SOURCES = ("git", "sessions", "notes", "news", "monitor", "memory")  # No benchmark that skips sources has others.
FULL_BRIEFING_TEXTS = ("commits", "session", "## News", "VAT return")


@contextmanager
def create_user():
    with tempfile.TemporaryDirectory() as temporary_directory:
        user = User(Path(os.path.realpath(temporary_directory), "home"))
        # The feed URLs use loopback addresses that `no_proxy` does not cover.
        user.env = {name: value for name, value in user.env.items() if "proxy" not in name}
        user.copy_sample_notes()
        yield user


def run_untimed(user, *arguments):
    """Run MORNING_EXECUTABLE with `arguments` and return its stdout."""
    argv = [MORNING_EXECUTABLE, *arguments]
    return subprocess.run(argv, env=user.env, cwd="/", input="", capture_output=True, text=True, check=True).stdout


def build_cli_job(user, *arguments, expected_texts=(), setup=lambda: None):
    def validate_output(stdout):
        return all(text in stdout for text in expected_texts) and "## Problems" not in stdout

    return Job([MORNING_EXECUTABLE, *arguments], user.env, validate_output, setup)


def build_briefing_job(user, *arguments, expected_texts=(), initial_state=None):
    """Build a `morning run` job that starts from a copy of the directory `initial_state`, or from empty state."""

    def reset_state():
        shutil.rmtree(user.state_directory, ignore_errors=True)
        for path in (*user.workspace.rglob("*Briefing*"), *user.workspace.rglob("*-Claude-Code-Changes.md")):
            path.unlink()
        if initial_state:
            shutil.copytree(initial_state, user.state_directory)
            os.sync()

    return build_cli_job(user, "run", "--daily", *arguments, expected_texts=expected_texts, setup=reset_state)


def build_full_briefing_job(user, initial_state=None):
    return build_briefing_job(user, "--no-model", expected_texts=FULL_BRIEFING_TEXTS, initial_state=initial_state)


def build_single_source_job(user, source, expected_text, initial_state=None):
    skip_flags = [f"--skip={name}" for name in SOURCES if name != source]
    return build_briefing_job(
        user, "--no-model", *skip_flags, expected_texts=[expected_text], initial_state=initial_state
    )


def build_peer_jobs(user, newsboat_cache=None, min_entry_count=100 * 100):
    """Return the jobs for newsboat, git-standup and ccusage, in that order."""
    env = user.env | {"PATH": f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"}
    database_path = user.home / "cache.db"
    config_path = user.write_file("newsboat.conf", "reload-threads 16\n")

    def has_all_entries(_stdout):
        with closing(sqlite3.connect(database_path)) as connection:
            return connection.execute("SELECT count(*) FROM rss_item").fetchone()[0] >= min_entry_count

    def reset_database():
        database_path.unlink(missing_ok=True)
        if newsboat_cache:
            shutil.copy(newsboat_cache, database_path)

    newsboat_argv = ["newsboat", "-C", config_path, "-u", user.home / "urls", "-c", database_path, "-x", "reload"]
    standup_argv = [PEER_BIN_DIRECTORY / "git-standup", "-a", EMAIL, "-d", "1", "-s"]
    start_date = f"{date.fromtimestamp(NOW - DAY):%Y%m%d}"
    ccusage_argv = [PEER_BIN_DIRECTORY / "ccusage", "claude", "session", "--offline", "--json", "--since", start_date]
    return (
        Job(newsboat_argv, env, has_all_entries, reset_database),
        Job(standup_argv, env, lambda stdout: "project45" in stdout, cwd=user.home / "code"),
        Job(ccusage_argv, env, lambda stdout: json.loads(stdout)["sessions"]),
    )


def create_previous_day_state(user, initial_state=None):
    """Run yesterday's briefing and return a copy of the resulting state directory."""
    yesterday = datetime.fromtimestamp(NOW - DAY, UTC).isoformat()
    build_briefing_job(user, "--no-model", "--now", yesterday, initial_state=initial_state).measure_seconds()
    run_untimed(
        user, "run", "--scheduled", "--force", "--daily", "--no-model", "--now", yesterday
    )  # Indexes the backlog.
    return shutil.copytree(user.state_directory, Path(tempfile.mkdtemp(dir=user.home), "state"))
