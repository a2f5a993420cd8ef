"""Brings the history up to date: purges what may not be kept, then indexes what is new."""

import os
import time
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace
lazy import anyio

from morning.core.config import Config
from morning.core.errors import DamagedDatabaseError, MorningError
from morning.core.session_digest import DIGEST_VERSION
from morning.core.source_records import SourceResult
from morning.core.text import compute_key, format_count
from morning.core.time import SECONDS_PER_DAY
from morning.history.database import (
    IndexedTranscript,
    IndexState,
    delete_indexed_transcripts,
    get_index_state,
    get_indexed_version_keys,
    open_history,
    save_index_state,
    save_indexed_transcripts,
    select_documents,
)
from morning.history.records import RetentionPolicy
from morning.history.retention import EXPIRY_WARNING_DAYS, build_retention_policy, get_shortened_retention_days
from morning.privacy.exclusion import compute_exclusion_key
from morning.sessions.agents.registry import list_enabled_agents
from morning.sessions.discovery import TranscriptFile, list_transcripts
from morning.state.connection import Database, begin_transaction, encode_json, get_database_path
from morning.state.database import open_database
from morning.state.tombstones import compute_session_key
lazy from morning.core.source_records import ProgressCallback
lazy from morning.history.database import delete_history
lazy from morning.history.facts import index_facts
lazy from morning.history.retention import (
    apply_policy,
    recover_damaged_copies,
    requires_erasure,
    save_permitted_digests,
)
lazy from morning.history.transcripts import BatchRequest, TranscriptBatch
lazy from morning.history.writes import delete_documents, delete_session_loops, erase_deleted_text, save_documents
lazy from morning.system.files import acquire_lock
lazy from morning.system.log import write_log
lazy from morning.system.worker_client import WorkerTask, run_task_in_worker

MAX_BACKLOG_BYTES = 50_000_000  # Of transcripts, in an update that defers the backlog.

_STEP_NAME = "history"
_MIN_REPORTED_FILE_COUNT = 20  # Fewer transcripts take too little time to show progress for.


def update_history(
    config: Config, now: datetime, report_progress: ProgressCallback, *, defers_backlog: bool = False
) -> None:
    """Index what is new. If nothing is, it only compares file versions. A damaged history is rebuilt.

    With `defers_backlog`, the newest transcripts of a large backlog are left to the next update.
    """
    if not config.history.days:
        delete_history()
        return
    try:
        _update_if_outdated(config, now, report_progress, defers_backlog=defers_backlog)
    except DamagedDatabaseError as error:
        write_log(error.message)
        _update_if_outdated(config, now, report_progress, defers_backlog=defers_backlog)


def _update_if_outdated(
    config: Config, now: datetime, report_progress: ProgressCallback, *, defers_backlog: bool
) -> None:
    exclusion_key = compute_exclusion_key(config)
    files = {
        compute_key(file.path, file.version, exclusion_key, DIGEST_VERSION): file
        for file in reversed(list_transcripts(config, SourceResult()))  # Oldest first, for forks.
    }
    settings_key = compute_key(now.date(), config.history.days, get_shortened_retention_days(config))
    state_version = _get_state_version()
    with open_history("read", config) as history:
        stored = get_index_state(history)
        stored_keys = (stored.state_version, stored.settings_key, stored.exclusion_key)
        is_unchanged = stored_keys == (state_version, settings_key, exclusion_key)
        if is_unchanged and get_indexed_version_keys(history) == files.keys():
            return
    with (
        acquire_lock("history", blocking=True),
        open_database("read", config) as state,
        open_history("write", config) as history,
    ):
        stored, policy = get_index_state(history), build_retention_policy(config, state, now.date())
        tombstones_key = compute_key(policy.tombstones)
        current = IndexState(
            state_version, settings_key, exclusion_key, tombstones_key, policy.cutoff, policy.dialogue_cutoff
        )
        recover_damaged_copies(history, policy, now.date())
        if replace(stored, state_version=state_version) != current:
            apply_policy(history, policy, stored, current)
        indexed_keys = get_indexed_version_keys(history)
        with begin_transaction(history):
            delete_indexed_transcripts(history, indexed_keys - files.keys())
        pending = [(key, file) for key, file in files.items() if key not in indexed_keys]
        # Only indexing a transcript again erases the turns that a changed `exclude` covers.
        may_defer = defers_backlog and stored.exclusion_key in ("", exclusion_key)
        deferred = _select_deferred_files(config, now, [file for _, file in pending]) if may_defer else set()
        _index_transcripts(history, policy, now, [row for row in pending if row[1] not in deferred], report_progress)
        if deferred:
            report_progress(_STEP_NAME, f"left {format_count(len(deferred), 'transcript')} for the next run or search")
        with begin_transaction(history):
            index_facts(state, history, policy, {file.session_id for file in deferred})
        if requires_erasure(stored, current):
            erase_deleted_text(history)
        save_index_state(history, current)


