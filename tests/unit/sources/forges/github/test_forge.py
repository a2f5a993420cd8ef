import msgspec
import pytest
from support.github_api import build_node

from morning.sources.forges.github.forge import read_state
from morning.sources.forges.github.query import SearchNode
from morning.sources.forges.turn import determine_turn

APPROVED = {"reviewDecision": "APPROVED", "requested": []}
OPEN_BASE = {"baseRef": {"associatedPullRequests": {"totalCount": 1}}}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "waiting"),
        ({"requested": []}, "unrequested"),
        ({"requested": [], "timelineItems": {"nodes": [{"createdAt": "2027-01-04T12:00:00Z"}]}}, "waiting"),
        ({"checks": "FAILURE", "isDraft": True}, "draft"),
        ({"requested": [], "threads": ["lee"] * 3}, "changes_requested"),
        ({"threads": ["sam"]}, "waiting"),
        ({"requested": ["lee"], "threads": ["lee"]}, "waiting"),
        ({"reviews": {"kim": "APPROVED"}}, "approved"),
        ({"reviews": {"kim": "APPROVED"}, "reviewDecision": "REVIEW_REQUIRED"}, "waiting"),
        ({"reviews": {"kim": "APPROVED", "lee": "CHANGES_REQUESTED"}}, "changes_requested"),
        ({"reviews": {"kim": "CHANGES_REQUESTED"}, "reviewDecision": "CHANGES_REQUESTED"}, "waiting"),
        (APPROVED, "approved"),
        (APPROVED | {"checks": "ERROR"}, "failing"),
        (APPROVED | {"checks": "PENDING"}, "waiting"),
        (APPROVED | {"mergeable": "CONFLICTING"}, "conflicting"),
        (APPROVED | {"mergeable": "UNKNOWN"}, "waiting"),
        (APPROVED | {"mergeStateStatus": "BLOCKED"}, "waiting"),
        (APPROVED | {"isInMergeQueue": True}, "waiting"),
        (APPROVED | {"autoMergeRequest": {"enabledAt": None}}, "waiting"),
        (APPROVED | {"autoMergeRequest": {"enabledAt": None}, "checks": "FAILURE"}, "failing"),
        (APPROVED | {"baseRefName": "branch-6"}, "waiting"),
        (APPROVED | OPEN_BASE | {"baseRefName": "kim/base"}, "waiting"),
        (APPROVED | OPEN_BASE | {"baseRefName": "develop"}, "approved"),
        (APPROVED | {"baseRefName": "release-2"}, "approved"),
    ],
)
def test_whose_turn_a_pull_request_is(fields, expected):
    nodes = [
        msgspec.convert(node, SearchNode) for node in (build_node("acme/api#7", **fields), build_node("acme/api#6"))
    ]
    assert determine_turn(read_state(nodes[0], "sam", nodes))[0] == expected
