"""Turns the digests of recent sessions into open items: by rule, then by analysis, then closing what has ended."""

from collections import defaultdict
from datetime import datetime

from msgspec.structs import replace

from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.facts import SessionItem
from morning.core.session_digest import SessionDigest, remove_inherited_turns
from morning.core.source_records import ModelCallRecord, SourceResult
from morning.core.text import compute_key, join_with_remainder, truncate_text
from morning.core.time import RECENT_WORKING_DAY_COUNT, TimeWindow, get_day_start, get_local_date
from morning.items.tables import get_pull_request_occurrences
from morning.sessions.analysis.commits import list_default_branches
from morning.sessions.closures import find_closure_reason, find_passing_check_closures, find_pull_request_closures
from morning.sessions.discovery import RETENTION_SECONDS
from morning.sessions.duplicates import DEDUPLICATED_STATES
from morning.sessions.item_store import SessionItemStore, erase_forgotten_sessions
from morning.sessions.tables import (
    SessionProgress,
    delete_session_progress,
    get_session_progress,
    save_session_progress,
    transfer_session_progress,
)
from morning.state.clock import get_retention_date
from morning.state.connection import Database, begin_transaction
from morning.state.events import WORK_RETENTION_SECONDS, get_merged_pull_requests, get_work_events
from morning.state.notices import Notice, queue_notice
from morning.state.snapshots import get_snapshots
from morning.state.source_states import get_source_state, save_source_state
from morning.system.log import write_log
lazy from morning.core.project import BranchQuery
lazy from morning.model.call import request_reply
lazy from morning.sessions import rules
lazy from morning.sessions.analysis.commits import list_branch_commits
lazy from morning.sessions.analysis.request import (
    MAX_BATCH_BYTES,
    MIN_BATCH_BYTES,
    AnalysisReply,
    AnalysisSelection,
    add_project_context,
    build_analysis_request,
    select_sessions,
)
lazy from morning.sessions.analysis.validation import validate_analysis
lazy from morning.system.worker_client import WorkerTask, run_task_in_worker

_BATCH_STATE = "analysis batch"


