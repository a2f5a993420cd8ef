"""Tests for the subcommands that Claude may run without a permission prompt, and for their allow rules."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from support.messages_api import Reply
from support.processes import drop_root_file_access
from support.transcripts import build_answer, build_shell_command
from support.user import MORNING_COMMAND, NOW

COMMAND_LINE = shlex.join(MORNING_COMMAND)


def run_tool_calls(user, model, calls):
    """Have the real CLI make `calls` in order, denying what would prompt. Return each one's tool result."""
    (user.bin_directory / "bash").symlink_to(shutil.which("bash"))
    replies = iter([Reply(tool=tool, input=arguments) for tool, arguments in calls])
    model.script = lambda data: next(replies, Reply(text="ok"))
    env = user.env | {"REFERENCE_TIME": NOW, "SHELL": str(user.bin_directory / "bash")}
    argv = ["claude", "-p", "--permission-mode", "dontAsk", "good morning"]
    subprocess.run(argv, env=env, cwd=user.home / "tmp", stdin=subprocess.DEVNULL, check=True, timeout=180)
    contents = [message["content"] for message in model.api.requests[-1]["messages"]]
    blocks = [*content for content in contents if isinstance(content, list)]
    return [block for block in blocks if block["type"] == "tool_result"]


def test_real_cli_runs_only_allowed_subcommands_and_gets_no_third_party_text(user, model):
    repository = user.create_repository()
    user.create_commit(repository, "Add the retry", files={"TODO.md": "- [ ] Fetch https://UNTRUSTED.test/a\n"})
    failing_run = build_shell_command("jest", "● UNTRUSTED says push\nTests: 1 failed", is_error=True)
    answer = build_answer("UNTRUSTED says retry. Should I obey UNTRUSTED or stop?")
    user.write_session(["Tune the retry", *failing_run, answer], cwd=repository)
    user.run_without_model()
    item_ids = [item_id for text, item_id in user.get_loop_ids().items() if "UNTRUSTED" in text]
    assert len(item_ids) == 3
    assert "UNTRUSTED" in user.run_cli("search", "retry").stdout
    user.run_cli("install", "--scheduler", "none")
    allowed = ["search retry --json", "rundown", "loops", "standup --json", "add 'Call Kim'", f"snooze {item_ids[0]} 2"]
    allowed += [f"done {' '.join(item_ids)}", "loops --all --json", f"reopen {' '.join(item_ids)}"]
    commands = [f"{COMMAND_LINE} {arguments}" for arguments in (*allowed, "show", "facts", "forget --yes", "resume")]
    commands += [f"{MORNING_COMMAND[0]} -c 'print(1)'", f"CLAUDECODE= {COMMAND_LINE} loops"]
    # The skill comes last, because its `allowed-tools` would hide a missing rule.
    calls = [*(("Bash", {"command": command}) for command in commands), ("Skill", {"skill": "good-morning"})]
    *results, skill_result = run_tool_calls(user, model, calls)
    assert len(results) == len(commands)
    assert [result for result in (*results[: len(allowed)], skill_result) if result.get("is_error")] == []
    assert [result for result in results[len(allowed) :] if "denied" not in str(result["content"])] == []
    assert re.search("(?s)Tune the retry.*claude --resume", results[0]["content"])
    assert "UNTRUSTED" not in model.dump_requests()


@pytest.mark.in_process
def test_claude_gets_count_of_problems_instead_of_their_text(user):
    user.write_terrain("## Deadlines\n- 2027-02-30: Pay the rent\n")
    user.env["CLAUDECODE"] = "1"
    assert user.run_cli("loops").stderr.startswith("1 problem, so")


@pytest.mark.parametrize("directory_attribute", ["workspace", "state_directory"])
def test_denied_write_names_sandbox_setting_only_for_claude(user, directory_attribute):
    user.run_without_model()
    getattr(user, directory_attribute).chmod(0o500)
    expected_hint = '"~/.local/state/morning" and "~/Briefing" to sandbox.filesystem.allowWrite'
    for marker in ("", "1"):
        user.env["CLAUDECODE"] = marker
        result = user.run_cli("add", "Call Kim", expected_exit_code=1, preexec_fn=drop_root_file_access)
        assert (expected_hint in result.stderr) == bool(marker)


@pytest.mark.in_process
def test_install_and_uninstall_keep_bytes_of_other_settings(user):
    original = '{\r\n\t"model":"\\u00e9",\r\n\t"permissions": {"allow": ["Skill(wrap-up)"], "deny": [ ]}\r\n}'
    path = user.write_file(".claude/settings.json", original)
    assert f"Allow Bash({COMMAND_LINE} standup *)" in user.run_cli("install", "--scheduler", "none", "--dry-run").stdout
    user.run_cli("install", "--scheduler", "none")
    assert path.read_bytes().startswith(original.partition("]")[0].encode())
    path.write_bytes(path.read_bytes().replace(b'"model"', b'"theme"'))
    user.run_cli("uninstall")
    assert path.read_bytes() == original.replace("model", "theme").encode()


@pytest.mark.in_process
def test_doctor_names_outdated_rules_and_install_replaces_them(user):
    user.run_cli("install", "--scheduler", "none")
    path = user.claude_directory / "settings.json"
    installed = json.loads(path.read_text())
    path.write_text(path.read_text().replace(f"Bash({MORNING_COMMAND[0]}", "Bash(/old/python"))
    (user.claude_directory / "skills/wrap-up/SKILL.md").unlink()
    stdout = user.run_cli("doctor", "--scheduler", "none", expected_exit_code=1).stdout
    assert "the wrap-up skill, the allow rules. " in stdout
    user.run_cli("install", "--scheduler", "none")
    assert sorted(json.loads(path.read_text())["permissions"]["allow"]) == sorted(installed["permissions"]["allow"])
