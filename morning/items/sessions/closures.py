"""Decides, with no model, which items a later turn has settled."""

from collections.abc import Sequence

from morning.core.facts import SHARED_BRANCHES, OpenItemFact
from morning.core.session_digest import SessionDigest, TestRun
from morning.core.text import tokenize_text
from morning.sources.sessions.test_results import is_rerun_of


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