def _get_state_version() -> str:
    with suppress(FileNotFoundError):
        stat = os.stat(get_database_path())
        return f"{stat.st_size} {stat.st_ctime_ns}"
    return "missing"


def _select_deferred_files(config: Config, now: datetime, files: list[TranscriptFile]) -> set[TranscriptFile]:
    """Return those of `files`, oldest first, that start after `MAX_BACKLOG_BYTES` and are not about to be deleted."""
    retention_days = {agent.name: agent.get_retention_days() for agent in list_enabled_agents(config)}
    deferred, byte_count = set(), 0
    for file in files:
        age_days, max_days = (now.timestamp() - file.modified_at) / SECONDS_PER_DAY, retention_days[file.tool]
        expires_soon = max_days is not None and age_days > max_days - EXPIRY_WARNING_DAYS
        if byte_count >= MAX_BACKLOG_BYTES and not expires_soon:
            deferred.add(file)
        byte_count += file.size
    return deferred


def _index_transcripts(
    history: Database,
    policy: RetentionPolicy,
    now: datetime,
    pending: list[tuple[str, TranscriptFile]],
    report_progress: ProgressCallback,
) -> None:
    config, started_at = history.config, time.monotonic()
    file_count = len(pending)
    is_reported = file_count >= _MIN_REPORTED_FILE_COUNT
    while pending:
        if is_reported:
            report_progress(_STEP_NAME, "", 1 - len(pending) / file_count)
        pending_files = [file for _, file in pending]
        main_checkouts = _get_main_checkouts(history, pending_files)
        request = BatchRequest(config, now, pending_files, main_checkouts, now.timestamp() - SECONDS_PER_DAY)
        target = "morning.history.transcripts:read_transcript_batch"
        task = WorkerTask(_STEP_NAME, target, request, TranscriptBatch, config.source_timeout)
        if isinstance(batch := anyio.run(run_task_in_worker, task), MorningError):
            raise MorningError(f"Could not index the transcripts: {batch.message}", batch.hint)
        with begin_transaction(history):
            _save_batch(history, policy, dict(pending[: batch.file_count]), batch)
        del pending[: batch.file_count]
    if is_reported:
        duration = time.monotonic() - started_at
        report_progress(_STEP_NAME, f"indexed {format_count(file_count, 'transcript')} in {duration:.1f} s")


def _get_main_checkouts(history: Database, files: list[TranscriptFile]) -> dict[str, str]:
    """Return the stored main checkout of each of `files`, by path. It cannot be found again for a removed worktree."""
    keys = encode_json([compute_session_key(file.session_id) for file in files])
    documents = select_documents(history, "key IN (SELECT value FROM json_each(?))", keys).values()
    return {document.transcript_path: document.directories[1] for document in documents if document.directories[1:]}


def _save_batch(
    history: Database, policy: RetentionPolicy, files: dict[str, TranscriptFile], batch: TranscriptBatch
) -> None:
    returned_ids = {content.document.session_id for content in batch.contents}
    delete_documents(history, map(compute_session_key, set(batch.cut_off_ids) - returned_ids))
    delete_session_loops(history, batch.cut_off_ids)
    save_documents(history, batch.contents, policy)
    save_permitted_digests(history, batch.digests, policy)
    transcripts = (
        IndexedTranscript(key, file.session_id, file.session_id in batch.cut_off_ids)
        for key, file in files.items()
        if file.path not in batch.unreadable_paths
    )
    save_indexed_transcripts(history, transcripts)
