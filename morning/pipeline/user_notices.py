"""Reports a run's outcome: by notification now, through the hook in the next session, and in the next briefing."""

from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from morning import hook
from morning.briefing.context import BriefingContext
from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.paths import get_state_path
from morning.core.problems import Problem, ProblemCode
from morning.core.text import compute_key, sanitize_prose
from morning.storage.archive import find_page
from morning.storage.notices import get_notices
from morning.storage.rows import Database
from morning.system.files import write_files_atomically
lazy from morning.briefing.assembly import Briefing
lazy from morning.system.notifications import show_notification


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
    body = briefing.focus[0].text if briefing.focus else "Your briefing is ready."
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
