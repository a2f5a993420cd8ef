"""The records of the work history."""

import os
from typing import Literal, Self

from msgspec import Struct

from morning.core.locations import Location
from morning.core.project import Project
from morning.core.source_records import ExclusionCheck
from morning.core.text import ID_LENGTH, compute_key

type EntryKind = Literal["prompt", "answer", "summary", "files", "commit", "pull_request", "report", "loop"]


class HistoryEntry(Struct, frozen=True):
    key: str
    kind: EntryKind
    occurred_at: float
    text: str


class HistoryDocument(Struct, frozen=True, kw_only=True):
    """What a search hit refers to: a session, a commit, a pull request, a report or a closed loop."""

    key: str
    title: str
    project: str
    directories: list[str]  # Where the work was done, or ""; a session's main checkout; others for `exclude`.
    session_id: str = ""  # Also set for a loop that a session left open.
    transcript_path: str = ""  # Set only for a session.
    location: Location | None = None
    is_untrusted: bool
    is_partial: bool = False  # It lost entries, so it has no summary, and its title is its first entry.
    row_id: int = 0  # Set only when it is read from the database.

    @property
    def id(self) -> str:
        return self.key[:ID_LENGTH]

    def build_project(self) -> Project:
        directory, *others = self.directories or [""]
        has_main_checkout = others and os.path.basename(others[0]) == self.project
        return Project(self.project, directory, others[0] if has_main_checkout else "", tuple(others))

    def apply_exclusion(self, is_excluded: ExclusionCheck) -> Self | None:
        return None if is_excluded(self.location) or is_excluded(self.build_project()) else self


class DocumentContent(Struct, frozen=True):
    document: HistoryDocument
    entries: list[HistoryEntry]  # Oldest first.


def compute_title_key(document: HistoryDocument) -> str:
    return compute_key("history title", document.project, document.title)


def compute_summary_key(session_id: str) -> str:
    return compute_key("summary", session_id)
