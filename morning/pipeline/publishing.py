"""Writes the briefing to disk, and only then marks its content as reported."""

from datetime import date, timedelta
from pathlib import Path

from msgspec.structs import replace

from morning import hook
from morning.briefing.context import BriefingContext
from morning.core.config import Config
from morning.core.fact_locations import SessionLocation
from morning.core.paths import get_state_path
from morning.core.window import SECONDS_PER_DAY, TimeWindow, get_day_start
from morning.storage import briefings, events, notices
from morning.storage.archive import resolve_archive_path
from morning.storage.briefings import BriefingRecord, FocusRecord, Publication
from morning.storage.open_items import mark_items_shown
from morning.storage.retention import MAX_CLOCK_STEP, get_retention_date
from morning.storage.rows import Database, begin_transaction
from morning.storage.signatures import append_signature, compute_fingerprint
from morning.storage.source_states import get_cursor, save_cursor
from morning.system import files
lazy from morning.briefing.assembly import Briefing
lazy from morning.briefing.hook_payload import render_hook_payload
lazy from morning.briefing.markdown import render_markdown
lazy from morning.briefing.sections.claude_code_changes import build_change_report, get_change_report_path
lazy from morning.briefing.stored_document import encode_document
lazy from morning.memory.edits import prune_edits

_REPORTED_STORY_RETENTION_SECONDS = 400 * SECONDS_PER_DAY
_UNREPORTED_STORY_RETENTION_SECONDS = 7 * SECONDS_PER_DAY
_BRIEFING_RETENTION = timedelta(days=60)
_SHOWN_NOTICE_RETENTION = timedelta(days=400)


def publish_briefing(
    context: BriefingContext, briefing: Briefing, database: Database, cursors: dict[str, TimeWindow]
) -> None:
    config, today = context.config, context.today
    record = _build_record(context, briefing, briefings.get_briefing(database, today))
    publication = (
        Publication(record)
        if record.is_away
        else Publication(record, briefing.event_keys, briefing.notice_keys, cursors)
    )
    contents = {}
    if context.changes:
        report = build_change_report(context.changes, today)
        contents[get_change_report_path(config, today)] = render_markdown(report, config.workspace_path)
    contents |= dict.fromkeys([resolve_archive_path(config, today), config.latest_briefing_path], briefing.markdown)
    contents = {path: append_signature(text, today) for path, text in contents.items()}
    work = events.get_work_events(database, 0, context.now.timestamp())
    # Stored before writing, so that after a crash these files are not mistaken for the user's.
    with begin_transaction(database):
        briefings.set_pending_publication(database, publication)
        shown_items = (*section.visible_items for section in briefing.document.sections)
        mark_items_shown(database, (*item.facts for item in shown_items))
        for text in contents.values():
            briefings.save_written_fingerprint(database, compute_fingerprint(text), today)
    files.write_files_atomically(
        contents | {Path(get_state_path(hook.PAYLOAD_FILE)): render_hook_payload(context, briefing, work)}
    )
    for name in (hook.FAILURE_FILE, hook.CLOSED_IDS_FILE, hook.FORMAT_1_PAYLOAD_FILE):
        files.remove_file(Path(get_state_path(name)))
    _commit_publication(database, publication)


def _build_record(context: BriefingContext, briefing: Briefing, replaced: BriefingRecord | None) -> BriefingRecord:
    focus = []
    for action in briefing.focus:
        sessions = (fact.location for fact in action.facts if isinstance(fact.location, SessionLocation))
        focus.append(FocusRecord(action.facts[0], next(sessions, None)))
    return BriefingRecord(
        briefing_date=context.today,
        is_complete=not (briefing.is_degraded or briefing.is_away),
        fingerprint=compute_fingerprint(briefing.markdown),
        text=briefing.markdown,
        document=encode_document(briefing.document),
        focus=focus,
        is_weekly=bool(context.mode.review_start),
        is_away=briefing.is_away,
        covers_absence=bool(context.mode.absence_start),
        delivered_fingerprint=replaced.delivered_fingerprint if replaced else "",
    )


def get_current_briefing(config: Config, database: Database, today: date) -> BriefingRecord | None:
    """Return today's briefing, unless its file is gone or a run with a far later date has replaced `Briefing.md`."""
    is_superseded = (briefings.get_last_publication_date(database) or today) - today > MAX_CLOCK_STEP
    if is_superseded or not resolve_archive_path(config, today).exists():
        return None
    return briefings.get_briefing(database, today)


def recover_pending_publication(config: Config, database: Database) -> None:
    """Finish a publication that a killed run left: if its briefing reached the disk, its events were reported."""
    if not (pending := briefings.get_pending_publication(database)):
        return
    text = files.read_optional_text(resolve_archive_path(config, pending.briefing.briefing_date))
    if compute_fingerprint(text) == pending.briefing.fingerprint:
        _commit_publication(database, replace(pending, briefing=replace(pending.briefing, is_complete=False)))
    briefings.set_pending_publication(database, None)


def _commit_publication(database: Database, publication: Publication) -> None:
    day = publication.briefing.briefing_date
    with begin_transaction(database):
        events.mark_events_reported(database, publication.event_keys, day)
        notices.mark_notices_shown(database, publication.notice_keys, day)
        if not _is_clock_behind(database, publication):
            for source, window in publication.cursors.items():
                save_cursor(database, source, window)
            # Dates after `day` came from a clock that ran ahead. They still need real briefings.
            events.backdate_future_reports(database, day)
            briefings.mark_briefings_incomplete(database, after=day)
        briefings.save_briefing(database, publication.briefing)
        briefings.set_pending_publication(database, None)
        if not publication.briefing.is_away:
            _delete_expired_state(database, publication.cursors, get_retention_date(database, day))


def _is_clock_behind(database: Database, publication: Publication) -> bool:
    """Return whether `publication` precedes even the start of the stored windows, for the first time.

    Storing its cursors would make the next correct run report everything since that date again. If it happens on
    two consecutive dates, the stored windows are the wrong ones.
    """
    day = publication.briefing.briefing_date
    cursors = ((get_cursor(database, source), window) for source, window in publication.cursors.items())
    if not any(stored and window.end < stored.start for stored, window in cursors):
        return False
    previous_day = briefings.get_last_publication_date(database, other_than=day)
    return not (previous_day and timedelta(0) < day - previous_day <= MAX_CLOCK_STEP)


def _delete_expired_state(database: Database, cursors: dict[str, TimeWindow], today: date) -> None:
    # Event ages count from their source's cursor, so that an absence deletes nothing.
    for source, window in cursors.items():
        start = min(window.start, get_day_start(today + timedelta(days=1)))
        if source == "news":
            events.delete_expired_events(
                database,
                source,
                reported_before=start - _REPORTED_STORY_RETENTION_SECONDS,
                unreported_before=start - _UNREPORTED_STORY_RETENTION_SECONDS,
            )
        else:
            events.delete_expired_events(database, source, reported_before=start - events.WORK_RETENTION_SECONDS)
    briefings.delete_briefings_before(database, today - _BRIEFING_RETENTION)
    notices.delete_expired_notices(
        database, created_before=today - _BRIEFING_RETENTION, shown_before=today - _SHOWN_NOTICE_RETENTION
    )
    prune_edits(database, today)
