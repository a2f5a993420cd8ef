"""Selects the commits and merges that the session analysis gets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from msgspec.structs import replace

from morning.core.facts import Branch, Commit, Fact, MergedPullRequest
from morning.core.project import ProjectId


def list_default_branches(facts: Sequence[Fact]) -> set[tuple[ProjectId, str]]:
    return {(fact.project.id, fact.branch) for fact in facts if isinstance(fact, Branch) and fact.is_default}


def list_branch_commits(facts: Sequence[Fact]) -> list[Commit]:
    """Return the commits in `facts` that change something, and the last merge of each feature branch, oldest first.

    A merge has the `branch` that it merged. One that only updates a branch, such as "Merge branch 'main'", is omitted.
    """
    defaults = list_default_branches(facts)
    last_merges: dict[tuple[ProjectId, str], Commit] = {}
    for merge in sorted(filter(None, map(_build_merge, facts)), key=lambda merge: -merge.occurred_at):
        if merge.work.feature_branch and (merge.project.id, merge.branch) not in defaults:
            last_merges.setdefault((merge.project.id, merge.branch), merge)
    commits = (fact for fact in facts if isinstance(fact, Commit) and not fact.is_merge)
    return sorted([*commits, *last_merges.values()], key=lambda commit: commit.occurred_at)


def _build_merge(fact: Fact) -> Commit | None:
    """Return the merge that `fact` shows, if any. A squash, or a merge by someone else, is no commit of the user's."""
    match fact:
        case Commit() if fact.merged_branch:
            return replace(fact, branch=fact.merged_branch)
        case Branch(status="merged", merged_at=merged_at) | MergedPullRequest(occurred_at=merged_at):
            return Commit(
                key=fact.key,
                text=f"Merged {fact.branch}",
                is_untrusted=False,
                project=fact.project,
                branch=fact.branch,
                occurred_at=merged_at,
                is_merge=True,
            )
        case _:
            return None


def interleave_branches(commits: Iterable[Commit]) -> list[Commit]:
    """Return the newest of `commits` on each branch, then the second newest, and so on. `commits` is oldest first."""
    commits_by_branch = defaultdict[tuple[ProjectId, str], list[Commit]](list)
    for commit in commits:
        commits_by_branch[commit.project.id, commit.branch].append(commit)
    return [commit for row in zip_longest(*map(reversed, commits_by_branch.values())) for commit in row if commit]
