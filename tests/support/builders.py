"""Builders for the product's records."""

from datetime import datetime, time
from typing import get_args

from morning.core.config import Config
from morning.core.facts import OpenItemFact, UnpushedBranch
from morning.core.source_records import SourceRequest
from morning.core.time import compute_next_window
from morning.sources.notes.note import Note
from morning.system.files import read_text

OPEN_ITEM_TYPES = {item_type.__struct_config__.tag: item_type for item_type in get_args(OpenItemFact)}


def build_open_item_fact(kind, *, commit_count=0, **fields):
    """Build the open item fact tagged `kind`. `commit_count` applies only to a branch."""
    if OPEN_ITEM_TYPES[kind] is UnpushedBranch:
        fields |= {"branch": "fix", "commit_count": commit_count}
    return OPEN_ITEM_TYPES[kind](is_untrusted=False, **fields)


def build_request(today, config=None):
    """Build the request of a source's first run, at 07:00 on `today`."""
    now = datetime.combine(today, time(7)).astimezone()
    window = compute_next_window(None, now)
    return SourceRequest(config=config or Config(), now=now, window=window, history_start=window.start)


def build_note(path, today, written_on=None):
    """Build the parsing context of the note at `path`."""
    return Note(path, build_request(today), read_text(path), written_on)
