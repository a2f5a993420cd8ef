"""Decides, with no model, which items a later turn has settled."""

import re
from collections.abc import Sequence

from morning.core.facts import OpenItemFact
from morning.core.session_digest import PullRequestLink, SessionDigest, TestRun
from morning.core.text import split_sentences, tokenize_text
from morning.sources.sessions.test_results import is_rerun_of

_UNNUMBERED_MERGE = re.compile(
    r"\balready merged\b|\bmerged (?:it|the pr)\b|\bpr (?:is|was|got) merged\b", re.IGNORECASE
)
_CONDITIONAL_OR_NEGATED_MERGE = re.compile(
    r"\b(?:not|never|once|when|after|until|before|if|unless|be|get)\b.{0,40}\bmerged|n['’]t\b|\?$"
    r"|\bmerged (?:origin/)?(?:main|master)\b",
    re.IGNORECASE,
)


def find_closure_reason(fact: OpenItemFact, digests: Sequence[SessionDigest]) -> str:
    """Return what in `digests`, which are of the project of `fact`, settled it. Return "" if nothing did."""
    if not (origin := fact.origin):
        return ""
    later_digests = [digest for digest in digests if digest.last_activity_at > fact.recorded_at]
    own_turns = [*digest.turns for digest in later_digests if digest.session_id == fact.session_id]
    later_turns = [turn for turn in own_turns if turn.ended_at > fact.recorded_at]
    match origin.rule:
        case "test" if origin.test_run and _has_passed_since(origin.test_run, later_digests):
            return "a later test run passed"
        case "interruption" | "error" if any(turn.ending == "completed" for turn in later_turns):
            return "a later turn completed"
        case "question" | "plan" if later_turns and later_turns[-1].ending_detail != origin.quote:
            return "you replied"
        case "plan" if any(tokenize_text(digest.plan_title) == tokenize_text(origin.quote) for digest in later_digests):
            return "you accepted it in a new session"
        case "pull_request" if origin.pull_request and any(
            _is_reported_merged(digest, origin.pull_request)
            for digest in later_digests
            if digest.session_id == fact.session_id
        ):
            return "its session says that it merged"
        case _:
            return ""


def _is_reported_merged(digest: SessionDigest, link: PullRequestLink) -> bool:
    """Return whether a turn after `link` says that it merged. A sentence with no number is about the newest link."""
    for turn in (turn for turn in digest.turns if turn.started_at > link.timestamp):
        is_newest = not any(link.timestamp < other.timestamp <= turn.ended_at for other in digest.pull_requests)
        texts = (*(prompt.text for prompt in turn.prompts), *turn.merge_remarks, turn.answer)
        for sentence in (sentence for text in texts if "merged" in text for sentence in split_sentences(text)):
            numbers = re.findall(r"#(\d+)", sentence)
            is_about_link = str(link.number) in numbers if numbers else is_newest and _UNNUMBERED_MERGE.search(sentence)
            if (
                is_about_link
                and re.search(r"\bmerged\b", sentence)
                and not _CONDITIONAL_OR_NEGATED_MERGE.search(sentence)
            ):
                return True
    return False


def _has_passed_since(failure: TestRun, digests: Sequence[SessionDigest]) -> bool:
    """Return whether the last rerun of `failure` passed, or failed only in other tests."""
    runs = (run for digest in digests for turn in digest.turns for run in turn.test_runs)
    reruns = (run for run in runs if run.timestamp > failure.timestamp and is_rerun_of(run, failure))
    if not (last_run := max(reruns, key=lambda run: run.timestamp, default=None)):
        return False
    return last_run.has_passed or bool(
        last_run.failed_tests and not set(last_run.failed_tests) & set(failure.failed_tests)
    )
