"""Builds the stand-up's `Document` from a `BriefingContext`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from morning.briefing.context import BriefingContext, reduce_context
from morning.briefing.mode import MAX_GAP_DAYS
from morning.briefing.render.document import Document, Item, Section, Spans, Strong, format_plain_text
from morning.briefing.standup.done import list_done_entries
from morning.briefing.standup.entries import Entry
from morning.briefing.standup.open_items import list_blocked_entries, list_next_entries
from morning.core.errors import Problem
from morning.core.facts import MergedPullRequest, OpenItemFact, SessionActivity, WorkEvent
from morning.core.text import format_count, join_with_remainder
from morning.core.time import format_date
from morning.privacy.readable_fields import reduce_fact

_MAX_WORDS = 250
_MAX_PROJECTS = 8
_MAX_BLOCKED_ENTRIES = 5
_MAX_LINES_PER_PROJECT = 6
_MAX_ENTRIES_PER_BRANCH = 3

_FRIDAY = 4


@dataclass(frozen=True)
class Standup:
    since: date
    done: list[Entry]  # Complete, like `blocked`, where `document` only counts some.
    next: list[Entry]
    blocked: list[Entry]
    document: Document
    problems: list[Problem]


def assemble_standup(
    context: BriefingContext, completed_facts: Sequence[OpenItemFact], since: date, *, use_safe_titles: bool
) -> Standup:
    """Return the stand-up for `context`, whose `work_events` are those from `since` on."""
    if use_safe_titles:
        context = replace(reduce_context(context), problems=context.problems)
        context.work_events = [event for event in context.work_events if not event.is_untrusted]
        context.open_items = [item for item in context.open_items if not item.fact.is_untrusted]
        completed_facts = [fact for fact in map(reduce_fact, completed_facts) if not fact.is_untrusted]
    done = list_done_entries(context, completed_facts)
    next_entries, blocked = list_next_entries(context), list_blocked_entries(context)

    today = context.today
    done_title = "Done today" if since == today else f"Done since {format_date(since, today)}"
    blocked_section = _build_section("Blocked", blocked[:_MAX_BLOCKED_ENTRIES], "Nothing")
    blocked_section.hidden_items = [Item((entry.text,)) for entry in blocked[_MAX_BLOCKED_ENTRIES:]]
    blocked_section.format_overflow = lambda hidden_items: (f"and {len(hidden_items)} more",)
    open_sections = [_build_section("Next", next_entries, "Nothing recorded"), blocked_section]
    for max_lines in range(_MAX_LINES_PER_PROJECT, 0, -1):
        done_section = _build_section(done_title, done, "Nothing recorded", max_lines, joins_branches=True)
        document = Document(f"Stand-up, {format_date(today, today)}", [], [done_section, *open_sections])
        if len(render_plain_text(document).split()) <= _MAX_WORDS:
            break
    return Standup(since, done, next_entries, blocked, document, context.problems)


def _build_section(
    title: str,
    entries: list[Entry],
    empty_text: str,
    max_lines: int = _MAX_LINES_PER_PROJECT,
    *,
    joins_branches: bool = False,
) -> Section:
    """Return a section with one item for each project, in the order of their first entries."""
    groups_by_project = defaultdict[str, dict[object, list[Entry]]](dict)
    for index, entry in enumerate(entries):
        group_key = entry.branch if joins_branches and entry.branch else index
        groups_by_project[entry.project].setdefault(group_key, []).append(entry)
    visible_names = [name for name in groups_by_project if name][:_MAX_PROJECTS]
    items, hidden_items = list[Item](), list[Item]()
    for name, groups in groups_by_project.items():
        is_hidden = name and name not in visible_names
        (hidden_items if is_hidden else items).extend(_build_items(name, list(groups.values()), max_lines))
    return Section(
        title,
        items or [Item((empty_text,))],
        hidden_items=hidden_items,
        format_overflow=lambda hidden_items: (f"and {format_count(len(hidden_items), 'more project')}",),
    )


def _build_items(project_name: str, groups: list[list[Entry]], max_lines: int) -> list[Item]:
    """Return one item for the project or, if `project_name` is empty, one for each line."""
    lines = [_format_line(group, min(max_lines, _MAX_ENTRIES_PER_BRANCH)) for group in groups[:max_lines]]
    if hidden_count := sum(map(len, groups[max_lines:])):
        lines.append((f"and {hidden_count} more",))
    if not project_name:
        return list(map(Item, lines))
    title = Strong(project_name)
    return [Item((title, ": ", *lines[0])) if len(lines) == 1 else Item((title,), details=lines)]


def _format_line(entries: list[Entry], max_count: int) -> Spans:
    """Join `entries`, which share a branch. Append its name and its pull request, unless their text has them."""
    text = join_with_remainder([entry.text for entry in entries], max_count)
    branch, reference = entries[0].branch, entries[0].pull_request
    names = [branch if text != f"Push {branch}" else "", reference if reference not in text else ""]
    return (f"{text} ({', '.join(filter(None, names))})" if any(names) else text,)


def render_plain_text(document: Document) -> str:
    paragraphs = [document.title, *map(format_plain_text, document.intro)]
    paragraphs += [_render_section(section) for section in document.sections if not section.is_empty]
    return "\n\n".join(paragraphs) + "\n"


def _render_section(section: Section) -> str:
    lines = [section.title, section.intro]
    for item in section.items:
        lines += [
            f"- {format_plain_text(item.spans)}",
            *(f"  - {format_plain_text(detail)}" for detail in item.details),
        ]
    lines += [f"- {format_plain_text(section.overflow)}"] if section.hidden_items else []
    lines += [format_plain_text(note.spans) for note in section.notes]
    return "\n".join(filter(None, lines))


def find_last_working_day(work: Iterable[WorkEvent], today: date) -> date:
    """Return the last day before `today` with work by the user. Weekend work extends the weekday before it."""
    active_days = {event.occurred_on for event in work if event.occurred_on < today and _shows_working_day(event)}
    if not active_days:
        yesterday = today - timedelta(days=1)
        return yesterday - timedelta(days=max(0, yesterday.weekday() - _FRIDAY))
    last_day = max(active_days)
    recent_days = [day for day in active_days if (last_day - day).days <= MAX_GAP_DAYS]
    return max((day for day in recent_days if day.weekday() <= _FRIDAY), default=min(recent_days))


def _shows_working_day(event: WorkEvent) -> bool:
    """Someone else can merge a pull request, and a quick question can be asked on a day off."""
    return not (isinstance(event, MergedPullRequest) or (isinstance(event, SessionActivity) and event.is_throwaway))
