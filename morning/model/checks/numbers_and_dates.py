"""Checks numbers with their units and labels, and weekdays, months and relative days."""

import re
from datetime import date, timedelta

from morning.core.dates import DEADLINE_CUES, MONTH_PATTERN, WEEKDAY_PATTERN
from morning.core.text import extract_keywords, parse_word_list, stem_word

_NUMBER_WORDS = """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty"""
_NUMBERS_BY_WORD = {word: str(value) for value, word in enumerate(_NUMBER_WORDS.split(), start=2)} | {
    "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "seventy": "70", "eighty": "80", "ninety": "90",
    "dozen": "12", "hundred": "100", "thousand": "1000", "million": "1000000", "billion": "1000000000",
}  # fmt: skip
_UNITS_BY_SPELLING = {
    spelling: spellings.split()[0]
    for spellings in (
        "ms millisecond milliseconds", "s sec secs second seconds", "min m mins minute minutes",
        "h hr hrs hour hours", "d day days", "week weeks", "month months", "year years", "% percent",
        "kb kib", "mb mib", "gb gib", "tb tib",
    )
    for spelling in spellings.split()
}  # fmt: skip
_DAYS_BY_UNIT = {"week": 7, "month": 30}
_NUMBER_PATTERN = r"(?<!\d)(?<!\d[.:])\d++(?:[.:]\d++)*+"  # No backtracking, so that matching is linear.
_NUMBER = re.compile(_NUMBER_PATTERN)
_QUANTITY = re.compile(rf"({_NUMBER_PATTERN})(?=[ -]?([a-z]+|%)(?: ([a-z]+))?)")
_LABELLED_NUMBER = re.compile(rf"\b([a-z]+)[ -](?:#|v)?({_NUMBER_PATTERN})")
_DAY_OF_MONTH = re.compile(rf"\b({MONTH_PATTERN})\.? (\d\d?)(?!\d)")
_SINGLE_PERIOD = re.compile(r"\b(?:one|(?<=over )a|(?<=than )a|(?<=for )a|(?<=in )a) (?=(?:day|week|month|year)\b)")
_FUTURE_DAYS = re.compile(r"\bdue in (\d+) days?|\b(\d+) days? (?:left|away|from now)")
_PAST_DAYS = re.compile(r"\b(?:overdue by|open|waiting) (\d+) day")

_CALENDAR_WORD = re.compile(rf"\b(?:{MONTH_PATTERN}|{WEEKDAY_PATTERN}|tomorrow|tonight|overdue)\b", re.IGNORECASE)
_AMBIGUOUS_WORDS = parse_word_list("may sat sun mar march")  # Ordinary words when in lower case.
_OVERDUE_SYNONYM = re.compile(r"\bpast due\b|\b(?:days?|is|are|already) late\b", re.IGNORECASE)
# "Today" alone is when to act, and claims nothing.
_DUE_TODAY = re.compile(rf"\b(?:{DEADLINE_CUES}|closes|ends)(?: is)?(?: by)? today\b", re.IGNORECASE)
_DUE_PERIOD = re.compile(r"\bdue (next (?:week|month))\b", re.IGNORECASE)
_YESTERDAY = re.compile(r"\b(?:yesterday|last night)\b", re.IGNORECASE)


def are_quantities_supported(text: str, evidence: str) -> bool:
    """Return whether `evidence` has each number in `text`, with no other unit, counted noun or label."""
    text, evidence = _normalize_numbers(text), _normalize_numbers(evidence)
    evidence += _convert_days(evidence)
    # The day of a date supports only a date.
    undated_evidence = _DAY_OF_MONTH.sub("", evidence)
    undated_text = re.sub(rf"\b\d\d?(?:st|nd|rd|th)\b|\b\d\d? {MONTH_PATTERN}\b", "", _DAY_OF_MONTH.sub("", text))
    future_days = {match[1] or match[2] for match in _FUTURE_DAYS.finditer(text)}
    return (
        _find_numbers(text) <= _find_numbers(evidence)
        and _find_numbers(undated_text) <= _find_numbers(undated_evidence)
        and _find_measurements(undated_text) <= _find_measurements(undated_evidence)
        and not _has_count_conflict(undated_text, undated_evidence)
        and not _has_label_conflict(text, evidence)
        and all(f"in {days} day" in evidence for days in future_days & set(_PAST_DAYS.findall(evidence)))
    )


def _normalize_numbers(text: str) -> str:
    text = re.sub(r"[a-z]+", lambda word: _NUMBERS_BY_WORD.get(word[0], word[0]), text.lower())
    return re.sub(r"(?<=\d),(?=\d{3})|(?<![\d.:,])0+(?=\d)", "", _SINGLE_PERIOD.sub("1 ", text))


def _convert_days(evidence: str) -> str:
    """Return each number of days in `evidence` as whole weeks and months, rounded down."""
    return "".join(
        f"\n{int(days) // unit_days} {unit}"
        for days in re.findall(r"\b(\d{1,4}) days", evidence)
        for unit, unit_days in _DAYS_BY_UNIT.items()
        if int(days) >= unit_days
    )


def _find_numbers(text: str) -> set[str]:
    return set(_NUMBER.findall(text))


def _find_measurements(text: str) -> set[tuple[str, str]]:
    return {
        (_UNITS_BY_SPELLING[unit], number) for number, unit, _ in _QUANTITY.findall(text) if unit in _UNITS_BY_SPELLING
    }


def _find_counts(text: str) -> set[tuple[str, str]]:
    """Return (noun, number) for each plural noun that follows a number, directly or after one adjective."""
    counts = set()
    for number, *words in _QUANTITY.findall(text):
        nouns = [word for word in words if word.endswith("s") or number == "1"]
        if nouns and extract_keywords(words[0]):
            counts.add((stem_word(nouns[0]), number))
    return counts


def _find_labels(text: str) -> set[tuple[str, str]]:
    """Return (label, number) for each number that is no quantity and follows a word, as in "PR #45"."""
    quantities = {number for _, number in _find_measurements(text) | _find_counts(text)}
    return {
        (label[:3] if re.fullmatch(MONTH_PATTERN, label) else label, number)
        for label, number in _LABELLED_NUMBER.findall(text)
        if extract_keywords(label) and number not in quantities
    }


def _has_count_conflict(text: str, evidence: str) -> bool:
    """Return whether `text` counts a noun that `evidence` counts only with other numbers."""
    known = _find_counts(evidence)
    return not {noun for noun, _ in known}.isdisjoint(noun for noun, _ in _find_counts(text) - known)


def _has_label_conflict(text: str, evidence: str) -> bool:
    """Return whether `text` joins a label and a number that `evidence` has only in other pairs."""
    claimed, known = _find_labels(text), _find_labels(evidence)
    words, numbers = {word for word, _ in known}, {number for _, number in known}
    return any(word in words and number in numbers for word, number in claimed - known)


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
    is_next_week = period == "next week" and any(days // _DAYS_BY_UNIT["week"] == 1 for days in days_left)
    return is_next_week or period in lower_evidence
