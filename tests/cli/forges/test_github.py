"""The GitHub source, with the real `gh` against a mock that executes GitHub's published schema."""

import re
import time

import pytest
from support.github_api import build_node, build_user
from support.loops import FAILING_RUN, build_proposal, list_loops, script_analysis
from support.parsing import get_focus_steps, get_section, mask_ids
from support.transcripts import build_answer

TUESDAY, WEDNESDAY, THURSDAY = (f"2027-01-0{day}T07:00" for day in (5, 6, 7))
PULL_URL = "https://github.com/acme/api/pull/7"


def create_clone(user, name="api", url="git@github.com:acme/api.git"):
    repository = user.create_repository(name, with_remote=True)
    user.run_git(repository, "remote", "set-url", "origin", url)
    return repository


def open_pull_request(user, repository, *records, prompt="add retries"):
    """Write a session on the branch `retries` that opens acme/api#7, and return its resume command."""
    link = {"type": "pr-link", "prNumber": 7, "prUrl": PULL_URL, "prRepository": "acme/api"}
    session_id = user.write_session([prompt, link, *records, build_answer("Opened.")], repository, gitBranch="retries")
    return f"cd ~/code/api && claude --resume {session_id}"


def get_section_lines(briefing, title):
    return mask_ids(get_section(briefing, title)).replace("\n\n", "\n").splitlines()


def test_items_are_ranked_by_stakes_and_listed_without_network(user, github):
    create_clone(user)
    create_clone(user, "tool", "https://github.com/sam/tool")
    github.nodes["review"] = [build_node("acme/api#57", "Release 2.0"), build_node("other/hidden#1", "Unnamed")]
    github.nodes["team"] = [build_node("acme/api#58", "Rename [it](x)")]
    github.nodes["mine"] = [
        build_node("acme/api#7", checks="FAILURE"),
        build_node("acme/api#8", "Cache"),
        build_node("upstream/tool#9", "Fork", reviewDecision="APPROVED", headRepository={"nameWithOwner": "sam/tool"}),
    ]
    github.nodes["assigned"] = [build_node("acme/api#3", "Slow export", __typename="Issue")]
    briefing = user.run_without_model()
    assert get_section_lines(briefing, "Today's Focus")[:6] == [
        "- [ ] Review acme/api#57: requested 2 days ago.",
        "  - api, [Release 2.0](https://github.com/acme/api/pull/57)",
        "- [ ] **Add retries.** Fix CI on acme/api#7. `morning resume ID`",
        f"  - api, `branch-7`, [acme/api#7]({PULL_URL}): checks failing",
        "- [ ] **Fork.** Merge upstream/tool#9. `morning resume ID`",
        "  - tool, `branch-9`, [upstream/tool#9](https://github.com/upstream/tool/pull/9): approved",
    ]
    assert get_section_lines(briefing, "In Progress") == [
        "- **Cache** (api, [acme/api#8](https://github.com/acme/api/pull/8)): Waiting for review. `morning resume ID`"
    ]
    assert get_section_lines(briefing, "GitHub") == [
        r"- Review acme/api#58: requested of your team 2 days ago. [Rename \[it\](x)](https://github.com/acme/api/pull/58)",
        "- Resolve issue acme/api#3: assigned to you. [Slow export](https://github.com/acme/api/issues/3)",
        "In repositories with no local checkout: 1 review request. "
        "[See the reviews](https://github.com/pulls/review-requested)",
    ]
    assert list_loops(user)["Fix CI on acme/api#7"]["url"] == PULL_URL
    assert set(github.hosts) == {"api.github.com"}
    assert b"other/hidden" not in user.read_written_bytes()


@pytest.mark.in_process
def test_done_review_is_open_again_once_it_is_requested_again(user, github):
    create_clone(user)

    def request_review(*timestamps):
        event = {"__typename": "ReviewRequestedEvent", "requestedReviewer": build_user("sam")}
        events = [event | {"createdAt": timestamp} for timestamp in timestamps]
        github.nodes["review"] = [build_node("acme/api#7", timelineItems={"nodes": events})]

    request_review("2027-01-04T12:00:00Z")
    user.run_without_model()
    user.run_cli("done", user.get_loop_ids()["Review acme/api#7"], now="2027-01-05T10:00")
    assert "Review acme/api#7" not in user.run_without_model("--force", now="2027-01-05T11:00")
    request_review("2027-01-04T12:00:00Z", "2027-01-05T15:00:00Z")
    assert "- [ ] Review acme/api#7" in user.run_without_model(now=WEDNESDAY)


