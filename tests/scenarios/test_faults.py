"""Fault injection: signals, concurrent runs and write failures."""

import os
import re
import resource
import signal
import stat
import subprocess
import sys
import threading

import pytest
from support.memory import INDEX_TEXT, NEW_LINE, OLD_LINE, get_waiting_edit_ids, script_memory_edits
from support.messages_api import Reply
from support.parsing import get_section
from support.processes import drop_root_file_access, wait_until
from support.user import NOW

TOMORROW = "2027-01-06T07:00"
parametrize_signals = pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])

# Runs the CLI with an audit hook that signals the process just before `target_event` (os.rename or os.remove)
# affects a path ending in `path_suffix`. For os.rename, the destination path is matched.
SIGNAL_INJECTION_SCRIPT = """
import os, sys
target_event, path_suffix, signal_number = sys.argv[1:4]
del sys.argv[1:4]
path_index = 1 if target_event == "os.rename" else 0
def send_signal_on_match(event, arguments):
    if event == target_event and os.fspath(arguments[path_index]).endswith(path_suffix):
        os.kill(os.getpid(), int(signal_number))
sys.addaudithook(send_signal_on_match)
from morning.__main__ import main
main()
"""


def run_with_injected_signal(user, audit_event, path_suffix, signal_number, *arguments):
    script_arguments = [audit_event, path_suffix, str(int(signal_number))]
    command = [sys.executable, "-P", "-c", SIGNAL_INJECTION_SCRIPT, *script_arguments, "run", *arguments]
    result = subprocess.run(command, env=user.env | {"REFERENCE_TIME": NOW}, capture_output=True, text=True)
    assert result.returncode in (-signal_number, 130), result.stderr
    assert "Traceback" not in result.stderr


@parametrize_signals
@pytest.mark.parametrize("phase", ["collection", "synthesis"])
def test_signal_during_subprocess_leaves_no_orphans_and_loses_no_events(user, model, phase, signal_number):
    user.create_commit(user.create_repository(), "Yesterday's work")
    if phase == "collection":
        user.install_fake_program(
            "ignore-sigterm", "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"
        )
        user.configure(commands=[{"name": "Slow", "run": ["ignore-sigterm"], "timeout": 600}])
    model.script = lambda _: Reply(hang=True)
    process = user.start_cli("run", start_new_session=True)
    wait_until(lambda: user.get_program_calls("ignore-sigterm") or model.api.requests)
    os.killpg(process.pid, signal_number)
    _, stderr = process.communicate(timeout=30)
    assert "Traceback" not in stderr
    wait_until(lambda: not user.list_processes(), timeout=15)
    assert not (user.workspace / "Briefing.md").exists()
    assert "has not finished" in user.run_cli("hook").stdout

    user.configure(commands=[])
    model.script = lambda _: {}
    briefing = user.run_briefing("--scheduled")
    assert "Yesterday's work" in briefing
    assert "Problems" not in briefing


@parametrize_signals
@pytest.mark.parametrize("path_suffix", ["-MEMORY.md", "/MEMORY.md"], ids=["backup", "edit"])
def test_signal_during_memory_edit_leaves_file_intact_and_next_run_applies_edit(
    user, model, memory_index, path_suffix, signal_number
):
    script_memory_edits(model, memory_index)
    run_with_injected_signal(user, "os.rename", path_suffix, signal_number)
    assert memory_index.read_text() == INDEX_TEXT

    assert "morning memory undo" in get_section(user.run_briefing(), "Memory")
    assert memory_index.read_text() == INDEX_TEXT.replace(OLD_LINE, NEW_LINE)
    assert os.listdir(memory_index.parent) == ["MEMORY.md"]


@parametrize_signals
@pytest.mark.parametrize("path_suffix", ["-Briefing.md", "/Briefing.md", "hook-payload.tsv", "trouble.txt"])
def test_signal_during_publish_leaves_complete_briefing_and_next_run_recovers(user, path_suffix, signal_number):
    repository = user.create_repository()
    user.create_commit(repository, "Older work", "2027-01-03T12:00")
    previous_briefing = user.run_without_model(now="2027-01-04T07:00")
    user.create_commit(repository, "Newer work")
    audit_event = "os.remove" if path_suffix == "trouble.txt" else "os.rename"
    run_with_injected_signal(user, audit_event, path_suffix, signal_number, "--no-model")
    briefing_after_signal = user.read_briefing()

    briefing = user.run_without_model("--scheduled")
    assert briefing_after_signal in (previous_briefing, briefing)
    assert briefing == user.read_briefing(user.archive / "2027-01-05-Briefing.md")
    assert "Newer work" in briefing
    assert not re.search("Older work|Problems|No new work", briefing)
    assert "is ready" in user.run_cli("hook").stdout
    assert list(user.home.rglob("*morning-tmp")) == []
    assert "has not finished" not in user.run_cli("hook", now=TOMORROW).stdout


