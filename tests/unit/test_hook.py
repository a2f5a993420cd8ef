"""What the SessionStart hook says on 2027-01-05 and later, after at most one briefing at 07:00 on that day."""

import json

import pytest


@pytest.mark.parametrize(
    ("has_briefing", "now", "expected_text"),
    [
        (False, "2027-01-05T09:00", "There is no briefing yet."),
        (True, "2027-01-05T09:00", "is ready"),
        (True, "2027-01-06T06:00", "the latest is from 2027-01-05. The next is due Wed 07:00"),
        (True, "2027-01-06T09:00", "the latest is from 2027-01-05. The job due Wed 07:00 has not run."),
    ],
)
def test_first_session_of_day_gets_state_of_briefing(user, has_briefing, now, expected_text):
    if has_briefing:
        user.run_without_model()
    first_output, second_output = (user.run_cli("hook", now=now).stdout for _ in range(2))
    assert expected_text in json.loads(first_output)["systemMessage"]
    assert second_output == ""
