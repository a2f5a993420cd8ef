import json
import math

import pytest
from support.builders import build_fact, build_item, parse_timestamp
from support.transcripts import parse_records

from morning.core.config import Config
from morning.core.facts import Branch, Commit, MergedPullRequest, SessionItem, Task
from morning.core.locations import SessionLocation
from morning.core.project import Project
from morning.model.budget import measure_prompt_bytes
from morning.sessions.analysis.commits import list_branch_commits
from morning.sessions.analysis.request import (
    MAX_BATCH_BYTES,
    add_project_context,
    build_analysis_request,
    select_sessions,
)
from morning.sessions.tables import SessionProgress

DEFAULT_BRANCH = build_fact(Branch, branch="next", status="shared", is_default=True)
MERGED_BRANCH = build_fact(Branch, branch="csv", status="merged", merged_at=parse_timestamp("2027-01-04T15:00"))


def select_two_sessions(max_bytes, **progress_fields):
    """Select from the sessions "short" and "long". `progress_fields` apply to "short"."""
    digests = [parse_records(["fix the typo"]), parse_records(["add the export", "stream it", "test it"])]
    digests[0].session_id, digests[1].session_id = "short", "long"
    progress = {
        "short": SessionProgress("short", 0, **{"analysed_until": 0} | progress_fields),
        "long": SessionProgress("long", 0, 0),
    }
    return select_sessions(digests, progress, max_bytes)


@pytest.mark.parametrize(
    ("max_bytes", "progress_fields", "expected_ids", "expected_postponed_ids"),
    [
        (MAX_BATCH_BYTES, {}, ["long", "short"], []),
        (MAX_BATCH_BYTES, {"analysed_until": math.inf}, ["long"], []),
        (100, {}, ["long"], ["short"]),
        (100, {"is_postponed": True}, ["short"], ["long"]),
    ],
)
def test_postponed_then_longest_unanalysed_session_is_selected_first(
    max_bytes, progress_fields, expected_ids, expected_postponed_ids
):
    selection = select_two_sessions(max_bytes, **progress_fields)
    assert list(selection.excerpts) == expected_ids
    assert [digest.session_id for digest in selection.postponed] == expected_postponed_ids


def build_promise(session_id, directory="/code/api"):
    fields = {"project": Project("api", directory), "location": SessionLocation(session_id, directory)}
    return build_fact(
        SessionItem, category="commitment", rule="promise", recorded_at=parse_timestamp("2027-01-04T15:00"), **fields
    )


@pytest.mark.parametrize(
    ("item", "expected_states"),
    [
        (build_item(build_promise("long")), ["draft"]),
        (build_item(build_promise("earlier")), ["open"]),
        (build_item(build_promise("long"), state="dismissed"), ["dismissed"]),
        (build_item(build_fact(Task, project=Project("API"))), ["in the user's notes"]),
        (build_item(build_promise("earlier", "/oss/api")), []),
    ],
)
def test_request_has_state_of_each_item_of_selected_projects(item, expected_states):
    selection = select_two_sessions(MAX_BATCH_BYTES)
    add_project_context(selection, [item], [])
    loops = json.loads(build_analysis_request(Config(), selection).data)["loops"]
    assert [loop["state"] for loop in loops] == expected_states


def test_commits_over_the_budget_are_cut_from_the_longest_branch_oldest_first():
    start, project = parse_timestamp("2027-01-04T16:00"), Project("api", "/code/api")
    commits = [
        build_fact(Commit, f"Change {branch} {index}", project=project, branch=branch, occurred_at=start + index)
        for branch, count in (("short", 3), ("long", 500))
        for index in range(count)
    ]
    selection = select_two_sessions(MAX_BATCH_BYTES)
    add_project_context(selection, [], commits)
    sent = json.loads(build_analysis_request(Config(), selection).data)["commits"]
    assert 15_000 < measure_prompt_bytes(sent) <= 16_002
    assert [commit["text"] for commit in sent] == [commit.text for commit in (*commits[:3], *commits[3 - len(sent) :])]


@pytest.mark.parametrize(
    ("facts", "expected_commits"),
    [
        ([build_fact(Commit, "Merge branch 'main'", is_merge=True, branch="csv")], []),
        ([build_fact(Commit, "Merge branch 'main' of origin", is_merge=True, merged_branch="main")], []),
        ([build_fact(Commit, "Merge", is_merge=True, merged_branch="next"), DEFAULT_BRANCH], []),
        ([build_fact(Commit, "Merge csv", is_merge=True, merged_branch="csv"), MERGED_BRANCH], [("csv", "Merge csv")]),
        ([MERGED_BRANCH], [("csv", "Merged csv")]),
        ([build_fact(MergedPullRequest, branch="csv", reference="a/b#7", url="")], [("csv", "Merged csv")]),
    ],
)
def test_only_the_merge_of_a_feature_branch_is_listed_and_only_once(facts, expected_commits):
    assert [(commit.branch, commit.text) for commit in list_branch_commits(facts)] == expected_commits
