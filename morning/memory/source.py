"""The memory source: requests line edits from the model, and returns each with any guard failure. It never writes."""

from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from morning.core.source_records import MemoryEdit, SourceRequest, SourceResult
from morning.core.time import get_local_date
from morning.memory.discovery import LOOKBACK_SECONDS, ProjectMemory, find_active_memories
from morning.memory.guards import SESSION_ID_LENGTH, Proposal
from morning.memory.proposals import MAX_PROMPT_LENGTH, build_edits
from morning.model.budget import ENVELOPE_BYTES, ByteBudget, encode_prompt_data, measure_prompt_bytes
from morning.privacy.redaction import redact_secrets
from morning.privacy.sanitization import sanitize_prose
from morning.sessions.digests import TypedPrompt
lazy from morning.memory.lines import split_lines
lazy from morning.memory.staleness import find_stale_entries
lazy from morning.memory.support import read_commit_statements
lazy from morning.model.call import ModelRequest, build_reply_schema, call_model, decode_reply

MAX_INPUT_BYTES = 80_000

_MAX_PROMPT_BYTES_PER_PROJECT = 20_000
_MAX_REFUSAL_COUNT = 20  # Sent for each project. `store_proposals` enforces all of them.
_MAX_REFUSED_LINE_LENGTH = 200


class Reply(Struct, frozen=True):
    edits: list[Proposal]


class _ProjectInput(Struct):
    """One project as the model receives it."""

    project: str
    prompts: list[dict[str, str]] = []
    files: list[dict[str, str]] = []
    refused: list[dict[str, str]] = []


def collect_memory_edits(request: SourceRequest) -> SourceResult:
    """Return stale entries and proposed edits. The source state is the timestamp of the newest prompt analysed."""
    config, today = request.config, request.now.date()
    memories, result = find_active_memories(request)
    for memory in memories:
        result.facts += find_stale_entries(memory, today, config.notes.date_order)
        # Even with no model call here, because an interrupted run may have left proposals to verify.
        result.memory_prompts[str(memory.directory)] = list_prompt_entries(memory)
    if not request.use_model or not memories:
        return result
    newest_timestamp = max(memory.prompts[-1].timestamp for memory in memories)
    # A state after `window.end` means that the clock was set back, so it is ignored.
    if newest_timestamp <= request.decode_state(float) <= request.window.end:
        return result
    project_inputs, sent_memories = _select_model_input(memories, request.refused_edits)
    if request.model_timeout_count:
        shrunk_memories = [_shrink_memory(memory, request.model_timeout_count) for memory in sent_memories]
        project_inputs, sent_memories = _select_model_input(shrunk_memories, request.refused_edits)
    if not project_inputs:
        return result
    data = encode_prompt_data({"today": today, "projects": project_inputs})
    response = call_model(ModelRequest(config.claude, config.memory.model, "memory", data, build_reply_schema(Reply)))
    reply, call_record = decode_reply(response, Reply)
    result.model_calls.append(call_record)
    if reply:
        end = request.window.end
        read_commits = cache(partial(read_commit_statements, config, start=end - LOOKBACK_SECONDS, end=end))
        result.memory_edits = build_edits(reply.edits, sent_memories, read_commits)
        result.encode_state(newest_timestamp)
    return result


def _shrink_memory(memory: ProjectMemory, timeout_count: int) -> ProjectMemory:
    """Halve the prompts and files of `memory` `timeout_count` times. Keep at least the newest prompt and the index."""
    prompt_count, file_count = (max(1, len(entries) >> timeout_count) for entries in (memory.prompts, memory.files))
    return replace(memory, prompts=memory.prompts[-prompt_count:], files=dict(list(memory.files.items())[:file_count]))


def _select_model_input(
    memories: list[ProjectMemory], refused_edits: list[MemoryEdit]
) -> tuple[list[_ProjectInput], list[ProjectMemory]]:
    """Return the input that fits in `MAX_INPUT_BYTES`, and `memories` reduced to it, so that guards see the same."""
    budget = ByteBudget(MAX_INPUT_BYTES, used_bytes=ENVELOPE_BYTES)
    project_inputs, sent_memories = [], []
    for memory in memories:
        project_input = _build_project_input(memory, refused_edits, budget.remaining_bytes)
        if project_input.prompts and budget.try_add(project_input):
            project_inputs.append(project_input)
            sent_paths = [Path(entry["file"]) for entry in project_input.files]
            sent_files = {path: memory.files[path] for path in sent_paths}
            sent_prompts = memory.prompts[-len(project_input.prompts) :]
            sent_memories.append(replace(memory, prompts=sent_prompts, files=sent_files))
    return project_inputs, sent_memories


def _build_project_input(memory: ProjectMemory, refused_edits: list[MemoryEdit], max_bytes: int) -> _ProjectInput:
    """Return the input for `memory`. `max_bytes` goes to refusals, the index, prompts, then topics."""
    file_entries = [
        {"file": str(path), "content": redact_secrets("\n".join(split_lines(data)))}
        for path, data in memory.files.items()
        if redact_secrets(path.name) == path.name  # The reply must repeat the path, so it cannot be redacted.
    ]
    refusals = [_build_refusal_entry(edit) for edit in refused_edits if Path(edit.path).parent == memory.directory]
    project_input = _ProjectInput(sanitize_prose(memory.project_directory.name), refused=refusals[-_MAX_REFUSAL_COUNT:])
    budget = ByteBudget(max_bytes, used_bytes=measure_prompt_bytes(project_input))
    index_bytes = measure_prompt_bytes(file_entries[0])
    prompt_entries = (
        _build_prompt_entry(prompt, sanitize_prose(prompt.text, MAX_PROMPT_LENGTH))
        for prompt in reversed(memory.prompts)
    )
    with budget.limit_to(min(_MAX_PROMPT_BYTES_PER_PROJECT, budget.remaining_bytes - index_bytes)):
        project_input.prompts = list(takewhile(budget.try_add, prompt_entries))[::-1]
    project_input.files = list(filter(budget.try_add, file_entries))
    return project_input


def list_prompt_entries(memory: ProjectMemory) -> list[dict[str, str]]:
    """Return every prompt of `memory` for the verification call, with its full text and line breaks."""
    return [_build_prompt_entry(prompt, prompt.text) for prompt in memory.prompts]


def _build_prompt_entry(prompt: TypedPrompt, text: str) -> dict[str, str]:
    return {
        "session": sanitize_prose(prompt.session_id[:SESSION_ID_LENGTH]),
        "day": str(get_local_date(prompt.timestamp)),
        "text": text,
    }


def _build_refusal_entry(edit: MemoryEdit) -> dict[str, str]:
    return {
        "old": sanitize_prose(edit.old_line, _MAX_REFUSED_LINE_LENGTH),
        "new": sanitize_prose(edit.new_line, _MAX_REFUSED_LINE_LENGTH),
    }