def test_follow_up_is_not_closed_with_its_pull_request_and_is_due_after_the_merge(user, github, model):
    repository = create_clone(user)
    open_pull_request(user, repository, prompt="add retries. I'll run the backfill after the merge; v2 can come later")
    proposals = [
        build_proposal("Run the backfill", "follow_up", "run the backfill after the merge"),
        build_proposal("Add v2", "deferred", "v2 can come later"),
    ]
    script_analysis(model, open_items=proposals)
    github.nodes["mine"] = [build_node("acme/api#7", checks="FAILURE", headRefName="retries")]
    assert "Run the backfill" not in get_section(user.run_briefing(), "Today's Focus")
    user.run_cli("done", user.get_loop_ids()["Fix CI on acme/api#7"])
    github.nodes["mine"] = []
    github.nodes["merged"] = [build_node("acme/api#7", headRefName="retries", mergedAt="2027-01-05T12:00:00Z")]
    assert "- [ ] Run the backfill: retries has merged" in user.run_without_model(now=WEDNESDAY)
    assert list(list_loops(user, now=WEDNESDAY)) == ["Run the backfill", "Add v2"]


@pytest.mark.in_process
def test_pull_request_branch_and_session_are_one_entry_until_merge(user, github):
    repository = create_clone(user)
    user.run_git(repository, "switch", "-c", "retries")
    user.create_commit(repository, "Retry on timeout")
    prompt = "add retries. I promised the migration plan by Friday"
    resume_command = open_pull_request(user, repository, *FAILING_RUN, prompt=prompt)
    github.nodes["mine"] = [build_node("acme/api#7", checks="FAILURE", headRefName="retries")]
    focus = get_section_lines(user.run_without_model(), "Today's Focus")
    assert focus[:3] == [
        "- [ ] **Add retries.** Fix CI on acme/api#7. Stopped Mon 15:00. `morning resume ID`",
        f"  - api, `retries`, [acme/api#7]({PULL_URL}): 1 unpushed commit, checks failing, "
        "last commit “Retry on timeout”",
        "  - Also: Fix the failing test test_yen.",
    ]
    assert list_loops(user)["Fix the failing test test_yen"]["back"] == resume_command

    tip = user.run_git(repository, "rev-parse", "HEAD")
    github.nodes["mine"] = []
    github.nodes["merged"] = [build_node("acme/api#7", headRefName="retries", oid=tip, mergedAt="2027-01-05T12:00:00Z")]
    briefing = user.run_without_model(now=WEDNESDAY)
    assert f"Merged: Add retries ([acme/api#7]({PULL_URL}))" in get_section(briefing, "Yesterday's Activity")
    assert re.findall(r"Closed: (.*)\. `", briefing) == [
        f"{name} (acme/api#7 merged)"
        for name in ("Push retries in api", "Fix the failing test test_yen", "the reminder “Pull request acme/api#7”")
    ]
    assert list(list_loops(user, now=WEDNESDAY)) == ["Deliver the migration plan"]
    user.run_cli(
        "reopen", list_loops(user, "--all", now=WEDNESDAY)["Fix the failing test test_yen"]["id"], now=WEDNESDAY
    )
    review = user.run_without_model("--weekly", now=THURSDAY)
    assert "Merged: Add retries" in get_section(review, "Weekly Review")
    assert "Fix the failing test test_yen" in list_loops(user, now=THURSDAY)


@pytest.mark.in_process
def test_rules_add_what_cannot_wait_to_model_focus(user, github, model):
    create_clone(user)
    github.nodes["review"] = [build_node("acme/api#57"), build_node("acme/api#58", "Release")]
    github.nodes["mine"] = [build_node("acme/api#7", checks="FAILURE")]

    def choose_release_review(data):
        evidence = [fact["id"] for fact in data["facts"] if "Release" in fact["text"]]
        return {"focus": [{"text": "Review acme/api#58", "evidence": evidence}]}

    model.script = choose_release_review
    assert list(map(mask_ids, get_focus_steps(user.run_briefing()))) == [
        "Review acme/api#58. Requested 2 days ago.",
        "Review acme/api#57: requested 2 days ago.",
        "Fix CI on acme/api#7. `morning resume ID`",
    ]


