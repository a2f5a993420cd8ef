"""One note, with the context in which it is parsed."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from morning.core.dates import DateMatch, DateRole, find_dates
from morning.core.errors import Problem, ProblemCode
from morning.core.facts import NoteItem
from morning.core.locations import FileLocation, format_path
from morning.core.source_records import ReminderDates, SourceRequest


@dataclass
class Note:
    path: Path
    request: SourceRequest
    text: str
    written_on: date | None = None  # Of a report or daily note. Relative dates resolve against it.
    problems: list[Problem] = field(default_factory=list)
    undated_items: list[NoteItem] = field(default_factory=list)  # Those that `read_dated_tasks` left out.
    parent_titles_by_text: dict[str, str] = field(default_factory=dict)  # A cache: many items share a parent.
    reminder_dates: ReminderDates | None = None  # Set by `read_reminders`.

    @property
    def today(self) -> date:
        return self.request.now.date()

    @property
    def scope(self) -> str:
        return str(self.path)

    def get_location(self, line: int = 0) -> FileLocation:
        return FileLocation(str(self.path), line)

    def find_dates(self, text: str, default_role: DateRole = "", *, relative_to: date | None = None) -> list[DateMatch]:
        """Return the dates in `text`. A missing year is inferred from `relative_to`, which defaults to today."""
        date_order = self.request.config.notes.date_order
        return find_dates(
            text,
            relative_to or self.today,
            default_role=default_role,
            date_order=date_order,
            written_on=self.written_on,
        )

    def report_invalid_dates(self, line: int, date_matches: list[DateMatch]) -> None:
        for match in date_matches:
            if match.error:
                path = format_path(self.path, self.request.config.workspace_path)
                self.problems.append(Problem(ProblemCode.INVALID_DATE, f"{path}:{line}: {match.error}"))
