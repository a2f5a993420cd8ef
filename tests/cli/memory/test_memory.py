import json
import os
import re
import shutil
import signal
import stat
from pathlib import Path

import pytest
from support.memory import (
    FIRST_SESSION,
    INDEX_TEXT,
    NEW_LINE,
    OLD_LINE,
    SECOND_SESSION,
    get_waiting_edit_ids,
    script_memory_edits,
)
from support.parsing import get_section
from support.processes import wait_until
from support.user import SECRET


def test_safe_edit_is_applied_preserving_other_bytes_and_can_be_undone(user, memory_index, model):
    original_bytes = f"\ufeff{OLD_LINE}\r\n- Tab\there \r\n- No end".encode()
    symlink_target = user.write_file("dotfiles/MEMORY.md", original_bytes)
    symlink_target.chmod(0o640)
    memory_index.unlink()
    memory_index.symlink_to(symlink_target)
    script_memory_edits(model, memory_index, {}, {"old": "", "new": "- Docs: https://docs.test/pytest"})
    memory_section = get_section(user.run_briefing(), "Memory")
    assert (
        symlink_target.read_bytes()
        == original_bytes.replace(b"unittest", b"pytest") + b"\r\n- Docs: https://docs.test/pytest"
    )
    assert memory_index.is_symlink()
    assert stat.S_IMODE(symlink_target.stat().st_mode) == 0o640
    assert re.search(
        r"“Tests run with unittest” → “Tests run with pytest”. `morning memory undo \w{6}`", memory_section
    )
    assert original_bytes in user.snapshot_files(user.state_directory / "backups").values()
    assert os.listdir(memory_index.parent) == ["MEMORY.md"]
    assert get_section(user.run_briefing("--force"), "Memory") == memory_section
    assert len(model.get_request_data("projects")) == 1
    assert "## Memory" not in user.run_briefing(now="2027-01-06T07:00")
    user.run_cli("memory", "undo", now="2027-01-06T08:00")
    user.run_cli("memory", "undo", now="2027-01-06T08:00")
    assert symlink_target.read_bytes() == original_bytes


@pytest.mark.in_process
@pytest.mark.parametrize(
    "edit_overrides, expected_reason",
    [
        ([{"auto": False}], "asked for review"),
        ([{"sessions": [FIRST_SESSION[:8], FIRST_SESSION]}], "fewer than two"),
        ([{"sessions": [FIRST_SESSION[:8], "cccccccc", "invented"]}], "fewer than two"),
        ([{"new": " "}], "blank"),
        ([{"new": "[rest unchanged]"}], "placeholder"),
        ([{"new": "- a\n- b"}], "one plain line"),
        ([{"new": f"- Key: {SECRET}"}], "secret"),
        ([{"new": "- See https://docs.test/pytest/evil"}], "URL"),
        ([{"old": "- Twice"}], "exactly once"),
        ([{"old": "- Tests run"}], "exactly once"),
        ([{"new": "- Tests run with nose"}], "do not state it"),
        ([{"new": "- Always use pytest"}], "rule or preference"),
        ([{}, {"new": "- Tests use pytest"}], "same line"),
        ([{"old": "", "new": f"- Fact {number}"} for number in range(5)], "200%"),
    ],
)
def test_edit_failing_guard_is_not_applied_and_reason_is_reported(
    user, memory_index, model, edit_overrides, expected_reason
):
    user.write_session([f"fact {number}" for number in range(5)] + ["we use pytest"], session_id=FIRST_SESSION)
    user.write_session(["pytest here too"], session_id="cccccccc-3333", cwd="/Users/sam/code/other")
    user.write_file(user.get_project_directory("/Users/sam/code/other") / "memory/MEMORY.md", "- Other\n")
    script_memory_edits(model, memory_index, *edit_overrides)
    assert expected_reason in get_section(user.run_briefing(), "Memory")
    assert memory_index.read_text() == INDEX_TEXT
    assert b"Zx9fQ2" not in user.read_written_bytes()
    assert model.get_request_data("edits") == []


@pytest.mark.in_process
@pytest.mark.parametrize("padding", ["- x\n" * 196, "- " + "x" * 24_940 + "\n"], ids=["lines", "characters"])
def test_edit_exceeding_index_load_limit_is_not_applied(user, memory_index, model, padding):
    memory_index.write_text(INDEX_TEXT + padding)
    user.write_session(["the tests run with pytest"], session_id=FIRST_SESSION)
    script_memory_edits(model, memory_index, {"old": "", "new": NEW_LINE})
    memory_section = get_section(user.run_briefing(), "Memory")
    assert "longer than Claude Code loads" in memory_section
    assert "near or past the limit" in memory_section
    assert memory_index.read_text() == INDEX_TEXT + padding


