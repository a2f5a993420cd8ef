"""Decides which items GitHub's answers have settled."""

from collections.abc import Iterator, Sequence

from morning.core.facts import MergedPullRequest, OpenItemFact, PullRequest, UnpushedBranch
from morning.items.merging import OpenItem
from morning.items.pull_requests import get_branch_id, get_pull_request_id, is_pull_request_link
from morning.storage.open_items import PENDING_STATES, ItemOccurrence


def list_open_pull_request_ids(occurrences: Sequence[ItemOccurrence]) -> set[str]:
    facts = (occurrence.fact for occurrence in occurrences if not occurrence.removed_on)
    return {get_pull_request_id(fact) for fact in facts if isinstance(fact, PullRequest)}


def find_pull_request_closures(
    items: Sequence[OpenItem], merges: Sequence[MergedPullRequest], github_occurrences: Sequence[ItemOccurrence]
) -> Iterator[tuple[OpenItemFact, str]]:
    """Yield each of `items` that the end of its pull request settles, with the reason. `merges` is oldest first."""
    merges_by_id = {get_pull_request_id(merge): merge for merge in merges}
    merges_by_branch = {branch_id: merge for merge in merges if (branch_id := get_branch_id(merge))}
    closed_by_id = {
        get_pull_request_id(old.fact): old.fact
        for old in github_occurrences
        if isinstance(old.fact, PullRequest) and old.removed_on and not old.is_scope_missing
    }
    open_ids = list_open_pull_request_ids(github_occurrences)
    for item in items:
        fact, pull_request_id, branch_id = item.fact, get_pull_request_id(item.fact), get_branch_id(item.fact)
        if item.state not in PENDING_STATES or fact.is_commitment or pull_request_id in open_ids:
            continue
        merge = merges_by_id.get(pull_request_id) or (merges_by_branch.get(branch_id) if branch_id else None)
        if merge and _is_settled_by(fact, merge):
            yield fact, f"{merge.reference} merged"
        elif is_pull_request_link(fact) and (closed := closed_by_id.get(pull_request_id)):
            yield fact, f"{closed.reference} is no longer open"


def _is_settled_by(fact: OpenItemFact, merge: MergedPullRequest) -> bool:
    if isinstance(fact, UnpushedBranch) and not merge.contains_local_branch:
        return False
    if fact.recorded_at <= merge.occurred_at:
        return True
    # A link or a follow-up can be recorded after the merge.
    is_own_pull_request = get_pull_request_id(fact) == get_pull_request_id(merge)
    return is_own_pull_request and (is_pull_request_link(fact) or fact.outlives_branch)
