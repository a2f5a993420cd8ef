"""Collects the digests of recent sessions, each day's activity in them, and their task lists."""

import os
from collections.abc import Iterator
from pathlib import Path

from morning.core.dates import find_dates, remove_dates
from morning.core.errors import READ_ERRORS
from morning.core.exclusion import compute_exclusion_key
from morning.core.facts import Priority, SessionOrigin, Task
from morning.core.models import SourceRequest, SourceResult
from morning.core.paths import get_claude_path
from morning.core.problems import Problem, ProblemCode
from morning.core.session_digest import SessionDigest, SessionTask, remove_inherited_turns
from morning.core.text import compute_key, format_count, tokenize_text
from morning.core.window import RECENT_WORKING_DAY_COUNT, get_local_date
from morning.sources.sessions.activity import build_activities
from morning.sources.sessions.digests import load_digests
from morning.sources.sessions.discovery import (
    RETENTION_SECONDS,
    TranscriptFile,
    hide_excluded_transcripts,
    list_transcripts,
)
from morning.sources.sessions.records import decode_record
from morning.sources.sessions.session_origin import build_location, build_project, locate_origin
from morning.sources.sessions.tool_calls import parse_task
from morning.system.files import read_bytes

_RECENT_DAY_COUNT = RECENT_WORKING_DAY_COUNT + 1  # With today.


def collect_sessions(request: SourceRequest) -> SourceResult:
    result = SourceResult()
    files = list_transcripts(request.config, result)
    _load_recent_digests(files, request, result)
    hide_excluded_transcripts(request.config, files, result)
    for digest in remove_inherited_turns(result.digests):
        result.facts += build_activities(digest, request)
        try:
            result.facts += _build_tasks(digest, _list_tasks(digest, result), request)
        except READ_ERRORS as error:
            result.problems.append(Problem.from_read_error(digest.path, error))
    result.problems += _list_unattributed_sessions(result.digests, files, request)
    return result


def _list_unattributed_sessions(
    digests: list[SessionDigest], files: list[TranscriptFile], request: SourceRequest
) -> list[Problem]:
    """Count the new conversations that may be the user's. A single prompt through the SDK is a script's."""
    new_paths = {file.path for file in files if file.modified_at >= request.window.start}
    count = sum(
        not digest.turns and digest.unattributed_prompt_count > 1 for digest in digests if digest.path in new_paths
    )
    message = f"Left out {format_count(count, 'SDK session')}: the host does not mark which prompts you typed."
    return [Problem(ProblemCode.INPUT_SKIPPED, message, repeat_key="unattributed sessions")] if count else []


def _load_recent_digests(files: list[TranscriptFile], request: SourceRequest, result: SourceResult) -> None:
    """Load those of `files` that are recent or have a task directory. Add the rest to `result.skipped_scopes`."""
    result.watch_path(tasks_directory := get_claude_path("tasks"))
    ids_with_tasks = set(os.listdir(tasks_directory)) if os.access(tasks_directory, os.R_OK) else set()
    retained = (file for file in files if file.modified_at >= request.window.start - RETENTION_SECONDS)
    days = {get_local_date(min(file.modified_at, request.window.end)) for file in retained}
    recent_days = sorted(days)[-_RECENT_DAY_COUNT:]

    # What was stored from any session must be checked against a changed `exclude`.
    result.encode_state(exclusion_key := compute_exclusion_key(request.config))
    has_exclude_changed = (
        bool(request.config.exclude and not request.is_first_run) and exclusion_key not in request.state
    )

    def is_needed(file: TranscriptFile) -> bool:
        is_recent = file.modified_at >= request.history_start or get_local_date(file.modified_at) in recent_days
        return is_recent or has_exclude_changed or file.session_id in ids_with_tasks

    # Oldest first, because a fork starts with a copy of its parent's prompts.
    result.merge_result(load_digests(sorted(filter(is_needed, files)), request))
    skipped = [file for file in files if not is_needed(file)]
    # The first briefing recaps the latest session.
    while skipped and request.is_first_run and not any(digest.turns for digest in result.digests):
        result.merge_result(load_digests([skipped.pop(0)], request))
    result.skipped_scopes += [file.path for file in skipped]


def _list_tasks(digest: SessionDigest, result: SourceResult) -> list[SessionTask]:
    """Return the session's tasks. Task files outrank the transcript, which lacks the updates that subagents made."""
    result.watch_path(directory := Path(get_claude_path("tasks", digest.session_id)))
    tasks = []
    for path in [] if digest.is_cut_off else sorted(directory.glob("*.json")):
        result.watch_path(path)
        tasks.append(parse_task(decode_record(read_bytes(path)) | {"id": path.stem}))
    ids_on_disk = {task.id for task in tasks}
    return [*tasks, *(task for task in digest.current_tasks if task.id not in ids_on_disk)]


def _build_tasks(digest: SessionDigest, tasks: list[SessionTask], request: SourceRequest) -> Iterator[Task]:
    prompt_times = [prompt.timestamp for prompt in digest.prompts]
    for task in tasks:
        if not task.text or task.status not in ("pending", "in_progress", "completed"):
            continue
        undated_text = remove_dates(task.text, find_dates(task.text, request.now.date()))
        yield Task(
            key=compute_key("loop", *tokenize_text(undated_text)),
            text=task.text,
            is_untrusted=False,
            project=build_project(digest),
            location=build_location(digest),
            scope=digest.path,
            heading=digest.title,
            priority=Priority.TODAY if task.status == "in_progress" else Priority.NOW,
            created_on=get_local_date(max(prompt_times)),
            recorded_at=max(prompt_times),
            session_started_on=get_local_date(min(prompt_times)),
            is_checked=task.status == "completed",
            origin=locate_origin(SessionOrigin("next_action", "task"), digest, digest.turns[-1], task.text),
        )
