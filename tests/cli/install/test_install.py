import json
import plistlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.messages_api import Reply
from support.processes import wait_until
from support.user import NOW, SECRET

PLIST_PATH = "Library/LaunchAgents/local.morning.briefing.plist"
# On `kickstart`, runs the job like launchd: cwd=/ and only the plist's environment, plus REFERENCE_TIME.
FAKE_LAUNCHCTL_SCRIPT = f"""
import plistlib, subprocess
if sys.argv[1] == "kickstart":
    agent = plistlib.load(open(os.path.expanduser("~/{PLIST_PATH}"), "rb"))
    env = agent["EnvironmentVariables"] | {{"REFERENCE_TIME": "{NOW}"}}
    subprocess.run(agent["ProgramArguments"], cwd="/", env=env)
"""


@pytest.fixture(autouse=True)
def install_fake_schedulers(user):
    user.install_fake_program("launchctl", FAKE_LAUNCHCTL_SCRIPT)
    user.install_fake_program("systemctl", "")


def get_launchctl_subcommands(user):
    return [arguments[0] for arguments in user.get_program_calls("launchctl")]


def test_launchd_job_runs_with_only_plist_environment(user):
    user.copy_sample_notes()
    user.config_file = user.home / "R&D <x>/morning.toml"
    user.configure(time="06:30", days=["mon", "tue", "sun"])
    user.env |= {"MORNING_CONFIG": str(user.config_file), "ANTHROPIC_API_KEY": SECRET, "HTTPS_PROXY": "http://a:pw@h"}
    stdout = user.run_cli("install", "--scheduler", "launchd").stdout
    assert PLIST_PATH in stdout
    assert "model call" in stdout
    assert get_launchctl_subcommands(user) == ["bootout", "enable", "bootstrap", "print"]
    plist = plistlib.loads((user.home / PLIST_PATH).read_bytes())
    intervals = plist["StartCalendarInterval"]
    assert {interval["Weekday"] for interval in intervals} == {1, 2, 7}
    assert {"Weekday": 1, "Hour": 6, "Minute": 30} in intervals
    assert plist["RunAtLoad"]
    assert "KeepAlive" not in plist
    assert Path(plist["StandardOutPath"]).exists()
    assert not re.search("Zx9fQ2|pw@", str(plist))
    job_env = plist["EnvironmentVariables"] | {"REFERENCE_TIME": NOW}
    subprocess.run(plist["ProgramArguments"], env=job_env, cwd="/", check=True, capture_output=True)
    assert "VAT return" in user.run_cli("show").stdout


@pytest.mark.in_process
def test_launchctl_bootstrap_is_retried_before_error_is_reported(user):
    user.install_fake_program("launchctl", "sys.exit(5 * (sys.argv[1] in ('bootstrap', 'bootout')))")
    assert "not over SSH" in user.run_cli("install", "--scheduler", "launchd", expected_exit_code=1).stderr
    assert get_launchctl_subcommands(user).count("bootstrap") == 4