@pytest.mark.in_process
def test_edit_to_file_not_sent_to_model_is_discarded(user, memory_index, model):
    unsent_path = user.write_file(".claude/CLAUDE.md", INDEX_TEXT)
    script_memory_edits(model, unsent_path, {}, {"file": f"{memory_index.parent}/../../../CLAUDE.md"})
    assert "## Memory" not in user.run_briefing()
    assert unsent_path.read_text() == INDEX_TEXT
    user.write_session(["more"], at="2027-01-05T12:00")
    script_memory_edits(model, memory_index)
    assert "## Memory" in user.run_briefing(now="2027-01-06T07:00")
    assert NEW_LINE in memory_index.read_text()


@pytest.mark.in_process
@pytest.mark.parametrize("request_key", ["projects", "edits"])
def test_file_modified_during_model_call_is_not_overwritten(user, memory_index, model, request_key):
    script_memory_edits(model, memory_index)
    build_edits_reply = model.script

    def modify_index_and_reply(data):
        if request_key in data:
            memory_index.write_text(INDEX_TEXT + "- Mine\n")
        return build_edits_reply(data)

    model.script = modify_index_and_reply
    assert "changed after it was read" in user.run_briefing()
    assert memory_index.read_text() == INDEX_TEXT + "- Mine\n"


@pytest.mark.in_process
def test_edits_are_proposed_but_not_applied_on_first_day(user, memory_index, model):
    shutil.rmtree(user.state_directory)
    script_memory_edits(model, memory_index)
    memory_section = get_section(user.run_briefing(), "Memory")
    assert "From tomorrow" in memory_section
    assert 'memory.apply = "review"' in memory_section
    user.write_session(["more"], at="2027-01-05T08:00")
    user.run_briefing("--force", now="2027-01-05T09:00")
    assert memory_index.read_text() == INDEX_TEXT
    assert model.get_request_data("edits") == []
    user.write_session(["more"], at="2027-01-05T12:00")
    assert "From tomorrow" not in user.run_briefing(now="2027-01-06T07:00")
    assert NEW_LINE in memory_index.read_text()


@pytest.mark.in_process
def test_preview_and_review_modes_do_not_write_until_edit_is_accepted(user, memory_index, model):
    script_memory_edits(model, memory_index)
    assert "pytest" in user.run_cli("run", "--preview").stdout
    assert get_waiting_edit_ids(user) == []
    user.configure(memory={"apply": "review"})
    user.run_briefing()
    assert memory_index.read_text() == INDEX_TEXT
    assert model.get_request_data("edits") == []
    stdout = user.run_cli("memory", "list").stdout
    assert f"- {OLD_LINE}\n+ {NEW_LINE}" in stdout
    assert "aaaaaaaa, 2027-01-04: we use pytest now" in stdout
    [edit_id] = get_waiting_edit_ids(user)
    user.run_cli("memory", "accept", edit_id)
    assert "is applied" in user.run_cli("memory", "accept", edit_id, expected_exit_code=2).stderr
    memory_index.write_text("- Added since\n" + memory_index.read_text())
    user.run_cli("memory", "undo", edit_id)
    assert memory_index.read_text() == "- Added since\n" + INDEX_TEXT


@pytest.mark.in_process
def test_undo_fails_when_edited_line_was_modified(user, memory_index, model):
    script_memory_edits(model, memory_index)
    user.run_briefing()
    memory_index.write_text("- My own wording\n")
    assert "backups" in user.run_cli("memory", "undo", expected_exit_code=1).stderr
    assert memory_index.read_text() == "- My own wording\n"


@pytest.mark.in_process
def test_rejected_and_undone_edits_are_not_proposed_again_and_waiting_edits_expire(user, memory_index, model):
    edits_for_review = [{"old": "", "new": f"- Maybe {number}", "auto": False} for number in (1, 2)]
    script_memory_edits(model, memory_index, {}, *edits_for_review)
    user.run_briefing()
    rejected_id, ignored_id = get_waiting_edit_ids(user)
    user.run_cli("memory", "reject", rejected_id)
    user.run_cli("memory", "undo")
    user.write_session(["again"], at="2027-01-05T12:00")
    user.run_briefing(now="2027-01-06T07:00")
    assert len(model.get_request_data("projects")) == 2
    assert memory_index.read_text() == INDEX_TEXT
    assert get_waiting_edit_ids(user, now="2027-01-18T07:00") == [ignored_id]
    assert get_waiting_edit_ids(user, now="2027-01-19T07:00") == []


@pytest.mark.in_process
def test_undone_edit_stays_refused_when_reworded_and_model_is_told(user, memory_index, model):
    user.write_session(["deploys happen on Fridays"], session_id=FIRST_SESSION)
    script_memory_edits(model, memory_index, {"old": "", "new": "- Deploys happen on Fridays"})
    user.run_briefing()
    user.run_cli("memory", "undo")
    prompts = ["deploys are on Fridays", "releases go out each Friday"]
    user.write_session(prompts, session_id=SECOND_SESSION, at="2027-01-05T12:00")
    script_memory_edits(model, memory_index, *({"old": "", "new": f"- {prompt}"} for prompt in prompts))
    memory_section = get_section(user.run_briefing(now="2027-01-06T07:00"), "Memory")
    assert memory_index.read_text() == INDEX_TEXT
    assert "deploys are" not in memory_section
    assert "each Friday” (you rejected a similar edit)" in memory_section
    [project] = model.get_request_data("projects")[-1]["projects"]
    assert project["refused"] == [{"old": "", "new": "- Deploys happen on Fridays"}]


