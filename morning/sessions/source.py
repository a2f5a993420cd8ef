"""Collects the digests of recent sessions, and each day's activity in them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from morning.core.errors import Problem, ProblemCode
from morning.core.facts import SessionActivity
from morning.core.session_digest import SessionDigest, Turn, remove_inherited_turns
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import format_count, is_question, remove_markup
from morning.core.time import RECENT_WORKING_DAY_COUNT, get_local_date
from morning.privacy.exclusion import compute_exclusion_key
from morning.privacy.sanitization import sanitize_prose
from morning.sessions.digests import load_digests
from morning.sessions.discovery import (
    RETENTION_SECONDS,
    TranscriptFile,
    hide_excluded_transcripts,
    list_transcripts,
)
from morning.sessions.projects import build_session_location, build_session_project
from morning.sessions.promises import find_promises

_RECENT_DAY_COUNT = RECENT_WORKING_DAY_COUNT + 1  # With today.

_MAX_BRIEF_PROMPT_COUNT = 2
_MAX_FIRST_PARAGRAPH_LENGTH = 200
_MAX_REMAINDER_LENGTH = 280
_LIST_START = re.compile(r"(?:[-*•]|\d{1,2}[.)]) ")
_NOTHING_LEFT = re.compile(
    r"\bnothing (?:else |more )?(?:is |was )?(?:left|remains|remaining|to do|open)|\ball done\b", re.IGNORECASE
)


def collect_sessions(request: SourceRequest) -> SourceResult:
    result = SourceResult()
    files = list_transcripts(request.config, result)
    _load_recent_digests(files, request, result)
    hide_excluded_transcripts(request.config, files, result)
    for digest in remove_inherited_turns(result.digests):
        result.facts += build_activities(digest, request)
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
    result.merge_result(load_digests(sorted(filter(is_needed, files)), request))
    skipped = [file for file in files if not is_needed(file)]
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


def build_activities(digest: SessionDigest, request: SourceRequest) -> Iterator[SessionActivity]:
    """Yield one event for each day on which `digest` has prompts."""
    turns = sorted((turn for turn in digest.turns if turn.prompts), key=lambda turn: turn.started_at)
    is_brief = len(turns) <= _MAX_BRIEF_PROMPT_COUNT and not any(map(_has_work, digest.turns))
    is_throwaway = is_brief and is_question(turns[0].prompts[0].text)
    for _, group in groupby(turns, key=lambda turn: get_local_date(turn.started_at)):
        day_turns = list(group)
        last_turn = day_turns[-1]
        is_last_day = last_turn is turns[-1]
        # After the first run, earlier days have been reported, and their events may have expired from storage.
        if last_turn.started_at < request.history_start and not (is_last_day and request.is_first_run):
            continue
        ending = digest.turns[-1].ending if is_last_day else "completed"
        # An earlier turn's "All done" says nothing about a request that was cut short.
        answer = digest.turns[-1].answer if is_last_day and ending in ("completed", "unfinished") else ""
        yield SessionActivity(
            key=last_turn.prompts[0].activity_key,
            text=digest.title,
            is_untrusted=False,
            project=build_session_project(digest),
            location=build_session_location(digest),
            scope=digest.path,
            occurred_at=last_turn.started_at,
            branch=last_turn.branch,
            prompt_count=len(day_turns),
            edited_file_count=len({*turn.edited_files for turn in day_turns}),
            last_answer=_shorten_answer(answer),
            ending=ending,
            is_brief=is_brief,
            is_throwaway=is_throwaway,
            is_finished=is_throwaway or bool(_NOTHING_LEFT.search(answer[-_MAX_REMAINDER_LENGTH:])),
        )


def _has_work(turn: Turn) -> bool:
    is_cut_short = turn.ending not in ("completed", "unfinished")
    return bool(turn.edited_files or turn.commit_subjects or turn.test_runs or turn.tasks or is_cut_short)


def _shorten_answer(answer: str) -> str:
    """Return the first and last prose paragraphs of `answer`, which usually state what was done and what remains.

    If a list precedes a closing question, it is what the question refers to, and is kept.
    """
    blocks = "".join(answer.split("```")[::2]).split("\n\n")
    paragraphs = [
        remove_markup(block).strip() for block in blocks if block.strip() and not block.startswith(("#", "|"))
    ]
    if len(paragraphs) <= 1:
        return "".join(paragraphs)
    first, *others = paragraphs
    has_closing_list = len(others) > 1 and others[-1].endswith("?") and _LIST_START.search(others[-2])
    closing = others[-2:] if has_closing_list else others[-1:]
    gap = " " if closing == others else " … "
    remainder = sanitize_prose(" ".join(closing), _MAX_REMAINDER_LENGTH)
    return sanitize_prose(first, _MAX_FIRST_PARAGRAPH_LENGTH) + gap + remainder
