"""The Problems section."""

import os
import re
from contextlib import suppress

from morning.briefing.context import BriefingContext
from morning.briefing.render.document import Code, DisplayPriority, Item, Section, Spans
from morning.core.errors import Problem, ProblemCode
from morning.core.facts import SessionItem
from morning.core.locations import SessionLocation
from morning.core.source_records import ModelCallRecord
from morning.core.text import compute_key, truncate_text
from morning.core.time import SECONDS_PER_DAY, format_date, get_local_date
from morning.sessions.agents.registry import get_agent
lazy from morning.history.retention import EXPIRY_WARNING_DAYS

_MAX_LISTED = 8
_URGENT_COUNT = 3
_FAILURE_PREFIXES = frozendict(
    {
        "sessions": "The session analysis failed, so rules alone read your sessions until the next run",
        "memory-verification": "The memory verification failed, so its edits wait for your review",
    }
)
_REQUIRED_CODES = (ProblemCode.MODEL_FAILED, ProblemCode.NOTICE)
# A problem may quote another program's output, so only these commands are displayed as code.
_KNOWN_COMMAND = re.compile(r"`((?:morning|claude|git config|gh auth|glab auth)[\w .-]{0,40})`")

_MAX_NOTICE_COUNT = 3  # The others wait for the next briefing.
_MAX_TEXT_LENGTH = 60


def list_problems(context: BriefingContext, briefing_call: ModelCallRecord | None) -> list[Problem]:
    """Return the problems to show, most important first."""
    briefing_error = briefing_call.error if briefing_call else ""
    messages = [f"Written from the facts alone, without the model: {briefing_error}"] if briefing_error else []
    messages += [
        f"{_FAILURE_PREFIXES.get(call.purpose, f'The {call.purpose} step went without the model')}: {call.error}"
        for call in context.model_calls
        if call.error and call.error != briefing_error
    ]
    problems = [problem for problem in context.problems if not _is_repeat(context, problem)]
    problems.sort(
        key=lambda problem: (problem.code not in _REQUIRED_CODES, bool(problem.repeat_key), not problem.scope)
    )
    return [*(Problem(ProblemCode.MODEL_FAILED, message) for message in dict.fromkeys(messages)), *problems]


def _is_repeat(context: BriefingContext, problem: Problem) -> bool:
    if problem.code == ProblemCode.TASK_LIST_UNREAD:
        return problem.repeat_key in context.shown_dates
    return context.was_shown_this_week(problem.repeat_key)


def build_problems_section(problems: list[Problem]) -> Section:
    items = []
    for index, problem in enumerate(problems):
        priority = DisplayPriority.URGENT if index < _URGENT_COUNT else DisplayPriority.NORMAL
        if problem.code in _REQUIRED_CODES:
            priority = DisplayPriority.REQUIRED
        items.append(
            Item(_format_problem(problem), priority, notice_keys=[problem.repeat_key] if problem.repeat_key else [])
        )
    return Section("Problems", items, _MAX_LISTED, role="problems", noun="problem")


def _format_problem(problem: Problem) -> Spans:
    parts = _KNOWN_COMMAND.split(problem.text)  # The commands are at the odd indexes.
    return tuple(Code(part) if index % 2 else part.replace("`", "") for index, part in enumerate(parts))


def list_expiry_notices(context: BriefingContext) -> list[Problem]:
    """Return a notice for each session of an open or snoozed loop whose transcript expires soon, soonest first."""
    items = [*context.open_items, *(item for item in context.closed_items if item.state == "snoozed")]
    facts = {
        part.session_id: (part, part.location.tool)
        for item in reversed(items)
        if isinstance(part := item.fact, SessionItem)
        if isinstance(part.location, SessionLocation)
    }
    today, notices = context.today, []
    for session_id, (fact, tool) in facts.items():
        if (retention_days := get_agent(tool).get_retention_days()) is None:
            continue
        with suppress(OSError, OverflowError, ValueError):  # It is already deleted, or is kept beyond the year 9999.
            modified_at = os.path.getmtime(fact.scope)
            expires_on = get_local_date(modified_at + retention_days * SECONDS_PER_DAY)
            key = compute_key("transcript expiry", session_id, get_local_date(modified_at))
            # The agent deletes it only when it next starts, so it can outlast `expires_on`.
            if abs((expires_on - today).days) <= EXPIRY_WARNING_DAYS and key not in context.shown_dates:
                expiry_label = f"on {format_date(expires_on, today)}" if expires_on > today else "today"
                message = (
                    f"The transcript behind “{truncate_text(fact.text, _MAX_TEXT_LENGTH)}” expires {expiry_label}."
                )
                hint = f"After that, `morning resume {fact.id}` starts a new session."
                notices.append((expires_on, Problem(ProblemCode.NOTICE, message, hint, repeat_key=key)))
    return [notice for _, notice in sorted(notices, key=lambda row: row[0])[:_MAX_NOTICE_COUNT]]
