"""Loads Claude Code sessions from the branches that the Entire CLI writes."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from backtest.git import run_git

CHECKPOINT_BRANCH = "entire/checkpoints/v1"
SESSION_ID = re.compile(r"[0-9a-f-]{36}")
HOME_DIRECTORY = re.compile(r'"cwd": ?"(/(?:Users|home)/[^/"]+)/')
# User records that Claude Code generates. Built-in commands start with <command-name>, skills with <command-message>.
GENERATED_TEXT = re.compile(
    r"\s*(<(command-name|local-command|bash-std|task-notification|teammate-message|system-reminder)|\[Request interr)"
)


@dataclass(frozen=True, slots=True)
class Record:
    timestamp: float
    line: str
    branch: str
    is_prompt: bool


@dataclass
class Session:
    id: str
    home_directory: str
    working_directory: str = ""
    records: list[Record] = field(default_factory=list)  # In ascending order of timestamp.
    continuation_keys: set[str] = field(default_factory=set)  # Shared with the session that this one continues.
    predecessor: Self | None = None

    def get_records(self, end: float, start: float = 0) -> list[Record]:
        """Return the records with `start` <= timestamp < `end`."""
        first, last = (bisect_left(self.records, bound, key=lambda record: record.timestamp) for bound in (start, end))
        return self.records[first:last]


def load_sessions(git_directory: Path, developer: str | None = None) -> list[Session]:
    """Return the longest stored version of each session, oldest first. `developer` is a home directory's name."""
    sessions = []
    for session_id, transcript in read_transcripts(git_directory):
        home_match = HOME_DIRECTORY.search(transcript)
        if home_match and developer in (None, Path(home_match[1]).name):
            sessions.append(parse_transcript(Session(session_id, home_match[1]), transcript))
    sessions = [session for session in sessions if any(record.is_prompt for record in session.records)]
    sessions.sort(key=lambda session: (session.records[0].timestamp, session.records[-1].timestamp))
    return link_continuations(sessions)


def read_transcripts(git_directory: Path) -> Iterator[tuple[str, str]]:
    """Yield (session ID, longest transcript), from the checkpoint branch and from the shadow branches beside it."""
    pattern = '"session_id": *"[^"]*"'
    matches = run_git(git_directory, "grep", "-o", "-m1", pattern, CHECKPOINT_BRANCH, "--", "*/metadata.json")
    ids_by_directory = dict(re.findall(r':(.*)/metadata\.json:.*(.{36})"', matches))
    longest_blobs: dict[str, tuple[int, str]] = {}
    for ref in run_git(git_directory, "for-each-ref", "--format=%(refname)", "refs/heads/entire").split():
        for row in run_git(git_directory, "ls-tree", "-r", "-l", ref).splitlines():
            _, _, blob, size, path = row.split(maxsplit=4)
            directory, _, name = path.rpartition("/")
            session_id = ids_by_directory.get(directory, directory[-36:])  # A shadow branch has the ID in the path.
            if name == "full.jsonl" and size.isdigit() and SESSION_ID.fullmatch(session_id):  # Missing blob: "BAD".
                longest_blobs[session_id] = max(longest_blobs.get(session_id, (0, "")), (int(size), blob))
    for session_id, (_, blob) in longest_blobs.items():
        yield session_id, run_git(git_directory, "cat-file", "blob", blob)


def parse_transcript(session: Session, transcript: str) -> Session:
    """Fill `session`. An undated record gets the next record's timestamp, so that it is never visible too early."""
    timestamp, branch, undated_lines = 0.0, "", []
    for line, record in decode_records(transcript):
        if record.get("type") == "file-history-snapshot":  # Can precede records that are older than it.
            continue
        if not isinstance(record.get("timestamp"), str):
            undated_lines.append(line)
            continue
        timestamp = max(timestamp, datetime.fromisoformat(record["timestamp"]).timestamp())
        branch = record.get("gitBranch") or branch
        session.working_directory = session.working_directory or record.get("cwd", "")
        session.records += [Record(timestamp, undated_line, branch, is_prompt=False) for undated_line in undated_lines]
        session.records.append(Record(timestamp, line, branch, is_human_prompt(record)))
        undated_lines.clear()
        plans = [block["input"].get("plan") for block in list_blocks(record) if block.get("name") == "ExitPlanMode"]
        keys = [record.get("slug"), record.get("planContent"), *plans]
        session.continuation_keys |= {key for key in keys if isinstance(key, str) and key not in ("", "REDACTED")}
    return session


def decode_records(transcript: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for line in transcript.split("\n"):
        with suppress(ValueError):  # Secret redaction corrupts some lines.
            if isinstance(record := json.loads(line), dict):
                yield line, record


def list_blocks(record: dict[str, Any]) -> list[dict[str, Any]]:
    content = record["message"].get("content", []) if record.get("type") in ("user", "assistant") else []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def is_human_prompt(record: dict[str, Any]) -> bool:
    if record.get("type") != "user" or any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        return False
    if record.get("entrypoint") == "sdk-cli":  # `claude -p`, called by a script.
        return False
    texts = [block["text"] for block in list_blocks(record) if block.get("type") == "text"]
    return bool(texts) and "toolUseResult" not in record and not GENERATED_TEXT.match(texts[0])


def link_continuations(sessions: list[Session]) -> list[Session]:
    """Set each `predecessor`: the latest earlier session with the same slug, plan or first prompt record."""
    sessions_by_key: dict[str, Session] = {}
    for session in sessions:
        first_prompt = next(record for record in session.records if record.is_prompt)
        fork_key = f"{session.working_directory} {first_prompt.timestamp}"
        if original := sessions_by_key.get(fork_key):  # A fork's copy of the history would predate the fork itself.
            copied_timestamps = {record.timestamp for record in original.records}
            session.records = [record for record in session.records if record.timestamp not in copied_timestamps]
        keys = session.continuation_keys | {fork_key}
        candidates = [sessions_by_key[key] for key in keys if key in sessions_by_key]
        session.predecessor = max(candidates, key=lambda candidate: candidate.records[0].timestamp, default=None)
        if session.records:
            sessions_by_key |= dict.fromkeys(keys, session)
    return [session for session in sessions if session.records]
