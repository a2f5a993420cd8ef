"""Detects that a branch was merged into the default branch. Ambiguous evidence counts as not merged."""

import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from morning.core.errors import READ_ERRORS
from morning.core.project import BranchQuery
from morning.core.time import SECONDS_PER_DAY
from morning.sources.git.commit_graph import CommitGraph, GraphCommit, find_reachable_hashes, read_commit_graph
from morning.sources.git.commits import format_since_option, list_worktree_heads
from morning.sources.git.merge_messages import parse_listed_subjects, parse_merged_branch, parse_pull_request_number
from morning.sources.git.patches import RAW_CHANGE, RAW_OPTIONS, are_changes_applied
from morning.sources.git.reflog import (
    ReflogEntry,
    extract_branch_histories,
    find_last_own_commit,
    read_reflogs,
    split_branch_reflog,
)
from morning.system.git import Checkout, find_checkout_at, run_git

_DEFAULT_BRANCH_NAMES = ("main", "master", "trunk", "develop")  # In order of precedence, after origin/HEAD.
_LOOKBACK_SECONDS = 90 * SECONDS_PER_DAY  # How long before `recorded_at` a merged commit may have been committed.
_MIN_SUBJECT_WORD_COUNT = 4  # Shorter subjects, such as "Fix tests", recur in unrelated commits.


def find_merged_branches(queries: list[BranchQuery]) -> list[BranchQuery]:
    """Return the `queries` whose branch was merged after `recorded_at`. Skip unreadable repositories."""
    queries_by_directory = defaultdict[Path, set[BranchQuery]](set)
    for query in queries:
        if query.branch not in ("", "HEAD", *_DEFAULT_BRANCH_NAMES):
            queries_by_directory[Path(query.directory)].add(query)
    merged_queries = set()
    for directory, repository_queries in queries_by_directory.items():
        with suppress(*READ_ERRORS):
            if directory.is_absolute() and (checkout := find_checkout_at(directory)):
                refs = _Refs(checkout)
                for query in repository_queries:
                    with suppress(*READ_ERRORS):  # Unrelated histories or a missing object affect one branch only.
                        if _MergeCheck(refs, query).is_merged():
                            merged_queries.add(query)
    return [query for query in queries if query in merged_queries]


