"""Lists the open items: as they are now, or as stored for shell completion."""

from contextlib import AbstractContextManager
from datetime import datetime

lazy import anyio

from morning.briefing.context import BriefingContext
from morning.briefing.context_builder import build_context
from morning.briefing.mode import determine_mode
from morning.briefing.ranking import sort_by_urgency
from morning.commands.item_states import get_latest_focus, list_open_focus
from morning.core.config import Config
from morning.core.facts import Fact, OpenItemFact
from morning.core.source_records import SourceResult
from morning.items.merging import merge_occurrences
from morning.items.pull_requests import join_pull_requests
from morning.items.tables import get_occurrences, get_overrides, mark_items_shown
from morning.run.checkboxes import import_checked_items
from morning.run.collection import SourceCollector
from morning.sources.forges.registry import list_enabled_forges
from morning.sources.registry import LOCAL_SOURCE_NAMES
from morning.state.connection import Database, begin_transaction, is_state_directory_read_only
from morning.state.database import open_database


def open_database_for_refresh(config: Config) -> AbstractContextManager[Database]:
    """Open the state for writing or, where that is not allowed, as in a sandbox, as a copy."""
    return open_database("copy" if is_state_directory_read_only() else "write", config)


def refresh_changed_sources(
    config: Config, now: datetime, database: Database, *, needs_events: bool = False
) -> dict[str, SourceResult]:
    """Reread the local sources whose files have changed. Return the results of those that were reread.

    Their open items are stored, so that `done` acts on what `loops` listed.
    """
    collector = SourceCollector(config, now, database, needs_events=needs_events)
    if changed_names := [name for name in LOCAL_SOURCE_NAMES if collector.has_source_changed(name)]:
        anyio.run(collector.refresh_open_items, changed_names)
    return collector.results


def refresh_work_sources(
    config: Config, now: datetime, database: Database, *, needs_events: bool = False
) -> dict[str, SourceResult]:
    """Return a result for each source of the user's work. It is empty for one that was not reread, as no forge is."""
    import_checked_items(config, database, now.date())
    source_names = (*LOCAL_SOURCE_NAMES, *list_enabled_forges(config))
    results = refresh_changed_sources(config, now, database, needs_events=needs_events)
    return dict.fromkeys(source_names, SourceResult()) | results


def build_current_context(config: Config, now: datetime, *, marks_shown: bool = False) -> BriefingContext:
    """Return a context whose open items are current, most urgent first. Its events are those of the last run."""
    with open_database_for_refresh(config) as database:
        results = refresh_work_sources(config, now, database)
        mode = determine_mode(database, now, "daily", is_away=False)
        context = build_context(config, now, database, results, mode, includes_news=False)
        if marks_shown:
            with begin_transaction(database):
                mark_items_shown(database, (item.fact for item in context.open_items))
    context.open_items = sort_by_urgency(context.open_items, context.today)
    return context


def list_stored_loops(config: Config, now: datetime, *, is_open: bool) -> list[Fact]:
    """Return the open loops or, if `is_open` is false, the closed and snoozed ones."""
    with open_database("read", config) as database:
        items = join_pull_requests(merge_occurrences(get_occurrences(database), get_overrides(database), now.date()))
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