def block_briefing_requests(model):
    """Delay replies to briefing requests until the returned event is set, for at most 100 s."""
    release_event = threading.Event()
    original_script = model.script

    def reply_after_release(request_data):
        is_briefing_request = "facts" in request_data
        if is_briefing_request and not release_event.wait(100):
            return {}
        return original_script(request_data)

    model.script = reply_after_release
    return release_event


def test_concurrent_runs_make_one_model_call(user, model):
    user.write_terrain("## Now\n- A task\n")
    release_event = block_briefing_requests(model)
    processes = [user.start_cli("run") for _ in range(4)]
    wait_until(lambda: sum(process.poll() is not None for process in processes) == 3, timeout=60)
    release_event.set()
    stderr_outputs = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4
    assert sum("in progress" in stderr for stderr in stderr_outputs) == 3
    assert len(model.api.requests) == 1


def test_done_and_memory_accept_during_run_are_persisted(user, model, memory_index):
    user.write_terrain("## Now\n- First\n- Second\n")
    script_memory_edits(model, memory_index, {"auto": False})
    user.run_briefing()
    release_event = block_briefing_requests(model)
    process = user.start_cli("run", "--force")
    wait_until(lambda: len(model.get_request_data()) == 2)
    user.run_cli("done", user.get_loop_ids()["First"])
    user.run_cli("memory", "accept", *get_waiting_edit_ids(user))
    release_event.set()

    briefing, _ = process.communicate()
    assert "Second" in briefing
    assert "First" not in briefing
    assert "memory accept" not in briefing
    assert list(user.get_loop_ids(TOMORROW)) == ["Second"]
    assert NEW_LINE in memory_index.read_text()
    assert get_waiting_edit_ids(user) == []


@pytest.mark.in_process
@pytest.mark.parametrize("relative_path", ["Briefing.md", "Documents/Field-Notes/2027-01-05-Briefing.md"])
@pytest.mark.parametrize("has_existing_briefing", [True, False], ids=["edited", "created"])
def test_user_modified_briefing_is_backed_up_and_backup_path_is_reported_once(
    user, relative_path, has_existing_briefing
):
    existing_briefing = user.run_without_model() if has_existing_briefing else ""
    modified_content = existing_briefing.encode() + b"Call Dana back \xff\n"
    user.write_file(user.workspace / relative_path, modified_content)
    backup_path = re.search(r"kept in (\S+\.md)", user.run_without_model("--force"))[1]
    assert (user.workspace / backup_path).read_bytes() == modified_content
    assert "kept" not in user.run_without_model(now=TOMORROW)


def simulate_full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.mark.parametrize("read_only_attribute", [None, "workspace", "archive", "state_directory"])
def test_write_failure_prints_error_and_loses_no_data(user, read_only_attribute):
    """`read_only_attribute` names the `User` directory to make read-only. None simulates a full disk instead."""
    user.run_without_model()
    user.create_commit(user.create_repository(), "New work", "2027-01-05T12:00")
    snapshot = user.snapshot_files(user.workspace)
    directory = getattr(user, read_only_attribute or "state_directory")
    if read_only_attribute:
        directory.chmod(0o500)
    preexec_fn = drop_root_file_access if read_only_attribute else simulate_full_disk
    result = user.run_cli("run", now=TOMORROW, expected_exit_code=1, preexec_fn=preexec_fn)
    assert re.fullmatch(r"morning: Could not .*\. Check .*", result.stderr.splitlines()[-1])
    assert user.snapshot_files(user.workspace) == snapshot
    assert list(user.state_directory.glob("*damaged*")) == []

    directory.chmod(0o700)
    assert "New work" in user.run_without_model(now=TOMORROW)


def test_state_logs_and_backups_are_owner_only_with_zero_umask(user, model, memory_index):
    script_memory_edits(model, memory_index)
    user.run_cli("run", umask=0)
    user.run_cli("hook", umask=0)
    assert list((user.state_directory / "backups").iterdir())
    assert user.read_log()
    for path in (user.state_directory, *user.state_directory.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


@pytest.mark.in_process
def test_oversized_log_is_rotated(user):
    user.write_file(user.state_directory / "morning.log", "old line\n" * 60_000)
    user.run_without_model()
    assert "old line" not in user.read_log()
    log_names = sorted(path.name for path in user.state_directory.glob("*.log"))
    assert log_names == ["morning.log", "morning.old.log"]
