"""Assembles the sections into the briefing, within its word limit."""

import os
from dataclasses import dataclass

from msgspec.structs import replace

from morning.briefing.context import BriefingContext
from morning.briefing.focus import Action, list_standalone_items, select_focus
from morning.briefing.mode import infer_working_weekdays
from morning.briefing.render.document import Code, Document, Section, Spans, build_spans, truncate_to_budget
from morning.briefing.render.figures import build_activity_chart, build_timeline
from morning.briefing.render.markdown import render_markdown
from morning.briefing.sections import open_items
from morning.briefing.sections.activity import build_activity_section
from morning.briefing.sections.calendar import build_calendar_section
from morning.briefing.sections.claude_code_changes import build_changes_section
from morning.briefing.sections.commands import build_command_sections
from morning.briefing.sections.focus import (
    MAX_REMAINDER_NOTE_WORDS,
    add_remainder_note,
    build_bold_move_section,
    build_focus_section,
    build_signal_action,
)
from morning.briefing.sections.forges import build_forge_sections
from morning.briefing.sections.memory import build_memory_section
from morning.briefing.sections.news import MAX_STORIES, build_news_section
from morning.briefing.sections.problems import build_problems_section, list_problems
from morning.briefing.sections.weekly_review import build_review_section
from morning.briefing.sections.workstreams import build_in_progress_section
from morning.briefing.wording import Wording, store_action
from morning.core.errors import Problem
from morning.core.facts import Event, ForgeItem, Signal, Story, Ticket, list_active_days
from morning.core.time import format_date
from morning.privacy.exclusion import compute_exclusion_key
lazy from morning.briefing.synthesis import Synthesis

_MAX_WORDS = 500
_MIN_FACTS_WITHOUT_INTRODUCTION = 3
_INTRODUCTION = build_spans(
    t"There is little to go on yet. Run {Code('morning init')} for a config and starter notes, and list the "
    t"directories that hold your code under {Code('git.roots')}. Projects where you use Claude Code are found without "
    t"that. Then {Code('morning install')} makes this a daily habit."
)


@dataclass(frozen=True)
class Briefing:
    document: Document
    markdown: str
    focus: list[Action]
    wording: Wording
    event_keys: list[str]  # Of the events that it shows or counts.
    notice_keys: list[str]
    problems: list[Problem]
    is_degraded: bool  # A model call failed.
    is_away: bool
    deserves_notification: bool


def assemble_briefing(context: BriefingContext, synthesis: Synthesis) -> Briefing:
    actions = select_focus(context, synthesis.focus)
    bold_moves, news_picks = synthesis.bold_moves, synthesis.news_picks
    if bold_moves is None:
        bold_moves = [build_signal_action(signal) for signal in context.get_snapshots(Signal)]
    if news_picks is None:
        news_picks = [(story, "") for story in context.stories[:MAX_STORIES]]
    wording = Wording(
        source_names=context.source_names,
        mode=context.mode,
        exclusion_key=compute_exclusion_key(context.config),
        focus=list(map(store_action, actions)),
        summaries=synthesis.summaries,
        bold_moves=list(map(store_action, bold_moves)),
        news_picks=news_picks,
        written_at=context.now.timestamp(),
        # A path can be that of an excluded project's transcript, and so is not stored.
        problems=[
            replace(problem, scope="") if os.path.isabs(problem.scope) else problem
            for problem in list_problems(context, synthesis.model_call)
        ],
    )
    document = build_document(context, actions, wording)
    return Briefing(
        document,
        render_markdown(document, context.config.workspace_path),
        actions,
        wording,
        _list_reported_event_keys(context, document),
        [*item.notice_keys for section in document.sections for item in section.visible_items],
        wording.problems,
        is_degraded=any(call and call.error for call in (*context.model_calls, synthesis.model_call)),
        is_away=context.mode.is_away,
        deserves_notification=_deserves_notification(context),
    )


def _deserves_notification(context: BriefingContext) -> bool:
    """Return False during an absence and, unless something is due, on a day that the user does not usually work."""
    is_working_day = context.today.weekday() in infer_working_weekdays(list_active_days(context.recent_work))
    is_anything_due = any(
        item.is_urgent(context.today) and (item.get_days_left(context.today) or 0) <= 0 for item in context.open_items
    )
    return not context.mode.is_away and (is_working_day or is_anything_due)


