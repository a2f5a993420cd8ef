"""The git source: repository discovery, commit selection and unpushed work."""

import shutil
import subprocess

import pytest
from support.in_process import isolate_process_state
from support.parsing import get_section, get_texts
from support.user import NOW, SECRET

from morning.core.config_file import load_config
from morning.core.facts import Branch, Commit, UncommittedChanges
from morning.core.source_records import SourceRequest
from morning.core.time import compute_next_window
from morning.sources.git.source import collect_git


def get_commit_subjects(user):
    return get_texts(user.get_facts("git", "commit"))


def test_author_email_matches_case_insensitively_on_all_branches(user):
    repository = user.create_repository()
    user.configure(git={"authors": ["old+me@example.com"]})
    user.create_commit(repository, "Mine", email="SAM@Example.com")
    user.create_commit(repository, "Theirs", email="notsam@example.com")
    user.run_git(repository, "switch", "-c", "side")
    user.create_commit(repository, "Alias", email="old+me@example.com")
    user.run_git(repository, "switch", "main")
    assert get_commit_subjects(user) == ["Alias", "Mine"]


@pytest.mark.in_process
def test_recent_ancestor_of_old_branch_tip_is_collected(user):
    repository = user.create_repository()
    user.create_commit(repository, "New")
    for index in range(7):
        user.create_commit(repository, f"Ancient {index}", "2020-01-01T12:00")
    assert get_commit_subjects(user) == ["New"]


@pytest.mark.in_process
def test_new_commit_dated_before_previous_run_is_reported(user):
    repository = user.create_repository()
    user.run_without_model()
    user.run_without_model(now="2027-01-08T07:00")
    user.create_commit(repository, "From the other laptop", "2027-01-06T12:00")
    activity = get_section(user.run_without_model(now="2027-01-09T07:00"), "Yesterday's Activity")
    assert "From the other laptop" in activity
    assert "recap" not in activity


def test_unpushed_and_uncommitted_changes_are_reported_without_modifying_repository(user):
    repository = user.create_repository(with_remote=True)
    user.create_commit(repository, "One", files={"a.py": "1"})
    user.create_commit(repository, "Two")
    user.write_file(repository / "a.py", "2", at="2027-01-04T16:00")
    user.write_file(repository / ".git/index.lock", "")
    snapshot = user.snapshot_files(repository)
    briefing = user.run_without_model()
    assert "api, `main`: 1 uncommitted file (a.py), 2 unpushed commits" in briefing
    assert user.snapshot_files(repository) == snapshot


@pytest.mark.in_process
@pytest.mark.parametrize("has_upstream_edit", [False, True])
def test_stale_and_squash_merged_branches_are_not_reported_as_unpushed(user, has_upstream_edit):
    repository = user.create_repository(with_remote=True)
    padding = "\n" * 20
    user.create_commit(repository, "Base", "2026-10-01T12:00", files={"f": f"a{padding}z\n"})
    user.run_git(repository, "push")
    commit_times = {"old": "2026-11-01T12:00", "live": "2027-01-03T12:00", "merged": "2027-01-03T12:00"}
    for branch, committed_at in commit_times.items():
        user.run_git(repository, "switch", "-c", branch, "main")
        user.create_commit(repository, f"Start {branch}", committed_at, files={"f": f"draft{padding}z\n"})
        user.create_commit(repository, f"Finish {branch}", committed_at, files={"f": f"{branch}{padding}z\n"})
    user.run_git(repository, "switch", "main")
    if has_upstream_edit:
        user.create_commit(repository, "Theirs", email="other@example.com", files={"f": f"a{padding}theirs\n"})
    user.run_git(repository, "merge", "--squash", "merged")
    user.create_commit(repository, "A different title (#4)", files={})
    user.run_git(repository, "push")
    assert get_texts(user.get_facts("git", "branch")) == ["Push live in api"]


@pytest.mark.in_process
@pytest.mark.parametrize("pattern", ["~/code/secret", "~/code/sec*", "**/secret/**", "secret", "~/Code/Secret/"])
def test_excluded_project_is_omitted_from_briefing_and_prompt(user, pattern):
    repository = user.create_repository("secret")
    user.create_commit(repository, "Hidden commit")
    worktree = user.home / "elsewhere"
    user.run_git(repository, "worktree", "add", worktree)
    user.write_session(["hidden prompt"], cwd=worktree)
    assert "Hidden commit" in user.run_without_model()

    user.configure(exclude=[pattern])
    assert "hidden" not in user.run_without_model("--force").lower()
    assert "hidden" not in user.run_cli("prompt").stdout.lower()


