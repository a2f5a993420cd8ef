"""The Next and Blocked entries."""

from dataclasses import replace
from datetime import date

from morning.briefing.context import BriefingContext
from morning.briefing.focus import format_timing, select_focus
from morning.briefing.ranking import rank_active_items
from morning.briefing.standup.entries import Entry, format_shareable_text
from morning.core.facts import ForgeItem, OpenItemFact, PullRequest, UnpushedBranch
from morning.core.text import capitalize_first
from morning.core.time import format_date
from morning.items.merging import DUE_SOON_DAYS, OpenItem
from morning.items.pull_requests import find_forge_fact, list_session_parts

_MAX_NEXT_ITEMS = 5
_MAX_TITLE_LENGTH = 60


def list_next_entries(context: BriefingContext) -> list[Entry]:
    """Return the open items that the user can act on, in the order of Today's Focus."""
    items_by_key = {item.fact.key: item for item in context.open_items if not _is_blocked(item.fact)}
    actions = select_focus(replace(context, open_items=list(items_by_key.values())), [], _MAX_NEXT_ITEMS)
    return [_build_entry(items_by_key[action.facts[0].key], context.today) for action in actions]


def list_blocked_entries(context: BriefingContext) -> list[Entry]:
    today = context.today
    return [
        _build_entry(item, today)
        for item in rank_active_items(context.open_items, today)
        if _is_blocked(item.fact)
        if not (item.fact.kind == "decision" and (item.get_days_left(today) or 0) > DUE_SOON_DAYS)
    ]


def get_branch(fact: OpenItemFact) -> str:
    """Return the feature branch that `fact` or a part of it is about, or ""."""
    if isinstance(forge_fact := find_forge_fact(fact), PullRequest):
        return forge_fact.work.feature_branch
    return fact.work.feature_branch


def get_pull_request_reference(fact: OpenItemFact) -> str:
    if isinstance(forge_fact := find_forge_fact(fact), PullRequest):
        return forge_fact.reference
    links = (part.pull_request for part in list_session_parts(fact))
    return next((f"{link.repository}#{link.number}" for link in links if link), "")


def _is_blocked(fact: OpenItemFact) -> bool:
    return fact.kind in ("waiting", "decision") or (isinstance(fact, PullRequest) and fact.status == "waiting")


def _build_entry(item: OpenItem, today: date) -> Entry:
    fact = item.fact
    text = capitalize_first(format_shareable_text(fact.text, fact))
    if isinstance(fact, ForgeItem):
        title = format_shareable_text(fact.title, fact, _MAX_TITLE_LENGTH)
        text = (fact.reference if _is_blocked(fact) else text) + (f" “{title}”" if title else "")
    elif isinstance(fact, UnpushedBranch):
        text = f"Push {fact.branch}"
    elif fact.kind == "decision":
        text = f"Needs a decision: {text}"
    if item.qualifier and not fact.project.name:
        text += f" {format_shareable_text(item.qualifier, fact)}"
    if fact.kind == "waiting" or (isinstance(fact, PullRequest) and _is_blocked(fact)):
        text += f": {format_timing(item, today)}"
    elif fact.due_on:
        day = "today" if fact.due_on == today else format_date(fact.due_on, today)
        text += f", {'was due' if fact.due_on < today else 'due'} {day}"
    return Entry(fact.project.name, text, get_branch(fact), get_pull_request_reference(fact))
