import msgspec
import pytest
from support.github_api import build_node

from morning.sources.forges.github.forge import determine_status
from morning.sources.forges.github.query import SearchNode


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "waiting"),
        ({"checks": "ERROR", "reviewDecision": "APPROVED"}, "failing"),
        ({"checks": "FAILURE", "isDraft": True}, "draft"),
        ({"checks": "PENDING", "reviewDecision": "APPROVED"}, "waiting"),
        ({"mergeable": "CONFLICTING", "reviewDecision": "APPROVED"}, "conflicting"),
        ({"reviews": {"kim": "APPROVED"}}, "approved"),
        ({"reviews": {"kim": "APPROVED"}, "reviewDecision": "REVIEW_REQUIRED"}, "waiting"),
        ({"reviews": {"kim": "APPROVED", "lee": "CHANGES_REQUESTED"}}, "changes_requested"),
        (
            {"reviews": {"lee": "CHANGES_REQUESTED"}, "requested": ["lee"], "reviewDecision": "CHANGES_REQUESTED"},
            "waiting",
        ),
    ],
)
def test_pull_request_status(fields, expected):
    assert determine_status(msgspec.convert(build_node("acme/api#7", **fields), SearchNode))[0] == expected
