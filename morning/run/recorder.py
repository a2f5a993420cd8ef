"""Stores the progress and outcome of a run."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from morning.briefing.tables import replace_stored_reply
from morning.core.source_records import ModelCallRecord, SourceResult
from morning.privacy.sanitization import sanitize_prose
from morning.run.schedule import RunOptions
from morning.run.tables import RunRecord, delete_runs_before, save_run
from morning.state.clock import get_retention_date
from morning.state.connection import Database, begin_transaction

_RUN_RETENTION = timedelta(days=400)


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