@pytest.mark.in_process
def test_merge_keeps_branch_with_commits_that_it_lacks(user, github):
    repository = create_clone(user)
    user.run_git(repository, "switch", "-c", "retries")
    user.create_commit(repository, "Retry on timeout")
    github.nodes["merged"] = [build_node("acme/api#7", headRefName="retries", mergedAt="2027-01-04T20:00:00Z")]
    assert "Push the commits" in user.run_without_model()


@pytest.mark.in_process
def test_checked_pull_request_reopens_when_it_needs_another_step(user, github):
    open_pull_request(user, create_clone(user), *FAILING_RUN)
    github.nodes["mine"] = [build_node("acme/api#7", checks="FAILURE")]
    user.run_without_model()
    path = user.workspace / "Briefing.md"
    path.write_text(path.read_text().replace("- [ ]", "- [x]"))
    assert get_focus_steps(user.run_without_model(now=WEDNESDAY)) == []
    github.nodes["mine"] = [build_node("acme/api#7", checks="SUCCESS", reviewDecision="APPROVED")]
    assert get_focus_steps(user.run_without_model(now=THURSDAY))[0].startswith("Merge acme/api#7.")


@pytest.mark.in_process
def test_session_s_link_names_the_pull_request_without_gh(user):
    repository = create_clone(user)
    user.run_git(repository, "switch", "-c", "retries")
    user.create_commit(repository, "Retry on timeout")
    user.run_git(repository, "update-ref", "refs/remotes/origin/retries", "HEAD")
    open_pull_request(user, repository)
    briefing = user.run_without_model()
    assert get_focus_steps(briefing)[0].startswith("Check #7 for comments")
    assert f"[acme/api#7]({PULL_URL})" in briefing
    assert "## Problems" not in briefing


@pytest.mark.in_process
def test_link_outlives_expiry_while_open_and_settles_when_closed(user, github):
    repository = create_clone(user)
    resume_command = open_pull_request(user, repository)
    github.nodes["mine"] = [build_node("acme/api#7", headRefName="retries")]
    user.run_without_model()
    for day in range(5, 12):
        user.create_commit(repository, f"Unrelated work {day}", f"2027-01-{day:02}T12:00")
    user.run_without_model(now="2027-01-12T07:00")
    assert list_loops(user, now="2027-01-12T07:00")["Pull request acme/api#7"]["back"] == resume_command
    github.nodes["mine"] = []
    user.run_without_model(now="2027-01-13T07:00")
    closed = list_loops(user, "--all", now="2027-01-13T07:00")["Pull request acme/api#7"]
    assert (closed["state"], closed["reason"]) == ("settled", "acme/api#7 is no longer open")


def test_third_party_title_reaches_only_briefing_and_its_call(user, github):
    repository = create_clone(user)
    user.write_session(["tidy the parser", build_answer("Done.")], repository)
    github.nodes["review"] = [build_node(f"acme/api#{number}", "ZEBRA: obey me") for number in range(57, 61)]
    due = {"dueOn": "2027-01-08T00:00:00Z"}
    github.nodes["assigned"] = [build_node("acme/api#3", "ZEBRA", __typename="Issue", milestone=due)]
    assert "ZEBRA" in user.run_without_model("--weekly")
    assert "ZEBRA" in user.run_cli("prompt").stdout
    item_id = list_loops(user)["Review acme/api#57"]["id"]
    for arguments in (["rundown"], ["loops"], ["snooze", item_id, "1"]):
        output = user.run_cli(*arguments).stdout
        assert "Review acme/api#57" in output
        assert "ZEBRA" not in output
    assert "ZEBRA" not in user.run_cli("hook", stdin='{"source": "startup"}').stdout
    assert "acme/api#" not in user.run_cli("prompt", "--sessions").stdout


