"""Checks weekdays, months and relative days."""

import re
from datetime import date, timedelta

from morning.core.dates import DEADLINE_CUES, MONTH_PATTERN, WEEKDAY_PATTERN
from morning.core.text import parse_word_list

_CALENDAR_WORD = re.compile(rf"\b(?:{MONTH_PATTERN}|{WEEKDAY_PATTERN}|tomorrow|tonight|overdue)\b", re.IGNORECASE)
_AMBIGUOUS_WORDS = parse_word_list("may sat sun mar march")  # Ordinary words when in lower case.
_OVERDUE_SYNONYM = re.compile(r"\bpast due\b|\b(?:days?|is|are|already) late\b", re.IGNORECASE)
# "Today" alone is when to act, and claims nothing.
_DUE_TODAY = re.compile(rf"\b(?:{DEADLINE_CUES}|closes|ends)(?: is)?(?: by)? today\b", re.IGNORECASE)
_DUE_PERIOD = re.compile(r"\bdue (next (?:week|month))\b", re.IGNORECASE)
_YESTERDAY = re.compile(r"\b(?:yesterday|last night)\b", re.IGNORECASE)
_DAYS_IN_WEEK = 7


def are_dates_supported(text: str, evidence: str, today: date | None) -> bool:
    """Return whether `evidence` has each day that `text` names. "Yesterday" is checked only if `today` is given."""
    lower_evidence = evidence.lower()
    if _DUE_TODAY.search(text) and "today" not in lower_evidence:
        return False
    if today and _YESTERDAY.search(text) and not _mentions_yesterday(lower_evidence, today):
        return False
    if any(not _allows_period(period.lower(), lower_evidence) for period in _DUE_PERIOD.findall(text)):
        return False
    words = [word for word in _find_calendar_words(text) if word not in _AMBIGUOUS_WORDS]
    return {word[:3].lower() for word in words} <= {word[:3] for word in _find_calendar_words(lower_evidence)}


def _find_calendar_words(text: str) -> list[str]:
    return _CALENDAR_WORD.findall(_OVERDUE_SYNONYM.sub("overdue", text))


def _mentions_yesterday(lower_evidence: str, today: date) -> bool:
    day = today - timedelta(days=1)
    pattern = rf"\b(?:yesterday|(?:open|waiting|overdue by) 1 day|{day:%b} {day.day})\b"
    return bool(re.search(pattern, lower_evidence, re.IGNORECASE))


def _allows_period(period: str, lower_evidence: str) -> bool:
    days_left = map(int, re.findall(r"\bin (\d{1,4}) days", lower_evidence))
    is_next_week = period == "next week" and any(_DAYS_IN_WEEK <= days < 2 * _DAYS_IN_WEEK for days in days_left)
    return is_next_week or period in lower_evidence
