"""Converts state format 1, a table of events and a table of JSON values by type and key, to the current tables."""

import os
import shlex
import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from typing import Any

import msgspec

from morning.briefing.tables import (
    BriefingRecord,
    FocusRecord,
    Publication,
    save_briefing,
    save_written_fingerprint,
    set_pending_publication,
)
from morning.core.facts import Fact
from morning.core.locations import SessionLocation
from morning.core.source_records import MemoryEdit
from morning.core.time import TimeWindow
from morning.items.tables import ItemOccurrence, ItemOverride, replace_occurrences, save_override
from morning.memory.tables import save_memory_edit
from morning.run.tables import RunRecord, save_run
from morning.state import notices, source_states
from morning.state.connection import Database, encode_json
from morning.state.events import BEFORE_FIRST_WINDOW

_SESSION_ANALYSIS_NOTICE = (
    "New: to find what you left open, morning now sends the model up to 8 KB of each session's prompts and closing "
    'answers. To turn that off, set model = "" under [sessions] in your config. It also keeps them, redacted, '
    "on this machine for `morning search`: 400 days by default, or none with days = 0 under [history]."
)
_FEED_FIELDS = frozendict(modified="last_modified", last_read="last_read_on", first_seen="first_seen_at")
_OCCURRENCE_FIELDS = frozendict(
    first_seen="first_seen_on", moved="last_changed_on", gone="removed_on", done="was_completed"
)
_OVERRIDE_FIELDS = frozendict(day="effective_on", due="due_on", at="recorded_at")
_CURSOR_FIELDS = frozendict(first="first_start", day="briefing_date")
_BRIEFING_FIELDS = frozendict(
    day="briefing_date",
    complete="is_complete",
    weekly="is_weekly",
    away="is_away",
    returned="covers_absence",
    delivered="delivered_fingerprint",
)
_EDIT_FIELDS = frozendict(
    file="path",
    project="project_directory",
    old="old_line",
    new="new_line",
    before="hash_before",
    after="hash_after",
    objection="guard_failure",
    day="updated_on",
    automatic="is_automatic",
)
_RUN_FIELDS = frozendict(
    started="started_at",
    scheduled="is_scheduled",
    asked_model="used_model",
    seconds="phase_seconds",
    calls="model_calls",
)

type Record = dict[str, Any]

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
    commit=frozendict(),
    session=frozendict(label="branch", count="prompt_count", detail="last_answer"),
    report=frozendict(detail="context"),
    done=frozendict(),
    story=frozendict(detail="summary", label="site", alias="url_key"),
    change=frozendict(label="origin", detail="relevance", summary="model_summary"),
    project=frozendict(detail="detail"),
    line=frozendict(label="section_title"),
)
_DEFAULT_PRIORITY = 1  # Format 1 omitted defaults.


