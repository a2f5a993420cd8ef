from datetime import date

import pytest
from support.builders import build_fact, build_item, parse_timestamp

from morning.core.facts import MergedPullRequest, PullRequest, SessionItem, UnpushedBranch
from morning.core.project import Project
from morning.core.session_digest import PullRequestLink
from morning.items.tables import ItemOccurrence
from morning.sessions.closures import find_passing_check_closures, find_pull_request_closures

TODAY = date(2027, 1, 5)
AFTER_MERGE = parse_timestamp("2027-01-05T06:00")
URL = "https://github.com/acme/api/pull/7"
LINK = PullRequestLink("acme/api", 7, URL, 0, "retries")
IDENTITY = {"reference": "acme/api#7", "url": URL, "branch": "retries"}


def build_step(**fields):
    return build_fact(SessionItem, **{"category": "next_action", "rule": "model", "branch": "retries"} | fields)


def list_reasons(fact, merges, occurrences=()):
    return [reason for _, reason in find_pull_request_closures([build_item(fact)], merges, occurrences)]


@pytest.mark.parametrize(
    ("fact", "contains_local_branch", "is_settled"),
    [
        pytest.param(build_step(), False, True, id="same-branch"),
        pytest.param(build_step(branch="other"), False, False, id="other-branch"),
        pytest.param(build_step(category="commitment"), False, False, id="commitment"),
        pytest.param(build_step(recorded_at=AFTER_MERGE), False, False, id="step-after-merge"),
        pytest.param(
            build_step(rule="pull_request", pull_request=LINK, recorded_at=AFTER_MERGE), False, True, id="late-link"
        ),
        pytest.param(build_fact(UnpushedBranch, branch="retries", commit_count=1), True, True, id="merged-tip"),
        pytest.param(build_fact(UnpushedBranch, branch="retries", commit_count=1), False, False, id="unmerged-tip"),
    ],
)
def test_merge_settles_only_earlier_steps_on_its_branch(fact, contains_local_branch, is_settled):
    merge = build_fact(MergedPullRequest, contains_local_branch=contains_local_branch, **IDENTITY)
    assert list_reasons(fact, [merge]) == ["acme/api#7 merged"] * is_settled


@pytest.mark.parametrize(
    ("fields", "is_settled"),
    [({"removed_on": TODAY}, True), ({}, False), ({"removed_on": TODAY, "is_scope_missing": True}, False)],
)
def test_link_is_settled_only_when_forge_confirms_that_pull_request_closed(fields, is_settled):
    occurrence = ItemOccurrence(build_fact(PullRequest, **IDENTITY), TODAY, TODAY, **fields)
    reasons = list_reasons(build_step(rule="pull_request", pull_request=LINK), [], [occurrence])
    assert reasons == ["acme/api#7 is no longer open"] * is_settled


@pytest.mark.parametrize(
    ("step_fields", "pull_request_fields", "removed_on", "is_settled"),
    [
        pytest.param({}, {}, None, True, id="later-commit"),
        pytest.param({}, {}, TODAY, False, id="closed-pull-request"),
        pytest.param({"rule": "model"}, {}, None, False, id="no-test"),
        pytest.param({}, {"project": Project("api", "/oss/api")}, None, False, id="other-project"),
        pytest.param({"branch": "main"}, {"branch": "main"}, None, False, id="default-branch"),
    ],
)
def test_passing_checks_settle_only_a_test_on_their_branch(step_fields, pull_request_fields, removed_on, is_settled):
    pull_request = build_fact(PullRequest, passing_commit_at=AFTER_MERGE, **IDENTITY | pull_request_fields)
    step = build_step(**{"rule": "test"} | step_fields)
    closures = find_passing_check_closures([step], [ItemOccurrence(pull_request, TODAY, TODAY, removed_on)])
    assert [fact for fact, _ in closures] == [step] * is_settled
