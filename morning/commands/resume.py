"""Decides what `resume` starts: the original session, a web page, or a new session from a record of the work."""

import os
import re
import shlex
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from morning.briefing.context import BriefingContext
from morning.briefing.render.document import format_location
from morning.commands.item_states import find_fact, list_open_focus, normalize_id
from morning.commands.now import build_full_card
from morning.commands.resume_prompt import build_initial_prompt, build_record_prompt
from morning.core.checkout import find_enclosing_checkout
from morning.core.config import Config
from morning.core.errors import MorningError, UsageError
from morning.core.facts import (
    BranchSession,
    Fact,
    OpenItemFact,
    SessionActivity,
    Ticket,
    WorkstreamFact,
)
from morning.core.locations import SessionLocation, UrlLocation
from morning.core.paths import abbreviate_home, quote_path
from morning.core.source_records import SourceResult
from morning.core.text import ID_LENGTH
from morning.core.urls import sanitize_web_url
from morning.history.database import get_content, open_history, select_documents
from morning.history.records import HistoryDocument, HistoryEntry
from morning.history.retention import build_retention_policy
from morning.privacy.readable_fields import reduce_fact
from morning.run.refresh import build_stored_context, open_database_for_refresh, refresh_work_sources
from morning.run.relocation import relocate_fact
from morning.sessions.discovery import list_transcripts
from morning.state.checkouts import get_moved_directories
from morning.state.connection import Database
from morning.state.database import open_database
from morning.state.tombstones import compute_session_key
from morning.workstreams.assembly import Workstream, index_workstreams

MIN_SESSION_PREFIX_LENGTH = 8


class ResumeTarget(Struct, frozen=True):
    title: str
    session: SessionLocation  # Its id is empty if the work has had no session.
    initial_prompt: str = ""  # Set to start a new session.
    notice: str = ""  # What the user should know before the session starts.


def find_resume_target(
    config: Config, now: datetime, typed_id: str | None, *, is_new: bool = False
) -> ResumeTarget | UrlLocation:
    """Return what to open for `typed_id`: a workstream, a loop, a search hit or a session, or None for the focus."""
    document = _find_document(config, typed_id) if typed_id else None
    with open_database_for_refresh(config) as database:
        results = refresh_work_sources(config, now, database, needs_events=is_new, needs_status=is_new)
        context = build_stored_context(config, now, database, results)
        fact = _build_hit_fact(context, document) if document else _find_resumed_fact(context, database, typed_id)
        fact = relocate_fact(fact, get_moved_directories(database))
    workstream = index_workstreams(context.workstreams).get(fact.key)
    session_fact = _select_session_fact(fact, workstream)
    if isinstance(session_fact.location, SessionLocation):
        session = session_fact.location
    elif isinstance(fact.location, UrlLocation) and (url := sanitize_web_url(fact.location.url)):
        return UrlLocation(url)
    elif workstream or isinstance(fact, OpenItemFact):
        session, is_new = SessionLocation("", fact.project.main_directory or str(config.workspace_path)), True
    else:
        location = format_location(fact.location, config.workspace_path)
        raise MorningError("There is no session to resume.", f"The item is at {location}." if location else "")

    title = document.title if document else workstream.fact.text if workstream else fact.text
    directory = _choose_directory(session.directory, fact.project.main_directory, workstream)
    notice = _describe_relocation(session_fact.project.directory if session.session_id else "", directory, workstream)
    if is_new and workstream:
        prompt = build_record_prompt("the work on one branch", build_full_card(workstream))
    elif is_new and isinstance(fact, OpenItemFact):
        text = reduce_fact(fact).text if isinstance(fact, Ticket) else fact.text
        record = {"text": text, "due": fact.due_on, "from": format_location(fact.location, config.workspace_path)}
        prompt = build_record_prompt("an open item", record)
    elif is_new or not _has_transcript(config, session):
        notice = notice if is_new else f"{notice} The transcript has expired.".strip()
        prompt = build_initial_prompt(title, _read_entries(config, now, session))
    else:
        prompt = ""
    return ResumeTarget(title, replace(session, directory=directory), prompt, notice)


def _build_hit_fact(context: BriefingContext, document: HistoryDocument) -> Fact:
    """Return the search hit `document` as a fact. A recent session has one, which belongs to its last branch."""
    sessions = (fact for fact in context.get_snapshots(BranchSession) if fact.session_id == document.session_id)
    return max(sessions, key=lambda session: session.ended_at, default=None) or SessionActivity(
        key=document.key,
        text=document.title,
        is_untrusted=document.is_untrusted,
        project=document.build_project(),
        location=document.location,
        occurred_at=0,
    )


