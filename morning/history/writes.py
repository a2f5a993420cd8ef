"""Adds and deletes the history's documents and entries, and keeps the full-text index synchronised."""

from collections.abc import Iterable

from msgspec import structs

from morning.history.database import get_content, select_documents
from morning.history.records import (
    DocumentContent,
    HistoryDocument,
    HistoryEntry,
    compute_summary_key,
    compute_title_key,
)
from morning.history.retention import RetentionPolicy
from morning.privacy.exclusion import remove_excluded
from morning.privacy.sanitization import sanitize_prose
from morning.sessions.agents.parser import MAX_TITLE_LENGTH
from morning.state.connection import Database, encode_json, select_values

_COLUMNS = [name for name in HistoryDocument.__struct_fields__ if name != "row_id"]
_UPSERT_DOCUMENT = f"""INSERT INTO documents ({", ".join(_COLUMNS)}) VALUES ({", ".join("?" * len(_COLUMNS))})
    ON CONFLICT (key) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)} RETURNING id"""
_IN_JSON_ARRAY = "IN (SELECT value FROM json_each(?))"


def save_documents(database: Database, contents: Iterable[DocumentContent], policy: RetentionPolicy) -> None:
    """Make each of `contents` the whole of its document, without what `policy` or `exclude` forbids.

    An entry whose key another document has stays there, so the turns that a fork copied are stored once.
    """
    obsolete_ids: list[int] = []
    new_rows: list[tuple[object, ...]] = []
    document_ids = []
    for content in {content.document.key: content for content in contents}.values():
        document, entries = _select_permitted_content(database, content, policy)
        if not entries:
            delete_documents(database, [document.key])
            continue
        document_ids.append(document_id := _upsert_document(database, document))
        query = "SELECT id, key, kind, occurred_at, text FROM entries WHERE document_id = ?"
        stored_ids = {HistoryEntry(*row[1:]): row[0] for row in database.execute(query, (document_id,))}
        kept_key = "" if document.is_partial else compute_summary_key(document.session_id)  # No transcript has it.
        obsolete_ids += (stored_ids[entry] for entry in stored_ids.keys() - set(entries) if entry.key != kept_key)
        new_rows += ((*structs.astuple(entry), document_id) for entry in entries if entry not in stored_ids)
    _delete_entries(database, f"id {_IN_JSON_ARRAY}", encode_json(obsolete_ids))
    _insert_entries(database, new_rows)
    statement = f"""DELETE FROM documents WHERE id {_IN_JSON_ARRAY}
        AND NOT EXISTS (SELECT 1 FROM entries WHERE document_id = documents.id)"""
    database.execute(statement, (encode_json(document_ids),))


def _select_permitted_content(
    database: Database, content: DocumentContent, policy: RetentionPolicy
) -> tuple[HistoryDocument, list[HistoryEntry]]:
    """Return what may be kept of `content`. If that is only a part, it omits the texts that describe the whole."""
    document = content.document
    entries = policy.filter_entries(content) if remove_excluded(database.config, [document]) else []
    if document.is_partial or len(entries) < len(content.entries) or policy.is_title_forgotten(content):
        entries = [entry for entry in entries if entry.kind != "summary"]
        title = sanitize_prose(entries[0].text, MAX_TITLE_LENGTH) if entries else ""
        document = structs.replace(document, title=title, is_partial=True)
    return document, entries


def _upsert_document(database: Database, document: HistoryDocument) -> int:
    fields = (getattr(document, name) for name in _COLUMNS)
    values = [value if isinstance(value, str | int | None) else encode_json(value) for value in fields]
    return int(database.execute(_UPSERT_DOCUMENT, values).fetchall()[0][0])


def save_summaries(database: Database, summaries: dict[str, HistoryEntry]) -> None:
    """Add or replace an entry of each document that is complete. `summaries` is by document key."""
    query = """SELECT documents.id FROM documents LEFT JOIN entries ON entries.key = ?2
        WHERE documents.key = ?1 AND NOT is_partial AND entries.text IS NOT ?3"""
    rows = []
    for document_key, entry in summaries.items():
        for document_id in select_values(database, query, document_key, entry.key, entry.text):
            _delete_entries(database, "key = ?", entry.key)
            rows.append((*structs.astuple(entry), document_id))
    _insert_entries(database, rows)


def _insert_entries(database: Database, rows: list[tuple[object, ...]]) -> None:
    [last_id] = select_values(database, "SELECT coalesce(max(id), 0) FROM entries")
    statement = "INSERT OR IGNORE INTO entries (key, kind, occurred_at, text, document_id) VALUES (?, ?, ?, ?, ?)"
    database.executemany(statement, rows)
    database.execute(
        "INSERT INTO entries_index (rowid, tokens) SELECT id, tokens FROM segmented_entries WHERE id > ?", (last_id,)
    )


def _delete_entries(database: Database, condition: str, *parameters: object) -> None:
    selection = f"SELECT 'delete', id, tokens FROM segmented_entries WHERE {condition}"
    database.execute(f"INSERT INTO entries_index (entries_index, rowid, tokens) {selection}", parameters)
    database.execute(f"DELETE FROM entries WHERE {condition}", parameters)


def delete_documents(database: Database, keys: Iterable[str]) -> None:
    """Delete the documents with `keys` and their entries."""
    if ids := select_values(database, f"SELECT id FROM documents WHERE key {_IN_JSON_ARRAY}", encode_json(list(keys))):
        _delete_entries(database, f"document_id {_IN_JSON_ARRAY}", encode_json(ids))
        database.execute(f"DELETE FROM documents WHERE id {_IN_JSON_ARRAY}", (encode_json(ids),))


def purge_documents(database: Database, policy: RetentionPolicy) -> None:
    """Delete what `policy` or `exclude` forbids."""
    start_times = dict(database.execute("SELECT document_id, min(occurred_at) FROM entries GROUP BY document_id"))
    query = f"SELECT document_id FROM entries WHERE key {_IN_JSON_ARRAY}"
    forgotten_ids = set(select_values(database, query, encode_json(list(policy.tombstones))))
    documents = select_documents(database, include_excluded=True)
    excluded_ids = documents.keys() - {row.row_id for row in remove_excluded(database.config, documents.values())}
    affected_ids = excluded_ids | (forgotten_ids & documents.keys())
    for row_id, document in documents.items():
        has_forgotten_title = policy.tombstones and compute_title_key(document) in policy.tombstones
        if has_forgotten_title or start_times.get(row_id, 0) < policy.get_cutoff(document):
            affected_ids.add(row_id)
    for row_id in affected_ids:
        save_documents(database, [get_content(database, row_id, documents[row_id])], policy)
    delete_session_loops(database, [documents[row_id].session_id for row_id in excluded_ids])
    if affected_ids:
        _optimize_index(database)


def delete_session_loops(database: Database, session_ids: list[str]) -> None:
    query = f"SELECT key FROM documents WHERE session_id != '' AND transcript_path = '' AND session_id {_IN_JSON_ARRAY}"
    delete_documents(database, select_values(database, query, encode_json(session_ids)))


def _optimize_index(database: Database) -> None:
    """Merge the index into one segment. Until then, it still holds the words of deleted entries."""
    database.execute("INSERT INTO entries_index (entries_index) VALUES ('optimize')")


def erase_deleted_text(database: Database) -> None:
    """Rewrite the index and the file, so that no byte of a deleted row remains."""
    _optimize_index(database)
    database.execute("VACUUM")