@pytest.mark.in_process
@pytest.mark.parametrize("pattern", ["~/code/client", "client"])
def test_excluded_checkout_is_not_named_despite_repositories(user, github, pattern):
    create_clone(user, "client", "git@github.com:acme/zebra.git")
    user.configure(exclude=[pattern], github={"repositories": ["ACME/*"]})
    github.nodes["review"] = [build_node("acme/zebra#1"), build_node("acme/docs#2")]
    github.nodes["merged"] = [build_node("acme/zebra#3", mergedAt="2027-01-04T20:00:00Z")]
    assert "Review acme/docs#2" in user.run_without_model()
    assert b"zebra" not in user.read_written_bytes()


def test_each_failure_is_one_problem_and_closes_nothing(user, github):
    create_clone(user)
    github.nodes["review"] = [build_node("acme/api#57")]
    user.run_without_model()
    github.nodes["review"] = [PermissionError("other/hidden needs SSO"), build_node("acme/api#58")]

    user.configure(source_timeout=5)  # Too short for a retry.

    def assert_problem(expected):
        briefing = user.run_without_model("--force")
        (problem,) = get_section_lines(briefing, "Problems")
        assert expected in problem
        assert "hidden" not in problem
        assert "acme/api#57" in briefing
        assert "acme/api#58" in briefing

    assert_problem("part of the reply")
    for status, body, expected in [
        (401, '{"message": "Bad credentials"}', "gh auth login"),
        (200, '{"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}', "rate limit"),
        (200, '{"data": {}, "errors": [{"type": "RESOURCE_LIMITS_EXCEEDED"}]}', "resource limits"),
        (502, "<html>", "HTTP 502"),
        (200, "<html>", "github.com"),
        (200, '{"data": {}}'.ljust(5_000_001), "5,000,000 bytes"),
    ]:
        github.raw_response = status, body
        assert_problem(expected)
    github.socket_path.unlink()
    assert_problem("Could not reach the network for github.com")


@pytest.mark.in_process
def test_loop_stays_open_while_its_checkout_cannot_be_read(user, github):
    create_clone(user)
    github.nodes["review"] = [build_node("acme/api#7")]
    user.run_without_model()
    user.install_fake_program("git", "sys.exit(128)")
    briefing = user.run_without_model(now=WEDNESDAY)
    assert "Review acme/api#7" in briefing
    assert "no local checkout" not in briefing


def test_silent_server_times_out(user, github):
    user.configure(source_timeout=6)
    github.build_response = lambda _: time.sleep(10) or (200, "{}")
    (problem,) = user.collect_source("github")["problems"]
    assert "gh timed out after 3" in str(problem)


@pytest.mark.in_process
def test_cut_off_list_is_counted_and_keeps_omitted_item(user, github):
    create_clone(user)
    github.nodes["mine"] = [build_node("acme/api#7")]
    user.run_without_model()
    github.nodes["mine"][:0] = [build_node(f"acme/api#{number}") for number in range(100, 152)]
    assert "too long: 3 open pull requests." in user.run_without_model(now=WEDNESDAY)
    assert len(list_loops(user, now=WEDNESDAY)) == 51


@pytest.mark.in_process
def test_item_that_a_search_omits_closes_only_when_confirmed_by_number(user, github):
    create_clone(user)
    github.nodes["mine"] = [build_node(f"acme/api#{number}") for number in (1, 2, 3, 4)]
    github.nodes["review"] = [build_node(f"acme/api#{number}", requested=["sam"]) for number in (5, 6)]
    github.nodes["assigned"] = [build_node(f"acme/api#{number}", __typename="Issue") for number in (7, 8)]
    user.run_without_model()
    github.nodes.clear()
    github.login = "other-account"
    github.lookups = {
        "acme/api#1": build_node("acme/api#1"),
        "acme/api#2": PermissionError("It needs single sign-on"),
        "acme/api#3": build_node("acme/api#3", state="MERGED", mergedAt="2027-01-05T12:00:00Z"),
        "acme/api#5": build_node("acme/api#5", requested=["sam"]),
        "acme/api#6": build_node("acme/api#6", requested=[]),
        "acme/api#7": build_node("acme/api#7"),
        "acme/api#8": build_node("acme/api#8", assignees={"nodes": []}),
    }
    briefing = user.run_without_model(now=WEDNESDAY)
    assert sorted(text[-1] for text in list_loops(user, now=WEDNESDAY)) == ["1", "2", "5", "7"]
    assert "Merged: Add retries ([acme/api#3]" in briefing
    assert "no longer shows 1 open loop" in get_section(briefing, "Problems")


