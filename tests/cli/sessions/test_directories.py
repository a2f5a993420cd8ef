"""Sessions in more of Claude Code's config directories."""

import shutil

import pytest
from support.transcripts import build_interruption


def write_other_session(user, prompt, **options):
    primary, user.claude_directory = user.claude_directory, user.home / ".claude-work"
    session_id = user.write_session([prompt, build_interruption()], **options)
    user.claude_directory = primary
    return session_id


def test_listed_directory_is_read_and_resumed_with_its_own_settings_until_it_is_removed(user):
    repository = user.create_repository()
    session_id = write_other_session(user, "Migrate the zebra table", cwd=repository)
    assert "zebra" not in user.run_without_model()
    assert 'add "~/.claude-work" to sessions.directories' in user.run_cli("doctor", expected_exit_code=1).stdout
    user.configure(sessions={"directories": ["~/.claude-work", "~/missing"]})
    assert "~/missing in sessions.directories" in user.run_without_model("--force")
    assert "sessions.directories\n" not in user.run_cli("doctor", expected_exit_code=1).stdout
    assert f"CLAUDE_CONFIG_DIR=~/.claude-work claude --resume {session_id}" in user.run_cli("loops").stdout
    user.install_fake_program("claude", "print(os.environ['CLAUDE_CONFIG_DIR'])")
    assert user.run_cli("resume").stdout.strip() == str(user.home / ".claude-work")
    user.configure(sessions={"directories": []})
    for command in (["hook"], ["loops"], ["now"], ["search", "zebra"]):
        assert "zebra" not in user.run_cli(*command).stdout


@pytest.mark.in_process
def test_synced_copy_is_one_session_and_the_longer_copy_is_read(user):
    session_id = user.write_session(["Migrate the table", build_interruption()])
    shutil.copytree(user.claude_directory, user.home / ".claude-work")
    user.configure(sessions={"directories": ["~/.claude-work"]})
    (fact,) = user.get_facts("sessions", "session")
    assert "CLAUDE_CONFIG_DIR" not in fact["location"]
    write_other_session(user, "Migrate the table and its index", session_id=session_id)
    (fact,) = user.get_facts("sessions", "session")
    assert "CLAUDE_CONFIG_DIR" in fact["location"]


@pytest.mark.in_process
def test_memory_call_gets_only_the_prompts_of_the_primary_directory(user, model, memory_index):
    write_other_session(user, "we use zebra now")
    user.configure(sessions={"directories": ["~/.claude-work"]})
    user.run_briefing()
    assert "zebra" in str(model.get_request_data("loops"))
    (request,) = map(str, model.get_request_data("projects"))
    assert "we use pytest now" in request
    assert "zebra" not in request
