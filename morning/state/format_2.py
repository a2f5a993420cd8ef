"""Converts the rows of state format 2 to format 3. It works on JSON, since the old records no longer have types."""

import sqlite3
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import msgspec

from morning.core.text import compute_key
from morning.core.time import get_day_start
from morning.state.connection import Database, encode_json, select_values
from morning.state.source_states import FORMAT_1_ITEMS_STATE, save_source_state

type _Record = dict[str, Any]

_FACT_COLUMNS = (("open_items", "fact"), ("briefings", "focus"), ("pending_publication", "briefing"))
_SESSION_ITEMS_SOURCE = "session items"
_RETIRED_REASON = "TODO comments, task lists and closing lists are no longer loops"


def convert_format_2(database: Database) -> None:
    try:
        for table, column in _FACT_COLUMNS:
            for row_id, value in database.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
                for fact in _list_facts(value):
                    _convert_fact(fact)
                database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (encode_json(value), row_id))
        _close_retired_items(database)
        _date_review_overrides(database)
    except (msgspec.DecodeError, KeyError, TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(f"invalid format 2 record: {error}") from error
    database.execute("INSERT INTO shown_items SELECT DISTINCT json_extract(fact, '$.key') FROM open_items")
    database.execute("DELETE FROM source_states WHERE source = 'git'")  # A cache, which held lines of source code.
    database.execute("DELETE FROM source_scans")
    # Format 2 kept the keys of format 1 until it had read the note again, which this migration cannot do.
    save_source_state(database, FORMAT_1_ITEMS_STATE, "pending")


def _list_facts(value: object) -> Iterator[_Record]:
    """Yield the facts at any depth of the JSON `value`."""
    if isinstance(value, dict):
        if "kind" in value and "key" in value:
            yield value
        value = list(value.values())
    for element in value if isinstance(value, list) else ():
        yield from _list_facts(element)


def _convert_fact(fact: _Record) -> None:
    """Make `fact` a session item if it has an `origin` record, whose fields become its own."""
    if fact["kind"] == "todo":
        fact["origin"] = {"category": "deferred", "rule": "retired"}
    if not isinstance(fact.get("origin"), dict):
        return
    fact |= fact.pop("origin") | {"kind": "session_item", "session_title": fact.pop("heading", "")}
    if fact["rule"] in ("task", "list"):
        fact["rule"] = "retired"
    if fact["rule"] == "model":  # Which message it quoted was not stored.
        fact["has_tool_text"] = fact["category"] == "decision"
    else:
        fact["has_tool_text"] = fact["rule"] in ("test", "question", "plan", "retired")


def _close_retired_items(database: Database) -> None:
    """Store each item of a retired rule once, among the items from sessions, and close it unless the user marked it."""
    rows = database.execute("SELECT rowid, fact, removed_on FROM open_items").fetchall()
    # A task list's entry had the key of a note's line with the same text. That item lives on as the note's.
    used_keys = {fact["key"] for _, fact, removed_on in rows if not (removed_on or _is_retired(fact))}
    (last_briefing_date,) = select_values(database, "SELECT max(briefing_date) FROM briefings")
    closed_on = last_briefing_date or str(date.today())
    for row_id, fact, removed_on in rows:
        if not _is_retired(fact):
            continue
        if removed_on or fact.get("is_checked") or fact["key"] in used_keys:
            database.execute("DELETE FROM open_items WHERE rowid = ?", (row_id,))
            continue
        used_keys.add(key := fact["key"])
        fact |= {"source": _SESSION_ITEMS_SOURCE, "text_key": compute_key("retired", key)}
        statement = "UPDATE open_items SET source = ?, fact = ? WHERE rowid = ?"
        database.execute(statement, (_SESSION_ITEMS_SOURCE, encode_json(fact), row_id))
        statement = """INSERT INTO item_overrides VALUES (?1, 'expired', ?2, NULL, ?3, NULL, ?4)
            ON CONFLICT DO UPDATE SET recorded_at = max(recorded_at, ?3)"""
        database.execute(statement, (key, closed_on, fact.get("recorded_at", 0), _RETIRED_REASON))


def _is_retired(fact: _Record) -> bool:
    return fact.get("rule") == "retired"


def _date_review_overrides(database: Database) -> None:
    """Make each override of a review cover the requests up to the end of its day, as it did."""
    query = """SELECT key, effective_on FROM item_overrides WHERE key IN
        (SELECT json_extract(fact, '$.key') FROM open_items WHERE json_extract(fact, '$.kind') = 'review')"""
    for key, day in database.execute(query).fetchall():
        day_end = get_day_start(date.fromisoformat(day) + timedelta(days=1))
        database.execute("UPDATE item_overrides SET recorded_at = ? WHERE key = ?", (day_end, key))
