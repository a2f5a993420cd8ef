"""Selects and phrases the actions under Today's Focus."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from morning.briefing import ranking
from morning.briefing.context import BriefingContext
from morning.core.facts import (
    Decision,
    Fact,
    ForgeItem,
    NoteItem,
    OpenItemFact,
    Priority,
    PullRequest,
    ReviewRequest,
    SessionItem,
    Ticket,
    UnpushedBranch,
    WorkEvent,
    WorkstreamFact,
    is_commitment,
    outlives_branch,
)
from morning.core.text import (
    capitalize_first,
    extract_keywords,
    format_count,
    terminate_sentence,
    truncate_text,
)
from morning.core.time import format_date, format_due_date
from morning.items.merging import OpenItem
from morning.items.overrides import get_due_date
from morning.workstreams.assembly import Workstream, find_latest_workstream, index_workstreams

_MAX_FOCUS_ITEMS = 3
_MAX_FINISHED_POSITION = 2  # After two open entries, the latest work is only named below them if it is finished.
_MAX_CANDIDATE_ITEMS = 100
_MIN_NAMING_KEYWORDS = 2
_REASON_PREFIXES_BY_RULE = frozendict(
    test="failing since",
    interruption="cut short on",
    error="stopped by an API error on",
    question="unanswered since",
    plan="waiting for you since",
)


@dataclass(frozen=True)
class Action:
    text: str  # Empty for a model's statement that failed its check.
    facts: list[Fact]  # The one that it is about comes first.
    workstream: Workstream | None = None  # Set if that fact is a workstream's. `text` is then its next step.

    @property
    def headline(self) -> str:
        return ": ".join(filter(None, (self.facts[0].text, self.text))) if self.workstream else self.text


def format_timing(item: OpenItem, today: date) -> str:
    """Return the due date or the age of `item`, as in "overdue by 3 days" or "waiting 8 days"."""
    fact, age_days = item.fact, (today - item.opened_on).days
    if isinstance(fact, ForgeItem) and not fact.due_on:
        return _format_forge_status(fact, age_days)
    if fact.kind == "waiting":
        waited = f"waiting {format_count(age_days, 'day')}" if age_days or fact.created_on else "waiting"
        return f"{waited} ({format_due_date(fact.due_on, today)})" if fact.due_on else waited
    if fact.due_on:
        next_date = f"; again {format_due_date(item.next_due_on, today)}" if item.next_due_on else ""
        return format_due_date(fact.due_on, today) + next_date
    return f"open {format_count(age_days, 'day')}" if age_days else ""


def _format_forge_status(fact: ForgeItem, age_days: int) -> str:
    age = format_count(age_days, "day")
    if isinstance(fact, ReviewRequest):
        return f"{fact.detail} {age} ago" if age_days else f"{fact.detail} today"
    is_waiting = isinstance(fact, PullRequest) and fact.status == "waiting"
    return f"{fact.detail}, {age}" if is_waiting and age_days else fact.detail


def build_action(item: OpenItem, today: date) -> Action:
    """Phrase `item` as an action with its reason, without a model."""
    fact, name = item.fact, truncate_text(item.fact.text, 140).rstrip(".")
    if fact.kind == "waiting":
        name = f"Chase {name}"
    elif isinstance(fact, Decision):
        name = f"Decide on {name}"
    elif fact.kind == "decision" and name.endswith("?"):
        name = f"Answer “{name}”"
    return Action(f"{name}: {format_reason(item, today)}", [fact])


def format_reason(item: OpenItem, today: date) -> str:
    fact, timing = item.fact, format_timing(item, today)
    if fact.kind == "waiting" or isinstance(fact, Decision):
        return timing or "undecided"
    if isinstance(fact, NoteItem) and fact.scheduled_on and fact.scheduled_on <= today and not fact.due_on:
        return f"scheduled for {'today' if fact.scheduled_on == today else format_date(fact.scheduled_on, today)}"
    if fact.due_on:
        return timing if fact.due_on < today else f"due {timing}"
    if isinstance(fact, ForgeItem):
        return timing
    if isinstance(fact, Ticket):
        return {Priority.TODAY: "urgent", Priority.NOW: "high priority"}.get(fact.priority, f"in {fact.section_title}")
    if isinstance(fact, UnpushedBranch):
        return f"{format_count(fact.commit_count, 'commit')} only on this machine"
    if isinstance(fact, SessionItem) and fact.is_branch_merged:
        return f"{fact.branch} has merged"
    if isinstance(fact, SessionItem):
        prefix = "you committed to it on" if fact.is_commitment else _REASON_PREFIXES_BY_RULE.get(fact.rule)
        return f"{prefix or 'open since'} {format_date(item.opened_on, today)}"
    if fact.recorded_at:
        return f"{'promised' if is_commitment(fact) else 'left open'} on {format_date(fact.recorded_on, today)}"
    return f"listed under {fact.heading}" if isinstance(fact, NoteItem) and fact.heading else "in your notes"


def build_workstream_action(workstream: Workstream) -> Action:
    return Action(workstream.step.text, [workstream.fact], workstream)


def list_standalone_items(context: BriefingContext) -> list[OpenItem]:
    """Return the open items that their workstream's entry does not stand for."""
    workstreams_by_key = index_workstreams(context.workstreams)

    def is_standalone(fact: OpenItemFact) -> bool:
        workstream = workstreams_by_key.get(fact.key)
        if not workstream or fact.due_on or outlives_branch(fact):
            return True
        if isinstance(fact, PullRequest | Ticket):
            return not workstream.is_listed
        is_listed_by_kind = isinstance(fact, SessionItem) and fact.rule == "model" and fact.kind != "task"
        return is_listed_by_kind and not (workstream.is_listed and fact == workstream.step.loop)

    return [item for item in context.open_items if is_standalone(item.fact)]


