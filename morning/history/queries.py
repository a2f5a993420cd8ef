"""Full-text queries on the history. No input is an FTS5 operator or a syntax error."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from unicodedata import normalize

from msgspec import Struct

from morning.core.errors import UsageError
from morning.core.text import collapse_whitespace, remove_control_characters
from morning.history.records import EntryKind
from morning.state.connection import Database, encode_json, select_values

MAX_TERM_COUNT = 32
_MIN_PREFIX_LENGTH = 3
_TERM = re.compile(r'["“„]([^"“”]*)["”“]|([^\s"“”„]+)')
_DOUBLE_QUOTE = re.compile('["“”„]')

MAX_MATCH_COUNT = 1000
_EXCERPT_TOKEN_COUNT = 24
_MATCH_MARKER = "\x01"  # Stored text has no control characters.


class SearchQuery(Struct, frozen=True):
    terms: tuple[str, ...]  # Words and phrases. Each has a letter or digit, and no double quote.
    matches_prefixes: bool = False

    @property
    def expressions(self) -> list[str]:
        """An FTS5 string for each term. FTS5 tokenizes it like the text, so `fx.py` is two tokens in sequence."""
        return [f'"{term}"*' if self.matches_prefixes and _is_prefix(term) else f'"{term}"' for term in self.terms]


def _is_prefix(term: str) -> bool:
    return len(term) >= _MIN_PREFIX_LENGTH and term[-_MIN_PREFIX_LENGTH:].isalpha()  # `#418` is not `#4180`.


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


def select_full_matches(database: Database, query: SearchQuery, search_filter: SearchFilter) -> list[EntryMatch]:
    """Return the last `MAX_MATCH_COUNT` indexed entries that have every term of `query`."""
    document_ids = _select_project_documents(database, search_filter.project)
    return _select_matches(database, " AND ".join(query.expressions), search_filter, document_ids, MAX_MATCH_COUNT)


def select_split_matches(database: Database, query: SearchQuery, search_filter: SearchFilter) -> list[EntryMatch]:
    """Return the best entry for each term in each document that has every term of `query`, in any of its entries."""
    document_ids = _select_project_documents(database, search_filter.project)
    matches: list[EntryMatch] = []
    # The rarest term is first, so that the others are scored in few documents.
    for expression in sorted(query.expressions, key=partial(_count_matches, database)):
        rows = _select_matches(database, expression, search_filter, document_ids)
        best_by_document = {row.document_id: row for row in sorted(rows, key=lambda row: row.relevance)}
        matches += best_by_document.values()
        document_ids = list(best_by_document)
    return [match for match in matches if match.document_id in best_by_document]  # Those that have every term.


def _count_matches(database: Database, expression: str) -> int:
    return int(select_values(database, "SELECT count(*) FROM entries_index(?)", expression)[0])


def _select_project_documents(database: Database, project: str) -> list[int] | None:
    """Return the ids of the documents of `project` in any letter case, or None if `project` is empty."""
    if not project:
        return None
    rows = database.execute("SELECT id, project FROM documents")
    return [document_id for document_id, name in rows if name.casefold() == project.casefold()]


def _select_matches(
    database: Database, expression: str, search_filter: SearchFilter, document_ids: list[int] | None, limit: int = -1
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
    return list(map(EntryMatch._make, database.execute(query, parameters)))


def select_excerpt(database: Database, query: SearchQuery, entry_id: int) -> list[str]:
    """Return the best passage of the entry `entry_id` on one line, split so that matches are at the odd indexes."""
    statement = """SELECT snippet(entries_index, 0, ?1, ?1, '…', ?2) FROM entries_index
        WHERE entries_index MATCH ?3 AND rowid = ?4"""
    expression = " OR ".join(query.expressions)
    snippets = select_values(database, statement, _MATCH_MARKER, _EXCERPT_TOKEN_COUNT, expression, entry_id)
    return [re.sub(r"\s+", " ", remove_control_characters(part)) for part in "".join(snippets).split(_MATCH_MARKER)]