class _Refs:
    """The branches and reflogs of one repository, read once for all of its queries."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.tips: dict[str, str] = {}
        self.names_by_branch = defaultdict[str, list[str]](list)  # The local ref, then the remote-tracking refs.
        commit_dates, candidates = {}, list(_DEFAULT_BRANCH_NAMES)
        format_option = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)"
        output = run_git(checkout.directory, "for-each-ref", format_option, "refs/heads", "refs/remotes")
        for line in filter(None, output.split("\n")):
            name, tip, committed_at, target = line.split(" ")
            if not target:
                self.tips[name], commit_dates[name] = tip, int(committed_at or 0)
                self.names_by_branch[_get_branch_name(name)].append(name)
            elif name == "refs/remotes/origin/HEAD":
                candidates.insert(0, _get_branch_name(target))
        default_branch = next((branch for branch in candidates if branch in self.names_by_branch), "")
        self.default_names = self.names_by_branch[default_branch]
        self.default_tips = [self.tips[name] for name in self.default_names]
        self.default_reflogs = read_reflogs(checkout.directory, self.default_names) if self.default_names else {}
        self.default_moved_at = max(
            [commit_dates[name] for name in self.default_names]
            + [entries[-1].occurred_at for entries in self.default_reflogs.values()],
            default=-math.inf,
        )

    @cached_property
    def head_reflogs(self) -> dict[str, list[ReflogEntry]]:
        return read_reflogs(self.checkout.directory, list_worktree_heads(self.checkout) or ["HEAD"])


def _get_branch_name(ref_name: str) -> str:
    return ref_name.split("/", 2 if ref_name.startswith("refs/heads/") else 3)[-1]


class _MergeCheck:
    """Evaluates one query: by ancestry, then by patch, then by commit message."""

    def __init__(self, refs: _Refs, query: BranchQuery) -> None:
        self.refs, self.query, self.directory = refs, query, refs.checkout.directory
        self.ref_names = refs.names_by_branch.get(query.branch, [])
        self.local_name = f"refs/heads/{query.branch}"

    def is_merged(self) -> bool:
        if self.refs.default_moved_at <= self.query.recorded_at or self.ref_names == self.refs.default_names:
            return False
        if not self.new_commits:
            return False
        tip, history = self._find_branch()
        if not tip:
            return self._is_merge_recorded(tip) or self._are_session_commits_merged()
        own_tip = find_last_own_commit(history)
        if unmerged_commits := self._read_unmerged_commits(tip):
            is_own_work = bool(own_tip) or self._has_own_commits(unmerged_commits, history)
            return is_own_work and self._is_squashed_or_rebased(tip, unmerged_commits)
        if not own_tip:
            return self._is_merge_recorded(tip) or (
                self._is_newly_reachable(tip, history) and self._are_session_commits_merged()
            )
        if own_tip != tip and (unmerged_commits := self._read_unmerged_commits(own_tip)):
            return self._is_squashed_or_rebased(own_tip, unmerged_commits)  # It was reset to the default branch.
        return self._is_newly_reachable(own_tip, history)

    @cached_property
    def new_revisions(self) -> list[str]:
        """The revision range that the default branch gained after `recorded_at`, according to its reflogs."""
        old_tips = (
            next((entry.hash for entry in reversed(entries) if entry.occurred_at <= self.query.recorded_at), "")
            for entries in self.refs.default_reflogs.values()
        )
        return [*self.refs.default_tips, *(f"^{tip}" for tip in old_tips if tip)]

    @cached_property
    def new_commits(self) -> CommitGraph:
        since_option = format_since_option(self.query.recorded_at - _LOOKBACK_SECONDS)
        return read_commit_graph(self.directory, since_option, *self.new_revisions)

    @cached_property
    def later_commits(self) -> list[GraphCommit]:
        """The new commits that were also created after `recorded_at`, and not only fetched after it."""
        return [commit for commit in self.new_commits.values() if commit.committed_at > self.query.recorded_at]

    def _find_branch(self) -> tuple[str, list[ReflogEntry]]:
        """Return the last tip and the reflog of the branch that had the name at `recorded_at`. Both may be empty."""
        has_local_ref = self.local_name in self.ref_names
        if has_local_ref:
            entries = read_reflogs(self.directory, [self.local_name]).get(self.local_name, [])
            if not entries:
                return self.refs.tips[self.local_name], []
            if history := self._select_history(split_branch_reflog(entries)):
                return history[-1].hash, history
        histories = [
            history
            for entries in self.refs.head_reflogs.values()
            for history in extract_branch_histories(entries, self.query.branch)
        ]
        if history := self._select_history(histories):
            return history[-1].hash, history
        is_name_reused = has_local_ref or bool(histories)
        return (self.refs.tips[self.ref_names[0]] if self.ref_names and not is_name_reused else ""), []

    def _select_history(self, histories: list[list[ReflogEntry]]) -> list[ReflogEntry]:
        started = [history for history in histories if history[0].occurred_at <= self.query.recorded_at]
        return max(reversed(started), key=lambda history: history[0].occurred_at, default=[])

    def _read_unmerged_commits(self, tip: str) -> list[GraphCommit]:
        if tip in self.new_commits:
            return []
        return list(read_commit_graph(self.directory, "--no-merges", tip, "--not", *self.refs.default_tips).values())

    def _has_own_commits(self, commits: list[GraphCommit], history: list[ReflogEntry]) -> bool:
        """Return whether `commits`, which no reflog shows being created, belong to the queried branch."""
        if not history and not {commit.subject for commit in commits}.issuperset(self.query.commit_subjects):
            return False  # A remote-tracking ref lacks the commits that were never pushed.
        if any(map(self._is_pull_request_merge, self.later_commits)):
            return True
        if history:  # A branch that starts at another branch has only that branch's commits.
            return history[0].message.endswith(f"/{self.query.branch}")  # It starts at its remote-tracking ref.
        return any(commit.authored_at <= self.query.recorded_at for commit in commits)

    def _is_newly_reachable(self, commit_hash: str, history: Iterable[ReflogEntry] = ()) -> bool:
        """Return whether `commit_hash` reached the default branch after `recorded_at`."""
        # A descendant from before `recorded_at` that the branch did not create shows an earlier merge, fetched late.
        own_hashes = {entry.hash for entry in history if entry.is_new_commit}
        earlier_parents = (
            parent
            for commit in self.new_commits.values()
            if commit.committed_at <= self.query.recorded_at and commit.hash not in own_hashes
            for parent in commit.parents
        )
        earlier_hashes = find_reachable_hashes(self.new_commits, earlier_parents)
        return commit_hash in self.new_commits and commit_hash not in earlier_hashes

    def _is_squashed_or_rebased(self, tip: str, commits: list[GraphCommit]) -> bool:
        """Return whether the unmerged `commits` that end at `tip` were applied under other hashes."""
        if not self.later_commits:
            return False
        base = run_git(self.directory, "merge-base", tip, *self.refs.default_tips).strip()
        blobs_by_path = self._read_changed_blobs(base, tip)
        revisions = [format_since_option(self.query.recorded_at + 1), *self.new_revisions, f"^{tip}"]
        if are_changes_applied(self.directory, base, tip, blobs_by_path, revisions):
            return True
        # A conflict resolution or a reviewer's edit changes the patch, so the message must identify the squash.
        subjects = {commit.subject for commit in commits}
        is_tip_published = self.local_name not in self.ref_names or any(
            self.refs.tips[name] == tip for name in self.ref_names if name != self.local_name
        )
        last_authored_at = max(commit.authored_at for commit in commits)
        for commit in self.later_commits:
            missing_subjects = subjects - parse_listed_subjects(commit)
            if self._is_pull_request_merge(commit):
                is_identified = not missing_subjects or (is_tip_published and missing_subjects == subjects)
            else:
                is_identified = not missing_subjects and len(subjects) > 1 and _are_distinctive(subjects)
            if is_identified and commit.parents and commit.committed_at >= last_authored_at:
                changed_paths = self._read_changed_blobs(commit.parents[0], commit.hash).keys()
                return bool(blobs_by_path) and blobs_by_path.keys() <= changed_paths
        return False

    def _read_changed_blobs(self, base: str, tip: str) -> dict[str, str]:
        output = run_git(self.directory, "diff", *RAW_OPTIONS, base, tip, "--")
        return {path: blob for blob, path in RAW_CHANGE.findall(output)}

    def _is_pull_request_merge(self, commit: GraphCommit) -> bool:
        return 0 < self.query.pull_request_number == parse_pull_request_number(commit)

    def _is_merge_recorded(self, tip: str) -> bool:
        """Return whether a message or a reflog entry records a merge of the branch. `tip` is "" if it is unknown."""
        return self._has_merge_message(tip) or self._has_fast_forward_entry(tip)

    def _has_merge_message(self, tip: str) -> bool:
        for commit in self.later_commits:
            is_pull_request_merge = self._is_pull_request_merge(commit)
            if not is_pull_request_merge and parse_merged_branch(commit) != self.query.branch:
                continue
            merged_hashes = find_reachable_hashes(self.new_commits, commit.parents[1:])
            merged_hashes -= find_reachable_hashes(self.new_commits, commit.parents[:1])
            if is_pull_request_merge:
                subjects = parse_listed_subjects(commit) | self._get_subjects(merged_hashes)
                # A squash message may list no subject. One that lists only some shows a partial merge.
                if len({subject in subjects for subject in self.query.commit_subjects}) <= 1:
                    return True
            elif self.query.pull_request_number and parse_pull_request_number(commit):
                continue  # Another pull request used the same branch name.
            elif self._is_same_branch(merged_hashes, tip):
                return True
        return False

    def _has_fast_forward_entry(self, tip: str) -> bool:
        for entries in self.refs.default_reflogs.values():
            for previous, entry in pairwise(entries):
                if entry.message == f"merge {self.query.branch}: Fast-forward" and self._is_newly_reachable(entry.hash):
                    merged_hashes = find_reachable_hashes(self.new_commits, [entry.hash])
                    if self._is_same_branch(
                        merged_hashes - find_reachable_hashes(self.new_commits, [previous.hash]), tip
                    ):
                        return True
        return False

    def _is_same_branch(self, merged_hashes: set[str], tip: str) -> bool:
        """Return whether `merged_hashes` are of the queried branch, and not of another use of its name."""
        if self.query.commit_subjects:
            return self._get_subjects(merged_hashes).issuperset(self.query.commit_subjects)
        if tip:
            return tip in merged_hashes
        return any(self.new_commits[commit_hash].authored_at <= self.query.recorded_at for commit_hash in merged_hashes)

    def _get_subjects(self, commit_hashes: set[str]) -> set[str]:
        return {self.new_commits[commit_hash].subject for commit_hash in commit_hashes}

    def _are_session_commits_merged(self) -> bool:
        """Return whether all of `commit_subjects` reached the default branch, in one squash or as separate commits."""
        subjects = set(self.query.commit_subjects)
        if _are_distinctive(subjects) and any(
            subjects <= parse_listed_subjects(commit) for commit in self.later_commits
        ):
            return True
        # A rebase preserves author dates, which excludes later commits with the same subject.
        commits = [
            commit
            for commit in self.new_commits.values()
            if commit.subject in subjects and commit.authored_at <= self.query.recorded_at
        ]
        has_all_subjects = {commit.subject for commit in commits} == subjects
        return has_all_subjects and any(self._is_newly_reachable(commit.hash) for commit in commits)


def _are_distinctive(subjects: Iterable[str]) -> bool:
    return sum(len(subject.split()) for subject in subjects) >= _MIN_SUBJECT_WORD_COUNT
