"""Where a workstream stands, for each way in which a session, a branch or a checkout can be left."""

import json
import os
import re
import shutil
import time

import pytest
from support.github_api import build_node
from support.loops import FAILING_RUN, list_loops
from support.parsing import get_section
from support.transcripts import (
    build_answer,
    build_interruption,
    build_prompt,
    build_shell_command,
    build_todos,
    build_tool_call,
    build_tool_result,
)

pytestmark = pytest.mark.in_process

MORNING, EVENING, WEDNESDAY = "2027-01-04T10:00", "2027-01-04T18:00", "2027-01-06T07:00"
COMMIT = build_shell_command("git commit", "[main 1234567] Stream the export rows")
FINAL_ANSWER = {"type": "assistant", "message": build_answer("Committed.")["message"] | {"stop_reason": "end_turn"}}
FAILING_SESSION = ["fix the yen rounding", *FAILING_RUN, build_answer("Stopped.")]
TEST_LOOP = "Fix the failing test test_yen"
FINISHED = "Nothing was left open"


@pytest.fixture
def repository(user):
    return user.create_repository(with_remote=True)


def run_focus(user, **options):
    """Return the entries of `focus`, and the text of Today's Focus."""
    focus = json.loads(user.run_cli("run", "--no-model", "--json", **options).stdout)["focus"]
    return focus, get_section(user.read_briefing(), "Today's Focus")


def create_branch(user, repository, name, at=MORNING):
    user.run_git(repository, "switch", "-c", name, "main")
    user.create_commit(repository, f"Start {name}", at)


def set_times(records, at):
    return [(build_prompt(record) if isinstance(record, str) else record) | {"at": at} for record in records]


def test_ten_pushed_branches_are_ten_workstreams_without_a_forge(user, repository):
    for index in range(10):
        create_branch(user, repository, f"topic-{index}-work", f"2027-01-04T1{index}:00")
    user.run_git(repository, "push", "--all")
    focus, _ = run_focus(user)
    in_progress = get_section(user.read_briefing(), "In Progress")
    assert [entry["branch"] for entry in focus] == ["topic-9-work", "topic-8-work", "topic-7-work"]
    assert (
        len(set(re.findall(r"morning resume (\w+)", in_progress))) + int(re.search(r"(\d+) more", in_progress)[1]) == 7
    )


@pytest.mark.parametrize("is_checked_out", [True, False])
def test_squashed_branch_is_finished_after_its_remote_branch_is_pruned(user, repository, is_checked_out):
    create_branch(user, repository, "csv-export")
    user.create_commit(repository, "Stream the rows", "2027-01-04T11:00")
    user.run_git(repository, "push", "-u", "origin", "csv-export")
    user.write_session(["add the csv export", build_answer("Pushed.")], repository, gitBranch="csv-export")
    assert FINISHED not in run_focus(user)[1]
    user.run_git(repository, "switch", "main")
    user.run_git(repository, "merge", "--squash", "csv-export")
    user.create_commit(repository, "Add the export (#7)", EVENING, files={})
    user.run_git(repository, "push", "origin", "main", ":csv-export")
    user.run_git(repository, "switch", "csv-export" if is_checked_out else "main")
    assert FINISHED in run_focus(user, now=WEDNESDAY)[1]
    assert "Push" not in user.read_briefing()
    assert list_loops(user, now=WEDNESDAY) == {}


PUSH_CALL = build_tool_call("Bash", "call-2", command="git push")


@pytest.mark.parametrize(
    ("records", "is_blocked"),
    [
        pytest.param(["migrate the orders table", PUSH_CALL], True, id="only-call"),
        pytest.param(["why does the deploy fail?", PUSH_CALL], True, id="question"),
        pytest.param(["ship the export", *COMMIT, PUSH_CALL], True, id="after-commit"),
        pytest.param(
            ["ship the export", build_tool_call("Read"), PUSH_CALL, build_tool_result("")], True, id="parallel"
        ),
        pytest.param(["ship the export", PUSH_CALL, build_tool_result("", "call-2")], False, id="has-result"),
        pytest.param(["ship the export", PUSH_CALL, "list the open orders"], False, id="later-prompt"),
    ],
)
def test_tool_call_without_result_overnight_needs_the_user(user, repository, records, is_blocked):
    user.write_session(records, repository, gitBranch="main")
    assert ("waits for you" in run_focus(user)[1]) == is_blocked


