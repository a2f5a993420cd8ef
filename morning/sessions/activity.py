"""Builds the facts about a session: what happened on each day, and where its work on each branch stands."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from morning.core.facts import BranchSession, SessionActivity
from morning.core.project import SHARED_BRANCHES
from morning.core.session_digest import Prompt, SessionDigest, Turn
from morning.core.source_records import SourceRequest
from morning.core.text import compute_key, is_question
from morning.core.time import get_local_date
from morning.sessions.projects import build_session_location, build_session_project
from morning.sessions.promises import has_reminder
from morning.workstreams.title import is_substantial, phrase_request

MIN_REQUEST_KEYWORDS = 2
_MAX_BRIEF_PROMPT_COUNT = 2
_MAX_EDITED_FILES = 5
_MAX_COMMIT_SUBJECTS = 5
_MIN_QUOTE_KEYWORDS = 6  # A shorter prompt, such as "run the formatter", does not recall the task.
_PASTED_TEXT = re.compile(r"[<{|│─`].*[>}|│─]|^\W{2}")


def build_activities(digest: SessionDigest, request: SourceRequest) -> Iterator[SessionActivity]:
    """Yield one event for each day and branch on which `digest` has prompts."""
    turns = sorted((turn for turn in digest.turns if turn.prompts), key=lambda turn: turn.started_at)
    for _, group in groupby(turns, key=lambda turn: (get_local_date(turn.started_at), turn.branch)):
        day_turns = list(group)
        last_turn = day_turns[-1]
        # After the first run, earlier days have been reported, and their events may have expired from storage.
        if last_turn.started_at < request.history_start and not (last_turn is turns[-1] and request.is_first_run):
            continue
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
            ending=digest.turns[-1].ending if last_turn is turns[-1] else "completed",
            is_throwaway=_is_throwaway(digest),
        )


def build_branch_sessions(digest: SessionDigest) -> Iterator[BranchSession]:
    turns_by_branch = defaultdict[str, list[Turn]](list)
    for turn in digest.turns:
        turns_by_branch[turn.branch].append(turn)
    for branch, turns in turns_by_branch.items():
        if prompts := [*turn.prompts for turn in turns]:
            yield _build_branch_session(digest, branch, turns, prompts)


def _build_branch_session(
    digest: SessionDigest, branch: str, turns: list[Turn], prompts: list[Prompt]
) -> BranchSession:
    goal = next(filter(is_substantial, _list_requests(prompts)), "")
    goal = goal or next((text for text in _list_requests(prompts) if is_substantial(text, MIN_REQUEST_KEYWORDS)), "")
    last_requests = _list_requests(prompts[::-1])
    is_current_branch = turns[-1] is digest.turns[-1]
    # A generated title describes how the session started, which may have been other work on another branch.
    first_feature_branch = next((turn.branch for turn in digest.turns if turn.branch not in SHARED_BRANCHES), branch)
    generated_title = digest.plan_title or digest.generated_title if branch == first_feature_branch else ""
    prefix = f"{digest.start_directory}/"
    edited_files = dict.fromkeys(reversed([*turn.edited_files for turn in turns]))
    edited_names = [
        path.removeprefix(prefix) for path in edited_files if path.startswith(prefix) or not os.path.isabs(path)
    ]
    return BranchSession(
        key=compute_key("branch session", digest.session_id, branch),
        text=digest.custom_title or generated_title,
        is_untrusted=False,
        project=build_session_project(digest),
        branch=branch,
        location=build_session_location(digest),
        scope=digest.path,
        has_custom_title=bool(digest.custom_title),
        goal=goal,
        last_prompt=next((text for text in last_requests if is_substantial(text, _MIN_QUOTE_KEYWORDS)), ""),
        prompted_at=max(prompt.timestamp for prompt in prompts),
        ended_at=turns[-1].ended_at,
        has_moved_on=not is_current_branch,
        ending=turns[-1].ending if is_current_branch else "completed",
        commit_subjects=tuple([*turn.commit_subjects for turn in turns][-_MAX_COMMIT_SUBJECTS:]),
        has_pending_call=is_current_branch and bool(digest.parser_state.pending_call_ids),
        has_last_turn_committed=is_last_request_committed(turns),
        completed_turn_started_at=max((turn.started_at for turn in turns if turn.ending == "completed"), default=0),
        edited_files=tuple(reversed(edited_names[:_MAX_EDITED_FILES])),
        last_test=next((turn.test_runs[-1] for turn in reversed(turns) if turn.test_runs), None),
        pull_request=next((link for link in reversed(digest.pull_requests) if link.branch == branch), None),
        is_throwaway=_is_throwaway(digest),
    )


def _list_requests(prompts: list[Prompt]) -> Iterator[str]:
    """Yield the request in each of `prompts`, except pastes and reminders. A caller needs only the first few."""
    for prompt in prompts:
        text = phrase_request(prompt.text)
        if not (_PASTED_TEXT.search(text) or has_reminder(text, get_local_date(prompt.timestamp))):
            yield text


def is_last_request_committed(turns: list[Turn]) -> bool:
    """Return whether one of `turns` committed, and none after it edited a file or asked for more work."""
    for turn in reversed(turns):
        if turn.commit_subjects:
            return turn is turns[-1] or not turn.answer.endswith("?")  # Even "yes" is a request after a question.
        requests = (prompt.text for prompt in turn.prompts if not is_question(prompt.text))
        if (
            turn.edited_files
            or turn.ending == "error"
            or any(is_substantial(text, MIN_REQUEST_KEYWORDS) for text in requests)
        ):
            return False
    return False


def _is_throwaway(digest: SessionDigest) -> bool:
    """Return whether `digest` is one or two prompts that changed nothing, and asked a question or said nothing."""
    prompts = digest.prompts
    if (
        len(prompts) > _MAX_BRIEF_PROMPT_COUNT
        or digest.parser_state.pending_call_ids
        or any(map(_has_work, digest.turns))
    ):
        return False
    is_empty = not any(turn.tool_call_count for turn in digest.turns) and not any(
        len(prompt.text.split()) > 1 for prompt in prompts
    )
    return is_question(prompts[0].text) or (is_empty and not digest.custom_title)


def _has_work(turn: Turn) -> bool:
    is_cut_short = turn.ending not in ("completed", "unfinished")
    return bool(turn.edited_files or turn.commit_subjects or turn.test_runs or turn.tasks or is_cut_short)
