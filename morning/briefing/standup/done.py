"""The Done entries: the workstreams that merged, those that moved, and the loops that the user finished."""

import re
from collections.abc import Iterator, Sequence

from morning.briefing.context import BriefingContext
from morning.briefing.standup.entries import Entry, format_shareable_text
from morning.core.facts import Fact, OpenItemFact, ReportEntry, SessionReport
from morning.core.text import capitalize_first, normalize_words
from morning.workstreams.activity import Activity, group_activity

_MAX_SUMMARY_LENGTH = 160
_NOISE_SUBJECT = re.compile(
    r"(?:fixup|squash|amend)!|(?:wip|tmp|temp|fixup|oops|(?:fix )?(?:typos?|lint|formatting)|\(no subject\))\W*$",
    re.IGNORECASE,
)


def list_done_entries(context: BriefingContext, completed_facts: Sequence[OpenItemFact]) -> list[Entry]:
    """Return the entries for `context.work_events` and `completed_facts`, each text once in a project."""
    activities = group_activity(context.workstreams, context.work_events, context.period_start)
    entries = [*_list_workstream_entries(activity) for activity in activities]
    report_entries = [event for event in context.work_events if isinstance(event, ReportEntry)]
    reports = [event for event in context.work_events if isinstance(event, SessionReport) and event.text]
    for fact in (*(report_entries or reports), *completed_facts):
        entries.append(
            Entry(fact.project.name, _add_verb(fact, format_shareable_text(fact.text, fact)), fact.work.feature_branch)
        )
    return list({(entry.project, normalize_words(entry.text)): entry for entry in reversed(entries)}.values())[::-1]


def _list_workstream_entries(activity: Activity) -> Iterator[Entry]:
    fact = activity.workstream.fact
    title = format_shareable_text(fact.text, fact)
    if activity.has_merged:
        texts = [f"Merged: {title}"]
    else:
        texts = [format_shareable_text(summary, fact, _MAX_SUMMARY_LENGTH) for summary in activity.list_summaries()]
        commits = (commit for commit in reversed(activity.commits) if not _NOISE_SUBJECT.match(commit.text))
        texts += [capitalize_first(format_shareable_text(commit.text, commit)) for commit in commits]
    # A title from a prompt says only what the work was about, so any other account of it is preferred.
    for text in texts or [f"Worked on “{title}”"]:
        yield Entry(fact.project.name, text, fact.work.feature_branch, activity.workstream.get_pull_request_link()[0])


def _add_verb(fact: Fact, text: str) -> str:
    if fact.kind == "decision" or (isinstance(fact, ReportEntry) and fact.is_decision):
        return f"Decided: {text}"
    return f"No longer waiting: {text}" if fact.kind == "waiting" else capitalize_first(text)
