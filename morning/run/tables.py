"""The record of each run."""

from datetime import date, datetime

from msgspec import Struct

from morning.core.source_records import ModelCallRecord
from morning.state.connection import Database, Table, execute_statement, replace_rows, select_records

PHASES = ("gather", "memory", "brief", "publish")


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


TABLES = (
    Table(
        "runs",
        """key TEXT PRIMARY KEY, started_at TEXT NOT NULL, is_scheduled INTEGER NOT NULL,
        is_rundown INTEGER NOT NULL, outcome TEXT NOT NULL, error TEXT NOT NULL, used_model INTEGER NOT NULL,
        phase_seconds JSON TEXT NOT NULL, model_calls JSON TEXT NOT NULL""",
        RunRecord,
        indexes=frozendict(runs_by_time="started_at"),
    ),
)


def get_runs_since(database: Database, day: date, *, through: date = date.max) -> list[RunRecord]:
    """Return the runs that started from the local date `day` to `through`, oldest first."""
    query = """SELECT * FROM runs WHERE started_at >= ? AND substr(started_at, 1, 10) <= ?
        ORDER BY substr(started_at, 1, 10), rowid"""
    return select_records(database, RunRecord, query, day, through)


def save_run(database: Database, run: RunRecord) -> None:
    replace_rows(database, "runs", [run])


def delete_runs_before(database: Database, day: date) -> None:
    execute_statement(database, "DELETE FROM runs WHERE started_at < ?", day)
