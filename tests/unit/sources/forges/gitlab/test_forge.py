from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.gitlab_api import build_item
from support.strategies import build_text_strategy

from morning.sources.forges.gitlab.api import Approvals, Item, Reviewer
from morning.sources.forges.gitlab.forge import read_state
from morning.sources.forges.gitlab.logins import parse_logged_in_hosts
from morning.sources.forges.turn import STEPS_BY_STATUS, determine_turn

APPROVED = {"approvers": ["kim"]}


def get_status(fields):
    reply = build_item("acme/api!7", **fields)
    items = msgspec.convert([reply, build_item("acme/api!6")], list[Item])
    reviewers, approvals = (
        msgspec.convert(reply["/reviewers"], list[Reviewer]),
        msgspec.convert(reply["/approvals"], Approvals),
    )
    return determine_turn(read_state(items[0], reviewers, approvals, items))[0]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "waiting"),
        ({"reviewers": {}}, "unrequested"),
        ({"draft": True, "detailed_merge_status": "draft_status"}, "draft"),
        ({"pipeline": "failed"}, "failing"),
        ({"reviewers": {"kim": "requested_changes"}}, "changes_requested"),
        ({"blocking_discussions_resolved": False}, "changes_requested"),
        ({"detailed_merge_status": "not_approved", "has_conflicts": True}, "conflicting"),
        (APPROVED | {"pipeline": "success"}, "approved"),
        (APPROVED | {"pipeline": "running"}, "waiting"),
        (APPROVED | {"detailed_merge_status": "not_approved"}, "waiting"),
        (APPROVED | {"detailed_merge_status": "checking"}, "waiting"),
        (APPROVED | {"detailed_merge_status": "merge_request_blocked"}, "waiting"),
        (APPROVED | {"detailed_merge_status": "need_rebase"}, "conflicting"),
        (APPROVED | {"merge_when_pipeline_succeeds": True}, "waiting"),
        (APPROVED | {"target_branch": "branch-6"}, "waiting"),
    ],
)
def test_whose_turn_a_merge_request_is(fields, expected):
    assert get_status(fields) == expected


@given(
    st.dictionaries(
        st.sampled_from(Item.__struct_fields__[3:]), st.none() | st.booleans() | st.text(max_size=9), max_size=2
    )
)
def test_any_reply_is_refused_or_has_a_step(fields):
    with suppress(msgspec.ValidationError):
        assert (
            get_status({name: value for name, value in fields.items() if name not in ("author", "reviewers")})
            in STEPS_BY_STATUS
        )


@pytest.mark.parametrize(
    ("setting", "is_logged_in"),
    [
        ("token: abc", True),
        ("token: !!null abc", True),
        ('use_keyring: "true"', True),
        ("token:", False),
        ('token: ""', False),
        ("token: !!null", False),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_host_counts_only_with_a_login(setting, is_logged_in, line_end):
    lines = [
        "host: a.test",
        "hosts:",
        "  A.test:",
        "    # A comment",
        f"    {setting}",
        "  b.test:8443:",
        "    token: x",
        "editor:",
    ]
    assert parse_logged_in_hosts(line_end.join(lines)) == ["a.test"] * is_logged_in + ["b.test:8443"]


@given(build_text_strategy("hosts:\n", "  a.test:\n", "    token: x\n", "\n", " ", "#"))
def test_any_config_gives_only_hosts_that_it_names(config):
    assert all(host in config.lower() for host in parse_logged_in_hosts(config))
