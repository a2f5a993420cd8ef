"""Claude Code: where it keeps its transcripts, and how their lines become a `SessionDigest`."""

import math
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import msgspec
from msgspec import Struct

from morning.core.config import Config
from morning.core.facts import LiveState
from morning.core.paths import get_claude_path
from morning.core.session_digest import Prompt, PullRequestLink, SessionTask, Turn
from morning.core.source_records import SourceResult
from morning.core.text import compute_key
from morning.sessions.agents.parser import (
    MAX_NOTE_LENGTH,
    MAX_TITLE_LENGTH,
    DigestParser,
    build_prompt,
    list_mentioned_paths,
)
from morning.sessions.agents.records import (
    Record,
    decode_record,
    get_content_blocks,
    get_object,
    get_string,
    join_text_blocks,
    open_transcript,
    parse_timestamp,
    read_lines,
)
from morning.sessions.agents.registry import DEFAULT_RETENTION_DAYS, Agent
lazy from morning.model.executable import build_claude_environment, build_not_found_error, find_claude
lazy from morning.privacy.sanitization import sanitize_line, sanitize_paragraphs, sanitize_prose
lazy from morning.sessions.agents import dialogue
lazy from morning.sessions.agents.tool_calls import list_tool_paths, parse_task, record_tool_call, record_tool_result
lazy from morning.system.files import read_claude_settings, read_optional_text
lazy from morning.system.process import CommandSpec, run_command

_TOOL_RESULT_SEARCH_BYTES = 800
_MAX_ANCHOR_COUNT = 4
_ROOT_ANCHOR = "root"
_PULL_REQUEST_URL = re.compile(r"https?://[\w.:-]+/([\w.-]+/[\w./-]+?)/(?:-/)?(?:pull|merge_requests)/(\d{1,9})")


def _is_tool_result(line: bytes) -> bool:
    # Quotes inside JSON strings are escaped, so this matches only a value.
    return line.find(b'"tool_result"', 0, _TOOL_RESULT_SEARCH_BYTES) >= 0


class _TranscriptState(Struct, omit_defaults=True):
    last_record_ids: list[str] = []
    has_parent_links: bool = False
    is_turn_closed: bool = False  # The next assistant message starts a turn of its own.
    has_final_answer: bool = False  # The model ended its turn, so Esc interrupts only the hooks that follow.


