"""Brings the history up to date: purges what may not be kept, then indexes what is new."""

import time
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace
lazy import anyio

from morning.core.config import Config
from morning.core.errors import DamagedDatabaseError, MorningError
from morning.core.session_digest import DIGEST_VERSION
from morning.core.source_records import ProgressCallback, SourceResult, get_path_version
from morning.core.text import compute_key, format_count
from morning.core.time import SECONDS_PER_DAY
from morning.history.database import (
    HISTORY_FORMAT,
    delete_database_files,
    list_damaged_copies,
    open_history,
    select_documents,
)
from morning.history.retention import (
    EXPIRY_WARNING_DAYS,
    RetentionPolicy,
    build_retention_policy,
    get_shortened_retention_days,
)
from morning.privacy.exclusion import compute_exclusion_key
from morning.sessions.agents.registry import list_enabled_agents
from morning.sessions.discovery import TranscriptFile, list_transcripts
from morning.state.checkouts import get_known_checkouts
from morning.state.connection import (
    Database,
    begin_transaction,
    encode_json,
    get_database_path,
    get_history_path,
    select_values,
)
from morning.state.database import open_database
from morning.state.tombstones import compute_session_key
lazy from morning.history import writes
lazy from morning.history.digest_cache import purge_digests, save_digests
lazy from morning.history.facts import index_facts
lazy from morning.history.recovery import recover_damaged_copies
lazy from morning.history.transcripts import BatchRequest, TranscriptBatch
lazy from morning.system.files import acquire_lock
lazy from morning.system.log import write_log
lazy from morning.system.worker_client import WorkerTask, run_task_in_worker

MAX_BACKLOG_BYTES = 50_000_000  # Of transcripts, in an update that defers the backlog.

_STEP_NAME = "history"
_MIN_REPORTED_FILE_COUNT = 20  # Fewer transcripts take too little time to show progress for.

# Oldest first, for forks. The key is a hash of the path and version, because the path may name an excluded project.
type _FilesByKey = dict[str, TranscriptFile]


class _IndexState(Struct, frozen=True):
    """The inputs of the last complete update."""

    state_version: str = ""  # The change time of `state.db`.
    settings_key: str = ""  # Covers the date, `history.days`, `cleanupPeriodDays` and the format.
    exclusion_key: str = ""
    tombstones_key: str = ""
    cutoff: float = 0
    dialogue_cutoff: float = 0


def update_history(
    config: Config, now: datetime, report_progress: ProgressCallback, *, defers_backlog: bool = False
) -> None:
    """Index what is new. If nothing is, it only compares file versions. A damaged history is rebuilt.

    With `defers_backlog`, the first update of a history leaves most of a large backlog to the second.
    """
    if not config.history.days:
        delete_database_files([get_history_path(), *list_damaged_copies()])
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
        for file in reversed(list_transcripts(config, SourceResult()))
    }
    settings_key = compute_key(now.date(), config.history.days, get_shortened_retention_days(config), HISTORY_FORMAT)
    state_version = str(get_path_version(str(get_database_path())))
    with open_history("read", config) as history:
        stored = _get_index_state(history)
        stored_keys = (stored.state_version, stored.settings_key, stored.exclusion_key)
        if stored_keys == (state_version, settings_key, exclusion_key) and _get_indexed_keys(history) == files.keys():
            return
    with (
        acquire_lock("history", blocking=True),
        open_database("read", config) as state,
        open_history("write", config) as history,
    ):
        stored, policy = _get_index_state(history), build_retention_policy(config, state, now.date())
        tombstones_key = compute_key(policy.tombstones)
        current = _IndexState(
            state_version, settings_key, exclusion_key, tombstones_key, policy.cutoff, policy.dialogue_cutoff
        )
        recover_damaged_copies(history, policy, now.date())
        if replace(stored, state_version=state_version) != current:
            _apply_policy(history, policy, stored, current)
        statement = "DELETE FROM indexed_transcripts WHERE version_key NOT IN (SELECT value FROM json_each(?))"
        history.execute(statement, (encode_json(list(files)),))
        deferred = _select_backlog(config, now, files) if defers_backlog and stored == _IndexState() else {}
        skipped_keys = _get_indexed_keys(history) | deferred.keys()
        pending = {key: file for key, file in files.items() if key not in skipped_keys}
        _index_transcripts(state, history, policy, now, pending, report_progress)
        if deferred:
            report_progress(_STEP_NAME, f"left {format_count(len(deferred), 'transcript')} for the next run or search")
        with begin_transaction(history):
            index_facts(state, history, policy, {file.session_id for file in deferred.values()})
        if _requires_erasure(stored, current):
            writes.erase_deleted_text(history)
        history.execute("REPLACE INTO index_state VALUES ('last update', ?)", (encode_json(current),))


