"""Reports a run's outcome: by notification, the `deliver` command and the hook, and in the next briefing."""

from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from msgspec.structs import replace

from morning import hook
from morning.briefing.context import BriefingContext
from morning.briefing.files import find_page
from morning.briefing.tables import get_briefing, save_briefing
from morning.core.config import Config
from morning.core.errors import MorningError, Problem, ProblemCode
from morning.core.paths import get_state_path
from morning.core.text import compute_key
from morning.privacy.sanitization import sanitize_prose
from morning.state.connection import Database, begin_transaction
from morning.state.notices import Notice, delete_notice, get_notices, queue_notice
from morning.system.files import write_files_atomically
lazy from morning.briefing.assembly import Briefing
lazy from morning.system.desktop import show_notification
lazy from morning.system.process import CommandSpec
lazy from morning.system.worker_client import run_command_in_worker

_TIMEOUT_SECONDS = 60


def _write_failure_marker(text: str) -> None:
    with suppress(MorningError):
        write_files_atomically({Path(get_state_path(hook.FAILURE_FILE)): text})


def write_start_marker(now: datetime) -> None:
    """Write a marker that publishing removes, so that the hook reports a killed run."""
    _write_failure_marker(f"The run that started {now:%a %H:%M} has not finished.")


def report_run_failure(cause: str, *, notify: bool) -> None:
    _write_failure_marker(f"The last run failed: {sanitize_prose(cause, 300)}")
    if notify:
        show_notification("No briefing: morning failed", cause)


def notify_briefing_ready(config: Config, briefing: Briefing) -> None:
    title = "Good morning"
    if briefing.is_degraded:
        title += " (facts only: a model call failed)"
    elif briefing.problems:
        title += " (see Problems)"
    body = briefing.focus[0].headline if briefing.focus else "Your briefing is ready."
    show_notification(title, body, find_page(config.latest_briefing_path))


def notify_delivery_failure(cause: str) -> None:
    show_notification("The briefing was not delivered", f"{cause} The next slot tries again.")


def get_delivery_notice_key(day: date) -> str:
    return compute_key("delivery", day)


def list_queued_notices(database: Database, context: BriefingContext) -> list[Problem]:
    """Return the notices that the next briefing shows once. Today's delivery may still succeed, so its is left out."""
    return [
        Problem(ProblemCode.NOTICE, notice.text, repeat_key=notice.key)
        for notice in get_notices(database)
        if notice.key not in context.shown_dates and notice.key != get_delivery_notice_key(context.today)
    ]


def deliver_if_pending(config: Config, database: Database, today: date) -> str:
    """Deliver today's briefing unless that was done. Return the error, if any.

    A degraded briefing is delivered once, and again only when a complete one replaces it.
    """
    briefing = get_briefing(database, today)
    if not config.deliver or not briefing or briefing.is_away:
        return ""
    if briefing.delivered_fingerprint == briefing.fingerprint or (
        briefing.delivered_fingerprint and not briefing.is_complete
    ):
        return ""
    spec = CommandSpec(config.deliver, _TIMEOUT_SECONDS, briefing.text.encode(), cwd=str(Path.home()))
    if error := run_command_in_worker(spec).error:
        message = sanitize_prose(f"The briefing of {today} was not delivered: {error}")
        queue_notice(database, Notice(get_delivery_notice_key(today), today, message))
        return message
    with begin_transaction(database):
        save_briefing(
            database, replace(get_briefing(database, today) or briefing, delivered_fingerprint=briefing.fingerprint)
        )
        delete_notice(database, get_delivery_notice_key(today))
    return ""