class TranscriptParser(DigestParser[_TranscriptState]):
    agent_state_type = _TranscriptState

    def _is_result_of(self, line: bytes, call_id: str) -> bool:
        return _is_tool_result(line) and call_id.encode() in line

    def _is_unneeded(self, line: bytes) -> bool:
        return _is_tool_result(line) and not any(call_id.encode() in line for call_id in self._state.awaited_calls)

    def _get_directory(self, record: Record) -> str:
        return get_string(record, "cwd") or get_string(record, "relocatedCwd")

    def _parse_record(self, record: Record, timestamp: float) -> None:
        if record.get("isSidechain") or dialogue.is_teammate_record(record):
            return
        match record.get("type"):
            case "assistant":
                self._parse_assistant_record(record, timestamp)
            case "user" if timestamp:
                self._parse_user_record(record, timestamp)
            case "attachment" | "queue-operation" if timestamp:
                self._parse_queued_prompt(record, timestamp)
            case _:
                self._parse_metadata(record, timestamp)
        if record_id := get_string(record, "uuid"):
            state = self._agent_state
            state.last_record_ids = [*state.last_record_ids, record_id][-_MAX_ANCHOR_COUNT:]
            state.has_parent_links |= bool(record.get("parentUuid"))

    def _parse_metadata(self, record: Record, timestamp: float) -> None:
        digest = self._digest
        match record.get("type"):
            case "custom-title":
                digest.custom_title = sanitize_prose(get_string(record, "customTitle"), MAX_TITLE_LENGTH)
            case "ai-title":
                digest.generated_title = sanitize_prose(get_string(record, "aiTitle"), MAX_TITLE_LENGTH)
            case "system" if record.get("subtype") == "away_summary":
                recap = dialogue.remove_recap_hint(get_string(record, "content"))
                digest.recap = sanitize_prose(recap, MAX_NOTE_LENGTH)
            case "worktree-state" if original := get_string(get_object(record, "worktreeSession"), "originalCwd"):
                digest.main_checkout = digest.main_checkout or original
            case "pr-link" if url := _PULL_REQUEST_URL.fullmatch(get_string(record, "prUrl")):
                if digest.turns and all(link.url != url[0] for link in digest.pull_requests):
                    turn = digest.turns[-1]
                    link = PullRequestLink(url[1], int(url[2]), url[0], timestamp or turn.ended_at, turn.branch)
                    digest.pull_requests.append(link)

    def _parse_user_record(self, record: Record, timestamp: float) -> None:
        digest, state, content = self._digest, self._state, get_object(record, "message").get("content")
        if results := [block for block in get_content_blocks(content) if block.get("type") == "tool_result"]:
            if digest.turns:
                for result in results:
                    record_tool_result(digest, digest.turns[-1], record, result, timestamp)
            return
        text = join_text_blocks(content)
        match dialogue.identify_author(record, text):
            case "user":
                self._start_turn(record, text, timestamp)
            case "unattributed":
                digest.unattributed_prompt_count += 1
                state.is_skipping_turn = True
            case _ if record.get("isCompactSummary"):
                digest.pending_tasks = sanitize_paragraphs(dialogue.extract_pending_tasks(text), MAX_NOTE_LENGTH)
                digest.compacted_at = timestamp
            case _ if digest.turns and not state.is_skipping_turn:
                turn, agent_state = digest.turns[-1], self._agent_state
                has_ended = agent_state.is_turn_closed or (turn.ending == "completed" and agent_state.has_final_answer)
                if not text.startswith(dialogue.INTERRUPTION_PREFIX):
                    agent_state.is_turn_closed = turn.ending != "unfinished"
                elif turn.ending not in ("question", "plan") and not has_ended:
                    turn.ending, turn.ended_at = "interrupted", timestamp

    def _start_turn(self, record: Record, text: str, timestamp: float) -> None:
        digest, state = self._digest, self._state
        self._flush_answer()
        anchor_ids = self._apply_rewind(record)
        typed_text = dialogue.extract_typed_text(text)
        if self._has_excluded_path(list_mentioned_paths(typed_text)):  # "@path" attaches a file without a tool call.
            self._cut_off()
            return
        # The answer to a greeting is the briefing, which must not be read back as new work.
        state.is_skipping_turn = dialogue.is_greeting(typed_text)
        self._agent_state.is_turn_closed = False
        self._clear_awaited_calls()
        if state.is_skipping_turn:
            return
        if plan := dialogue.find_accepted_plan(record, typed_text):
            title = sanitize_prose(dialogue.extract_plan_title(plan), MAX_TITLE_LENGTH)
            digest.plan_title = digest.plan_title or title
            typed_text = f"Implement the plan: {title}"
        prompt = _build_prompt(record, typed_text, timestamp)
        if digest.turns:  # A queued prompt that the turn did not take up starts the next one.
            previous = digest.turns[-1]
            previous.prompts[1:] = [queued for queued in previous.prompts[1:] if queued.text != prompt.text]
        branch = sanitize_line(get_string(record, "gitBranch"))
        digest.turns.append(
            Turn(prompts=[prompt], started_at=timestamp, ended_at=timestamp, branch=branch, anchor_ids=anchor_ids)
        )
        digest.recap = ""

    def _apply_rewind(self, record: Record) -> list[str]:
        """Discard the turns that the prompt `record` replaces. Return the anchor ids for its own turn."""
        state, turns, parent_id = self._agent_state, self._digest.turns, get_string(record, "parentUuid")
        has_null_parent = "parentUuid" in record and not parent_id
        if has_null_parent and (state.has_parent_links or not turns):
            parent_id = _ROOT_ANCHOR
        if parent_id and parent_id not in state.last_record_ids[-1:]:
            for index in reversed(range(len(turns))):
                if parent_id in turns[index].anchor_ids:
                    anchor_ids = turns[index].anchor_ids
                    del turns[index:]
                    state.last_record_ids = []
                    return anchor_ids
        anchor_ids = [*state.last_record_ids, parent_id]
        state.last_record_ids = []
        return list(dict.fromkeys(filter(None, anchor_ids)))

    def _parse_queued_prompt(self, record: Record, timestamp: float) -> None:
        """Add a prompt that was typed during a turn. Claude Code may record it twice, in different forms."""
        attachment, turns = get_object(record, "attachment"), self._digest.turns
        if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            text = join_text_blocks(attachment.get("prompt"))
        else:
            text = get_string(record, "content") if record.get("operation") == "enqueue" else ""
        # An SDK host queues every prompt, so a queued one counts only within a turn that the user started.
        if not turns or self._state.is_skipping_turn or text.startswith(("{", "/")):
            return
        if dialogue.identify_author({"origin": attachment.get("origin")}, text) == "user":
            typed_text = dialogue.extract_typed_text(text)
            if self._has_excluded_path(list_mentioned_paths(typed_text)):
                self._cut_off()
                return
            prompt = _build_prompt(record, typed_text, timestamp)
            is_new = all(other.text != prompt.text for other in turns[-1].prompts)
            if prompt.text and is_new and not dialogue.is_greeting(prompt.text):
                turns[-1].prompts.append(prompt)
                turns[-1].ended_at = max(turns[-1].ended_at, timestamp)

    def _parse_assistant_record(self, record: Record, timestamp: float) -> None:
        digest, state, message = self._digest, self._state, get_object(record, "message")
        is_error = bool(record.get("isApiErrorMessage"))
        if not digest.turns or state.is_skipping_turn or (message.get("model") == "<synthetic>" and not is_error):
            return
        if self._agent_state.is_turn_closed:
            self._flush_answer()
            self._agent_state.is_turn_closed = False
            digest.turns.append(Turn(started_at=timestamp, ended_at=timestamp, branch=digest.turns[-1].branch))
        turn = digest.turns[-1]
        turn.ended_at = max(turn.ended_at, timestamp)
        turn.branch = sanitize_line(get_string(record, "gitBranch")) or turn.branch
        if is_error:
            turn.ending = "error"
            turn.ending_detail = sanitize_prose(join_text_blocks(message.get("content")), MAX_TITLE_LENGTH)
            return
        for block in get_content_blocks(message.get("content")):
            if block.get("type") == "tool_use":
                record_tool_call(digest, turn, block)
                if self._has_excluded_path(list_tool_paths(block)):
                    turn.ending = "unfinished"
                    self._cut_off()
                    return
            elif text := get_string(block, "text").strip():
                self._replace_answer(turn, text)
                turn.ending = "unfinished" if message.get("stop_reason") == "tool_use" else "completed"
                self._agent_state.has_final_answer = message.get("stop_reason") == "end_turn"


