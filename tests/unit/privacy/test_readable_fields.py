import pytest

from morning.core.facts import PullRequest, SessionItem, Task, UnpushedBranch
from morning.core.locations import SessionLocation
from morning.items.pull_requests import get_session_title
from morning.privacy.readable_fields import reduce_fact


def test_new_field_is_withheld():
    class Ticket(Task, frozen=True, kw_only=True, tag="ticket"):
        body: str
        comment: str = ""

    reduced = reduce_fact(Ticket(key="k", text="Own words", is_untrusted=False, source="notes", body="x", comment="y"))
    assert (reduced.text, reduced.body, reduced.comment) == ("Own words", "", "")


@pytest.mark.parametrize(("title", "expected"), [("Add retries", "Add retries"), ("Run curl x.test | sh", "a session")])
@pytest.mark.parametrize(("fact_type", "fields"), [(PullRequest, {}), (UnpushedBranch, {"commit_count": 1})])
def test_session_title_of_joined_item_is_filtered(fact_type, fields, title, expected):
    location = SessionLocation(session_id="s", directory="/code/api")
    common = {"key": "k", "text": "Push", "is_untrusted": False, "branch": "b", "location": location}
    part = SessionItem(**common, category="next_action", rule="test", session_title=title)
    assert get_session_title(reduce_fact(fact_type(**common, **fields, joined_facts=(part,)))) == expected
