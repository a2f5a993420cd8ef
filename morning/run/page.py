"""Writes the briefing's pages, and keeps `Briefing.html` current during the day. No failure here fails a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
lazy import traceback

import msgspec
from msgspec.structs import replace

from morning.briefing.files import (
    append_signature,
    compute_fingerprint,
    get_page_path,
    is_from_other_machine,
    parse_signature,
    resolve_archive_path,
)
from morning.briefing.tables import get_briefing
from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.text import compute_key
from morning.sources.forges.registry import FORGES, list_logged_in_hosts
from morning.state.connection import Database
from morning.state.database import open_database
from morning.state.source_states import get_fetch_time
from morning.system.files import acquire_lock, read_optional_text, write_files_atomically
lazy from morning.briefing.assembly import Briefing, build_document
lazy from morning.briefing.context import BriefingContext
lazy from morning.briefing.render.document import Document
lazy from morning.briefing.render.html import Page, render_page
lazy from morning.briefing.sections.card import build_card_rows
lazy from morning.briefing.wording import Wording, restore_focus
lazy from morning.privacy.exclusion import compute_exclusion_key
lazy from morning.privacy.sanitization import sanitize_prose
lazy from morning.run.refresh import build_stored_context, refresh_forges, refresh_work_sources
lazy from morning.run.user_edits import back_up_page
lazy from morning.state.notices import Notice, queue_notice
lazy from morning.system.log import write_log
lazy from morning.workstreams.card import build_card

_MAX_CAUSE_LENGTH = 300


def prepare_page_paths(config: Config, database: Database, today: date) -> list[Path]:
    """Return the paths that `publish_pages` may replace, after backing up any file there that is the user's."""
    paths = []
    for path in map(get_page_path, (resolve_archive_path(config, today), config.latest_briefing_path)):
        with _report_failure(database, today):
            back_up_page(config, database, today, path)
            paths.append(path)
    return paths


def publish_pages(context: BriefingContext, briefing: Briefing, database: Database, paths: list[Path]) -> None:
    fingerprint = compute_fingerprint(briefing.markdown)
    with _report_failure(database, context.today), acquire_lock("page", blocking=True):
        pages = {
            path: _render_signed_page(context, briefing.document, briefing.wording, fingerprint, path) for path in paths
        }
        write_files_atomically(pages)


def rewrite_page(config: Config, now: datetime, *, reads_sources: bool = False, fetches_forges: bool = False) -> None:
    """Write `Briefing.html` again, if this machine wrote today's `Briefing.md`. By default, use only what is stored."""
    try:
        text = read_optional_text(config.latest_briefing_path)
        signature = parse_signature(text)
        if not signature or signature.written_on != now.date() or is_from_other_machine(text):
            return
        with open_database("write", config) as database:
            if reads_sources:
                refresh_work_sources(config, now, database, needs_status=True)
            if fetches_forges:
                refresh_forges(config, now, database, is_user_waiting=False)
            with acquire_lock("page", blocking=True):  # It covers the read, so that the later state is written last.
                _write_latest_page(config, now, database)
    except Exception:
        write_log(traceback.format_exc())


def _write_latest_page(config: Config, now: datetime, database: Database) -> None:
    record = get_briefing(database, now.date())
    if not (record and record.wording):
        return
    wording = msgspec.json.decode(record.wording, type=Wording)
    if wording.exclusion_key != (exclusion_key := compute_exclusion_key(config)):  # It may name what is now excluded.
        wording = Wording(source_names=wording.source_names, mode=wording.mode, exclusion_key=exclusion_key)
    fetched_names = [name for name in FORGES if get_fetch_time(database, name) > wording.written_at]
    hosts = {*list_logged_in_hosts(name) for name in fetched_names}
    wording = replace(wording, problems=[problem for problem in wording.problems if problem.scope not in hosts])
    context = build_stored_context(config, now, database, source_names=wording.source_names, mode=wording.mode)
    document = build_document(context, restore_focus(context, wording), wording)
    path = get_page_path(config.latest_briefing_path)
    back_up_page(config, database, now.date(), path)
    write_files_atomically({path: _render_signed_page(context, document, wording, record.fingerprint, path)})


def _render_signed_page(
    context: BriefingContext, document: Document, wording: Wording, fingerprint: str, path: Path
) -> str:
    """Return the page for `path`. A dated page is kept for ever, and so has no cards."""
    config = context.config
    workstreams = context.workstreams if path == get_page_path(config.latest_briefing_path) else []
    page = Page(
        document=document,
        workspace=config.workspace_path,
        directory=path.parent,
        written_at=context.now,
        markdown_fingerprint=fingerprint,
        focus_ids=[action.facts[0].id for action in wording.focus],
        cards={workstream.fact.id: build_card_rows(build_card(workstream)) for workstream in workstreams},
    )
    return append_signature(render_page(page), context.today)


@contextmanager
def _report_failure(database: Database, today: date) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        write_log(traceback.format_exc())
        cause = sanitize_prose(str(error), _MAX_CAUSE_LENGTH) if isinstance(error, MorningError) else "See morning.log."
        message = f"The page for {today} was not written. {cause}"
        queue_notice(database, Notice(compute_key("page", today), today, message))
