"""Shows what a run would know, with no model call and no change to the state."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime

lazy import anyio

from morning.briefing.context import BriefingContext
from morning.briefing.context_builder import build_context
from morning.briefing.mode import Edition, determine_mode
from morning.core.config import Config
from morning.core.errors import UsageError
from morning.core.source_records import ProgressCallback, ignore_progress
from morning.run.checkboxes import import_checked_items
from morning.run.collection import SourceCollector
from morning.run.publishing import recover_pending_publication
from morning.sources.registry import LOCAL_SOURCE_NAMES
from morning.state.database import open_database
lazy from morning.model.call import ModelRequest
lazy from morning.sessions.analysis.request import build_analysis_request


def build_dry_run_context(
    config: Config,
    now: datetime,
    source_names: Iterable[str],
    report_progress: ProgressCallback = ignore_progress,
    edition: Edition | None = None,
) -> BriefingContext:
    with _collect_into_copy(config, now, source_names, report_progress) as collector:
        mode = determine_mode(collector.database, now, edition, is_away=False)
        return build_context(config, now, collector.database, collector.results, mode)


def build_dry_run_analysis_request(config: Config, now: datetime, report_progress: ProgressCallback) -> ModelRequest:
    """Return the session analysis request that a run would send now."""
    if not config.sessions.model:
        raise UsageError("Session analysis is off, so nothing is sent.", "Set sessions.model to turn it on.")
    with _collect_into_copy(config, now, LOCAL_SOURCE_NAMES, report_progress) as collector:
        return build_analysis_request(config, collector.build_session_tracker().select_for_analysis())


@contextmanager
def _collect_into_copy(
    config: Config, now: datetime, source_names: Iterable[str], report_progress: ProgressCallback
) -> Iterator[SourceCollector]:
    with open_database("copy", config) as database:
        recover_pending_publication(config, database)
        import_checked_items(config, database, now.date())
        collector = SourceCollector(config, now, database, report_progress)
        anyio.run(collector.collect_sources, source_names)
        yield collector