class SessionItemTracker:
    def __init__(
        self, config: Config, now: datetime, database: Database, window: TimeWindow, result: SourceResult
    ) -> None:
        digests, self._cut_off_times = result.digests, result.cut_off_times
        self._config, self._now, self._database = config, now, database
        self._store = SessionItemStore(database, now.date())
        self._start = _find_period_start(digests, window)
        self._digests = list(remove_inherited_turns(digests))

    def apply_rules(self) -> None:
        """Add and settle items by rule, for the turns that the rules have not read."""
        with begin_transaction(self._database):
            self._transfer_replaced_sessions()
            progress = self._load_progress()
            self._withdraw_excluded_turns(progress)
            erase_forgotten_sessions(self._database)
            read_ids = get_session_progress(self._database).keys()
            changed = [
                digest
                for digest in self._digests
                if digest.session_id not in read_ids or _has_unread_turns(digest, progress[digest.session_id])
            ]
            facts: list[SessionItem] = []
            for digest in changed:
                record, now = progress[digest.session_id], self._now.timestamp()
                context = rules.RuleContext(
                    now,
                    record.rules_applied_until,
                    self._config.notes.date_order,
                    is_first_read=digest.session_id not in read_ids,
                )
                facts += rules.apply_rules(digest, context)
                if not rules.is_possibly_running(digest, now):
                    record.rules_applied_until = max(record.rules_applied_until, digest.last_activity_at)
            self._withdraw_added_reminders(changed)
            self._store.add_items(facts)
            if changed:
                self._settle_by_later_turns()
            save_session_progress(self._database, (progress[digest.session_id] for digest in changed))

    def select_for_analysis(self) -> AnalysisSelection:
        selection = select_sessions(self._digests, self._load_progress(), self._get_batch_bytes())
        items = [item for item in self._store.list_items() if item.state in DEDUPLICATED_STATES]
        items = [item for item in items if not (isinstance(item.fact, SessionItem) and item.fact.rule == "retired")]
        events = get_work_events(self._database, self._start - WORK_RETENTION_SECONDS, self._now.timestamp())
        add_project_context(selection, items, list_branch_commits([*events, *get_snapshots(self._database, "git")]))
        return selection

    async def analyse_sessions(self, selection: AnalysisSelection) -> ModelCallRecord:
        """Make the analysis call for `selection`. If it fails, its sessions go first in the next one."""
        request = build_analysis_request(self._config, selection)
        reply, call_record = await request_reply(request, AnalysisReply)
        self._resize_batch(selection, call_record)
        if reply is None:
            self._postpone_sessions(
                [*(excerpt.digest for excerpt in selection.excerpts.values()), *selection.postponed]
            )
            return call_record
        analysis = validate_analysis(reply, selection, self._config.notes.date_order)
        with begin_transaction(self._database):
            open_keys = {fact.key for fact in self._store.list_open_facts()}  # The user may have closed some meanwhile.
            self._store.settle_items((fact, reason) for fact, reason in analysis.closures if fact.key in open_keys)
            self._store.add_items(analysis.items)
            progress = self._load_progress()
            for excerpt in selection.excerpts.values():
                record = progress[excerpt.digest.session_id]
                record.analysed_until, record.was_analysed = excerpt.digest.last_activity_at, True
                record.is_postponed, record.summary = False, analysis.summaries.get(record.session_id)
            save_session_progress(self._database, progress.values())
            self._postpone_sessions(selection.postponed)
        return call_record

    def report_lost_sessions(self) -> None:
        """Queue a notice that names the postponed sessions whose transcripts were deleted before their analysis."""
        present_ids = {digest.session_id for digest in self._digests}
        progress = get_session_progress(self._database)
        lost = [record for record in progress.values() if record.is_postponed and record.session_id not in present_ids]
        if not lost:
            return
        titles = {event.session_id: event.text for event in get_work_events(self._database, 0, self._now.timestamp())}
        names = [f"“{truncate_text(titles[record.session_id], 40)}”" for record in lost if record.session_id in titles]
        with begin_transaction(self._database):
            save_session_progress(self._database, (replace(record, is_postponed=False) for record in lost))
            if names:
                message = f"Deleted before the analysis could read them: the sessions {join_with_remainder(names, 5)}."
                queue_notice(self._database, Notice(compute_key("lost sessions", *names), self._now.date(), message))

    def _postpone_sessions(self, digests: list[SessionDigest]) -> None:
        progress = self._load_progress()
        save_session_progress(
            self._database, (replace(progress[digest.session_id], is_postponed=True) for digest in digests)
        )

    def _get_batch_bytes(self) -> int:
        return int(get_source_state(self._database, _BATCH_STATE) or MAX_BATCH_BYTES)

    def _resize_batch(self, selection: AnalysisSelection, call_record: ModelCallRecord) -> None:
        """Halve the next batch after a timeout, and double its limit after a success."""
        if call_record.has_timed_out:
            byte_count = max(selection.byte_count // 2, MIN_BATCH_BYTES)
        elif not call_record.error:
            byte_count = min(self._get_batch_bytes() * 2, MAX_BATCH_BYTES)
        else:
            return
        save_source_state(self._database, _BATCH_STATE, str(byte_count))

    async def settle_merged_items(self) -> None:
        """Apply each merge that git shows to the items of its branch. A commitment has no branch."""
        facts_by_query = defaultdict(list)
        for fact in self._store.list_open_facts():
            if fact.work.feature_branch and fact.category != "deferred" and not fact.is_branch_merged:
                directory = fact.project.main_directory
                number = fact.pull_request.number if fact.pull_request else 0
                for timestamp in self._list_query_timestamps(fact):
                    query = BranchQuery(directory, fact.branch, timestamp, number, fact.commit_subjects)
                    facts_by_query[query].append(fact)
        if not facts_by_query:
            return
        target = "morning.sources.git.merged_branches:find_merged_branches"
        task = WorkerTask(
            "merged branches", target, list(facts_by_query), list[BranchQuery], self._config.source_timeout
        )
        if isinstance(merged := await run_task_in_worker(task), MorningError):
            write_log(f"Could not look for merged branches: {merged}")  # The git source reports the same cause.
            return
        with begin_transaction(self._database):
            self._store.apply_merges(
                (fact, f"{query.branch} merged") for query in merged for fact in facts_by_query[query]
            )

    def _list_query_timestamps(self, fact: SessionItem) -> list[float]:
        """Return the timestamps after which a merge applies to `fact`. A follow-up can be stated after its merge."""
        if not fact.is_waiting_for_merge:
            return [fact.recorded_at]
        turns = (*digest.turns for digest in self._digests if digest.session_id == fact.session_id)
        first_turn = next((turn for turn in turns if turn.branch == fact.branch), None)
        return [fact.recorded_at, first_turn.ended_at] if first_turn else [fact.recorded_at]

    def settle_by_pull_requests(self) -> None:
        """Settle the items and branches whose pull request a forge has reported as merged, closed or passing."""
        start, end = self._start - WORK_RETENTION_SECONDS, self._now.timestamp()
        with begin_transaction(self._database):
            # A release from a default branch with an unusual name, such as "dev", ends none of the work on it.
            defaults = list_default_branches(get_snapshots(self._database, "git"))
            merges = get_merged_pull_requests(self._database, start, end)
            merges = [merge for merge in merges if (merge.project.id, merge.branch) not in defaults]
            occurrences = get_pull_request_occurrences(self._database)
            if merges or occurrences:
                self._store.apply_merges(find_pull_request_closures(self._store.list_items(), merges, occurrences))
                self._store.settle_items(find_passing_check_closures(self._store.list_open_facts(), occurrences))

    def expire_items(self) -> None:
        history_start = self._start - WORK_RETENTION_SECONDS
        with begin_transaction(self._database):
            self._store.expire_items(get_work_events(self._database, history_start, self._now.timestamp()))
            retention_start = min(self._start, get_day_start(get_retention_date(self._database, self._now.date())))
            delete_session_progress(self._database, inactive_since=retention_start - WORK_RETENTION_SECONDS)

    def _transfer_replaced_sessions(self) -> None:
        """Give the items and the progress of each replaced session to the copy that continues it."""
        copies = {session_id: digest for digest in self._digests for session_id in digest.replaced_session_ids}
        for session_id, digest in copies.items():
            transfer_session_progress(self._database, session_id, digest.session_id)
        self._store.transfer_items(copies)

    def _withdraw_excluded_turns(self, progress: dict[str, SessionProgress]) -> None:
        """Delete what was derived from turns that `exclude` did not cover then, and covers now."""
        if self._cut_off_times:
            self._store.withdraw_items(self._cut_off_times)
        for session_id, timestamp in self._cut_off_times.items():
            if (record := progress.get(session_id)) and record.summary and record.analysed_until > timestamp:
                record.summary = None
                save_session_progress(self._database, [record])

    def _withdraw_added_reminders(self, digests: list[SessionDigest]) -> None:
        for digest in (digest for digest in digests if any(turn.added_reminder_count for turn in digest.turns)):
            facts = self._store.list_open_facts()
            self._store.delete_items({fact.key for fact in facts if rules.is_replaced_by_reminder(fact, digest)})

    def _load_progress(self) -> dict[str, SessionProgress]:
        initial = (SessionProgress(digest.session_id, self._start, self._start) for digest in self._digests)
        return {record.session_id: record for record in initial} | get_session_progress(self._database)

    def _settle_by_later_turns(self) -> None:
        digests_by_directory = defaultdict(list)
        for digest in self._digests:
            digests_by_directory[digest.main_checkout].append(digest)
        reasons = (
            (
                fact,
                find_closure_reason(fact, digests_by_directory[fact.project.main_directory]),
            )
            for fact in self._store.list_open_facts()
        )
        self._store.settle_items([(fact, reason) for fact, reason in reasons if reason])


def _has_unread_turns(digest: SessionDigest, progress: SessionProgress) -> bool:
    return digest.last_activity_at > progress.rules_applied_until


def _find_period_start(digests: list[SessionDigest], window: TimeWindow) -> float:
    """Return the start of the last five working days, or of `window` if that is earlier."""
    oldest = window.start - RETENTION_SECONDS
    days = {get_local_date(turn.started_at) for digest in digests for turn in digest.turns if turn.started_at > oldest}
    working_days = sorted(days - {get_local_date(window.end)})[-RECENT_WORKING_DAY_COUNT:]
    return min([window.start, *map(get_day_start, working_days)]) - 1
