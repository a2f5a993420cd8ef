"""Parses the output of a command with `format = "items"`: one JSON object a line."""

import re
from contextlib import suppress
from datetime import date

import msgspec
from msgspec import Struct

from morning.core.errors import Problem, ProblemCode
from morning.core.facts import Priority, Ticket
from morning.core.locations import UrlLocation
from morning.core.source_records import SourceResult
from morning.core.text import compute_key, format_count
from morning.core.urls import sanitize_web_url

MAX_TICKET_COUNT = 500
_TICKET_KEY = re.compile(r"[A-Z][A-Z\d]{0,9}-\d{1,7}", re.ASCII)
# Jira's names, Linear's numbers, and the P0 to P4 scale.
_NAMES_BY_PRIORITY = frozendict(
    {
        Priority.TODAY: ("urgent", "highest", "blocker", "critical", "p0", "1"),
        Priority.NOW: ("high", "major", "p1", "2"),
        Priority.LATER: ("low", "lowest", "minor", "trivial", "p3", "p4", "4"),
    }
)


class _Line(Struct):
    id: str | int
    title: str
    url: str | None = None
    due: str | None = None
    priority: str | int | None = None


def get_ticket_scope(command_name: str) -> str:
    return f"tickets of {compute_key(command_name)}"


def parse_tickets(command_name: str, output: str) -> SourceResult:
    """Return the tickets in `output`. Unless it is a complete list, a problem keeps the stored ones open."""
    lines = [(number, line) for number, line in enumerate(output.removeprefix("\ufeff").split("\n"), 1) if line.strip()]
    result, errors = SourceResult(), []
    for number, line in lines[:MAX_TICKET_COUNT]:
        try:
            result.facts.append(_build_ticket(command_name, msgspec.json.decode(line, type=_Line)))
        except msgspec.ValidationError as error:  # It names a field and its type, and never quotes a value.
            errors.append(f"line {number}: {error}")
        except msgspec.DecodeError, RecursionError:
            errors.append(f"line {number}: it is not JSON")
    scope = get_ticket_scope(command_name)
    if errors:
        message = (
            f"Skipped {format_count(len(errors), 'line')} of {command_name}, so no ticket was closed; {errors[0]}."
        )
        hint = "Each line must be a JSON object with id and title."
        result.problems.append(Problem(ProblemCode.INPUT_SKIPPED, message, hint, scope=scope))
    elif len(lines) > MAX_TICKET_COUNT:
        message = f"{command_name} lists {len(lines)} tickets. Only {MAX_TICKET_COUNT} were read, and none was closed."
        result.problems.append(Problem(ProblemCode.INPUT_SKIPPED, message, "Narrow its query.", scope=scope))
    return result


def _build_ticket(command_name: str, line: _Line) -> Ticket:
    ticket_id, url = str(line.id).strip(), sanitize_web_url(line.url or "")
    if not (ticket_id and line.title.strip()):
        raise msgspec.ValidationError("its id or title is empty")
    is_key = bool(_TICKET_KEY.fullmatch(ticket_id))
    priority_name = str(line.priority).strip().lower()
    return Ticket(
        key=compute_key("ticket", command_name, ticket_id),
        text=f"{ticket_id} {line.title}" if is_key else line.title,
        is_untrusted=True,
        scope=get_ticket_scope(command_name),
        location=UrlLocation(url) if url else None,
        url=url,
        section_title=command_name,
        ticket_key=ticket_id if is_key else "",
        due_on=_parse_due_date(line.due) if line.due else None,
        priority=next((level for level, names in _NAMES_BY_PRIORITY.items() if priority_name in names), Priority.NEXT),
    )


def _parse_due_date(text: str) -> date:
    """Return the date that `text` starts with. It is a calendar date, which must not move with the time zone."""
    with suppress(ValueError):
        return date.fromisoformat(re.split("[T ]", text.strip())[0])
    raise msgspec.ValidationError("its due date is not like 2027-01-05")
