"""Decides where each branch stands, and turns that into facts. Ambiguous evidence counts as not merged."""

from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from morning.core.config import Config
from morning.core.facts import Branch, UnpushedBranch
from morning.core.locations import DirectoryLocation
from morning.core.project import Project
from morning.core.text import compute_key
from morning.core.time import get_local_date
from morning.privacy.exclusion import is_path_excluded
from morning.sources.git.branch_graph import BranchGraph, BranchState
from morning.sources.git.commits import LogEntry, find_excluded_commits, select_user_entries
from morning.sources.git.patches import PatchComparison
from morning.sources.git.repository import Repository

_MAX_LISTED_SUBJECTS = 3
_MIN_SUBJECT_WORD_COUNT = 4  # Shorter subjects, such as "Fix tests", recur in unrelated commits.


def find_branch_states(graph: BranchGraph, names: Collection[str]) -> list[BranchState]:
    """Return the state of those of `names` that are branches. It starts at most three git processes."""
    branches = [branch for name, branch in graph.branches.items() if name in names]
    for branch in branches:
        branch.unpushed_commits = [commit for commit in branch.commits if commit.hash not in graph.pushed_hashes]
    commit_lists = [branch.commits for branch in branches if branch.name not in graph.shared_names]
    commit_lists += [branch.unpushed_commits for branch in branches]
    comparison = PatchComparison(graph, commit_lists, graph.shared_hashes | graph.pushed_hashes)
    for branch in branches:
        if branch.name in graph.shared_names:
            branch.status = "shared"
        elif branch.commits:
            _detect_squash_or_rebase(graph, comparison, branch)
        else:
            _detect_merge_by_ancestry(graph, branch)
        if branch.status == "merged" or _is_applied_on_remote(graph, comparison, branch):
            branch.unpushed_commits = []
    return branches


def _detect_merge_by_ancestry(graph: BranchGraph, branch: BranchState) -> None:
    """Set the status of `branch`, all of whose commits are on other branches, as those of a new one are too."""
    tip = graph.get_tip(branch.name)
    if tip not in graph.shared_hashes:
        branch.status = "unmerged" if branch.own_changes else "new"
        return
    # After its merge, it may have been updated from the default branch.
    own_tip = next((entry.hash for entry in reversed(branch.reflog) if entry.change in branch.own_changes), tip)
    commits = graph.list_merged_commits(own_tip, branch)
    if commits and own_tip in graph.shared_hashes:
        branch.status, branch.commits, branch.merged_at = "merged", commits, graph.get_merge_time(commits[-1])
        branch.pull_request_number = merge.pull_request_number if (merge := graph.merges_by_hash.get(own_tip)) else 0


def _detect_squash_or_rebase(graph: BranchGraph, comparison: PatchComparison, branch: BranchState) -> None:
    copy = comparison.find_applying_commit(branch.commits, graph.shared_hashes)
    subjects = _collect_subjects(branch.commits)
    if not copy and len(subjects) > 1 and are_distinctive(subjects):
        # A conflict resolution or a reviewer's edit changes the patch, so the message must identify the squash.
        later_commits = (
            commit for commit in comparison.list_later_commits(branch.commits) if commit.hash in graph.shared_hashes
        )
        copy = next((commit for commit in later_commits if subjects <= commit.listed_subjects), None)
    upstream = graph.history.refs[branch.ref_names[0]].upstream
    was_pushed = len(branch.ref_names) > 1 or upstream.endswith(f"/{branch.name}")
    if not copy:
        branch.status = "unmerged"
    elif branch.reflog and not (branch.own_changes or was_pushed):  # It only started from the branch that merged.
        branch.commits = branch.unpushed_commits = []
    else:
        merge = graph.merges_by_hash.get(copy.hash, copy)
        branch.status, branch.merged_at = "merged", merge.committed_at
        branch.pull_request_number = merge.pull_request_number


def _is_applied_on_remote(graph: BranchGraph, comparison: PatchComparison, branch: BranchState) -> bool:
    """Return whether the unpushed commits of `branch` probably reached any remote branch under other hashes."""
    commits, upstream = branch.unpushed_commits, graph.history.refs[branch.ref_names[0]].upstream
    was_deleted_on_remote = upstream.startswith("refs/remotes/") and upstream not in graph.history.refs
    author_names = {commit.author.partition("<")[0] for commit in commits}

    def is_own_squash(commit: LogEntry) -> bool:
        # A forge attributes it to the author of the pull request, though maybe under another address.
        return bool(commit.pull_request_number) and commit.author.partition("<")[0] in author_names

    has_edited_squash = any(
        (was_deleted_on_remote and is_own_squash(commit)) or _collect_subjects(commits) <= commit.listed_subjects
        for commit in comparison.list_later_commits(commits)
        if commit.hash in graph.pushed_hashes
    )
    return has_edited_squash or comparison.find_applying_commit(commits, graph.pushed_hashes) is not None


