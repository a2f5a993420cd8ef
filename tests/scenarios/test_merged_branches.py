"""Branch states and merge detection against real git repositories."""

import shutil

import pytest

from morning.core.checkout import find_checkout_at
from morning.core.project import BranchQuery
from morning.sources.git.branch_graph import BranchGraph
from morning.sources.git.branches import find_branch_states
from morning.sources.git.history import read_history
from morning.sources.git.merged_branches import find_merged_branches

START = 1_700_000_000
HOUR = 3600
SUBJECTS = ("Add the refund endpoint", "Validate refund amounts")
METHODS = ["merge", "fast-forward", "rebase", "squash"]


class Scenario:
    """A clone and its remote, with a simulated clock that each commit advances."""

    def __init__(self, user, has_simulated_reflog):
        self.user, self.has_simulated_reflog, self.now = user, has_simulated_reflog, START
        self.remote, self.local = user.create_repository("remote"), user.home / "local"
        self.commit_line(self.remote, "Initial commit", 0)
        self.run_git(user.home, "clone", self.remote, self.local)

    def run_git(self, directory, *arguments):
        self.now += HOUR
        creates_commit = arguments[0] in ("commit", "cherry-pick", "rebase") or "--no-ff" in arguments
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{self.now} +0000")
        return self.user.run_git(
            directory, *arguments, **(dates if creates_commit or self.has_simulated_reflog else {})
        )

    def commit_line(self, directory, subject, line_index):
        path = directory / "shared.txt"
        lines = path.read_text().splitlines() if path.exists() else [f"line {index}" for index in range(50)]
        lines[line_index] = f"{subject} {self.now}"
        path.write_text("\n".join(lines) + "\n")
        self.run_git(directory, "add", "shared.txt")
        self.run_git(directory, "commit", "-m", subject)

    def create_branch(self, subjects=SUBJECTS, *, in_worktree=False):
        directory = self.user.home / "worktree" if in_worktree else self.local
        arguments = ("worktree", "add", directory, "-b") if in_worktree else ("switch", "-c")
        self.run_git(self.local, *arguments, "feature")
        for index, subject in enumerate(subjects, 1):
            self.commit_line(directory, subject, 10 * index)
        self.run_git(self.local, "switch", "main")

    def merge_branch(self, method, directory=None, revision="feature", message="Refunds"):
        directory = directory or self.local
        if directory == self.remote:
            self.run_git(self.local, "push", "origin", "feature")
        if method == "fast-forward":
            self.run_git(directory, "merge", "--ff-only", revision)
            return
        self.commit_line(directory, "Edit the same file", 40)
        if method == "merge":
            self.run_git(directory, "merge", "--no-ff", "--no-edit", revision)
        elif method == "rebase":
            self.run_git(directory, "cherry-pick", f"main..{revision}")
        else:
            self.run_git(directory, "merge", "--squash", revision)
            self.run_git(directory, "commit", *(("-m", message) if message else ("--no-edit",)))

    def delete_branch(self):
        if (worktree := self.user.home / "worktree").exists():
            self.run_git(self.local, "worktree", "remove", worktree)
        self.run_git(self.local, "branch", "-D", "feature")

    def read_graph(self):
        checkout = find_checkout_at(self.local)
        return BranchGraph(checkout, read_history(checkout, START))

    def get_state(self, name="feature"):
        (state,) = find_branch_states(self.read_graph(), [name])
        return state

    def build_query(self, **fields):
        return BranchQuery(str(self.local), "feature", self.now + 1, **fields)


@pytest.fixture
def scenario(user, request):
    return Scenario(user, has_simulated_reflog=getattr(request, "param", True))


def is_merged(query):
    return find_merged_branches([query]) == [query]


def assert_next_merge_is_detected(scenario):
    """The control for a branch that is not reported: in the same repository, a complete merge is."""
    scenario.create_branch(["Add the control"])
    query = scenario.build_query()
    scenario.merge_branch("fast-forward")
    assert is_merged(query)


@pytest.mark.parametrize("scenario", [True, False], ids=["simulated_reflog", "real_reflog"], indirect=True)
@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_merge_is_detected_before_and_after_branch_deletion(scenario, method, is_remote):
    scenario.create_branch()
    query = scenario.build_query()
    assert not is_merged(query)
    scenario.merge_branch(method, scenario.remote if is_remote else scenario.local)
    scenario.run_git(scenario.local, "fetch")
    assert is_merged(query)
    scenario.delete_branch()
    if is_remote:
        scenario.run_git(scenario.remote, "branch", "-D", "feature")
        scenario.run_git(scenario.local, "pull", "--prune")
    assert is_merged(query) == (method != "squash")  # Its message has neither the subjects nor a number.


