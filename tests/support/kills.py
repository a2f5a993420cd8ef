"""Kills the real CLI at a chosen write: an SQL statement, or the rename that replaces a file."""

import shutil
import signal
import subprocess
import sys
from itertools import count

from support.processes import wait_until

# A cache of one page makes SQLite write uncommitted pages to the file, so the next reader must roll back a journal.
_INJECTION_SCRIPT = """
import itertools, os, re, signal, sqlite3, sys
pattern, skip_count = re.compile(sys.argv.pop(1), re.DOTALL), int(sys.argv.pop(1))
connect, match_indexes = sqlite3.connect, itertools.count()
def kill_on_match(operation):
    if pattern.search(operation) and next(match_indexes) == skip_count:
        os.kill(os.getpid(), signal.SIGKILL)
def connect_with_trace(database, **options):
    connection = connect(database, **options)
    if ":memory:" not in database:
        connection.execute("PRAGMA cache_size = 1")
        connection.set_trace_callback(kill_on_match)
    return connection
sqlite3.connect = connect_with_trace
sys.addaudithook(lambda event, paths: event == "os.rename" and kill_on_match(f"replace {paths[1]}"))
from morning.__main__ import main
main()
"""


def run_and_kill(user, pattern, *arguments, now, skip_count=0):
    """Send the command SIGKILL before a write that matches `pattern`, after `skip_count` earlier matches.

    A write is its SQL, or "replace PATH". Return False if the command succeeded without reaching that match.
    """
    command = [sys.executable, "-P", "-c", _INJECTION_SCRIPT, pattern, str(skip_count), *arguments]
    result = subprocess.run(command, env=user.env | {"REFERENCE_TIME": now}, cwd="/", capture_output=True, text=True)
    assert result.returncode in (0, -signal.SIGKILL), result.stderr
    wait_until(lambda: not user.list_processes())
    return result.returncode != 0


def kill_at_each_write(user, *arguments, now):
    """Kill the command before each commit and file replacement in turn, and yield. Each starts from the same files."""
    original_home = shutil.copytree(user.home, user.home.with_name("original"), symlinks=True)
    for skip_count in count():
        if not run_and_kill(user, "^(COMMIT|replace )", *arguments, now=now, skip_count=skip_count):
            assert skip_count, f"{arguments} wrote nothing"
            return
        print(f"Killed with {skip_count=}")
        yield
        shutil.rmtree(user.home)
        shutil.copytree(original_home, user.home, symlinks=True)
