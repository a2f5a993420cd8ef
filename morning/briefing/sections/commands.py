"""One section for each of the user's commands, or any other source of `OutputLine` facts."""

import re
from collections import defaultdict
from datetime import date

from morning.briefing.context import BriefingContext
from morning.briefing.render.document import DisplayPriority, Item, Section, shorten_text
from morning.core.facts import OutputLine
from morning.core.text import count_shared_keywords
lazy from morning.core.dates import find_dates

_MAX_LINES = 5

_URGENT_WORD_SCORE = 4
_DUE_SOON_SCORE = 3
_OPEN_WORK_SCORE = 2
_DEFERRED_WORD_SCORE = -1
_DUE_SOON_DAYS = 2
_MIN_SHARED_KEYWORDS = 2
_MAX_COMPARED_ITEMS = 200
_URGENT_WORD = re.compile(
    r"""(?<!\bnon-)(?<!\bnon\ )(?<!\bnot\ )\b(?:urgent|asap|critical|block(?:s|ers?|ing|ed)|hotfix|outage|incident
      | security|overdue|fail(?:s|ed|ing|ure)|broken|regression|p[01]|sev[ -]?[012]|high[ -]priority)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_DEFERRED_WORD = re.compile(r"\b(?:draft|wip|chore|typo|bump|low[ -]priority)\b", re.IGNORECASE)


def build_command_sections(context: BriefingContext, cited_keys: set[str]) -> list[Section]:
    """Return the sections. One that exceeds `_MAX_LINES` is ranked, and no line in `cited_keys` is cut."""
    lines_by_title = defaultdict[str, list[OutputLine]](list)
    for line in context.get_snapshots(OutputLine):
        lines_by_title[shorten_text(line.section_title, 40)].append(line)
    sections = []
    for title, lines in lines_by_title.items():
        if len(lines) > _MAX_LINES:
            lines = sorted(rank_output_lines(context, lines), key=lambda line: line.key not in cited_keys)
        items = [_build_line_item(line, is_cited=line.key in cited_keys) for line in lines]
        sections.append(
            Section(title, items, max(_MAX_LINES, len(cited_keys & {line.key for line in lines})), noun="line")
        )
    return sections


def _build_line_item(line: OutputLine, *, is_cited: bool) -> Item:
    priority = DisplayPriority.REQUIRED if is_cited else DisplayPriority.NORMAL
    return Item((shorten_text(line.text, 300),), priority, [line])


def rank_output_lines(context: BriefingContext, lines: list[OutputLine]) -> list[OutputLine]:
    """Return `lines` with the most urgent first. Equal ones keep their order."""
    if not lines:
        return []
    item_texts = [item.fact.text for item in context.open_items[:_MAX_COMPARED_ITEMS]]

    def compute_score(line: OutputLine) -> int:
        is_open_work = any(count_shared_keywords(line.text, text) >= _MIN_SHARED_KEYWORDS for text in item_texts)
        return (
            _URGENT_WORD_SCORE * bool(_URGENT_WORD.search(line.text))
            + _DUE_SOON_SCORE * _is_due_soon(context, line.text)
            + _OPEN_WORK_SCORE * is_open_work
            + _DEFERRED_WORD_SCORE * bool(_DEFERRED_WORD.search(line.text))
        )

    return sorted(lines, key=compute_score, reverse=True)


def _is_due_soon(context: BriefingContext, text: str) -> bool:
    def is_near(day: date, role: str) -> bool:
        days_left = (day - context.today).days
        # A past date with no cue word is usually when the entry was created.
        return days_left <= _DUE_SOON_DAYS and (role in ("due", "scheduled") or (not role and days_left >= 0))

    matches = find_dates(text, context.today, date_order=context.config.notes.date_order, written_on=context.today)
    return any(match.date and is_near(match.date, match.role) for match in matches)
