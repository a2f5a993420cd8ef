"""Finds dates in typed text, by pattern, because a fuzzy parser reads "PR #45" as a year.

A note's keys omit each date with its cue word, so a change to `_DATE` or `_ROLE_CUE` changes stored loop ids.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

lazy from dateutil.relativedelta import relativedelta

from morning.core.config import WEEKDAY_NAMES, DateOrder

type DateRole = Literal["due", "scheduled", "start", "created", ""]

_MONTH_PREFIXES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY_PREFIXES = tuple(name[:3] for name in WEEKDAY_NAMES)
# With IGNORECASE but without the ASCII flag, U+0131 would match "i", and the name would not be a known prefix.
MONTH_PATTERN = (
    r"(?a:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
WEEKDAY_PATTERN = (
    r"(?a:mon(?:day)?|tue(?:s|sday)?|wed(?:nesday)?|thu(?:rs?|rsday)?|fri(?:day)?|sat(?:urday)?|sun(?:day)?)"
)
YEAR_PATTERN = r"(?:19|20)\d\d"
# The cues that mark the next date as due, as alternatives for a group.
DEADLINE_CUES = "due|deadline|expires"
DUE_PREPOSITIONS = "due|by|before|until"
DUE_VERBS = "revisit|review|expires?|ends?|follow[ -]up"
DUE_SIGNS = "📅📆🗓"
_DATE = re.compile(
    rf"""(?<![\w\#/.])(?:{WEEKDAY_PATTERN}\.?,?\ )?(?:
        (?P<iso_year>{YEAR_PATTERN})[-/.‑–](?P<iso_month>\d\d?)[-/.‑–](?P<iso_day>\d\d?)
        (?:[T\ ]\d\d:\d\d(?::\d\d)?Z?)?
      | (?P<compact_year>{YEAR_PATTERN})(?P<compact_month>[01]\d)(?P<compact_day>[0-3]\d)
      | (?P<dmy_day>\d\d?)(?:st|nd|rd|th|\.)?(?:\ of\ |[\ /-])?(?P<dmy_month>{MONTH_PATTERN})
        (?:\.?,?[\ /-]?(?P<dmy_year>{YEAR_PATTERN})|[/-](?P<dmy_short_year>\d\d))?
      | (?P<mdy_month>{MONTH_PATTERN})\.?[\ -]?(?:the\ )?(?P<mdy_day>\d\d?)(?:st|nd|rd|th)?
        (?:(?:,\ ?|[\ -])(?P<mdy_year>{YEAR_PATTERN}))?
      | (?P<first_number>\d\d?)(?P<separator>[/.-])(?P<second_number>\d\d?)
        (?:(?P=separator)(?P<numeric_year>{YEAR_PATTERN}|\d\d)|(?P<final_dot>(?<=\.\d)\.|(?<=\.\d\d)\.))?
      | (?P<relative>today|tomorrow|{WEEKDAY_PATTERN})
    )(?![\w%]|[./]\d|:\d\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_ROLE_CUE = re.compile(
    rf"""(?:(?<![^\W_])(?:
        (?P<start>not\ (?:before|until)|(?:deferred|defer|snoozed?)\ (?:until|to)|start(?=:|\ date))
      | (?P<scheduled>scheduled(?:\ for)?)
      | (?P<due>{DEADLINE_CUES}|{DUE_PREPOSITIONS}|{DUE_VERBS}|till|expected
          |(?:bis|fällig|frist)(?:\ (?:zum|am))?)
      | (?P<created>sent|asked|added|since|created|requested|submitted|emailed|started|opened|from|done|updated
          |decided|agreed|approved|discussed|noted|logged|reported|raised|filed|received|completed|finished|closed
          |cancell?ed|merged|written|as\ of|seit|vom)
    )|(?P<due_sign>[{DUE_SIGNS}]\ufe0f?)|(?P<scheduled_sign>[⏳⌛]\ufe0f?)|(?P<start_sign>🛫\ufe0f?)
    |(?P<created_sign>[➕✅❌]\ufe0f?))
    (?:[\s:=*(\[-]{{1,4}}(?:on|by|date|the))?[\s:=*(\[-]{{0,5}}$""",
    re.IGNORECASE | re.VERBOSE,
)
_ROLES: tuple[DateRole, ...] = ("due", "scheduled", "start", "created")
# "Have it finished by Friday" is a plan, although "finished" alone introduces a past date.
_PLANNED_COMPLETION = re.compile(r"(?i)(?<=\s)by[\s:]*$")
_UNAMBIGUOUS_DUE_CUES = ("due", "deadline", "bis", "fällig", "frist")  # "By" and "until" also precede versions.
_PADDED_DAY_AND_MONTH = re.compile(r"\d\d\.\d\d\.")
# Other cues, such as "review" and "expires", are also words of the sentence. So is "due" in "Rent is due".
_DUE_CUE = re.compile(rf"(?i)(?P<verb>\b(?:is|are|was) )?(?:(?:\b(?:due|by|bis|fällig)\b|[{DUE_SIGNS}])[\s:=]*)+")
_TIME_OF_DAY = re.compile(r"(?i)\d:\d\d|morning|afternoon|evening|night|early|first thing")
_STAMP_START = re.compile(r"(?:^|[(\[–—:]| --?) ?$")
_PHRASE_END = re.compile(r" ?(?:$|[()\[\],.:;!?–—]|--? )")
_SEPARATORS = " -–—:;,"
MAX_CUE_LENGTH = 30
_MONTH_COUNT = 12
_FULL_YEAR_LENGTH = 4
_YEAR_GROUPS = ("iso_year", "dmy_year", "dmy_short_year", "mdy_year", "numeric_year", "compact_year")
# A due date with no year counts as missed for this long, and after that as next year's.
MAX_OVERDUE = timedelta(days=90)


@dataclass(frozen=True)
class DateMatch:
    start: int  # Of the whole phrase, including a cue word such as "due".
    end: int
    role: DateRole  # From the cue word. Empty without one.
    date: date | None
    error: str = ""  # Why `date` is None.
    cue_length: int = 0


def find_dates(
    text: str,
    today: date,
    *,
    default_role: DateRole = "",
    date_order: DateOrder | None = None,
    written_on: date | None = None,
) -> list[DateMatch]:
    """Return every date in `text`.

    `default_role` applies to a date with no cue word. Relative dates such as "by Friday" need `written_on`.
    """
    date_matches = []
    for match in _DATE.finditer(text):
        cue = _find_cue(text, match.start())
        if not _is_date(match, cue, default_role, written_on):
            continue
        role, start = _get_cue_role(cue), (cue or match).start()
        cue_length = match.start() - start
        try:
            day = _resolve_date(match, written_on or today, role or default_role, date_order)
            date_matches.append(DateMatch(start, match.end(), role, day, cue_length=cue_length))
        except ValueError as error:
            date_matches.append(DateMatch(start, match.end(), role, None, f'"{match[0]}" {error}', cue_length))
    return date_matches


def _find_cue(text: str, date_start: int) -> re.Match[str] | None:
    cue = _ROLE_CUE.search(text, max(0, date_start - MAX_CUE_LENGTH), date_start)
    if cue and cue["created"] and (by_match := _PLANNED_COMPLETION.search(text, cue.start(), date_start)):
        return _ROLE_CUE.search(text, by_match.start(), date_start)
    return cue


def _get_cue_role(cue: re.Match[str] | None) -> DateRole:
    return next((role for role in _ROLES if cue and (cue[role] or cue[f"{role}_sign"])), "")


def _is_date(match: re.Match[str], cue: re.Match[str] | None, default_role: DateRole, written_on: date | None) -> bool:
    if match["relative"]:
        return bool(written_on and cue and (cue["due"] or cue["scheduled"] or cue["start"]))
    if match["compact_year"]:
        return bool(cue) or match[0] == match.string
    if match["first_number"] and len(match["numeric_year"] or "") < _FULL_YEAR_LENGTH:
        return _is_short_numeric_date(match, cue, default_role)
    return match["dmy_month"] != "may" or bool(cue or match["dmy_year"])  # Not "step 2 may need".


def _is_short_numeric_date(match: re.Match[str], cue: re.Match[str] | None, default_role: DateRole) -> bool:
    """Return whether `match`, which has no full year, is a date and not a fraction, a version or a range."""
    is_at_edge = match.start() == 0 or match.end() == len(match.string)
    if match["separator"] == "/":
        return bool(match["numeric_year"] or cue or (default_role and is_at_edge)) and match[0] != "24/7"
    if cue and (cue["due"] or "").lower().startswith(_UNAMBIGUOUS_DUE_CUES):
        return True
    if _PADDED_DAY_AND_MONTH.search(match[0]) and (cue or (default_role and is_at_edge)):
        return True
    return bool(default_role and match["final_dot"]) and match.start() == 0


def resolve_relative_date(word: str, today: date) -> date:
    """Return the date that `word` names: "today", "tomorrow", or a weekday on or after `today`."""
    match word.lower():
        case "today":
            return today
        case "tomorrow":
            return today + relativedelta(days=1)
        case weekday:
            return today + relativedelta(weekday=_WEEKDAY_PREFIXES.index(weekday[:3]))


def _resolve_date(match: re.Match[str], today: date, role: DateRole, date_order: DateOrder | None) -> date:
    if match["relative"]:
        return resolve_relative_date(match["relative"], today)
    month, day = _parse_month_and_day(match, date_order)
    if year_text := next(filter(None, match.group(*_YEAR_GROUPS)), None):
        years = [int(year_text) if len(year_text) == _FULL_YEAR_LENGTH else 2000 + int(year_text)]
    else:
        years = [today.year - 1, today.year, today.year + 1]
    candidates = []
    for year in years:
        with suppress(ValueError):
            candidates.append(date(year, month, day))
    if not candidates:
        raise ValueError("is not a real date. Correct it.")
    if role == "created":
        return max((past for past in candidates if past <= today + timedelta(days=1)), default=candidates[0])
    return min((due for due in candidates if due >= today - MAX_OVERDUE), default=candidates[-1])


def _parse_month_and_day(match: re.Match[str], date_order: DateOrder | None) -> tuple[int, int]:
    if match["first_number"]:
        first, second = int(match["first_number"]), int(match["second_number"])
        if match["separator"] == "." and not date_order:
            date_order = "dmy"  # No common convention puts the month first in a dotted date.
        if first != second and max(first, second) <= _MONTH_COUNT and not date_order:
            raise ValueError('could be day or month first. Set notes.date_order to "dmy" or "mdy".')
        is_day_first = first > _MONTH_COUNT or (date_order == "dmy" and second <= _MONTH_COUNT)
        return (second, first) if is_day_first else (first, second)
    day = int(match["iso_day"] or match["dmy_day"] or match["mdy_day"] or match["compact_day"])
    if month_name := match["dmy_month"] or match["mdy_month"]:
        return _MONTH_PREFIXES.index(month_name[:3].lower()) + 1, day
    return int(match["iso_month"] or match["compact_month"]), day


def remove_dates(text: str, date_matches: list[DateMatch]) -> str:
    """Return `text` with each of `date_matches` replaced by a space."""
    starts = [0, *(match.end for match in date_matches)]
    ends = [*(match.start for match in date_matches), len(text)]
    return " ".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def is_date_stamp(text: str, match: DateMatch) -> bool:
    """Return whether punctuation separates `match` from the rest of `text`, as in "2027-01-08: VAT return"."""
    return bool(_STAMP_START.search(text, 0, match.start) and _PHRASE_END.match(text, match.end))


def remove_due_phrase(text: str, match: DateMatch) -> str:
    """Remove `match` from `text` if it is only "due" or "by" and a day, and ends a clause."""
    cue = next((cue for cue in _DUE_CUE.finditer(text, 0, match.end) if cue.end() > match.start), None)
    if not cue or cue["verb"] or _TIME_OF_DAY.search(text, match.start, match.end):
        return text
    return remove_phrase(text, cue.start(), match.end) if _PHRASE_END.match(text, match.end) else text


def remove_phrase(text: str, start: int, end: int) -> str:
    """Return `text` without `text[start:end]` and the punctuation that set it apart, unless no word would remain."""
    before, after = text[:start].rstrip(_SEPARATORS), text[end:].lstrip(" ")
    if before.endswith(("(", "[")) and after.startswith((")", "]")):
        before, after = before[:-1].rstrip(_SEPARATORS), after[1:]
        after = after if before else after.lstrip(_SEPARATORS)
    elif not before or before.endswith(("(", "[")):
        after = after.lstrip(_SEPARATORS)
    else:
        after = text[end:]
    return before + after if re.search(r"[^\W_]", before + after) else text
