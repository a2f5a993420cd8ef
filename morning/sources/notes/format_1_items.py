"""Gives the items that state format 1 stored from notes their current keys, with the same ids, overrides and ages.

Format 1 hashed a line with its markers, and stored only its title. So this needs the notes, and runs when they are
first read after the migration.
"""

import dataclasses
import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from morning.core.config import Config
from morning.core.dates import MAX_CUE_LENGTH, DateRole, remove_dates
from morning.core.errors import READ_ERRORS
from morning.core.facts import Decision, NoteItem, OpenItemFact
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key, tokenize_text
from morning.core.time import compute_next_window
from morning.items.identity import assign_keys
from morning.items.overrides import get_due_date
from morning.items.tables import (
    ItemOccurrence,
    ItemOverride,
    get_occurrences,
    get_overrides,
    replace_occurrences,
    save_override,
)
from morning.items.tracking import build_unread_predicate
from morning.sources.notes.decisions import parse_entries
from morning.sources.notes.items import DEFAULT_DATE_ROLES, get_row_markdown
from morning.sources.notes.note import Note
from morning.sources.notes.outline import parse_outline, strip_markup
from morning.sources.notes.reminders import get_line_number, walk_rows
from morning.state.connection import Database
from morning.system.files import read_text

# Only these cue words were removed with their date. Markers and tags stayed in the text.
_FORMER_CUE = re.compile(
    r"(?i)(?<![^\W_])(?:due|by|deadline|before|until|till|revisit|review|expires?|ends?|expected|follow[ -]up|scheduled"
    r"|sent|asked|added|since|created|requested|submitted|emailed|started|opened|from|done|updated)"
    r"(?:[\s:=*(\[-]{1,4}(?:on|by|date|the))?[\s:=*(\[-]{0,5}$"
)
_DOTTED_DATE_WITHOUT_FULL_YEAR = re.compile(r"(?:\w+\.?,? )?\d\d?\.\d\d?\.(?:\d\d)?")


def convert_format_1_items(config: Config, now: datetime, database: Database, result: SourceResult) -> bool:
    """Match the stored items of format 1 with the lines in `result`, before tracking stores those.

    Return False if some may be in a note that `result` does not cover.
    """
    stored, overrides = get_occurrences(database), get_overrides(database)
    facts = [fact for fact in result.facts if isinstance(fact, NoteItem)]
    old_occurrences = list(filter(_is_from_format_1, stored))
    unstored_keys = overrides.keys() - {old.fact.key for old in stored}  # Format 1 could override such an item.
    facts_by_old_key = _read_old_keys(config, now, facts) if old_occurrences or unstored_keys else {}

    is_unread = build_unread_predicate({"notes": result})
    matches = [
        (old, fact)
        for old in old_occurrences
        if not is_unread(old)
        for fact in _select_lines(old, facts_by_old_key.get(old.fact.key, []))
    ]
    matched = {old for old, _ in matches}
    unmatched = [old for old in stored if old.fact.source == "notes" and old not in matched]
    other_sources = [old for old in stored if old.fact.source != "notes"]
    relabelled = [_relabel_occurrence(old, fact, old.fact.key) for old, fact in matches]
    # One old key can stand for lines under several headings. The one that was displayed keeps it.
    assigned_facts = assign_keys(facts, other_sources + unmatched + relabelled, overrides)
    keys = {fact: assigned.key for fact, assigned in zip(facts, assigned_facts, strict=True)}

    converted = [_relabel_occurrence(old, fact, keys[fact]) for old, fact in matches]
    replace_occurrences(database, "notes", unmatched + converted)
    for old, fact in matches:
        if override := overrides.get(old.fact.key):
            save_override(database, replace(_redate_override(override, old.fact, fact), key=keys[fact]))
    known_keys = {old.fact.key for old in stored + converted}
    for old_key in unstored_keys:
        for key in {keys[fact] for fact in facts_by_old_key.get(old_key, [])} - known_keys:
            save_override(database, replace(overrides[old_key], key=key))

    read_scopes = {fact.scope for fact in facts}
    return result.is_complete and all(old.fact.scope in read_scopes for old in old_occurrences)


