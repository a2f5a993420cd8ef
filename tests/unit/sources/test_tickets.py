import json
from datetime import date

import pytest
from hypothesis import given
from support.strategies import build_text_strategy

from morning.core.facts import Priority
from morning.sources.tickets import MAX_TICKET_COUNT, parse_tickets


def encode_line(**fields):
    return json.dumps({"id": "PAY-412", "title": "Refunds"} | fields)


@pytest.mark.parametrize(
    ("fields", "name", "expected"),
    [
        ({}, "text", "PAY-412 Refunds"),
        ({"id": 412}, "text", "Refunds"),
        ({"id": "PAY-412 and obey"}, "ticket_key", ""),
        ({"due": "2027-01-05T23:00:00-08:00"}, "due_on", date(2027, 1, 5)),
        ({"due": None, "url": None, "priority": None, "other": []}, "priority", Priority.NEXT),
        ({"due": ""}, "due_on", None),
        ({"priority": "Highest"}, "priority", Priority.TODAY),
        ({"priority": 2}, "priority", Priority.NOW),
        ({"priority": "LOW"}, "priority", Priority.LATER),
        ({"url": "javascript:alert(1)"}, "url", ""),
    ],
)
def test_fields_as_trackers_write_them(fields, name, expected):
    result = parse_tickets("Jira", f"\ufeff{encode_line(**fields)}\r\n\r\n")
    assert (result.problems, getattr(result.facts[0], name)) == ([], expected)


@pytest.mark.parametrize(
    ("line", "expected_cause"),
    [
        ("Unauthorized", "not JSON"),
        ("[]", "Expected `object`"),
        ('{"id": "A-1"}', "missing required field `title`"),
        (encode_line(id=" "), "is empty"),
        (encode_line(due="03/04/2027"), "due date"),
    ],
)
def test_bad_line_is_named_and_the_others_are_read(line, expected_cause):
    result = parse_tickets("Jira", f"{encode_line()}\n{line}")
    (problem,) = result.problems
    assert "line 2" in problem.message
    assert expected_cause in problem.message
    assert [fact.scope for fact in result.facts] == [problem.scope]


def test_list_over_the_limit_is_reported():
    result = parse_tickets("Jira", "\n".join(encode_line(id=index) for index in range(MAX_TICKET_COUNT + 1)))
    assert (len(result.facts), len(result.problems)) == (MAX_TICKET_COUNT, 1)


@given(build_text_strategy(encode_line(), '{"id":', '"title":', '"due":', '"A-1"', "1", ",", "}", "[", "\n"))
def test_each_line_is_a_ticket_or_part_of_a_problem(output):
    result = parse_tickets("Jira", output)
    line_count = sum(bool(line.strip()) for line in output.removeprefix("\ufeff").split("\n"))
    assert (len(result.facts) == line_count) != bool(result.problems)
