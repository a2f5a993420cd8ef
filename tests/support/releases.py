"""Runs the code of a released commit, so that an upgrade test starts from state that the release really wrote."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

FORMAT_1_COMMIT = "674bfcf857c0c9d3ccef7f5df0150d20d4074f47"
FORMAT_2_COMMIT = "469e8019ec4f87c5f5fdb7061c35965e257b1b73"


def extract_release(commit, directory):
    result = subprocess.run(["git", "-C", str(Path(__file__).parents[2]), "archive", commit], capture_output=True)
    if result.returncode:
        pytest.skip(f"needs commit {commit[:7]}, which is not in this clone: run `git fetch --unshallow`")
    with tarfile.open(fileobj=io.BytesIO(result.stdout)) as archive:
        archive.extractall(directory)
    return directory


def run_patched_cli(user, patch, *arguments, now, expected_exit_code=0, **env):
    script = f"import os\n{patch}\nfrom morning.__main__ import main\nmain()"
    result = subprocess.run(
        [sys.executable, "-P", "-c", script, *arguments],
        env=user.env | env | {"REFERENCE_TIME": now},
        cwd="/",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == expected_exit_code, f"{result.stdout}\n{result.stderr}\n{user.read_log()}"
    return result
