"""Finds what a session left open, with no model. Each rule prefers a missed item to a wrong one."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from morning.core.config import DateOrder
from morning.core.facts import Rule, SessionItem
from morning.core.session_digest import ABANDONED_AFTER_SECONDS, Prompt, SessionDigest, TestRun, Turn
from morning.core.text import (
    capitalize_first,
    is_question,
    remove_markup,
    split_sentences,
    truncate_text,
)
from morning.core.time import get_local_date
from morning.sessions.activity import MIN_REQUEST_KEYWORDS, is_last_request_committed
from morning.sessions.agents.test_results import is_rerun_of
from morning.sessions.duplicates import is_quote_of_promise
from morning.sessions.item_builder import build_session_item
from morning.sessions.promises import Promise, find_promises
from morning.workstreams.title import is_substantial, phrase_request

_MAX_REQUEST_LENGTH = 110
_CHOICE_QUESTION = re.compile(
    r"(?:which|should (?:i|we)|do you (?:want|prefer)|would you (?:prefer|rather))\b.* or \w", re.I
)
_OPTIONAL_OFFER = re.compile(
    r"\b(?:else|anything|as[ -]is|leave it|is there|would you like|want me to)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class RuleContext:
    now: float
    since: float  # Turns that ended by then have already had the rules applied.
    date_order: DateOrder | None
    is_first_read: bool = False  # The turns before `since` were never read, so a promise there may still be due.


def apply_rules(digest: SessionDigest, context: RuleContext) -> Iterator[SessionItem]:
    yield from _find_commitments(digest, context)
    if digest.last_activity_at <= context.since:
        return
    yield from _find_failing_tests(digest, context.since)
    yield from _find_opened_pull_requests(digest, context.since)
    turn = digest.turns[-1]
    if turn.ending in ("question", "plan"):
        yield _build_pending_decision(digest, turn)
    elif turn.ending == "completed":
        yield from _find_choice_question(digest, turn)
    elif turn.ending != "unfinished" or _is_abandoned(digest, context.now):
        yield from _find_unfinished_request(digest, turn)


def is_possibly_running(digest: SessionDigest, now: float) -> bool:
    return digest.turns[-1].ending == "unfinished" and now - digest.turns[-1].ended_at < ABANDONED_AFTER_SECONDS


def _is_abandoned(digest: SessionDigest, now: float) -> bool:
    """Return whether the process ended in the middle of an edit."""
    turn = digest.turns[-1]
    has_commit_or_pending_call = turn.commit_subjects or digest.parser_state.awaited_calls
    return bool(turn.edited_files) and not (has_commit_or_pending_call or is_possibly_running(digest, now))


def _find_commitments(digest: SessionDigest, context: RuleContext) -> Iterator[SessionItem]:
    today = get_local_date(context.now)
    for turn in digest.turns:
        if turn.ended_at <= context.since and not context.is_first_read:
            continue
        for prompt, promise in _list_promises(turn, context.date_order):
            is_upcoming = promise.due_on is not None and promise.due_on >= today
            is_new = prompt.timestamp > context.since or (context.is_first_read and is_upcoming)
            if is_new and not is_saved_as_reminder(turn, promise.quote):
                yield build_session_item(
                    digest,
                    turn,
                    promise.text,
                    "commitment",
                    "promise",
                    recorded_at=prompt.timestamp,
                    quote=promise.quote,
                    due_on=promise.due_on,
                )


def _list_promises(turn: Turn, date_order: DateOrder | None) -> list[tuple[Prompt, Promise]]:
    return [
        (prompt, promise)
        for prompt in turn.prompts
        for promise in find_promises(prompt.text, get_local_date(prompt.timestamp), date_order)
    ]


def is_saved_as_reminder(turn: Turn, quote: str) -> bool:
    """Return whether `quote` is from a reminder in `turn`, and `turn` ran `morning add` for each of its reminders."""
    if not turn.added_reminder_count:
        return False
    sentences = [promise.quote for _, promise in _list_promises(turn, None) if promise.is_reminder]
    is_each_saved = len(sentences) <= turn.added_reminder_count
    return is_each_saved and any(is_quote_of_promise(quote, sentence) for sentence in sentences)


def is_replaced_by_reminder(fact: SessionItem, digest: SessionDigest) -> bool:
    """Return whether `fact` was stored in the middle of a turn of `digest` that then ran `morning add` for it."""
    if not (fact.is_commitment and fact.session_id == digest.session_id):
        return False
    turns = (turn for turn in digest.turns if any(prompt.timestamp == fact.recorded_at for prompt in turn.prompts))
    return any(is_saved_as_reminder(turn, fact.quote) for turn in turns)


def _find_opened_pull_requests(digest: SessionDigest, since: float) -> Iterator[SessionItem]:
    for link in digest.pull_requests:
        # A fork has the links of its parent, but not the turns that made them.
        turn = next((turn for turn in reversed(digest.turns) if turn.started_at <= link.timestamp), None)
        if turn and link.timestamp > since:
            text = f"Pull request {link.reference}"
            yield build_session_item(
                digest, turn, text, "waiting", "pull_request", recorded_at=link.timestamp, pull_request=link
            )


def _find_failing_tests(digest: SessionDigest, since: float) -> Iterator[SessionItem]:
    failures: list[tuple[Turn, TestRun]] = []
    for turn in digest.turns:
        for run in turn.test_runs:
            failures = [(old_turn, old) for old_turn, old in failures if not _is_superseded(old, run)]
            failures += [] if run.has_passed else [(turn, run)]
    del failures[1:-1]  # The first is usually the widest run, and the last is where the work stopped.
    for turn, run in failures:
        if run.timestamp > since and (run.failed_tests or run is turn.test_runs[-1]):
            quote = "; ".join(f"FAILED {name}" for name in run.failed_tests)
            text = _phrase_failing_tests(digest, run)
            yield build_session_item(
                digest,
                turn,
                text,
                "next_action",
                "test",
                recorded_at=run.timestamp,
                quote=quote,
                test_run=run,
                has_tool_text=True,
            )


def _is_superseded(failure: TestRun, run: TestRun) -> bool:
    if run.stops_early and not run.has_passed:
        return set(failure.failed_tests) <= set(run.failed_tests)
    return is_rerun_of(run, failure)


def _phrase_failing_tests(digest: SessionDigest, run: TestRun) -> str:
    if not run.failed_tests:
        return (
            f"Fix the failing {' '.join([run.runner, *run.selectors])} run in {os.path.basename(digest.main_checkout)}"
        )
    others = " and other failing tests" if len(run.failed_tests) > 1 else ""
    return f"Fix the failing test {run.failed_test_names[0]}{others}"


def _build_pending_decision(digest: SessionDigest, turn: Turn) -> SessionItem:
    subject = turn.ending_detail or truncate_text(digest.title, _MAX_REQUEST_LENGTH)
    rule: Rule = "plan" if turn.ending == "plan" else "question"
    text = f"Approve or change the plan “{subject}”" if rule == "plan" else subject
    return build_session_item(
        digest, turn, text, "decision", rule, recorded_at=turn.ended_at, quote=subject, has_tool_text=True
    )


def _find_unfinished_request(digest: SessionDigest, turn: Turn) -> Iterator[SessionItem]:
    """Yield the request that `turn` did not finish. After "continue" or "yes", that is an earlier prompt."""
    if not turn.prompts or is_last_request_committed(digest.turns):  # Git shows whatever is left.
        return
    unfinished_turns = takewhile(lambda candidate: candidate.ending != "completed", reversed(digest.turns))
    prompts = (candidate.prompts[0].text for candidate in unfinished_turns if candidate.prompts)
    request = next((prompt for prompt in prompts if is_substantial(prompt, MIN_REQUEST_KEYWORDS)), "")
    if (is_question(request) and not turn.edited_files) or request.startswith("/"):
        return
    summary = phrase_request(request)
    text = (
        capitalize_first(truncate_text(summary, _MAX_REQUEST_LENGTH)) or f"Finish “{truncate_text(digest.title, 80)}”"
    )
    rule: Rule = "error" if turn.ending == "error" else "interruption"
    yield build_session_item(digest, turn, text, "next_action", rule, recorded_at=turn.ended_at, quote=request)


def _find_choice_question(digest: SessionDigest, turn: Turn) -> Iterator[SessionItem]:
    """Yield a closing question that asks for a choice. An offer of more work is no decision."""
    question = split_sentences(remove_markup(turn.answer.rpartition("\n")[2]))[-1]
    has_work = len(digest.turns) > 1 or turn.tool_call_count
    if (
        has_work
        and question.endswith("?")
        and _CHOICE_QUESTION.match(question)
        and not _OPTIONAL_OFFER.search(question)
    ):
        yield build_session_item(
            digest,
            turn,
            question,
            "decision",
            "question",
            recorded_at=turn.ended_at,
            quote=question,
            has_tool_text=True,
        )
