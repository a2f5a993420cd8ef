"""Decides whether an edit may be applied automatically. A guard failure is a clause that gives the reason, or ""."""

import os
import re
from collections import defaultdict
from pathlib import Path

from msgspec import Struct

from morning.core.errors import MorningError
from morning.core.source_records import MemoryEdit
from morning.core.text import compute_overlap, remove_control_characters
from morning.memory.discovery import INDEX_NAME, MAX_INDEX_CHARACTERS, MAX_INDEX_LINES, ProjectMemory
from morning.memory.lines import compute_hash, count_characters, get_front_matter, replace_line, split_lines
from morning.memory.wording import NEGATION_TERM, extract_terms, is_rule_edit
from morning.privacy.redaction import REDACTED, redact_secrets

MAX_LINE_LENGTH = 2000
SESSION_ID_LENGTH = 8  # The prefix of a session id that the model receives and cites.

_MIN_SUPPORTING_SESSIONS = 2
# Bounds on a file's line count after a run's edits, relative to the count before them.
_MIN_LINE_RATIO = 0.5
_MAX_LINE_RATIO = 2

_PLACEHOLDER = re.compile(
    r"""(?ix)
      [\[(<{][^\])>}]{0,40}\b(?:unchanged|omitted|truncated|snip(?:ped)?|placeholder|as\ (?:before|above)|same\ as
          |existing\ \w+|rest\ of|remaining|no\ changes?|insert\ \w+|goes\ here)\b[^\])>}]{0,40}[\])>}](?!\()
    | [\[(<]\ ?(?:\.\.\.|…)\ ?[\])>]
    | \b(?:rest|remainder|everything\ else)\b.{0,30}\b(?:unchanged|the\ same|omitted|as\ is)\b
    | ^[\W_]*(?:unchanged|same(?:\ as\ before)?|todo|tbd|n/a|etc|(?:keep\ )?existing\ \w+)?[\W_]*$
    | ^\W*(?:\.\.\.|…)
    """
)
_URL = re.compile(
    r"(?i)(?:\b[a-z][a-z0-9+.-]{0,15}://|\]\(//|\bwww\.|\bmailto:)[^\s<>\"'`)\]]+"
    r"|(?<![\w./-])(?:[a-z0-9-]+\.)+(?:(?:com|org|net|io|dev|ai|co|app|xyz)\b|[a-z]{2,}(?=/))[^\s<>\"'`)\]]*"
)

_MIN_REWORDING_SIMILARITY = 0.6  # The Jaccard index of two new lines' terms.
_MIN_RESEMBLANCE = 0.5  # The share of either new line's terms that the other has.


class Proposal(Struct, frozen=True):
    """An edit as the model returns it."""

    file: str
    old: str
    new: str
    auto: bool
    reason: str
    sessions: list[str]


def check_proposal(proposal: Proposal, memory: ProjectMemory, data: bytes) -> str:
    """Return the first guard failure of `proposal`, given the prompts in `memory` and the file `data` as sent."""
    old_line, new_line, file_lines = proposal.old, proposal.new, split_lines(data)
    known_urls = _extract_urls(" ".join([old_line, *(prompt.text for prompt in memory.prompts)]))
    is_multiline = len(new_line.splitlines()) > 1 or "\n" in new_line
    changes_front_matter = old_line in get_front_matter(file_lines) and not old_line.startswith("description:")
    session_count = _count_supporting_sessions(proposal, memory)
    is_rule = is_rule_edit(old_line, new_line, Path(proposal.file), data, memory.preference_paths)
    guards = (
        (not new_line.strip(), "it would leave the line blank"),
        (_PLACEHOLDER.search(new_line), "the new line looks like a placeholder"),
        (redact_secrets(new_line) != new_line or REDACTED in new_line, "the new line contains a secret"),
        (is_multiline or remove_control_characters(new_line) != new_line, "it is not one plain line"),
        (_extract_urls(new_line) - known_urls, "it adds a URL that you did not type"),
        (old_line and file_lines.count(old_line) != 1, "the line to change is not in the file exactly once"),
        (changes_front_matter, "it changes the front matter"),
        (is_rule, "it concerns a rule or preference"),
        (not proposal.auto, "the model asked for review"),
        (session_count < _MIN_SUPPORTING_SESSIONS, "fewer than two sessions of this project support it"),
    )
    return next((reason for has_failed, reason in guards if has_failed), "")


