"""Detects changes that were squashed or rebased, and so have other commit hashes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from morning.sources.git.commits import run_log
from morning.system.git import run_git

RAW_OPTIONS = ("-z", "--raw", "--no-abbrev", "--no-renames")
RAW_CHANGE = re.compile(r":\d+ \d+ \w+ (\w+) \w+\0([^\0]*)")  # Captures the new blob and the path.
_PATCH_OPTIONS = (
    "--patch", "--unified=0", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames",
    "--no-prefix",
)  # fmt: skip
_TARGET_COMMIT = re.compile(r"(?<![^\0])\x01(\w+) (\d+)\n([^\0]*)((?:\0(?!\x01)[^\0]*)*)")
# The patch of a binary file has no lines, so its new blob identifies the change.
_CHANGED_LINE = re.compile(r"(?m)^([-+].*|new mode .*)|^index \w+\.\.(\w+).*\nBinary ")
_MAX_PATHSPEC_COUNT = 200

type _Patch = dict[str, tuple[str, ...]]  # The changed lines by file header.


@dataclass(eq=False)
class BranchChanges:
    base: str = ""
    tip: str = ""
    hashes: list[str] = field(default_factory=list)  # Of its commits, from `base` to `tip`.
    blobs_by_path: dict[str, str] = field(default_factory=dict)  # The blob at `tip` of each changed file.
    since: float = 0  # Target commits with an earlier committer date cannot have applied it.


@dataclass(eq=False)
class TargetCommit:
    hash: str
    committed_at: int
    subject: str
    body: str
    blobs_by_path: dict[str, str]


class PatchComparison:
    """Compares `branches` with the commits in `target_revisions`. The number of git processes is constant."""

    def __init__(self, directory: Path, branches: Sequence[BranchChanges], target_revisions: Sequence[str]) -> None:
        self._directory, self._branches = directory, branches
        paths = {*branch.blobs_by_path for branch in branches}
        self._pathspec = ("--", *(paths if len(paths) <= _MAX_PATHSPEC_COUNT else ()))
        self._targets_by_path = defaultdict[str, list[TargetCommit]](list)
        arguments = ("--format=%x01%H %ct%n%B", *RAW_OPTIONS, *target_revisions, *self._pathspec)
        output = run_log(directory, *arguments) if paths else ""
        for commit_hash, committed_at, message, changes in _TARGET_COMMIT.findall(output):
            blobs_by_path = {path: blob for blob, path in RAW_CHANGE.findall(changes)}
            subject, _, body = message.partition("\n")
            target = TargetCommit(commit_hash, int(committed_at), subject, body, blobs_by_path)
            for path in blobs_by_path:
                self._targets_by_path[path].append(target)

    def list_targets(self, branch: BranchChanges) -> set[TargetCommit]:
        """Return the target commits that change a file of `branch`, or none unless every file is changed."""
        groups = [
            [target for target in self._targets_by_path[path] if target.committed_at >= branch.since]
            for path in branch.blobs_by_path
        ]
        return {*group for group in groups} if all(groups) else set()

    def is_applied(self, branch: BranchChanges) -> bool:
        if not (targets := self.list_targets(branch)):
            return False
        if {*target.blobs_by_path.items() for target in targets}.issuperset(branch.blobs_by_path.items()):
            return True
        # Other commits changed the same files. A squash has the whole diff, and a rebase has the patch of each commit.
        whole_patch = self._whole_patches.get(branch.tip, {})
        target_patches = self._count_patches([target.hash for target in targets], whole_patch)
        if tuple(whole_patch.items()) in target_patches:
            return True
        branch_patches = self._count_patches(branch.hashes, whole_patch)
        return bool(branch_patches) and branch_patches <= target_patches

    def _count_patches(self, hashes: Iterable[str], headers: Collection[str]) -> Counter[object]:
        """Count the distinct patches of `hashes`, each restricted to the files in `headers`."""
        patches = (self._commit_patches.get(commit_hash, {}) for commit_hash in hashes)
        return Counter(filter(None, (tuple(item for item in patch.items() if item[0] in headers) for patch in patches)))

    @cached_property
    def _whole_patches(self) -> dict[str, _Patch]:
        return self._read_patches([f"{branch.tip} {branch.base}" for branch in self._branches])

    @cached_property
    def _commit_patches(self) -> dict[str, _Patch]:
        hashes = {
            *(*branch.hashes, *(target.hash for target in targets))
            for branch in self._branches
            if (targets := self.list_targets(branch))
        }
        return self._read_patches(list(hashes))

    def _read_patches(self, commit_lines: Sequence[str]) -> dict[str, _Patch]:
        """Return patches by hash. Each of `commit_lines` is a hash and, optionally, the one to compare it with."""
        arguments = ("diff-tree", "--stdin", "--format=%x00%H", *_PATCH_OPTIONS, *self._pathspec)
        entries = run_git(self._directory, *arguments, input_lines=commit_lines).split("\0")[1:]
        return {entry.partition("\n")[0]: _parse_patch(entry) for entry in entries}


def are_changes_applied(
    directory: Path, base: str, tip: str, blobs_by_path: Mapping[str, str], target_revisions: Sequence[str]
) -> bool:
    """Return whether the commits in `target_revisions` make all changes from `base` to `tip`.

    `blobs_by_path` holds the blob at `tip` of each changed file.
    """
    hashes = run_git(directory, "rev-list", f"{base}..{tip}", "--").split()
    branch = BranchChanges(base, tip, hashes, dict(blobs_by_path))
    return PatchComparison(directory, [branch], target_revisions).is_applied(branch)


def _parse_patch(patch: str) -> _Patch:
    return {
        part.partition("\n")[0]: tuple(line or blob for line, blob in _CHANGED_LINE.findall(part))
        for part in f"\n{patch}".split("\ndiff --git ")[1:]
    }