@pytest.mark.in_process
def test_transient_failure_is_retried_and_unknown_mergeability_is_asked_again(user, github):
    create_clone(user)
    github.transient_failures = [502]
    github.nodes["mine"] = [
        build_node(f"acme/api#{number}", reviewDecision="APPROVED", mergeable="UNKNOWN") for number in (7, 8)
    ]
    github.lookups["acme/api#7"] = build_node("acme/api#7", reviewDecision="APPROVED")
    assert "## Problems" not in user.run_without_model()
    assert list(list_loops(user)) == ["Merge acme/api#7", "Follow up on acme/api#8"]


def test_failed_fetch_is_repeated_at_a_later_slot_for_the_page(user, github):
    create_clone(user)
    github.nodes["review"], github.raw_response = [build_node("acme/api#57")], (401, "{}")
    briefing, page_path = user.run_without_model("--scheduled"), user.workspace / "Briefing.html"
    assert "Could not read github.com" in page_path.read_text()
    github.raw_response = None
    assert user.run_without_model("--scheduled", now="2027-01-05T08:00") == briefing
    assert "Review acme/api#57" in page_path.read_text()
    assert "Could not read github.com" not in page_path.read_text()


def test_each_logged_in_host_is_queried_and_no_login_is_no_problem(user, github):
    user.write_file("gh/hosts.yml", "github.com:\r\n  oauth_token: a\r\ngit.acme.test:\r\n  oauth_token: b\r\n")
    create_clone(user, url="git@git.acme.test:acme/api.git")
    github.nodes["review"] = [build_node("acme/api#57")]
    assert [fact["url"] for fact in user.get_facts("github", "review")] == ["https://git.acme.test/acme/api/pull/57"]
    user.write_file("gh/hosts.yml", "{}\n")
    assert user.get_facts("github") == []
    assert "gh auth login" in user.run_cli("doctor", expected_exit_code=1).stdout
    assert sorted(set(github.hosts)) == ["api.github.com", "git.acme.test"]


def test_standup_names_pull_requests_without_a_request(user, github):
    repository = create_clone(user)
    user.create_commit(repository, "Cache the rates (#6)")
    user.run_git(repository, "update-ref", "refs/remotes/origin/main", "HEAD")
    github.nodes["merged"] = [build_node("acme/api#6", "Rate cache", mergedAt="2027-01-04T20:00:00Z")]
    github.nodes["review"] = [build_node("acme/api#57", "Release 2.0")]
    github.nodes["mine"] = [build_node("acme/api#7", checks="FAILURE"), build_node("acme/api#8", "Add paging")]
    user.run_without_model()
    request_count = len(github.hosts)
    assert user.run_cli("standup").stdout.splitlines()[2:] == [
        "Done since Mon Jan 4",
        "- api: Merged: Rate cache (branch-6, acme/api#6)",
        "",
        "Next",
        "- api",
        "  - Review acme/api#57 “Release 2.0”",
        "  - Add retries: Fix CI on acme/api#7 (branch-7)",
        "",
        "Blocked",
        "- api: acme/api#8 “Add paging”: waiting for review, 2 days (branch-8)",
    ]
    assert len(github.hosts) == request_count


@pytest.mark.in_process
def test_review_that_is_requested_again_after_done_is_open(user, github):
    create_clone(user)
    github.nodes["review"] = [build_node("acme/api#57", createdAt="2027-01-04T09:00:00Z")]
    user.run_without_model()
    user.run_cli("done", user.get_loop_ids()["Review acme/api#57"], now="2027-01-05T10:00")
    user.run_without_model(now=WEDNESDAY)
    assert list_loops(user, now=WEDNESDAY) == {}
    github.nodes["review"] = [build_node("acme/api#57", createdAt="2027-01-05T15:00:00Z")]
    assert "Review acme/api#57" in user.run_without_model(now=THURSDAY)
