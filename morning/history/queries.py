"""Full-text queries on the history. No input is an FTS5 operator or a syntax error."""

import re
from collections.abc import Collection, Sequence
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
_IN_JSON_ARRAY = "IN (SELECT value FROM json_each({}))"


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
    is_verbatim: bool  # It has the query as typed, with its word order and punctuation.


def select_full_matches(database: Database, query: SearchQuery, search_filter: SearchFilter) -> list[EntryMatch]:
    """Return the last `MAX_MATCH_COUNT` indexed entries that have every term of `query`."""
    verbatim_text = " ".join(query.terms)
    return _select_matches(
        database,
        " AND ".join(query.expressions),
        search_filter,
        _select_project_documents(database, search_filter.project),
        verbatim_text="" if verbatim_text.isalnum() else verbatim_text,
    )


def select_split_matches(database: Database, query: SearchQuery, search_filter: SearchFilter) -> list[EntryMatch]:
    """Return one entry for each term and each document that has every term of `query`, in any of its entries."""
    document_ids: Collection[int] | None = _select_project_documents(database, search_filter.project)
    matches: list[EntryMatch] = []
    for expression in sorted(query.expressions, key=lambda expression: _count_matches(database, expression)):
        # The rarest term bounds the candidates, so the others need no limit.
        rows = _select_matches(database, expression, search_filter, document_ids, is_limited=not matches)
        latest_by_document = {row.document_id: row for row in reversed(rows)}
        if not (document_ids := latest_by_document.keys()):
            return []
        matches = [match for match in (*matches, *latest_by_document.values()) if match.document_id in document_ids]
    return matches


def _count_matches(database: Database, expression: str) -> int:
    query = "SELECT count(*) FROM (SELECT 1 FROM entries_index WHERE entries_index MATCH ? LIMIT ?)"
    return int(select_values(database, query, expression, MAX_MATCH_COUNT)[0])


def _select_project_documents(database: Database, project: str) -> list[int] | None:
    """Return the ids of the documents of `project` in any letter case, or None if `project` is empty."""
    if not project:
        return None
    rows = database.execute("SELECT id, project FROM documents")
    return [document_id for document_id, name in rows if name.casefold() == project.casefold()]


def _select_matches(
    database: Database,
    expression: str,
    search_filter: SearchFilter,
    document_ids: Collection[int] | None,
    *,
    verbatim_text: str = "",
    is_limited: bool = True,
) -> list[EntryMatch]:
    # These are answered from `entries_by_document`, so the row of an entry that they reject is never read.
    indexed_conditions = [
        *([f"document_id {_IN_JSON_ARRAY.format(':document_ids')}"] if document_ids is not None else []),
        *(["occurred_at >= :since"] if search_filter.since is not None else []),
    ]
    conditions = ["entries_index MATCH :expression", *(["kind = 'prompt'"] if search_filter.prompts_only else [])]
    if indexed_conditions:  # The unary plus keeps SQLite from running the full-text query once for each id.
        conditions.append(f"+entries_index.rowid IN (SELECT id FROM entries WHERE {' AND '.join(indexed_conditions)})")
    query = f"""SELECT id, document_id, kind, occurred_at,
            CASE WHEN :verbatim_text = '' THEN 0 ELSE instr(lower(entries.text), lower(:verbatim_text)) > 0 END
        FROM entries_index CROSS JOIN entries ON entries.id = entries_index.rowid
        WHERE {" AND ".join(conditions)} ORDER BY entries_index.rowid DESC LIMIT :limit"""
    parameters = {
        "expression": expression,
        "document_ids": encode_json(list(document_ids or ())),
        "since": search_filter.since,
        "verbatim_text": verbatim_text,
        "limit": MAX_MATCH_COUNT if is_limited else -1,
    }
    return list(map(EntryMatch._make, database.execute(query, parameters)))


def select_excerpt(database: Database, query: SearchQuery, entry_id: int) -> list[str]:
    """Return the best passage of the entry `entry_id` on one line, split so that matches are at the odd indexes."""
    statement = """SELECT snippet(entries_index, 0, ?1, ?1, '…', ?2) FROM entries_index
        WHERE entries_index MATCH ?3 AND rowid = ?4"""
    expression = " OR ".join(query.expressions)
    snippets = select_values(database, statement, _MATCH_MARKER, _EXCERPT_TOKEN_COUNT, expression, entry_id)
    return [re.sub(r"\s+", " ", remove_control_characters(part)) for part in "".join(snippets).split(_MATCH_MARKER)]