def _collect_subjects(commits: Iterable[LogEntry]) -> set[str]:
    return {commit.subject for commit in commits if not commit.is_merge}


def are_distinctive(subjects: Iterable[str]) -> bool:
    return sum(len(subject.split()) for subject in subjects) >= _MIN_SUBJECT_WORD_COUNT


def build_branch_facts(
    config: Config,
    repository: Repository,
    graph: BranchGraph,
    user_commits: Sequence[LogEntry],
    start: float,
    end: float,
) -> list[Branch | UnpushedBranch]:
    """Return the facts of the branches that are shared, checked out, created since `start` or have `user_commits`."""
    names = {*graph.shared_names, *(commit.branch for commit in user_commits)}
    names |= {name for name, branch in graph.branches.items() if branch.worktree or branch.created_at >= start}
    branches = find_branch_states(graph, names)
    # A shared branch has no first commit of its own, so only its recent and unpushed ones count.
    recent_hashes = {commit.hash for commit in user_commits if not commit.branch}
    for branch in branches:
        if branch.status == "shared":
            branch.commits = [commit for commit in branch.commits if commit.hash in recent_hashes]
        if not _is_push_recorded(repository, branch.name):
            branch.unpushed_commits = []
    commits = [*(*branch.commits, *branch.unpushed_commits) for branch in branches]
    commits = select_user_entries(
        repository, [commit for commit in commits if commit.authored_at <= end], co_authored=True
    )
    user_hashes = {commit.hash for commit in commits} - find_excluded_commits(config, repository, commits)
    remote_names = {name.split("/", 3)[-1] for name in graph.history.refs if name.startswith("refs/remotes/")}
    facts: list[Branch | UnpushedBranch] = []
    for branch in branches:
        own_commits = [commit for commit in branch.commits if commit.hash in user_hashes and not commit.is_merge]
        unpushed_commits = [commit for commit in branch.unpushed_commits if commit.hash in user_hashes]
        last_commit = max(reversed(own_commits), key=lambda commit: commit.authored_at, default=None)
        facts.append(
            Branch(
                key=compute_key("branch state", repository.project.directory, branch.name),
                text=branch.name,
                is_untrusted=False,
                project=repository.project,
                scope=repository.project.directory,
                branch=branch.name,
                is_default=branch.name == graph.history.default_branch,
                worktree="" if is_path_excluded(config, branch.worktree) else branch.worktree,
                status=branch.status,
                created_at=branch.created_at,
                merged_at=branch.merged_at,
                pull_request_number=branch.pull_request_number,
                commit_count=len(own_commits),
                unpushed_count=len(unpushed_commits),
                is_pushed=branch.name in remote_names,
                last_commit_at=last_commit.authored_at if last_commit else 0,
                last_commit_subject=last_commit.subject if last_commit else "",
            )
        )
        if unpushed_commits:
            facts.append(_build_unpushed_branch(repository.project, branch.name, unpushed_commits[::-1]))
    return facts


def _is_push_recorded(repository: Repository, name: str) -> bool:
    """Return whether a refspec fetches the branch `name`. In a single-branch clone, a push leaves no trace."""
    patterns = (refspec.removeprefix("+").partition(":")[0] for refspec in repository.list_remote_settings("fetch"))
    return any(fnmatchcase(f"refs/heads/{name}", pattern) for pattern in patterns)


def _build_unpushed_branch(project: Project, name: str, commits: Sequence[LogEntry]) -> UnpushedBranch:
    timestamps = [commit.authored_at for commit in commits]
    return UnpushedBranch(
        key=compute_key("branch", project.directory, name),
        text=f"Push {'the detached commits' if name == 'HEAD' else name} in {project.name}",
        is_untrusted=False,
        project=project,
        location=DirectoryLocation(project.directory),
        scope=project.directory,
        detail="; ".join(commit.subject for commit in commits[:_MAX_LISTED_SUBJECTS]),
        created_on=get_local_date(min(timestamps)),
        recorded_at=max(timestamps),
        branch=name,
        commit_count=len(commits),
    )
