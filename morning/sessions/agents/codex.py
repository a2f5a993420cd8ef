"""Codex CLI: where it keeps its transcripts, called rollouts, and how their lines become a `SessionDigest`.

The newer format wraps dialogue, edits and commands in `item_completed` events. The older one has an event type for
each, except for commands, which it records only as the model's calls and their outputs.
"""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path

from msgspec import Struct

from morning.core.config import Config
from morning.core.errors import READ_ERRORS, Problem
from morning.core.session_digest import Prompt, Turn
from morning.core.source_records import SourceResult
from morning.core.text import compute_key
from morning.sessions.agents.parser import MAX_TITLE_LENGTH, DigestParser, build_prompt, list_mentioned_paths
from morning.sessions.agents.records import (
    Record,
    decode_record,
    filter_json_objects,
    get_object,
    get_string,
    join_text_blocks,
    open_transcript,
    parse_timestamp,
    read_lines,
)
from morning.sessions.agents.registry import Agent
from morning.system.files import read_optional_text
lazy from morning.privacy.sanitization import sanitize_line, sanitize_prose
lazy from morning.sessions.agents import dialogue
lazy from morning.sessions.agents.codex_tool_calls import (
    CommandOutput,
    ToolCall,
    convert_plan_to_todos,
    parse_command_item,
    parse_command_output,
    parse_tool_call,
)
lazy from morning.sessions.agents.tool_calls import (
    record_edited_file,
    record_shell_command,
    record_tool_call,
    record_tool_result,
)
lazy from morning.system.files import read_bytes

_DATE_DIRECTORY_DEPTH = 3  # sessions/YYYY/MM/DD
_UUID_LENGTH = 36
_TYPE_SEARCH_BYTES = 160
_UNUSED_TYPE = re.compile(rb'"type":"(?:message|reasoning|token_count|world_state|compacted|custom_tool_call_output)"')
_TURN_START_TYPE = re.compile(rb'"(?:task_started|user_message|UserMessage)"')
# The editor extension and the desktop app put open files and selections before this heading.
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)


class _RolloutState(Struct, omit_defaults=True):
    """What a rollout states once, and not in each record."""

    has_command_items: bool = False  # The newer format, which records a command with its result.
    cwd: str = ""
    branch: str = ""
    pending_turn_id: str = ""  # Of a turn that has started, and has no prompt or output yet.
    original_call_ids: dict[str, str] = {}  # Of running commands, by process id and by the id of a polling call.


