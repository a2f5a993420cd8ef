"""The commands that take a loop's id. They read the database, and reread sources only for an unknown id."""

from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path

from morning import hook
from morning.briefing.tables import FocusRecord, get_latest_briefing
from morning.core.config import Config
from morning.core.errors import UsageError
from morning.core.facts import Fact, OpenItemFact
from morning.core.paths import get_state_path
from morning.items.merging import merge_occurrences
from morning.items.overrides import is_done_or_snoozed, set_item_state
from morning.items.pull_requests import join_pull_requests
from morning.items.tables import ItemState, get_occurrences, get_overrides
from morning.run.checkboxes import import_checked_items
from morning.state.connection import Database, begin_transaction
from morning.state.database import open_database
from morning.system.files import write_files_atomically
lazy from morning.commands.loops import refresh_changed_sources


def change_item_states(
    config: Config, now: datetime, item_ids: list[str], state: ItemState, effective_on: date
) -> list[Fact]:
    """Override the state of all of `item_ids` or, if one is unknown, of none. The user's notes are not edited."""
    with open_database("write", config) as database:
        import_checked_items(config, database, now.date())  # First, or an old checked box would undo this later.
        facts = [find_fact(config, now, database, item_id) for item_id in dict.fromkeys(item_ids)]
        with begin_transaction(database):
            for fact in facts:
                set_item_state(database, fact, state, effective_on)
    changed_ids = {fact.id for fact in facts}
    changed_ids |= {part.id for fact in facts if isinstance(fact, OpenItemFact) for part in fact.joined_facts}
    update_closed_ids(changed_ids, is_closed=state != "open")
    return facts


def update_closed_ids(item_ids: set[str], *, is_closed: bool) -> None:
    """Add `item_ids` to those that the hook omits, or remove them."""
    old_ids = hook.read_closed_ids()
    reopened_ids = {hook.REOPENED_PREFIX + item_id for item_id in item_ids & hook.Payload().read_checked_ids()}
    if (closed_ids := old_ids | item_ids if is_closed else old_ids - item_ids | reopened_ids) != old_ids:
        write_files_atomically({Path(get_state_path(hook.CLOSED_IDS_FILE)): " ".join(closed_ids)})


def get_latest_focus(now: datetime, database: Database) -> list[FocusRecord]:
    latest = get_latest_briefing(database, now.date())
    return latest.focus if latest else []


def normalize_id(typed_id: str) -> str:
    """Return `typed_id` in lower case, without the punctuation that surrounds it in a briefing."""
    return typed_id.lower().strip("`()")


def find_fact(config: Config, now: datetime, database: Database, typed_id: str) -> Fact:
    """Return the open item with the id `typed_id`, or a focus item that is not an open item."""
    item_id = normalize_id(typed_id)
    if not (matches := match_stored_facts(now, database, item_id)):
        refresh_changed_sources(config, now, database)
        matches = match_stored_facts(now, database, item_id)
    if len(matches) > 1:
        raise UsageError(f"Two loops share the id {typed_id}.", "Reword one in your notes.")
    if not matches:
        raise UsageError(f"No open loop has the id {typed_id}; its source may have closed it.", "See `morning loops`.")
    return matches[0]


def match_stored_facts(now: datetime, database: Database, item_id: str) -> list[Fact]:
    overrides = get_overrides(database)
    items = merge_occurrences(get_occurrences(database, item_id=item_id), overrides, now.date())
    if any(item.fact.work.pull_request or item.fact.work.feature_branch for item in items):
        # The id of any part selects the whole item, since the leading part changes as the work proceeds.
        items = join_pull_requests(merge_occurrences(get_occurrences(database), overrides, now.date()))
    facts: list[Fact] = [item.fact for item in items if any(part.id == item_id for part in item.fact.list_parts())]
    focus_facts = (focus.fact for focus in get_latest_focus(now, database))
    return facts + [fact for fact in focus_facts if fact.id == item_id and not isinstance(fact, OpenItemFact)]


def list_open_focus(now: datetime, database: Database) -> Iterator[FocusRecord]:
    overrides = get_overrides(database)
    for focus in get_latest_focus(now, database):
        if not is_done_or_snoozed(focus.fact, overrides.get(focus.fact.key), now.date()):
            yield focus
