import pytest
from support.calendars import write_calendar


@pytest.mark.parametrize(
    ("meetings", "expected_text"),
    [
        ([], "No meetings today."),
        ([("0900", "1430", "Workshop")], "Longest free block: 14:30–17:00 (2 h 30 min)."),
        ([("0900", "1645", "Workshop")], "No free block left before 17:00."),
    ],
)
def test_summary_states_free_time_only_if_every_calendar_was_read(user, meetings, expected_text):
    write_calendar(user, "2027-01-05", meetings)
    assert [fact["text"] for fact in user.get_facts("calendar", "free_time")] == [expected_text]
    user.configure(calendar={"sources": [*user.settings["calendar"]["sources"], "~/missing.ics"]})
    texts = [fact["text"] for fact in user.collect_source("calendar")["facts"] if fact["kind"] == "free_time"]
    assert texts == ["A calendar could not be read, so free time is unknown."]
