"""Detects a damaged state database."""

import sqlite3
from contextlib import closing
from typing import Any

from morning.briefing.tables import BriefingRecord, Publication
from morning.core.source_records import MemoryEdit
from morning.core.time import TimeWindow
from morning.items.tables import ItemOccurrence, ItemOverride
from morning.run.tables import RunRecord
from morning.sessions.tables import SessionProgress
from morning.state.connection import connect_to_memory, select_records, select_values
from morning.state.events import EventRow
from morning.state.migrations import get_schema_version, migrate_database
from morning.state.notices import Notice, ShownNotice
from morning.state.source_states import SourceScan

# The rows of any other table are checked only for valid text and JSON.
_RECORD_TYPES_BY_TABLE: frozendict[str, type] = frozendict(
    events=EventRow,
    open_items=ItemOccurrence,
    item_overrides=ItemOverride,
    source_cursors=TimeWindow,
    source_scans=SourceScan,
    briefings=BriefingRecord,
    pending_publication=Publication,
    notices=Notice,
    shown_notices=ShownNotice,
    memory_edits=MemoryEdit,
    runs=RunRecord,
    session_progress=SessionProgress,
)


def verify_database_content(content: bytes) -> None:
    """Raise `sqlite3.DatabaseError` unless the pages, tables and rows of the database file `content` are valid."""
    with closing(connect_to_memory(content)) as database, closing(connect_to_memory()) as empty_database:
        if get_schema_version(database) <= 0:
            raise sqlite3.DatabaseError("the file is missing or empty")
        if select_values(database, "PRAGMA integrity_check(1)") != ["ok"]:
            raise sqlite3.DatabaseError("the integrity check failed")
        migrate_database(database)
        migrate_database(empty_database)
        for table in select_values(empty_database, "SELECT name FROM sqlite_master WHERE type = 'table'"):
            select_records(database, _RECORD_TYPES_BY_TABLE.get(table, dict[str, Any]), f"SELECT * FROM {table}")