def test_unticked_task_list_is_no_loop(user, repository):
    todos = build_todos(**{f"Write_part_{index}": "pending" for index in range(6)})
    records = ["build the csv export", todos, build_tool_result("ok"), build_answer("All work is complete.")]
    user.write_session(records, repository, gitBranch="main")
    assert FINISHED in run_focus(user)[1]
    assert "Write part" not in user.read_briefing()
    assert list_loops(user) == {}


@pytest.mark.parametrize(
    ("records", "is_finished"),
    [
        pytest.param([*COMMIT, build_answer("Committed.")], True, id="same-turn"),
        pytest.param([*COMMIT, build_answer("Committed."), "ok thanks"], True, id="previous-turn"),
        pytest.param([*COMMIT, "did you commit the export?", build_answer("Committed.")], True, id="question"),
        pytest.param([*COMMIT, "commit the export changes", FINAL_ANSWER], True, id="during-stop-hook"),
        pytest.param([*COMMIT, build_answer("Committed."), "add the pagination test"], False, id="new-request"),
        pytest.param([*COMMIT, build_answer("Committed. Shall I add paging?"), "yes"], False, id="accepted-offer"),
    ],
)
def test_interruption_after_a_commit_leaves_only_a_new_request(user, repository, records, is_finished):
    user.write_session(["stream the export rows", *records, build_interruption()], repository, gitBranch="main")
    assert (FINISHED in run_focus(user)[1]) == is_finished
    assert bool(list_loops(user)) != is_finished


@pytest.mark.parametrize(
    ("committed_at", "is_dirty", "is_finished"),
    [("2027-01-04T14:59", False, True), ("2027-01-04T14:59", True, False), ("2027-01-04T09:00", False, False)],
)
def test_interrupted_turn_is_finished_if_only_git_shows_its_commit(
    user, repository, committed_at, is_dirty, is_finished
):
    user.create_commit(repository, "Stream the rows", committed_at)
    user.run_git(repository, "push")
    if is_dirty:
        user.write_file(repository / "export.py", "rows", at=MORNING)
    records = [build_prompt("stream the export rows", at=MORNING), build_answer("Committed."), build_interruption()]
    user.write_session(records, repository, gitBranch="main")
    assert (FINISHED in run_focus(user)[1]) == is_finished


@pytest.mark.parametrize(("newer_branch_count", "section"), [(0, "Today's Focus"), (3, "In Progress")])
def test_loop_and_uncommitted_files_are_both_shown(user, repository, newer_branch_count, section):
    for index in range(newer_branch_count):
        create_branch(user, repository, f"topic-{index}-work", EVENING)
    create_branch(user, repository, "yen-rounding")
    user.write_session(FAILING_SESSION, repository, gitBranch="yen-rounding")
    user.write_file(repository / "fx.py", "rate", at=MORNING)
    text = get_section(user.run_without_model(), section)
    assert "test_yen" in text
    assert "1 uncommitted file" in text


@pytest.mark.parametrize(
    ("prompt", "ending", "branch"),
    [
        ("Implement the following plan:\n# Add refunds", build_answer("Done."), "main"),
        ("Implement the following plan:\n# Add refunds", build_answer("Done."), "add-refunds"),
        ("build what we planned for refunds", build_answer("Done."), "main"),
        ("build what we planned for refunds", build_interruption(), "main"),
    ],
)
def test_session_that_implemented_a_plan_is_where_the_work_stopped(user, repository, prompt, ending, branch):
    discussion = [*(f"consider refund case {index}", build_answer("Noted.")) for index in range(20)]
    plan = build_tool_call("ExitPlanMode", plan="# Add refunds")
    user.write_session([*discussion, plan], repository, gitBranch="main")
    assert "Approve or change the plan" in run_focus(user)[1]
    user.run_git(repository, "switch", "-C", branch)
    edit = [build_tool_call("Edit", file_path=f"{repository}/refunds.py"), build_tool_result("ok")]
    later_id = user.write_session([prompt, *edit, ending], repository, "2027-01-05T10:00", gitBranch=branch)
    focus, text = run_focus(user, now=WEDNESDAY)
    assert focus[0]["session_id"] == later_id
    assert "Approve or change the plan" not in re.sub(r"Closed: .*", "", text) + get_section(
        user.read_briefing(), "In Progress"
    )


