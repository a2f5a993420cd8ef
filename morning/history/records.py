"""The records of the work history, and the policy that decides which of them may be kept."""

import os
from typing import Literal

from msgspec import Struct

from morning.core.locations import Location
from morning.core.project import Project
from morning.core.text import ID_LENGTH, compute_key
from morning.state.tombstones import get_forgetting_time

type EntryKind = Literal["prompt", "answer", "summary", "commit", "pull_request", "report", "loop"]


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

    @property
    def id(self) -> str:
        return self.key[:ID_LENGTH]

    def build_project(self) -> Project:
        directory, *others = self.directories or [""]
        main_checkout = next((other for other in others[:1] if os.path.basename(other) == self.project), "")
        return Project(self.project, directory, main_checkout, tuple(others))


class DocumentContent(Struct, frozen=True):
    document: HistoryDocument
    entries: list[HistoryEntry]  # Oldest first.


class RetentionPolicy(Struct, frozen=True):
    cutoff: float  # Entries before this timestamp have expired.
    dialogue_cutoff: float  # The same for entries from sessions. It is never before `cutoff`.
    tombstones: dict[str, float]  # The timestamp before which an entry, a document or a project is forgotten, by key.

    def get_cutoff(self, document: HistoryDocument) -> float:
        """Return the timestamp before which no entry of `document` may be kept."""
        cutoff = self.dialogue_cutoff if document.session_id else self.cutoff
        if not self.tombstones:
            return cutoff
        forgetting_time = get_forgetting_time(self.tombstones, document.build_project(), document.session_id)
        return max(cutoff, forgetting_time, self.tombstones.get(document.key, 0))

    def filter_entries(self, content: DocumentContent) -> list[HistoryEntry]:
        cutoff = self.get_cutoff(content.document)
        return [entry for entry in content.entries if entry.occurred_at >= cutoff and entry.key not in self.tombstones]

    def is_title_forgotten(self, content: DocumentContent) -> bool:
        """Return whether `content` has the title of a forgotten session, as its fork does."""
        document = content.document
        if not (self.tombstones and content.entries and document.transcript_path) or document.is_partial:
            return False
        return content.entries[0].occurred_at < self.tombstones.get(compute_title_key(document), 0)


def compute_title_key(document: HistoryDocument) -> str:
    return compute_key("history title", document.project, document.title)


def compute_summary_key(session_id: str) -> str:
    return compute_key("summary", session_id)
