"""Open items as each source last returned them, and the overrides that close, snooze or reopen them."""

from collections.abc import Iterable
from datetime import date
from typing import Literal, Self

from msgspec import Struct

from morning.core.facts import Fact, OpenItemFact, PullRequest
from morning.core.source_records import ExclusionCheck
from morning.state.connection import Database, Table, execute_statement, replace_rows, select_records, select_values

# "settled" and "expired" are set by morning, and only on items from sessions and on merged branches.
type ItemState = Literal["open", "snoozed", "done", "dismissed", "settled", "expired"]

PENDING_STATES = ("open", "snoozed")  # The item is still to be done.


class ItemOccurrence(Struct, frozen=True):
    """An open item at one location where it is written. Occurrences with the same key are merged into one item."""

    fact: OpenItemFact
    first_seen_on: date
    last_changed_on: date  # The first date on which it was seen as it is now.
    removed_on: date | None = None
    was_completed: bool = False  # It was checked or marked done before it was removed.
    is_scope_missing: bool = False  # It was removed with its whole file, which may return.

    def apply_exclusion(self, is_excluded: ExclusionCheck) -> Self | None:
        return None if is_excluded(self.fact) else self


class ItemOverride(Struct, frozen=True):
    key: str
    state: ItemState
    effective_on: date  # When it was set or, for a snooze, when it ends.
    due_on: date | None = None  # The item's, when the override was set.
    recorded_at: float = 0  # Likewise.
    done_through: date | None = None  # From an earlier override: snoozing February's rent leaves January's done.
    reason: str = ""  # What settled it or, for a pull request, its status when the override was set.


TABLES = (
    Table(
        "open_items",
        """source TEXT NOT NULL, fact JSON TEXT NOT NULL, first_seen_on TEXT NOT NULL, last_changed_on TEXT NOT NULL,
        removed_on TEXT, was_completed INTEGER NOT NULL, is_scope_missing INTEGER NOT NULL DEFAULT 0""",
        ItemOccurrence,
    ),
    Table(
        "item_overrides",
        """key TEXT PRIMARY KEY, state TEXT NOT NULL, effective_on TEXT NOT NULL, due_on TEXT,
        recorded_at REAL NOT NULL, done_through TEXT, reason TEXT NOT NULL""",
        ItemOverride,
    ),
    Table("shown_items", "key TEXT PRIMARY KEY"),
)


def get_occurrences(database: Database, source: str | None = None, *, item_id: str = "") -> list[ItemOccurrence]:
    """Return the occurrences in each source's order, optionally only those from `source` or with `item_id`."""
    query = """SELECT * FROM open_items
        WHERE source = coalesce(?1, source) AND (?2 = '' OR substr(json_extract(fact, '$.key'), 1, length(?2)) = ?2)
        ORDER BY source, rowid"""
    return select_records(database, ItemOccurrence, query, source, item_id)


def get_pull_request_occurrences(database: Database) -> list[ItemOccurrence]:
    query = "SELECT * FROM open_items WHERE json_extract(fact, '$.kind') = ? ORDER BY source, rowid"
    return select_records(database, ItemOccurrence, query, PullRequest.__struct_config__.tag)


def get_item_scopes(database: Database, source: str) -> list[str]:
    query = """SELECT DISTINCT json_extract(fact, '$.scope') AS scope FROM open_items
        WHERE source = ? AND removed_on IS NULL AND scope IS NOT NULL ORDER BY scope"""
    return select_values(database, query, source)


def replace_occurrences(database: Database, source: str, occurrences: list[ItemOccurrence]) -> None:
    execute_statement(database, "DELETE FROM open_items WHERE source = ?", source)
    replace_rows(database, "open_items", occurrences, source=source)


def get_overrides(database: Database) -> dict[str, ItemOverride]:
    return {
        override.key: override for override in select_records(database, ItemOverride, "SELECT * FROM item_overrides")
    }


def save_override(database: Database, override: ItemOverride) -> None:
    replace_rows(database, "item_overrides", [override])


def delete_override(database: Database, key: str) -> None:
    execute_statement(database, "DELETE FROM item_overrides WHERE key = ?", key)


def mark_items_shown(database: Database, facts: Iterable[Fact]) -> None:
    """Record that the user saw the open items in `facts`, and drop the records of those that no longer exist."""
    database.executemany("INSERT OR IGNORE INTO shown_items VALUES (?)", ((fact.key,) for fact in facts))
    database.execute("DELETE FROM shown_items WHERE key NOT IN (SELECT json_extract(fact, '$.key') FROM open_items)")


def get_shown_item_keys(database: Database) -> set[str]:
    return set(select_values(database, "SELECT key FROM shown_items"))


def list_unclosed_facts(database: Database, source: str) -> list[OpenItemFact]:
    """Return the items that `source` listed last, except those that the user has closed."""
    closed_keys = {key for key, override in get_overrides(database).items() if override.state in ("done", "dismissed")}
    facts = (old.fact for old in get_occurrences(database, source) if not old.removed_on)
    return [fact for fact in facts if fact.key not in closed_keys]
