"""Reconstructs a developer's home directory as it was at a given time, and runs commands in it."""

import os
import re
import subprocess
import zlib
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from backtest.git import run_git
from backtest.history import Branch, History

LOOPBACK_ONLY = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
TRANSCRIPT_RETENTION_SECONDS = 30 * 86400  # Claude Code's default.
MORNING_CONFIG = """claude.timeout = 3600
github.enabled = false
gitlab.enabled = false
news.feeds = []
monitor = {changelog = "", releases = "", pages = []}
"""


class Machine:
    """A home directory with one checkout, its linked worktrees and its transcripts."""

    def __init__(self, home: Path, git_directory: Path, repository: str, history: History, *, prune: bool) -> None:
        self.home, self.history, self.prune = home, history, prune
        self.written_states: dict[str, tuple[float, int, bool]] = {}
        self.directories = {
            session.id: Path(session.working_directory.replace(session.home_directory, str(home), 1))
            for session in history.sessions
        }
        self.worktrees = {key: self.find_worktree(directory) for key, directory in self.directories.items()}
        counts = Counter(re.sub(r"/(\.claude/|\.)worktrees/.*", "", str(path)) for path in self.worktrees.values())
        self.checkout = Path(max(counts, key=lambda path: ("worktree" not in path, counts[path])))
        if not self.checkout.resolve().is_relative_to(home):
            raise ValueError(f"The checkout {self.checkout} is outside the home directory {home}.")
        write_file(home / ".config/morning/config.toml", MORNING_CONFIG)
        # Claude Code reads the real clock, and would delete every backdated transcript.
        write_file(home / ".claude/settings.json", '{"cleanupPeriodDays": 36500}')
        run_git(home, "init", "--quiet", "--template=", "-b", history.default_branch.name, str(self.checkout))
        write_file(self.checkout / ".git/objects/info/alternates", f"{git_directory}/objects\n")
        write_file(self.checkout / ".git/info/exclude", "worktrees/\n.worktrees/\n")
        run_git(self.checkout, "config", "user.email", history.email)
        run_git(self.checkout, "config", "user.name", history.email.partition("@")[0])
        run_git(self.checkout, "remote", "add", "origin", f"https://github.com/{repository}.git")
        tips = "".join(f"{b.commits[-1].hash}\n" for b in (history.default_branch, *history.branches) if b.commits)
        listing = run_git(git_directory, "rev-list", "--objects", "--missing=print", "--quiet", "--stdin", stdin=tips)
        self.missing_blobs = {line.removeprefix("?") for line in listing.split()}
        for blob in self.missing_blobs:  # A partial mirror lacks large files, and git fails without a placeholder.
            (self.checkout / ".git/objects" / blob[:2]).mkdir(exist_ok=True)
            (self.checkout / ".git/objects" / blob[:2] / blob[2:]).write_bytes(zlib.compress(b"blob 1\0x"))

    def find_worktree(self, directory: Path) -> Path:
        """Return the outermost session directory that contains `directory` and is in the same worktree."""
        parents = (parent for parent in self.directories.values() if directory.is_relative_to(parent))
        return min(parent for parent in parents if "worktree" not in str(directory.relative_to(parent)))

    def restore_state(self, now: float) -> None:
        """Write the refs, worktrees and transcripts that existed at `now`, which must not decrease between calls."""
        default_branch, branches = self.history.default_branch, self.history.get_branches(now)
        for branch in (default_branch, *branches.values()):
            with suppress(FileExistsError, IsADirectoryError, NotADirectoryError):  # As with "fix" and "fix/typo".
                self.write_refs(branch, now)
        remote_head = f"ref: refs/remotes/origin/{default_branch.name}\n"
        write_file(self.checkout / ".git/refs/remotes/origin/HEAD", remote_head)
        heads = {self.checkout: (default_branch.name, now - 1)}
        for session in reversed(self.history.get_sessions(now)):
            records = session.get_records(now)
            project_name = re.sub(r"[^A-Za-z0-9]", "-", str(self.directories[session.id]))
            path = self.home / ".claude/projects" / project_name / f"{session.id}.jsonl"
            modified_at = records[-1].timestamp
            if modified_at < now - TRANSCRIPT_RETENTION_SECONDS:
                path.unlink(missing_ok=True)
                continue
            if not path.exists() or path.stat().st_mtime < modified_at - 0.001:
                transcript = "".join(f"{record.line}\n" for record in records)
                write_file(path, transcript.replace(session.home_directory, str(self.home)))
                os.utime(path, (modified_at, modified_at))
            heads[self.worktrees[session.id]] = (records[-1].branch, modified_at)
        for worktree, (name, used_at) in heads.items():
            if worktree.resolve().is_relative_to(self.home):
                is_known = name in branches and (self.checkout / ".git/refs/heads" / name).is_file()
                self.check_out_branch(worktree, name if is_known else default_branch.name, used_at)

    def write_refs(self, branch: Branch, now: float) -> None:
        """Write the local and remote refs of `branch` and its reflog, as if each commit was pushed immediately."""
        commits, email = branch.get_commits(now), self.history.email
        state = branch.created_at, len(commits), branch.merged_at < now
        if self.written_states.get(branch.name) == state:
            return
        self.written_states[branch.name] = state
        base_commits = self.history.default_branch.get_commits(branch.created_at) or self.history.default_branch.commits
        tip = (commits and commits[0].parents[:40]) or base_commits[-1 if branch.created_at else 0].hash
        reflog = f"{'0' * 40} {tip} developer <{email}> {branch.created_at:.0f} +0000\tbranch: Created from HEAD\n"
        for commit in commits:
            is_local = commit.email == email and not re.search(r"\(#\d+\)$|^Merge pull request", commit.subject)
            message = f"commit: {commit.subject}" if is_local else "pull: Fast-forward"
            reflog += f"{tip} {commit.hash} developer <{email}> {commit.committed_at} +0000\t{message}\n"
            tip = commit.hash
        write_file(self.checkout / ".git/refs/heads" / branch.name, f"{tip}\n")
        write_file(self.checkout / ".git/logs/refs/heads" / branch.name, reflog)
        remote_ref = self.checkout / ".git/refs/remotes/origin" / branch.name
        if commits:
            write_file(remote_ref, f"{tip}\n")
            upstream = f'[branch "{branch.name}"]\n\tremote = origin\n\tmerge = "refs/heads/{branch.name}"\n'
            config_path = self.checkout / ".git/config"
            if upstream not in (config := config_path.read_text()):
                config_path.write_text(config + upstream)
        if self.prune and branch.merged_at < now:
            remote_ref.unlink(missing_ok=True)

    def check_out_branch(self, worktree: Path, name: str, timestamp: float) -> None:
        if not (worktree / ".git").exists():
            arguments = "--quiet", "--force", "--detach", "--no-checkout", str(worktree), f"refs/heads/{name}"
            run_git(self.checkout, "worktree", "add", *arguments, timestamp=timestamp)
        run_git(worktree, "symbolic-ref", "HEAD", f"refs/heads/{name}", timestamp=timestamp)
        self.flag_placeholders(worktree, "--no-assume-unchanged")  # read-tree does not replace a flagged file.
        run_git(worktree, "read-tree", "--reset", "-u", "HEAD")
        self.flag_placeholders(worktree, "--assume-unchanged")  # Otherwise each counts as an uncommitted change.

    def flag_placeholders(self, worktree: Path, option: str) -> None:
        if self.missing_blobs:
            rows = [row.split(maxsplit=3) for row in run_git(worktree, "ls-files", "-sz").split("\0") if row]
            paths = "".join(f"{path}\0" for _, blob, _, path in rows if blob in self.missing_blobs)
            run_git(worktree, "update-index", option, "-z", "--stdin", stdin=paths)

    def run_command(self, command: list[str], now: datetime) -> str:
        """Return the standard output of `command`, run with a loopback-only network and the clock set to `now`."""
        variables = {
            "HOME": self.home,
            "PATH": f"{self.home}/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TZ": now.tzinfo,
            "REFERENCE_TIME": now.isoformat(),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
        }
        arguments = [*LOOPBACK_ONLY, "env", "-i", *(f"{name}={value}" for name, value in variables.items()), *command]
        result = subprocess.run(arguments, cwd=self.home, input="", capture_output=True, text=True, check=False)
        if result.returncode:
            raise RuntimeError(f"{command} exited with status {result.returncode} at {now}:\n{result.stderr}")
        return result.stdout


def write_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
