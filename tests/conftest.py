import os
import shutil
import signal

import pytest
from hypothesis import settings
from support.github_api import SCHEMA_PATH, GitHubAPI
from support.memory import FIRST_SESSION, INDEX_TEXT, PROJECT_DIRECTORY, SECOND_SESSION
from support.model import ScriptedModel, find_claude_binary
from support.user import User
from support.web import WebServer

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")
# A shell starts a background job with SIGINT ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def user(tmp_path):
    return User(tmp_path.resolve() / "home")


@pytest.fixture
def real_claude(user):
    if not (binary := find_claude_binary()):
        pytest.skip("needs the real Claude Code CLI, which `make test` installs when npm is present")
    (user.bin_directory / "claude").symlink_to(binary)
    return binary


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture
def model(user, real_claude):
    with ScriptedModel().serve(user) as scripted_model:
        yield scripted_model


@pytest.fixture
def github(user):
    if not (shutil.which("gh") and SCHEMA_PATH.exists()):
        pytest.skip("needs gh, and GitHub's schema, which `make test` installs when npm is present")
    (user.bin_directory / "gh").symlink_to(shutil.which("gh"))
    with GitHubAPI().serve(user) as api:
        yield api


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


@pytest.fixture
def memory_index(user):
    """Return the path of a MEMORY.md, after one earlier briefing and the same prompt in two sessions."""
    user.run_without_model(now="2027-01-04T07:00")
    for session_id in (FIRST_SESSION, SECOND_SESSION):
        user.write_session(["we use pytest now, see https://docs.test/pytest"], session_id=session_id)
    return user.write_file(user.get_project_directory(PROJECT_DIRECTORY) / "memory/MEMORY.md", INDEX_TEXT)