@pytest.mark.parametrize(
    ("method", "message", "fields", "expected"),
    [
        ("merge", "", {}, True),
        ("merge", "", {"commit_subjects": (*SUBJECTS, "Document refunds")}, False),
        ("fast-forward", "", {}, False),
        ("fast-forward", "", {"commit_subjects": SUBJECTS}, True),
        ("rebase", "", {"commit_subjects": SUBJECTS}, True),
        ("squash", "", {"commit_subjects": SUBJECTS}, True),
        ("squash", "Refunds (#418)", {"pull_request_number": 418}, True),
        ("squash", "Refunds (#4180)", {"pull_request_number": 418}, False),
        ("squash", "Prepare for #418", {"pull_request_number": 418}, False),
        ("squash", "Fix tests", {"commit_subjects": ("Fix tests",)}, False),
        ("squash", f"{SUBJECTS[0]} (#418)", {"pull_request_number": 418, "commit_subjects": SUBJECTS}, False),
    ],
)
def test_branch_of_removed_worktree_is_identified_by_messages(scenario, method, message, fields, expected):
    scenario.create_branch(in_worktree=True)
    query = scenario.build_query(**fields)
    scenario.merge_branch(method, message=message)
    scenario.delete_branch()
    assert is_merged(query) == expected


@pytest.mark.parametrize("method", METHODS)
def test_partial_merge_is_not_reported(scenario, method):
    scenario.create_branch()
    query = scenario.build_query(pull_request_number=418)
    scenario.merge_branch(method, revision="feature~", message=f"{SUBJECTS[0]} (#418)")
    assert not is_merged(query)
    scenario.delete_branch()
    assert not is_merged(query)
    assert_next_merge_is_detected(scenario)


@pytest.mark.parametrize("method", METHODS)
def test_earlier_merge_is_not_reported_when_fetched_later(scenario, method):
    scenario.create_branch()
    scenario.merge_branch(method, scenario.remote)
    scenario.commit_line(scenario.remote, "Before the session", 45)
    query = scenario.build_query(commit_subjects=SUBJECTS)
    scenario.commit_line(scenario.remote, "After the session", 45)
    scenario.run_git(scenario.local, "pull")
    assert not is_merged(query)
    scenario.delete_branch()
    assert not is_merged(query)
    assert_next_merge_is_detected(scenario)


