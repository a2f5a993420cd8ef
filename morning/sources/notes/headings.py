"""Gives headings their roles, from the built-in names and `notes.headings`."""

import re
from collections.abc import Sequence
from functools import cache

from msgspec import structs

from morning.core.config import HeadingsConfig
from morning.core.dates import MONTH_PATTERN, WEEKDAY_PATTERN
from morning.core.text import normalize_words
from morning.sources.notes.outline import classify_headings
from morning.sources.notes.parse_context import Note

type HeadingRoles = Sequence[tuple[str, str]]  # Each pattern with its role.

# A heading can be any topic, and "Complete the migration", "Closed beta" or "Done when" must close nothing.
_DONE_HEADING = re.compile(
    r"(?:recently )?(?:done|completed?|archived?|finished|closed|cancell?ed)"
    r"(?: (?:tasks?|items?|cards?|to ?dos?|work|projects|decisions|today|yesterday|this|last|week|month|year|sprint"
    rf"|in|on|of|and|archived?|done|q?[\d.]+|{MONTH_PATTERN}|{WEEKDAY_PATTERN}))*"
)
# In a note that is only a task list, any words may follow these, as in "Completed for Acme".
_TASK_LIST_DONE_HEADING = (r"(recently )?(done(?! when)|completed|archived)\b", "done")
TASK_HEADING_ROLES = (
    _TASK_LIST_DONE_HEADING,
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


def classify_section(note: Note, headings: list[str], roles: HeadingRoles = TASK_HEADING_ROLES) -> tuple[str, str]:
    """Return the role of the innermost of `headings` that has one, and that heading. Both are empty if none has."""
    for heading in reversed(headings):
        if role := get_configured_role(note, heading) or classify_headings([heading], roles)[0]:
            return role, heading
    return "", ""


def is_under_done_heading(note: Note, headings: Sequence[str]) -> bool:
    """Return whether one of `headings` closes every item below it."""
    return any(
        role == "done"
        if (role := get_configured_role(note, heading))
        else _DONE_HEADING.fullmatch(_normalize_name(heading))
        for heading in headings
    )


def is_archived_in_task_list(note: Note, headings: Sequence[str]) -> bool:
    """Return whether one of `headings` closes its items in a note that is only a task list, as Terrain is."""
    return is_under_done_heading(note, headings) or any(
        classify_section(note, [heading], [_TASK_LIST_DONE_HEADING])[0] == "done" for heading in headings
    )


def get_configured_role(note: Note, heading: str) -> str:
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
