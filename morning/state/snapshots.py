"""The snapshots of each source's last read, so that commands know the workstreams without rereading anything."""

from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct

from morning.core.facts import Snapshot
from morning.core.source_records import ExclusionCheck
from morning.state.connection import Database, Table, encode_json, execute_statement, replace_rows, select_records

# Of the project of the JSON column `fact`.
MAIN_DIRECTORY_SQL = """coalesce(json_extract(fact, '$.project.main_checkout'),
    json_extract(fact, '$.project.directory'), '')"""


class SnapshotRow(Struct):
    fact: Snapshot

    def apply_exclusion(self, is_excluded: ExclusionCheck) -> Self | None:
        return None if is_excluded(self.fact) else self


TABLES = (Table("snapshots", "source TEXT NOT NULL, fact JSON TEXT NOT NULL", SnapshotRow),)


def get_snapshots(database: Database, source: str) -> list[Snapshot]:
    query = "SELECT fact FROM snapshots WHERE source = ? ORDER BY rowid"
    return [row.fact for row in select_records(database, SnapshotRow, query, source)]


def replace_snapshots(
    database: Database, source: str, facts: Iterable[Snapshot], kept_directories: Sequence[str] = ()
) -> None:
    """Replace those of `source`, except in the projects whose main directory is one of `kept_directories`."""
    statement = f"""DELETE FROM snapshots
        WHERE source = ? AND {MAIN_DIRECTORY_SQL} NOT IN (SELECT value FROM json_each(?))"""
    execute_statement(database, statement, source, encode_json(kept_directories))
    replace_rows(database, "snapshots", map(SnapshotRow, facts), source=source)
