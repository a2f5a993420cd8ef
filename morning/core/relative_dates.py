"""Resolves dates that depend on the day on which they were typed: in a sentence, or as a `DAY` argument."""

import re
from datetime import date, timedelta
from typing import Literal

lazy from dateutil.relativedelta import FR, MO, relativedelta

from morning.core.config import WEEKDAY_NAMES, DateOrder
from morning.core.dates import (
    DUE_PREPOSITIONS,
    MAX_OVERDUE,
    MONTH_PATTERN,
    WEEKDAY_PATTERN,
    DateMatch,
    find_dates,
    resolve_relative_date,
)
from morning.core.text import collapse_whitespace

_COUNT_WORDS = frozendict(a=1, one=1, two=2, three=3, four=4, five=5, six=6, seven=7, ten=10)
_WEEKDAY = f"(?a:{'|'.join(WEEKDAY_NAMES)})"
_COUNT = rf"(?P<count>\d{{1,3}}|(?a:{'|'.join(_COUNT_WORDS)}))"
_RELATIVE_DATE = re.compile(
    rf"""\b(?:(?P<cue>{DUE_PREPOSITIONS})\ |(?:on|for)\ )?(?:(?:eod|end\ of\ day|first\ thing|early)\ )?(?:
        (?P<day_after>(?:the\ )?day\ after\ tomorrow)
      | (?P<next_week>next\ week)(?:\ (?:on\ )?(?P<later_weekday>{_WEEKDAY}))?
      | (?P<earlier_weekday>{_WEEKDAY})\ (?:of\ )?next\ week
      | (?:this\ |(?P<next>next\ )|(?P<past>last\ |every\ |since\ ))?(?P<weekday>{_WEEKDAY})
      | (?P<word>today|tomorrow)
      | (?P<same_day>tonight|this\ (?:afternoon|evening)|eod|(?:the\ )?end\ of\ (?:the\ )?day)
      | (?P<week_end>eow|this\ week|(?:the\ )?end\ of\ (?:the\ |this\ )?week)
      | (?P<month_end>eom|(?:the\ )?end\ of\ (?:the\ |this\ )?month)
      | (?:in|within)\ {_COUNT}\ (?P<unit>day|week)s?
    )(?:\ (?:morning|afternoon|evening|night))?\b(?!['’]s|[-_/])""",
    re.IGNORECASE | re.VERBOSE,
)
# A date between these verbs and the promise itself is when it was made: "I told Ana on Monday that I'd…".
_LATER_PROMISE = re.compile(r"\bthat\b|['’](?:d|ll)\b|\bw(?:ould|ill)\b|\bto \w", re.IGNORECASE)
_PAST_VERB = re.compile(r"\b(?:told|promised|said|agreed)\b(?!.*(?:['’](?:d|ll)\b|\bw(?:ould|ill)\b))", re.IGNORECASE)
# "Friday" and "the 27th" are days only where no noun follows, unlike in "the Friday banner" or "the 27th floor".
_NO_NOUN_FOLLOWS = r"(?= ?(?:$|[^\w\s]|\d)| (?:at|about|after|and|before|for|if|in|on|or|re|so|to|with)\b)"
_BARE_WEEKDAY = re.compile(_WEEKDAY, re.IGNORECASE)
_NAME_START = re.compile(r"\b(?:the|after|before|by|for|on|until) [A-Z]\w* $")  # "For Black Friday".
_DAY_OF_MONTH = re.compile(
    rf"(?i)\b(?:{DUE_PREPOSITIONS}|on) the (?P<day>3[01]|[12]\d|[1-9])(?:st|nd|rd|th){_NO_NOUN_FOLLOWS}"
)
_MONTH_OFFSET = re.compile(rf"(?i)\b(?:in|within) {_COUNT} months?\b(?!['’]s|-)")
_DAY_WORD = re.compile(
    rf"(?i)\b(?:{WEEKDAY_PATTERN}|{MONTH_PATTERN}|tomorrow|yesterday|every|next|last|days?|weeks?)\b|\d[-/]\d|\d\.\d+\."
)
_CLOCK_TIME = re.compile(r"(?i)\b(?:at|by|before) (?:\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d?:\d\d|noon)\b")

type Direction = Literal["past", "future"]

_OFFSETS_BY_WORD = frozendict(yesterday=-1, today=0, tomorrow=1)
_WEEKDAY_ARGUMENT = re.compile(rf"(?:(?P<modifier>last|next) )?(?P<weekday>{WEEKDAY_PATTERN})")
_MODIFIERS_BY_DIRECTION = frozendict(past="last", future="next")
_DAYS_PER_WEEK = 7


def find_due_date(text: str, written_on: date, date_order: DateOrder | None = None) -> DateMatch | None:
    """Return the date in `text` by which something is to be done. One after "by" or "due" is preferred."""
    candidates = list_due_date_candidates(text, written_on, date_order)
    return next((match for match in candidates if not _is_part_of_name(text, match)), None)