def rank_candidates(context: BriefingContext) -> list[tuple[int, Action]]:
    """Return what the focus can hold, with its score, best first."""
    today, latest = context.today, find_latest_workstream(context.workstreams)
    scored = [
        (score, build_workstream_action(workstream))
        for score, workstream in ranking.sort_workstreams(context.workstreams, context.now)
        if (workstream.is_listed and not workstream.is_abandoned) or workstream is latest
    ]
    listed = (workstream for workstream in context.workstreams if workstream.is_listed)
    joined_ticket_keys = {loop.key for workstream in listed for loop in workstream.loops if isinstance(loop, Ticket)}
    has_review = False
    for item in ranking.rank_active_items(list_standalone_items(context), today)[:_MAX_CANDIDATE_ITEMS]:
        score = ranking.compute_urgency(item, today)
        if isinstance(item.fact, ReviewRequest):
            score, has_review = min(score, ranking.FURTHER_REVIEW_SCORE) if has_review else score, True
        if not item.is_newly_stalled and item.fact.key not in joined_ticket_keys:
            scored.append((score, build_action(item, today)))
    return sorted(scored, key=lambda pair: -pair[0])


def select_focus(
    context: BriefingContext, model_actions: list[Action], max_count: int = _MAX_FOCUS_ITEMS
) -> list[Action]:
    """Return the usable `model_actions`, then the best candidates by rule: whatever cannot wait, or fills a slot."""
    workstreams_by_key = index_workstreams(context.workstreams)
    candidates = rank_candidates(context)
    actions_by_key = {action.facts[0].key: action for _, action in candidates}
    completed = (_complete_action(context, action, actions_by_key, workstreams_by_key) for action in model_actions)
    chosen = [(ranking.CANNOT_WAIT_SCORE, action) for action in completed if action]
    slot_count = len(model_actions) if chosen else max_count  # A rule fills the slot of each unusable action.

    actions, used_keys = list[Action](), set[str]()
    for score, action in (*chosen, *candidates):
        fact = action.facts[0]
        workstream = workstreams_by_key.get(fact.key)
        slot_key = workstream.fact.key if workstream else fact.key
        min_score = ranking.MIN_FOCUS_SCORE if len(actions) < slot_count else ranking.CANNOT_WAIT_SCORE
        is_hidden = context.is_closed(fact) or (workstream and workstream.is_hidden and not get_due_date(fact))
        is_finished = action.workstream and action.workstream.status == "finished"
        limit = min(max_count, _MAX_FINISHED_POSITION) if is_finished else max_count
        if len(actions) < limit and score >= min_score and slot_key not in used_keys and not is_hidden:
            actions.append(action)
            used_keys |= {slot_key, *(cited.key for cited in action.facts)}
    return actions


def _complete_action(
    context: BriefingContext,
    action: Action,
    candidates: Mapping[str, Action],
    workstreams_by_key: Mapping[str, Workstream],
) -> Action | None:
    """Return the model's `action` as that of the candidate that it cites, or None if it offers finished work."""
    if not action.facts or context.is_closed(action.facts[0]):
        return None
    for fact in action.facts:
        workstream = workstreams_by_key.get(fact.key)
        candidate = candidates.get(fact.key) or (candidates.get(workstream.fact.key) if workstream else None)
        if candidate and candidate.workstream:
            is_reworded = action.text and candidate.workstream.status != "finished"
            return Action(action.text, candidate.facts, candidate.workstream) if is_reworded else candidate
        if candidate:
            return _reword_item_action(context, action, candidate)
    is_finished = all(isinstance(fact, WorkEvent | WorkstreamFact | OpenItemFact) for fact in action.facts)
    return None if is_finished or not action.text else action


def _reword_item_action(context: BriefingContext, action: Action, candidate: Action) -> Action:
    """Return `candidate` in the words of the model's `action`, with its reason, if those words name its item."""
    item = next(item for item in context.open_items if item.fact.key == candidate.facts[0].key)
    keywords, stated_keywords = extract_keywords(item.fact.text), extract_keywords(action.text)
    if len(keywords & stated_keywords) < min(_MIN_NAMING_KEYWORDS, len(keywords) or 1):
        return candidate
    reason = capitalize_first(format_reason(item, context.today))
    text = action.text if extract_keywords(reason) <= stated_keywords else f"{terminate_sentence(action.text)} {reason}"
    return Action(text, [item.fact, *(fact for fact in action.facts if fact.key != item.fact.key)])
