"""Finds the branches that share no history with the default branch. Tools keep their own records on such branches."""

from collections import defaultdict
from collections.abc import Collection

from morning.core.checkout import Checkout
from morning.sources.git.history import History, get_branch_name


def find_unrelated_branches(checkout: Checkout, history: History) -> set[str]:
    """Return their names, except those that are checked out. In a shallow clone, nothing proves a branch unrelated."""
    if not history.default_branch or (checkout.common_directory / "shallow").exists():
        return set()
    neighbours = defaultdict[str, list[str]](list)
    for commit in history.entries.values():
        neighbours[commit.hash] += commit.parents
        for parent in commit.parents:
            neighbours[parent].append(commit.hash)
    # A commit that was not read may lead to the default branch, so whatever touches one counts as related.
    pending = [commit_hash for commit_hash in neighbours if commit_hash not in history.entries]
    pending += [ref.hash for name, ref in history.refs.items() if get_branch_name(name) == history.default_branch]
    related = set[str]()
    while pending:
        if (commit_hash := pending.pop()) not in related:
            related.add(commit_hash)
            pending += neighbours[commit_hash]
    kept_names = {
        get_branch_name(name)
        for name, ref in history.refs.items()
        if ref.worktree or ref.hash in related or ref.hash not in history.entries
    }
    return set(map(get_branch_name, history.refs)) - kept_names


def remove_branches(history: History, names: Collection[str]) -> History:
    """Return `history` without the branches `names`, and without the commits that only they have."""
    refs = {name: ref for name, ref in history.refs.items() if get_branch_name(name) not in names}
    removed = history.find_ancestors(ref.hash for name, ref in history.refs.items() if name not in refs)
    removed -= history.find_ancestors(ref.hash for ref in refs.values())
    entries = {commit_hash: commit for commit_hash, commit in history.entries.items() if commit_hash not in removed}
    return history._replace(refs=refs, entries=entries)
