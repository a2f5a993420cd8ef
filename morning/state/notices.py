"""Notices queued for the next briefing, and the date on which each one-off message was shown."""

from collections.abc import Iterable
from datetime import date

from msgspec import Struct

from morning.state.connection import Database, Table, execute_statement, replace_rows, select_records


class Notice(Struct, frozen=True):
    key: str
    created_on: date
    text: str


class ShownNotice(Struct, frozen=True):
    key: str
    shown_on: date


TABLES = (
    Table("notices", "key TEXT PRIMARY KEY, created_on TEXT NOT NULL, text TEXT NOT NULL", Notice),
    Table("shown_notices", "key TEXT PRIMARY KEY, shown_on TEXT NOT NULL", ShownNotice),
)


def queue_notice(database: Database, notice: Notice) -> None:
    replace_rows(database, "notices", [notice])


def delete_notice(database: Database, key: str) -> None:
    execute_statement(database, "DELETE FROM notices WHERE key = ?", key)


def get_notices(database: Database) -> list[Notice]:
    return select_records(database, Notice, "SELECT * FROM notices ORDER BY created_on")


def get_shown_dates(database: Database, today: date) -> dict[str, date]:
    """Return the date on which each key was last shown, before `today`.

    A rerun then repeats its briefing, and a date from a clock that ran ahead suppresses nothing.
    """
    rows = select_records(database, ShownNotice, "SELECT * FROM shown_notices WHERE shown_on < ?", today)
    return {row.key: row.shown_on for row in rows}


def mark_notices_shown(database: Database, keys: Iterable[str], day: date) -> None:
    replace_rows(database, "shown_notices", (ShownNotice(key, day) for key in keys))


def delete_expired_notices(database: Database, *, created_before: date, shown_before: date) -> None:
    statement = "DELETE FROM notices WHERE created_on < ? AND key IN (SELECT key FROM shown_notices)"
    execute_statement(database, statement, created_before)
    execute_statement(database, "DELETE FROM shown_notices WHERE shown_on < ?", shown_before)