@pytest.mark.parametrize("has_earlier_run", [False, True])
@pytest.mark.parametrize("stop_records", [[], [build_interruption()]], ids=["backgrounded", "interrupted"])
def test_copy_that_finishes_a_turn_replaces_its_session(user, repository, has_earlier_run, stop_records):
    promise = [build_prompt("remind me on Friday to call Ana", uuid="u1"), build_answer("Noted.")]
    edit = [build_tool_call("Edit", file_path=f"{repository}/export.py"), build_tool_result("ok")]
    shared = set_times([*promise, build_prompt("stream the export rows", uuid="u2"), *edit], MORNING)
    user.write_session([*shared, *stop_records], repository, MORNING, gitBranch="main")
    if has_earlier_run:
        user.run_without_model()
        assert "Stream the export rows" in list_loops(user)
    copy_id = user.write_session([*shared, build_answer("Done.")], repository, "2027-01-05T10:00", gitBranch="main")
    focus, text = run_focus(user, now=WEDNESDAY)
    assert FINISHED in text
    assert {entry["session_id"] for entry in focus} == {copy_id}
    [loop] = list_loops(user, now=WEDNESDAY).values()
    assert (loop["text"], loop["back"].split()[-1]) == ("Call Ana", copy_id)


@pytest.mark.parametrize(
    ("fields", "is_closed"),
    [
        pytest.param({}, True, id="passing"),
        pytest.param({"isDraft": True}, True, id="draft"),
        pytest.param({"checks": None}, False, id="no-checks"),
        pytest.param({"checks": "PENDING"}, False, id="pending"),
        pytest.param({"committed_at": f"{MORNING}:00Z"}, False, id="earlier-commit"),
        pytest.param({"headRefName": "other"}, False, id="other-branch"),
    ],
)
def test_failing_test_closes_when_checks_pass_on_a_later_commit(user, repository, github, fields, is_closed):
    user.run_git(repository, "remote", "set-url", "origin", "git@github.com:acme/api.git")
    create_branch(user, repository, "yen")
    user.write_session(FAILING_SESSION, repository, gitBranch="yen")
    user.run_without_model()
    defaults = {"checks": "SUCCESS", "committed_at": f"{EVENING}:00Z", "headRefName": "yen"}
    github.nodes["mine"] = [build_node("acme/api#7", **defaults | fields)]
    briefing = user.run_without_model(now=WEDNESDAY)
    assert ("the checks of acme/api#7 passed on a later commit" in briefing) == is_closed
    assert (TEST_LOOP not in list_loops(user, now=WEDNESDAY)) == is_closed


def test_analysis_gets_commits_and_merges_of_each_branch_without_updates_from_main(user, repository, model):
    def merge_branch(name, subject, at, *options):
        user.run_git(repository, "merge", "--no-ff", "--no-commit", *options, name)
        user.create_commit(repository, subject, at, files={})

    user.write_session(["plan the day's work", build_answer("Planned.")], repository, "2027-01-04T08:00")
    for hour, name in enumerate(("export", "refunds", "retries"), 10):
        user.run_git(repository, "branch", name, "main")
        for index in range(4):
            at = f"2027-01-04T{hour}:{index}"
            user.run_git(repository, "switch", "main")
            user.create_commit(repository, "Work of a colleague", f"{at}0", email="kim@example.com")
            user.run_git(repository, "switch", name)
            for minute in range(1, 5):
                user.create_commit(repository, f"Change {name} {index} {minute}", f"{at}{minute}")
            merge_branch("main", "Merge branch 'main'", f"{at}5")
    user.run_git(repository, "switch", "main")
    merge_branch("export", "Merge pull request #7 from sam/export", EVENING)
    user.run_git(repository, "branch", "-d", "export")
    user.run_git(repository, "merge", "--squash", "refunds")
    user.create_commit(repository, "Add refunds (#8)", "2027-01-04T19:00", email="kim@example.com", files={})
    user.run_briefing()
    commits = [(commit["branch"], commit["text"]) for commit in model.get_request_data("loops")[0]["commits"]]
    assert all(text.startswith(f"Change {branch}") for branch, text in commits[:48])
    assert commits[48:] == [("export", "Merge pull request #7 from sam/export"), ("refunds", "Merged refunds")]