def build_document(context: BriefingContext, actions: list[Action], wording: Wording) -> Document:
    """Return the briefing with `actions` as its focus. What exceeds the word limit is in `hidden_items`."""
    bold_moves = [Action(move.text, move.facts) for move in wording.bold_moves]
    focus_section, *work_sections = build_work_sections(context, actions, wording.summaries)
    cited_keys = {fact.key for action in (*actions, *bold_moves) for fact in action.facts}
    sections = [
        focus_section,
        build_calendar_section(context, include_titles=True),
        *work_sections,
        build_bold_move_section(bold_moves, actions),
        *build_command_sections(context, cited_keys),
        build_memory_section(context),
        build_changes_section(context),
        build_news_section(wording.news_picks),
        build_problems_section(wording.problems),
    ]
    document = Document(format_title(context), build_intro(context), sections)
    document.timeline = build_timeline(context.snapshots, context.now)
    document.activity_chart = build_activity_chart(context.recent_work, context.today)
    workspace = context.config.workspace_path
    max_words = _MAX_WORDS - MAX_REMAINDER_NOTE_WORDS
    truncate_to_budget(document, lambda candidate: len(render_markdown(candidate, workspace).split()) < max_words)
    return add_remainder_note(context, document)


def _list_reported_event_keys(context: BriefingContext, document: Document) -> list[str]:
    shown = [*item.facts for section in document.sections for item in section.visible_items]
    counted = [*item.facts for section in document.sections for item in section.hidden_items]
    empty = [event for event in context.work_events if not event.text]
    # A story that did not fit stays unreported, so that it remains a candidate.
    reported = [*shown, *empty, *(fact for fact in counted if not isinstance(fact, Story))]
    return [fact.key for fact in reported if isinstance(fact, Event)]


def build_work_sections(context: BriefingContext, actions: list[Action], summaries: dict[str, str]) -> list[Section]:
    """Return the sections about the user's own work."""
    focus_keys = {action.facts[0].key for action in actions}
    focus_loops = (*action.workstream.loops for action in actions if action.workstream)
    focus_keys.update(loop.key for loop in focus_loops if isinstance(loop, Ticket))
    items = [item for item in list_standalone_items(context) if item.fact.key not in focus_keys and not item.looks_done]
    forge_items = [item for item in items if isinstance(item.fact, ForgeItem)]
    other_items = [item for item in items if not isinstance(item.fact, ForgeItem)]
    in_progress = build_in_progress_section(context, focus_keys)
    listed_keys = focus_keys | {item.facts[0].key for item in in_progress.items[: in_progress.max_items]}
    activity = build_activity_section(context, summaries, listed_keys)
    sections = [
        in_progress,
        *build_forge_sections(context, forge_items),
        *open_items.build_ticket_sections(context, other_items),
        open_items.build_decisions_section(context, other_items),
        open_items.build_deadlines_section(context, other_items),
        open_items.build_reminders_section(context, other_items),
        build_review_section(context, activity, focus_keys) if context.mode.review_start else activity,
        open_items.build_waiting_section(context, other_items),
    ]
    return [build_focus_section(context, actions), *sections]


def format_title(context: BriefingContext) -> str:
    return f"Good Morning — {context.today}{' (Weekly Review)' if context.mode.review_start else ''}"


def build_intro(context: BriefingContext) -> list[Spans]:
    today, mode = context.today, context.mode
    if not mode.absence_start:
        fact_count = len(context.work_events) + len(context.open_items) + len(context.closed_items)
        is_sparse = not fact_count or (mode.is_first and fact_count < _MIN_FACTS_WITHOUT_INTRODUCTION)
        return [_INTRODUCTION] if is_sparse else []
    since = format_date(mode.absence_start, today)
    if mode.is_away:
        return [
            build_spans(
                t"No commit or prompt since {since}, so you seem to be away. {Code('morning run')} catches you up."
            )
        ]
    missed = [item for item in context.open_items if item.fact.due_on and mode.absence_start < item.fact.due_on < today]
    overdue_spans = build_spans(t" Fell due meanwhile: {open_items.format_item_names(missed)}.") if missed else ()
    return [build_spans(t"Welcome back. You have been away since {since}.{overdue_spans}")]
