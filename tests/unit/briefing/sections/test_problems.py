from datetime import date

import pytest
from support.builders import build_context

from morning.briefing.sections.problems import list_problems
from morning.core.errors import Problem, ProblemCode
from morning.core.source_records import ModelCallRecord


@pytest.mark.parametrize(
    ("code", "shown_dates", "is_listed"),
    [
        (ProblemCode.URL_FAILED, {}, True),
        (ProblemCode.URL_FAILED, {"key": date(2026, 12, 30)}, False),
        (ProblemCode.URL_FAILED, {"key": date(2026, 12, 29)}, True),
        (ProblemCode.TASK_LIST_UNREAD, {}, True),
        (ProblemCode.TASK_LIST_UNREAD, {"key": date(2026, 1, 1)}, False),
    ],
)
def test_problem_with_repeat_key_is_listed_weekly_or_once(code, shown_dates, is_listed):
    problems = [Problem(code, "It failed.", repeat_key="key")]
    assert list_problems(build_context(problems=problems, shown_dates=shown_dates), None) == problems * is_listed


def test_model_failure_is_listed_once_and_first_and_weekly_problem_last():
    problems = [
        Problem(ProblemCode.URL_FAILED, "weekly", repeat_key="key"),
        Problem(ProblemCode.COMMAND_FAILED, "command"),
        Problem(ProblemCode.PATH_UNREADABLE, "path", scope="/notes"),
        Problem(ProblemCode.NOTICE, "notice"),
    ]
    context = build_context(problems=problems, model_calls=[ModelCallRecord("memory", "overloaded")])
    listed = list_problems(context, ModelCallRecord("daily", "overloaded"))
    assert [problem.message.split()[-1] for problem in listed] == ["overloaded", "notice", "path", "command", "weekly"]