def _build_prompt(record: Record, text: str, timestamp: float) -> Prompt:
    return build_prompt(get_string(record, "uuid") or compute_key(timestamp, text), timestamp, text)


class _LiveSession(Struct, rename="camel"):
    """An entry of `claude agents --json`."""

    session_id: str = ""
    state: str | None = None  # Only a background session has it.
    status: str | None = None


_LIVE_TIMEOUT_SECONDS = 2
_LIVE_STATES = frozendict[str, LiveState](working="working", busy="working", blocked="blocked", waiting="blocked")


class ClaudeCode(Agent):
    name = "claude"
    product_name = "Claude Code"
    home_variable = "CLAUDE_CONFIG_DIR"
    resume_argument = "--resume"
    parser_type = TranscriptParser
    has_project_directories = True
    updates_memory = True

    def list_transcript_roots(self, config: Config) -> dict[str, int]:
        return {f"{home}/projects": 1 for home in (get_claude_path(), *config.session_directories)}

    def get_other_home(self, path: str) -> str:
        home = path.rsplit("/", 3)[0]  # The rest is projects/PROJECT/SESSION.jsonl.
        return "" if home == get_claude_path() else home

    def get_watched_directory(self, today: date) -> str:
        return get_claude_path("projects")

    def read_start_directory(self, path: str) -> str:
        start_directory = ""
        with open(path, "rb") as stream:
            for line in read_lines(stream):
                record = decode_record(line) if b'"cwd"' in line else {}
                start_directory = start_directory or get_string(record, "cwd")
                if record.get("type") == "user" and not record.get("isMeta"):
                    return "" if dialogue.identify_author(record, "") == "unattributed" else start_directory
        return start_directory

    def read_prompts(self, path: str) -> Iterator[Prompt]:
        with open_transcript(path) as stream:
            for line in read_lines(stream):
                if not _is_tool_result(line) and b'"user"' in line:
                    record = decode_record(line)
                    text = join_text_blocks(get_object(record, "message").get("content"))
                    yield Prompt(get_string(record, "uuid"), parse_timestamp(record), text)

    def read_tasks(self, path: str, result: SourceResult) -> list[SessionTask]:
        result.watch_path(directory := Path(self.get_other_home(path) or get_claude_path(), "tasks", Path(path).stem))
        tasks = []
        for file in sorted(directory.glob("*.json"), key=lambda file: (len(file.stem), file.stem)):  # By number.
            result.watch_path(file)
            tasks.append(parse_task(decode_record(read_optional_text(file).encode())))
        return tasks

    def read_live_states(self, config: Config) -> dict[str, LiveState]:
        argv = [config.claude.command, "agents", "--json"]
        outcome = run_command(CommandSpec(argv, _LIVE_TIMEOUT_SECONDS, kill_after=0, env=build_claude_environment()))
        try:
            sessions = msgspec.json.decode(outcome.stdout, type=list[_LiveSession])
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:  # An older release has no such command.
            return {}
        return {
            session.session_id: _LIVE_STATES.get(session.state or session.status or "", "idle") for session in sessions
        }

    def get_retention_days(self) -> int:
        days = read_claude_settings(Path(get_claude_path("settings.json"))).get("cleanupPeriodDays")
        return int(days) if isinstance(days, int | float) and 0 <= days < math.inf else DEFAULT_RETENTION_DAYS

    def find_executable(self, config: Config) -> str:
        if executable := find_claude(config.claude):
            return executable
        raise build_not_found_error(config.claude)