def _find_resumed_fact(context: BriefingContext, database: Database, typed_id: str | None) -> Fact:
    """Return the fact for `typed_id` or, without one, the first in the focus that has a session, or the latest."""
    if not typed_id:
        workstreams_by_key = index_workstreams(context.workstreams)
        focus_facts = [focus.fact for focus in list_open_focus(context.now, database)]
        for fact in (*focus_facts, *(workstream.fact for workstream in context.workstreams)):
            workstream = workstreams_by_key.get(fact.key)
            if fact.session_id or (workstream and workstream.fact.session_id):
                return fact
        raise MorningError("There is no session to resume.")
    prefix = normalize_id(typed_id)
    sessions = {
        fact.session_id: fact
        for fact in (*context.recent_work, *context.get_snapshots(BranchSession))
        if fact.session_id
        and (fact.id == prefix or (len(prefix) >= MIN_SESSION_PREFIX_LENGTH and fact.session_id.startswith(prefix)))
    }
    if len(sessions) > 1:  # Codex sessions that start within about a minute share their first 8 characters.
        raise MorningError(
            f"{typed_id} matches {len(sessions)} sessions.", f"Use one of: {', '.join(sorted(sessions))}"
        )
    return next(iter(sessions.values()), None) or find_fact(context.config, context.now, database, typed_id)


def _select_session_fact(fact: Fact, workstream: Workstream | None) -> Fact:
    """Return the fact whose session is resumed: `fact` if it came from one, or else its branch's latest."""
    if not workstream:
        return fact
    if fact.session_id and not isinstance(fact, WorkstreamFact):
        # The copy that a briefing stored may name a session that has since been replaced.
        return next((loop for loop in workstream.loops if loop.key == fact.key), fact)
    return workstream.evidence.session or fact


def _choose_directory(session_directory: str, main_directory: str, workstream: Workstream | None) -> str:
    """Return the worktree that has the branch or, if none has, the session's directory or else the main checkout.

    Claude Code finds a session by its id from any directory, and continues it there.
    """
    worktree = workstream.directory if workstream else ""
    checkout = find_enclosing_checkout(Path(session_directory))
    # The session may have started in a subdirectory of the worktree.
    is_in_worktree = worktree and checkout and os.path.realpath(checkout.directory) == os.path.realpath(worktree)
    candidates = (session_directory if is_in_worktree else worktree, session_directory, main_directory)
    return next(filter(os.path.isdir, candidates), session_directory)


def _describe_relocation(start_directory: str, directory: str, workstream: Workstream | None) -> str:
    """Return what has changed since a session started in `start_directory`, given that it resumes in `directory`."""
    sentences = []
    if start_directory and directory != start_directory:
        suffix = "" if os.path.isdir(start_directory) else ", which no longer exists"
        sentences.append(f"The session started in {abbreviate_home(start_directory)}{suffix}.")
    if workstream and workstream.evidence.is_deleted:
        sentences.append(f"The branch {workstream.fact.branch} no longer exists.")
    elif workstream and not workstream.directory and workstream.fact.branch:
        command = f"git -C {quote_path(directory)} switch {shlex.quote(workstream.fact.branch)}"
        sentences.append(f"No worktree has {workstream.fact.branch} checked out. To return to it: {command}")
    return " ".join(sentences)


def _find_document(config: Config, typed_id: str) -> HistoryDocument | None:
    prefix, documents = normalize_id(typed_id), []
    if not (config.history.days and re.fullmatch(r"[0-9a-z-]+", prefix)):
        return None
    if len(prefix) >= MIN_SESSION_PREFIX_LENGTH:
        condition, pattern = "transcript_path != '' AND session_id GLOB ?", f"{prefix}*"
    else:
        condition, pattern = "key GLOB ?", f"{prefix}*" if len(prefix) == ID_LENGTH else ""
    with suppress(MorningError), open_history("read", config) as history:  # A loop resumes without the history.
        documents = list(select_documents(history, condition, pattern).values())
    if len(documents) > 1:
        hint = "Use the whole session_id, which `morning search --json` prints."
        raise UsageError(f"The id {typed_id} matches {len(documents)} sessions.", hint)
    return next(iter(documents), None)


def _has_transcript(config: Config, session: SessionLocation) -> bool:
    """Return whether `session` has a transcript, or may have one in a directory that cannot be read."""
    files = list_transcripts(config, result := SourceResult())
    return bool(result.problems) or any(file.session_id == session.session_id for file in files)


def _read_entries(config: Config, now: datetime, session: SessionLocation) -> list[HistoryEntry]:
    """Return the stored entries of `session`, without those that the next update of the history would purge."""
    if not config.history.days:
        return []
    with open_database("read", config) as state:
        policy = build_retention_policy(config, state, now.date())
    with open_history("read", config) as history:
        documents = select_documents(history, "key = ?", compute_session_key(session.session_id))
        return [*policy.filter_entries(get_content(history, *row)) for row in documents.items()]
