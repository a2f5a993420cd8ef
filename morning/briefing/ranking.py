"""Scores open items and workstreams by rule. A score runs from 0 to 100."""

from datetime import date, datetime

from morning.core.facts import (
    Decision,
    ForgeItem,
    Priority,
    PullRequest,
    ReviewRequest,
    SessionItem,
    SuspendedWork,
    Ticket,
    UnpushedBranch,
)
from morning.core.time import RECENT_WORKING_DAY_COUNT, SECONDS_PER_DAY
from morning.items.merging import DUE_SOON_DAYS, LONG_OVERDUE_DAYS, OpenItem
from morning.workstreams.assembly import Workstream, find_latest_workstream

MIN_FOCUS_SCORE = 20

_OVERDUE_SCORE = 90
_LONG_OVERDUE_SCORE = 15
_SCORES_BY_DAYS_LEFT = (100, 95, 80, 79, 46, 45, 44, 43)  # From today to `DUE_SOON_DAYS`.
_DISTANT_DATE_SCORE = 10
_SCORES_BY_PRIORITY = frozendict({Priority.TODAY: 85, Priority.NOW: 55, Priority.NEXT: 25, Priority.LATER: 0})
CANNOT_WAIT_SCORE = _SCORES_BY_PRIORITY[Priority.TODAY]
_DECISION_SCORE = 35
_WAITING_SCORE = 5
_LONG_WAITING_SCORE = 40
_LONG_WAITING_DAYS = 7
# An item from a session is ranked by its category. It expires instead of losing rank with age.
_SCORES_BY_CATEGORY = frozendict(
    commitment=72, follow_up=64, next_action=60, decision=52, waiting=_WAITING_SCORE, deferred=0
)
_BONUSES_BY_RULE = frozendict(test=6, error=4, interruption=2, plan=6, question=6)
_PULL_REQUEST_BONUS = 4  # Other people are waiting for it.
# An item from a report or branch is most useful while its context is fresh.
_FRESH_BRANCH_SCORE = 49
_FRESH_RECORD_SCORE = 57
_DECAY_PER_DAY = 3
_MIN_RECORD_SCORE = 10
_SCORES_BY_PULL_REQUEST_STATUS = frozendict(
    failing=87, changes_requested=86, approved=68, conflicting=62, unrequested=60, waiting=_WAITING_SCORE, draft=15
)
_BLOCKING_REVIEW_SCORE = 88
FURTHER_REVIEW_SCORE = 50  # The maximum for each review after the first, so that a queue does not fill the focus.
_TEAM_REVIEW_SCORE = 30
_ISSUE_SCORE = 10
# In replays of real weeks, the share of workstreams that were continued the same day was: unmerged and active in the
# last day, 59%; idle for one to four days, 8%; the default branch, 8%; merged, 2.5%; idle for longer, 0.4%.
_RECENT_WORKSTREAM_SCORE = 76
_EMPTY_BRANCH_SCORE = 60  # Recent, but its session moved on to another branch and left no commit.
_IDLE_WORKSTREAM_SCORE = 48
_FINISHED_WORKSTREAM_SCORE = 47  # Only for the one that the user worked on last.
_OLD_WORKSTREAM_SCORE = 24
_MAX_IDLE_DAYS = 4
_SESSION_LEAD_SECONDS = 3600  # A commit with no session is often a quick fix beside the day's main work.
_ABANDONED_SCORE = 15
_ABANDONED_DAYS = 14  # With no activity on the forge.


def compute_urgency(item: OpenItem, today: date) -> int:
    fact, days_left = item.fact, item.get_days_left(today)
    if days_left is not None and (score := _score_due_date(item, days_left, today)) is not None:
        return score
    if isinstance(fact, ForgeItem):
        return _score_forge_item(fact, today)
    if fact.kind == "waiting":
        return _LONG_WAITING_SCORE if (today - item.opened_on).days >= _LONG_WAITING_DAYS else _WAITING_SCORE
    if isinstance(fact, SessionItem):
        return _score_session_item(fact)
    if isinstance(fact, Decision):
        return _DECISION_SCORE
    if fact.recorded_at:
        is_saved_in_git = isinstance(fact, UnpushedBranch) or (
            isinstance(fact, SuspendedWork) and fact.priority < Priority.NOW
        )
        fresh_score = _FRESH_BRANCH_SCORE if is_saved_in_git else _FRESH_RECORD_SCORE + fact.priority
        return max(_MIN_RECORD_SCORE, fresh_score - _DECAY_PER_DAY * (today - item.last_changed_on).days)
    return _SCORES_BY_PRIORITY[fact.priority]


