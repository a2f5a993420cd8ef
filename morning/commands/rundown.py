"""The briefing as Claude gets it from the good-morning skill."""

import json
from datetime import date, datetime

from morning import hook
from morning.commands.item_states import get_latest_focus
from morning.core.config import Config
from morning.core.source_records import ProgressCallback
from morning.run.refresh import build_current_context
from morning.run.schedule import RunOptions
from morning.state.database import open_database
lazy from morning.run.lifecycle import run_briefing


def get_rundown(config: Config, now: datetime, report_progress: ProgressCallback) -> str:
    """Return today's hook context without the items closed since, after a run if needed. "" if one is in progress."""
    if not _load_current_payload(now.date()):
        run_briefing(config, now, RunOptions(is_rundown=True), report_progress)
    if not (payload := _load_current_payload(now.date())):
        return ""
    context = build_current_context(config, now)
    with open_database("read", config) as database:
        focus_facts = [focus.fact for focus in get_latest_focus(now, database)]
    closed_ids = {item.fact.id for item in context.closed_items} | {
        fact.id for fact in focus_facts if context.is_closed(fact)
    }
    return str(json.loads(f'"{payload.get_text("context", closed_ids)}"')).rstrip()


def _load_current_payload(today: date) -> hook.Payload | None:
    payload = hook.Payload()
    is_current = payload.get_text("date") == str(today) and payload.matches_exclusions()
    return payload if is_current and payload.get_text("context") else None
