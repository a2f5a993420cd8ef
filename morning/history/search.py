"""Searches the history: ranks the matching documents, and builds a hit for each of the best."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import batched, islice

from msgspec import Struct

from morning.core.config import Config
from morning.core.errors import DamagedDatabaseError, MorningError
from morning.core.locations import DirectoryLocation, Location
from morning.core.time import SECONDS_PER_DAY, get_local_date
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
from morning.state.connection import Database, encode_json
from morning.state.tombstones import compute_session_key
lazy from morning.core.source_records import ProgressCallback

MAX_HIT_COUNT = 20
_MAX_EXCERPTS_PER_HIT = 2
_MAX_EXCERPT_PART_LENGTH = 200  # An excerpt is limited in tokens, and a token can have any length.
_KIND_WEIGHTS = frozendict(summary=4, prompt=2, commit=2, pull_request=2, loop=2, report=2, answer=1)
_VERBATIM_BONUS = 2.0
_RECENCY_BONUS = 0.5
_RECENCY_HALF_LIFE_SECONDS = 60 * SECONDS_PER_DAY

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
                if ranked := _find_documents(history, now, query, search_filter):
                    hits = [_build_hit(history, query, search_filter, *row) for row in ranked[:MAX_HIT_COUNT]]
                    return SearchResult(hits, len(ranked) > MAX_HIT_COUNT, query.matches_prefixes)
        return SearchResult()

    try:
        return update_and_search()
    except DamagedDatabaseError:  # The query found the damage, and the file has been quarantined.
        return update_and_search()


def _find_documents(
    history: Database, now: datetime, query: SearchQuery, search_filter: SearchFilter
) -> list[RankedDocument]:
    """Return up to `MAX_HIT_COUNT` + 1 documents. Those with every term in one entry precede the others."""
    matches = select_full_matches(history, query, search_filter)
    ranked = list(islice(_rank_documents(history, now, matches), MAX_HIT_COUNT + 1))
    if len(query.terms) > 1 and len(ranked) <= MAX_HIT_COUNT:
        found_ids = {match.document_id for match in matches}
        matches = select_split_matches(history, query, search_filter)
        new_matches = [match for match in matches if match.document_id not in found_ids]
        ranked += islice(_rank_documents(history, now, new_matches), MAX_HIT_COUNT + 1 - len(ranked))
    return ranked


def _rank_documents(history: Database, now: datetime, matches: list[EntryMatch]) -> Iterator[RankedDocument]:
    """Yield each document of `matches` that is not excluded, with its matches, best first."""
    groups: defaultdict[int, list[EntryMatch]] = defaultdict(list)
    for match in dict.fromkeys(matches):
        groups[match.document_id].append(match)
    ranked_ids = sorted(groups, key=lambda row_id: _score_matches(groups[row_id], now.timestamp()), reverse=True)
    for row_ids in batched(ranked_ids, MAX_HIT_COUNT + 1, strict=False):
        documents = select_documents(history, "id IN (SELECT value FROM json_each(?))", encode_json(row_ids))
        yield from ((documents[row_id], groups[row_id]) for row_id in row_ids if row_id in documents)


def _score_matches(matches: list[EntryMatch], timestamp: float) -> float:
    age = max(0, timestamp - max(match.occurred_at for match in matches))
    return (
        math.log1p(sum(_KIND_WEIGHTS[match.kind] for match in matches))
        + _VERBATIM_BONUS * any(match.is_verbatim for match in matches)
        + _RECENCY_BONUS * math.exp2(-age / _RECENCY_HALF_LIFE_SECONDS)
    )


def _build_hit(
    history: Database,
    query: SearchQuery,
    search_filter: SearchFilter,
    document: HistoryDocument,
    matches: list[EntryMatch],
) -> SearchHit:
    # A summary mostly repeats the title, so a prompt or an answer is the better excerpt.
    matches = sorted(
        matches,
        key=lambda match: (match.is_verbatim, match.kind != "summary", _KIND_WEIGHTS[match.kind], match.occurred_at),
        reverse=True,
    )
    excerpts = [
        Excerpt(match.kind, _shorten_parts(select_excerpt(history, query, match.entry_id)))
        for match in matches[:_MAX_EXCERPTS_PER_HIT]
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
