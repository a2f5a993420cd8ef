"""The commands that take a loop's id. They read the database, and reread sources only for an unknown id."""

from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path

from morning import hook
from morning.briefing.render.document import shorten_name
from morning.briefing.tables import FocusRecord, get_briefing, get_latest_briefing
from morning.core.config import Config
from morning.core.errors import UsageError
from morning.core.facts import Fact, OpenItemFact
from morning.core.paths import get_state_path
from morning.core.text import ID_LENGTH, join_with_remainder
from morning.items.merging import merge_occurrences
from morning.items.overrides import include_activity_until, is_done_or_snoozed, set_item_state
from morning.items.tables import ItemState, get_occurrences, get_overrides
from morning.privacy.readable_fields import reduce_fact
from morning.run.checkboxes import import_checked_items
from morning.run.page import rewrite_page
from morning.state.connection import Database, begin_transaction
from morning.state.database import open_database
from morning.system.files import acquire_lock, write_files_atomically
lazy from morning.run.refresh import build_stored_context, refresh_changed_sources

MIN_PREFIX_LENGTH = 3


def change_item_states(
    config: Config, now: datetime, item_ids: list[str], state: ItemState, effective_on: date
) -> list[Fact]:
    """Override the state of all of `item_ids` or, if one is unknown, of none. The user's notes are not edited."""
    with open_database("write", config) as database:
        import_checked_items(config, database, now.date())  # First, or an old checked box would undo this later.
        facts = [find_fact(config, now, database, item_id) for item_id in dict.fromkeys(item_ids)]
        with begin_transaction(database):
            for fact in facts:
                set_item_state(database, include_activity_until(fact, now.timestamp()), state, effective_on)
    with acquire_lock("closed", blocking=True):
        update_closed_ids({fact.id for fact in facts}, is_closed=state != "open")
    rewrite_page(config, now)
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
    """Return the loop, workstream or focus item for `typed_id`: an id, a unique prefix, or a position in the focus."""
    prefix = normalize_id(typed_id)
    if prefix.isdecimal() and len(prefix) < MIN_PREFIX_LENGTH:
        return _find_focus_fact(now, database, int(prefix))
    if len(prefix) < MIN_PREFIX_LENGTH:
        raise UsageError(
            f'"{typed_id}" is too short for an id.',
            f"Give at least {MIN_PREFIX_LENGTH} characters, or a position in today's focus.",
        )
    if not (matches := _match_stored_facts(config, now, database, prefix)):
        refresh_changed_sources(config, now, database)
        matches = _match_stored_facts(config, now, database, prefix)
    if len(matches) > 1:
        names = join_with_remainder([f"{fact.id} {shorten_name(reduce_fact(fact).text, 40)}" for fact in matches], 5)
        raise UsageError(f"{typed_id} matches {len(matches)} ids, so nothing was changed: {names}.")
    if not matches:
        raise UsageError(f"No open loop has the id {typed_id}; its source may have closed it.", "See `morning loops`.")
    return matches[0]


def _find_focus_fact(now: datetime, database: Database, position: int) -> Fact:
    if not (briefing := get_briefing(database, now.date())):
        raise UsageError(f"There is no briefing today, so {position} is no position in its focus.", "Use an id.")
    for index, focus in enumerate(briefing.focus, 1):
        if (focus.position or index) == position:
            # A mark refers to the item's present state, such as a review that was requested again since.
            occurrences = get_occurrences(database, item_id=focus.fact.id)
            items = merge_occurrences(occurrences, get_overrides(database), now.date())
            return items[0].fact if items else focus.fact
    raise UsageError(f"Today's focus has no item {position}.", "See `morning show`.")


def _match_stored_facts(config: Config, now: datetime, database: Database, prefix: str) -> list[Fact]:
    items = merge_occurrences(get_occurrences(database, item_id=prefix), get_overrides(database), now.date())
    facts: list[Fact] = [item.fact for item in items]
    if facts and len(prefix) >= ID_LENGTH:
        return facts
    focus_facts = (focus.fact for focus in get_latest_focus(now, database) if not isinstance(focus.fact, OpenItemFact))
    workstream_facts = (workstream.fact for workstream in build_stored_context(config, now, database).workstreams)
    return facts + list(
        {fact.key: fact for fact in (*focus_facts, *workstream_facts) if fact.key.startswith(prefix)}.values()
    )


def list_open_focus(now: datetime, database: Database) -> Iterator[FocusRecord]:
    overrides = get_overrides(database)
    for focus in get_latest_focus(now, database):
        if not is_done_or_snoozed(focus.fact, overrides.get(focus.fact.key), now.date()):
            yield focus


def list_stored_loops(config: Config, now: datetime, *, is_open: bool) -> list[Fact]:
    """Return the open loops or, if `is_open` is false, the closed and snoozed ones."""
    with open_database("read", config) as database:
        items = merge_occurrences(get_occurrences(database), get_overrides(database), now.date())
        open_focus_keys = {focus.fact.key for focus in list_open_focus(now, database)}
        focus_facts = [focus.fact for focus in get_latest_focus(now, database)]
    return [
        *(
            fact
            for fact in focus_facts
            if not isinstance(fact, OpenItemFact) and (fact.key in open_focus_keys) == is_open
        ),
        *(item.fact for item in items if (item.state == "open") == is_open),
    ]
