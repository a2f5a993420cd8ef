"""Moves the facts of a renamed project or a removed worktree to the project's present directory."""

import os
from collections.abc import Callable, Mapping
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from morning.core.facts import Fact, GitItem, SuspendedWork
from morning.core.locations import CommandLocation, FileLocation, Location, UrlLocation
from morning.core.source_records import SourceResult
from morning.items.tables import get_occurrences
from morning.state.checkouts import get_moved_directories, save_known_checkouts
from morning.state.connection import Database, encode_json, execute_statement, select_records
from morning.state.snapshots import MAIN_DIRECTORY_SQL

_FACT_TABLES = ("events", "open_items", "snapshots")


class _FactRow(Struct):
    row_id: int
    fact: Fact


def relocate_projects(database: Database, results: Mapping[str, SourceResult], today: date) -> None:
    """Store the checkouts in `results`, and move the stored facts and those in `results`. No item's key changes."""
    save_known_checkouts(database, [*result.checkouts for result in results.values()], today)
    if not (moves := get_moved_directories(database)):
        return
    for table in _FACT_TABLES:
        _relocate_rows(database, table, moves)
    for result in results.values():
        result.facts = [relocate_fact(fact, moves) for fact in result.facts]
        for digest in result.digests:
            digest.main_checkout = moves.get(digest.main_checkout, digest.main_checkout)
    if git_result := results.get("git"):
        # The key of a git item is computed from its directory, so it takes that of the stored item.
        stored = (old.fact for old in get_occurrences(database, "git"))
        keys = {_get_git_identity(fact): fact.get_text_key() for fact in stored if isinstance(fact, GitItem)}
        git_result.facts = [
            replace(fact, key=keys.get(_get_git_identity(fact), fact.key)) if isinstance(fact, GitItem) else fact
            for fact in git_result.facts
        ]


def _relocate_rows(database: Database, table: str, moves: Mapping[str, str]) -> None:
    query = f"""SELECT rowid AS row_id, fact FROM {table}
        WHERE {MAIN_DIRECTORY_SQL} IN (SELECT value FROM json_each(?))"""
    for row in select_records(database, _FactRow, query, encode_json(list(moves))):
        fact = encode_json(relocate_fact(row.fact, moves))
        execute_statement(database, f"UPDATE {table} SET fact = ? WHERE rowid = ?", fact, row.row_id)


def _get_git_identity(fact: GitItem) -> tuple[object, ...]:
    suspension = (fact.summary, fact.recorded_at) if isinstance(fact, SuspendedWork) else ()
    return fact.project.directory, fact.branch, *suspension


def relocate_fact(fact: Fact, moves: Mapping[str, str]) -> Fact:
    """Return `fact` in the present directory of its project. `moves` has that by the former one."""
    old_directory = fact.project.main_directory
    if not (new_directory := moves.get(old_directory)):
        return fact

    def move_path(path: str) -> str:
        is_inside = f"{path}/".startswith(f"{old_directory}/")
        return new_directory + path.removeprefix(old_directory) if is_inside else path

    # A session keeps the directory in which it started, which `resume` names and `exclude` may cover.
    directory = fact.project.directory if fact.session_id else move_path(fact.project.directory)
    main_checkout = "" if directory == new_directory else new_directory
    project = replace(
        fact.project, name=os.path.basename(new_directory), directory=directory, main_checkout=main_checkout
    )
    return replace(
        fact, project=project, scope=move_path(fact.scope), location=_move_location(fact.location, move_path)
    )


def _move_location(location: Location | None, move_path: Callable[[str], str]) -> Location | None:
    match location:
        case None | UrlLocation():
            return location
        case FileLocation():
            return replace(location, path=move_path(location.path))
        case CommandLocation():
            return CommandLocation(tuple(map(move_path, location.argv)))
        case _:
            return replace(location, directory=move_path(location.directory))
