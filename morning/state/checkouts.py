"""The checkouts that the sources have seen, so that a project is recognised after its directory is renamed."""

from collections.abc import Sequence
from datetime import date, timedelta

from msgspec.structs import replace

from morning.core.checkout import is_directory_vacated
from morning.core.source_records import KnownCheckout
from morning.state.clock import get_retention_date
from morning.state.connection import Database, Table, execute_statement, replace_rows, select_records

_RETENTION = timedelta(days=60)

TABLES = (
    Table(
        "checkouts",
        """directory TEXT PRIMARY KEY, main_directory TEXT NOT NULL, repository_id TEXT NOT NULL,
        is_main INTEGER NOT NULL, seen_on TEXT NOT NULL""",
        KnownCheckout,
    ),
)


def get_known_checkouts(database: Database) -> tuple[KnownCheckout, ...]:
    return tuple(select_records(database, KnownCheckout, "SELECT * FROM checkouts ORDER BY rowid"))


def save_known_checkouts(database: Database, found: Sequence[KnownCheckout], today: date) -> None:
    """Store `found`, and delete the checkouts that have long been missing. A former path stays with its project."""
    stored = get_known_checkouts(database)
    checkouts = {checkout.directory: checkout for checkout in (*stored, *found)}.values()
    present_directories = {checkout.main_directory for checkout in found}
    start = get_retention_date(database, today) - _RETENTION
    renewed = (
        replace(checkout, seen_on=today)
        if checkout.is_main and checkout.main_directory in present_directories
        else checkout
        for checkout in checkouts
    )
    if (updated := tuple(checkout for checkout in renewed if checkout.seen_on >= start)) != stored:
        execute_statement(database, "DELETE FROM checkouts")
        replace_rows(database, "checkouts", updated)


def get_moved_directories(database: Database) -> dict[str, str]:
    """Return the main checkout of each renamed project and removed worktree, by its former directory."""
    return {
        checkout.directory: checkout.main_directory
        for checkout in get_known_checkouts(database)
        if checkout.directory != checkout.main_directory and is_directory_vacated(checkout.directory)
    }
