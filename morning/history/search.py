"""Searches the history: ranks the matching documents, and builds a hit for each of the best."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import islice

from msgspec import Struct

from morning.core.config import Config
from morning.core.errors import DamagedDatabaseError, MorningError
from morning.core.locations import DirectoryLocation, Location
from morning.core.time import get_local_date
from morning.history.database import open_history, select_documents
from morning.history.indexing import update_history
from morning.history.queries import (
    EntryMatch,
    SearchFilter,
    SearchQuery,
    parse_queries,
    select_excerpt,
    select_full_matches,
    select_split_matches,
)
from morning.history.records import EntryKind, HistoryDocument
from morning.state.connection import Database
from morning.state.tombstones import compute_session_key
lazy from morning.core.source_records import ProgressCallback

MAX_HIT_COUNT = 20
_MAX_EXCERPTS_PER_HIT = 2
_MAX_EXCERPT_PART_LENGTH = 200  # An excerpt is limited in tokens, and a token can have any length.

type RankedDocument = tuple[HistoryDocument, list[EntryMatch]]


class Excerpt(Struct, frozen=True):
    kind: EntryKind
    parts: list[str]  # The matched text is at the odd indexes.


class SearchHit(Struct, frozen=True, kw_only=True):
    id: str
    kind: str  # "session", or the kind of the document's one entry.
    occurred_on: date  # Of the first excerpt.
    project: str
    title: str
    excerpts: list[Excerpt]
    session_id: str
    location: Location | None
    is_expired: bool  # The transcript of `session_id` no longer exists.
    is_untrusted: bool


class SearchResult(Struct, frozen=True):
    hits: list[SearchHit] = []
    has_more: bool = False
    is_approximate: bool = False  # The exact query had no hits.


def search_history(
    config: Config,
    now: datetime,
    arguments: Sequence[str],
    search_filter: SearchFilter,
    report_progress: ProgressCallback,
) -> SearchResult:
    """Index what is new, then return the best hits for the words and phrases in `arguments`."""
    queries = parse_queries(arguments)

    def update_and_search() -> SearchResult:
        update_history(config, now, report_progress)
        if not config.history.days:
            raise MorningError("There is no history to search, because history.days is 0.", "Raise it in your config.")
        with open_history("read", config) as history:
            history.execute("BEGIN")  # One snapshot, in case a run updates the history between the queries.
            for query in queries:
                if ranked := list(islice(_find_documents(history, query, search_filter), MAX_HIT_COUNT + 1)):
                    hits = [_build_hit(history, query, search_filter, *row) for row in ranked[:MAX_HIT_COUNT]]
                    return SearchResult(hits, len(ranked) > MAX_HIT_COUNT, query.matches_prefixes)
        return SearchResult()

    try:
        return update_and_search()
    except DamagedDatabaseError:  # The query found the damage, and the file has been quarantined.
        return update_and_search()


def _find_documents(history: Database, query: SearchQuery, search_filter: SearchFilter) -> Iterator[RankedDocument]:
    """Yield the matching documents, best first. Those with every term in one entry precede the others."""
    matches = select_full_matches(history, query, search_filter)
    yield from _rank_documents(history, matches)
    if len(query.terms) > 1:
        found_ids = {match.document_id for match in matches}
        matches = select_split_matches(history, query, search_filter)
        yield from _rank_documents(history, [match for match in matches if match.document_id not in found_ids])


def _rank_documents(history: Database, matches: list[EntryMatch]) -> Iterator[RankedDocument]:
    """Yield each document of `matches` with its matches, by their total relevance and then by the latest."""
    groups: defaultdict[int, list[EntryMatch]] = defaultdict(list)
    for match in sorted(matches, key=lambda match: match.occurred_at, reverse=True):
        groups[match.document_id].append(match)
    for row_id in sorted(groups, key=lambda row_id: sum(match.relevance for match in groups[row_id]), reverse=True):
        for document in select_documents(history, "id = ?", row_id).values():  # None if it is excluded.
            yield document, groups[row_id]


def _build_hit(
    history: Database,
    query: SearchQuery,
    search_filter: SearchFilter,
    document: HistoryDocument,
    matches: list[EntryMatch],
) -> SearchHit:
    # A summary mostly repeats the title, and a prompt identifies a session better than an answer does.
    matches = sorted(matches, key=lambda match: (match.kind == "summary", match.kind == "answer", -match.relevance))
    kinds_by_entry_id = {match.entry_id: match.kind for match in matches}
    excerpts = [
        Excerpt(kind, _shorten_parts(select_excerpt(history, query, entry_id)))
        for entry_id, kind in islice(kinds_by_entry_id.items(), _MAX_EXCERPTS_PER_HIT)
    ]
    directory = next(iter(document.directories), "")
    return SearchHit(
        id=document.id,
        kind="session" if document.transcript_path else matches[0].kind,
        occurred_on=get_local_date(matches[0].occurred_at),
        project=document.project,
        title="" if search_filter.prompts_only else document.title,  # A model may have written it.
        excerpts=[excerpt for index, excerpt in enumerate(excerpts) if excerpt not in excerpts[:index]],
        session_id=document.session_id,
        location=document.location or (DirectoryLocation(directory) if directory else None),
        is_expired=bool(document.session_id) and not _has_transcript(history, document),
        is_untrusted=document.is_untrusted,
    )


def _shorten_parts(parts: list[str]) -> list[str]:
    half = _MAX_EXCERPT_PART_LENGTH // 2
    return [part if len(part) <= _MAX_EXCERPT_PART_LENGTH else f"{part[:half]}…{part[-half:]}" for part in parts]


def _has_transcript(history: Database, document: HistoryDocument) -> bool:
    if document.transcript_path:
        return os.path.exists(document.transcript_path)
    sessions = select_documents(history, "key = ?", compute_session_key(document.session_id))  # It is a closed loop.
    return any(os.path.exists(session.transcript_path) for session in sessions.values())
