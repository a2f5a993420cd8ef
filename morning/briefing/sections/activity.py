"""The Yesterday's Activity section: for each project, the workstreams that merged and those that moved."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from morning.briefing.context import BriefingContext
from morning.briefing.render.document import (
    Code,
    DisplayPriority,
    Item,
    Section,
    Spans,
    Strong,
    build_spans,
    shorten_name,
    shorten_sentence,
    shorten_text,
)
from morning.briefing.sections.workstreams import format_pull_request
from morning.core.facts import Commit, Fact, MergedPullRequest, ReportEntry, SessionActivity, SessionReport, WorkEvent
from morning.core.project import SHARED_BRANCHES, ProjectId
from morning.core.text import count_shared_keywords, format_count
from morning.workstreams.activity import Activity, group_activity
from morning.workstreams.title import is_substantial

_MAX_PROJECTS = 6
_TOP_PROJECT_COUNT = 3
_MAX_LINES = 9  # Shared among the projects.
_MIN_LINES_PER_PROJECT = 2
_MAX_SUBJECT_LENGTH = 72
_MAX_SUMMARY_LENGTH = 240


def build_activity_section(context: BriefingContext, summaries: dict[str, str], listed_keys: set[str]) -> Section:
    """`summaries` are the model's. A workstream in `listed_keys` already has an entry, and goes by its branch."""
    events_by_project, activities_by_project = defaultdict(list), defaultdict(list)
    throwaways = [event for event in context.work_events if isinstance(event, SessionActivity) and event.is_throwaway]
    for activity in group_activity(context.workstreams, context.work_events, context.period_start):
        activities_by_project[activity.workstream.fact.project.id].append(activity)
    for event in context.work_events:
        if event.text and not (isinstance(event, SessionActivity) and event.is_throwaway):
            events_by_project[event.project.id].append(event)

    def get_rank(project_id: ProjectId) -> tuple[bool, int]:
        return not project_id, -sum(activity.effort for activity in activities_by_project[project_id])

    project_ids = sorted({**activities_by_project, **events_by_project}, key=get_rank)
    max_lines, items = max(_MIN_LINES_PER_PROJECT, _MAX_LINES // (len(project_ids) or 1)), []
    for index, project_id in enumerate(project_ids):
        activities, events = activities_by_project[project_id], events_by_project[project_id]
        project = (events[0] if events else activities[0].workstream.fact).project
        title = build_spans(t"{Strong(shorten_text(project.name) or 'Session reports')}{_format_work_counts(events)}")
        if summary := summaries.get(project_id):
            title = build_spans(t"{title}: {shorten_sentence(summary, _MAX_SUMMARY_LENGTH)}")
            activities = [activity for activity in activities if activity.has_merged]
        lines = _format_lines(
            activities, [] if summary else _list_report_lines(events), summaries, listed_keys, max_lines
        )
        priority = DisplayPriority.HIGH if index < _TOP_PROJECT_COUNT else DisplayPriority.NORMAL
        shown_count = max_lines if len(lines) <= max_lines else max_lines - 1  # One line counts the rest.
        items.append(Item(title, priority, events, details=lines[:shown_count], hidden_details=lines[shown_count:]))

    count = format_count(len({session.session_id for session in throwaways}), "quick question")
    notes = [Item((f"{count}.",), DisplayPriority.REQUIRED, throwaways)] if throwaways else []
    return Section(
        "Yesterday's Activity",
        items,
        _MAX_PROJECTS,
        context.period_label,
        notes,
        _format_overflow,
        role="activity",
        noun="project",
    )


def _format_lines(
    activities: list[Activity],
    report_lines: list[str],
    summaries: dict[str, str],
    listed_keys: set[str],
    max_count: int,
) -> list[Spans]:
    """Return a line for each of `activities`. Work on a shared branch has no one topic, so it gets the spare lines."""
    lines, spare_lines = list[Spans](), list[Spans]()
    if len(activities) > max_count:  # Many merges must not displace the work that goes on.
        merged = [activity for activity in activities if activity.has_merged]
        activities = [*merged[: max_count // 2], *activities[len(merged) :], *merged[max_count // 2 :]]
    for activity in activities:
        fact = activity.workstream.fact
        summary = summaries.get(fact.key)
        if fact.branch in SHARED_BRANCHES and not summary:
            spare_lines += _list_shared_branch_lines(activity, is_named=len(activities) > 1)
        else:
            lines.append(_format_activity(activity, summary, is_listed=fact.key in listed_keys))
    index = max_count - 2  # The last line that is always shown.
    return [*lines[:index], *spare_lines[:1], *lines[index:], *spare_lines[1:], *((line,) for line in report_lines)]


def _format_activity(activity: Activity, model_summary: str | None, *, is_listed: bool) -> Spans:
    workstream = activity.workstream
    if activity.has_merged:
        link = format_pull_request(workstream)
        name = build_spans(t"Merged: {shorten_text(workstream.fact.text)}{build_spans(t' ({link})') if link else ()}")
        return build_spans(t"{name}. {shorten_sentence(model_summary, _MAX_SUMMARY_LENGTH)}") if model_summary else name
    label = Code(workstream.fact.branch) if is_listed and workstream.fact.branch else shorten_text(workstream.fact.text)
    if summary := model_summary or next(iter(activity.list_summaries()), ""):
        return build_spans(t"{label}: {shorten_sentence(summary, _MAX_SUMMARY_LENGTH)}")
    if not activity.commits:
        return build_spans(
            t"{label}: {format_count(len({event.session_id for event in activity.sessions}), 'session')}, no commit"
        )
    subject = f"“{shorten_name(activity.commits[-1].text, _MAX_SUBJECT_LENGTH)}”"
    return build_spans(
        t"{label}: {f'{len(activity.commits)} commits, the last ' if len(activity.commits) > 1 else ''}{subject}"
    )


def _list_shared_branch_lines(activity: Activity, *, is_named: bool) -> Iterator[Spans]:
    """Yield the sessions' summaries, the commits, and the titles of the sessions that neither describes."""
    texts = [shorten_sentence(summary, _MAX_SUMMARY_LENGTH) for summary in activity.list_summaries()]
    texts += [shorten_name(commit.text, _MAX_SUBJECT_LENGTH) for commit in reversed(activity.commits)]
    described = " ".join(texts)
    texts += [
        f"Worked on “{shorten_name(session.text, _MAX_SUBJECT_LENGTH)}”"
        for session in reversed(activity.sessions)
        if is_substantial(session.text, 1) and not (session.summary or count_shared_keywords(session.text, described))
    ]
    branch = activity.workstream.fact.branch
    for text in dict.fromkeys(texts):
        yield build_spans(t"{Code(branch)}: {text}") if is_named and branch else (text,)


def _list_report_lines(events: list[WorkEvent]) -> list[str]:
    entries = [
        f"Decided: {event.text}" if event.is_decision else event.text
        for event in events
        if isinstance(event, ReportEntry)
    ]
    reports = [event.text for event in reversed(events) if isinstance(event, SessionReport)]
    return [shorten_name(text, _MAX_SUBJECT_LENGTH) for text in entries or reports]


def _format_overflow(hidden_items: list[Item]) -> Spans:
    counts = _format_work_counts([*item.facts for item in hidden_items])
    return build_spans(t"{format_count(len(hidden_items), 'more project')}{counts}: {Code('morning facts')}.")


def _format_work_counts(facts: Sequence[Fact]) -> str:
    commit_count = sum(isinstance(fact, Commit) and not fact.is_merge for fact in facts)
    session_count = len({fact.session_id for fact in facts if isinstance(fact, SessionActivity)})
    merge_count = sum(isinstance(fact, MergedPullRequest) for fact in facts)
    counts_by_noun = {"commit": commit_count, "session": session_count, "merged pull request": merge_count}
    counts = [format_count(count, noun) for noun, count in counts_by_noun.items() if count]
    return f" ({', '.join(counts)})" if counts else ""
