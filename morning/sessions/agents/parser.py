"""What the parsers of all agents share: incremental reading, `exclude`, and the size limits of a digest."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import BinaryIO

from msgspec.json import decode, encode

from morning.core.session_digest import Prompt, SessionDigest, Turn
from morning.sessions.agents.records import Record, decode_record, parse_timestamp, read_lines
lazy from morning.privacy.sanitization import sanitize_paragraphs

MAX_NOTE_LENGTH = 1500
MAX_TITLE_LENGTH = 300
_MAX_PROMPT_LENGTH = 4000
_MAX_ANSWER_LENGTH = 8000

_MAX_PATH_LENGTH = 1024
_WORD = re.compile(r"""(?:\\ |[^\s"'`;|&<>()=,:@])+""")
_QUOTED_STRING = re.compile(r""""([^"\n]*)"|'([^'\n]*)'""")
_HOME_VARIABLE = re.compile(r"^\$(?:HOME|\{HOME\})(?=/)")


class DigestParser[AgentState](ABC):
    """Continues `digest` with the records up to the timestamp `end`, and stops at the first excluded path."""

    agent_state_type: type[AgentState]  # What else the subclass needs to continue from a cached digest.

    def __init__(self, digest: SessionDigest, end: float, is_excluded: Callable[[str], bool]) -> None:
        self.has_skipped_later_records = False
        self._digest, self._state = digest, digest.parser_state
        self._agent_state = decode(self._state.agent_state, type=self.agent_state_type)
        self._end, self._is_excluded = end, is_excluded
        self._cwd = ""
        self._raw_answer = ""  # Redacted only when its turn ends, because most are replaced before that.

    def parse_stream(self, stream: BinaryIO) -> None:
        stream.seek(self._state.offset)
        # No variable here refers to a line, so that a long one is freed before the next is read.
        for can_continue in map(partial(self._parse_line, stream), read_lines(stream)):
            if not can_continue:
                break
        self._flush_answer()
        self._state.agent_state = encode(self._agent_state).decode()

    def _parse_line(self, stream: BinaryIO, line: bytes) -> bool:
        """Parse `line`, which was just read from `stream`. Return False if parsing stops before it."""
        digest, state = self._digest, self._state
        if digest.is_cut_off or state.is_headless:
            return False
        is_unneeded = self._is_unneeded(line)
        state.pending_call_ids = [other for other in state.pending_call_ids if not self._is_result_of(line, other)]
        record = decode_record(line, header_only=is_unneeded)
        if line and not record and not line.endswith(b"\n"):
            return False  # Still being written.
        # `tell` is a system call, at which threads would take turns at the GIL for every line.
        state.offset = state.offset + len(line) if line else stream.tell()
        digest.has_oversized_line |= not line
        digest.has_invalid_line |= not record and b'"user"' in line
        if not self._enter_directory(self._get_directory(record)) or is_unneeded:
            return True
        if (timestamp := parse_timestamp(record)) > self._end:
            self.has_skipped_later_records = True
        else:
            self._parse_record(record, timestamp)
        return True

    def _is_result_of(self, line: bytes, call_id: str) -> bool:
        """Return whether `line` ends the call `call_id`. By default, no call stays pending."""
        return True

    @abstractmethod
    def _is_unneeded(self, line: bytes) -> bool:
        """Return whether only the header of `line` needs decoding. Tool output is most of a transcript."""

    @abstractmethod
    def _get_directory(self, record: Record) -> str:
        """Return the working directory that `record` states, or "" if it states none."""

    @abstractmethod
    def _parse_record(self, record: Record, timestamp: float) -> None:
        """Apply `record` to the digest. `timestamp` is 0 if it has no valid one."""

    def _enter_directory(self, cwd: str) -> bool:
        """Record that the session works in `cwd`, unless that is empty. Return False if it is excluded."""
        digest = self._digest
        if cwd and cwd != self._cwd:
            self._cwd = cwd
            if self._is_excluded(cwd):
                self._cut_off()
                return False
            digest.start_directory = digest.start_directory or cwd
            if cwd != digest.start_directory and cwd not in digest.visited_directories:
                digest.visited_directories.append(cwd)
        return True

    def _has_excluded_path(self, paths: Iterable[str]) -> bool:
        """Return whether one of `paths` is excluded. A relative one starts at the current `cwd`."""
        return any(self._is_excluded(os.path.join(self._cwd, path)) for path in paths)

    def _cut_off(self) -> None:
        """Stop parsing permanently, and drop a turn in progress: its prompt led into the excluded directory."""
        self._flush_answer()
        digest = self._digest
        digest.is_cut_off = True
        if digest.turns and digest.turns[-1].ending == "unfinished" and digest.turns[-1].tool_call_count:
            digest.turns.pop()

    def _clear_awaited_calls(self) -> None:
        state = self._state
        state.awaited_calls, state.awaited_tests, state.awaited_git_commands = {}, {}, {}
        state.pending_call_ids = []

    def _replace_answer(self, turn: Turn, text: str) -> None:
        self._raw_answer, turn.ending_detail, self._state.pending_call_ids = text, "", []

    def _flush_answer(self) -> None:
        if self._raw_answer:
            self._digest.turns[-1].answer = sanitize_paragraphs(self._raw_answer, _MAX_ANSWER_LENGTH)
            self._raw_answer = ""


def build_prompt(prompt_id: str, timestamp: float, text: str) -> Prompt:
    return Prompt(prompt_id, timestamp, sanitize_paragraphs(text, _MAX_PROMPT_LENGTH))


def list_mentioned_paths(text: str) -> set[str]:
    """Return each word or quoted string of `text` that contains a slash and is not a URL, with `~` expanded."""
    if "/" not in text:
        return set()
    candidates = {*_WORD.findall(text), *map("".join, _QUOTED_STRING.findall(text))}
    return {
        os.path.expanduser(_HOME_VARIABLE.sub("~", candidate.replace("\\ ", " ").rstrip(".?!")))
        for candidate in candidates
        if "/" in candidate and "//" not in candidate and len(candidate) <= _MAX_PATH_LENGTH and candidate.isprintable()
    }
