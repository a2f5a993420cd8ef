"""The Next and Blocked entries."""

from dataclasses import replace
from datetime import date

from morning.briefing.context import BriefingContext
from morning.briefing.focus import format_timing, list_standalone_items, select_focus
from morning.briefing.ranking import rank_active_items
from morning.briefing.standup.entries import Entry, format_shareable_text
from morning.core.facts import ForgeItem, OpenItemFact, PullRequest, SessionItem, UnpushedBranch, is_pull_request_link
from morning.core.text import capitalize_first, normalize_words
from morning.core.time import format_date
from morning.items.merging import DUE_SOON_DAYS, OpenItem
from morning.workstreams.assembly import Workstream

_MAX_NEXT_ITEMS = 5
_MAX_TITLE_LENGTH = 60


def list_next_entries(context: BriefingContext) -> list[Entry]:
    """Return the workstreams and open items that the user can act on, in the order of Today's Focus."""
    items_by_key = {item.fact.key: item for item in list_standalone_items(context) if not _is_blocked(item.fact)}
    workstreams = [
        workstream
        for workstream in context.workstreams
        if workstream.step.text and not (workstream.step.loop and _is_blocked(workstream.step.loop))
    ]
    actions = select_focus(
        replace(context, open_items=list(items_by_key.values()), workstreams=workstreams), [], _MAX_NEXT_ITEMS
    )
    return [
        _build_workstream_entry(action.workstream)
        if action.workstream
        else _build_entry(items_by_key[action.facts[0].key], context.today)
        for action in actions
    ]


def _build_workstream_entry(workstream: Workstream) -> Entry:
    fact = workstream.fact
    title, step = (format_shareable_text(text, fact) for text in (fact.text, workstream.step.text))
    text = step if normalize_words(title) in normalize_words(step) else f"{title}: {step}"
    return Entry(fact.project.name, text, fact.work.feature_branch, workstream.get_pull_request_link()[0])


def list_blocked_entries(context: BriefingContext) -> list[Entry]:
    today = context.today
    known_urls = {item.fact.work.pull_request for item in context.open_items if isinstance(item.fact, PullRequest)}
    return [
        _build_entry(item, today)
        for item in rank_active_items(context.open_items, today)
        if _is_blocked(item.fact)
        and not (is_pull_request_link(item.fact) and item.fact.work.pull_request in known_urls)
        if not (item.fact.kind == "decision" and (item.get_days_left(today) or 0) > DUE_SOON_DAYS)
    ]


def _get_pull_request_reference(fact: OpenItemFact) -> str:
    if isinstance(fact, SessionItem) and (link := fact.pull_request):
        return link.reference
    return fact.reference if isinstance(fact, PullRequest) else ""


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
    return Entry(fact.project.name, text, fact.work.feature_branch, _get_pull_request_reference(fact))
