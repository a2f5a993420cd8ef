"""Repositories as people and tools lay them out."""

import os
import shutil

import pytest
from support.transcripts import build_answer
from support.user import YESTERDAY

pytestmark = pytest.mark.in_process


def list_subjects(user):
    return sorted(fact["text"] for fact in user.collect_source("git")["facts"] if fact["kind"] == "commit")


@pytest.mark.parametrize("has_pointer_file", [True, False])
def test_bare_repository_with_worktrees_is_read_and_one_failing_status_loses_nothing_else(user, has_pointer_file):
    shutil.rmtree(user.create_repository(with_remote=True))
    project = user.home / "code/api"
    user.run_git(user.home, "clone", "--bare", user.home / "remotes/api.git", project / ".bare")
    if has_pointer_file:
        user.write_file(project / ".git", "gitdir: ./.bare\n")
    for name in ("export", "refunds"):
        user.run_git(project / ".bare", "worktree", "add", project / name)
        user.create_commit(project / name, f"Start {name}")
    user.write_file(project / "export/new.py", "", at=YESTERDAY)
    briefing = user.run_without_model()
    assert "## Problems" not in briefing
    assert "api, `export`: 1 uncommitted file" in briefing
    user.write_file(project / ".bare/worktrees/refunds/index", "not an index")
    briefing = user.run_without_model("--force")
    assert "Could not read ~/code/api/refunds" in briefing
    assert "api, `export`: 1 uncommitted file" in briefing
    assert list_subjects(user) == ["Start export", "Start refunds"]


def test_commit_in_a_submodule_is_reported_and_unpushed(user):
    shutil.rmtree(user.create_repository("library", with_remote=True))
    repository = user.create_repository(with_remote=True)
    arguments = ("-c", "protocol.file.allow=always", "submodule", "add", user.home / "remotes/library.git")
    user.run_git(repository, *arguments, "vendor/library", PATH=os.environ["PATH"])  # It is a shell script.
    user.run_without_model(now="2027-01-04T07:00")
    user.run_git(repository / "vendor/library", "switch", "--detach")
    (repository / "vendor/library/fix.py").touch()
    user.run_git(repository / "vendor/library", "add", "fix.py")
    user.run_git(repository / "vendor/library", "commit", "-m", "Patch the parser", "--date", f"{YESTERDAY}Z")
    assert "Push the detached commits in library" in user.get_loop_ids(now="2027-01-04T18:00")
    assert "**library** (1 commit)" in user.run_without_model()


def test_commits_on_a_detached_head_are_unpushed_until_a_remote_has_them(user):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "switch", "--detach")
    assert user.get_loop_ids() == {}
    user.create_commit(repository, "Stream the rows")
    assert "**Stream the rows.** Push the commits." in user.run_without_model()
    assert list(user.get_loop_ids()) == ["Push the detached commits in api"]
    user.run_git(repository, "push", "origin", "HEAD:refs/heads/export")
    assert user.get_loop_ids() == {}


@pytest.mark.parametrize("evidence", ["none", "checked out", "session"])
def test_branch_with_unrelated_history_is_work_only_if_it_is_checked_out_or_had_a_session(user, evidence):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "switch", "--orphan", "entire/checkpoints")
    user.create_commit(repository, "Checkpoint")
    if evidence != "checked out":
        user.run_git(repository, "switch", "main")
    branch = "entire/checkpoints" if evidence == "session" else "main"
    user.write_session(["publish the docs", build_answer("Done.")], repository, gitBranch=branch)
    assert ("Checkpoint" in list_subjects(user)) == bool(user.get_loop_ids()) == (evidence != "none")


def test_new_detached_worktree_does_not_hide_unpushed_detached_commits(user):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "switch", "--detach")
    user.create_commit(repository, "Stream the rows")
    user.run_git(repository, "worktree", "add", "--detach", user.home / "review", "main")
    assert list(user.get_loop_ids()) == ["Push the detached commits in api"]


def test_commit_after_a_merge_stays_unpushed_when_a_colleague_changes_its_file(user):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "switch", "-c", "export")
    user.run_git(repository, "push", "-u", "origin", "export")
    user.create_commit(repository, "Stream the rows", files={"a.py": "mine"})
    user.run_git(repository, "push", "origin", ":export")
    user.run_git(repository, "switch", "main")
    user.create_commit(repository, "Rename", "2027-01-04T20:00", "kim@example.com", {"a.py": "other"})
    user.run_git(repository, "push")
    assert list(user.get_loop_ids()) == ["Push export in api"]