def _is_from_format_1(occurrence: ItemOccurrence) -> bool:
    """Return whether tracking never stored `occurrence` from a note that is, or may again be, present."""
    is_retained = not occurrence.removed_on or occurrence.is_scope_missing
    return occurrence.fact.source == "notes" and not occurrence.fact.text_key and is_retained


def _select_lines(old: ItemOccurrence, facts: list[NoteItem]) -> list[NoteItem]:
    """Return those of `facts` that are in the note of `old` or, if it has moved to another note, the first."""
    return [fact for fact in facts if fact.scope == old.fact.scope] or facts[:1]


def _relabel_occurrence(old: ItemOccurrence, fact: NoteItem, key: str) -> ItemOccurrence:
    """Return `old` with `key`, and with the fields by which tracking recognises it as `fact`."""
    identity_fields = {"text_key": fact.key, "project": fact.project, "parent_titles": fact.parent_titles}
    return replace(old, fact=replace(old.fact, key=key, **identity_fields))


def _redate_override(override: ItemOverride, old: OpenItemFact, fact: NoteItem) -> ItemOverride:
    """Return `override` with the due date of `fact`, if format 1 read that line's date differently."""
    took_start_for_due = old.due_on and old.due_on in (fact.scheduled_on, fact.starts_on)
    took_marker_for_text = not old.due_on and old.key != fact.key
    if (took_start_for_due or took_marker_for_text) and override.due_on == old.due_on:
        return replace(override, due_on=get_due_date(fact))
    return override


def _read_old_keys(config: Config, now: datetime, facts: list[NoteItem]) -> dict[str, list[NoteItem]]:
    """Return `facts` by each key that format 1 may have computed for their lines."""
    request = SourceRequest(config=config, now=now, window=compute_next_window(None, now), history_start=0)
    facts_by_scope, facts_by_key = defaultdict(list), defaultdict(list)
    for fact in facts:
        facts_by_scope[fact.scope].append(fact)
    for scope, note_facts in facts_by_scope.items():
        with suppress(*READ_ERRORS):  # The source has just read it, so it is not blocked on a consent dialog.
            note = Note(Path(scope), request, read_text(Path(scope)))
            for fact, keys in zip(note_facts, list_old_keys(note, note_facts), strict=True):
                for key in set(keys):
                    facts_by_key[key].append(fact)
    return facts_by_key


def list_old_keys(note: Note, facts: list[NoteItem]) -> list[list[str]]:
    """Return the possible format 1 keys of each of `facts`, which were read from `note`."""
    note.written_on = next((fact.recorded_on for fact in facts if fact.recorded_at), None)
    sections = parse_outline(note.text)
    rows = (*walk_rows(section.rows) for section in sections)
    row_texts = {row.line: strip_markup(get_row_markdown(note, row)) for row in rows}
    entry_titles = {entry.line: entry.title for entry in parse_entries(sections)}

    def list_keys(fact: NoteItem) -> list[str]:
        line = get_line_number(fact)
        if isinstance(fact, Decision) and not fact.heading:  # An entry of a decision log.
            return [_compute_old_key(note, entry_titles.get(line, ""), "created")]
        # Format 1 had no role for a line that only a marker, and not its heading, makes a waiting item.
        roles: tuple[DateRole, ...] = (DEFAULT_DATE_ROLES.get(type(fact), ""), "")
        return [_compute_old_key(note, row_texts.get(line, ""), role) for role in dict.fromkeys(roles)]

    return list(map(list_keys, facts))


def _compute_old_key(note: Note, text: str, default_role: DateRole) -> str:
    """Return the format 1 key of `text`, which still has its markers."""
    matches = []
    for match in note.find_dates(text, default_role):
        start = match.start + match.cue_length
        cue = _FORMER_CUE.search(text, max(0, start - MAX_CUE_LENGTH), start)
        has_due_cue = cue and cue[0].lower().startswith(("due", "deadline"))
        if has_due_cue or not _DOTTED_DATE_WITHOUT_FULL_YEAR.fullmatch(text, start, match.end):
            matches.append(dataclasses.replace(match, start=cue.start() if cue else start))
    return compute_key("loop", *tokenize_text(remove_dates(text, matches)))
