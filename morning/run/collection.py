"""Runs the sources in workers, and stores their results."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

lazy import anyio

from morning.core.config import Config
from morning.core.errors import MorningError, Problem, ProblemCode, wrap_error
from morning.core.facts import Event, StoredSnapshot, WorkEvent
from morning.core.source_records import (
    ProgressCallback,
    RepositorySelection,
    SourceRequest,
    SourceResult,
    ignore_progress,
)
from morning.core.text import format_count
from morning.core.time import TimeWindow, compute_next_window, get_day_start
from morning.items.tables import get_item_scopes, list_unclosed_facts
from morning.items.tracking import skip_future_scopes, track_open_items
from morning.run.rescans import compute_config_key, compute_request_key, find_changed_paths, select_repositories
from morning.sessions.tables import list_postponed_session_ids
from morning.sources.forges.registry import FORGES
from morning.sources.registry import LOCAL_SOURCE_NAMES, SOURCES, Source, SourceInvocation
from morning.state import source_states
from morning.state.checkouts import get_known_checkouts
from morning.state.connection import Database, begin_transaction
from morning.state.events import upsert_events, withdraw_events
from morning.state.snapshots import replace_snapshots
from morning.state.source_states import FORMAT_1_ITEMS_STATE
from morning.state.tombstones import get_tombstones
from morning.system.worker_client import run_tasks_in_process
lazy from morning.history.digest_cache import cache_digests
lazy from morning.memory.edits import list_refused_edits, store_proposals
lazy from morning.model.call import get_max_call_seconds
lazy from morning.run.relocation import relocate_projects
lazy from morning.sessions.item_tracker import SessionItemTracker
lazy from morning.sources.notes.format_1_items import convert_format_1_items
lazy from morning.system.worker_client import WorkerTask, run_tasks_in_worker

FIRST_RUN_HISTORY = timedelta(days=14)  # Enough for a weekly review and the chart of the page.
_COMMAND_MARGIN_SECONDS = 5


@dataclass
class SourceCollector:
    config: Config
    now: datetime
    database: Database
    report_progress: ProgressCallback = ignore_progress
    use_model: bool = False
    is_scheduled: bool = False
    needs_events: bool = True  # False if only the open items have to be current.
    completed_purposes: frozenset[str] = frozenset()  # Their calls succeeded earlier today, and are not repeated.
    suspended_purposes: frozenset[str] = frozenset()  # Their calls reached today's limit of timeouts.
    timeout_counts: Counter[str] = field(default_factory=Counter)  # By purpose, since its last successful call.
    results: dict[str, SourceResult] = field(default_factory=dict)
    _windows: dict[str, TimeWindow] = field(default_factory=dict)
    _repository_selection: RepositorySelection | None = None
    _unread_paths: dict[str, int] = field(default_factory=dict)  # Watched for the repositories that it leaves out.

    async def collect_sources(self, names: Iterable[str], *, analyse_sessions: bool = True) -> None:
        """Run those of `names` that have not run yet, and store everything that they return."""
        new_names = set(names) - self.results.keys()
        sources = [source for source in SOURCES if source.name in new_names]
        self._initialize_missing_cursors([source.name for source in sources])
        local_names = [source.name for source in sources if source.name in LOCAL_SOURCE_NAMES]
        dependent_names = [source.name for source in sources if source.reads_digests]
        other_names = [source.name for source in sources if source.name not in (*local_names, *dependent_names)]
        try:
            async with anyio.create_task_group() as task_group:
                task_group.start_soon(self._collect_and_store, other_names)
                await self._collect_and_store(local_names)
                task_group.start_soon(self._collect_and_store, dependent_names)
                tracker = await self._update_session_items() if analyse_sessions else None
        except ExceptionGroup as group:  # Callers handle a database error by its type.
            raise group.exceptions[0] from None
        if tracker:  # After the network sources, because it depends on what the forges list.
            self._close_session_items(tracker)

    async def refresh_open_items(self, names: Iterable[str]) -> None:
        """Run `names` and store only their open items. Events and cursors are left to the next briefing.

        With `needs_events`, each source's scan keeps its events, which no briefing reads, until its next scan.
        """
        results = await self._run_sources(list(names), stores_events=False)
        if "git" in results:
            results["git"].watched_paths = self._unread_paths | results["git"].watched_paths
        with begin_transaction(self.database):
            relocate_projects(self.database, results, self.now.date())
            withdraw_events(self.database, [*result.withdrawn_keys for result in results.values()])
            self._store_open_items(results, are_events_stored=False)
        self._close_session_items(await self._update_session_items())

    async def refresh_forges(self, names: Iterable[str]) -> None:
        """Run the forges `names`, and close what they show to be merged. The next briefing reports their events."""
        await self._collect_and_store(list(names))
        self.build_session_tracker().settle_by_pull_requests()

    def build_session_tracker(self) -> SessionItemTracker:
        window = compute_next_window(source_states.get_cursor(self.database, "sessions"), self.now)
        return SessionItemTracker(
            self.config, self.now, self.database, window, self.results.get("sessions", SourceResult())
        )

    async def _update_session_items(self) -> SessionItemTracker:
        tracker, result = self.build_session_tracker(), self.results.get("sessions")
        tracker.apply_rules()
        can_analyse = self.config.sessions.model and self.can_call_model("sessions")
        if result and can_analyse and (selection := tracker.select_for_analysis()).excerpts:
            self.report_progress("analysis", "")
            started_at = time.monotonic()
            result.model_calls.append(record := await tracker.analyse_sessions(selection))
            outcome = "failed" if record.error else f"read {format_count(len(selection.excerpts), 'session')}"
            self.report_progress("analysis", f"{outcome} in {time.monotonic() - started_at:.1f} s")
        if "git" in self.results:
            await tracker.settle_merged_items()
        return tracker

    def _close_session_items(self, tracker: SessionItemTracker) -> None:
        tracker.settle_by_pull_requests()
        if (result := self.results.get("sessions")) and not result.has_failed:
            tracker.expire_items()
            if result.is_complete:
                tracker.report_lost_sessions()

    def can_call_model(self, purpose: str) -> bool:
        return self.use_model and purpose not in self.completed_purposes | self.suspended_purposes

    def plan_rescan(self, name: str, *, is_forced: bool = False) -> bool:
        """Return whether the local source `name` has to be reread. If that is git, limit it to some repositories."""
        scan = source_states.get_last_scan(self.database, name)
        if not scan or not scan.request_key.startswith(compute_config_key(self.config)):
            return True
        changed_paths = find_changed_paths(scan)
        is_outdated = scan.request_key != compute_request_key(self.config, self.now)
        must_reread = is_forced or is_outdated or changed_paths or (self.needs_events and scan.unstored_events is None)
        if must_reread and name == "git":
            self._unread_paths = scan.watched_paths | changed_paths
            self._repository_selection = select_repositories(
                self.database, self.now, changed_paths, needs_search=is_outdated
            )
        return bool(must_reread)

    def get_completed_cursors(self) -> dict[str, TimeWindow]:
        """Return the window of each source that was read in full, to store once the briefing is published."""
        return {name: self._windows[name] for name, result in self.results.items() if result.is_complete}

    def _initialize_missing_cursors(self, names: list[str]) -> None:
        """Store an empty cursor for each new source, so that a first run that fails does not lose its day."""
        with begin_transaction(self.database):
            for name in names:
                if source_states.get_cursor(self.database, name) is None:
                    start = compute_next_window(None, self.now).start
                    source_states.save_cursor(self.database, name, TimeWindow(start, start, start, date.min))

    async def _collect_and_store(self, names: list[str]) -> None:
        results = await self._run_sources(names)
        # One transaction, so that a source's state never gets ahead of the facts that it produced.
        with begin_transaction(self.database):
            relocate_projects(self.database, results, self.now.date())
            for name, result in results.items():
                events = (fact for fact in result.facts if isinstance(fact, Event))
                upsert_events(self.database, events, self._windows[name].first_start)
                withdraw_events(self.database, result.withdrawn_keys)
                if result.memory_edits:
                    store_proposals(self.database, result.memory_edits, self.now.date())
            self._store_open_items(results, are_events_stored=True)

    def _store_open_items(self, results: dict[str, SourceResult], *, are_events_stored: bool) -> None:
        for name, result in results.items():
            if result.state:
                source_states.save_source_state(self.database, name, result.state)
            if not (result.has_failed and name in LOCAL_SOURCE_NAMES):  # The last known workstreams are kept.
                snapshots = (fact for fact in result.facts if isinstance(fact, StoredSnapshot))
                unread_scopes = [*result.skipped_scopes, *(problem.scope for problem in result.problems)]
                replace_snapshots(self.database, name, snapshots, unread_scopes if name == "git" else ())
            if name in FORGES and result.is_complete:
                source_states.save_fetch_time(self.database, name, self.now.timestamp())
            if result.reminder_dates is not None:
                source_states.save_reminder_dates(self.database, result.reminder_dates)
            # A source with a problem is rescanned, so that the problem is reported again. A weekly one can wait.
            must_rescan = any(problem.scope or not problem.repeat_key for problem in result.problems)
            request_key = compute_config_key(self.config) if must_rescan else compute_request_key(self.config, self.now)
            events = [] if are_events_stored else [fact for fact in result.facts if isinstance(fact, WorkEvent)]
            scan = source_states.SourceScan(request_key, result.watched_paths, events if self.needs_events else None)
            source_states.save_scan(self.database, name, scan)
        results = skip_future_scopes(self.database, results, self.now)
        has_format_1_items = "notes" in results and source_states.get_source_state(self.database, FORMAT_1_ITEMS_STATE)
        if has_format_1_items and convert_format_1_items(self.config, self.now, self.database, results["notes"]):
            source_states.save_source_state(self.database, FORMAT_1_ITEMS_STATE, "")
        track_open_items(self.database, results, self.now.date())

    async def _run_sources(self, names: list[str], *, stores_events: bool = True) -> dict[str, SourceResult]:
        started_at = time.monotonic()

        def record_result(name: str, result: SourceResult | MorningError) -> None:
            self.results[name] = _build_failed_result(name, result) if isinstance(result, MorningError) else result
            self.report_progress(
                name, f"{_describe_result(self.results[name])} in {time.monotonic() - started_at:.1f} s"
            )

        tasks_by_worker = defaultdict(list)
        for source in (source for source in SOURCES if source.name in names):
            task = self._build_task(source, stores_events=stores_events)
            if source.is_configured(self.config) and (not source.reads_digests or self._may_have_transcripts()):
                self.report_progress(source.name, "")
                tasks_by_worker[source.worker].append(task)
            else:
                must_erase = source.is_state_private and source_states.get_source_state(self.database, source.name)
                scopes = get_item_scopes(self.database, source.name)  # Their overrides return with the source.
                self.results[source.name] = SourceResult(state="{}" if must_erase else "", missing_scopes=scopes)
        async with anyio.create_task_group() as task_group:
            for tasks in tasks_by_worker.values():
                if stores_events:
                    task_group.start_soon(run_tasks_in_worker, tasks, record_result)
                else:  # A refresh between runs, for which the user is waiting.
                    run_tasks_in_process(tasks, record_result)
        if "sessions" in names:
            cache_digests(self.config, self.database, self.results["sessions"], self.now.date())
        self.results = dict(sorted(self.results.items()))  # The briefing must not depend on which finished first.
        return {name: self.results[name] for name in names}

    def _may_have_transcripts(self) -> bool:
        """Return False if the sessions source found no transcript, so that no worker starts only to find none again."""
        result = self.results.get("sessions")
        return not result or bool(result.digests or result.skipped_scopes or result.problems)

    def _build_task(self, source: Source, *, stores_events: bool) -> WorkerTask[SourceResult]:
        window = compute_next_window(source_states.get_cursor(self.database, source.name), self.now)
        self._windows[source.name], history_start = window, window.start
        if window.start == window.first_start:
            history_start = min(window.start, get_day_start(self.now.date() - FIRST_RUN_HISTORY))
        request = SourceRequest(
            source_name=source.name,
            config=self.config,
            now=self.now,
            window=window,
            history_start=history_start,
            use_model=self.can_call_model(source.name),
            model_timeout_count=self.timeout_counts[source.name],
            is_scheduled=self.is_scheduled,
            stores_events=stores_events,
            needs_events=self.needs_events,
            state=source_states.get_source_state(self.database, source.name),
            refused_edits=list_refused_edits(self.database) if source.name == "memory" else [],
            item_scopes=get_item_scopes(self.database, source.name),
            remote_items=list_unclosed_facts(self.database, source.name)
            if source.name in (*FORGES, "commands")
            else [],
            postponed_session_ids=list_postponed_session_ids(self.database) if source.name == "sessions" else [],
            tombstones=get_tombstones(self.database),
            known_checkouts=get_known_checkouts(self.database),
            repository_selection=self._repository_selection if source.name == "git" else None,
            reminder_dates=source_states.get_reminder_dates(self.database) if source.name == "notes" else {},
        )
        # Model calls and the user's commands have timeouts of their own, which replace `source_timeout`.
        own_timeouts = [command.timeout + _COMMAND_MARGIN_SECONDS for command in self.config.commands]
        own_timeouts.append(get_max_call_seconds(self.config.claude) if self.use_model else 0)
        invocation = SourceInvocation(source.target, request)
        target = "morning.sources.registry:run_source"
        return WorkerTask(source.name, target, invocation, SourceResult, self.config.source_timeout, max(own_timeouts))


def _build_failed_result(name: str, error: MorningError) -> SourceResult:
    wrapped = wrap_error("read", name, error)
    return SourceResult(problems=[Problem(ProblemCode.SOURCE_FAILED, wrapped.message, wrapped.hint)], has_failed=True)


def _describe_result(result: SourceResult) -> str:
    if result.has_failed:
        return "failed"
    fact_count = format_count(len(result.facts), "fact")
    return f"{fact_count}, {format_count(len(result.problems), 'problem')}" if result.problems else fact_count
