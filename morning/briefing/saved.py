"""Finds this machine's saved briefing in a workspace that may be shared, and the current state of its items."""

from contextlib import suppress
from datetime import date
from pathlib import Path

from morning.briefing.files import (
    append_signature,
    generate_machine_id,
    get_machine_id,
    is_from_other_machine,
    parse_signature,
    resolve_archive_path,
)
from morning.briefing.tables import BriefingRecord, get_briefing, get_latest_briefing, has_written_fingerprint
from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.facts import is_checked
from morning.hook import parse_checked_ids
from morning.items.overrides import is_done, is_snoozed
from morning.items.tables import ItemState, get_occurrences, get_overrides
from morning.state.connection import Database
from morning.state.database import open_database
from morning.system.files import read_optional_text, write_files_atomically


def load_item_states(config: Config, file_text: str, today: date) -> dict[str, ItemState]:
    """Return the state of each focus item in `file_text` by id, or {} if this machine has no record of it."""
    if (signature := parse_signature(file_text)) and not is_from_other_machine(file_text):
        # The file is still readable when the database is not.
        with suppress(MorningError), open_database("read", config) as database:
            if record := get_briefing(database, signature.written_on):
                return _get_item_states(database, record, file_text, today)
    return {}


def _get_item_states(database: Database, record: BriefingRecord, file_text: str, today: date) -> dict[str, ItemState]:
    checked_ids, overrides = parse_checked_ids(file_text), get_overrides(database)
    states: dict[str, ItemState] = dict.fromkeys(checked_ids, "done")
    for fact in (focus.fact for focus in record.focus):
        override, occurrences = overrides.get(fact.key), get_occurrences(database, item_id=fact.id)
        is_completed = bool(occurrences) and all(
            occurrence.was_completed or is_checked(occurrence.fact) for occurrence in occurrences
        )
        if is_completed or is_done(fact, override):
            states[fact.id] = "done"
        elif fact.id not in checked_ids or fact.id in record.imported_ids:  # `reopen` outranks an imported checkbox.
            states[fact.id] = "snoozed" if is_snoozed(fact, override, today) else "open"
    return states


def ensure_unique_machine_id(config: Config, database: Database, today: date) -> None:
    """Generate a machine id if there is none, or if a copy of this state directory signed today's briefing with it."""
    signature = parse_signature(read_optional_text(resolve_archive_path(config, today)))
    if not get_machine_id() or (signature and not has_written_fingerprint(database, signature.fingerprint)):
        generate_machine_id()


def restore_overwritten_briefing(config: Config, database: Database, today: date) -> None:
    """Rewrite the last briefing under this machine's name if a sync conflict replaced it with another machine's."""
    if briefing := get_latest_briefing(database, today):
        day = briefing.briefing_date
        path, unsuffixed_path = resolve_archive_path(config, day), config.get_archive_path(day)
        if path != unsuffixed_path and not path.exists():
            write_files_atomically({path: append_signature(briefing.text, day)})


def find_briefing_to_show(config: Config, day: date | None) -> Path:
    """Return the briefing for `day` or, without one, the latest. Of two for the same date, it is this machine's."""
    default_path = config.get_archive_path(day) if day else config.latest_briefing_path
    text = read_optional_text(default_path)
    if not day and is_from_other_machine(text) and (signature := parse_signature(text)):
        day = signature.written_on
    return path if day and (path := resolve_archive_path(config, day)).exists() else default_path