def check_file_edits(edits: list[MemoryEdit], file_name: str, data: bytes) -> str:
    """Return the first guard failure of applying all of `edits` to `data`, the current content of `file_name`."""
    if any(edit.hash_before != compute_hash(data) for edit in edits):
        return "the file changed after it was read"
    new_data = data
    try:
        for edit in edits:
            new_data = replace_line(new_data, edit.old_line, edit.new_line)
    except MorningError:
        return "two edits change the same line"
    old_count, new_count = len(split_lines(data)), len(split_lines(new_data))
    if not old_count * _MIN_LINE_RATIO <= new_count <= old_count * _MAX_LINE_RATIO:
        bounds = f"{_MIN_LINE_RATIO:.0%} to {_MAX_LINE_RATIO:.0%}"
        return f"the file would go from {old_count} to {new_count} lines, outside {bounds}"
    exceeds_lines = new_count > max(MAX_INDEX_LINES, old_count)
    exceeds_characters = count_characters(new_data) > max(MAX_INDEX_CHARACTERS, count_characters(data))
    if file_name == INDEX_NAME and (exceeds_lines or exceeds_characters):
        return "the index would be longer than Claude Code loads"
    return ""


def get_cited_session_ids(proposal: Proposal) -> set[str]:
    return {session_id[:SESSION_ID_LENGTH] for session_id in proposal.sessions}


def _count_supporting_sessions(proposal: Proposal, memory: ProjectMemory) -> int:
    """Return the largest number of sessions that `proposal` cites from any one project in `memory`."""
    cited_ids, ids_by_project = get_cited_session_ids(proposal), defaultdict(set)
    for prompt in memory.prompts:
        if (session_id := prompt.session_id[:SESSION_ID_LENGTH]) in cited_ids:
            ids_by_project[prompt.main_checkout].add(session_id)
    return max(map(len, ids_by_project.values()), default=0)


def _extract_urls(text: str) -> set[str]:
    return {url.rstrip(".,;:!?/") for url in _URL.findall(text)}


def is_rewording(edit: MemoryEdit, refused: MemoryEdit) -> bool:
    """Return whether `edit` adds what `refused` did, in any file of the same memory directory."""
    terms, refused_terms = extract_terms(edit.new_line), extract_terms(refused.new_line)
    added_terms = refused_terms - extract_terms(refused.old_line)
    if not _is_same_directory(edit, refused) or not added_terms or NEGATION_TERM in terms ^ refused_terms:
        return False
    similarity = compute_overlap(terms | refused_terms, terms & refused_terms)
    return added_terms <= terms and similarity >= _MIN_REWORDING_SIMILARITY


def check_resemblance(edit: MemoryEdit, refused: MemoryEdit) -> str:
    """Return a guard failure if `edit` may be `refused` in other words, or ""."""
    if edit.old_line and (edit.path, edit.old_line) == (refused.path, refused.old_line):
        return "you rejected another edit to this line"
    terms, refused_terms = extract_terms(edit.new_line), extract_terms(refused.new_line)
    resemblance = max(compute_overlap(terms, refused_terms), compute_overlap(refused_terms, terms))
    shares_added_term = (terms & refused_terms) - extract_terms(refused.old_line)
    if resemblance >= _MIN_RESEMBLANCE and shares_added_term and _is_same_directory(edit, refused):
        return "you rejected a similar edit"
    return ""


def _is_same_directory(edit: MemoryEdit, other: MemoryEdit) -> bool:
    return os.path.dirname(edit.path) == os.path.dirname(other.path)
