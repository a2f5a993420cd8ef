"""Options and argument parsing that several commands share."""

import os
from datetime import date, datetime
from typing import Annotated

import typer

from morning.core.errors import UsageError
lazy from morning.core.relative_dates import Direction, resolve_day
lazy from morning.sources.registry import SOURCE_NAMES

NowOption = Annotated[
    str | None, typer.Option("--now", metavar="ISO", help="Act as if it were this time. Also read from REFERENCE_TIME.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def get_current_time(now: str | None = None) -> datetime:
    """Return `now`, `REFERENCE_TIME` or the system time, in the local zone. No other code reads the date."""
    text = now or os.environ.get("REFERENCE_TIME")
    try:
        return (datetime.fromisoformat(text) if text else datetime.now()).astimezone()
    except ValueError, OverflowError:
        raise UsageError(f'"{text}" is not a time.', "Write it like 2027-01-05T07:00.") from None


def parse_day(text: str, today: date, *, direction: Direction) -> date:
    """Return the date that the `DAY` argument `text` names. `direction` resolves a weekday or a date with no year."""
    if day := resolve_day(text, today, direction):
        return day
    relative_word = "tomorrow" if direction == "future" else "yesterday"
    raise UsageError(f'"{text}" is not a day.', f"Write a date like {today}, a weekday, today or {relative_word}.")


def parse_source_names(values: list[str] | None) -> tuple[str, ...]:
    names = tuple(name.strip().lower() for value in values or () for name in value.split(","))
    for name in names:
        if name not in SOURCE_NAMES:
            raise UsageError(f'"{name}" is not a source.', f"Choose from {', '.join(SOURCE_NAMES)}.")
    return names
