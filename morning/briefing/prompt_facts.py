"""Selects and encodes the facts that the briefing call sends."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from itertools import zip_longest
from typing import assert_never

from morning.briefing.context import BriefingContext
from morning.briefing.focus import format_timing
from morning.briefing.projects import ProjectFact, group_work_by_project
from morning.briefing.ranking import rank_active_items
from morning.briefing.sections.calendar import format_meeting_time, list_remaining_meetings
from morning.briefing.sections.commands import rank_output_lines
from morning.core import facts
from morning.core.facts import Fact
from morning.core.text import format_count, truncate_text
from morning.core.time import format_date, get_local_date
from morning.model.budget import ENVELOPE_BYTES, ByteBudget, measure_prompt_bytes
from morning.model.statements import PromptFact
from morning.privacy.sanitization import sanitize_prose

MAX_PROMPT_BYTES = 24_000
_MAX_JOINED_FACTS = 4
_MIN_FACT_BYTES = 60
# Each group gets its quota before any gets the remainder, so that a flood of one cannot displace the others.
_OPEN_ITEM_QUOTA_BYTES = 5000
_WORK_QUOTA_BYTES = 4500
_STORY_QUOTA_BYTES = 8500
_BACKGROUND_QUOTA_BYTES = 3500
_OUTPUT_LINE_QUOTA_BYTES = 1500
_CALENDAR_QUOTA_BYTES = 1500

type _TimedFact = tuple[Fact, str]


@dataclass
class PromptSelection:
    facts_by_id: dict[str, Fact] = field(default_factory=dict)
    prompt_facts: dict[str, PromptFact] = field(default_factory=dict)
    omitted_count: int = 0
    today: date | None = None  # The date that relative days in a statement are checked against.

    def add_facts(self, candidates: Iterable[_TimedFact], budget: ByteBudget) -> None:
        """Add each of `candidates` that fits in `budget`."""
        for fact, timing in candidates:
            # The first test avoids encoding a long tail that cannot fit.
            if budget.remaining_bytes >= _MIN_FACT_BYTES and fact.id not in self.facts_by_id:
                prompt_fact = build_prompt_fact(fact, timing)
                if budget.try_add(prompt_fact):
                    self.facts_by_id[fact.id], self.prompt_facts[fact.id] = fact, prompt_fact


def build_prompt_fact(fact: Fact, timing: str) -> PromptFact:
    fields = {"id": fact.id, "kind": fact.kind, "text": fact.text, "project": fact.project.name, "when": timing}
    fields |= _get_kind_fields(fact)
    if isinstance(fact, facts.BaseOpenItem):
        fields["same_work"] = "; ".join(map(_describe_joined_fact, fact.joined_facts[:_MAX_JOINED_FACTS]))
    fields["written_by"] = "third party" if fact.is_untrusted else ""
    return {name: value for name, value in fields.items() if value}


def _describe_joined_fact(fact: facts.OpenItemFact) -> str:
    return f"{fact.text} ({fact.detail}): {fact.title}" if isinstance(fact, facts.ForgeItem) else fact.text


def _get_kind_fields(fact: Fact) -> PromptFact:  # noqa: C901 - one case for each kind
    match fact:
        case facts.SessionActivity():
            return {
                "summary": fact.summary,
                "stopped_at": "" if fact.summary else fact.last_answer,
                "ended": "" if fact.ending in ("completed", "unfinished") else fact.ending,
                "under": fact.branch,
                "size": format_count(fact.prompt_count, "prompt"),
            }
        case facts.ForgeItem():
            return {"text": f"{fact.text}: {truncate_text(fact.title, 140)}"}
        case facts.MergedPullRequest() | facts.ForgeRemainder() | facts.SuspendedWork():
            return {}
        case facts.UnpushedBranch():
            return {
                "detail": fact.detail,
                "under": fact.branch,
                "size": format_count(fact.commit_count, "unpushed commit"),
            }
        case facts.SessionItem():
            return {
                "category": fact.category,
                "quote": fact.quote,
                "under": truncate_text(fact.session_title, 60),
                "branch": fact.branch,
                "pull_request": f"#{fact.pull_request.number}" if fact.pull_request else "",
            }
        case facts.BaseNoteItem():
            return {"detail": fact.detail, "under": ", ".join(filter(None, (fact.heading, *fact.parent_titles)))}
        case facts.SessionReport():
            return {"detail": fact.context}
        case facts.ReportEntry():
            return {"under": "Decided" if fact.is_decision else ""}
        case facts.Story():
            return {
                "text": truncate_text(fact.text, 140),
                "detail": truncate_text(fact.summary, 200),
                "under": fact.site,
            }
        case facts.UncommittedChanges():
            return {"detail": ", ".join(fact.file_names)}
        case facts.ProjectStatus():
            return {"detail": fact.detail}
        case facts.Signal():
            return {"detail": fact.suggestion}
        case facts.OutputLine():
            return {"under": fact.section_title}
        case facts.Meeting() | facts.CalendarSummary() | facts.Branch():
            return {}
        case facts.Commit() | facts.ClaudeCodeChange() | facts.Draft() | facts.UserProfile() | facts.StaleMemoryEntry():
            return {}
        case _:
            assert_never(fact)


def format_interests(context: BriefingContext) -> str:
    return sanitize_prose(", ".join(context.config.news.interests), 500) if context.stories else ""


def select_prompt_facts(context: BriefingContext) -> PromptSelection:
    today = context.today
    open_items: list[_TimedFact] = [
        (item.fact, format_timing(item, today))
        for item in rank_active_items(context.open_items, today)
        if not (isinstance(item.fact, facts.SessionItem) and item.fact.category == "deferred")
    ]
    work = _list_work_facts(context)
    stories = _omit_timing(context.stories)
    profile = context.get_snapshots(facts.UserProfile) if context.stories else []
    background = _omit_timing(
        [*context.get_snapshots(facts.Signal), *profile, *context.get_snapshots(facts.ProjectStatus)]
    )
    output_lines = rank_output_lines(context, context.get_snapshots(facts.OutputLine))
    lines = _omit_timing(_interleave_groups(output_lines, lambda line: line.section_title))
    calendar = _omit_timing(context.get_snapshots(facts.CalendarSummary))
    calendar += [
        (meeting, f"today, {format_meeting_time(meeting, today)}") for meeting in list_remaining_meetings(context)
    ]

    selection = PromptSelection(today=today)
    budget = ByteBudget(MAX_PROMPT_BYTES, used_bytes=ENVELOPE_BYTES + measure_prompt_bytes(format_interests(context)))
    for group, quota in (
        (open_items, _OPEN_ITEM_QUOTA_BYTES),
        (work, _WORK_QUOTA_BYTES),
        (calendar, _CALENDAR_QUOTA_BYTES),
        (stories, _STORY_QUOTA_BYTES),
        (background, _BACKGROUND_QUOTA_BYTES),
        (lines, _OUTPUT_LINE_QUOTA_BYTES),
    ):
        with budget.limit_to(quota):
            selection.add_facts(group, budget)
    candidates = [*stories, *work, *open_items, *calendar, *lines, *background]
    selection.add_facts(candidates, budget)
    selection.omitted_count = sum(fact.id not in selection.facts_by_id for fact, _ in candidates)
    return selection


def _omit_timing(untimed: Iterable[Fact]) -> list[_TimedFact]:
    return [(fact, "") for fact in untimed]


def _list_work_facts(context: BriefingContext) -> list[_TimedFact]:
    """Return the period's work, alternating between projects. Within each, commits come last and the newest first."""

    def get_timestamp(fact: ProjectFact) -> float:
        return fact.modified_at if isinstance(fact, facts.UncommittedChanges) else fact.occurred_at

    work = [*group for group in group_work_by_project(context).values()]
    work.sort(key=lambda fact: (isinstance(fact, facts.Commit), -get_timestamp(fact)))
    interleaved = _interleave_groups(work, lambda fact: fact.project.name)
    return [(fact, format_date(get_local_date(get_timestamp(fact)), context.today)) for fact in interleaved]


def _interleave_groups[T](values: list[T], get_group: Callable[[T], str]) -> list[T]:
    """Return the first value of each group, then the second of each, and so on."""
    groups = defaultdict(list)
    for value in values:
        groups[get_group(value)].append(value)
    return [value for row in zip_longest(*groups.values()) for value in row if value]
