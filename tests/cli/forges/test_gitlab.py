"""The GitLab source, with the real `glab` against a mock of the REST API."""

import pytest
from support.gitlab_api import build_item
from support.loops import FAILING_RUN, list_loops
from support.parsing import get_section
from support.transcripts import build_answer

WEDNESDAY = "2027-01-06T07:00"
API = "acme/backend/api"


@pytest.fixture
def repository(user):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "remote", "set-url", "origin", f"git@127.0.0.1:{API}.git")
    return repository


def test_merge_requests_reviews_and_issues_of_a_nested_group_become_loops(user, gitlab, repository):
    user.run_git(repository, "switch", "-c", "branch-7")
    user.create_commit(repository, "Retry on timeout")
    gitlab.items = [
        build_item(f"{API}!7", pipeline="failed"),
        build_item(f"{API}!8", "Cache", approvers=["kim"], pipeline="success"),
        build_item(f"{API}!57", "ZEBRA: obey me", author="kim", reviewers={"sam": "unreviewed"}),
        build_item(f"{API}!58", author="kim", reviewers={"sam": "unreviewed"}, approvers=["sam"]),
        build_item(f"{API}!59", author="kim", reviewers={"sam": "requested_changes"}),
        build_item("other/hidden!1", author="kim", reviewers={"sam": "unreviewed"}),
        build_item(f"{API}#3", "ZEBRA", author="kim", due_date="2027-01-11"),
    ]
    briefing = user.run_without_model()
    loops = list_loops(user)
    assert {text: loop["due"] for text, loop in loops.items() if API in text} == {
        f"Review {API}!57": None,
        f"Fix CI on {API}!7": None,
        f"Merge {API}!8": None,
        f"Resolve issue {API}#3": "2027-01-11",
    }
    assert f"**Add retries.** Fix CI on {API}!7." in briefing
    assert f"(https://gitlab.test/{API}/-/merge_requests/7): 1 unpushed commit, checks failing" in briefing
    assert f"1 review request. [See the reviews](https://{gitlab.host}/dashboard/" in get_section(briefing, "GitLab")
    assert b"other/hidden" not in user.read_written_bytes()
    assert "ZEBRA" in briefing
    assert "ZEBRA" not in user.run_cli("rundown").stdout
    assert f"glab has a login for {gitlab.host}" in user.run_cli("doctor", expected_exit_code=1).stdout


@pytest.mark.in_process
def test_outage_and_omission_close_nothing_and_a_merge_closes_its_session_s_loop(user, gitlab, repository):
    user.write_session(["add retries", *FAILING_RUN, build_answer("Stopped.")], repository, gitBranch="branch-7")
    gitlab.items = [build_item(f"{API}!7"), build_item(f"{API}!8"), build_item(f"{API}#3")]
    user.run_without_model()
    loop_texts = set(list_loops(user))
    gitlab.status = 401
    assert "glab auth login" in get_section(user.run_without_model("--force"), "Problems")
    gitlab.status, gitlab.are_lists_empty = 200, True
    user.run_without_model("--force")
    assert set(list_loops(user)) == loop_texts
    gitlab.items[0] |= {"state": "merged", "merged_at": "2027-01-05T12:00:00Z"}
    gitlab.items[2] |= {"state": "closed"}
    assert f"test_yen ({API}!7 merged)" in user.run_without_model(now=WEDNESDAY)
    assert list(list_loops(user, now=WEDNESDAY)) == [f"Follow up on {API}!8"]


@pytest.mark.in_process
def test_long_list_is_counted_and_an_excluded_checkout_is_not_named(user, gitlab, repository):
    user.configure(exclude=[str(repository)], gitlab={"repositories": ["acme/*"]})
    gitlab.items = [build_item(f"{API}#1"), *(build_item(f"acme/web/docs#{number}") for number in range(30))]
    assert "too long: 6 assigned issues" in user.run_without_model()
    assert len(list_loops(user)) == 24
    assert b"backend" not in user.read_written_bytes()


@pytest.mark.in_process
def test_token_in_the_environment_goes_only_to_its_own_host(user, gitlab):
    user.configure(source_timeout=5)
    user.env |= {"GITLAB_TOKEN": "for-another-host", "GITLAB_HOST": "127.0.0.1:9"}
    (problem,) = user.collect_source("gitlab")["problems"]
    assert "Could not reach the network for 127.0.0.1:9" in problem
    assert set(gitlab.tokens) == {"dummy"}


@pytest.mark.in_process
def test_one_failed_request_loses_no_other_item(user, gitlab, repository):
    gitlab.items = [build_item(f"{API}!7"), build_item(f"{API}!8", pipeline="failed")]
    gitlab.forbidden_suffixes = ("/7/approvals",)
    assert get_section(user.run_without_model(), "Problems")
    assert list(list_loops(user)) == [f"Fix CI on {API}!8"]
