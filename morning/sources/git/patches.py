"""Finds the commit that applied a branch's changes under another hash, as a squash or a rebase does."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile

from morning.core.errors import MorningError
from morning.sources.git.branch_graph import BranchGraph
from morning.sources.git.commits import LogEntry
from morning.system.git import run_git

_RAW_CHANGE = re.compile(r":\d+ (\d+) \w+ (\w+) \w+\0([^\0]*)")  # Captures the new mode and blob, and the path.
# The patch of a binary file has no lines, so its new blob identifies the change.
_CHANGED_LINE = re.compile(r"(?m)^([-+].*|new mode .*)|^index \w+\.\.(\w+).*\nBinary ")
_MAX_PATHSPEC_COUNT = 200

type _Range = tuple[str, str]  # The hashes of a tip and of the commit to compare it with.


class PatchComparison:
    """Compares each of `commit_lists`, whose tips are last, with the later commits in `graph` that are in `targets`."""

    def __init__(self, graph: BranchGraph, commit_lists: Iterable[Sequence[LogEntry]], targets: Container[str]) -> None:
        self._directory, self._entries = graph.checkout.directory, graph.history.entries
        self._commit_lists = [commits for commits in commit_lists if self._list_squash_ranges(commits)]
        ranges = {*self._list_ranges(commits) for commits in self._commit_lists}
        self._blobs = self._read_blobs(ranges, ())
        start = min((self._entries[tip].committed_at for tip, _ in ranges), default=math.inf)
        later_commits = [
            entry for entry in self._entries.values() if entry.committed_at >= start and entry.hash in targets
        ]
        paths = {*blobs for blobs in self._blobs.values()}
        target_blobs = self._read_blobs(_list_commit_ranges(reversed(later_commits)), paths)
        self._blobs |= target_blobs
        targets_by_path = defaultdict[str, list[_Range]](list)
        for target, blobs in target_blobs.items():
            for path in blobs:
                targets_by_path[path].append(target)
        self._candidates = {
            own: [target for target in targets_by_path[min(self._blobs[own])] if self._is_candidate(target, own)]
            for own in ranges
            if self._blobs[own]
        }

    def list_later_commits(self, commits: Sequence[LogEntry]) -> list[LogEntry]:
        """Return the targets that are later than `commits` and change all of their files."""
        targets = [*self._candidates.get(own, ()) for own in self._list_squash_ranges(commits)]
        return [self._entries[tip] for tip, _ in targets]

    def find_applying_commit(self, commits: Sequence[LogEntry], targets: Container[str]) -> LogEntry | None:
        """Return the one of `targets` that squashed `commits`, or the copy of the last if all were rebased."""
        if not (squash_ranges := self._list_squash_ranges(commits)):
            return None
        for own in squash_ranges:
            if squash := self._find_equal_commit(own, targets):
                return squash
        copies = [self._find_equal_commit(own, targets) for own in _list_commit_ranges(commits) if self._blobs[own]]
        is_rebased = copies and len({copy.hash for copy in copies if copy}) == len(copies)
        return copies[-1] if is_rebased else None

    def _list_ranges(self, commits: Sequence[LogEntry]) -> list[_Range]:
        return [*self._list_squash_ranges(commits), *_list_commit_ranges(commits)]

    def _list_squash_ranges(self, commits: Sequence[LogEntry]) -> list[_Range]:
        """Return the range of all of `commits`, and that without final updates, which may follow the squash."""
        hashes, ranges = {commit.hash for commit in commits}, []

        def is_update(commit: LogEntry) -> bool:
            return commit.is_merge and commit.parents[1] not in hashes

        for subset in (commits[::-1], list(dropwhile(is_update, commits[::-1]))):
            bases = {*commit.parents for commit in subset} - {commit.hash for commit in subset}
            if bases and bases <= self._entries.keys():  # Otherwise it starts before the commits that were read.
                ranges.append((subset[0].hash, max(bases, key=lambda base: (self._entries[base].committed_at, base))))
        return ranges

    def _is_candidate(self, target: _Range, own: _Range) -> bool:
        is_later = self._entries[target[0]].committed_at >= self._entries[own[0]].committed_at
        return is_later and target[0] != own[0] and self._blobs[target].keys() >= self._blobs[own].keys()

    def _find_equal_commit(self, own: _Range, targets: Container[str]) -> LogEntry | None:
        candidates = [target for target in self._candidates.get(own, ()) if target[0] in targets]
        matches = [target for target in candidates if self._has_same_blobs(target, own)]
        if candidates and not matches and own in self._patches:
            matches = [target for target in candidates if self._patches[own] <= self._patches[target]]
        return self._entries[matches[0][0]] if matches else None

    def _has_same_blobs(self, target: _Range, own: _Range) -> bool:
        return self._blobs[own].items() <= self._blobs[target].items()

    @cached_property
    def _patches(self) -> dict[_Range, set[object]]:
        """The changed lines of each file, which stay equal when other commits change the same file."""
        own_ranges: list[_Range] = []
        for ranges in map(self._list_ranges, self._commit_lists):
            if not any(self._has_same_blobs(target, ranges[0]) for target in self._candidates.get(ranges[0], ())):
                own_ranges += filter(self._candidates.get, ranges)
        targets = [*self._candidates[own] for own in own_ranges]
        options = ("--patch", "--unified=0", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv")
        with suppress(MorningError):  # A partial clone lacks some blobs.
            patches = self._read_diffs({*own_ranges, *targets}, {*self._blobs[own] for own in own_ranges}, *options)
            return {commit_range: _parse_patch(patch) for commit_range, patch in patches.items()}
        return {}

    def _read_blobs(self, ranges: Collection[_Range], paths: Collection[str]) -> dict[_Range, dict[str, str]]:
        return {
            commit_range: {path: mode + blob for mode, blob, path in _RAW_CHANGE.findall(diff)}
            for commit_range, diff in self._read_diffs(ranges, paths, "-z", "--raw").items()
        }

    def _read_diffs(self, ranges: Collection[_Range], paths: Collection[str], *options: str) -> dict[_Range, str]:
        """Return the diff of each of `ranges`, from one git process. Only a short list of `paths` restricts it."""
        if not ranges:
            return {}
        arguments = ("diff-tree", "--stdin", "--always", "-r", "--no-renames", "--format=%x00%x01", *options, "--")
        pathspec = paths if len(paths) <= _MAX_PATHSPEC_COUNT else ()
        output = run_git(self._directory, *arguments, *pathspec, input_lines=map(" ".join, ranges))
        diffs = output.split("\0\x01")[1:]
        # File contents or names with the separator would shift the diffs, so that none of them can be trusted.
        return dict(zip(ranges, diffs if len(diffs) == len(ranges) else [""] * len(ranges), strict=True))


def _list_commit_ranges(commits: Iterable[LogEntry]) -> list[_Range]:
    return [(commit.hash, commit.parents[0]) for commit in commits if len(commit.parents) == 1]


def _parse_patch(patch: str) -> set[object]:
    return {(part.partition("\n")[0], *_CHANGED_LINE.findall(part)) for part in patch.split("\ndiff --git ")[1:]}
