"""Converts state format 1, a table of events and a table of JSON values by type and key, to the rows of format 2."""

import os
import shlex
import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from typing import Any

import msgspec

from morning.state.connection import Database, encode_json, replace_rows

type _Record = dict[str, Any]

_SESSION_ANALYSIS_NOTICE = (
    "New: to find what you left open, morning now sends the model up to 8 KB of each session's prompts and closing "
    'answers. To turn that off, set model = "" under [sessions] in your config. It also keeps them, redacted, '
    "on this machine for `morning search`: 400 days by default, or none with days = 0 under [history]."
)
# For each table, each column with the old field that fills it and the default, which format 1 omitted from its JSON.
_COLUMNS_BY_TABLE: frozendict[str, frozendict[str, tuple[str, object]]] = frozendict(
    source_cursors=frozendict(
        first_start=("first", None), start=("start", None), end=("end", None), briefing_date=("day", None)
    ),
    open_items=frozendict(
        first_seen_on=("first_seen", None), last_changed_on=("moved", None), removed_on=("gone", None),
        was_completed=("done", False),
    ),
    item_overrides=frozendict(
        state=("state", None), effective_on=("day", None), due_on=("due", None), recorded_at=("at", 0),
        done_through=("done_through", None),
    ),
    briefings=frozendict(
        briefing_date=("day", None), is_complete=("complete", None), fingerprint=("fingerprint", None),
        text=("text", ""), is_weekly=("weekly", False), is_away=("away", False), covers_absence=("returned", False),
        delivered_fingerprint=("delivered", ""),
    ),
    memory_edits=frozendict(
        path=("file", None), project_directory=("project", None), old_line=("old", None), new_line=("new", None),
        reason=("reason", None), evidence=("evidence", None), hash_before=("before", None), hash_after=("after", ""),
        guard_failure=("objection", ""), state=("state", "proposed"), updated_on=("day", date.min),
        is_automatic=("automatic", False),
    ),
    runs=frozendict(
        started_at=("started", None), is_scheduled=("scheduled", False), outcome=("outcome", "unfinished"),
        error=("error", ""), used_model=("asked_model", False), phase_seconds=("seconds", {}),
    ),
)  # fmt: skip
_FEED_FIELDS = frozendict(modified="last_modified", last_read="last_read_on", first_seen="first_seen_at")
_OPEN_ITEM_FIELDS = frozendict(
    detail="detail",
    label="heading",
    priority="priority",
    due="due_on",
    since="created_on",
    at="recorded_at",
    ticked="is_checked",
    promise="is_commitment",
)
# For each kind, the new name of each old field.
_FIELDS_BY_KIND = frozendict(
    **dict.fromkeys(("task", "deadline", "decision", "waiting"), _OPEN_ITEM_FIELDS),
    branch=_OPEN_ITEM_FIELDS | {"label": "branch", "count": "commit_count"},
    session=frozendict(label="branch", count="prompt_count", detail="last_answer"),
    report=frozendict(detail="context"),
    story=frozendict(detail="summary", label="site", alias="url_key"),
    change=frozendict(detail="relevance", summary="model_summary"),
    project=frozendict(detail="detail"),
    line=frozendict(label="section_title"),
)
_EVENT_KINDS = ("commit", "session", "report", "done", "story", "change")
_DEFAULT_PRIORITY = 1


