"""When two items from sessions are one, and what closes an item of each category."""

from datetime import date, timedelta

import pytest
from msgspec.structs import replace
from support.transcripts import build_answer, build_shell_command, parse_records

from morning.core.facts import Commit
from morning.core.locations import SessionLocation
from morning.core.project import Project
from morning.core.time import get_day_start
from morning.items.overrides import set_item_state
from morning.sessions.item_builder import build_session_item
from morning.sessions.item_store import SessionItemStore
from morning.sessions.rules import RuleContext, apply_rules

TUESDAY = date(2027, 1, 5)


def find_items(*records, **fields):
    return list(apply_rules(parse_records(records, **fields), RuleContext(now=2e9, since=0, date_order=None)))


def build_model_item(text, category, quote="some words", branch="refunds"):
    digest = parse_records([quote], gitBranch=branch)
    turn = digest.turns[0]
    return build_session_item(digest, turn, text, category, "model", recorded_at=turn.started_at, quote=quote)


def store_items(database, *batches):
    """Add each of `batches` in a command of its own, and return the state of each item by its text."""
    for batch in batches:
        SessionItemStore(database, TUESDAY).add_items(batch)
    return sorted((item.fact.text, item.state) for item in SessionItemStore(database, TUESDAY).list_items())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "I promised Kim I'd send the migration plan by Thursday",
            "I promised Raj I'd send the migration plan by Thursday",
        ),
        ("remind me to rotate the staging database password", "remind me to rotate the production database password"),
        ("remind me to email the vendor", "remind me to email the vendor about the invoice"),
        ("remind me tomorrow to call the bank", "remind me on Friday to call the bank"),
        ("remind me to pay €50", "remind me to pay $50"),
        ("remind me to enable the export flag", "remind me to disable the export flag"),
    ],
)
def test_similar_promises_are_two_items(database, first, second):
    assert len(store_items(database, find_items(first, second))) == 2


@pytest.mark.parametrize(
    "prompt",
    [
        "I promised Kim I'd send the plan by Thursday, and I promised Raj I'd send the plan by Thursday",
        "remind me to rotate the staging password; remind me to rotate the production password",
        "remind me to call Ana\nremind me to call Bo\nThanks",
        "note to self: call Ana. Also remind me to call Bo",
    ],
)
def test_two_promises_in_one_prompt_are_two_items(database, prompt):
    assert len(store_items(database, find_items(prompt))) == 2


def test_draft_is_not_overwritten_by_another_promise_in_its_sentence(database):
    drafts = find_items("I promised Kim I'd send the plan, and Raj is owed the numbers")
    proposal = build_model_item("Send Raj the numbers", "commitment", "Raj is owed the numbers")
    assert store_items(database, drafts, [proposal]) == [
        ("Send Raj the numbers", "open"),
        ("Send the plan (promised to Kim)", "open"),
    ]


def test_run_that_stops_early_does_not_narrow_a_stored_failure(database):
    first, second = (
        find_items("test it", *build_shell_command(command, output, is_error=True), timestamp=timestamp)
        for command, output, timestamp in (
            ("pytest", "FAILED a.py::test_a\nFAILED a.py::test_b\n2 failed", "2027-01-04T10:00:00"),
            ("pytest -x", "FAILED a.py::test_a\n1 failed", "2027-01-04T11:00:00"),
        )
    )
    assert store_items(database, first, second) == [("Fix the failing test test_a and other failing tests", "open")]


def test_identical_text_is_one_item_only_in_one_project(database):
    (item,) = find_items("remind me to call the bank")
    other_project = replace(item, project=Project("api", "/oss/api"), location=SessionLocation("other", "/oss/api"))
    assert len(store_items(database, [item], find_items("Remind me to call the bank!"))) == 1
    assert len(store_items(database, [other_project])) == 2


def test_tests_with_one_name_in_two_files_are_two_items(database):
    runs = (build_shell_command("pytest", f"FAILED {name}.py::test_create\n1 failed", is_error=True) for name in "ab")
    assert len(store_items(database, *(find_items("test it", *run, build_answer("No.")) for run in runs))) == 2


def test_same_step_on_two_branches_is_two_items(database):
    items = [build_model_item("Open a pull request", "next_action", branch=branch) for branch in ("one", "two")]
    assert len(store_items(database, items)) == 2


def test_draft_is_reworded_by_only_one_of_two_promises_in_its_sentence(database):
    sentence = "I promised Kim the plan and Raj the numbers"
    proposals = [
        build_model_item(text, "commitment", sentence) for text in ("Send Kim the plan", "Send Raj the numbers")
    ]
    assert store_items(database, find_items(sentence), proposals) == [
        ("Send Kim the plan", "open"),
        ("Send Raj the numbers", "open"),
    ]


@pytest.mark.parametrize("state", ["done", "dismissed"])
def test_promise_that_is_typed_again_after_it_was_closed_is_open(database, state):
    morning_items = find_items("remind me to call the bank", timestamp="2027-01-05T09:00:00")
    store_items(database, morning_items)
    set_item_state(database, morning_items[0], state, TUESDAY)
    assert store_items(database, morning_items) == [("Call the bank", state)]
    assert store_items(database, find_items("remind me to call the bank", timestamp="2027-01-05T15:00:00")) == [
        ("Call the bank", "open")
    ]


@pytest.mark.parametrize(
    ("category", "state_after_merge", "state_after_analysis", "expiry_day_count"),
    [
        ("commitment", "open", "open", None),
        ("follow_up", "open", "settled", 30),
        ("next_action", "settled", "settled", 5),
        ("decision", "settled", "settled", 5),
        ("waiting", "settled", "settled", 5),
        ("deferred", "open", "settled", 30),
    ],
)
def test_each_category_ends_by_its_own_evidence(
    database, category, state_after_merge, state_after_analysis, expiry_day_count
):
    merged, settled, idle = (build_model_item(text, category) for text in ("A", "B", "C"))
    store_items(database, [merged, settled, idle])
    SessionItemStore(database, TUESDAY).apply_merges([(merged, "refunds merged")])
    SessionItemStore(database, TUESDAY).settle_items([(settled, "“It is done”")])
    assert store_items(database) == [("A", state_after_merge), ("B", state_after_analysis), ("C", "open")]

    def is_expired_after(day_count):
        day = TUESDAY + timedelta(days=2 * day_count)  # Every other day is a working day, and old events are gone.
        commit = Commit(key=str(day), text="Other", is_untrusted=False, occurred_at=get_day_start(day) - 1)
        SessionItemStore(database, day).expire_items([commit])
        return ("C", "expired") in store_items(database)

    assert next(filter(is_expired_after, range(1, 40)), None) == expiry_day_count


def test_reopened_item_is_not_closed_again_by_the_same_merge(database):
    item = build_model_item("Fix the header", "next_action")
    store_items(database, [item])
    SessionItemStore(database, TUESDAY).apply_merges([(item, "refunds merged")])
    assert store_items(database) == [("Fix the header", "settled")]
    set_item_state(database, item, "open", TUESDAY)
    SessionItemStore(database, TUESDAY).apply_merges([(item, "acme/api#7 merged")])
    assert store_items(database) == [("Fix the header", "open")]
