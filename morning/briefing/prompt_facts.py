"""Selects and encodes the facts that the briefing call sends."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from itertools import zip_longest
from typing import assert_never

from morning.briefing.context import BriefingContext
from morning.briefing.focus import format_timing, rank_candidates
from morning.briefing.sections.calendar import format_meeting_time, list_remaining_meetings
from morning.briefing.sections.commands import rank_output_lines
from morning.core import facts
from morning.core.facts import Fact
from morning.core.text import format_count, truncate_text
from morning.core.time import format_date, get_local_date
from morning.model.budget import ENVELOPE_BYTES, ByteBudget, measure_prompt_bytes
from morning.model.statements import PromptFact
from morning.privacy.sanitization import sanitize_prose
from morning.workstreams.assembly import Workstream, index_workstreams
from morning.workstreams.status import describe_branch, get_shown_plan, list_current_loops

MAX_PROMPT_BYTES = 24_000
_MAX_OTHER_STEPS = 3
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
    workstreams_by_key: dict[str, Workstream] = field(default_factory=dict)  # From `index_workstreams`.
    today: date | None = None  # The date that relative days in a statement are checked against.

    def add_facts(self, candidates: Iterable[_TimedFact], budget: ByteBudget) -> None:
        """Add each of `candidates` that fits in `budget`."""
        for fact, timing in candidates:
            # The first test avoids encoding a long tail that cannot fit.
            if budget.remaining_bytes >= _MIN_FACT_BYTES and fact.id not in self.facts_by_id:
                prompt_fact = build_prompt_fact(fact, timing) | self._describe_workstream(fact)
                if budget.try_add(prompt_fact):
                    self.facts_by_id[fact.id], self.prompt_facts[fact.id] = fact, prompt_fact

    def get_workstream_key(self, fact: Fact) -> str:
        workstream = self.workstreams_by_key.get(fact.key)
        return workstream.fact.key if workstream else ""

    def _describe_workstream(self, fact: Fact) -> PromptFact:
        """Return where the workstream `fact` stands or, for one of its other facts, its branch."""
        if not (workstream := self.workstreams_by_key.get(fact.key)):
            return {}
        fields = {"branch": workstream.fact.branch}
        if fact is workstream.fact:
            loops = [loop.text for loop in list_current_loops(workstream.evidence) if loop != workstream.step.loop]
            fields |= {
                "status": workstream.status,
                "next_step": "" if workstream.step.is_from_plan else workstream.step.text,
                "quote": workstream.step.quote,
                "state": ", ".join(describe_branch(workstream.evidence)),
                "pull_request": workstream.get_pull_request_link()[0],
                "other_steps": "; ".join(loops[:_MAX_OTHER_STEPS]),
            }
            if tickets := workstream.evidence.list_open_facts(facts.Ticket):
                fields |= {"ticket": tickets[0].ticket_key, "ticket_due": str(tickets[0].due_on or "")}
            if plan := get_shown_plan(workstream.evidence, workstream.step):
                fields |= {"plan_progress": plan.position, "plan_step": plan.text, "plan_written_by": "third party"}
        return {name: value for name, value in fields.items() if value}


def build_prompt_fact(fact: Fact, timing: str) -> PromptFact:
    fields = {"id": fact.id, "kind": fact.kind, "text": fact.text, "project": fact.project.name, "when": timing}
    fields |= _get_kind_fields(fact)
    fields["written_by"] = "third party" if fact.is_untrusted else ""
    return {name: value for name, value in fields.items() if value}


def _get_kind_fields(fact: Fact) -> PromptFact:  # noqa: C901 - one case for each kind
    match fact:
        case facts.SessionActivity():
            return {
                "summary": fact.summary,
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
        case facts.WorkstreamFact() | facts.UncommittedChanges() | facts.BranchSession() | facts.Plan():
            return {}
        case facts.ProjectStatus():
            return {"detail": fact.detail}
        case facts.Signal():
            return {"detail": fact.suggestion}
        case facts.OutputLine() | facts.Ticket():
            return {"under": fact.section_title}
        case facts.Meeting() | facts.CalendarSummary() | facts.RepositoryState() | facts.Branch():
            return {}
        case facts.Commit() | facts.ClaudeCodeChange() | facts.Draft() | facts.UserProfile() | facts.StaleMemoryEntry():
            return {}
        case _:
            assert_never(fact)


def format_interests(context: BriefingContext) -> str:
    return sanitize_prose(", ".join(context.config.news.interests), 500) if context.stories else ""


def select_prompt_facts(context: BriefingContext) -> PromptSelection:
    today = context.today
    items_by_key = {item.fact.key: item for item in context.open_items}
    open_items: list[_TimedFact] = []
    for _, action in rank_candidates(context):
        fact = action.facts[0]
        if action.workstream:
            open_items.append((fact, format_date(get_local_date(action.workstream.fact.active_at), today)))
        elif not (isinstance(fact, facts.SessionItem) and fact.category == "deferred"):
            open_items.append((fact, format_timing(items_by_key[fact.key], today)))
    work = _list_work_facts(context, index_workstreams(context.workstreams))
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

    selection = PromptSelection(workstreams_by_key=index_workstreams(context.workstreams), today=today)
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


def _list_work_facts(context: BriefingContext, workstreams_by_key: dict[str, Workstream]) -> list[_TimedFact]:
    """Return the period's work, alternating between workstreams. In each, commits come last, newest first."""

    def is_noise(event: facts.WorkEvent) -> bool:
        if isinstance(event, facts.SessionActivity):
            return event.is_throwaway
        return not event.text or (isinstance(event, facts.Commit) and event.is_merge)

    def get_group(event: facts.WorkEvent) -> str:
        workstream = workstreams_by_key.get(event.key)
        return workstream.fact.key if workstream else event.project.id

    work = [event for event in context.work_events if not is_noise(event)]
    work.sort(key=lambda event: (isinstance(event, facts.Commit), -event.occurred_at))
    return [(event, format_date(event.occurred_on, context.today)) for event in _interleave_groups(work, get_group)]


def _interleave_groups[T](values: list[T], get_group: Callable[[T], str]) -> list[T]:
    """Return the first value of each group, then the second of each, and so on."""
    groups = defaultdict(list)
    for value in values:
        groups[get_group(value)].append(value)
    return [value for row in zip_longest(*groups.values()) for value in row if value]
