"""Gives headings their roles, and finds those that name what an item belongs to, such as a client."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from msgspec import structs

from morning.core.config import HeadingsConfig
from morning.core.dates import MONTH_PATTERN, WEEKDAY_PATTERN, remove_dates
from morning.core.text import normalize_words, parse_word_list, tokenize_text
from morning.sources.notes.markers import remove_markers
from morning.sources.notes.note import Note
from morning.sources.notes.outline import Row, strip_markup

type HeadingRoles = Sequence[tuple[str, str]]  # Each pattern with its role.

# A heading can be any topic, and "Complete the migration", "Closed beta" or "Done when" must close nothing.
_DONE_HEADING = re.compile(
    r"(?:recently )?(?:done|completed?|archived?|finished|closed|cancell?ed)"
    r"(?: (?:tasks?|items?|cards?|to ?dos?|work|projects|decisions|today|yesterday|this|last|week|month|year|sprint"
    rf"|in|on|of|and|archived?|done|q?[\d.]+|{MONTH_PATTERN}|{WEEKDAY_PATTERN}))*"
)
TASK_HEADING_ROLES = (
    (f"{_DONE_HEADING.pattern}$", "done"),
    (r"waiting|awaiting|blocked|delegated", "waiting"),
    (r"(\w+ )?decisions?\b|to decide", "decisions"),
    (r"(\w+ )?(deadlines?|due dates?)\b|due\b|key dates", "deadlines"),
    (r"(\w+ )?projects$", "projects"),
    (r"today", "today"),
    (r"(right )?now\b|this week|in progress|doing|(top )?priorit|(current )?focus", "now"),
    (r"(up )?next\b|tomorrow|to ?dos?\b|tasks\b|soon", "next"),
    (r"later|someday|inbox|backlog|ideas|parked|parking", "later"),
)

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


def classify_section(note: Note, headings: list[str], roles: HeadingRoles = TASK_HEADING_ROLES) -> tuple[str, str]:
    """Return the role of the innermost of `headings` that has one, and that heading. Both are empty if none has."""
    for heading in reversed(headings):
        name = normalize_words(heading).lstrip("0123456789 ")
        built_in_role = next((role for pattern, role in roles if re.match(pattern, name)), "")
        if role := _get_configured_role(note, heading) or built_in_role:
            return role, heading
    return "", ""


def is_under_done_heading(note: Note, headings: Sequence[str]) -> bool:
    """Return whether one of `headings` closes every item below it."""
    for heading in headings:
        role = _get_configured_role(note, heading)
        if role == "done" or (not role and _DONE_HEADING.fullmatch(_normalize_name(heading))):
            return True
    return False


def _get_configured_role(note: Note, heading: str) -> str:
    """Return the role that `notes.headings` gives `heading`, or an empty string."""
    roles_by_name = _index_roles(note.request.config.notes.headings)
    return roles_by_name.get(_normalize_name(heading), "") if roles_by_name else ""


@cache
def _index_roles(config: HeadingsConfig) -> dict[str, str]:
    return {_normalize_name(name): role for role, names in structs.asdict(config).items() for name in names}


def _normalize_name(heading: str) -> str:
    """Return the words of `heading`, without remarks in parentheses and the numbers around them."""
    words = normalize_words(re.sub(r"\([^()]*\)", " ", heading))
    return words.strip("0123456789. ") or heading.strip()  # A name may be only an emoji.


def list_parent_titles(note: Note, headings: Iterable[str], row: Row | None = None) -> tuple[str, ...]:
    """Return the names in `headings` and in the ancestors of `row`, outermost first, without dates."""
    ancestors: list[str] = []
    while row and (row := row.parent):
        ancestors.insert(0, row.text)
    for text in (texts := [*headings, *ancestors]):
        if text not in note.parent_titles_by_text:
            plain_text = "" if _get_configured_role(note, text) else strip_markup(remove_markers(text))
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
