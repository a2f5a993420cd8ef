"""Divides the commits of a history among its branches, and finds how each reached a shared branch."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from morning.core.checkout import Checkout
from morning.core.facts import BranchStatus
from morning.core.project import DEFAULT_BRANCH_NAMES
from morning.sources.git.commits import Change, LogEntry
from morning.sources.git.history import History, ReflogEntry, get_branch_name, read_reflogs


@dataclass
class BranchState:
    """A local branch together with the remote branches of its name. `find_branch_states` sets the last four fields."""

    name: str
    ref_names: list[str]  # The local one is first.
    worktree: str
    reflog: list[ReflogEntry]  # Since it was last created.
    commits: list[LogEntry] = field(default_factory=list)  # Everyone's. The tip is last.
    status: BranchStatus = "new"
    merged_at: float = 0
    pull_request_number: int = 0
    unpushed_commits: list[LogEntry] = field(default_factory=list)

    @property
    def created_at(self) -> float:
        return self.reflog[0].occurred_at if self.reflog and self.reflog[0].message.startswith("branch: ") else 0

    @cached_property
    def own_changes(self) -> set[Change]:
        """The changes that were committed on it in this clone."""
        return {entry.change for entry in self.reflog if entry.is_new_change}


class BranchGraph:
    """Each commit is on at most one branch, so that the time is linear in the number of commits and branches."""

    def __init__(self, checkout: Checkout, history: History) -> None:
        self.checkout, self.history = checkout, history
        self.shared_names = list(filter(None, (history.default_branch, *DEFAULT_BRANCH_NAMES)))
        self.merges_by_hash: dict[str, LogEntry] = {}  # The merge commit that took each commit off its branch.
        self._names_by_hash: dict[str, str] = {}
        self._remote_refs = [name for name in history.refs if name.startswith("refs/remotes/")]
        self._shared_refs = [name for name in history.refs if get_branch_name(name) in self.shared_names]
        # A shallow fetch cuts a remote branch off from the commits that were pushed to it. Its reflog still has them.
        is_shallow = (checkout.common_directory / "shallow").exists()
        omitted_refs = set() if is_shallow else set(self._remote_refs) - set(self._shared_refs)
        self._reflogs = read_reflogs(checkout, [name for name in history.refs if name not in omitted_refs])
        self.branches = self._list_branches()
        self._names_by_change: dict[Change, str] = {}
        for branch in sorted(self.branches.values(), key=self._get_precedence):
            self._assign_commits(branch)
            for change in branch.own_changes:
                self._names_by_change.setdefault(change, branch.name)
        if "HEAD" in self.branches and not self.branches["HEAD"].commits:  # It is only on another branch's commit.
            del self.branches["HEAD"]
        self.shared_hashes = self.history.find_ancestors(history.refs[name].hash for name in self._shared_refs)

    def get_commit_branch(self, commit: LogEntry) -> str:
        """Return the feature branch on which `commit` was made, even if that has merged; "HEAD" if detached; or ""."""
        # A rebase that has stopped leaves copies of its branch's commits on a detached HEAD.
        name = self._names_by_hash.get(commit.hash) or self._names_by_change.get(commit.change, "HEAD")
        if name in self.shared_names:
            merge = self.merges_by_hash.get(commit.hash)
            name = (merge and merge.merged_branch) or self._names_by_change.get(commit.change, "")
        return "" if name in self.shared_names else name

    def get_tip(self, name: str) -> str:
        return self.history.refs[self.branches[name].ref_names[0]].hash

    def get_merge_time(self, commit: LogEntry) -> float:
        """Return when `commit` reached a shared branch, by a merge commit or a fast-forward."""
        if merge := self.merges_by_hash.get(commit.hash):
            return merge.committed_at
        return self._fast_forward_times.get(commit.hash, commit.committed_at)

    def list_merged_commits(self, tip: str, branch: BranchState) -> list[LogEntry]:
        """Return the commits of `branch` up to the shared commit `tip`, if a reflog or merge shows them as its own."""
        merge, commits = self.merges_by_hash.get(tip), self._walk_first_parents(tip, ())
        if merge and merge.merged_branch == branch.name:
            return list(takewhile(lambda commit: self.merges_by_hash.get(commit.hash) is merge, commits))[::-1]
        return list(takewhile(lambda commit: commit.change in branch.own_changes, commits))[::-1]

    @cached_property
    def pushed_hashes(self) -> set[str]:
        former_tips = [entry.hash for name in self._remote_refs for entry in self._reflogs[name]]
        return self.history.find_ancestors(
            [*former_tips, *(self.history.refs[name].hash for name in self._remote_refs)]
        )

    @cached_property
    def _fast_forward_times(self) -> dict[str, float]:
        """The earliest evidence that each commit was on a shared branch: a reflog entry, or a commit on top of it."""
        commits = (commit for commit in self.history.entries.values() if commit.hash in self.shared_hashes)
        evidence = [(commit.committed_at, parent) for commit in commits for parent in commit.parents]
        evidence += [(entry.occurred_at, entry.hash) for name in self._shared_refs for entry in self._reflogs[name]]
        times: dict[str, float] = {}
        for timestamp, tip in sorted(evidence):
            times |= {commit.hash: timestamp for commit in self._walk_first_parents(tip, times)}
        return times

    def _list_branches(self) -> dict[str, BranchState]:
        ref_names_by_branch = defaultdict[str, list[str]](list)
        for ref_name in self.history.refs:
            ref_names_by_branch[get_branch_name(ref_name)].append(ref_name)
        branches = {}
        for name, ref_names in ref_names_by_branch.items():
            reflog = self._reflogs[f"refs/heads/{name}"]
            resets = [index for index, entry in enumerate(reflog) if entry.message.startswith("branch: Reset to ")]
            worktree = self.history.refs[ref_names[0]].worktree
            branches[name] = BranchState(name, ref_names, worktree, reflog[max(resets, default=0) :])
        return branches

    def _get_precedence(self, branch: BranchState) -> tuple[float, ...]:
        """Return the sort key that puts `branch` before the branches that were started from it."""
        if branch.name in self.shared_names:
            return 0, self.shared_names.index(branch.name)
        if branch.name == "HEAD":
            return (2,)
        tip = self.history.entries.get(self.history.refs[branch.ref_names[0]].hash)
        has_remote = branch.ref_names[-1].startswith("refs/remotes/")
        return 1, not branch.own_changes, tip.committed_at if tip else 0, not has_remote, branch.created_at

    def _assign_commits(self, branch: BranchState) -> None:
        first_tip, *other_tips = (self.history.refs[name].hash for name in branch.ref_names)
        branch.commits = self._claim_ancestors(first_tip, branch.name)
        for tip in other_tips:
            commits = self._claim_ancestors(tip, branch.name)
            # Otherwise the remote branch has diverged, usually because it is from before a rebase.
            if branch.name in self.shared_names or any(first_tip in commit.parents for commit in commits):
                branch.commits += commits

    def _claim_ancestors(self, tip: str, name: str) -> list[LogEntry]:
        """Assign the unassigned ancestors of `tip` to the branch `name`, and return them with `tip` last."""
        claimed: list[LogEntry] = []
        pending: list[tuple[str, LogEntry | None]] = [(tip, None)]
        while pending:
            chain_tip, merge = pending.pop()
            for commit in self._walk_first_parents(chain_tip, self._names_by_hash):
                claimed.append(commit)
                self._names_by_hash[commit.hash] = name
                pending += [(parent, commit) for parent in commit.parents[1:]]  # The oldest merge is popped first.
                if merge and merge.merged_branch not in self.shared_names:  # Not the merge of a `git pull`.
                    self.merges_by_hash[commit.hash] = merge
        return claimed[::-1]

    def _walk_first_parents(self, tip: str, visited: Container[str]) -> Iterator[LogEntry]:
        """Yield `tip` and its first-parent ancestors, up to one that is in `visited`."""
        while tip not in visited and (commit := self.history.entries.get(tip)):
            yield commit
            tip = commit.parents[0] if commit.parents else ""
