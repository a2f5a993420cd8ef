"""Decides what the history may keep: what has neither expired nor been forgotten."""

from datetime import date, timedelta

from msgspec import Struct

from morning.core.config import Config
from morning.core.time import get_day_start
from morning.history.records import DocumentContent, HistoryDocument, HistoryEntry, compute_title_key
from morning.sessions.agents.registry import DEFAULT_RETENTION_DAYS, list_enabled_agents
from morning.state.clock import get_retention_date
from morning.state.connection import Database
from morning.state.tombstones import get_forgetting_time, get_tombstones

EXPIRY_WARNING_DAYS = 3  # Friday's run covers the weekend and Monday.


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


def get_shortened_retention_days(config: Config) -> int | None:
    """Return how long an agent keeps its transcripts, if the user has set that below `DEFAULT_RETENTION_DAYS`."""
    day_counts = (agent.get_retention_days() for agent in list_enabled_agents(config))
    return min((days for days in day_counts if days is not None and days < DEFAULT_RETENTION_DAYS), default=None)


def build_retention_policy(config: Config, state: Database, today: date) -> RetentionPolicy:
    cutoff = dialogue_cutoff = _compute_cutoff(get_retention_date(state, today), config.history.days)
    if (day_count := get_shortened_retention_days(config)) is not None:  # The agent trusts the clock, so this does too.
        dialogue_cutoff = max(cutoff, _compute_cutoff(today, day_count))
    return RetentionPolicy(cutoff, dialogue_cutoff, get_tombstones(state))


def _compute_cutoff(today: date, day_count: int) -> float:
    """Return the start of the `day_count` days that end with `today`."""
    return get_day_start(today - timedelta(days=day_count - 1))
