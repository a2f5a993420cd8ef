"""Copies commits, pull requests, reports, closed loops and session summaries from `state.db` into the history."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from morning.core.facts import Commit, Fact, MergedPullRequest, ReportEntry, SessionReport, is_checked
from morning.core.text import compute_key
from morning.core.time import get_day_start
from morning.history.records import DocumentContent, EntryKind, HistoryDocument, HistoryEntry, compute_summary_key
from morning.history.retention import RetentionPolicy
from morning.history.writes import delete_documents, save_documents, save_summaries
from morning.items.overrides import get_due_date, is_done
from morning.items.tables import ItemOccurrence, ItemOverride, get_occurrences, get_overrides
from morning.sessions.tables import get_session_progress
from morning.state.connection import Database, select_values
from morning.state.events import get_work_events
from morning.state.tombstones import compute_event_key, compute_session_key


def index_facts(state: Database, history: Database, policy: RetentionPolicy, unindexed_session_ids: set[str]) -> None:
    # Nothing records which turns a loop or a summary came from, so a partly excluded session contributes neither.
    # Whether a session is partly excluded is unknown until it is indexed.
    query = "SELECT session_id FROM indexed_transcripts WHERE is_cut_off"
    cut_off_ids = {*select_values(history, query), *unindexed_session_ids}
    closed_loops, open_keys = _build_loop_contents(state)
    delete_documents(history, open_keys)
    contents = [*_build_event_contents(state, policy), *closed_loops]
    save_documents(history, (row for row in contents if row.document.session_id not in cut_off_ids), policy)
    summaries = {
        compute_session_key(session_id): HistoryEntry(
            compute_summary_key(session_id), "summary", progress.analysed_until, progress.summary
        )
        for session_id, progress in get_session_progress(state).items()
        if progress.summary and session_id not in cut_off_ids
    }
    save_summaries(history, summaries)


def _build_content(fact: Fact, key: str, kind: EntryKind, occurred_at: float, text: str) -> DocumentContent:
    project = fact.project
    paths = filter(None, (project.main_checkout, fact.scope, *project.visited_directories))
    document = HistoryDocument(
        key=key,
        title=fact.text or "Session report",
        project=project.name,
        directories=list(dict.fromkeys([project.directory, *paths])),
        session_id=fact.session_id,
        location=fact.location,
        is_untrusted=fact.is_untrusted,
    )
    return DocumentContent(document, [HistoryEntry(key, kind, occurred_at, text)] if text.strip() else [])


def _build_event_contents(state: Database, policy: RetentionPolicy) -> Iterator[DocumentContent]:
    reports = defaultdict(list)
    for event in get_work_events(state, policy.cutoff, sys.float_info.max):
        key = compute_event_key(event.key)
        match event:
            case Commit():
                yield _build_content(event, key, "commit", event.occurred_at, event.text)
            case MergedPullRequest():
                text = f"{event.reference} {event.text} ({event.branch})"
                yield _build_content(event, key, "pull_request", event.occurred_at, text)
            case SessionReport() | ReportEntry():
                reports[event.scope, event.project.name, event.occurred_at].append(event)
    for (scope, project_name, occurred_at), events in reports.items():
        events.sort(key=lambda event: isinstance(event, ReportEntry))
        lines = [*(event.text, event.context if isinstance(event, SessionReport) else "") for event in events]
        key = compute_key("history report", scope, project_name, occurred_at)
        yield _build_content(events[0], key, "report", occurred_at, "\n".join(filter(None, lines)))


def _build_loop_contents(state: Database) -> tuple[list[DocumentContent], set[str]]:
    """Return the contents of the loops that were completed, and the document keys of those that are open."""
    overrides, contents, open_keys = get_overrides(state), [], set()
    for occurrence in get_occurrences(state):
        fact = occurrence.fact
        key = compute_key("history loop", fact.key, get_due_date(fact))
        if closed_on := _get_completion_date(occurrence, overrides.get(fact.key)):
            contents.append(_build_content(fact, key, "loop", get_day_start(closed_on), fact.text))
        elif not occurrence.removed_on and not is_checked(fact):
            open_keys.add(key)
    return contents, open_keys - {content.document.key for content in contents}


def _get_completion_date(occurrence: ItemOccurrence, override: ItemOverride | None) -> date | None:
    if override and override.state in ("done", "settled") and is_done(occurrence.fact, override):
        return override.effective_on
    if is_checked(occurrence.fact):  # An item that was already checked when first seen has no known completion date.
        return occurrence.last_changed_on if occurrence.last_changed_on > occurrence.first_seen_on else None
    return occurrence.removed_on if occurrence.was_completed else None
