"""Finds the session that `resume` continues for the id of a loop or a session, or for the first focus item."""

from datetime import datetime

from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.fact_locations import SessionLocation, format_location
from morning.core.facts import SessionActivity
from morning.pipeline.checkboxes import import_checked_items
from morning.pipeline.item_commands import (
    find_fact,
    get_latest_focus,
    list_open_focus,
    match_stored_facts,
    normalize_id,
)
from morning.storage.briefings import FocusRecord
from morning.storage.database import open_database
from morning.storage.events import get_work_events
from morning.storage.rows import Database
lazy from morning.pipeline.dry_run import build_dry_run_context

MIN_SESSION_PREFIX_LENGTH = 8


def find_session_to_resume(config: Config, now: datetime, typed_id: str | None) -> tuple[str, SessionLocation]:
    """Return the title and location of the session for `typed_id` or, without one, for the first focus item.

    An item that is not from a session resolves to the latest session in its project.
    """
    typed_id = typed_id and (normalize_id(typed_id) or typed_id)
    with open_database("copy", config) as database:
        import_checked_items(config, database, now.date())
        events = get_work_events(database, 0, now.timestamp())
        sessions = [event for event in reversed(events) if isinstance(event, SessionActivity)]
        if not sessions or (typed_id and not _is_known_id(now, database, sessions, typed_id)):
            fresh_events = reversed(build_dry_run_context(config, now, ["sessions"]).work_events)
            sessions[:0] = [event for event in fresh_events if isinstance(event, SessionActivity)]
        if not typed_id:
            candidates = [*list_open_focus(now, database), *map(FocusRecord, sessions)]
        else:
            candidates = [FocusRecord(_match_session(sessions, typed_id) or find_fact(config, now, database, typed_id))]
            candidates[:0] = [focus for focus in get_latest_focus(now, database) if focus.fact.id == typed_id]
    for candidate in candidates:
        if resolved := _resolve_session(candidate, sessions):
            return resolved
    location = format_location(candidates[0].fact.location, config.workspace_path) if typed_id else ""
    raise MorningError("There is no session to resume.", f"The item is at {location}." if location else "")


def _is_known_id(now: datetime, database: Database, sessions: list[SessionActivity], typed_id: str) -> bool:
    return bool(_match_session(sessions, typed_id) or match_stored_facts(now, database, typed_id))


def _match_session(sessions: list[SessionActivity], typed_id: str) -> SessionActivity | None:
    is_session_prefix = len(typed_id) >= MIN_SESSION_PREFIX_LENGTH
    matches = [
        session
        for session in sessions
        if session.id == typed_id or (is_session_prefix and session.session_id.startswith(typed_id))
    ]
    # Codex sessions that start within about a minute share their first 8 characters.
    if len(session_ids := sorted({session.session_id for session in matches})) > 1:
        raise MorningError(f"{typed_id} matches {len(session_ids)} sessions.", f"Use one of: {', '.join(session_ids)}")
    return next(iter(matches), None)


def _resolve_session(focus: FocusRecord, sessions: list[SessionActivity]) -> tuple[str, SessionLocation] | None:
    if isinstance(location := focus.session or focus.fact.location, SessionLocation):
        return focus.fact.text, location
    for session in sessions:
        if session.project.id == focus.fact.project.id and isinstance(session.location, SessionLocation):
            return session.text, session.location
    return None