def backdate_repository(repository):
    month_ago = min(time.time(), 1_799_000_000) - 30 * 86400
    for path in (repository / ".git", *(repository / ".git").rglob("*")):
        os.utime(path, (month_ago, month_ago))


@pytest.mark.parametrize("history", ["no commit", "inactive", "active"])
def test_branch_without_recent_commits_keeps_its_session_and_changes_together(user, history):
    repository = user.create_repository(with_remote=history != "no commit")
    user.run_git(repository, "switch", "-c", "csv-export")
    if history != "no commit":
        user.create_commit(repository, "Start the export", "2026-07-01T12:00")
    if history == "inactive":
        backdate_repository(repository)
    session_id = user.write_session(
        ["finish the csv export", build_answer("Edited.")], repository, gitBranch="csv-export"
    )
    user.write_file(repository / "export.py", "rows", at=MORNING)
    focus, text = run_focus(user)
    assert [(entry["branch"], entry["session_id"]) for entry in focus] == [("csv-export", session_id)]
    assert "1 uncommitted file" in text
    assert "deleted" not in text


def test_changes_in_an_inactive_repository_are_shown_without_a_session(user, repository):
    user.run_git(repository, "switch", "-c", "csv-export")
    backdate_repository(repository)
    user.write_file(repository / "export.py", "rows", at=MORNING)
    assert "`csv-export`: 1 uncommitted file (export.py)\n" in run_focus(user)[1] + "\n"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_old_branch_is_called_deleted_only_if_it_is(user, repository, is_deleted):
    user.run_git(repository, "branch", "csv-export", GIT_COMMITTER_DATE="2026-07-01T12:00")
    user.write_session(FAILING_SESSION, repository, gitBranch="csv-export")
    if is_deleted:
        user.run_git(repository, "branch", "-D", "csv-export")
    assert ("branch deleted" in run_focus(user)[1]) == is_deleted


@pytest.mark.parametrize(("has_commits", "expected_branch"), [(True, "HEAD"), (False, "main")])
def test_session_on_head_shares_a_workstream_with_its_checkout(user, has_commits, expected_branch):
    repository = user.create_repository(with_remote=has_commits)
    if has_commits:
        user.run_git(repository, "switch", "--detach")
        user.create_commit(repository, "Try a streaming parser")
    session_id = user.write_session(FAILING_SESSION, repository, gitBranch="HEAD")
    user.write_file(repository / "fx.py", "rate", at=EVENING)
    focus, text = run_focus(user)
    assert [(entry["branch"], entry["session_id"]) for entry in focus] == [(expected_branch, session_id)]
    assert "1 uncommitted file" in text
    assert len(re.findall(r"(?m)^- ", get_section(user.read_briefing(), "Yesterday's Activity"))) == 1


def get_loop_projects(user, now):
    loops = json.loads(user.run_cli("loops", "--json", now=now).stdout)
    return {loop["id"]: loop["project"] for loop in loops}


def rename_directory(directory, name):
    return directory.rename(directory.parent / name)


@pytest.mark.parametrize("variant", ["under a root", "no root", "no history", "symlink left"])
def test_renamed_project_keeps_its_loops_ids_and_marks(user, repository, variant):
    user.configure(**{"no root": {"git": {"roots": []}}, "no history": {"history": {"days": 0}}}.get(variant, {}))
    create_branch(user, repository, "csv-export")
    create_branch(user, repository, "yen-rounding")
    user.write_file(repository / "draft.py", "rate")
    user.run_git(repository, "stash", "-u", GIT_COMMITTER_DATE=MORNING)
    user.write_file(repository / "TODO.md", "- [ ] Document the rates\n", at=MORNING)
    user.write_session(["remind me to call Ana", *FAILING_SESSION], repository, gitBranch="yen-rounding")
    user.run_cli("add", "Renew the certificate", cwd=repository)
    ids_by_branch = {entry["branch"]: entry["id"] for entry in run_focus(user)[0]}
    user.run_cli("snooze", ids_by_branch["csv-export"], "friday")
    user.run_cli("done", user.get_loop_ids()["Push csv-export in api"])
    loop_ids = get_loop_projects(user, "2027-01-05T08:00").keys()
    assert len(loop_ids) == 6

    for name, now in (("billing", WEDNESDAY), ("ledger", "2027-01-07T07:00")):
        previous, repository = repository, rename_directory(repository, name)
        if variant == "symlink left":
            previous.symlink_to(repository)
        assert get_loop_projects(user, now) == dict.fromkeys(loop_ids, name)
        user.write_session(FAILING_SESSION, repository, now, gitBranch="yen-rounding")
        focus, _ = run_focus(user, now=now)
        assert [(entry["id"], entry["project"]) for entry in focus if entry["branch"]] == [
            (ids_by_branch["yen-rounding"], name)
        ]
        assert ids_by_branch["csv-export"] not in user.read_briefing()
        assert get_loop_projects(user, now) == dict.fromkeys(loop_ids, name)


