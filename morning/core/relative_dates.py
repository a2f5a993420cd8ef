"""Finds the due date in a sentence of which the day it was typed is known."""

import re
from datetime import date

lazy from dateutil.relativedelta import FR, MO, relativedelta

from morning.core.config import WEEKDAY_NAMES, DateOrder
from morning.core.dates import DateMatch, find_dates, resolve_relative_date

_COUNT_WORDS = frozendict(a=1, one=1, two=2, three=3, four=4, five=5, six=6, seven=7, ten=10)
_WEEKDAY = f"(?a:{'|'.join(WEEKDAY_NAMES)})"
_RELATIVE_DATE = re.compile(
    rf"""\b(?:(?P<cue>by|before|until|due)\ |(?:on|for)\ )?(?:(?:eod|end\ of\ day|first\ thing|early)\ )?(?:
        (?P<day_after>(?:the\ )?day\ after\ tomorrow)
      | (?P<next_week>next\ week)(?:\ (?:on\ )?(?P<later_weekday>{_WEEKDAY}))?
      | (?P<earlier_weekday>{_WEEKDAY})\ (?:of\ )?next\ week
      | (?:this\ |(?P<next>next\ )|(?P<past>last\ |every\ |since\ ))?(?P<weekday>{_WEEKDAY})
      | (?P<word>today|tomorrow)
      | (?P<same_day>tonight|this\ (?:afternoon|evening)|eod|(?:the\ )?end\ of\ (?:the\ )?day)
      | (?P<week_end>eow|this\ week|(?:the\ )?end\ of\ (?:the\ |this\ )?week)
      | (?P<month_end>eom|(?:the\ )?end\ of\ (?:the\ |this\ )?month)
      | (?:in|within)\ (?P<count>\d{{1,3}}|(?a:{"|".join(_COUNT_WORDS)}))\ (?P<unit>day|week)s?
    )(?:\ (?:morning|afternoon|evening|night))?\b(?!['’]s|[-_/])""",
    re.IGNORECASE | re.VERBOSE,
)
# A date between these verbs and the promise itself is when it was made: "I told Ana on Monday that I'd…".
_LATER_PROMISE = re.compile(r"\bthat\b|['’](?:d|ll)\b|\bw(?:ould|ill)\b|\bto \w", re.IGNORECASE)
_PAST_VERB = re.compile(r"\b(?:told|promised|said|agreed)\b(?!.*(?:['’](?:d|ll)\b|\bw(?:ould|ill)\b))", re.IGNORECASE)


def find_due_date(text: str, written_on: date, date_order: DateOrder | None = None) -> DateMatch | None:
    """Return the date in `text` by which something is to be done. One after "by" or "due" is preferred."""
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
    candidates = [
        match
        for match in (*numeric_matches, *relative_matches, *absolute_matches)
        if match.date and (match.role == "due" or (match.date >= written_on and not _is_promise_date(text, match)))
    ]
    return min(candidates, key=lambda match: match.role != "due", default=None)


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
        return today + relativedelta(days=unit_days * (_COUNT_WORDS.get(count.lower()) or int(count)))
    dates_by_group = {
        "day_after": today + relativedelta(days=2),
        "next_week": next_monday,
        "same_day": today,
        "week_end": today + relativedelta(weekday=FR),
        "month_end": today + relativedelta(day=31),
    }
    matched_dates = (day for group, day in dates_by_group.items() if match[group])
    return next(matched_dates, None) or resolve_relative_date(match["word"], today)
