"""Finds the plan files that each branch's commits or uncommitted changes touched."""

import os
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from glob import iglob
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from morning.core.checkout import Checkout, build_project
from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.facts import Branch, Plan, UncommittedChanges
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.time import LOOKBACK_SECONDS
from morning.privacy.exclusion import is_path_excluded
from morning.sources.git.branch_graph import BranchGraph
from morning.sources.git.commits import LogEntry, read_changed_files
from morning.sources.git.working_tree import get_modification_time
from morning.system.git import run_git
from morning.workstreams.plans import (
    GSD_STATE_FILE,
    MAX_PLAN_BYTES,
    PLAN_PATTERNS,
    Progress,
    build_file_plan,
    collect_plan_file,
    is_plan_file,
    is_readable_file,
    parse_plan,
)

_PLAN_ROOTS = [pattern.partition("/*")[0] for pattern in PLAN_PATTERNS]
_TOOL_DIRECTORIES = ("openspec", ".specify", ".planning")  # They exist even if only another branch has a plan.
_BATCH_BYTES = 8_000_000  # Of one `git cat-file`, so that memory does not grow with the number of branches.


class _ParsedBlob(NamedTuple):
    object_id: str
    progress: Progress


def list_plan_files(config: Config, checkout: Checkout) -> list[str]:
    """Return the plan files in the working tree of `checkout`, relative to it."""
    directory = checkout.directory
    patterns = (
        pattern
        for pattern, root in zip(PLAN_PATTERNS, _PLAN_ROOTS, strict=True)
        if not is_path_excluded(config, directory / root)
    )
    files = (*iglob(pattern, root_dir=directory) for pattern in patterns)
    return sorted(file for file in files if is_plan_file(file) and is_readable_file(config, directory, file))


def may_have_plans(config: Config, checkouts: Iterable[Checkout]) -> bool:
    """Return whether one of `checkouts` shows that its repository uses plan files. It starts no process."""
    return any(
        any(os.path.isdir(checkout.directory / name) for name in _TOOL_DIRECTORIES) or list_plan_files(config, checkout)
        for checkout in checkouts
    )


def read_committed_plans(config: Config, graph: BranchGraph, user_commits: Sequence[LogEntry]) -> list[Plan]:
    """Return each plan that `user_commits` changed, as the tip of their branch has it."""
    checkout, project = graph.checkout, build_project(graph.checkout)
    files_by_hash = read_changed_files(checkout.directory, user_commits, _PLAN_ROOTS)
    last_commits: dict[tuple[str, str], LogEntry] = {}
    for commit in user_commits:
        branch = commit.branch or (graph.history.default_branch if commit.hash in graph.shared_hashes else "")
        for file in files_by_hash.get(commit.hash, []) if branch in graph.branches else []:
            if is_plan_file(file) and not is_path_excluded(config, checkout.main_directory / file):
                last_commits.setdefault((branch, file), commit)
    names = {(branch, file): f"{graph.get_tip(branch)}:{file}" for branch, file in last_commits}
    own_names = [f"{commit.hash}:{file}" for (_, file), commit in last_commits.items() if not commit.branch]
    blobs = _parse_blobs(checkout.directory, {*names.values(), *own_names})
    plans = []
    for (branch, file), commit in last_commits.items():
        blob = blobs.get(names[branch, file])
        # On a shared branch, a plan that someone else changed since is that person's.
        if blob and (commit.branch or blob == blobs.get(f"{commit.hash}:{file}")):
            plans.append(replace(build_file_plan(project, branch, file, commit.authored_at), **blob.progress._asdict()))
    return plans


def read_inherited_steps(config: Config, graph: BranchGraph, branches: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Return GSD's next step in the commits that each feature branch of `branches` started from or merged."""
    if is_path_excluded(config, graph.checkout.main_directory / GSD_STATE_FILE):
        return {}
    names_by_branch = {}
    for branch in set(branches).difference(graph.shared_names):
        commits = graph.branches[branch].commits
        bases = {*commit.parents for commit in commits} - {commit.hash for commit in commits}
        names_by_branch[branch] = [f"{base}:{GSD_STATE_FILE}" for base in bases or [graph.get_tip(branch)]]
    blobs = _parse_blobs(graph.checkout.directory, {*names for names in names_by_branch.values()})
    return {
        branch: tuple(sorted({blobs[name].progress.text for name in names if name in blobs}))
        for branch, names in names_by_branch.items()
    }


def _parse_blobs(directory: Path, names: Collection[str]) -> dict[str, _ParsedBlob]:
    """Parse those of `names`, each "COMMIT:PATH", that exist. An invalid or oversized one has no progress."""
    if not (names := list(names)):
        return {}
    header_format = "%(objecttype) %(objectname) %(objectsize)"
    headers = run_git(directory, "cat-file", f"--batch-check={header_format}", input_lines=names)
    blobs, sizes = {}, {}
    for name, header in zip(names, headers.splitlines(), strict=True):
        if header.startswith("blob "):
            _, object_id, size = header.split()
            blobs[name] = _ParsedBlob(object_id, Progress())
            if int(size) <= MAX_PLAN_BYTES:
                sizes[name] = int(size)
    separator = uuid.uuid4().hex  # Sizes in bytes cannot delimit the output, which is decoded.
    offsets = zip(sizes, accumulate(sizes.values()), strict=True)
    for _, group in groupby(offsets, key=lambda entry: entry[1] // _BATCH_BYTES):
        batch = [name for name, _ in group]
        _, *texts = run_git(directory, "cat-file", f"--batch={separator}", input_lines=batch).split(separator)
        for name, text in zip(batch, texts, strict=True):
            with suppress(MorningError):  # It is reported once a worktree has the branch.
                progress = parse_plan(name.partition(":")[2], text[1:-1].removeprefix("\ufeff"))
                blobs[name] = blobs[name]._replace(progress=progress)
    return blobs


def collect_plans(
    request: SourceRequest,
    changed_names: Mapping[Checkout, list[str]],
    committed_plans: Iterable[Plan],
    result: SourceResult,
) -> None:
    """Add the plans of one repository to `result`, which has its `Branch` and `UncommittedChanges` facts."""
    config, window = request.config, request.window
    worktrees = {fact.branch: fact.worktree for fact in result.facts if isinstance(fact, Branch)}
    branches = {fact.project.directory: fact.branch for fact in result.facts if isinstance(fact, UncommittedChanges)}
    plans = {plan.key: (plan, worktrees[plan.branch]) for plan in committed_plans if plan.branch in worktrees}
    for checkout, names in changed_names.items():
        directory = str(checkout.directory)
        untracked_directories = tuple(name for name in names if name.endswith("/"))
        for file in list_plan_files(config, checkout):
            result.watch_path(path := checkout.directory / file)
            modified_at = min(get_modification_time(path), window.end)
            is_changed = file in names or file.startswith(untracked_directories)
            if is_changed and modified_at >= window.start - LOOKBACK_SECONDS:
                plan = build_file_plan(
                    build_project(checkout, checkout.directory), branches[directory], file, modified_at
                )
                plans[plan.key] = plan, directory
    for plan, directory in plans.values():
        if directory:
            collect_plan_file(config, plan, Path(directory), result)
        else:
            result.facts.append(plan)
