"""Decides whether the branch of a session's item has merged since, even if it was then deleted."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from morning.core.checkout import Checkout, find_checkout_at
from morning.core.errors import READ_ERRORS
from morning.core.project import SHARED_BRANCHES, BranchQuery
from morning.sources.git.branch_graph import BranchGraph, BranchState
from morning.sources.git.branches import are_distinctive, find_branch_states
from morning.sources.git.commits import Change, LogEntry
from morning.sources.git.history import list_heads, read_history, read_reflogs

_CHECKOUT_MESSAGE = re.compile(r"checkout: moving from (\S+) to ")
_MAX_RECOVERED_SUBJECTS = 3


def find_merged_branches(queries: list[BranchQuery]) -> list[BranchQuery]:
    """Return the `queries` whose branch was merged after `recorded_at`. Skip unreadable repositories."""
    queries_by_directory = defaultdict[Path, list[BranchQuery]](list)
    for query in queries:
        queries_by_directory[Path(query.directory)].append(query)
    merged_queries: list[BranchQuery] = []
    for directory, own_queries in queries_by_directory.items():
        with suppress(*READ_ERRORS):
            if directory.is_absolute() and (checkout := find_checkout_at(directory)):
                merged_queries += filter(_MergeCheck(checkout, own_queries).is_merged, own_queries)
    return merged_queries


class _MergeCheck:
    def __init__(self, checkout: Checkout, queries: list[BranchQuery]) -> None:
        history = read_history(checkout, min(query.recorded_at for query in queries))
        self._graph = graph = BranchGraph(checkout, history)
        self._branches = {branch.name: branch for branch in find_branch_states(graph, {q.branch for q in queries})}
        self._shared_commits = [commit for commit in history.entries.values() if commit.hash in graph.shared_hashes]
        self._commits_by_merge = defaultdict[str, list[LogEntry]](list)
        for commit_hash, merge in graph.merges_by_hash.items():
            self._commits_by_merge[merge.hash].append(history.entries[commit_hash])

    def is_merged(self, query: BranchQuery) -> bool:
        if query.branch in (*SHARED_BRANCHES, self._graph.history.default_branch):
            return False
        branch = self._branches.get(query.branch)
        if branch and _is_queried_branch(branch, query):
            return branch.status == "merged" and branch.merged_at > query.recorded_at
        subjects = set(query.commit_subjects or self._recover_subjects(query))
        later_commits = (commit for commit in self._shared_commits if commit.committed_at > query.recorded_at)
        has_merge_message = any(self._is_merge_of(commit, query, subjects) for commit in later_commits)
        return has_merge_message or self._have_commits_merged(query, subjects)

    def _is_merge_of(self, commit: LogEntry, query: BranchQuery, subjects: set[str]) -> bool:
        """Return whether the message of `commit` shows that it merged or squashed the branch with `subjects`."""
        merged_commits = self._commits_by_merge[commit.hash]
        missing_subjects = subjects - commit.listed_subjects - {merged.subject for merged in merged_commits}
        if query.pull_request_number and commit.pull_request_number:
            # A squash message may list no subject. One that lists only some shows a partial merge.
            return commit.pull_request_number == query.pull_request_number and missing_subjects in (set(), subjects)
        if missing_subjects:
            return False
        if commit.merged_branch == query.branch:  # A later branch with the same name has only later commits.
            return any(merged.authored_at <= query.recorded_at for merged in merged_commits)
        return are_distinctive(subjects) and subjects <= commit.listed_subjects

    def _have_commits_merged(self, query: BranchQuery, subjects: set[str]) -> bool:
        # A rebase preserves author dates, which excludes later commits with the same subject.
        earlier_commits = (commit for commit in self._shared_commits if commit.authored_at <= query.recorded_at)
        commits = [commit for commit in earlier_commits if commit.subject in subjects]
        has_all_subjects = are_distinctive(subjects) and {commit.subject for commit in commits} == subjects
        return has_all_subjects and any(self._graph.get_merge_time(commit) > query.recorded_at for commit in commits)

    def _recover_subjects(self, query: BranchQuery) -> list[str]:
        changes = sorted(change for change in self._changes_by_branch[query.branch] if change[0] <= query.recorded_at)
        return [subject for _, subject in changes[-_MAX_RECOVERED_SUBJECTS:]]

    @cached_property
    def _changes_by_branch(self) -> defaultdict[str, list[Change]]:
        """What was committed on each branch, from the reflogs of HEAD, which outlast the branch's own."""
        changes_by_branch = defaultdict[str, list[Change]](list)
        for entries in read_reflogs(self._graph.checkout, list_heads(self._graph.checkout)).values():
            changes = []
            for entry in entries:
                if entry.is_new_change:
                    changes.append(entry.change)
                elif checkout := _CHECKOUT_MESSAGE.match(entry.message):
                    changes_by_branch[checkout[1]] += changes
                    changes = []
        return changes_by_branch


def _is_queried_branch(branch: BranchState, query: BranchQuery) -> bool:
    """Return whether `branch` has the work of `query`, and is not empty, recreated or an outdated remote branch."""
    if branch.status == "new":
        return False
    is_local = branch.ref_names[0].startswith("refs/heads/")
    if not is_local and not {commit.subject for commit in branch.commits}.issuperset(query.commit_subjects):
        return False
    timestamps = [branch.created_at, *(commit.authored_at for commit in branch.commits)]
    return any(0 < timestamp <= query.recorded_at for timestamp in timestamps)