def _score_forge_item(fact: ForgeItem, today: date) -> int:
    if isinstance(fact, PullRequest):
        has_waited_long = fact.status == "waiting" and (today - (fact.created_on or today)).days >= _LONG_WAITING_DAYS
        score = _LONG_WAITING_SCORE if has_waited_long else _SCORES_BY_PULL_REQUEST_STATUS[fact.status]
    elif isinstance(fact, ReviewRequest):
        score = _BLOCKING_REVIEW_SCORE if fact.is_blocking else _TEAM_REVIEW_SCORE
    else:
        score = _ISSUE_SCORE
    return min(score, _ABANDONED_SCORE) if (today - fact.updated_on).days > _ABANDONED_DAYS else score


def _score_session_item(fact: SessionItem) -> int:
    if fact.is_waiting_for_merge:
        return _WAITING_SCORE
    score = _SCORES_BY_CATEGORY[fact.category] + _BONUSES_BY_RULE.get(fact.rule, 0)
    return score + _PULL_REQUEST_BONUS if score and fact.pull_request else score


def _score_due_date(item: OpenItem, days_left: int, today: date) -> int | None:
    """Return the score that the due date gives `item`, or None for a current note item whose date is distant."""
    fact = item.fact
    if days_left < -LONG_OVERDUE_DAYS and not item.is_urgent(today):
        return _LONG_OVERDUE_SCORE
    if days_left < 0:
        return _OVERDUE_SCORE
    if fact.kind == "waiting":
        return _WAITING_SCORE
    if days_left <= DUE_SOON_DAYS:
        return max(_SCORES_BY_DAYS_LEFT[days_left], CANNOT_WAIT_SCORE if fact.priority == Priority.TODAY else 0)
    return _DISTANT_DATE_SCORE if fact.recorded_at or fact.priority < Priority.NOW else None


def sort_by_urgency(items: list[OpenItem], today: date) -> list[OpenItem]:
    def get_rank(item: OpenItem) -> tuple[int, float, int]:
        days_waited = (today - item.opened_on).days if isinstance(item.fact, ForgeItem) else 0
        return (
            -compute_urgency(item, today),
            -item.fact.recorded_at if isinstance(item.fact, SessionItem) else 0,
            -days_waited,
        )

    return sorted(items, key=get_rank)


def rank_active_items(items: list[OpenItem], today: date) -> list[OpenItem]:
    """Return `items` most urgent first, without those collapsed, or apparently finished and able to wait."""
    return [
        item
        for item in sort_by_urgency(items, today)
        if not item.is_collapsed and (not item.looks_done or item.fact.due_on == today)
        if not item.completion_evidence or compute_urgency(item, today) >= CANNOT_WAIT_SCORE
    ]


def _score_workstream(workstream: Workstream, now: datetime, *, is_latest: bool) -> int:
    """Return a score that depends only on recency and the merge state, unless its pull request or ticket is urgent."""
    loop = workstream.step.loop
    forge_score = _score_forge_item(loop, now.date()) if isinstance(loop, PullRequest) else 0
    tickets = [item for item in workstream.evidence.items if isinstance(item.fact, Ticket) and workstream.is_listed]
    ticket_scores = (
        compute_urgency(item, now.date()) for item in tickets if workstream.status != "waiting" or item.fact.due_on
    )
    return max(forge_score, *ticket_scores, _score_recency(workstream, now.timestamp(), is_latest=is_latest))


def _score_recency(workstream: Workstream, now: float, *, is_latest: bool) -> int:
    if workstream.status == "finished":
        return _FINISHED_WORKSTREAM_SCORE if is_latest else 0
    if workstream.status == "waiting" or workstream.idle_day_count >= RECENT_WORKING_DAY_COUNT:
        return 0
    if not workstream.idle_day_count:
        return _EMPTY_BRANCH_SCORE if workstream.evidence.is_left_empty else _RECENT_WORKSTREAM_SCORE
    idle_days = (now - workstream.fact.active_at) // SECONDS_PER_DAY
    return _IDLE_WORKSTREAM_SCORE if idle_days <= _MAX_IDLE_DAYS else _OLD_WORKSTREAM_SCORE


def sort_workstreams(workstreams: list[Workstream], now: datetime) -> list[tuple[int, Workstream]]:
    """Return `workstreams` with their scores, best first. Of two with one score, the more recent is first."""
    latest = find_latest_workstream(workstreams)

    def get_rank(pair: tuple[int, Workstream]) -> tuple[int, float]:
        score, workstream = pair
        return -score, -workstream.fact.active_at - (_SESSION_LEAD_SECONDS if workstream.evidence.session else 0)

    return sorted(
        ((_score_workstream(other, now, is_latest=other is latest), other) for other in workstreams), key=get_rank
    )
