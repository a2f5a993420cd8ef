"""Remembers which included notes need no parsing. It holds no text: their items are stored as open items."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from morning.core.dates import MAX_OVERDUE, YEAR_PATTERN
from morning.core.source_records import SourceRequest, get_path_version
from morning.core.text import compute_key
from morning.privacy.exclusion import compute_exclusion_key
from morning.sources.notes.daily_notes import UNDATED_TASK_LIFETIME
from morning.sources.notes.note import Note
from morning.sources.notes.outline import strip_markup

CHECKED_TASK_LIFETIME = timedelta(days=21)  # After its date, unless it closes a copy elsewhere.
_FINGERPRINT_BYTES = 6
_DAY = timedelta(days=1)
_DIGIT = re.compile(r"\d")
_ISO_DATE = re.compile(rf"{YEAR_PATTERN}-\d\d-\d\d")


class CacheEntry(NamedTuple):
    expires_on: date = date.max  # The first day on which the same text may give other items.
    open_keys: tuple[str, ...] = ()
    has_unread_tasks: bool = False


class CacheState(Struct):
    context_key: str = ""  # Covers the config and the parser's code.
    saved_on: date = date.min
    groups: list[tuple[CacheEntry, bytes]] = []  # Each distinct entry, with the concatenated fingerprints that have it.


class ParseCache:
    def __init__(self, request: SourceRequest) -> None:
        config, state = request.config, request.decode_state(CacheState)
        self._today, self._item_scopes = request.now.date(), set(request.item_scopes)
        self._context_key = compute_key(
            msgspec.json.encode([config.workspace, config.notes]),
            compute_exclusion_key(config),
            _get_parser_version(),
        )
        is_valid = state.context_key == self._context_key and state.saved_on <= self._today
        self._entries = {
            bytes(fingerprint): entry
            for entry, fingerprints in (state.groups if is_valid else ())
            if self._today < entry.expires_on
            for fingerprint in batched(fingerprints, _FINGERPRINT_BYTES, strict=True)
        }

    def get_entry(self, version: str, scope: str) -> CacheEntry | None:
        return self._entries.get(_compute_fingerprint(version, has_items=scope in self._item_scopes))

    def build_state(self, entries: list[tuple[str, bool, CacheEntry]]) -> CacheState:
        """Return the state for `entries`, each with its note's version and whether that note has stored items."""
        groups = defaultdict(list)
        for version, has_items, entry in entries:
            groups[entry].append(_compute_fingerprint(version, has_items=has_items))
        return CacheState(self._context_key, self._today, [(entry, b"".join(group)) for entry, group in groups.items()])


def get_note_version(path: Path) -> str:
    status = os.stat(path)
    return f"{path}\0{status.st_ctime_ns}\0{status.st_size}"


def _compute_fingerprint(version: str, *, has_items: bool) -> bytes:
    # With `has_items`, a note whose stored items were lost is a cache miss.
    return hashlib.blake2b(os.fsencode(f"{version}\0{has_items}"), digest_size=_FINGERPRINT_BYTES).digest()


def _get_parser_version() -> int:
    """Return a number that changes with any upgrade of the code that parses notes."""
    directory = Path(__file__).parent
    return sum(
        get_path_version(str(path)) for path in (*directory.glob("*.py"), *directory.parents[1].glob("core/*.py"))
    )


def find_expiry_date(note: Note) -> date:
    """Return the first day after today on which parsing the unchanged `note` may give other items."""
    return min((day for day in _list_boundary_dates(note) if day > note.today), default=date.max)


def _list_boundary_dates(note: Note) -> Iterator[date]:
    """Yield each day on which a comparison of today with a date in `note` changes its outcome."""
    days = set()
    if note.written_on:
        days.add(note.written_on)
        yield note.written_on + UNDATED_TASK_LIFETIME + _DAY
    for line in note.text.splitlines():
        if note.written_on or _DIGIT.search(line):
            # Each ISO date is also read alone, because task syntax can hide it from the search in its line.
            for text in (strip_markup(line), *_ISO_DATE.findall(line)):
                for match in note.find_dates(text, "due"):
                    if match.date:
                        days.add(match.date)
                        if not note.written_on and str(match.date.year) not in text[match.start : match.end]:
                            yield from _list_year_changes(match.date)
    for day in days:
        yield from (day, day + _DAY, day + CHECKED_TASK_LIFETIME + _DAY)


def _list_year_changes(day: date) -> Iterator[date]:
    """Yield the days on which the year that is inferred for `day` may change. A range allows for leap years."""
    for year_length in (-366, -365, 0, 365, 366):
        anniversary = day + timedelta(days=year_length)
        yield from (anniversary - _DAY, anniversary + MAX_OVERDUE + _DAY)
