"""Builders for the product's records."""

from datetime import date, datetime, time
from typing import get_args

from morning.briefing.context import BriefingContext
from morning.briefing.mode import BriefingMode
from morning.core.config import Config
from morning.core.facts import BaseEvent, Meeting, OpenItemFact, UnpushedBranch
from morning.core.source_records import SourceRequest
from morning.core.text import compute_key
from morning.core.time import compute_next_window
from morning.items.merging import OpenItem
from morning.sources.notes.note import Note
from morning.system.files import read_text
from support.user import NOW, YESTERDAY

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


def parse_timestamp(text):
    return datetime.fromisoformat(text).timestamp() if text else 0


def build_fact(fact_type, text="Pay rent", **fields):
    """Build a fact that the user wrote, with a key that depends on `text`. An event is from yesterday."""
    defaults = {"key": compute_key(text), "text": text, "is_untrusted": False}
    if issubclass(fact_type, BaseEvent):
        defaults["occurred_at"] = parse_timestamp(YESTERDAY)
    return fact_type(**defaults | fields)


def build_item(fact, **fields):
    """Build the open item of `fact`, which is unchanged since 2027-01-01."""
    return OpenItem(fact, **{"opened_on": date(2027, 1, 1), "last_changed_on": date(2027, 1, 1)} | fields)


def build_context(**fields):
    """Build the context of a daily briefing at `NOW`."""
    now = datetime.fromisoformat(NOW).astimezone()
    defaults = {"config": Config(), "now": now, "mode": BriefingMode(), "source_names": [], "shown_dates": {}}
    return BriefingContext(**defaults | fields)


def build_meeting(title, start, end, **fields):
    """Build a meeting from two local times, such as "09:30" on the day of `NOW`, or "2027-01-04T09:30"."""
    starts_at, ends_at = (
        datetime.fromisoformat(text if "T" in text else f"{NOW[:10]}T{text}").astimezone() for text in (start, end)
    )
    return build_fact(Meeting, title, starts_at=starts_at, ends_at=ends_at, **fields)
