from datetime import date

import pytest
from support.builders import build_fact, build_item
from support.workstreams import build_loop

from morning.core.facts import Commit, Priority, Task
from morning.core.project import Project
from morning.items.progress import attach_completion_evidence, flag_stalled_items, get_stall_notice_key, record_progress

TODAY = date(2027, 1, 12)


@pytest.mark.parametrize(
    ("text", "fields", "subject", "is_progress", "is_completion"),
    [
        ("Add retry jitter", {}, "Added jitter to retries", True, True),
        ("Rewrite the billing page", {}, "WIP: rewrite billing page", True, False),
        ("Add retry jitter", {"created_on": date(2027, 1, 5)}, "Added jitter to retries", True, False),
        ("Add retry jitter", {"project": Project("web")}, "Added jitter to retries", False, False),
        ("Pay invoice 41", {}, "Pay invoice 42", False, False),
        ("Add retry jitter", {}, "Add the footer", False, False),
    ],
)
def test_commit_with_keywords_of_item_is_progress_and_may_complete_it(
    text, fields, subject, is_progress, is_completion
):
    item, commit = build_item(build_fact(Task, text, **fields)), build_fact(Commit, subject, project=Project("api"))
    record_progress([item], [commit])
    attach_completion_evidence([item], [commit])
    assert item.last_changed_on == date(2027, 1, 5 if is_progress else 1)
    assert item.completion_evidence == (commit if is_completion else None)


@pytest.mark.parametrize(
    ("fields", "idle_day_count", "shown_on", "expected_flags"),
    [
        ({}, 4, date.min, (False, False)),
        ({}, 5, date.min, (True, False)),
        ({}, 5, date(2027, 1, 11), (False, True)),
        ({}, 5, date(2026, 12, 31), (True, False)),
        ({"due_on": TODAY}, 5, date.min, (False, False)),
        ({"priority": Priority.LATER}, 5, date.min, (False, False)),
    ],
)
def test_unplanned_item_stalls_after_five_working_days_then_collapses(fields, idle_day_count, shown_on, expected_flags):
    item = build_item(build_fact(Task, **fields))
    working_days = [date(2027, 1, 4 + offset) for offset in range(idle_day_count)]
    flag_stalled_items([item], working_days, {get_stall_notice_key(item): shown_on}, TODAY)
    assert (item.is_newly_stalled, item.is_collapsed) == expected_flags


@pytest.mark.parametrize(("branch", "expected_day"), [("export", 5), ("other", 1)])
def test_any_commit_on_its_branch_is_progress_for_a_pull_request_link(branch, expected_day):
    item = build_item(build_loop("pull_request", "Pull request acme/api#7", "export"))
    item.last_changed_on = date(2027, 1, 1)
    record_progress([item], [build_fact(Commit, "Merge main", project=item.fact.project, branch=branch)])
    assert item.last_changed_on == date(2027, 1, expected_day)
