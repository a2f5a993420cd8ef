"""The snapshots of each source's last read, so that commands know the workstreams without rereading anything."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct

from morning.core.facts import Snapshot
from morning.core.source_records import ExclusionCheck
from morning.state.connection import Database, Table, execute_statement, replace_rows, select_records


class SnapshotRow(Struct):
    fact: Snapshot

    def apply_exclusion(self, is_excluded: ExclusionCheck) -> Self | None:
        return None if is_excluded(self.fact) else self


TABLES = (Table("snapshots", "source TEXT NOT NULL, fact JSON TEXT NOT NULL", SnapshotRow),)


def get_snapshots(database: Database, source: str) -> list[Snapshot]:
    query = "SELECT fact FROM snapshots WHERE source = ? ORDER BY rowid"
    return [row.fact for row in select_records(database, SnapshotRow, query, source)]


def replace_snapshots(database: Database, source: str, facts: Iterable[Snapshot]) -> None:
    execute_statement(database, "DELETE FROM snapshots WHERE source = ?", source)
    replace_rows(database, "snapshots", map(SnapshotRow, facts), source=source)