def test_corrupt_repository_and_missing_root_are_reported_separately(user):
    user.create_commit(user.create_repository(), "Fine")
    shutil.rmtree(user.create_repository("broken") / ".git/objects")
    user.configure(git={"roots": ["~/code", "~/typo"]})
    briefing = user.run_without_model()
    assert "Fine" in briefing
    assert "Could not read ~/code/broken" in briefing
    assert "Could not read ~/typo" in briefing


@pytest.mark.in_process
def test_missing_git_user_email_is_reported(user):
    user.create_commit(user.create_repository(), "Whose?")
    user.write_file(".gitconfig", "")
    assert "user.email" in get_section(user.run_without_model(), "Problems")


@pytest.mark.in_process
def test_commit_only_on_remote_branch_is_reported_once(user):
    repository = user.create_repository(with_remote=True)
    user.create_commit(repository, "Before rewording")
    user.run_git(repository, "push")
    user.run_git(repository, "commit", "--amend", "-m", "Reworded")
    user.run_git(repository, "switch", "--detach")
    user.create_commit(repository, "From the laptop")
    user.run_git(repository, "push", "origin", "HEAD:refs/heads/laptop")
    user.run_git(repository, "switch", "main")
    assert get_commit_subjects(user) == ["From the laptop", "Reworded"]
    user.run_without_model()
    user.run_git(repository, "merge", "origin/laptop")
    user.create_commit(repository, "Later", "2027-01-05T12:00")
    assert "(1 commit)\n  - Later\n" in user.run_without_model(now="2027-01-06T07:00")


@pytest.mark.in_process
@pytest.mark.parametrize(
    ("push_options", "message"), [(["-u"], "Retries (#4)"), ([], "Retries (#4)\n\n* Add retries\n\n* Apply suggestion")]
)
def test_squash_merge_with_review_suggestion_is_not_unpushed(user, push_options, message):
    repository, reviewer = user.create_repository(with_remote=True), user.home / "reviewer"
    user.run_git(repository, "switch", "-c", "feature")
    user.create_commit(repository, "Add retries", files={"a.py": "count = 3\n"})
    user.run_git(repository, "push", *push_options, "origin", "feature")
    user.run_git(user.home, "clone", user.home / "remotes/api.git", reviewer)
    user.create_commit(reviewer, message, "2027-01-04T17:00", files={"a.py": "count = 5\n"})
    user.run_git(reviewer, "push", "origin", "main", ":feature")
    user.run_git(repository, "switch", "main")
    user.run_git(repository, "pull", "--prune")
    assert user.get_facts("git", "branch") == []
    user.run_git(repository, "switch", "feature")
    user.create_commit(repository, "After the merge", "2027-01-04T18:00", files={"a.py": "count = 4\n"})
    assert get_texts(user.get_facts("git", "branch")) == ["Push feature in api"]


@pytest.mark.in_process
@pytest.mark.parametrize("options", [["--single-branch"], ["--depth=1"], ["--depth=1", "--no-single-branch"]])
def test_pushed_branch_in_partial_clone_is_not_unpushed(user, options):
    repository, clone = user.create_repository(with_remote=True), user.home / "clones/api"
    user.configure(git={"roots": ["~/clones"]})
    user.run_git(user.home, "clone", *options, f"file://{user.home}/remotes/api.git", clone)
    user.run_git(clone, "switch", "-c", "feature")
    user.create_commit(clone, "Pushed")
    user.run_git(clone, "push", "origin", "feature")
    user.run_git(repository, "fetch")
    user.run_git(repository, "switch", "feature")
    user.create_commit(repository, "Theirs", email="kim@example.com")
    user.run_git(repository, "push")
    user.run_git(clone, "fetch", *(option for option in options if "depth" in option))
    user.run_git(clone, "switch", "main")
    user.create_commit(clone, "Not pushed")
    assert get_texts(user.get_facts("git", "branch")) == ["Push main in api"]


@pytest.mark.parametrize(("operation", "name"), [("rebase", "rebase of feature"), ("merge", "merge on feature")])
def test_stopped_operation_and_stash_are_named_until_they_end(user, operation, name):
    repository = user.create_repository()
    user.create_commit(repository, "Base", files={"a.py": "1\n"})
    user.run_git(repository, "branch", "feature")
    user.create_commit(repository, "Theirs", email="kim@example.com", files={"a.py": "2  # TODO: theirs\n"})
    user.run_git(repository, "switch", "feature")
    user.create_commit(repository, "Mine", files={"a.py": "3\n"})
    user.write_file(repository / "a.py", "4\n")
    user.run_git(repository, "stash", "push", "-m", f"try {SECRET}")
    with pytest.raises(subprocess.CalledProcessError):
        user.run_git(repository, operation, "main")
    briefing = user.run_without_model()
    assert f"Finish the {name} in api, stopped on a conflict in a.py" in briefing
    assert "Apply or drop the stash “On feature: try" in briefing
    assert len(user.get_loop_ids()) == 2
    assert [fact["branch"] for fact in user.get_facts("git", "suspended") if "branch" in fact] == ["feature"]
    assert SECRET.encode() not in user.read_written_bytes()
    user.run_git(repository, operation, "--abort")
    user.run_git(repository, "stash", "drop")
    assert user.get_loop_ids() == {}


