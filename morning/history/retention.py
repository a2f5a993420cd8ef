"""Decides what the history may keep, and erases what has expired, was forgotten or became excluded."""

from collections.abc import Iterable
from datetime import date, timedelta

from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.session_digest import SessionDigest
from morning.core.source_records import SourceResult
from morning.core.text import format_count
from morning.core.time import get_day_start
from morning.history.database import (
    IndexState,
    delete_database_files,
    delete_indexed_transcripts,
    get_indexed_version_keys,
    list_damaged_copies,
    list_unrecovered_copies,
    mark_copy_recovered,
    open_history,
)
from morning.history.records import RetentionPolicy
from morning.history.recovery import read_intact_contents
from morning.history.transcripts import build_session_content
from morning.history.writes import optimize_index, purge_documents, save_documents
from morning.privacy.exclusion import compute_exclusion_key
from morning.sessions.agents.registry import DEFAULT_RETENTION_DAYS, list_enabled_agents
from morning.sessions.digest_cache import (
    delete_digests,
    delete_outdated_digests,
    get_cached_digests,
    list_cached_paths,
    save_digests,
)
from morning.state.clock import get_retention_date
from morning.state.connection import Database, begin_transaction, get_history_path, is_in_memory
from morning.state.database import open_database
from morning.state.notices import Notice, queue_notice
from morning.state.tombstones import get_tombstones
from morning.system.log import write_log

EXPIRY_WARNING_DAYS = 3  # Friday's run covers the weekend and Monday.


def get_shortened_retention_days(config: Config) -> int | None:
    """Return how long an agent keeps its transcripts, if the user has set that below `DEFAULT_RETENTION_DAYS`."""
    day_counts = (agent.get_retention_days() for agent in list_enabled_agents(config))
    return min((days for days in day_counts if days is not None and days < DEFAULT_RETENTION_DAYS), default=None)


def build_retention_policy(config: Config, state: Database, today: date) -> RetentionPolicy:
    cutoff = dialogue_cutoff = _compute_cutoff(get_retention_date(state, today), config.history.days)
    if (day_count := get_shortened_retention_days(config)) is not None:  # The agent trusts the clock, so this does too.
        dialogue_cutoff = max(cutoff, _compute_cutoff(today, day_count))
    return RetentionPolicy(cutoff, dialogue_cutoff, get_tombstones(state))


def _compute_cutoff(today: date, day_count: int) -> float:
    """Return the start of the `day_count` days that end with `today`."""
    return get_day_start(today - timedelta(days=day_count - 1))


def recover_damaged_copies(history: Database, policy: RetentionPolicy, today: date) -> None:
    for path in list_unrecovered_copies():
        contents = [content for content in read_intact_contents(path) if content.entries]
        with begin_transaction(history):
            save_documents(history, contents, policy)
        message = (
            f"The history was damaged, and is kept as {path.name}. It was rebuilt from "
            f"{format_count(len(contents), 'readable record')} and the transcripts on disk."
        )
        write_log(message)
        with open_database("write", history.config) as state, begin_transaction(state):
            queue_notice(state, Notice(path.name, today, message))
        mark_copy_recovered(path)


def apply_policy(history: Database, policy: RetentionPolicy, stored: IndexState, current: IndexState) -> None:
    """Delete the entries, digests and damaged copies that may not be kept since the update described by `stored`."""
    cached_paths = list_cached_paths(history) if policy.tombstones else []
    digests = get_cached_digests(cached_paths)
    with begin_transaction(history):
        if policy.dialogue_cutoff < stored.dialogue_cutoff:  # Turns that had expired may be kept now.
            delete_indexed_transcripts(history, get_indexed_version_keys(history))
        delete_outdated_digests(history, current.exclusion_key, policy.dialogue_cutoff)
        forgotten_paths = (path for path, digest in digests.items() if not is_digest_permitted(digest, policy))
        delete_digests(history, forgotten_paths)
        if purge_documents(history, policy):
            optimize_index(history)
    # Rows cannot be deleted from a damaged file, so it goes as a whole.
    copies = list_damaged_copies()
    if not requires_erasure(stored, current):
        copies = [path for path in copies if path.stat().st_mtime < policy.dialogue_cutoff]
    delete_database_files(copies)


def requires_erasure(stored: IndexState, current: IndexState) -> bool:
    """Return whether the user ran `forget` or changed `exclude` since the update described by `stored`."""
    has_changed = (stored.exclusion_key, stored.tombstones_key) != (current.exclusion_key, current.tombstones_key)
    return has_changed and stored != IndexState()


def cache_digests(config: Config, database: Database, result: SourceResult, today: date) -> None:
    """Update `history.db` from `result`, unless `database` is the in-memory copy of a command that changes nothing.

    Only the digests in `result` stay cached, so the text of an older session is stored once, as entries.
    """
    changed_paths = set(result.changed_digest_paths)
    if is_in_memory(database) or not config.history.days or not (changed_paths or get_history_path().exists()):
        return
    try:
        with open_history("write", config) as history, begin_transaction(history):
            policy = build_retention_policy(config, database, today)  # Within the transaction, which `forget` awaits.
            delete_outdated_digests(history, compute_exclusion_key(config), policy.dialogue_cutoff)
            if not result.has_failed:
                read_paths = {digest.path for digest in result.digests}
                delete_digests(history, set(list_cached_paths(history)) - read_paths)
            save_permitted_digests(history, (row for row in result.digests if row.path in changed_paths), policy)
    except (MorningError, OSError) as error:  # The next run parses the transcripts again.
        write_log(str(error))


def save_permitted_digests(history: Database, digests: Iterable[SessionDigest], policy: RetentionPolicy) -> None:
    permitted = (digest for digest in digests if is_digest_permitted(digest, policy))
    save_digests(history, permitted, compute_exclusion_key(history.config))


def is_digest_permitted(digest: SessionDigest, policy: RetentionPolicy) -> bool:
    """Return whether `policy` lets the history keep all of `digest`."""
    if not policy.tombstones:
        return all(turn.started_at >= policy.dialogue_cutoff for turn in digest.turns)
    content = build_session_content(digest)
    return len(policy.filter_entries(content)) == len(content.entries) and not policy.is_title_forgotten(content)