class RolloutParser(DigestParser[_RolloutState]):
    agent_state_type = _RolloutState

    def _is_unneeded(self, line: bytes) -> bool:
        if line.find(b'"function_call_output"', 0, _TYPE_SEARCH_BYTES) >= 0:
            return not self._state.awaited_calls
        return bool(_UNUSED_TYPE.search(line, 0, _TYPE_SEARCH_BYTES))

    def _get_directory(self, record: Record) -> str:
        payload = get_object(record, "payload")
        if record.get("type") in ("session_meta", "turn_context"):
            self._agent_state.cwd = get_string(payload, "cwd") or self._agent_state.cwd
        return self._agent_state.cwd

    def _parse_record(self, record: Record, timestamp: float) -> None:
        payload = get_object(record, "payload")
        match record.get("type"), payload.get("type"):
            case "session_meta", _ if not self._digest.turns:
                self._state.is_headless = _is_headless(payload)
                self._agent_state.has_command_items = payload.get("history_mode") == "paginated"
                self._agent_state.branch = sanitize_line(get_string(get_object(payload, "git"), "branch"))
            case "event_msg", "item_completed" if timestamp:
                self._parse_item(get_object(payload, "item"), timestamp)
            case "event_msg", _ if timestamp:
                self._parse_event(payload, timestamp)
            case "response_item", "function_call" | "custom_tool_call" | "local_shell_call" if timestamp:
                self._add_tool_call(parse_tool_call(payload), timestamp)
            case "response_item", "function_call_output" if timestamp:
                output = parse_command_output(join_text_blocks(payload.get("output")) + "\n")
                self._add_command_output(get_string(payload, "call_id"), output, timestamp)

    def _parse_item(self, item: Record, timestamp: float) -> None:
        match item.get("type"):
            case "UserMessage":
                attachments = [get_string(part, "path") for part in filter_json_objects(item.get("content"))]
                self._add_prompt(join_text_blocks(item.get("content")), attachments, timestamp)
            case "AgentMessage":
                self._add_answer(join_text_blocks(item.get("content")), timestamp)
            case "FileChange":
                self._add_file_changes(item, timestamp)
            case "CommandExecution":
                call, output = parse_command_item(item)
                if self._check_paths(call.list_paths(), call.directory) and (turn := self._get_current_turn()):
                    if self._agent_state.has_command_items:
                        record_shell_command(self._digest, turn, call.id, call.command)
                    self._add_command_output(call.id, output, timestamp)

    def _parse_event(self, event: Record, timestamp: float) -> None:
        state = self._state
        match event.get("type"):
            case "task_started":
                self._flush_answer()
                self._agent_state.pending_turn_id = get_string(event, "turn_id") or compute_key(timestamp)
                # `codex exec resume` can add a script's turn to an interactive session.
                state.is_skipping_turn = get_object(event, "turn_attribution").get("turn_trigger") == "exec"
            case "user_message":
                images = event.get("local_images")
                attachments = map(str, images) if isinstance(images, list) else ()
                self._add_prompt(get_string(event, "message"), attachments, timestamp)
            case "agent_message":
                self._add_answer(get_string(event, "message"), timestamp)
            case "patch_apply_end":
                self._add_file_changes(event, timestamp)
            case "task_complete" | "turn_aborted" if turn := self._get_current_turn():
                self._end_turn(turn, event, timestamp)
            case "thread_rolled_back" if isinstance(turn_count := event.get("num_turns"), int) and turn_count > 0:
                self._flush_answer()
                indexes = [index for index, turn in enumerate(self._digest.turns) if turn.prompts]
                del self._digest.turns[min(indexes[-turn_count:], default=0) :]
                state.is_skipping_turn = True

    def _get_current_turn(self) -> Turn | None:
        """Return the turn that the records belong to, or None if that turn is skipped or has no content yet."""
        if not self._digest.turns or self._state.is_skipping_turn or self._agent_state.pending_turn_id:
            return None
        return self._digest.turns[-1]

    def _start_turn(self, prompts: list[Prompt], timestamp: float) -> None:
        state = self._agent_state
        self._flush_answer()
        self._digest.turns.append(Turn(prompts=prompts, started_at=timestamp, ended_at=timestamp, branch=state.branch))
        state.pending_turn_id, state.original_call_ids = "", {}
        self._clear_awaited_calls()

    def _extend_turn(self, timestamp: float) -> Turn | None:
        """Return the turn of the assistant's output at `timestamp`. Output with no prompt starts its own turn."""
        if self._agent_state.pending_turn_id and self._digest.turns and not self._state.is_skipping_turn:
            self._start_turn([], timestamp)
        if turn := self._get_current_turn():
            turn.ended_at = max(turn.ended_at, timestamp)
        return turn

    def _check_paths(self, paths: set[str], directory: str = "") -> bool:
        """Return False, and cut the digest off, if `directory` or one of `paths`, relative to it, is excluded."""
        if directory and not self._enter_directory(os.path.normpath(os.path.join(self._agent_state.cwd, directory))):
            return False
        if self._has_excluded_path(paths):
            self._cut_off()
        return not self._digest.is_cut_off

    def _add_prompt(self, text: str, attachments: Iterable[str], timestamp: float) -> None:
        state = self._state
        if not self._check_paths({*list_mentioned_paths(text), *filter(None, attachments)}):
            return
        typed_text = dialogue.extract_typed_text(_REQUEST_HEADING.split(text, maxsplit=1)[-1])
        # The older format has no message id, so the first prompt takes that of its turn.
        prompt = build_prompt(self._agent_state.pending_turn_id or compute_key(timestamp), timestamp, typed_text)
        is_greeting = dialogue.is_greeting(typed_text)
        if (turn := self._get_current_turn()) and turn.ending == "unfinished":  # Typed during the turn.
            if not is_greeting:
                turn.prompts.append(prompt)
            turn.ended_at = max(turn.ended_at, timestamp)
            return
        is_scripted = state.is_skipping_turn and bool(self._agent_state.pending_turn_id)  # As `task_started` found.
        state.is_skipping_turn = is_greeting or is_scripted
        if not state.is_skipping_turn:
            self._start_turn([prompt], timestamp)

    def _add_answer(self, text: str, timestamp: float) -> None:
        if text.strip() and (turn := self._extend_turn(timestamp)):
            self._replace_answer(turn, text.strip())

    def _add_file_changes(self, event: Record, timestamp: float) -> None:
        changes = get_object(event, "changes")
        paths = [get_string(get_object(changes, path), "move_path") or path for path in changes]
        if turn := self._extend_turn(timestamp):
            turn.tool_call_count = max(turn.tool_call_count, 1)
        is_applied = event.get("success") is not False and event.get("status") in (None, "completed")
        if self._check_paths({*changes, *paths}) and turn and is_applied:
            for path in paths:
                record_edited_file(turn, path)

    def _add_tool_call(self, call: ToolCall, timestamp: float) -> None:
        if turn := self._extend_turn(timestamp):
            todos = convert_plan_to_todos(call) if call.name == "update_plan" else {}
            record_tool_call(self._digest, turn, todos)
        if not self._check_paths(call.list_paths(), call.directory) or not turn:
            return
        if call.command and not self._agent_state.has_command_items:
            record_shell_command(self._digest, turn, call.id, call.command)
        elif original_id := self._agent_state.original_call_ids.get(str(call.arguments.get("session_id"))):
            self._agent_state.original_call_ids[call.id] = original_id

    def _add_command_output(self, call_id: str, output: CommandOutput, timestamp: float) -> None:
        call_id = self._agent_state.original_call_ids.pop(call_id, call_id)
        if call_id not in self._state.awaited_calls or not (turn := self._get_current_turn()):
            return
        if output.process_id:  # A later `write_stdin` call gets the result.
            self._agent_state.original_call_ids[output.process_id] = call_id
        else:
            record_tool_result(self._digest, turn, {}, output.build_tool_result(call_id), timestamp)

    def _end_turn(self, turn: Turn, event: Record, timestamp: float) -> None:
        turn.ended_at = max(turn.ended_at, timestamp)
        answer = get_string(event, "last_agent_message").strip()
        if event["type"] == "turn_aborted":
            turn.ending = "interrupted"
        elif message := get_string(get_object(event, "error"), "message"):
            # The message may be the body of the API's response.
            detail = get_string(get_object(decode_record(message.encode()), "error"), "message") or message
            turn.ending, turn.ending_detail = "error", sanitize_prose(detail, MAX_TITLE_LENGTH)
        elif answer or self._agent_state.has_command_items:
            self._raw_answer, turn.ending = answer or self._raw_answer, "completed"
        else:  # The older format records a failed request only as a turn with no closing answer.
            turn.ending = "error"


