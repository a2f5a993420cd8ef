"""Writes the briefing to disk, and only then marks its content as reported."""

from datetime import date, timedelta
from pathlib import Path

from msgspec.structs import replace

from morning import hook
from morning.briefing.context import BriefingContext
from morning.briefing.files import append_signature, compute_fingerprint, resolve_archive_path
from morning.briefing.tables import (
    BriefingRecord,
    FocusRecord,
    Publication,
    delete_briefings_before,
    erase_other_wordings,
    get_briefing,
    get_last_publication_date,
    get_pending_publication,
    mark_briefings_incomplete,
    save_briefing,
    save_written_fingerprint,
    set_pending_publication,
)
from morning.core.config import Config
from morning.core.facts import is_pull_request_link
from morning.core.locations import SessionLocation
from morning.core.paths import get_state_path
from morning.core.time import SECONDS_PER_DAY, TimeWindow, get_day_start
from morning.items.tables import mark_items_shown
from morning.state import events, notices
from morning.state.clock import MAX_CLOCK_STEP, get_retention_date
from morning.state.connection import Database, begin_transaction, encode_json
from morning.state.source_states import get_cursor, save_cursor
from morning.system import files
lazy from morning.briefing.assembly import Briefing
lazy from morning.briefing.render.hook_payload import render_hook_payload
lazy from morning.briefing.render.markdown import render_markdown
lazy from morning.briefing.sections.claude_code_changes import build_change_report, get_change_report_path
lazy from morning.memory.edits import prune_edits

_REPORTED_STORY_RETENTION_SECONDS = 400 * SECONDS_PER_DAY
_UNREPORTED_STORY_RETENTION_SECONDS = 7 * SECONDS_PER_DAY
_BRIEFING_RETENTION = timedelta(days=60)
_SHOWN_NOTICE_RETENTION = timedelta(days=400)


def publish_briefing(
    context: BriefingContext, briefing: Briefing, database: Database, cursors: dict[str, TimeWindow]
) -> None:
    config, today = context.config, context.today
    record = _build_record(context, briefing, get_briefing(database, today))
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
    # Stored before writing, so that after a crash these files are not mistaken for the user's.
    with begin_transaction(database):
        set_pending_publication(database, publication)
        shown_items = (*section.visible_items for section in briefing.document.sections)
        mark_items_shown(
            database, (fact for item in shown_items for fact in item.facts if not is_pull_request_link(fact))
        )
        for text in contents.values():
            save_written_fingerprint(database, compute_fingerprint(text), today)
    files.write_files_atomically(
        contents | {Path(get_state_path(hook.PAYLOAD_FILE)): render_hook_payload(context, briefing)}
    )
    for name in (hook.FAILURE_FILE, hook.CLOSED_IDS_FILE):
        files.remove_file(Path(get_state_path(name)))
    _commit_publication(database, publication)


def build_focus_records(briefing: Briefing) -> list[FocusRecord]:
    records = []
    for position, action in enumerate(briefing.focus, 1):
        sessions = (fact.location for fact in action.facts if isinstance(fact.location, SessionLocation))
        records.append(FocusRecord(action.facts[0], next(sessions, None), action.headline, position))
    return records


def _build_record(context: BriefingContext, briefing: Briefing, replaced: BriefingRecord | None) -> BriefingRecord:
    return BriefingRecord(
        briefing_date=context.today,
        is_complete=not (briefing.is_degraded or briefing.is_away),
        fingerprint=compute_fingerprint(briefing.markdown),
        text=briefing.markdown,
        wording=encode_json(briefing.wording),
        focus=build_focus_records(briefing),
        is_weekly=bool(context.mode.review_start),
        is_away=briefing.is_away,
        covers_absence=bool(context.mode.absence_start),
        delivered_fingerprint=replaced.delivered_fingerprint if replaced else "",
    )


def get_current_briefing(config: Config, database: Database, today: date) -> BriefingRecord | None:
    """Return today's briefing, unless its file is gone or a run with a far later date has replaced `Briefing.md`."""
    is_superseded = (get_last_publication_date(database) or today) - today > MAX_CLOCK_STEP
    if is_superseded or not resolve_archive_path(config, today).exists():
        return None
    return get_briefing(database, today)


def recover_pending_publication(config: Config, database: Database) -> None:
    """Finish a publication that a killed run left: if its briefing reached the disk, its events were reported."""
    if not (pending := get_pending_publication(database)):
        return
    text = files.read_optional_text(resolve_archive_path(config, pending.briefing.briefing_date))
    if compute_fingerprint(text) == pending.briefing.fingerprint:
        _commit_publication(database, replace(pending, briefing=replace(pending.briefing, is_complete=False)))
    set_pending_publication(database, None)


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
            mark_briefings_incomplete(database, after=day)
        save_briefing(database, publication.briefing)
        erase_other_wordings(database, day)
        set_pending_publication(database, None)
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
    previous_day = get_last_publication_date(database, other_than=day)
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
    delete_briefings_before(database, today - _BRIEFING_RETENTION)
    notices.delete_expired_notices(
        database, created_before=today - _BRIEFING_RETENTION, shown_before=today - _SHOWN_NOTICE_RETENTION
    )
    prune_edits(database, today)