def convert_format_1(database: Database) -> None:
    """Fill the new tables from `format_1_events` and `records`, then drop those two."""
    try:
        records_by_type = defaultdict[str, _Record](dict)
        query = "SELECT shelf, key, value FROM records ORDER BY day, rowid"
        for record_type, key, value in database.execute(query).fetchall():
            records_by_type[record_type][key] = msgspec.json.decode(value)
        _convert_events(database)
        _convert_sources(database, records_by_type)
        _convert_open_items(database, records_by_type)
        _convert_briefings(database, records_by_type)
        _convert_edits_and_runs(database, records_by_type)
    except (msgspec.DecodeError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(f"invalid format 1 record: {error}") from error
    for table, values, record_type in (
        ("written_files", "key, day", "written"),
        ("notices", "key, day, json_extract(value, '$')", "notice"),
        ("shown_notices", "key, json_extract(value, '$')", "said"),
    ):
        statement = f"INSERT INTO {table} SELECT {values} FROM records WHERE shelf = ? ORDER BY day, rowid"
        database.execute(statement, (record_type,))
    notice = ("session analysis", str(date.today()), _SESSION_ANALYSIS_NOTICE)
    database.execute("REPLACE INTO notices VALUES (?, ?, ?)", notice)
    database.execute("DROP TABLE format_1_events")
    database.execute("DROP TABLE records")


def _build_row(table: str, old: _Record) -> _Record:
    return {column: old.get(name, default) for column, (name, default) in _COLUMNS_BY_TABLE[table].items()}


def _insert_row(database: Database, table: str, old: _Record, **extra_columns: object) -> None:
    replace_rows(database, table, [_build_row(table, old) | extra_columns])


def _rename_fields(record: _Record, new_names: Mapping[str, str]) -> _Record:
    return {new_names.get(name, name): value for name, value in record.items()}


def _convert_events(database: Database) -> None:
    rows = database.execute("SELECT key, source, kind, at, told, fact FROM format_1_events ORDER BY rowid").fetchall()
    for *columns, old_reported_on, fact in rows:
        reported_on = str(date.min) if old_reported_on == "0" else old_reported_on  # From before the first window.
        converted = encode_json(_convert_fact(msgspec.json.decode(fact)))
        database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", (*columns, reported_on, converted))


def _convert_sources(database: Database, records_by_type: Mapping[str, _Record]) -> None:
    for source, cursor in records_by_type["cursor"].items():
        _insert_row(database, "source_cursors", cursor, source=source)
    for source, encoded_state in records_by_type["memo"].items():
        state = msgspec.json.decode(encoded_state)
        if source == "news":
            state = {key: _rename_fields(feed, _FEED_FIELDS) for key, feed in state.items()}
        elif source == "monitor":
            baselines = {key: _rename_fields(baseline, _FEED_FIELDS) for key, baseline in state["baselines"].items()}
            state = {"baselines": baselines, "entry_keys": state["entries"]}
        database.execute("INSERT INTO source_states VALUES (?, ?)", (source, encode_json(state)))


def _convert_open_items(database: Database, records_by_type: Mapping[str, _Record]) -> None:
    for source, items in records_by_type["items"].items():
        for item in items:
            _insert_row(database, "open_items", item, source=source, fact=_convert_fact(item["fact"]))
    for key, override in records_by_type["mark"].items():
        _insert_row(database, "item_overrides", override, key=key, reason="")


def _convert_briefings(database: Database, records_by_type: Mapping[str, _Record]) -> None:
    for day, briefing in records_by_type["page"].items():
        replace_rows(database, "briefings", [_convert_briefing(briefing, records_by_type["tick"].get(day, []))])
    for pending in records_by_type["pending"].values():
        publication = {
            "briefing": _convert_briefing(pending["page"], []),
            "event_keys": pending.get("told", []),
            "notice_keys": pending.get("said", []),
            "cursors": {name: _build_row("source_cursors", old) for name, old in pending.get("cursors", {}).items()},
        }
        replace_rows(database, "pending_publication", [publication])


def _convert_briefing(old: _Record, imported_ids: list[str]) -> _Record:
    focus = [
        {
            "fact": _convert_fact(fact),
            "session": _build_session_location(fact["session"], fact) if "session" in fact else None,
        }
        for fact in old.get("focus", [])
    ]
    return _build_row("briefings", old) | {"focus": focus, "imported_ids": imported_ids, "wording": ""}


def _convert_edits_and_runs(database: Database, records_by_type: Mapping[str, _Record]) -> None:
    for edit in records_by_type["edit"].values():
        _insert_row(database, "memory_edits", edit, key=edit["key"], session_directories=[])
    for key, run in records_by_type["run"].items():
        calls = [_rename_fields(call, {"cost": "cost_usd"}) for call in run.get("calls", [])]
        _insert_row(database, "runs", run, key=key, is_rundown=False, model_calls=calls)


def _convert_fact(old: _Record) -> _Record:
    kind = old["kind"]
    fact = {
        "kind": kind,
        "key": old["key"],
        "text": old["text"],
        "is_untrusted": old.get("foreign", False),
        "project": {
            "name": old.get("project", ""),
            "directory": old.get("folder", ""),
            "main_checkout": old.get("root", ""),
        },
        "location": _convert_location(old),
        "source": old.get("source", ""),
    }
    if kind in _EVENT_KINDS:
        fact["occurred_at"] = old.get("at", 0)
    new_names = {"scope": "scope", **_FIELDS_BY_KIND.get(kind, {})}
    return fact | _derive_fields(old) | {new_names[name]: value for name, value in old.items() if name in new_names}


def _derive_fields(old: _Record) -> _Record:
    """Return the fields of the fact `old` that format 1 lacked, or encoded in its `label` and `priority`."""
    label, priority = old.get("label", ""), old.get("priority", _DEFAULT_PRIORITY)
    match old["kind"]:
        case "task" if old.get("source") == "sessions":
            return {"origin": {"category": "next_action", "rule": "task"}}
        case "done":
            return {"is_decision": bool(label)}
        case "change":
            return {"origin": label, "matches_setup": bool(priority & 2), "is_breaking": bool(priority & 1)}
        case "project":
            return {"is_active": priority > 0}
        case "draft":
            return {"is_finished": label == "finished", "modified_at": old.get("at", 0)}
        case "uncommitted":
            return {"file_names": [], "modified_at": old.get("at", 0)}
        case "signal":
            return {"suggestion": ""}
        case _:
            return {}


def _build_session_location(session_id: str, old_fact: _Record) -> _Record:
    return {"type": "session", "session_id": session_id, "directory": old_fact.get("folder", "")}


def _convert_location(old: _Record) -> _Record | None:
    """Return the typed form of the rendered `back` string."""
    location_text = old.get("back", "")
    match old.get("source"):
        case _ if not location_text:
            return None
        case "sessions":
            return _build_session_location(shlex.split(location_text)[-1], old)
        case "git":
            return {
                "type": "directory" if old["kind"] == "branch" else "git_status",
                "directory": old.get("folder", ""),
            }
        case "notes" if os.path.isabs(old.get("scope", "")):
            line = location_text.rpartition(":")[2]
            return {"type": "file", "path": old["scope"], "line": int(line) if line.isdecimal() else 0}
        case "news":
            return {"type": "url", "url": location_text}
        case _:
            return None
