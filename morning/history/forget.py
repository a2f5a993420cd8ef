"""`morning forget`: selects part of the history, records its tombstones, and lists what remains elsewhere."""

import os
import sys
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from morning import hook
from morning.core.config import Config
from morning.core.errors import UsageError
from morning.core.paths import abbreviate_home, get_state_path
from morning.core.project import label_projects
from morning.core.source_records import ignore_progress
from morning.core.text import ID_LENGTH, format_count
from morning.core.time import get_day_start, get_local_date
from morning.history.database import get_content, list_damaged_copies, open_history, select_documents
from morning.history.indexing import update_history
from morning.history.records import HistoryDocument, HistoryEntry, compute_title_key
from morning.sessions.item_store import erase_forgotten_sessions
from morning.state.connection import Database, begin_transaction
from morning.state.database import open_database
from morning.state.tombstones import ALL_PROJECTS_KEY, compute_project_key, save_tombstones
from morning.system.files import read_optional_text, write_files_atomically

_MAX_LISTED_PATHS = 3


@dataclass
class ForgetPlan:
    documents: list[HistoryDocument]  # Those that lose at least one entry.
    entry_count: int
    first_day: date
    tombstones: dict[str, float]
    damaged_copy_count: int


def plan_forgetting(config: Config, now: datetime, hit_id: str, project: str, before: date | None) -> ForgetPlan:
    """Select the entries that match all the given ones of `hit_id`, `project` and `before`."""
    end = sys.float_info.max if hit_id else now.timestamp()  # A forgotten session stays forgotten if it is resumed.
    if before:
        end = min(now.timestamp(), get_day_start(before))
    selected: list[tuple[HistoryDocument, list[HistoryEntry]]] = []
    with open_history("read", config) as history:
        documents = _find_documents(history, hit_id, project)
        for row_id, document in documents.items():
            if entries := [row for row in get_content(history, row_id, document).entries if row.occurred_at < end]:
                selected.append((document, entries))
    if hit_id:
        tombstones: dict[str, float] = {}
        for document, entries in selected:
            # A fork has copies of the entries and the title under another session id.
            tombstones |= dict.fromkeys([document.key, *(entry.key for entry in entries)], end)
            tombstones[compute_title_key(document)] = min(end, now.timestamp())
    elif project:
        project_ids = {document.build_project().id for document in documents.values()}
        tombstones = dict.fromkeys(map(compute_project_key, project_ids), end)
    else:
        tombstones = {ALL_PROJECTS_KEY: end}
    return ForgetPlan(
        documents=[document for document, _ in selected],
        entry_count=sum(len(entries) for _, entries in selected),
        first_day=min((get_local_date(entries[0].occurred_at) for _, entries in selected), default=now.date()),
        tombstones=tombstones,
        damaged_copy_count=len(list_damaged_copies()),
    )


def _find_documents(history: Database, hit_id: str, project: str) -> dict[int, HistoryDocument]:
    if hit_id:
        has_key_prefix = "length(?1) >= ?2 AND substr(key, 1, length(?1)) = ?1"
        is_session = "session_id = ?1 AND transcript_path != ''"
        documents = select_documents(history, f"({has_key_prefix}) OR ({is_session})", hit_id.lower(), ID_LENGTH)
    else:
        documents = select_documents(history)
    if hit_id and not documents:
        raise UsageError(f'Nothing in the history has the id "{hit_id}".', "`morning search` prints the ids.")
    if not project:
        return documents
    matches = {row_id: row for row_id, row in documents.items() if row.build_project().matches_name(project)}
    if not matches:
        names = ", ".join(sorted({document.project for document in documents.values()} - {""}))
        raise UsageError(f'The history has no match in the project "{project}".', names and f"Choose from {names}.")
    labelled = label_projects(document.build_project() for document in matches.values())
    if len(labels := sorted({candidate.name for candidate in labelled.values()})) > 1:
        raise UsageError(f'{len(labels)} projects are named "{project}".', f"Choose from {', '.join(labels)}.")
    return matches


def execute_plan(config: Config, now: datetime, plan: ForgetPlan) -> None:
    """Store the tombstones first, so that the next update completes an interrupted erasure."""
    with open_database("write", config) as state, begin_transaction(state):
        save_tombstones(state, plan.tombstones)
        erase_forgotten_sessions(state)
    if payload := read_optional_text(payload_path := Path(get_state_path(hook.PAYLOAD_FILE))):
        write_files_atomically({payload_path: hook.remove_work_from_payload(payload)})
    update_history(config, now, ignore_progress)


def list_remaining_copies(config: Config, plan: ForgetPlan) -> list[str]:
    """Describe the files outside the history that may still hold text of what `plan` selected."""
    paths = (document.transcript_path for document in plan.documents)
    transcripts = [abbreviate_home(path) for path in paths if os.path.exists(path)]
    archive = config.resolve_path(config.archive)
    briefing_count = sum(path.name >= str(plan.first_day) for path in archive.glob("????-??-??-Briefing*.md"))
    descriptions = []
    if transcripts:
        listed = ", ".join(transcripts[:_MAX_LISTED_PATHS]) + (", …" if len(transcripts) > _MAX_LISTED_PATHS else "")
        descriptions.append(f"{format_count(len(transcripts), 'transcript')}: {listed}")
    if briefing_count:
        descriptions.append(
            f"{format_count(briefing_count, 'dated briefing')} since {plan.first_day} in {abbreviate_home(archive)}, "
            "and the latest briefing"
        )
    descriptions.append(
        f"state.db and its copies in {abbreviate_home(get_state_path())}: your promises, up to 60 days of briefings, "
        "and prompts quoted by the last 90 days of memory edits"
    )
    if not all(document.session_id for document in plan.documents):
        descriptions.append("the repositories, pull requests and notes themselves")
    return descriptions
