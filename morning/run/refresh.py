"""Brings the stored facts up to date between runs, and builds a context from them."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime

from msgspec.structs import replace
lazy import anyio

from morning.briefing.context import BriefingContext
from morning.briefing.context_builder import build_context
from morning.briefing.mode import BriefingMode, determine_mode
from morning.briefing.ranking import sort_by_urgency
from morning.core.config import Config
from morning.core.source_records import SourceResult
from morning.items.tables import mark_items_shown
from morning.run.checkboxes import import_checked_items
from morning.sources.forges.registry import list_enabled_forges, list_logged_in_hosts
from morning.sources.registry import LOCAL_SOURCE_NAMES
from morning.state.connection import Database, begin_transaction, is_state_directory_read_only
from morning.state.database import open_database
from morning.state.source_states import get_fetch_time, get_last_scan
lazy from morning.run.collection import SourceCollector

_MAX_FORGE_AGE_SECONDS = 600
_FORGE_TIMEOUT_SECONDS = 8  # Half of it is for the requests.


def open_database_for_refresh(config: Config) -> AbstractContextManager[Database]:
    """Open the state for writing or, where that is not allowed, as in a sandbox, as a copy."""
    return open_database("copy" if is_state_directory_read_only() else "write", config)


def refresh_changed_sources(
    config: Config, now: datetime, database: Database, *, needs_events: bool = False, needs_status: bool = False
) -> dict[str, SourceResult]:
    """Reread the local sources whose files have changed. Return the results of those that were reread.

    Their open items are stored, so that `done` acts on what `loops` listed. An edit in a working tree changes no
    watched file, so only `needs_status` finds it.
    """
    collector = SourceCollector(config, now, database, needs_events=needs_events)
    names = [
        name for name in LOCAL_SOURCE_NAMES if collector.plan_rescan(name, is_forced=needs_status and name == "git")
    ]
    if names:
        anyio.run(collector.refresh_open_items, names)
    return collector.results


def refresh_forges(
    config: Config, now: datetime, database: Database, *, is_user_waiting: bool = True
) -> dict[str, SourceResult]:
    """Fetch each forge whose data is not recent. Return the results of those."""
    names = [
        name
        for name in list_enabled_forges(config)
        if not 0 <= now.timestamp() - get_fetch_time(database, name) <= _MAX_FORGE_AGE_SECONDS
        if list_logged_in_hosts(name)
    ]
    if is_user_waiting:
        config = replace(config, source_timeout=min(config.source_timeout, _FORGE_TIMEOUT_SECONDS))
    collector = SourceCollector(config, now, database)
    if names:
        anyio.run(collector.refresh_forges, names)
    return collector.results


def refresh_work_sources(
    config: Config, now: datetime, database: Database, *, needs_events: bool = False, needs_status: bool = False
) -> dict[str, SourceResult]:
    """Return a result for each source of the user's work. It is empty for one that was not reread, as no forge is."""
    import_checked_items(config, database, now.date())
    results = refresh_changed_sources(config, now, database, needs_events=needs_events, needs_status=needs_status)
    return dict.fromkeys(_list_work_sources(config), SourceResult()) | results


def build_current_context(config: Config, now: datetime, *, marks_shown: bool = False) -> BriefingContext:
    """Return a context whose open items are current, most urgent first. Its events are those of the last run."""
    with open_database_for_refresh(config) as database:
        context = build_stored_context(config, now, database, refresh_work_sources(config, now, database))
        if marks_shown:
            with begin_transaction(database):
                mark_items_shown(database, (item.fact for item in context.open_items))
    context.open_items = sort_by_urgency(context.open_items, context.today)
    return context


def build_stored_context(
    config: Config,
    now: datetime,
    database: Database,
    results: Mapping[str, SourceResult] = frozendict(),
    *,
    source_names: Sequence[str] = (),
    mode: BriefingMode | None = None,
) -> BriefingContext:
    """Return the context from what is stored, with the problems in `results`. It reads no source.

    `source_names` defaults to those of the user's work.
    """
    scans = [scan for name in LOCAL_SOURCE_NAMES if (scan := get_last_scan(database, name))]
    unstored_work = [*(scan.unstored_events or []) for scan in scans]
    all_results = dict.fromkeys(source_names or _list_work_sources(config), SourceResult()) | dict(results)
    mode = mode or determine_mode(database, now, "daily", is_away=False)
    return build_context(config, now, database, all_results, mode, unstored_work, includes_news=False)


def _list_work_sources(config: Config) -> list[str]:
    return [*LOCAL_SOURCE_NAMES, *list_enabled_forges(config), "commands"]
