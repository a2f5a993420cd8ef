"""The Problems section."""

import re

from morning.briefing.context import BriefingContext
from morning.briefing.document import Code, DisplayPriority, Item, Section, Spans
from morning.core.models import ModelCallRecord
from morning.core.problems import Problem, ProblemCode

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
_KNOWN_COMMAND = re.compile(r"`((?:morning|claude|git config|gh auth)[\w .-]{0,40})`")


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
    return Section("Problems", items, _MAX_LISTED, role="problems")


def _format_problem(problem: Problem) -> Spans:
    parts = _KNOWN_COMMAND.split(problem.text)  # The commands are at the odd indexes.
    return tuple(Code(part) if index % 2 else part.replace("`", "") for index, part in enumerate(parts))
