"""Finds the headings and list items that say what an item belongs to, such as a client or a larger task."""

import re
from collections.abc import Iterable

from morning.core.dates import remove_dates
from morning.core.text import parse_word_list, tokenize_text
from morning.sources.notes.headings import get_configured_role
from morning.sources.notes.markers import remove_markers
from morning.sources.notes.outline import Row, strip_markup
from morning.sources.notes.parse_context import Note

# Words that give an item's status or time. An item moves between such headings and remains the same item.
_STATUS_WORDS = parse_word_list(
    """
    action active archive archived awaiting backlog blocked closed commitment commitments complete completed current
    daily date dates deadline deadlines decide decision decisions delegated do doing done dos due finished focus
    follow ideas important inbox items key later list log made maybe month next not notes now open others overdue
    parked parking pending priorities priority progress projects promises queue recently remaining right someday soon
    steps task tasks terrain today todays todo todos tomorrow top unfinished up upcoming ups urgent waiting week
    weekly weeks yesterday monday tuesday wednesday thursday friday saturday sunday
    """
)
_FILLER_WORDS = parse_word_list("and by for from in my of on or the this to")
_MAX_QUALIFIER_WORDS = 2  # "Waiting on Acme Corp" names a client. "Now: what I am working on" does not.


def list_parent_titles(note: Note, headings: Iterable[str], row: Row | None = None) -> tuple[str, ...]:
    """Return the names in `headings` and in the ancestors of `row`, outermost first, without dates."""
    ancestors: list[str] = []
    while row and (row := row.parent):
        ancestors.insert(0, row.text)
    for text in (texts := [*headings, *ancestors]):
        if text not in note.parent_titles_by_text:
            plain_text = "" if get_configured_role(note, text) else strip_markup(remove_markers(text))
            note.parent_titles_by_text[text] = _extract_name(remove_dates(plain_text, note.find_dates(plain_text)))
    return tuple(filter(None, (note.parent_titles_by_text[text] for text in texts)))


def _extract_name(title: str) -> str:
    """Return `title`, or only the name in it if it is a status, as in "Waiting on Acme"."""
    words = [word for word in title.split() if tokenize_text(word)]
    name_words = [word for word in words if not set(tokenize_text(word)) <= _STATUS_WORDS | _FILLER_WORDS]
    if name_words and not (_is_status(words[0]) or _is_status(words[-1])):
        return " ".join(words).strip(":,")
    name = re.sub(r"\([^()]*\)", "", " ".join(name_words))  # A remark, as in "Today (at most 3)".
    return name.strip(" :,") if len(name.split()) <= _MAX_QUALIFIER_WORDS or not _is_status(words[0]) else ""


def _is_status(word: str) -> bool:
    return set(tokenize_text(word)) <= _STATUS_WORDS | {"this", "in", "to"}
