"""Writes the cache of session digests in `history.db`, under the history's limits. `sessions/digests.py` reads it."""

from collections.abc import Iterable
from datetime import date

from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.session_digest import SessionDigest
from morning.core.source_records import SourceResult
from morning.history.database import open_history
from morning.history.retention import RetentionPolicy, build_retention_policy
from morning.history.transcripts import build_session_content
from morning.privacy.exclusion import compute_exclusion_key
from morning.sessions.digests import get_cached_digests
from morning.state.connection import (
    Database,
    begin_transaction,
    encode_json,
    get_history_path,
    is_in_memory,
    select_values,
)
from morning.system.log import write_log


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
            _delete_outdated_digests(history, policy)
            if not result.has_failed:
                statement = "DELETE FROM session_digests WHERE path NOT IN (SELECT value FROM json_each(?))"
                history.execute(statement, (encode_json([digest.path for digest in result.digests]),))
            save_digests(history, (digest for digest in result.digests if digest.path in changed_paths), policy)
    except (MorningError, OSError) as error:  # The next run parses the transcripts again.
        write_log(str(error))


def save_digests(history: Database, digests: Iterable[SessionDigest], policy: RetentionPolicy) -> None:
    """Cache those of `digests` that `policy` permits in full."""
    exclusion_key = compute_exclusion_key(history.config)
    for digest in digests:
        if _is_permitted(digest, policy):
            started_at = min((turn.started_at for turn in digest.turns), default=0)
            row = (digest.path, exclusion_key, started_at, encode_json(digest))
            history.execute("REPLACE INTO session_digests VALUES (?, ?, ?, ?)", row)


def purge_digests(history: Database, policy: RetentionPolicy) -> None:
    """Delete the digests that `policy` forbids, or that were parsed under another `exclude`."""
    cached_paths = select_values(history, "SELECT path FROM session_digests") if policy.tombstones else []
    forgotten_paths = [
        path for path, digest in get_cached_digests(cached_paths).items() if not _is_permitted(digest, policy)
    ]
    with begin_transaction(history):
        _delete_outdated_digests(history, policy)
        history.executemany("DELETE FROM session_digests WHERE path = ?", ((path,) for path in forgotten_paths))


def _delete_outdated_digests(history: Database, policy: RetentionPolicy) -> None:
    statement = "DELETE FROM session_digests WHERE exclusion_key != ? OR (started_at > 0 AND started_at < ?)"
    history.execute(statement, (compute_exclusion_key(history.config), policy.dialogue_cutoff))


def _is_permitted(digest: SessionDigest, policy: RetentionPolicy) -> bool:
    if not policy.tombstones:
        return all(turn.started_at >= policy.dialogue_cutoff for turn in digest.turns)
    content = build_session_content(digest)
    return len(policy.filter_entries(content)) == len(content.entries) and not policy.is_title_forgotten(content)
