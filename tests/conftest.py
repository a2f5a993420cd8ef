import os
import shutil
import signal
import time
from contextlib import closing

import pytest
from hypothesis import settings
from support.github_api import SCHEMA_PATH, GitHubAPI
from support.gitlab_api import GitLabAPI, find_glab_binary
from support.in_process import InProcessModel, InProcessUser
from support.memory import FIRST_SESSION, INDEX_TEXT, PROJECT_DIRECTORY, SECOND_SESSION
from support.model import ScriptedModel, find_claude_binary
from support.user import User
from support.web import WebServer, build_rss

from morning.state.connection import connect_to_memory
from morning.state.migrations import migrate_database

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")
# A shell starts a background job with SIGINT ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ["TZ"] = "UTC"
time.tzset()


def pytest_configure(config):
    config.addinivalue_line("markers", "in_process: `user` runs commands, and `model` answers, without a new process")


@pytest.fixture
def user(request, tmp_path):
    user_type = InProcessUser if request.node.get_closest_marker("in_process") else User
    return user_type(tmp_path.resolve() / "home")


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
def model(request, user):
    is_in_process = isinstance(user, InProcessUser)
    if not is_in_process:
        request.getfixturevalue("real_claude")
    with (InProcessModel() if is_in_process else ScriptedModel()).serve(user) as scripted_model:
        yield scripted_model


@pytest.fixture
def github(user):
    if not (shutil.which("gh") and SCHEMA_PATH.exists()):
        pytest.skip("needs gh, and GitHub's schema, which `make test` installs when npm is present")
    (user.bin_directory / "gh").symlink_to(shutil.which("gh"))
    with GitHubAPI().serve(user) as api:
        yield api


@pytest.fixture
def gitlab(user):
    if not (binary := find_glab_binary()):
        pytest.skip("needs glab, which `make test` installs when micromamba is present")
    (user.bin_directory / "glab").symlink_to(binary)
    with GitLabAPI().serve(user) as api:
        yield api


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


@pytest.fixture
def database():
    """Return an empty state database, in memory."""
    with closing(connect_to_memory()) as connection:
        migrate_database(connection)
        yield connection


@pytest.fixture
def memory_index(user):
    """Return the path of a MEMORY.md, after one earlier briefing and the same prompt in two sessions."""
    user.run_without_model(now="2027-01-04T07:00")
    for session_id in (FIRST_SESSION, SECOND_SESSION):
        user.write_session(["we use pytest now, see https://docs.test/pytest"], session_id=session_id)
    return user.write_file(user.get_project_directory(PROJECT_DIRECTORY) / "memory/MEMORY.md", INDEX_TEXT)


@pytest.fixture
def publish_feed(user, web):
    """Return a function that serves its arguments as the items of the user's only feed."""

    def serve_feed(*items, **options):
        user.configure(news={"feeds": [web.add_route("/feed", build_rss(*items, **options))]})

    return serve_feed
