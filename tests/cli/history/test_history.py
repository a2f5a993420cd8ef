"""Indexing, retention, exclusion, `forget` and recovery of the history."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.transcripts import build_answer, build_prompt, build_shell_command, build_todos, build_tool_call
from support.user import SECRET

from morning.history.database import segment_text
from morning.history.indexing import MAX_BACKLOG_BYTES
from morning.state.tombstones import compute_session_key

MARKER = "zanzibarquokka"
LATER = "2027-01-06T07:00"


def query_history(user, query):
    with closing(sqlite3.connect(user.state_directory / "history.db")) as database:
        database.create_function("segment_text", 1, segment_text)
        database.execute("INSERT INTO entries_index (entries_index, rank) VALUES ('integrity-check', 1)")
        return database.execute(query).fetchall()


def get_texts(user):
    return {text for (text,) in query_history(user, "SELECT text FROM entries")}


def has_marker(user):
    """Return whether a history file holds `MARKER`. The index stores a word without its shared prefix."""
    return any(MARKER[4:].encode() in path.read_bytes() for path in user.state_directory.glob("history.*"))


def test_run_indexes_every_kind_once_and_entries_outlive_their_sources(user):
    repository = user.create_repository()
    user.create_commit(repository, "Round yen")
    user.write_report("2027-01-04", "# Report\n\n## Done\n- Sent the invoice\n")
    user.write_terrain("## Now\n- [ ] Renew the domain\n")
    records = [f"old prompt {SECRET}", *build_shell_command("ls", MARKER), build_answer("old answer")]
    user.write_session(records, cwd=repository, at="2026-06-01T10:00")
    for day in ("2026-12-28", "2026-12-29", "2026-12-30", "2026-12-31", "2027-01-03", "2027-01-04"):
        user.write_session([f"prompt of {day}"], cwd=repository, at=f"{day}T10:00")
    user.run_without_model()
    user.run_cli("done", user.get_loop_ids()["Renew the domain"])
    assert (user.state_directory / "history.db").read_bytes().count(b"old answer") == 1
    assert not has_marker(user)
    assert SECRET.encode() not in user.read_written_bytes()

    user.delete_transcripts()
    user.run_without_model(now=LATER)
    assert dict(query_history(user, "SELECT kind, count(*) FROM entries GROUP BY kind")) == {
        "prompt": 7, "answer": 1, "commit": 1, "report": 1, "loop": 1,
    }  # fmt: skip
    assert query_history(user, "SELECT path FROM session_digests") == []


@pytest.mark.in_process
def test_rewound_turn_leaves_the_index(user):
    records = [build_prompt("first", uuid="a", parentUuid=None), build_answer("one", uuid="b", parentUuid="a")]
    records.append(build_prompt("wrong turn", uuid="c", parentUuid="b"))
    session_id = user.write_session(records)
    user.run_without_model()
    user.write_session([*records, build_prompt("right turn", uuid="d", parentUuid="b")], session_id=session_id)
    user.run_cli("run")
    assert get_texts(user) == {"first", "one", "right turn"}


@pytest.mark.in_process
@pytest.mark.parametrize("setting", ["history.days", "cleanupPeriodDays"])
def test_shorter_retention_erases_old_turns_and_longer_retention_restores_them(user, setting):
    user.create_commit(user.create_repository(), "Old commit", at="2027-01-01T10:00")
    user.write_session([build_prompt(MARKER, at="2027-01-01T10:00"), "recent prompt"])
    user.run_without_model()
    assert has_marker(user)
    if setting == "history.days":
        user.configure(history={"days": 3})
    else:
        user.write_file(".claude/settings.json", json.dumps({"cleanupPeriodDays": 3}))
    user.run_without_model("--force")
    assert get_texts(user) == {"recent prompt"} | (set() if setting == "history.days" else {"Old commit"})
    assert not has_marker(user)

    user.configure(history={"days": 400})
    user.write_file(".claude/settings.json", "{}")
    user.run_cli("run")
    assert MARKER in get_texts(user)


@pytest.mark.in_process
def test_zero_days_keeps_no_history_file(user):
    user.write_session(["the topic"])
    user.run_without_model()
    user.configure(history={"days": 0})
    assert "the topic" in user.run_without_model("--force")
    assert list(user.state_directory.glob("history.*db*")) == []


@pytest.mark.in_process
def test_exclusion_erases_sessions_whose_transcripts_are_gone(user):
    repository, client = user.create_repository(), user.create_repository("acme")
    user.create_commit(client, f"Commit {MARKER}")
    private_file = user.write_file(repository / "private/plan.md", "")
    user.write_session([MARKER], cwd=client)
    for path in (client / "README.md", private_file):
        user.write_session(["look", build_tool_call("Read", file_path=str(path)), build_answer(MARKER)], cwd=repository)
    user.write_session(["visible prompt"], cwd=repository)
    user.run_without_model()
    user.delete_transcripts()
    user.configure(exclude=["~/code/acme", "~/code/api/private"])
    user.run_cli("run")
    assert get_texts(user) == {"visible prompt"}
    assert not has_marker(user)


def test_forgotten_session_leaves_no_bytes_and_does_not_return(user):
    turn = [build_prompt(f"about {MARKER}", uuid="p1"), build_answer(f"{MARKER} explained", uuid="a1")]
    session_id = user.write_session(turn, at="2027-01-04T10:00")
    copied_turn = [record | {"at": "2027-01-04T10:00"} for record in turn]
    user.write_session([*copied_turn, "prompt of the fork"])
    user.run_without_model()
    shutil.copy(user.state_directory / "history.db", user.state_directory / "history.damaged-2027-01-01-1.db")
    hit_id = compute_session_key(session_id)[:6]

    user.run_cli("forget", hit_id, stdin="n\n", expected_exit_code=1)
    assert has_marker(user)
    printed = user.run_cli("forget", hit_id, stdin="y\n").stdout
    assert f"{session_id}.jsonl" in printed
    assert "1 dated briefing" in printed
    assert not has_marker(user)

    user.write_session([*copied_turn, f"{MARKER} again"], session_id=session_id, at="2027-01-05T12:00")
    user.write_file(user.state_directory / "history.db", b"garbage" * 1000)
    user.run_without_model(now=LATER)
    assert get_texts(user) == {"prompt of the fork"}
    assert not has_marker(user)


@pytest.mark.in_process
def test_forget_by_project_and_date_keeps_the_rest_and_later_work(user):
    api, web = user.create_repository(), user.create_repository("web")
    user.create_commit(api, f"Commit {MARKER}", at="2027-01-02T10:00")
    user.write_session([build_prompt(MARKER, at="2027-01-02T10:00"), "newer api prompt"], cwd=api)
    user.write_session(["web prompt"], cwd=web, at="2027-01-02T10:00")
    user.run_without_model()
    user.run_cli("forget", "--project", "API", "--before", "yesterday", "--yes")
    assert get_texts(user) == {"newer api prompt", "web prompt"}
    assert not has_marker(user)

    user.run_cli("forget", "--project", "web", "--yes")
    user.write_session(["later web prompt"], cwd=web, at="2027-01-05T12:00")
    user.run_without_model(now=LATER)
    assert get_texts(user) == {"newer api prompt", "later web prompt"}
    for arguments in (
        [],
        ["--project", "", "--before", "today"],
        ["--project", "apo"],
        ["zzzzzz"],
        ["", "--project", "api"],
    ):
        user.run_cli("forget", *arguments, "--yes", now=LATER, expected_exit_code=2)


def test_damaged_history_is_set_aside_and_rebuilt_from_its_readable_rows(user):
    for index in range(30):
        user.write_session([f"prompt {index}", build_answer(f"answer {index} " * 200)], at="2026-12-01T10:00")
    user.run_without_model()
    user.delete_transcripts()
    user.write_session(["the topic"], at="2027-01-05T12:00")
    [(page_number,)] = query_history(user, "SELECT rootpage FROM sqlite_master WHERE name = 'entries_index_data'")
    with (user.state_directory / "history.db").open("r+b") as stream:
        stream.seek((page_number - 1) * 4096)
        stream.write(b"\xff" * 4096)
    assert "the topic" in user.run_without_model(now=LATER)
    assert len(get_texts(user)) == 61
    assert len(list(user.state_directory.glob("history.damaged-*"))) == 1
    assert "The history was damaged" in user.run_without_model(now="2027-01-07T07:00")


@pytest.mark.in_process
def test_first_manual_run_defers_a_backlog_except_expiring_transcripts_and_second_indexes_it(user):
    for index, at in enumerate(("2026-12-07T09:00", "2026-12-08T09:00", "2026-12-20T09:00")):
        user.write_session([f"Prompt {index}"], at=at)
    oldest_path, _, backlog_path = sorted(user.claude_directory.glob("projects/*/*.jsonl"), key=os.path.getmtime)
    padding = json.dumps({"type": "progress", "data": "x" * (MAX_BACKLOG_BYTES // 10)}) + "\n"
    user.write_file(oldest_path, oldest_path.read_text() + padding * 10, at="2026-12-07T09:00")

    assert "left 1 transcript for the next run or search" in user.run_cli("run", "--no-model").stderr
    assert get_texts(user) & {"Prompt 0", "Prompt 1", "Prompt 2"} == {"Prompt 0", "Prompt 1"}

    user.write_file(backlog_path, backlog_path.read_text() + padding * 10, at="2026-12-20T09:00")
    user.write_session(["Prompt 3"])
    user.run_cli("run", "--no-model", now="2027-01-06T09:00")
    assert get_texts(user) >= {"Prompt 2", "Prompt 3"}


@pytest.mark.in_process
def test_run_that_skips_sessions_indexes_no_transcript(user):
    user.write_session(["a private thought"])
    user.run_without_model("--skip", "sessions")
    assert b"private thought" not in user.read_written_bytes()
    user.run_without_model("--force")
    assert "a private thought" in get_texts(user)


@pytest.mark.in_process
def test_forgetting_a_project_keeps_its_later_task_list(user):
    repository = user.create_repository()
    user.write_session(["add the export route"], repository, "2027-01-02T10:00")
    user.run_cli("forget", "--project", "api", "--yes", now="2027-01-03T10:00")
    user.write_session(["stream the export rows", build_todos(Read="completed", Stream="pending")], repository)
    assert "task 2 of 2" in user.run_without_model()
