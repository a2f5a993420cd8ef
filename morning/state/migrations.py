"""Creates the tables, and brings an older database to the current format. The format is `PRAGMA user_version`."""

from collections.abc import Callable
from importlib import import_module

from morning.core.errors import MorningError
from morning.state.connection import Database, Table, begin_transaction
lazy from morning.state.format_1 import convert_format_1
lazy from morning.state.format_2 import convert_format_2

CURRENT_FORMAT = 3

# Each has a `TABLES`. They are imported by name, because the features are in the layers above this one.
_TABLE_MODULES = (
    "state.checkouts", "state.events", "state.notices", "state.snapshots", "state.source_states", "state.tombstones",
    "briefing.tables", "items.tables", "memory.tables", "run.tables", "sessions.tables",
)  # fmt: skip


def list_tables() -> list[Table]:
    return [*import_module(f"morning.{name}").TABLES for name in _TABLE_MODULES]


def get_schema_version(database: Database) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate_database(database: Database, back_up_format: Callable[[int], None] = lambda _: None) -> None:
    """Bring `database` to `CURRENT_FORMAT` in one transaction, after calling `back_up_format` with its old format."""
    if get_schema_version(database) == CURRENT_FORMAT:
        return
    with begin_transaction(database):
        old_format = get_schema_version(database)  # Read again, because another process may have migrated it meanwhile.
        if old_format > CURRENT_FORMAT:
            raise MorningError(
                f"state.db has format {old_format}, from a newer morning; this one reads up to {CURRENT_FORMAT}.",
                "Upgrade morning.",
            )
        if old_format == CURRENT_FORMAT:
            return
        if old_format:
            back_up_format(old_format)
        if old_format == 1:
            database.execute("ALTER TABLE events RENAME TO format_1_events")
        elif old_format == 2:  # It held a copy of the briefing's text, for rendering.
            database.execute("ALTER TABLE briefings RENAME COLUMN document TO wording")
            database.execute("UPDATE briefings SET wording = ''")
        _create_missing_tables(database)
        if old_format == 1:
            convert_format_1(database)
        if old_format:
            convert_format_2(database)
        database.execute(f"PRAGMA user_version = {CURRENT_FORMAT}")


def _create_missing_tables(database: Database) -> None:
    for table in list_tables():
        database.execute(f"CREATE TABLE IF NOT EXISTS {table.name} ({table.columns})")
        for name, columns in table.indexes.items():
            database.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {table.name} ({columns})")
