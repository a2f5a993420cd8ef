"""Turns the boxes that the user checked in briefing files into overrides."""

import re
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from msgspec.structs import replace

from morning.briefing.files import (
    Signature,
    get_machine_id,
    is_from_other_machine,
    list_briefing_paths,
    parse_signature,
)
from morning.briefing.tables import (
    BriefingRecord,
    get_briefing,
    get_latest_briefing,
    has_imported_checkbox,
    save_briefing,
    save_imported_checkbox,
)
from morning.core.config import Config
from morning.core.errors import READ_ERRORS
from morning.core.text import compute_key
from morning.hook import find_item_id, parse_checked_ids
from morning.items.overrides import include_activity_until, set_item_state
from morning.items.tables import get_occurrences
from morning.state.connection import Database, begin_transaction
from morning.system import files

_IMPORT_PERIOD_DAYS = 14  # Another machine that shares the workspace must run within this period.
_UNCHECKED_ITEM = re.compile(rb"(?m)^([ \t]*[-*+] )\[ \]( .*)")


def import_checked_items(config: Config, database: Database, today: date) -> None:
    """Mark as done each focus item whose box is checked. A box is imported once, so that `reopen` lasts."""
    latest = get_latest_briefing(database, today)
    latest_day = latest.briefing_date if latest else today
    days = sorted({latest_day, *(today - timedelta(days=offset) for offset in range(_IMPORT_PERIOD_DAYS + 1))})
    paths = [*list_briefing_paths(config, days), (latest_day, config.latest_briefing_path)]
    for day, path in paths:
        text = files.read_optional_text(path)
        if not (checked_ids := parse_checked_ids(text)):
            continue
        signature = parse_signature(text)
        with begin_transaction(database):
            if signature and signature.machine_id != get_machine_id():
                _import_from_other_machine(database, signature, checked_ids, today)
            elif briefing := get_briefing(database, signature.written_on if signature else day):
                _import_from_own_briefing(database, briefing, checked_ids, today, path.stat().st_mtime)


def _import_from_own_briefing(
    database: Database, briefing: BriefingRecord, checked_ids: set[str], today: date, saved_at: float
) -> None:
    if new_ids := checked_ids - set(briefing.imported_ids):
        for focus in briefing.focus:
            if focus.fact.id in new_ids:
                set_item_state(
                    database, include_activity_until(focus.fact, saved_at), "done", min(briefing.briefing_date, today)
                )
        save_briefing(database, replace(briefing, imported_ids=[*briefing.imported_ids, *sorted(new_ids)]))


def _import_from_other_machine(database: Database, signature: Signature, checked_ids: set[str], today: date) -> None:
    """Close the items from notes that have one of `checked_ids`. Those of other sources belong to one machine."""
    for item_id in checked_ids:
        key = compute_key(signature.machine_id, signature.written_on, item_id)
        if has_imported_checkbox(database, key):
            continue
        for occurrence in get_occurrences(database, "notes", item_id=item_id):
            # A due date that appeared after the briefing may be the next occurrence of a recurring task.
            if not (occurrence.fact.due_on and occurrence.last_changed_on > signature.written_on):
                set_item_state(database, occurrence.fact, "done", min(signature.written_on, today))
                save_imported_checkbox(database, key, today)


def copy_checked_boxes_to_archive(config: Config) -> None:
    """Check the boxes of `Briefing.md` in its dated copy, where other machines find them after it is replaced.

    This is the only change to a past briefing, so it is made only if another machine has written to the archive.
    """
    text = files.read_optional_text(config.latest_briefing_path)
    if (checked_ids := parse_checked_ids(text)) and (signature := parse_signature(text)) and _is_archive_shared(config):
        for _, path in list_briefing_paths(config, [signature.written_on]):
            if parse_signature(files.read_optional_text(path)) == signature:
                _check_boxes(path, checked_ids)


def _is_archive_shared(config: Config) -> bool:
    paths = config.resolve_path(config.archive).glob("*-Briefing*.md")
    return any(is_from_other_machine(files.read_optional_text(path)) for path in paths)


def _check_boxes(path: Path, item_ids: set[str]) -> None:
    def check_box(match: re.Match[bytes]) -> bytes:
        return match.expand(rb"\1[x]\2") if find_item_id(match[2].decode(errors="replace")) in item_ids else match[0]

    with suppress(*READ_ERRORS):  # This machine has imported them, so a failure must not stop its briefing.
        content = files.read_bytes(path)
        if (updated := _UNCHECKED_ITEM.sub(check_box, content)) != content:
            files.write_files_atomically({path: updated}, keep_mode=True)
