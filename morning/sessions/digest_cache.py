"""The cache of session digests in `history.db`. The transcripts can rebuild it, so no failure here stops a run."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress

import msgspec

from morning.core.session_digest import SessionDigest
from morning.state.connection import Database, connect_to_file, encode_json, get_history_path, select_values


def get_cached_digests(paths: Iterable[str]) -> dict[str, SessionDigest]:
    """Return the cached digest of each of the transcripts `paths` that has one."""
    digests = {}
    with suppress(sqlite3.DatabaseError), closing(connect_to_file(get_history_path(), read_only=True)) as database:
        for path in paths:
            for (text,) in database.execute("SELECT digest FROM session_digests WHERE path = ?", (path,)):
                with suppress(msgspec.DecodeError):
                    digests[path] = msgspec.json.decode(text, type=SessionDigest)
    return digests


def list_cached_paths(database: Database) -> list[str]:
    return select_values(database, "SELECT path FROM session_digests")


def save_digests(database: Database, digests: Iterable[SessionDigest], exclusion_key: str) -> None:
    rows = (
        (digest.path, exclusion_key, min((turn.started_at for turn in digest.turns), default=0), encode_json(digest))
        for digest in digests
    )
    database.executemany("REPLACE INTO session_digests VALUES (?, ?, ?, ?)", rows)


def delete_digests(database: Database, paths: Iterable[str]) -> None:
    database.executemany("DELETE FROM session_digests WHERE path = ?", ((path,) for path in paths))


def delete_outdated_digests(database: Database, exclusion_key: str, cutoff: float) -> None:
    """Delete each digest that has another `exclusion_key`, or a turn before the timestamp `cutoff`."""
    statement = "DELETE FROM session_digests WHERE exclusion_key != ? OR (started_at > 0 AND started_at < ?)"
    database.execute(statement, (exclusion_key, cutoff))
