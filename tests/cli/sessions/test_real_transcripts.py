"""Open items from transcripts that the real Claude Code CLI wrote, driven over stream-json as an editor drives it."""

import json
import shutil
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from support.messages_api import MessagesAPI, Reply
from support.processes import wait_until

STREAM_ARGUMENTS = (
    "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json",
    "--permission-mode", "default", "--permission-prompt-tool", "stdio", "--allowedTools", "Bash",
)  # fmt: skip
SESSION_TIMEOUT_SECONDS = 60
FAILING_PYTEST = "print('FAILED tests/test_fx.py::test_yen - assert 1 == 2\\n1 failed, 8 passed'); sys.exit(1)"
BILLING_ERROR = Reply(status=400, text="Your credit balance is too low to access the Anthropic API.")


class EditorSession:
    def __init__(self, process, api):
        self.process, self.api = process, api

    def send_message(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def send_prompt(self, text):
        self.send_message(type="user", message={"role": "user", "content": text}, origin={"kind": "human"})

    def read_until(self, message_type):
        return next(message for message in map(json.loads, self.process.stdout) if message["type"] == message_type)

    def run_turn(self, text):
        self.send_prompt(text)
        self.read_until("result")


@pytest.fixture
def repository(user, real_claude):
    return user.create_repository("ledger", with_remote=True)


@contextmanager
def open_session(user, directory, replies, *arguments):
    """Start the CLI in `directory`. The API answers its requests with `replies`, in order."""
    with MessagesAPI(replies) as api:
        env = user.env | {
            "ANTHROPIC_BASE_URL": api.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_ENTRYPOINT": "sdk-ts",  # With `origin` on each prompt, as Zed sends it.
            "SHELL": shutil.which("bash"),
        }
        command = ["claude", *arguments, *STREAM_ARGUMENTS]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=directory, env=env, encoding="utf-8", **pipes) as process:
            watchdog = threading.Timer(SESSION_TIMEOUT_SECONDS, process.kill)  # Reads from stdout have no timeout.
            watchdog.start()
            try:
                yield EditorSession(process, api)
                process.communicate()
            finally:
                watchdog.cancel()
                process.kill()


def read_transcripts(user):
    return "".join(path.read_text() for path in user.claude_directory.glob("projects/*/*.jsonl"))


def list_loops(user):
    """Return the loops one day from now, because the CLI writes timestamps from the real clock."""
    now = f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%dT%H:%M}"
    user.run_without_model(now=now)
    return json.loads(user.run_cli("loops", "--json", now=now).stdout)


def test_failing_run_is_a_loop_despite_the_closing_message(user, repository):
    replies = [Reply(tool="Bash", input={"command": "pytest -q"}), Reply(text="The work is complete.")]
    user.install_fake_program("pytest", FAILING_PYTEST)
    with open_session(user, repository, replies) as session:
        session.run_turn("Round yen amounts to whole units")
    [loop] = list_loops(user)
    assert loop["text"] == "Fix the failing test test_yen"
    assert loop["quote"] == "FAILED tests/test_fx.py::test_yen"


def test_interrupted_request_is_a_loop(user, repository):
    with open_session(user, repository, [Reply(text="All done."), Reply(hang=True)]) as session:
        session.run_turn("Add the currency column")
        session.send_prompt("Now backfill the invoices")
        wait_until(lambda: len(session.api.requests) == 2)
        session.send_message(type="control_request", request_id="1", request={"subtype": "interrupt"})
        session.read_until("result")
    assert [loop["text"] for loop in list_loops(user)] == ["Backfill the invoices"]


def test_request_with_billing_error_is_a_loop(user, repository):
    with open_session(user, repository, [Reply(text="All done."), BILLING_ERROR]) as session:
        session.run_turn("Add the currency column")
        session.run_turn("Now backfill the invoices")
    assert [loop["text"] for loop in list_loops(user)] == ["Backfill the invoices"]


@pytest.mark.parametrize("shutdown", ["kill", "close_stdin", "interrupt"])
def test_unanswered_question_is_a_decision(user, repository, shutdown):
    question = "Should refunds use the original rate or the current rate?"
    options = [{"label": label, "description": f"Use the {label} rate"} for label in ("original", "current")]
    arguments = {"questions": [{"question": question, "header": "Rate", "options": options, "multiSelect": False}]}
    replies = [Reply(tool="AskUserQuestion", input=arguments), Reply(text="I could not ask.")]
    with open_session(user, repository, replies) as session:
        session.send_prompt("Add refunds in foreign currencies")
        session.read_until("control_request")
        wait_until(lambda: question in read_transcripts(user))
        if shutdown == "interrupt":
            session.send_message(type="control_request", request_id="1", request={"subtype": "interrupt"})
            session.read_until("result")
        elif shutdown == "kill":
            session.process.kill()
            session.process.wait()
    assert [(loop["category"], loop["text"]) for loop in list_loops(user)] == [("decision", question)]


def test_removed_worktree_belongs_to_main_checkout_and_resumes(user, repository):
    with open_session(user, repository, [BILLING_ERROR], "-w", "feat") as session:
        session.run_turn("Backfill the invoices")
    user.run_git(repository, "worktree", "remove", "--force", "--force", ".claude/worktrees/feat")
    [loop] = list_loops(user)
    assert loop["project"] == "ledger"
    assert loop["back"].startswith("cd ~/code/ledger && claude --resume ")
    with open_session(user, repository, [Reply(text="Backfilled.")], *loop["back"].split()[-2:]) as session:
        session.run_turn("continue")
        assert "Backfill the invoices" in json.dumps(session.api.requests)
    assert list_loops(user) == []


def test_session_continues_in_its_renamed_project(user, repository):
    with open_session(user, repository, [BILLING_ERROR]) as session:
        session.run_turn("Backfill the invoices")
    [loop] = list_loops(user)
    renamed = repository.rename(repository.with_name("billing"))
    with MessagesAPI([Reply(text="Backfilled.")]) as api:
        user.env |= {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "dummy"}
        now = f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%dT%H:%M}"
        # Without a terminal, the CLI answers its stdin and exits.
        assert "Backfilled." in user.run_cli("resume", loop["id"], stdin="continue", now=now).stdout
    assert "Backfill the invoices" in json.dumps(api.requests)
    assert f"Primary working directory: {renamed}" in json.dumps(api.requests)