@pytest.mark.parametrize("in_worktree", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_reused_branch_name_is_not_reported(scenario, method, in_worktree):
    scenario.create_branch(in_worktree=in_worktree)
    query = scenario.build_query()
    scenario.delete_branch()
    scenario.create_branch(["Unrelated work"])
    scenario.merge_branch(method)
    assert not is_merged(query)
    scenario.delete_branch()
    assert not is_merged(query)
    assert_next_merge_is_detected(scenario)


@pytest.mark.parametrize("subjects", [(), SUBJECTS], ids=["fresh", "unmerged"])
@pytest.mark.parametrize("update", ["merge --no-edit", "merge --no-ff --no-edit", "rebase", "reset --hard"])
def test_branch_updated_from_default_branch_is_not_reported(scenario, subjects, update):
    scenario.create_branch(subjects)
    query = scenario.build_query()
    scenario.commit_line(scenario.local, "Unrelated work", 40)
    scenario.run_git(scenario.local, "switch", "feature")
    scenario.run_git(scenario.local, *update.split(), "main")
    scenario.run_git(scenario.local, "switch", "main")
    scenario.commit_line(scenario.local, "More unrelated work", 45)
    assert not is_merged(query)
    scenario.delete_branch()
    assert not is_merged(query)
    assert_next_merge_is_detected(scenario)


def test_branch_rebased_from_default_branch_then_fast_forwarded_is_detected(scenario):
    scenario.create_branch()
    query = scenario.build_query()
    scenario.commit_line(scenario.local, "Unrelated work", 40)
    scenario.run_git(scenario.local, "rebase", "main", "feature")
    scenario.run_git(scenario.local, "switch", "main")
    scenario.merge_branch("fast-forward")
    assert is_merged(query)
    scenario.delete_branch()
    assert is_merged(query)


@pytest.mark.parametrize("method", METHODS)
def test_fresh_branch_is_not_reported_when_its_parent_branch_merges(scenario, method):
    scenario.create_branch()
    scenario.run_git(scenario.local, "branch", "child", "feature")
    query = BranchQuery(str(scenario.local), "child", scenario.now + 1)
    assert [scenario.get_state(name).status for name in ("feature", "child")] == ["unmerged", "new"]
    parent_query = scenario.build_query()
    scenario.merge_branch(method)
    assert is_merged(parent_query)
    assert not is_merged(query)
    scenario.delete_branch()
    assert scenario.get_state("child").status == "new"


@pytest.mark.parametrize("is_pruned", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_state_follows_a_branch_through_its_merge_and_a_later_commit(scenario, method, is_pruned):
    scenario.create_branch()
    state = scenario.get_state()
    assert (state.status, len(state.commits), len(state.unpushed_commits)) == ("unmerged", 2, 2)
    before_merge = scenario.now
    scenario.merge_branch(method, scenario.remote, message="Refunds (#418)")
    if is_pruned:
        scenario.run_git(scenario.remote, "branch", "-D", "feature")
    scenario.run_git(scenario.local, "pull", "--prune")
    state = scenario.get_state()
    assert (state.status, len(state.commits), state.unpushed_commits) == ("merged", 2, [])
    assert before_merge < state.merged_at <= scenario.now
    assert state.pull_request_number == (418 if method == "squash" else 0)
    graph = scenario.read_graph()
    assert list(map(graph.get_commit_branch, state.commits)) == ["feature", "feature"]
    scenario.run_git(scenario.local, "switch", "feature")
    scenario.run_git(scenario.local, "merge", "--no-edit", "main")
    assert scenario.get_state().status == "merged"
    scenario.commit_line(scenario.local, "Round refund amounts", 30)
    assert scenario.get_state().status == "unmerged"


def test_backport_of_a_commit_on_the_default_branch_is_unmerged(scenario):
    scenario.commit_line(scenario.local, SUBJECTS[0], 10)
    scenario.run_git(scenario.local, "switch", "-c", "feature", "main~")
    scenario.run_git(scenario.local, "cherry-pick", "main")
    assert scenario.get_state().status == "unmerged"


def test_squash_into_another_remote_branch_is_pushed_but_unmerged(scenario):
    scenario.create_branch()
    scenario.run_git(scenario.remote, "switch", "-c", "release")
    scenario.merge_branch("squash", scenario.remote)
    scenario.run_git(scenario.remote, "branch", "-D", "feature")
    scenario.run_git(scenario.local, "fetch", "--prune")
    state = scenario.get_state()
    assert (state.status, state.unpushed_commits) == ("unmerged", [])


def test_squash_with_reviewer_edit_is_identified_by_its_message(scenario):
    scenario.create_branch()
    query = scenario.build_query()
    scenario.run_git(scenario.local, "push", "origin", "feature")
    scenario.run_git(scenario.remote, "switch", "feature")
    scenario.commit_line(scenario.remote, "Apply a suggestion", 10)
    scenario.run_git(scenario.remote, "switch", "main")
    scenario.run_git(scenario.remote, "merge", "--squash", "feature")
    scenario.run_git(scenario.remote, "commit", "--no-edit")
    scenario.run_git(scenario.local, "fetch")
    assert is_merged(query)


@pytest.mark.parametrize("method", METHODS)
def test_unpushed_commit_of_removed_worktree_prevents_closure(scenario, method):
    scenario.create_branch(SUBJECTS[:1], in_worktree=True)
    scenario.run_git(scenario.local, "push", "origin", "feature")
    scenario.commit_line(scenario.user.home / "worktree", SUBJECTS[1], 20)
    query = scenario.build_query(commit_subjects=SUBJECTS)
    scenario.merge_branch(method, revision="origin/feature")
    scenario.delete_branch()
    assert not is_merged(query)
    assert_next_merge_is_detected(scenario)


def test_invalid_queries_do_not_affect_valid_ones(scenario, tmp_path):
    scenario.create_branch()
    query = scenario.build_query()
    scenario.merge_branch("merge")
    corrupt_directory = shutil.copytree(scenario.local, tmp_path / "corrupt")
    shutil.rmtree(corrupt_directory / ".git/objects")
    branches = ["", "HEAD", "main", "--all", "feature~", "feat*", "a\0b", "origin/main"]
    directories = ["", tmp_path, tmp_path / "missing", corrupt_directory]
    queries = [BranchQuery(query.directory, branch, query.recorded_at) for branch in branches]
    queries += [BranchQuery(str(directory), "feature", query.recorded_at) for directory in directories]
    assert find_merged_branches([*queries, query]) == [query]
