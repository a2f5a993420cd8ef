"""What the commands do with Codex CLI sessions."""

import json
import shutil
import tracemalloc
from compression import zstd

import pytest
from support.rollouts import (
    FAILING_TURN,
    SESSION_ID,
    encode_rollout,
)

COLLIDING_ID = "01a2ecb6-4815-7f91-a9cd-b083df65098f"


def write_rollout(user, steps, session_id=SESSION_ID, directory=".codex/sessions/2027/01/04", **metadata):
    path = f"{directory}/rollout-2027-01-04T15-00-00-{session_id}.jsonl"
    return user.write_file(path, encode_rollout(steps, session_id=session_id, **metadata), at="2027-01-04T15:10")


def write_titles(user, *titles):
    lines = [json.dumps({"id": SESSION_ID, "thread_name": title}) for title in titles]
    user.write_file(".codex/session_index.jsonl", "\r\n".join(lines))


def test_sessions_are_read_only_while_setting_is_on(user):
    repository = user.create_repository()
    user.create_commit(repository, "Add the currency table")
    user.configure(git={"roots": []})
    write_rollout(user, FAILING_TURN, cwd=str(repository))
    write_titles(user, "Automatic title", "Yen rounding")
    assert user.get_facts("sessions") == user.get_facts("git") == []
    assert "codex = true" in user.start_cli("doctor").communicate()[0]

    user.configure(sessions={"codex": True})
    assert [fact["text"] for fact in user.get_facts("git", "commit")] == ["Add the currency table"]
    assert "**Yen rounding.** Fix the failing test test_jpy." in user.run_without_model()
    assert f"cd ~/code/api && codex resume {SESSION_ID}" in user.run_cli("loops").stdout
    assert "test_jpy" in user.run_cli("hook").stdout
    assert b"Fix JPY rounding" in (history_path := user.state_directory / "history.db").read_bytes()

    user.configure(sessions={"codex": False})
    assert user.get_loop_ids() == {}
    for arguments in (["hook"], ["prompt"], ["prompt", "--sessions"]):
        output = user.run_cli(*arguments).stdout
        assert "test_jpy" not in output
        assert "Yen" not in output
    assert "Yen" not in user.run_without_model("--force")
    assert b"Fix JPY rounding" not in history_path.read_bytes()


@pytest.mark.in_process
def test_cached_session_can_be_renamed_and_archived(user):
    user.configure(sessions={"codex": True})
    path = write_rollout(user, FAILING_TURN)
    user.run_without_model()
    loop_ids = user.get_loop_ids()
    write_titles(user, "Renamed")
    assert [fact["text"] for fact in user.get_facts("sessions", "session")] == ["Renamed"]
    (archive_directory := user.home / ".codex/archived_sessions").mkdir()
    shutil.move(path, archive_directory)
    assert [fact["text"] for fact in user.get_facts("sessions", "session")] == ["Renamed"]
    assert user.get_loop_ids() == loop_ids != {}


@pytest.mark.in_process
def test_later_exclusion_withdraws_stored_turns_and_title(user):
    user.configure(sessions={"codex": True})
    write_rollout(user, [("prompt", "tidy up"), ("answer", "Tidied."), ("prompt", "see ~/acme/x"), *FAILING_TURN])
    write_titles(user, "Acme merger")
    assert "Acme merger" in user.run_without_model()
    (user.home / "acme").mkdir()
    user.configure(exclude=["~/acme"])
    briefing = user.run_without_model("--force")
    assert "Acme" not in briefing
    assert "test_jpy" not in briefing


def test_search_hit_resumes_with_codex_before_and_after_deletion(user):
    user.configure(sessions={"codex": True})
    write_rollout(user, FAILING_TURN, cwd=str(user.home))
    user.install_fake_program("codex", "")
    [hit] = json.loads(user.run_cli("search", "jpy", "--json").stdout)
    assert hit["location"].endswith(f"codex resume {SESSION_ID}")
    user.run_cli("resume", hit["id"])
    shutil.rmtree(user.home / ".codex")
    user.run_cli("resume", hit["id"])
    first_call, [prompt] = user.get_program_calls("codex")
    assert first_call == ["resume", SESSION_ID]
    assert "Fix JPY rounding" in prompt


def test_sessions_with_same_id_prefix_stay_distinct(user):
    user.env["CODEX_HOME"] = str(user.home / "other")
    user.configure(sessions={"codex": True})
    for session_id in (SESSION_ID, COLLIDING_ID):
        write_rollout(user, FAILING_TURN, session_id, "other/sessions/2027/01/04", cwd=str(user.home))
    request = user.run_cli("prompt", "--sessions").stdout
    assert SESSION_ID in request
    assert COLLIDING_ID in request
    assert "`codex` was not found" in user.run_cli("resume", expected_exit_code=1).stderr
    user.install_fake_program("codex", "")
    assert "matches 2 sessions" in user.run_cli("resume", SESSION_ID[:8], expected_exit_code=1).stderr
    user.run_cli("resume", f"(`{COLLIDING_ID[:13].upper()}`)")
    assert user.get_program_calls("codex") == [["resume", COLLIDING_ID]]


@pytest.mark.in_process
def test_imported_automated_reverted_and_compressed_rollouts(user):
    user.configure(sessions={"codex": True})
    ids = [f"{index}{SESSION_ID[1:]}" for index in range(5)]

    def write_prompt(text, session_id, **metadata):
        return write_rollout(user, [("prompt", text), ("answer", "Done.")], session_id, **metadata)

    write_prompt("Imported work", ids[0])
    user.write_file(
        ".codex/external_agent_session_imports.json", json.dumps({"records": [{"imported_thread_id": ids[0]}]})
    )
    write_prompt("Automated work", ids[1], thread_source="automation")
    path = write_prompt("Kept work", ids[2])
    user.write_file(path.with_stem(f"{path.stem}_{COLLIDING_ID}"), path.read_bytes(), at="2027-01-04T16:00")
    write_prompt("Work that was reverted", ids[2])
    path = write_prompt("Compressed work", ids[3])
    user.write_file(f"{path}.zst", zstd.compress(path.read_bytes()), at="2027-01-04T16:00")
    path.unlink()
    sessions = {fact["text"]: fact["location"].split()[-1] for fact in user.get_facts("sessions", "session")}
    assert sessions == {"Kept work": ids[2], "Compressed work": ids[3]}
    user.write_file(f"{path}.zst", "not compressed", at="2027-01-04T16:00")
    assert "not valid Zstandard" in str(user.collect_source("sessions")["problems"])


@pytest.mark.in_process
@pytest.mark.parametrize(("window_log", "is_read"), [(23, True), (24, False)])
def test_compressed_rollout_is_refused_if_its_window_exceeds_the_limit(user, window_log, is_read):
    user.configure(sessions={"codex": True})
    path = write_rollout(user, FAILING_TURN)
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: window_log})
    user.write_file(f"{path}.zst", compressor.compress(path.read_bytes()) + compressor.flush(), at="2027-01-04T16:00")
    path.unlink()
    result = user.collect_source("sessions")
    assert bool(result["facts"]) == is_read
    assert ("limit of 8 MiB" in str(result["problems"])) != is_read


@pytest.mark.in_process
def test_long_line_is_freed_before_the_next_is_read(user):
    line_bytes = 20_000_000
    user.configure(sessions={"codex": True})
    write_rollout(user, [*FAILING_TURN, *[("command", "cat log", "x" * line_bytes, 0)] * 2])
    tracemalloc.start()
    try:
        assert user.get_facts("sessions", "session")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 3.5 * line_bytes  # Reading a line takes twice its size.