def convert_format_1(database: Database) -> None:
    """Fill the current tables from `format_1_events` and `records`, then drop those two."""
    try:
        _convert_events(database)
        _convert_records(database)
    except (msgspec.DecodeError, KeyError, TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(f"invalid format 1 record: {error}") from error
    notices.queue_notice(database, notices.Notice("session analysis", date.today(), _SESSION_ANALYSIS_NOTICE))
    database.execute("DROP TABLE format_1_events")
    database.execute("DROP TABLE records")


def _rename_fields(record: Record, new_names: Mapping[str, str]) -> Record:
    return {new_names.get(name, name): value for name, value in record.items()}


def _convert_events(database: Database) -> None:
    rows = database.execute("SELECT key, source, kind, at, told, fact FROM format_1_events ORDER BY rowid").fetchall()
    for *columns, old_reported_on, fact in rows:
        reported_on = BEFORE_FIRST_WINDOW if old_reported_on == "0" else old_reported_on
        converted = encode_json(convert_fact(msgspec.json.decode(fact)))
        database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", (*columns, reported_on, converted))


def _convert_records(database: Database) -> None:
    records_by_type = defaultdict[str, Record](dict)
    dates: dict[tuple[str, str], date] = {}
    for record_type, key, day, value in database.execute("SELECT * FROM records ORDER BY day, rowid").fetchall():
        records_by_type[record_type][key] = msgspec.json.decode(value)
        dates[record_type, key] = date.fromisoformat(day)
    _convert_sources(database, records_by_type)
    _convert_open_items(database, records_by_type)
    _convert_briefings(database, records_by_type)
    for key in sorted(records_by_type["written"], key=lambda key: dates["written", key]):
        save_written_fingerprint(database, key, dates["written", key])
    for key, text in records_by_type["notice"].items():
        notices.queue_notice(database, notices.Notice(key, dates["notice", key], text))
    for key, day in records_by_type["said"].items():
        notices.mark_notices_shown(database, [key], date.fromisoformat(day))
    for edit in records_by_type["edit"].values():
        save_memory_edit(database, msgspec.convert(_rename_fields(edit, _EDIT_FIELDS), MemoryEdit))
    for key, run in records_by_type["run"].items():
        calls = [_rename_fields(call, {"cost": "cost_usd"}) for call in run.get("calls", [])]
        save_run(database, msgspec.convert(_rename_fields(run | {"key": key, "calls": calls}, _RUN_FIELDS), RunRecord))


def _convert_cursor(old: Record) -> TimeWindow:
    return msgspec.convert(_rename_fields(old, _CURSOR_FIELDS), TimeWindow)


def _convert_sources(database: Database, records_by_type: Mapping[str, Record]) -> None:
    for source, cursor in records_by_type["cursor"].items():
        source_states.save_cursor(database, source, _convert_cursor(cursor))
    for source, encoded_state in records_by_type["memo"].items():
        state = msgspec.json.decode(encoded_state)
        if source == "news":
            state = {key: _rename_fields(feed, _FEED_FIELDS) for key, feed in state.items()}
        elif source == "monitor":
            baselines = {key: _rename_fields(baseline, _FEED_FIELDS) for key, baseline in state["baselines"].items()}
            state = {"baselines": baselines, "entry_keys": state["entries"]}
        source_states.save_source_state(database, source, encode_json(state))


def _convert_open_items(database: Database, records_by_type: Mapping[str, Record]) -> None:
    for source, items in records_by_type["items"].items():
        converted = [
            _rename_fields(item, _OCCURRENCE_FIELDS) | {"fact": msgspec.to_builtins(convert_fact(item["fact"]))}
            for item in items
        ]
        replace_occurrences(database, source, msgspec.convert(converted, list[ItemOccurrence]))
    for key, old_override in records_by_type["mark"].items():
        override = _rename_fields(old_override, _OVERRIDE_FIELDS) | {"key": key}
        save_override(database, msgspec.convert(override, ItemOverride))


def _convert_briefings(database: Database, records_by_type: Mapping[str, Record]) -> None:
    for day, old_briefing in records_by_type["page"].items():
        save_briefing(database, _convert_briefing(old_briefing, records_by_type["tick"].get(day, [])))
    for pending in records_by_type["pending"].values():
        cursors = {source: _convert_cursor(cursor) for source, cursor in pending.get("cursors", {}).items()}
        briefing = _convert_briefing(pending["page"], [])
        set_pending_publication(
            database, Publication(briefing, pending.get("told", []), pending.get("said", []), cursors)
        )


def _convert_briefing(old_briefing: Record, imported_ids: list[str]) -> BriefingRecord:
    focus = [
        FocusRecord(
            convert_fact(fact), SessionLocation(fact["session"], fact.get("folder", "")) if "session" in fact else None
        )
        for fact in old_briefing.get("focus", [])
    ]
    fields = _rename_fields(old_briefing, _BRIEFING_FIELDS) | {
        "focus": msgspec.to_builtins(focus),
        "imported_ids": imported_ids,
    }
    return msgspec.convert({"text": ""} | fields, BriefingRecord)


def convert_fact(old: Record) -> Fact:
    kind, priority = old["kind"], old.get("priority", _DEFAULT_PRIORITY)
    fields = {
        new_name: old[old_name] for old_name, new_name in _FIELDS_BY_KIND.get(kind, {}).items() if old_name in old
    }
    # msgspec ignores the keys that this kind has no field for.
    derived = {
        "occurred_at": old.get("at", 0),
        "modified_at": old.get("at", 0),
        "is_decision": bool(old.get("label")),
        "matches_setup": bool(priority & 2),
        "is_breaking": bool(priority & 1),
        "is_active": priority > 0,
        "is_finished": old.get("label") == "finished",
        "file_names": [],
        "origin": "",
        "suggestion": "",
    }
    common = {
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
        "scope": old.get("scope", ""),
        "source": old.get("source", ""),
    }
    if old.get("source") == "sessions" and kind == "task":
        common |= {"kind": "session_item", "category": "next_action", "rule": "retired", "has_tool_text": True}
        common["session_title"] = old.get("label", "")
    fact: Fact = msgspec.convert(derived | common | fields, Fact)
    return fact


def _convert_location(old: Record) -> Record | None:
    """Return the typed form of the rendered `back` string."""
    location_text = old.get("back", "")
    match old.get("source"):
        case _ if not location_text:
            return None
        case "sessions":
            return {"type": "session", "session_id": shlex.split(location_text)[-1], "directory": old.get("folder", "")}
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
