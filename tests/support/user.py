"""A test user with an isolated home directory, who runs the real CLI in a subprocess."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import uuid
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import psutil
import tomlkit

from morning.briefing.files import remove_signature
from support.transcripts import build_prompt

NOW = "2027-01-05T07:00"  # A Tuesday.
YESTERDAY = "2027-01-04T15:00"
EMAIL = "sam@example.com"
SECRET = "sk-ant-api03-" + "Zx9fQ2" * 6
MORNING_COMMAND = [sys.executable, "-P", "-m", "morning"]
SAMPLE_NOTES = Path(__file__).parents[1] / "workspace"


class User:
    def __init__(self, home):
        self.home = home
        self.bin_directory = home / "bin"
        self.bin_directory.mkdir(parents=True)
        # PATH contains only `bin_directory`, so the host's `claude` and notifier cannot be executed.
        for program in ("git", "sh", "sleep", "cat"):
            (self.bin_directory / program).symlink_to(shutil.which(program))
        self.workspace = home / "Briefing"
        self.archive = self.workspace / "Documents/Field-Notes"
        self.claude_directory = home / ".claude"
        self.state_directory = home / ".local/state/morning"
        self.config_file = home / ".config/morning/config.toml"
        (home / "tmp").mkdir()
        self.env = {
            "HOME": str(home),
            "USER": "sam",
            "PATH": str(self.bin_directory),
            "TZ": "UTC",
            "TMPDIR": str(home / "tmp"),
            "XDG_STATE_HOME": str(self.state_directory.parent),
            "XDG_CONFIG_HOME": str(self.config_file.parents[1]),
            "GIT_CONFIG_NOSYSTEM": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Proxy all non-loopback requests to a closed local port.
            "https_proxy": "http://127.0.0.1:9",
            "http_proxy": "http://127.0.0.1:9",
            "no_proxy": "127.0.0.1,localhost",
        }
        self.settings = {
            "claude": {"retry_delays": []},
            "news": {"feeds": []},
            "monitor": {"changelog": "", "releases": "", "pages": []},
        }
        self.configure()
        self.write_file(".gitconfig", f"[user]\nname = Sam\nemail = {EMAIL}\n[init]\ndefaultBranch = main\n")

    def configure(self, **settings):
        """Merge `settings` into the config file. Tables are merged one level deep."""
        for key, value in settings.items():
            self.settings[key] = self.settings.get(key, {}) | value if isinstance(value, dict) else value
        self.write_file(self.config_file, tomlkit.dumps(self.settings))

    def write_file(self, path, content, at=None):
        """Write `content` to `path`, relative to `home`, and set its mtime to `at` if given."""
        path = self.home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if at:
            os.utime(path, (self.parse_time(at).timestamp(),) * 2)
        return path

    def parse_time(self, text):
        """Parse an ISO 8601 timestamp. The time zone defaults to `env["TZ"]`."""
        timestamp = datetime.fromisoformat(text)
        return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=ZoneInfo(self.env["TZ"]))

    def write_terrain(self, text):
        return self.write_file("Briefing/Terrain.md", text)

    def write_report(self, day, text):
        return self.write_file(self.archive / f"Logs/{day}-Session-Report.md", text)

    def copy_sample_notes(self):
        shutil.copytree(SAMPLE_NOTES, self.workspace, dirs_exist_ok=True)

    def install_fake_program(self, name, body):
        """Install a Python script on PATH that logs its arguments for `get_program_calls`, then runs `body`."""
        log_path = str(self.home / f"{name}.calls")
        prelude = (
            f"import json, os, sys, time\nwith open({log_path!r}, 'a') as f: print(json.dumps(sys.argv[1:]), file=f)"
        )
        (self.bin_directory / name).unlink(missing_ok=True)
        self.write_file(self.bin_directory / name, f"#!{sys.executable}\n{prelude}\n{body}\n").chmod(0o755)

    def get_program_calls(self, name):
        log_path = self.home / f"{name}.calls"
        return [json.loads(line) for line in log_path.read_text().splitlines()] if log_path.exists() else []

    def start_cli(self, *arguments, now=NOW, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE, "cwd": "/"} | options
        env = self.env | {"REFERENCE_TIME": now}
        command = [*MORNING_COMMAND, *map(str, arguments)]
        return subprocess.Popen(command, env=env, encoding="utf-8", **options)

    def execute_cli(self, arguments, now, stdin, timeout=120, **options):
        process = self.start_cli(*arguments, now=now, **options)
        stdout, stderr = process.communicate(stdin, timeout=timeout)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def run_cli(self, *arguments, now=NOW, expected_exit_code=0, stdin="", **options):
        result = self.execute_cli(list(map(str, arguments)), now, stdin, **options)
        assert result.returncode == expected_exit_code, (
            f"exit code {result.returncode}, expected {expected_exit_code}\n"
            f"{result.stdout}\n{result.stderr}\n{self.read_log()}"
        )
        return result

    def read_log(self):
        log_path = self.state_directory / "morning.log"
        return log_path.read_text() if log_path.is_file() else ""

    def run_briefing(self, *arguments, now=NOW):
        """Execute `morning run` and return the text of the latest briefing."""
        self.run_cli("run", *arguments, now=now)
        briefing = self.read_briefing()
        assert "crashed" not in briefing, self.read_log()
        return briefing

    def read_briefing(self, path="Briefing.md"):
        """Return the text of `path`, relative to the workspace, without its signature."""
        return remove_signature((self.workspace / path).read_text())

    def run_without_model(self, *arguments, now=NOW):
        return self.run_briefing("--no-model", *arguments, now=now)

    def collect_source(self, source, now=NOW):
        return json.loads(self.run_cli("facts", "--source", source, "--json", now=now).stdout)

    def get_facts(self, source, kind=None, now=NOW):
        """Return the facts of `source`, filtered by `kind` if given. Assert that it reported no problems."""
        result = self.collect_source(source, now)
        assert result["problems"] == [], result["problems"]
        return [fact for fact in result["facts"] if kind in (None, fact["kind"])]

    def get_loop_ids(self, now=NOW):
        """Return a mapping from the text of each open item to its ID."""
        return {item["text"]: item["id"] for item in json.loads(self.run_cli("loops", "--json", now=now).stdout)}

    def run_git(self, directory, *arguments, **env):
        command = ["git", "-C", str(directory), *map(str, arguments)]
        return subprocess.run(command, env=self.env | env, check=True, capture_output=True, text=True).stdout.strip()

    def create_repository(self, name="api", with_remote=False):
        repository = self.home / "code" / name
        repository.mkdir(parents=True)
        self.run_git(repository, "init")
        self.configure(git={"roots": ["~/code"]})
        if with_remote:
            remote_path = self.home / f"remotes/{name}.git"
            self.run_git(self.home, "init", "--bare", remote_path)
            self.run_git(repository, "remote", "add", "origin", remote_path)
            self.create_commit(repository, "Initial commit", "2026-06-01T12:00")
            self.run_git(repository, "push", "-u", "origin", "main")
        return repository

    def create_commit(self, repository, subject, at=YESTERDAY, email=EMAIL, files=None):
        for name, content in ({uuid.uuid4().hex: subject} if files is None else files).items():
            self.write_file(repository / name, content)
        committed_at = self.parse_time(at)
        git_date = committed_at.isoformat()
        self.run_git(repository, "add", "-A")
        commit_env = {"GIT_AUTHOR_DATE": git_date, "GIT_COMMITTER_DATE": git_date, "GIT_AUTHOR_EMAIL": email}
        self.run_git(repository, "commit", "--allow-empty", "-m", subject, **commit_env)
        # The git source skips repositories with an old mtime, so advance it to the simulated commit time.
        mtime = max(time.time(), committed_at.timestamp())
        os.utime(repository / ".git", (mtime, mtime))

    def write_session(self, records, cwd="/Users/sam/code/api", at=YESTERDAY, session_id=None, **fields):
        """Write a transcript and return its session ID. In `records`, a str is a user prompt and bytes a raw line."""
        session_id = session_id or str(uuid.uuid4())
        lines = []
        for index, record in enumerate(records):
            if not isinstance(record, bytes):
                record = build_prompt(record) if isinstance(record, str) else record
                defaults = {
                    "uuid": f"{session_id}-{index}",
                    "cwd": str(cwd),
                    "sessionId": session_id,
                    "entrypoint": "cli",
                    "timestamp": self.parse_time(record.get("at", at)).isoformat(),
                }
                record = json.dumps(defaults | fields | record, separators=(",", ":")).encode() + b"\n"
            lines.append(record)
        self.write_file(self.get_project_directory(cwd) / f"{session_id}.jsonl", b"".join(lines), at=at)
        return session_id

    def delete_transcripts(self):
        for path in self.claude_directory.glob("projects/*/*.jsonl"):
            path.unlink()

    def get_project_directory(self, cwd):
        return self.claude_directory / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))

    def snapshot_files(self, directory=None):
        """Return the content of each file under `directory` (default: `home`) by path, excluding `bin_directory`."""
        paths = (directory or self.home).rglob("*")
        return {path: path.read_bytes() for path in paths if path.is_file() and self.bin_directory not in path.parents}

    def read_written_bytes(self):
        """Return the concatenated content of all briefings, change reports and state files."""
        output_paths = [
            path for path in self.workspace.rglob("*") if re.search(r"(Briefing|Changes).*\.(md|html)$", path.name)
        ]
        return b"".join(path.read_bytes() for path in (*output_paths, *self.snapshot_files(self.state_directory)))

    def list_processes(self):
        """Return the non-zombie processes whose HOME is `home`."""
        processes = []
        for process in psutil.process_iter(["environ", "status"]):
            has_same_home = (process.info["environ"] or {}).get("HOME") == str(self.home)
            if has_same_home and process.info["status"] != psutil.STATUS_ZOMBIE:
                processes.append(process)
        return processes


def format_january_time(day, time_of_day="07:00"):
    return f"2027-01-{day:02}T{time_of_day}"


def create_daily_commits(user, repository, *days):
    for day in days:
        user.create_commit(repository, f"Routine {day}", format_january_time(day, "12:00"))