def list_due_date_candidates(text: str, written_on: date, date_order: DateOrder | None) -> list[DateMatch]:
    """Return the phrases in `text` that could be its due date, best first. A reminder's stored key omits the first."""
    absolute_matches = [
        match
        for match in find_dates(text, written_on, default_role="due", date_order=date_order, written_on=written_on)
        if match.role not in ("created", "start")
    ]
    # "Friday, Nov 13" is one date, and its number decides.
    numeric_matches = [match for match in absolute_matches if re.search(r"\d", text[match.start : match.end])]
    relative_matches = [
        DateMatch(match.start(), match.end(), "due" if match["cue"] else "", _resolve_match(match, written_on))
        for match in _RELATIVE_DATE.finditer(text)
        if not match["past"] and not any(other.start < match.end() <= other.end for other in numeric_matches)
    ]
    matches = [*numeric_matches, *relative_matches, *absolute_matches]
    cued = [match for match in matches if match.date and match.role == "due"]
    upcoming = [match for match in matches if match.date and match.role != "due" and match.date >= written_on]
    return cued + [match for match in upcoming if not _is_promise_date(text, match)]


def find_implied_due_date(text: str, today: date) -> DateMatch | None:
    """Return the date that "by the 27th", "in 2 months" or, if `text` names no day, "at 4pm" implies on `today`."""
    if match := _DAY_OF_MONTH.search(text):
        due_on = today + relativedelta(months=int(match["day"]) < today.day, day=int(match["day"]))
    elif match := _MONTH_OFFSET.search(text):
        due_on = today + relativedelta(months=_parse_count(match["count"]))
    elif (match := _CLOCK_TIME.search(text)) and not _DAY_WORD.search(text):
        return DateMatch(match.end(), match.end(), "", today)  # The time itself stays in the text.
    else:
        return None
    return DateMatch(match.start(), match.end(), "", due_on)


def _is_part_of_name(text: str, match: DateMatch) -> bool:
    if not _BARE_WEEKDAY.fullmatch(text, match.start, match.end):
        return False
    return bool(_NAME_START.search(text, 0, match.start)) or not re.match(_NO_NOUN_FOLLOWS, text[match.end :])


def _parse_count(text: str) -> int:
    return _COUNT_WORDS.get(text.lower()) or int(text)


def _is_promise_date(text: str, match: DateMatch) -> bool:
    return bool(_PAST_VERB.search(text[: match.start]) and _LATER_PROMISE.search(text, match.end))


def _resolve_match(match: re.Match[str], today: date) -> date:
    next_monday: date = today + relativedelta(days=1, weekday=MO)
    if weekday := match["later_weekday"] or match["earlier_weekday"]:
        return resolve_relative_date(weekday, next_monday)
    if weekday := match["weekday"]:
        # "Next Friday" is ambiguous, and the earlier reading is the safe one. "By Friday" on a Friday is that day.
        starts_tomorrow = match["next"] or not match["cue"]
        return resolve_relative_date(weekday, today + relativedelta(days=bool(starts_tomorrow)))
    if count := match["count"]:
        unit_days = 7 if match["unit"].lower() == "week" else 1
        return today + relativedelta(days=unit_days * _parse_count(count))
    dates_by_group = {
        "day_after": today + relativedelta(days=2),
        "next_week": next_monday,
        "same_day": today,
        "week_end": today + relativedelta(weekday=FR),
        "month_end": today + relativedelta(day=31),
    }
    matched_dates = (day for group, day in dates_by_group.items() if match[group])
    return next(matched_dates, None) or resolve_relative_date(match["word"], today)


def resolve_day(text: str, today: date, direction: Direction) -> date | None:
    """Return the date that the whole of `text` names, or None if it is invalid or ambiguous.

    `direction` resolves a weekday, which is never `today`, and a date with no year.
    """
    text = collapse_whitespace(text.lower())
    if text in _OFFSETS_BY_WORD:
        return today + timedelta(days=_OFFSETS_BY_WORD[text])
    if match := _WEEKDAY_ARGUMENT.fullmatch(text):
        if match["modifier"] not in (None, _MODIFIERS_BY_DIRECTION[direction]):
            return None
        offset = 1 if direction == "future" else -_DAYS_PER_WEEK
        return resolve_relative_date(match["weekday"], today + timedelta(days=offset))
    # The reference dates cancel the tolerance that `find_dates` allows a date with no year.
    if direction == "future":
        matches = find_dates(text, today + MAX_OVERDUE, default_role="due")
    else:
        matches = find_dates(text, today - timedelta(days=1), default_role="created")
    is_whole_text = matches and (matches[0].start, matches[0].end, matches[0].cue_length) == (0, len(text), 0)
    return matches[0].date if is_whole_text else None
