"""Decides, with no model, which items a later turn or a pull request has settled."""

from collections.abc import Iterator, Sequence

from morning.core.facts import (
    MergedPullRequest,
    OpenItemFact,
    PullRequest,
    SessionItem,
    UnpushedBranch,
    is_commitment,
    is_pull_request_link,
    outlives_branch,
)
from morning.core.project import SHARED_BRANCHES
from morning.core.session_digest import SessionDigest, TestRun
from morning.core.text import tokenize_text
from morning.items.merging import OpenItem
from morning.items.tables import PENDING_STATES, ItemOccurrence
from morning.sessions.agents.test_results import is_rerun_of


def find_closure_reason(fact: SessionItem, digests: Sequence[SessionDigest]) -> str:
    """Return what in `digests`, which are of the project of `fact`, settled it. Return "" if nothing did."""
    later_digests = [digest for digest in digests if digest.last_activity_at > fact.recorded_at]
    own_turns = [*digest.turns for digest in later_digests if digest.session_id == fact.session_id]
    later_turns = [turn for turn in own_turns if turn.ended_at > fact.recorded_at]
    has_reply = any(turn.prompts or turn.answered_questions for turn in later_turns)  # A notification has neither.
    match fact.rule:
        case "test" if fact.test_run and _has_passed_since(fact.test_run, fact.branch, later_digests):
            return "a later test run passed"
        case "interruption" | "error" if any(turn.ending == "completed" for turn in later_turns):
            return "a later turn completed"
        case "question" | "plan" if has_reply and later_turns[-1].ending_detail != fact.quote:
            return "you replied"
        case "plan" if any(tokenize_text(digest.plan_title) == tokenize_text(fact.quote) for digest in later_digests):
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
    return {fact.work.pull_request for fact in facts if isinstance(fact, PullRequest)}


def find_pull_request_closures(
    items: Sequence[OpenItem], merges: Sequence[MergedPullRequest], forge_occurrences: Sequence[ItemOccurrence]
) -> Iterator[tuple[OpenItemFact, str]]:
    """Yield each of `items` that the end of its pull request settles, with the reason. `merges` is oldest first."""
    merges_by_id = {merge.work.pull_request: merge for merge in merges}
    merges_by_branch = {(merge.project.id, merge.branch): merge for merge in merges if merge.work.feature_branch}
    closed_by_id = {
        old.fact.work.pull_request: old.fact
        for old in forge_occurrences
        if isinstance(old.fact, PullRequest) and old.removed_on and not old.is_scope_missing
    }
    open_ids = list_open_pull_request_ids(forge_occurrences)
    for item in items:
        fact, work = item.fact, item.fact.work
        if item.state not in PENDING_STATES or is_commitment(fact) or work.pull_request in open_ids:
            continue
        merge = merges_by_id.get(work.pull_request) or merges_by_branch.get((work.project, work.branch))
        if merge and _is_settled_by(fact, merge):
            yield fact, f"{merge.reference} merged"
        elif is_pull_request_link(fact) and (closed := closed_by_id.get(work.pull_request)):
            yield fact, f"{closed.reference} is no longer open"


def find_passing_check_closures(
    facts: Sequence[SessionItem], forge_occurrences: Sequence[ItemOccurrence]
) -> Iterator[tuple[SessionItem, str]]:
    """Yield each failing test in `facts` whose pull request passes its checks on a later commit, with the reason."""
    pull_requests = [old.fact for old in forge_occurrences if isinstance(old.fact, PullRequest) and not old.removed_on]
    for fact in (fact for fact in facts if fact.rule == "test"):
        for pull_request in pull_requests:
            work, other = fact.work, pull_request.work
            is_same_branch = work.feature_branch and (work.project, work.branch) == (other.project, other.branch)
            if is_same_branch and pull_request.passing_commit_at > fact.recorded_at:
                yield fact, f"the checks of {pull_request.reference} passed on a later commit"


def _is_settled_by(fact: OpenItemFact, merge: MergedPullRequest) -> bool:
    if isinstance(fact, UnpushedBranch) and not merge.contains_local_branch:
        return False
    if fact.recorded_at <= merge.occurred_at:
        return True
    # A link or a follow-up can be recorded after the merge.
    is_own_pull_request = fact.work.pull_request == merge.work.pull_request
    return is_own_pull_request and (is_pull_request_link(fact) or outlives_branch(fact))