def _is_headless(metadata: Record) -> bool:
    """Return whether `metadata`, the payload of `session_meta`, is that of a script, an automation or another agent."""
    source = metadata.get("source")
    return (
        source in ("exec", "mcp")
        or "subagent" in get_object(metadata, "source")
        or metadata.get("originator") == "codex_exec"
        or metadata.get("thread_source") == "automation"
    )


class Codex(Agent):
    name = "codex"
    product_name = "Codex CLI"
    home_variable = "CODEX_HOME"
    resume_argument = "resume"
    parser_type = RolloutParser

    def list_transcript_roots(self, config: Config) -> dict[str, int]:
        return {self._get_path("sessions"): _DATE_DIRECTORY_DEPTH, self._get_path("archived_sessions"): 0}

    def get_watched_directory(self, today: date) -> str:
        return self._get_path(f"sessions/{today:%Y/%m/%d}")

    def read_start_directory(self, path: str) -> str:
        with open_transcript(path) as stream:
            metadata = get_object(decode_record(next(read_lines(stream), b"")), "payload")
        return "" if _is_headless(metadata) else get_string(metadata, "cwd")

    def read_prompts(self, path: str) -> Iterator[Prompt]:
        with open_transcript(path) as stream:
            for record in map(decode_record, filter(_TURN_START_TYPE.search, read_lines(stream))):
                payload, timestamp = get_object(record, "payload"), parse_timestamp(record)
                text = get_string(payload, "message") or join_text_blocks(get_object(payload, "item").get("content"))
                for prompt_id in (get_string(payload, "turn_id"), compute_key(timestamp)):  # The parser uses either.
                    yield Prompt(prompt_id, timestamp, text)

    def get_session_id(self, file_stem: str) -> str:
        return file_stem.partition("_")[0][-_UUID_LENGTH:]  # After a revert, the id of the new rollout follows.

    def rank_copy(self, size: int, modified_at: float) -> float:
        return modified_at  # A revert starts a shorter rollout, and leaves the old one.

    def list_ignored_session_ids(self, result: SourceResult) -> set[str]:
        result.watch_path(path := self._get_path("external_agent_session_imports.json"))
        imports = filter_json_objects(decode_record(read_optional_text(Path(path)).encode()).get("records"))
        return {get_string(record, "imported_thread_id") for record in imports}

    def read_titles(self, result: SourceResult) -> dict[str, str]:
        result.watch_path(path := self._get_path("session_index.jsonl"))
        try:
            records = map(decode_record, read_bytes(Path(path)).splitlines())
        except FileNotFoundError, NotADirectoryError:
            return {}
        except READ_ERRORS as error:
            result.problems.append(Problem.from_read_error(path, error))
            return {}
        return {get_string(record, "id"): get_string(record, "thread_name") for record in records}

    def _get_path(self, relative_path: str) -> str:
        home = os.path.expanduser(os.environ.get(self.home_variable) or "~/.codex")
        return os.path.abspath(os.path.join(home, relative_path))
