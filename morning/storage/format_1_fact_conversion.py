"""Converts the single untyped fact record of state format 1 to typed facts."""

import os
import shlex
from typing import Any

import msgspec

from morning.core.facts import Fact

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
        "origin": _get_default_origin(old),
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
    fact: Fact = msgspec.convert(derived | common | fields, Fact)
    return fact


def _get_default_origin(old: Record) -> Record | str | None:
    """Return the value for `origin`, which is a string in a change and a `SessionOrigin` in an open item."""
    if old["kind"] == "change":
        return ""
    return {"category": "next_action", "rule": "retired"} if old.get("source") == "sessions" else None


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