@pytest.mark.in_process
def test_commits_behind_skewed_dates_are_collected(user):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "switch", "-c", "side")
    for subject in ("First", "Second"):
        user.create_commit(repository, subject)
        user.create_commit(repository, "Skewed", "2020-01-01T12:00")
    user.run_git(repository, "switch", "main")
    skewed_dates = {"GIT_AUTHOR_DATE": "2027-01-04T12:00Z", "GIT_COMMITTER_DATE": "2020-01-01T12:00Z"}
    user.run_git(repository, "commit", "--allow-empty", "-m", "Third", **skewed_dates)
    facts = user.get_facts("git")
    assert get_texts(facts) == ["First", "Push main in api", "Push side in api", "Second", "Third"]


def test_branch_facts_give_the_state_of_each_current_branch(user):
    repository, worktree = user.create_repository(with_remote=True), user.home / "code/api-tree"
    long_ago = {"GIT_COMMITTER_DATE": "2026-07-01T12:00Z"}
    user.run_git(repository, "branch", "forgotten", **long_ago)
    user.run_git(repository, "worktree", "add", "-b", "fresh", worktree, **long_ago)
    for name in ("laptop", "merged", "live"):
        user.run_git(repository, "switch", "-c", name, "main")
        user.create_commit(repository, f"Start {name}")
        user.run_git(repository, "push", "origin", name)
    user.create_commit(repository, "Theirs", email="kim@example.com")
    user.create_commit(repository, "Finish live", "2027-01-04T16:00")
    user.run_git(repository, "switch", "main")
    merge_dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2027-01-04T17:00Z")
    user.run_git(
        repository, "merge", "--no-ff", "merged", "-m", "Merge pull request #7 from acme/merged", **merge_dates
    )
    user.run_git(repository, "push")
    user.run_git(repository, "branch", "-D", "laptop", "merged")
    user.write_file(worktree / "new.py", "")

    now = user.parse_time(NOW)
    window = compute_next_window(None, now)
    with isolate_process_state(user.env):  # No command prints a `Branch`.
        request = SourceRequest(config=load_config(), now=now, window=window, history_start=window.start)
        facts = collect_git(request).facts
    branches = {fact.branch: fact for fact in facts if isinstance(fact, Branch)}
    assert {
        name: (fact.status, fact.worktree, fact.commit_count, fact.unpushed_count, fact.last_commit_subject)
        for name, fact in branches.items()
    } == {
        "main": ("shared", str(repository), 0, 0, ""),
        "fresh": ("new", str(worktree), 0, 0, ""),
        "laptop": ("unmerged", "", 1, 0, "Start laptop"),
        "live": ("unmerged", "", 2, 1, "Finish live"),
        "merged": ("merged", "", 1, 0, "Start merged"),
    }
    assert [name for name, fact in branches.items() if fact.is_default] == ["main"]
    merged_at = user.parse_time("2027-01-04T17:00").timestamp()
    assert (branches["merged"].merged_at, branches["merged"].pull_request_number) == (merged_at, 7)
    commits = {fact.text: (fact.branch, fact.is_merge) for fact in facts if isinstance(fact, Commit)}
    assert commits["Start merged"] == ("merged", False)
    assert commits["Merge pull request #7 from acme/merged"] == ("", True)
    assert [fact.branch for fact in facts if isinstance(fact, UncommittedChanges)] == ["fresh"]


def test_unchanged_refs_cost_only_a_status_and_loops_loses_no_commit(user):
    repository = user.create_repository(with_remote=True)
    user.create_commit(repository, "First")
    user.run_without_model()
    user.create_commit(repository, "Seen by loops", "2027-01-05T08:00")
    assert "Push main in api" in user.get_loop_ids(now="2027-01-05T09:00")
    assert "(1 commit)\n  - Seen by loops" in user.run_without_model(now="2027-01-06T07:00")

    user.install_fake_program("git", f"os.execv({shutil.which('git')!r}, ['git', *sys.argv[1:]])")
    user.write_file(repository / "new.txt", "")
    briefing = user.run_without_model(now="2027-01-07T07:00")
    assert "1 uncommitted file (new.txt), 2 unpushed commits" in briefing
    assert ["status" in call for call in user.get_program_calls("git") if call != ["version"]] == [True]
