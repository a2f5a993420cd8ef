"""Finds outdated memory entries by rule, with no model call. A doubtful entry is not reported."""

import os
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from morning.core.config import DateOrder
from morning.core.dates import DEADLINE_CUES, find_dates
from morning.core.facts import StaleMemoryEntry
from morning.core.locations import FileLocation
from morning.core.project import Project
from morning.core.text import compute_key, erase_matches
from morning.core.time import get_local_date
from morning.memory.discovery import INDEX_NAME, MAX_INDEX_CHARACTERS, MAX_INDEX_LINES, ProjectMemory
from morning.memory.guards import MAX_LINE_LENGTH
from morning.memory.lines import count_characters, list_link_targets, split_lines
from morning.privacy.sanitization import sanitize_prose

# Comments, code and struck-out text hold examples and history.
_IGNORED_TEXT = re.compile(r"(?ms)<!--.*?(?:-->|\Z)|^[ \t]*```.*?(?:^[ \t]*```|\Z)|`[^`\n]*`|~~[^~\n]*~~")
_FINISHED_TASK = re.compile(r"^[-*+] \[[xX]\] |(?i:status:|[—–])[ *]*(?i:done|completed?|finished|shipped)[*. ]*$")
# Directly before a date. "By" and "before" alone also date past events, as in "rows written before 2026-03-01".
_DEADLINE_CUE = re.compile(
    rf"""(?ix)\b(?:{DEADLINE_CUES}|target(?:\ date)?|(?:scheduled|planned)\ for|launches|ships
      | (?:freeze|frozen|paused|blocked|on\ hold|valid)\ (?:until|through|ends)
      | (?:must|needs?\ to|ha(?:s|ve)\ to|will|todo|review|revisit|renew|submit|ship|finish)\b[^.;,—]{{0,60}}?\bby
    )(?:[\s:*(]{{1,4}}(?:is|on|by|date))?[\s:*(]{{1,5}}(?:(?:mon|tue|wed|thu|fri|sat|sun)\w*,?\ )?(?P<date>\w)"""
)
_PAST_OR_SETTLED = re.compile(
    r"(?i)\[x\]|✅|\be\.g\.|\b(?:was|were|had|did|originally|previously|example|met|missed|passed|expired|extended"
    r"|moved|postponed|cancell?ed|superseded|(?<!until )(?<!\bbe )(?:done|completed?|finished|shipped|resolved"
    r"|submitted|sent|paid|filed|renewed|delivered|closed|lifted|fixed|merged))\b"
)
_INDEX_WARNING_RATIO = 0.9  # Of either index limit.
_MAX_EXCERPT_LENGTH = 70


def find_stale_entries(memory: ProjectMemory, today: date, date_order: DateOrder | None) -> Iterator[StaleMemoryEntry]:
    """Yield a fact for each outdated line in `memory`, and one if its index is near the size limit."""

    def build_entry(path: Path, line_number: int, identity: str, text: str) -> StaleMemoryEntry:
        return StaleMemoryEntry(
            key=compute_key("stale", path, identity),
            text=text,
            is_untrusted=False,
            project=Project(memory.project_directory.name, str(memory.project_directory)),
            location=FileLocation(str(path), line_number),
        )

    for path, data in memory.files.items():
        lines, written_on = split_lines(data), min(today, get_local_date(path.stat().st_mtime))
        if path.name == INDEX_NAME and (warning := _check_index_size(len(lines), count_characters(data))):
            yield build_entry(path, len(lines), "size", warning)
        prose = erase_matches(_IGNORED_TEXT, "\n".join(lines))
        for line_number, (line, text) in enumerate(zip(lines, prose.split("\n"), strict=False), start=1):
            reason = _check_index_entry(text[:MAX_LINE_LENGTH], memory) if path.name == INDEX_NAME else ""
            if not reason and path not in memory.preference_paths:
                reason = _check_deadline(text[:MAX_LINE_LENGTH], today, written_on, date_order)
            if reason:
                excerpt = sanitize_prose(line, _MAX_EXCERPT_LENGTH).lstrip("-* ")
                yield build_entry(path, line_number, line, f"{reason}: {excerpt}")


def _check_index_size(line_count: int, character_count: int) -> str:
    if max(line_count / MAX_INDEX_LINES, character_count / MAX_INDEX_CHARACTERS) < _INDEX_WARNING_RATIO:
        return ""
    size = f"{line_count} of {MAX_INDEX_LINES} lines and {character_count:,} of {MAX_INDEX_CHARACTERS:,} characters"
    return f"is near or past the limit of what Claude Code loads: {size}"


def _check_index_entry(line: str, memory: ProjectMemory) -> str:
    """Return why `line` does not belong in the index of `memory`, or ""."""
    for target in map(os.path.expanduser, list_link_targets(line)):
        paths = (directory / target for directory in (memory.directory, memory.project_directory))
        # A link that leaves the memory directory may be relative to anything.
        if target.endswith(".md") and not target.startswith(("..", "/")) and not any(map(os.path.exists, paths)):
            return "links to a missing file"
    return "is finished work" if _FINISHED_TASK.search(line) else ""


def _check_deadline(line: str, today: date, written_on: date, date_order: DateOrder | None) -> str:
    """Return a reason if `line` has a deadline before `today`, no later date and no sign that it was settled."""
    cue_ends = [cue.start("date") for cue in _DEADLINE_CUE.finditer(line)]
    if not cue_ends or _PAST_OR_SETTLED.search(line):
        return ""
    matches = find_dates(line, written_on, date_order=date_order)
    has_deadline = any(match.start <= index < match.end for match in matches for index in cue_ends)
    has_passed = all(match.date and match.date < today for match in matches)
    return "has a date that has passed" if has_deadline and has_passed else ""
