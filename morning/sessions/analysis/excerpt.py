"""Selects the part of a session's dialogue that is sent for analysis, within a byte limit."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from morning.core.session_digest import SessionDigest, Turn
from morning.core.text import collapse_whitespace, remove_markup, split_sentences, truncate_text
from morning.core.time import get_local_date
from morning.model.budget import ByteBudget, encode_prompt_data

type Speaker = Literal["user", "assistant", "state"]

MAX_EXCERPT_BYTES = 8000
_GAP = " […] "
_ENTRY_OVERHEAD_BYTES = 32  # The speaker, the date and JSON punctuation.
_MAX_SENTENCE_LENGTH = 320
_LAST_PROMPT_BYTES = 700
_LAST_ANSWER_BYTES = 1800
_STATE_BYTES = 1500
_CUE_BYTES = 2600
_PROMPT_START_BYTES = 240
_MAX_LIST_SENTENCES = 5
_MAX_NAMED = 5
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LIST_LINE = re.compile(r"^\s*(?:[-*•|]|\d{1,2}[.)])\s")
# Words with which people and assistants mark something as promised, postponed, unverified, blocked or merged.
_CUE = re.compile(
    r"""\b(?:remind|promis\w+|told|owe|tomorrow|tonight|next\ week|(?:mon|tues|wednes|thurs|fri)day|deadline
      |defer\w*|postpon\w+|later|eventually|future|for\ now|follow[- ]?ups?|separate(?:ly)?|backlog
      |still|yet|remain\w*|left|outstanding|pending|unresolved|todo|to-do|next\ steps?
      |out\ of\ scope|skip\w*|merged|missing|haven['’]t|untested
      |wait\w*|blocked|once\ (?:you|it|that|the)|you(?:['’]ll|\ will|\ may)?\ (?:need|want|should)|manually
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ENDING_DESCRIPTIONS = frozendict(
    unfinished="The turn stopped with no closing message.",
    interrupted="The user interrupted this turn.",
    error="The turn failed with an API error:",
    question="The assistant asked, and has no answer:",
    plan="A plan awaits approval:",
)


@dataclass
class Entry:
    """One message, or one statement about a turn that code derived."""

    speaker: Speaker
    turn: Turn
    timestamp: float
    sentences: list[str]
    is_cue: list[bool]
    selected_indexes: set[int] = field(default_factory=set)

    @property
    def text(self) -> str:
        """The selected sentences, with a mark for each omission."""
        runs = groupby(range(len(self.sentences)), key=self.selected_indexes.__contains__)
        parts = (" ".join(self.sentences[index] for index in run) if is_selected else _GAP for is_selected, run in runs)
        return "".join(parts).strip()


def _select_sentences(
    candidates: Iterable[tuple[Entry, int]], budget: ByteBudget, max_bytes: int = MAX_EXCERPT_BYTES
) -> None:
    """Select each of `candidates` that fits, using at most `max_bytes` of `budget`."""
    with budget.limit_to(max_bytes):
        for entry, index in candidates:
            if budget.remaining_bytes < _ENTRY_OVERHEAD_BYTES:
                return
            if index not in entry.selected_indexes:
                size = len(encode_prompt_data(entry.sentences[index]).encode())
                size += 0 if index - 1 in entry.selected_indexes else len(_GAP.encode())
                size += 0 if entry.selected_indexes else _ENTRY_OVERHEAD_BYTES
                if budget.try_reserve(size):
                    entry.selected_indexes.add(index)


def select_excerpt(digest: SessionDigest, since: float, max_bytes: int) -> list[Entry]:
    """Return the entries for the turns of `digest` that ended after `since`, oldest first."""
    entries = [entry for entry in _list_entries(digest, since) if entry.sentences]
    prompts, answers, states = (
        [entry for entry in reversed(entries) if entry.speaker == speaker] for speaker in ("user", "assistant", "state")
    )
    budget = ByteBudget(max_bytes)
    _select_sentences(_list_sentences(prompts[:1]), budget, _LAST_PROMPT_BYTES)
    _select_sentences(_list_from_both_ends(answers[:1]), budget, _LAST_ANSWER_BYTES)
    _select_sentences(_list_sentences(states), budget, _STATE_BYTES)
    cues = ((entry, index) for entry, index in _list_sentences([*prompts, *answers]) if entry.is_cue[index])
    _select_sentences(cues, budget, _CUE_BYTES)
    # Without the start of each later message, an item that was settled there would look open.
    for entry in reversed(entries):
        start = _list_sentences([entry]) if entry.speaker == "user" else [(entry, 0)]
        _select_sentences(start, budget, _PROMPT_START_BYTES)
    # Sizes so far were upper bounds, so the exact size leaves room for a second pass.
    for _ in range(2):
        _select_sentences(_list_from_both_ends([*answers, *prompts]), budget)
        lines = format_excerpt([entry for entry in entries if entry.selected_indexes])
        budget.used_bytes = len(encode_prompt_data(lines).encode())
    return [entry for entry in entries if entry.selected_indexes]


def format_excerpt(entries: list[Entry]) -> list[str]:
    """Return one string for each of `entries`. The first entry of each day has the date."""
    lines = []
    for day, day_entries in groupby(entries, key=lambda entry: get_local_date(entry.timestamp)):
        for index, entry in enumerate(day_entries):
            lines.append(f"{entry.speaker}{'' if index else f' ({day:%a %Y-%m-%d})'}: {entry.text}")
    return lines


def _list_sentences(entries: list[Entry]) -> Iterator[tuple[Entry, int]]:
    return ((entry, index) for entry in entries for index in range(len(entry.sentences)))


def _list_from_both_ends(entries: list[Entry]) -> Iterator[tuple[Entry, int]]:
    """Yield each entry's cues, then its other sentences from the outside in: a message ends with what is left."""
    for entry in entries:
        count = len(entry.sentences)
        order = sorted(range(count), key=lambda index: (not entry.is_cue[index], min(2 * index, count - index)))
        yield from ((entry, index) for index in dict.fromkeys([0, count - 1, *order]))


def _list_entries(digest: SessionDigest, since: float) -> Iterator[Entry]:
    turns = [turn for turn in digest.turns if turn.ended_at > since]
    for turn in turns:
        for prompt in turn.prompts:
            yield _build_entry("user", turn, prompt.timestamp, prompt.text)
        yield _build_entry("assistant", turn, turn.ended_at, turn.answer)
        yield _build_entry("state", turn, turn.ended_at, "\n".join(_describe_turn(digest, turn)))
        if turn.started_at <= digest.compacted_at <= turn.ended_at and digest.pending_tasks:
            yield _build_entry("state", turn, digest.compacted_at, f"Pending at this point:\n{digest.pending_tasks}")
    if turns:
        yield _build_entry("state", turns[-1], turns[-1].ended_at, "\n".join(_describe_end(digest, turns)))


def _describe_turn(digest: SessionDigest, turn: Turn) -> Iterator[str]:
    yield from (f"The user chose: {answer}" for answer in turn.answered_questions)
    yield from (f"Committed “{subject}”." for subject in turn.commit_subjects[-_MAX_NAMED:])
    if turn.has_pushed:
        yield "Pushed."
    if turn.ending == "unfinished" and turn is digest.turns[-1] and turn.edited_files and not turn.commit_subjects:
        yield f"This turn changed {', '.join(map(os.path.basename, turn.edited_files[-_MAX_NAMED:]))}."
    if turn.ending != "completed" and (turn.ending != "unfinished" or turn is digest.turns[-1]):
        yield f"{_ENDING_DESCRIPTIONS[turn.ending]} {turn.ending_detail}"


def _describe_end(digest: SessionDigest, turns: list[Turn]) -> Iterator[str]:
    if run := next((turn.test_runs[-1] for turn in reversed(turns) if turn.test_runs), None):
        yield f"The last test run {'passed' if run.has_passed else 'failed'}. {', '.join(run.failed_tests)}"
    links = (link for link in digest.pull_requests if link.timestamp >= turns[0].started_at)
    yield from (f"Worked on PR #{link.number}, on {link.branch}." for link in links)
    yield from (f"Open task: {task.text}" for task in digest.current_tasks if task.status in ("pending", "in_progress"))
    if digest.recap:
        yield f"Recap: {digest.recap}"
    if names := list(dict.fromkeys(os.path.basename(path) for turn in turns for path in turn.edited_files)):
        yield f"Edited {', '.join(names[-_MAX_NAMED:])}."


def _build_entry(speaker: Speaker, turn: Turn, timestamp: float, text: str) -> Entry:
    entry, list_sentences_left = Entry(speaker, turn, timestamp, [], []), 0
    for line in _CODE_BLOCK.sub("\n", text).splitlines():
        if not any(character.isalnum() for character in line):
            continue
        # A list under "Still open:" is a cue too, although its items have no cue word.
        is_listed = bool(_LIST_LINE.match(line))
        list_sentences_left = list_sentences_left - 1 if is_listed else 0
        sentences = split_sentences(collapse_whitespace(remove_markup(_LIST_LINE.sub("- ", line))))
        for index, sentence in enumerate(sentences):
            entry.sentences.append(truncate_text(sentence, _MAX_SENTENCE_LENGTH))
            entry.is_cue.append(bool(_CUE.search(sentence)) or (list_sentences_left > 0 and not index))
        if not is_listed and entry.is_cue[-1]:
            list_sentences_left = _MAX_LIST_SENTENCES + 1
    return entry
