"""The record of each run: its progress, model calls and outcome."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta

from msgspec import Struct

from morning.briefing.tables import replace_stored_reply
from morning.core.source_records import ModelCallRecord, SourceResult
from morning.privacy.sanitization import sanitize_prose
from morning.run.schedule import RunOptions
from morning.state.clock import get_retention_date
from morning.state.connection import Database, begin_transaction, execute_statement, replace_rows, select_records

PHASES = ("gather", "memory", "brief", "publish")

_RUN_RETENTION = timedelta(days=400)


class RunRecord(Struct, kw_only=True):
    key: str
    started_at: datetime
    is_scheduled: bool = False
    is_rundown: bool = False
    outcome: str = "unfinished"  # A killed run keeps this value.
    error: str = ""
    used_model: bool = False  # A call reached the API, or the run ended before that was known.
    phase_seconds: dict[str, float] = {}
    model_calls: list[ModelCallRecord] = []


def get_runs_since(database: Database, day: date, *, through: date = date.max) -> list[RunRecord]:
    """Return the runs that started from the local date `day` to `through`, oldest first."""
    query = """SELECT * FROM runs WHERE started_at >= ? AND substr(started_at, 1, 10) <= ?
        ORDER BY substr(started_at, 1, 10), rowid"""
    return select_records(database, RunRecord, query, day, through)


def save_run(database: Database, run: RunRecord) -> None:
    replace_rows(database, "runs", [run])


def delete_runs_before(database: Database, day: date) -> None:
    execute_statement(database, "DELETE FROM runs WHERE started_at < ?", day)


class RunRecorder:
    """Saves the run before each phase, so that a killed run still counts as an attempt."""

    def __init__(self, database: Database, now: datetime, options: RunOptions) -> None:
        self.run = RunRecord(
            key=os.urandom(8).hex(), started_at=now, is_scheduled=options.is_scheduled, is_rundown=options.is_rundown
        )
        self._database = database

    @contextmanager
    def time_phase(self, name: str) -> Iterator[None]:
        save_run(self._database, self.run)
        started_at = time.monotonic()
        try:
            yield
        except Exception as error:
            self.run.outcome, self.run.error = "failed", sanitize_prose(str(error))
            with suppress(Exception):  # The first error is the one to report.
                save_run(self._database, self.run)
            raise
        self.run.phase_seconds[name] = round(time.monotonic() - started_at, 2)

    def record_attempt(self, *, use_model: bool) -> None:
        self.run.used_model = use_model
        save_run(self._database, self.run)

    def record_source_calls(self, results: Iterable[SourceResult]) -> None:
        self.run.model_calls = [*result.model_calls for result in results]

    def record_briefing_call(self, call: ModelCallRecord | None) -> None:
        """Record the run's last call. The run now counts as an attempt only if one of its calls reached the API."""
        self.run.model_calls += filter(None, [call])
        self.run.used_model = any(record.has_reached_api for record in self.run.model_calls)
        save_run(self._database, self.run)

    def record_outcome(self, outcome: str) -> None:
        self.run.outcome = outcome
        self.run.error = next((call.error for call in self.run.model_calls if call.error), "")
        with begin_transaction(self._database):
            save_run(self._database, self.run)
            if outcome == "written":  # No call is left to retry.
                replace_stored_reply(self._database, None)
            delete_runs_before(
                self._database, get_retention_date(self._database, self.run.started_at.date()) - _RUN_RETENTION
            )