@pytest.mark.in_process
def test_only_commits_by_user_support_edit(user, model):
    repository = user.create_repository()
    user.run_without_model(now="2027-01-04T07:00")
    user.create_commit(repository, "Migrate the tests from unittest to pytest")
    user.create_commit(repository, "Upgrade Postgres to 17", email="other@example.com")
    for session_id in (FIRST_SESSION, SECOND_SESSION):
        user.write_session(["fix the typo"], cwd=repository, session_id=session_id)
    index = user.write_file(user.get_project_directory(repository) / "memory/MEMORY.md", f"{OLD_LINE}\n- Postgres 16\n")
    script_memory_edits(model, index, {}, {"old": "- Postgres 16", "new": "- Postgres 17"})
    user.run_briefing()
    assert index.read_text() == f"{NEW_LINE}\n- Postgres 16\n"
    assert re.search(r"commit [0-9a-f]{7}\n", user.run_cli("memory", "list").stdout)


@pytest.mark.in_process
def test_edit_and_backup_survive_run_with_clock_one_year_ahead(user, memory_index, model):
    script_memory_edits(model, memory_index)
    user.run_briefing()
    user.run_without_model(now="2028-01-05T07:00")
    assert INDEX_TEXT.encode() in user.snapshot_files(user.state_directory / "backups").values()
    user.run_cli("memory", "undo", now="2027-01-06T08:00")
    assert memory_index.read_text() == INDEX_TEXT


def test_edit_applied_before_crash_is_reported_and_can_be_undone(user, memory_index, model):
    user.write_session(["the tests run with pytest"], session_id=FIRST_SESSION)
    script_memory_edits(model, memory_index, {"old": "", "new": NEW_LINE})
    user.copy_sample_notes()
    build_edits_reply = model.script

    def kill_cli_after_memory_step(data):
        if "facts" in data:
            process.send_signal(signal.SIGKILL)
        return build_edits_reply(data)

    model.script = kill_cli_after_memory_step
    process = user.start_cli("run")
    process.communicate()
    wait_until(lambda: not user.list_processes())
    assert "morning memory undo" in user.run_without_model(now="2027-01-06T07:00")
    assert memory_index.read_text() == f"{INDEX_TEXT}{NEW_LINE}\n"
    user.run_cli("memory", "undo", now="2027-01-06T08:00")
    assert memory_index.read_text() == INDEX_TEXT


def test_worktree_session_sends_only_typed_prompts_with_custom_memory_directory(user, model):
    repository = user.create_repository(with_remote=True)
    worktree = user.home / "tree"
    user.run_git(repository, "worktree", "add", worktree)
    user.write_file(repository / ".claude/settings.local.json", json.dumps({"autoMemoryDirectory": "~/mind"}))
    user.write_file("mind/MEMORY.md", "- [Topic](topic.md)\n")
    user.write_file("mind/topic.md", f"The key is {SECRET}\n")
    prompts = [f"use {SECRET} <pasted_content>PASTED</pasted_content>", "<bash-input>ls</bash-input>"]
    user.write_session(prompts, cwd=worktree, entrypoint="claude-vscode")
    user.write_session(["too old"], cwd=worktree, at="2026-12-20T12:00")
    user.write_session(["no memory here"], cwd="/Users/sam/code/bare")
    user.run_briefing()
    [project] = model.get_request_data("projects")[0]["projects"]
    assert [prompt["text"] for prompt in project["prompts"]] == ["use [redacted]"]
    assert [Path(file["file"]).name for file in project["files"]] == ["MEMORY.md", "topic.md"]
    assert "Zx9fQ2" not in model.dump_requests()
    (request,) = (request for request in model.api.requests if "projects" in model.parse_request_data(request))
    assert "haiku" in request["model"]


@pytest.mark.in_process
def test_stale_entries_are_reported_without_model_and_not_repeated_next_day(user, memory_index):
    memory_index.write_text("- [Gone](gone.md)\n- Freeze until 2026-12-20\n- [x] Migrate\n- Chosen on 2026-03-01\n")
    memory_section = get_section(user.run_without_model(), "Memory")
    stale_entries = re.findall(r"MEMORY.md:(\d) (\w+ \w+)", memory_section)
    assert stale_entries == [("1", "links to"), ("2", "has a"), ("3", "is finished")]
    assert "## Memory" not in user.run_without_model(now="2027-01-06T07:00")


@pytest.mark.in_process
def test_file_with_secret_in_its_name_is_not_sent(user, memory_index, model):
    for name in ("deploys.md", f"key_{SECRET}.md"):
        user.write_file(memory_index.parent / name, "- A topic\n")
    user.run_briefing()
    assert "deploys.md" in model.dump_requests()
    assert SECRET not in model.dump_requests()