def _get_index_state(history: Database) -> _IndexState:
    values = select_values(history, "SELECT value FROM index_state")
    return msgspec.json.decode(values[0], type=_IndexState) if values else _IndexState()


def _get_indexed_keys(history: Database) -> set[str]:
    return set(select_values(history, "SELECT version_key FROM indexed_transcripts"))


def _apply_policy(history: Database, policy: RetentionPolicy, stored: _IndexState, current: _IndexState) -> None:
    """Delete the digests, entries and damaged copies that may not be kept since the update described by `stored`."""
    purge_digests(history, policy)
    with begin_transaction(history):
        if policy.dialogue_cutoff < stored.dialogue_cutoff:  # Turns that had expired may be kept now.
            history.execute("DELETE FROM indexed_transcripts")
        writes.purge_documents(history, policy)
    # Rows cannot be deleted from a damaged file, so it goes as a whole.
    copies = list_damaged_copies()
    if not _requires_erasure(stored, current):
        copies = [path for path in copies if path.stat().st_mtime < policy.dialogue_cutoff]
    delete_database_files(copies)


def _requires_erasure(stored: _IndexState, current: _IndexState) -> bool:
    """Return whether the user ran `forget` or changed `exclude` since the update described by `stored`."""
    has_changed = (stored.exclusion_key, stored.tombstones_key) != (current.exclusion_key, current.tombstones_key)
    return has_changed and stored != _IndexState()


def _select_backlog(config: Config, now: datetime, files: _FilesByKey) -> _FilesByKey:
    """Return those of `files` that follow the first `MAX_BACKLOG_BYTES`, and that are not about to be deleted."""
    retention_days = {agent.name: agent.get_retention_days() for agent in list_enabled_agents(config)}
    backlog, byte_count = {}, 0
    for key, file in files.items():
        age_days, max_days = (now.timestamp() - file.modified_at) / SECONDS_PER_DAY, retention_days[file.tool]
        expires_soon = max_days is not None and age_days > max_days - EXPIRY_WARNING_DAYS
        if byte_count >= MAX_BACKLOG_BYTES and not expires_soon:
            backlog[key] = file
        byte_count += file.size
    return backlog


def _index_transcripts(
    state: Database,
    history: Database,
    policy: RetentionPolicy,
    now: datetime,
    pending: _FilesByKey,
    report_progress: ProgressCallback,
) -> None:
    started_at, file_count = time.monotonic(), len(pending)
    is_reported = file_count >= _MIN_REPORTED_FILE_COUNT
    while pending:
        if is_reported:
            report_progress(_STEP_NAME, "", 1 - len(pending) / file_count)
        batch = _read_batch(state, history, now, list(pending.values()))
        batch_files = {key: pending.pop(key) for key in list(pending)[: batch.file_count]}
        with begin_transaction(history):
            _save_batch(history, policy, batch_files, batch)
    if is_reported:
        duration = time.monotonic() - started_at
        report_progress(_STEP_NAME, f"indexed {format_count(file_count, 'transcript')} in {duration:.1f} s")


def _read_batch(state: Database, history: Database, now: datetime, files: list[TranscriptFile]) -> TranscriptBatch:
    """Read the first of `files` in a worker."""
    keys = encode_json([compute_session_key(file.session_id) for file in files])
    documents = select_documents(history, "key IN (SELECT value FROM json_each(?))", keys).values()
    # A main checkout cannot be found again for a removed worktree.
    main_checkouts = {row.transcript_path: row.directories[1] for row in documents if row.directories[1:]}
    request = BatchRequest(history.config, now, files, main_checkouts, get_known_checkouts(state))
    target = "morning.history.transcripts:read_transcript_batch"
    task = WorkerTask(_STEP_NAME, target, request, TranscriptBatch, history.config.source_timeout)
    if isinstance(batch := anyio.run(run_task_in_worker, task), MorningError):
        raise MorningError(f"Could not index the transcripts: {batch.message}", batch.hint)
    return batch


def _save_batch(history: Database, policy: RetentionPolicy, files: _FilesByKey, batch: TranscriptBatch) -> None:
    returned_ids = {content.document.session_id for content in batch.contents}
    writes.delete_documents(history, map(compute_session_key, set(batch.cut_off_ids) - returned_ids))
    writes.delete_session_loops(history, batch.cut_off_ids)
    writes.save_documents(history, batch.contents, policy)
    save_digests(history, batch.digests, policy)
    for key, file in files.items():
        if file.path not in batch.unreadable_paths:
            row = (key, file.session_id, file.session_id in batch.cut_off_ids)
            history.execute("REPLACE INTO indexed_transcripts VALUES (?, ?, ?)", row)
