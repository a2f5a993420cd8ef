"""Decides, with no model, which items a later turn or the end of a pull request has settled."""

from collections.abc import Iterator, Sequence

from morning.core.facts import SHARED_BRANCHES, MergedPullRequest, OpenItemFact, PullRequest, UnpushedBranch
from morning.core.session_digest import SessionDigest, TestRun
from morning.core.text import tokenize_text
from morning.items.merging import OpenItem
from morning.items.pull_requests import get_branch_id, get_pull_request_id, is_pull_request_link
from morning.items.tables import PENDING_STATES, ItemOccurrence
from morning.sessions.agents.test_results import is_rerun_of


def find_closure_reason(fact: OpenItemFact, digests: Sequence[SessionDigest]) -> str:
    """Return what in `digests`, which are of the project of `fact`, settled it. Return "" if nothing did."""
    if not (origin := fact.origin):
        return ""
    later_digests = [digest for digest in digests if digest.last_activity_at > fact.recorded_at]
    own_turns = [*digest.turns for digest in later_digests if digest.session_id == fact.session_id]
    later_turns = [turn for turn in own_turns if turn.ended_at > fact.recorded_at]
    match origin.rule:
        case "test" if origin.test_run and _has_passed_since(origin.test_run, origin.branch, later_digests):
            return "a later test run passed"
        case "interruption" | "error" if any(turn.ending == "completed" for turn in later_turns):
            return "a later turn completed"
        case "question" | "plan" if later_turns and later_turns[-1].ending_detail != origin.quote:
            return "you replied"
        case "plan" if any(tokenize_text(digest.plan_title) == tokenize_text(origin.quote) for digest in later_digests):
            return "you accepted it in a new session"
        case _:
            return ""


def _has_passed_since(failure: TestRun, branch: str, digests: Sequence[SessionDigest]) -> bool:
    """Return whether a rerun of `failure` passed, and none has failed in the same tests since.

    A run that fails elsewhere may not have reached those tests, and one on another branch has other code.
    """
    turns = (turn for digest in digests for turn in digest.turns if branch in (*SHARED_BRANCHES, turn.branch))
    reruns = [
        run
        for turn in turns
        for run in turn.test_runs
        if run.timestamp > failure.timestamp and is_rerun_of(run, failure)
    ]
    decisive = (run for run in reruns if run.has_passed or not set(run.failed_tests).isdisjoint(failure.failed_tests))
    last_run = max(decisive, key=lambda run: run.timestamp, default=None)
    return bool(last_run and last_run.has_passed)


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