@pytest.mark.parametrize("directory_name", ["my 100% $env", 'sam\'s "env"'])
def test_systemd_units_pass_verification_and_command_runs(user, directory_name):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    (user.home / directory_name).symlink_to(sys.prefix)
    user.config_file = user.home / f"{directory_name}.toml"
    user.configure()
    env = user.env | {"MORNING_CONFIG": str(user.config_file)}
    interpreter_path = str(user.home / directory_name / "bin/python")
    subprocess.run(
        [interpreter_path, "-m", "morning", "install", "--scheduler", "systemd"], env=env, check=True, cwd="/"
    )
    assert ["--user", "enable", "--now", "morning.timer"] in user.get_program_calls("systemctl")
    unit_paths = sorted((user.home / ".config/systemd/user").iterdir())
    verify_command = [
        shutil.which("systemd-analyze"),
        "--user",
        "--recursive-errors=no",
        "--man=no",
        "verify",
        *unit_paths,
    ]
    env = user.env | {"XDG_RUNTIME_DIR": user.env["TMPDIR"]}
    verify_result = subprocess.run(verify_command, env=env, capture_output=True, text=True)
    assert (verify_result.returncode, verify_result.stderr) == (0, "")
    debug_output = subprocess.run(
        verify_command, env=env | {"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True
    ).stdout
    job_env = dict(re.findall(r"(?m)^\s+Environment: (\w+)=(.*)", debug_output))
    assert job_env["MORNING_CONFIG"] == str(user.config_file)
    command_line = re.search(r"Command Line: (.*)", debug_output)[1]
    subprocess.run(
        command_line, shell=True, env=job_env | {"REFERENCE_TIME": NOW}, cwd="/", check=True, capture_output=True
    )
    assert user.run_cli("show").stdout.startswith("# Good Morning")


def test_install_merges_settings_idempotently_and_uninstall_restores_files(user):
    existing_settings = {"model": "é", "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "mine"}]}]}}
    symlink_target = user.write_file("dotfiles/settings.json", json.dumps(existing_settings, indent=4))
    user.write_file(".claude/skills/wrap-up/SKILL.md", "my own")
    (user.claude_directory / "settings.json").symlink_to(symlink_target)
    user.run_without_model()
    files_before_install = user.snapshot_files()
    dry_run_stdout = user.run_cli("install", "--scheduler", "systemd", "--dry-run").stdout
    assert user.snapshot_files() == files_before_install
    install_stdout = user.run_cli("install", "--scheduler", "systemd").stdout
    assert re.sub("Due at 07:00.*\n", "", install_stdout) == re.sub("  Allow .*\n", "", dry_run_stdout)
    assert f"Add the hook and {dry_run_stdout.count('  Allow ')} allow rules" in install_stdout
    assert install_stdout.splitlines()[-2] == "Needs your attention:"
    installed_files = user.snapshot_files(user.claude_directory)
    user.run_cli("install", "--scheduler", "systemd")
    assert user.snapshot_files(user.claude_directory) == installed_files
    assert (user.claude_directory / "settings.json").is_symlink()
    merged_settings = json.loads(symlink_target.read_text())
    assert merged_settings["model"] == "é"
    assert len(merged_settings["hooks"]["SessionStart"]) == 2
    user.run_cli("uninstall")
    (user.home / "systemctl.calls").unlink()
    assert user.snapshot_files() == files_before_install


@pytest.mark.in_process
def test_uninstall_preserves_modified_settings_and_skill(user):
    user.run_cli("install", "--scheduler", "none")
    settings_path = user.claude_directory / "settings.json"
    skill_path = user.claude_directory / "skills/good-morning/SKILL.md"
    modified_settings = json.loads(settings_path.read_text()) | {"theme": "dark"}
    settings_path.write_text(json.dumps(modified_settings))
    modified_skill = skill_path.read_text().replace("150 words", "50 words")
    skill_path.write_text(modified_skill)
    user.run_cli("install", "--scheduler", "none")
    user.run_cli("uninstall")
    assert json.loads(settings_path.read_text()) == {"theme": "dark"}
    assert skill_path.read_text() == modified_skill
    assert not (user.claude_directory / "skills/wrap-up").exists()


@pytest.mark.in_process
@pytest.mark.parametrize("content", ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"SessionStart": {}}}'])
def test_install_rejects_invalid_claude_settings(user, content):
    settings_path = user.write_file(".claude/settings.json", content)
    assert "settings.json" in user.run_cli("install", "--scheduler", "launchd", expected_exit_code=1).stderr
    assert settings_path.read_text() == content
    assert not (user.home / PLIST_PATH).exists()


@pytest.mark.in_process
def test_install_names_each_enabled_model_call(user, web):
    def list_calls():
        return re.findall(r"(?m)^- (.*\)):", user.run_cli("install", "--scheduler", "none", "--dry-run").stdout)

    user.configure(monitor={"changelog": web.url}, memory={"verification_model": "opus"})
    assert list_calls() == [
        "Briefing (opus)",
        "Session analysis (sonnet)",
        "Memory (haiku)",
        "Memory verification (opus)",
        "Monitor (sonnet)",
    ]
    user.configure(monitor={"changelog": ""}, memory={"apply": "review"}, sessions={"model": ""})
    assert list_calls() == ["Briefing (opus)", "Memory (haiku)"]


def test_install_warns_about_credentials_set_only_in_environment(user, model):
    assert "job will not have it" in user.run_cli("install", "--scheduler", "systemd").stdout


def test_job_calls_bedrock_with_model_pinned_at_install(user, real_claude, web):
    user.copy_sample_notes()
    provider_settings = {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_PROFILE": "work",
        "AWS_REGION": "eu-west-1",
        "ANTHROPIC_BEDROCK_BASE_URL": web.url,
        "ANTHROPIC_DEFAULT_OPUS_MODEL": "eu.anthropic.pinned-model",
    }
    user.env |= provider_settings
    user.run_cli("install", "--scheduler", "launchd")
    plist = plistlib.loads((user.home / PLIST_PATH).read_bytes())
    assert provider_settings.items() <= plist["EnvironmentVariables"].items()
    job_env = plist["EnvironmentVariables"] | {"REFERENCE_TIME": NOW}
    subprocess.run(plist["ProgramArguments"], env=job_env, cwd="/", check=True, capture_output=True)
    assert any(path.startswith("/model/eu.anthropic.pinned-model/invoke") for path, _ in web.requests)


@pytest.mark.in_process
def test_doctor_names_variables_that_differ_between_job_and_shell(user):
    user.env |= {"AWS_REGION": "eu-west-1", "AWS_PROFILE": "work"}
    user.run_cli("install", "--scheduler", "systemd")
    assert "environment" not in get_doctor_failures(user)
    del user.env["AWS_PROFILE"]
    user.env |= {"AWS_REGION": "us-east-1", "CLAUDE_CODE_USE_BEDROCK": "1"}
    assert "AWS_PROFILE, AWS_REGION, CLAUDE_CODE_USE_BEDROCK." in get_doctor_failures(user)["environment"]
    user.env["HTTPS_PROXY"] = "http://sam:pw@127.0.0.1:9"
    assert "will not have HTTPS_PROXY" in user.run_cli("install", "--scheduler", "systemd").stdout
    message = get_doctor_failures(user)["environment"]
    assert "lacks HTTPS_PROXY" in message
    assert "pw@" not in message
    user.write_file(".claude/settings.json", json.dumps({"env": {"HTTPS_PROXY": user.env["HTTPS_PROXY"]}}))
    assert "environment" not in get_doctor_failures(user)


@pytest.mark.in_process
def test_scheduled_run_is_skipped_outside_configured_days_and_before_configured_time(user):
    user.configure(days=["tue"])
    for now in ("2027-01-04T09:00", "2027-01-05T06:59"):
        assert "No briefing is due" in user.run_cli("run", "--scheduled", now=now).stderr
    assert user.run_briefing("--scheduled", now="2027-01-05T14:20").startswith("# Good Morning — 2027-01-05")


def test_scheduled_runs_retry_degraded_briefing_up_to_three_attempts_per_day(user, model):
    user.copy_sample_notes()
    user.install_fake_program("notify-send", "")
    model.script = lambda data: Reply(status=400, text="Your credit balance is too low")
    for hour in (7, 8, 10, 13):
        user.run_briefing("--scheduled", now=f"2027-01-05T{hour:02}:00")
    user.run_briefing("--scheduled", now="2027-01-06T07:00")
    model.script = lambda data: {}
    for hour in (8, 10):
        assert "## Problems" not in user.run_briefing("--scheduled", now=f"2027-01-06T{hour:02}:00")
    assert len(model.api.requests) == 5
    notification_titles = [arguments[-2] for arguments in user.get_program_calls("notify-send")]
    assert ["facts only" in title for title in notification_titles] == [True, True, False]
    stdout = user.run_cli("status", now="2027-01-06T11:00").stdout
    assert stdout.count("degraded") == 4
    assert "Credit balance" in stdout
    assert re.search(r"written\t[\d. ]+\t\d{3,}/\d+\t0\t\$0\.\d\d", stdout)
    assert "list price" in stdout
    assert "not scheduled" in stdout


def test_each_notifier_receives_escaped_first_focus_item(user):
    user.write_terrain('## Today\n- "Fix" <b> & \\n now\n')
    user.install_fake_program("terminal-notifier", "sys.exit(3)")
    user.install_fake_program("osascript", "sys.exit(1)")
    user.install_fake_program("notify-send", "sys.exit(1)")
    user.run_without_model("--scheduled")
    expected_text = '"Fix" <b> & \\n now: listed under Today'
    [terminal_notifier_arguments] = user.get_program_calls("terminal-notifier")
    [osascript_arguments] = user.get_program_calls("osascript")
    [notify_send_arguments] = user.get_program_calls("notify-send")
    assert terminal_notifier_arguments[3] == "\\" + expected_text
    assert terminal_notifier_arguments[-2:] == ["-open", (user.workspace / "Briefing.html").as_uri()]
    assert osascript_arguments[-3:] == ["--", expected_text, "Good morning"]
    assert notify_send_arguments[-1].startswith('"Fix" &lt;b&gt; &amp; \\\\n now')
    user.run_without_model("--force")
    assert len(user.get_program_calls("osascript")) == 1


@pytest.mark.in_process
def test_failed_scheduled_run_sends_notification(user):
    user.install_fake_program("osascript", "")
    user.write_file(user.config_file, "tiem = 1")
    user.run_cli("run", "--scheduled", expected_exit_code=2)
    *_, message, title = user.get_program_calls("osascript")[0]
    assert "tiem" in message
    assert "failed" in title


@pytest.mark.in_process
def test_scheduled_run_limits_log_file_sizes(user):
    log_paths = [user.state_directory / "morning.log", user.home / "Library/Logs/morning/launchd.log"]
    for log_path in log_paths:
        user.write_file(log_path, "x" * 600_000)
    user.run_without_model("--scheduled")
    for log_path in log_paths:
        log_size = log_path.stat().st_size if log_path.exists() else 0
        assert log_size < 10_000


def get_doctor_failures(user, **options):
    """Run `doctor` and return the message of each failed check, keyed by check name."""
    stdout = user.run_cli("doctor", expected_exit_code=1, **options).stdout
    return {name.strip(): message for name, message in re.findall(r"(?m)^FAIL (.{12}) (.*)", stdout)}


def test_doctor_prints_remediation_for_each_failed_check(user):
    messages_by_check = get_doctor_failures(user)
    assert set(messages_by_check) == {"claude", "schedule", "hook", "notifier"}
    for message in messages_by_check.values():
        assert re.search("Install|Run `", message)


@pytest.mark.parametrize("scheduler", ["launchd", "systemd"])
def test_doctor_passes_valid_install_and_detects_later_failures(user, real_claude, scheduler):
    user.write_file(".claude/settings.json", '{"env": {"ANTHROPIC_API_KEY": "dummy"}}')
    user.install_fake_program("notify-send", "")
    user.run_cli("install", "--scheduler", scheduler)
    user.run_without_model()
    assert "FAIL" not in user.run_cli("doctor").stdout
    assert ("kickstart" in get_launchctl_subcommands(user)) == (scheduler == "launchd")
    assert "Next run: Wed Jan 06 07:00" in user.run_cli("status").stdout
    user.configure(time="08:00", git={"roots": ["~/gone"]})
    assert set(get_doctor_failures(user, now="2027-01-07T07:00")) == {"schedule", "directories", "last success"}
    for job_path in (user.home / PLIST_PATH, user.home / ".config/systemd/user/morning.service"):
        if job_path.exists():
            job_path.write_text(job_path.read_text().replace(sys.executable, "/gone/python"))
    assert "is gone" in get_doctor_failures(user)["interpreter"]


@pytest.mark.parametrize("scheduler", ["launchd", "systemd"])
def test_doctor_reports_no_failure_during_first_run(user, model, scheduler):
    user.write_file(".claude/settings.json", '{"env": {"ANTHROPIC_API_KEY": "dummy"}}')
    user.copy_sample_notes()
    user.install_fake_program("notify-send", "")
    user.install_fake_program("launchctl", "")  # Like launchd, it does not start a job that is already running.
    user.run_cli("install", "--scheduler", scheduler)
    model.script = lambda data: Reply(hang=True)
    process = user.start_cli("run", "--scheduled")
    try:
        wait_until(lambda: model.api.requests)
        assert "A run is in progress" in user.run_cli("doctor").stdout
    finally:
        process.kill()
        process.communicate()
    wait_until(lambda: not user.list_processes())
    user.install_fake_program("launchctl", FAKE_LAUNCHCTL_SCRIPT)
    assert set(get_doctor_failures(user)) == {"last success"}


@pytest.mark.in_process
@pytest.mark.parametrize(
    ("command", "is_kept"),
    [
        ("MORNING_CONFIG=/work.toml python -P -m morning hook", True),
        ("my-setup; python -P -m morning hook", True),
        ("'/old env/python' -P -m morning hook || echo 'failed'", False),
    ],
)
def test_install_replaces_only_a_hook_that_the_user_has_not_edited(user, command, is_kept):
    settings = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    settings_path = user.write_file(".claude/settings.json", json.dumps(settings))
    user.run_cli("install", "--scheduler", "none")
    (group,) = json.loads(settings_path.read_text())["hooks"]["SessionStart"]
    assert (group["hooks"][0]["command"] == command) == is_kept
