"""Selects and phrases the actions under Today's Focus."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from morning.briefing import ranking
from morning.briefing.context import BriefingContext
from morning.briefing.projects import list_changes_in_progress
from morning.core.facts import (
    Decision,
    Fact,
    ForgeItem,
    NoteItem,
    PullRequest,
    ReviewRequest,
    SessionActivity,
    SessionItem,
    UncommittedChanges,
    UnpushedBranch,
    WorkEvent,
    is_commitment,
)
from morning.core.text import (
    capitalize_first,
    contains_keywords,
    count_shared_keywords,
    extract_keywords,
    format_count,
    terminate_sentence,
    truncate_text,
)
from morning.core.time import format_date, format_due_date
from morning.items.merging import OpenItem

_MAX_FOCUS_ITEMS = 3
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


def select_focus(
    context: BriefingContext, model_actions: list[Action], max_count: int = _MAX_FOCUS_ITEMS
) -> list[Action]:
    """Return the usable `model_actions` and whatever cannot wait or, if none is usable, the best candidates by rule."""
    chosen = [action for model_action in model_actions if (action := _complete_action(context, model_action))]
    slot_count = len(model_actions) if chosen else max_count  # A rule fills the slot of each unusable action.
    scored = sorted(_score_candidates(context, chosen), key=lambda pair: -pair[0])
    actions: list[Action] = []
    for score, action in (*((ranking.CANNOT_WAIT_SCORE, action) for action in chosen), *scored):
        min_score = ranking.MIN_FOCUS_SCORE if len(actions) < slot_count else ranking.CANNOT_WAIT_SCORE
        if (
            len(actions) < max_count
            and score >= min_score
            and not _is_covered(action.facts[0], actions)
            and not context.is_closed(action.facts[0])
        ):
            actions.append(action)
    return actions


def _complete_action(context: BriefingContext, action: Action) -> Action | None:
    """Return the model's `action` with its open item first and the reason added, or None if it offers finished work."""
    items_by_key = {item.fact.key: item for item in context.open_items}
    if not action.facts or context.is_closed(main_fact := action.facts[0]):
        return None
    if item := next((items_by_key[fact.key] for fact in action.facts if fact.key in items_by_key), None):
        required_count = min(_MIN_NAMING_KEYWORDS, len(extract_keywords(item.fact.text)) or 1)
        if count_shared_keywords(item.fact.text, action.text) < required_count:
            return build_action(item, context.today)  # The reader could not tell which item the model's words mean.
        reason = capitalize_first(format_reason(item, context.today))
        others = [fact for fact in action.facts if fact.key != item.fact.key]
        text = action.text if contains_keywords(action.text, reason) else f"{terminate_sentence(action.text)} {reason}"
        return Action(text, [item.fact, *others])
    has_open_item = any(item.fact.session_id == main_fact.session_id for item in context.open_items)
    is_finished = isinstance(main_fact, SessionActivity) and main_fact.is_finished and not has_open_item
    return (
        None
        if not action.text or (is_finished and all(isinstance(fact, WorkEvent) for fact in action.facts))
        else action
    )


def _is_covered(fact: Fact, actions: list[Action]) -> bool:
    cited = [*action.facts for action in actions]
    if isinstance(fact, SessionActivity):
        return any(other.session_id == fact.session_id for other in cited)
    if isinstance(fact, UncommittedChanges) and any(  # They are part of the work that a session left open.
        other.session_id and other.project.id == fact.project.id for other in cited
    ):
        return True
    return any(other.key == fact.key for other in cited)


def _score_candidates(context: BriefingContext, chosen: list[Action]) -> Iterator[tuple[int, Action]]:
    today = context.today
    items = [item for item in ranking.rank_active_items(context.open_items, today) if not item.is_newly_stalled]
    facts = (*(action.facts[0] for action in chosen), *(item.fact for item in items))
    first_review_key = next((fact.key for fact in facts if isinstance(fact, ReviewRequest)), None)
    for item in items[:_MAX_CANDIDATE_ITEMS]:
        score = ranking.compute_urgency(item, today)
        is_further_review = isinstance(item.fact, ReviewRequest) and item.fact.key != first_review_key
        yield min(score, ranking.FURTHER_REVIEW_SCORE) if is_further_review else score, build_action(item, today)
    for changes in list_changes_in_progress(context):
        file_names = truncate_text(", ".join(changes.file_names), 60)
        text = f"Finish or commit the {changes.text} in {changes.project.name} ({file_names})"
        yield ranking.UNCOMMITTED_CHANGES_SCORE, Action(text, [changes])
