"""Collects the digests of recent sessions, and each day's activity in them."""

from contextlib import suppress

from morning.core.errors import Problem, ProblemCode
from morning.core.session_digest import SessionDigest, remove_inherited_turns
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import format_count
from morning.core.time import RECENT_WORKING_DAY_COUNT, get_local_date
from morning.privacy.exclusion import compute_exclusion_key
from morning.sessions.activity import build_activities, build_branch_sessions
from morning.sessions.digests import load_digests
from morning.sessions.discovery import (
    RETENTION_SECONDS,
    TranscriptFile,
    hide_excluded_transcripts,
    list_missing_directory_problems,
    list_transcripts,
)
from morning.sessions.plans import collect_session_plans
from morning.sessions.promises import find_promises

_RECENT_DAY_COUNT = RECENT_WORKING_DAY_COUNT + 1  # With today.


def collect_sessions(request: SourceRequest) -> SourceResult:
    result = SourceResult()
    files = list_transcripts(request.config, result)
    _load_recent_digests(files, request, result)
    hide_excluded_transcripts(request.config, files, result)
    digests = list(remove_inherited_turns(result.digests))
    collect_session_plans(request.config, digests, result)
    for digest in digests:
        result.facts += [*build_activities(digest, request), *build_branch_sessions(digest)]
    result.problems += _list_unattributed_sessions(result.digests, files, request)
    result.problems += list_missing_directory_problems(request.config)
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
    """Load those of `files` that are recent or await analysis. Add the rest to `result.skipped_scopes`."""
    retained = (file for file in files if file.modified_at >= request.window.start - RETENTION_SECONDS)
    days = {get_local_date(min(file.modified_at, request.window.end)) for file in retained}
    recent_days = sorted(days)[-_RECENT_DAY_COUNT:]

    # What was stored from any session must be checked against a changed `exclude`.
    result.encode_state(exclusion_key := compute_exclusion_key(request.config))
    has_exclude_changed = request.config.exclude and not request.is_first_run and exclusion_key not in request.state

    def is_needed(file: TranscriptFile) -> bool:
        is_recent = file.modified_at >= request.history_start or get_local_date(file.modified_at) in recent_days
        if is_recent or has_exclude_changed or file.session_id in request.postponed_session_ids:
            return True
        return request.is_first_run and _has_upcoming_promise(file, request)

    # Oldest first, because a fork starts with a copy of its parent's prompts.
    needed = sorted(filter(is_needed, files))
    result.merge_result(load_digests(needed, request))
    needed_paths = {file.path for file in needed}
    skipped = [file for file in files if file.path not in needed_paths]
    # The first briefing recaps the latest session.
    while skipped and request.is_first_run and not any(digest.turns for digest in result.digests):
        result.merge_result(load_digests([skipped.pop(0)], request))
    result.skipped_scopes += [file.path for file in skipped]


def _has_upcoming_promise(file: TranscriptFile, request: SourceRequest) -> bool:
    """Return whether a prompt in the old transcript `file` promises something that is not yet due."""
    if file.modified_at < request.window.start - RETENTION_SECONDS:
        return False
    today, date_order = request.now.date(), request.config.notes.date_order
    with suppress(OSError):  # Indexing the history reports it.
        for prompt in file.agent.read_prompts(file.path):
            promises = find_promises(prompt.text, get_local_date(prompt.timestamp), date_order)
            if any(promise.due_on and promise.due_on >= today for promise in promises):
                return True
    return False
