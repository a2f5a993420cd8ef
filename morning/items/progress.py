"""Compares open items with recent work, to find those that progressed, appear finished, or stalled."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta

from morning.core.facts import (
    Commit,
    ForgeItem,
    GitItem,
    OpenItemFact,
    Priority,
    ReportEntry,
    SessionItem,
    Ticket,
    WorkEvent,
    is_pull_request_link,
)
from morning.core.text import Words, compute_key, extract_keywords
from morning.items.merging import OpenItem

STALL_WORKING_DAYS = 5
_MAX_COMPLETION_QUESTIONS = 3
_PROGRESS_KEYWORD_SHARE = 0.5
_COMPLETION_KEYWORD_SHARE = 0.66
_MIN_SHARED_KEYWORDS = 2
_MAX_EVENTS_PER_KEYWORD = 50
_GENERIC_KEYWORDS = extract_keywords("add fix make write update finish implement do get feat chore")
_UNFINISHED_KEYWORDS = extract_keywords("wip start begin draft partial revert todo failing skeleton stub scaffold")


class KeywordIndex:
    """Finds the events that share keywords with an item, without comparing every pair."""

    def __init__(self, events: Sequence[WorkEvent]) -> None:
        self._events_by_keyword = defaultdict[str, list[tuple[WorkEvent, Words]]](list)
        for event in events:
            keywords = extract_keywords(event.text)
            for keyword in keywords:
                self._events_by_keyword[keyword].append((event, keywords))

    def find_matches(self, fact: OpenItemFact, min_share: float) -> Iterator[tuple[WorkEvent, Words]]:
        """Yield each event that has `min_share` of the keywords of `fact`, with the event's other keywords."""
        if not self._events_by_keyword:
            return
        keywords = _extract_specific_keywords(fact.text)
        required_count = max(_MIN_SHARED_KEYWORDS, math.ceil(len(keywords) * min_share))
        indexed = sorted(
            keywords & self._events_by_keyword.keys(), key=lambda word: (len(self._events_by_keyword[word]), word)
        )
        numbers = {keyword for keyword in keywords if not keyword.isalpha()}  # Invoice 41 is not invoice 42.
        # Every match has at least one of these rarest keywords.
        for keyword in indexed[: max(0, len(indexed) - required_count + 1)]:
            for event, event_keywords in self._events_by_keyword[keyword][-_MAX_EVENTS_PER_KEYWORD:]:
                is_other_project = event.project.id and fact.project.id and event.project.id != fact.project.id
                has_keywords = len(keywords & event_keywords) >= required_count and numbers <= event_keywords
                if has_keywords and not is_other_project:
                    yield event, event_keywords - keywords


def _extract_specific_keywords(text: str) -> Words:
    keywords = extract_keywords(text)
    specific = keywords - _GENERIC_KEYWORDS
    return specific if len(specific) >= _MIN_SHARED_KEYWORDS else keywords


def count_idle_days(item: OpenItem, working_days: Sequence[date]) -> int:
    return sum(day >= item.last_changed_on for day in working_days)


def get_stall_notice_key(item: OpenItem) -> str:
    return compute_key("stuck", item.fact.key)


def record_progress(items: Sequence[OpenItem], recent_events: Sequence[WorkEvent]) -> None:
    """Advance `last_changed_on` of each of `items` to the day after the last of `recent_events` that matches it."""
    index = KeywordIndex(recent_events if items else ())
    last_events_by_branch = {
        (event.project.id, event.branch): event
        for event in sorted(recent_events, key=lambda event: event.occurred_at)
        if event.work.feature_branch
    }
    for item in items:
        if not isinstance(item.fact, GitItem):
            events = [event for event, _ in index.find_matches(item.fact, _PROGRESS_KEYWORD_SHARE)]
            if is_pull_request_link(item.fact):  # Any work on its branch shows that it is still open.
                events += filter(None, [last_events_by_branch.get((item.fact.project.id, item.fact.branch))])
            for event in events:
                item.last_changed_on = max(item.last_changed_on, event.occurred_on + timedelta(days=1))


def attach_completion_evidence(items: Sequence[OpenItem], new_events: Sequence[WorkEvent]) -> None:
    """Set `completion_evidence` on the first few of `items` that one of `new_events` appears to finish."""
    index = KeywordIndex([event for event in new_events if _can_complete_item(event)])
    question_count = 0
    for item in items:
        is_eligible = not (item.looks_done or isinstance(item.fact, GitItem | ForgeItem | Ticket))
        if question_count < _MAX_COMPLETION_QUESTIONS and is_eligible:
            item.completion_evidence = _find_completion(index, item.fact)
            question_count += bool(item.completion_evidence)


def _can_complete_item(event: WorkEvent) -> bool:
    return isinstance(event, Commit) or (isinstance(event, ReportEntry) and not event.is_decision)


def _find_completion(index: KeywordIndex, fact: OpenItemFact) -> WorkEvent | None:
    for event, other_keywords in index.find_matches(fact, _COMPLETION_KEYWORD_SHARE):
        is_later = event.occurred_at > fact.recorded_at and event.occurred_on >= (fact.created_on or date.min)
        if is_later and not other_keywords & _UNFINISHED_KEYWORDS:
            return event
    return None


def flag_stalled_items(
    items: Sequence[OpenItem], working_days: Sequence[date], shown_dates: Mapping[str, date], today: date
) -> None:
    """Set `is_newly_stalled` or `is_collapsed`. `shown_dates` has the date on which each was called stuck."""
    for item in items:
        fact = item.fact
        is_planned = (fact.due_on and fact.due_on >= today) or item.next_due_on or fact.priority == Priority.LATER
        # An item from a session expires or, as a dated promise, is listed as overdue. Neither needs a second notice.
        has_other_notice = isinstance(fact, SessionItem) and (fact.due_on or not fact.is_commitment)
        may_be_finished = item.completion_evidence or item.looks_done
        if not (is_planned or has_other_notice or may_be_finished or isinstance(fact, ForgeItem | Ticket)):
            item.is_collapsed = shown_dates.get(get_stall_notice_key(item), date.min) >= item.last_changed_on
            item.is_newly_stalled = not item.is_collapsed and count_idle_days(item, working_days) >= STALL_WORKING_DAYS
