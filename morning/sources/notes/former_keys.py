"""Computes the key that state format 1 has for a line, so that its loop keeps its id and override."""

import re
from dataclasses import replace

from morning.core.dates import MAX_CUE_LENGTH, DateRole, remove_dates
from morning.core.text import compute_key, tokenize_text
from morning.sources.notes.note import Note

# Only these cue words were removed with their date. Markers and tags stayed in the text.
_FORMER_CUE = re.compile(
    r"(?i)(?<![^\W_])(?:due|by|deadline|before|until|till|revisit|review|expires?|ends?|expected|follow[ -]up|scheduled"
    r"|sent|asked|added|since|created|requested|submitted|emailed|started|opened|from|done|updated)"
    r"(?:[\s:=*(\[-]{1,4}(?:on|by|date|the))?[\s:=*(\[-]{0,5}$"
)
_DOTTED_DATE_WITHOUT_FULL_YEAR = re.compile(r"(?:\w+\.?,? )?\d\d?\.\d\d?\.(?:\d\d)?")


def compute_former_key(note: Note, text: str, default_role: DateRole) -> str:
    """Return the format 1 key of `text`, which still has its markers."""
    matches = []
    for match in note.find_dates(text, default_role):
        start = match.start + match.cue_length
        cue = _FORMER_CUE.search(text, max(0, start - MAX_CUE_LENGTH), start)
        has_due_cue = cue and cue[0].lower().startswith(("due", "deadline"))
        if has_due_cue or not _DOTTED_DATE_WITHOUT_FULL_YEAR.fullmatch(text, start, match.end):
            matches.append(replace(match, start=cue.start() if cue else start))
    return compute_key("loop", *tokenize_text(remove_dates(text, matches)))