def test_repository_that_replaces_a_deleted_one_under_a_similar_name_is_another_project(user, repository):
    user.write_session(FAILING_SESSION, repository, gitBranch="main")
    user.run_without_model()
    shutil.rmtree(repository)
    user.create_repository("api-v2", with_remote=True)
    assert list_loops(user, now=WEDNESDAY)[TEST_LOOP]["project"] == "api"


@pytest.mark.parametrize(("committed_at", "expected_project"), [("2027-01-04T15:00", "billing"), (MORNING, "api")])
def test_first_run_after_a_rename_finds_the_project_by_a_session_commit(
    user, repository, committed_at, expected_project
):
    user.create_commit(repository, "Stream the export rows", committed_at)
    user.write_session(["remind me to call Ana", *COMMIT], repository, gitBranch="main")
    user.write_session(FAILING_SESSION, repository, EVENING, gitBranch="main")
    rename_directory(repository, "billing")
    loops = list_loops(user)
    assert [loops[text]["project"] for text in ("Call Ana", TEST_LOOP)] == [expected_project] * 2


@pytest.mark.parametrize("evidence", ["earlier run", "commit"])
def test_session_of_a_removed_worktree_stays_with_its_project_after_its_branch_is_deleted(user, repository, evidence):
    worktree = user.home / "elsewhere/hotfix"
    user.run_git(repository, "worktree", "add", "-b", "hotfix", worktree)
    if evidence == "commit":
        user.create_commit(worktree, "Stream the export rows")
        user.run_git(repository, "merge", "hotfix")
    else:
        user.run_without_model(now="2027-01-04T07:00")
    user.write_session(["remind me to call Ana", *COMMIT], worktree, gitBranch="hotfix")
    user.run_git(repository, "worktree", "remove", worktree)
    user.run_git(repository, "branch", "-D", "hotfix")
    loop = list_loops(user)["Call Ana"]
    assert (loop["project"], loop["back"].split()[1]) == ("api", "~/code/api")


@pytest.mark.parametrize("worktree_name", ["elsewhere/hotfix", "code/api/.claude/worktrees/hotfix"])
def test_worktree_session_follows_its_renamed_repository(user, repository, worktree_name):
    user.write_file(repository / ".git/info/exclude", ".claude/worktrees\n")
    user.run_git(repository, "worktree", "add", "-b", "hotfix", user.home / worktree_name)
    user.write_session(FAILING_SESSION, user.home / worktree_name, gitBranch="hotfix")
    [entry], _ = run_focus(user)
    rename_directory(repository, "billing")
    [later_entry], _ = run_focus(user, now=WEDNESDAY)
    assert later_entry == entry | {"project": "billing"}


@pytest.mark.parametrize("removal", ["forget", "exclude", None])
def test_rename_does_not_expose_a_forgotten_or_newly_excluded_project(user, repository, model, removal):
    user.write_session(FAILING_SESSION, repository, gitBranch="main")
    user.run_without_model()
    if removal == "forget":
        user.run_cli("forget", "--project", "api", "--yes")
    elif removal == "exclude":
        user.configure(exclude=["~/code/billing"])
    rename_directory(repository, "billing")
    for now in (WEDNESDAY, "2027-01-07T07:00"):
        assert ("yen" in (user.run_briefing(now=now) + model.dump_requests())) == (removal is None)
