"""Full-text search of the history, ranked by BM25. No input is an FTS5 operator or a syntax error."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import partial
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from msgspec import Struct

from morning.core.config import Config
from morning.core.errors import DamagedDatabaseError, MorningError, UsageError
from morning.core.locations import DirectoryLocation, Location
from morning.core.text import collapse_whitespace, remove_control_characters
from morning.core.time import get_local_date
from morning.history.database import open_history, segment_text, select_documents
from morning.history.indexing import update_history
from morning.history.records import EntryKind, HistoryDocument
from morning.state.connection import Database, encode_json, select_values
from morning.state.tombstones import compute_session_key
lazy from morning.core.source_records import ProgressCallback

MAX_TERM_COUNT = 32
_MIN_PREFIX_LENGTH = 3
_TERM = re.compile(r'["“„]([^"“”]*)["”“]|([^\s"“”„]+)')
_DOUBLE_QUOTE = re.compile('["“”„]')
MAX_MATCH_COUNT = 1000  # Of the entries that have every term, only this many of the last indexed are ranked.
_EXCERPT_TOKEN_COUNT = 24
_MATCH_MARKER = "\x01"  # Stored text has no control characters.
MAX_HIT_COUNT = 20
_MAX_EXCERPTS_PER_HIT = 2
_MAX_EXCERPT_PART_LENGTH = 200  # An excerpt is limited in tokens, and a token can have any length.

type RankedDocument = tuple[HistoryDocument, list[EntryMatch]]


class SearchQuery(Struct, frozen=True):
    terms: tuple[str, ...]  # Words and phrases. Each has a letter or digit, and no double quote.
    matches_prefixes: bool = False

    @property
    def expressions(self) -> list[str]:
        """An FTS5 string for each term. FTS5 tokenizes it like the text, so `fx.py` is two tokens in sequence."""
        return [
            f'"{segment_text(term)}"{"*" if self.matches_prefixes and _is_prefix(term) else ""}' for term in self.terms
        ]


class SearchFilter(Struct, frozen=True, kw_only=True):
    project: str = ""
    since: float | None = None
    prompts_only: bool = False  # Match and return nothing but what the user typed: no answer and no title.


class EntryMatch(NamedTuple):
    entry_id: int
    document_id: int
    kind: EntryKind
    occurred_at: float
    relevance: float  # Its BM25 score. Higher is better.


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


def parse_queries(arguments: Sequence[str]) -> list[SearchQuery]:
    """Return the exact query for `arguments`, then any looser one to try if that has no hits.

    The shell removes quotes, so an argument with spaces is a phrase. Quotes that reach here allow no looser query.
    """
    texts = [normalize("NFC", remove_control_characters(argument)) for argument in arguments]
    phrases = [text if _DOUBLE_QUOTE.search(text) else f'"{text}"' for text in texts]
    if not (exact := SearchQuery(_split_terms(phrases))).terms:
        return []
    if len(exact.terms) > MAX_TERM_COUNT:
        raise UsageError(f"The query has {len(exact.terms)} words; the limit is {MAX_TERM_COUNT}.", "Quote it.")
    loose = SearchQuery(_split_terms(texts), matches_prefixes=True)
    if any(map(_DOUBLE_QUOTE.search, texts)) or len(loose.terms) > MAX_TERM_COUNT:
        return [exact]
    return [exact, loose]


def _split_terms(texts: Sequence[str]) -> tuple[str, ...]:
    terms = (collapse_whitespace(phrase or word) for text in texts for phrase, word in _TERM.findall(text))
    return tuple(dict.fromkeys(term for term in terms if any(map(str.isalnum, term))))


def _is_prefix(term: str) -> bool:
    return len(term) >= _MIN_PREFIX_LENGTH and term[-_MIN_PREFIX_LENGTH:].isalpha()  # `#418` is not `#4180`.


def _find_documents(history: Database, query: SearchQuery, search_filter: SearchFilter) -> Iterator[RankedDocument]:
    """Yield the matching documents, best first. Those with every term in one entry precede the others."""
    document_ids = _select_project_documents(history, search_filter.project)
    matches = _select_matches(history, " AND ".join(query.expressions), search_filter, document_ids, MAX_MATCH_COUNT)
    yield from _rank_documents(history, matches)
    if len(query.terms) > 1:
        found_ids = {match.document_id for match in matches}
        matches = _select_split_matches(history, query, search_filter, document_ids)
        yield from _rank_documents(history, [match for match in matches if match.document_id not in found_ids])


def _select_split_matches(
    history: Database, query: SearchQuery, search_filter: SearchFilter, document_ids: list[int] | None
) -> list[EntryMatch]:
    """Return the best entry for each term in each document that has every term of `query`, in any of its entries."""
    matches: list[EntryMatch] = []
    # The rarest term is first, so that the others are scored in few documents.
    for expression in sorted(query.expressions, key=partial(_count_matches, history)):
        rows = _select_matches(history, expression, search_filter, document_ids)
        best_by_document = {row.document_id: row for row in sorted(rows, key=lambda row: row.relevance)}
        matches += best_by_document.values()
        document_ids = list(best_by_document)
    return [match for match in matches if match.document_id in best_by_document]  # Those that have every term.


def _count_matches(history: Database, expression: str) -> int:
    return int(select_values(history, "SELECT count(*) FROM entries_index(?)", expression)[0])


def _select_project_documents(history: Database, project: str) -> list[int] | None:
    """Return the ids of the documents of `project` in any letter case, or None if `project` is empty."""
    if not project:
        return None
    documents = select_documents(history).values()
    return [document.row_id for document in documents if document.build_project().matches_name(project)]


def _select_matches(
    history: Database, expression: str, search_filter: SearchFilter, document_ids: list[int] | None, limit: int = -1
) -> list[EntryMatch]:
    query = """SELECT id, document_id, kind, occurred_at, -bm25(entries_index)
        FROM entries_index(:expression) CROSS JOIN entries ON entries.id = entries_index.rowid
        WHERE (:document_ids IS NULL OR document_id IN (SELECT value FROM json_each(:document_ids)))
            AND (:since IS NULL OR occurred_at >= :since) AND (kind = 'prompt' OR NOT :prompts_only)
        ORDER BY entries_index.rowid DESC LIMIT :limit"""
    parameters = {
        "expression": expression,
        "document_ids": None if document_ids is None else encode_json(document_ids),
        "since": search_filter.since,
        "prompts_only": search_filter.prompts_only,
        "limit": limit,
    }
    return list(map(EntryMatch._make, history.execute(query, parameters)))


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
    matches = sorted(
        matches, key=lambda match: (match.kind == "summary", match.kind in ("answer", "files"), -match.relevance)
    )
    kinds_by_entry_id = {match.entry_id: match.kind for match in matches}
    excerpts = [
        Excerpt(kind, _select_excerpt(history, query, entry_id))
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


def _select_excerpt(history: Database, query: SearchQuery, entry_id: int) -> list[str]:
    """Return the best passage of the entry `entry_id` on one line, split so that matches are at the odd indexes."""
    statement = """SELECT snippet(entries_index, 0, ?1, ?1, '…', ?2) FROM entries_index
        WHERE entries_index MATCH ?3 AND rowid = ?4"""
    expression = " OR ".join(query.expressions)
    snippets = select_values(history, statement, _MATCH_MARKER, _EXCERPT_TOKEN_COUNT, expression, entry_id)
    parts = [re.sub(r"\s+", " ", remove_control_characters(part)) for part in "".join(snippets).split(_MATCH_MARKER)]
    half = _MAX_EXCERPT_PART_LENGTH // 2
    return [part if len(part) <= _MAX_EXCERPT_PART_LENGTH else f"{part[:half]}…{part[-half:]}" for part in parts]


def _has_transcript(history: Database, document: HistoryDocument) -> bool:
    if document.transcript_path:
        return os.path.exists(document.transcript_path)
    sessions = select_documents(history, "key = ?", compute_session_key(document.session_id))  # It is a closed loop.
    return any(os.path.exists(session.transcript_path) for session in sessions.values())
