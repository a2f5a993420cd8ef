"""Tells what the user typed from what Claude Code or another program inserted."""

import re
from typing import Literal

from morning.sessions.agents.records import Record, get_object, get_string

type Author = Literal["user", "generated", "unattributed"]

INTERRUPTION_PREFIX = "[Request interrupted"
_PLAN_PREFIX = "Implement the following plan:"
_GENERATED_PREFIXES = (
    "<task-notification>", "<command-", "<local-command-", "<bash-", "<teammate-message", INTERRUPTION_PREFIX,
)  # fmt: skip
_GENERATED_FLAGS = ("isMeta", "isCompactSummary", "isSidechain", "toolUseResult")
_INSERTED_CONTENT = re.compile(
    r"<(pasted_content|system-reminder|ide_\w+)\b.*?(?:</\1[^>]*>|\Z)|\[Pasted text #\d+[^\]\n]{0,30}\]", re.DOTALL
)
_GREETING = re.compile(r"/?(good[ -]morning|morning rundown|what.s today look like|wrap[ -]up)\W*", re.IGNORECASE)
_COMMAND_NAME = re.compile(r"<command-name>([^<]*)")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.DOTALL)
_PLAN_HEADING = re.compile(r"^[ \t]*#+ +(?:(?:implementation )?plan ?[:–—-] *)?(.+)", re.IGNORECASE | re.MULTILINE)
_PENDING_TASKS = re.compile(
    r"^[ #*]*(?:\d+\. *)?\**Pending Tasks\b[:*]*(.*?)(?=^[#*]*\d+\. +\**[A-Z][\w ]{0,30}[*:]+$|^#|\Z)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_RECAP_HINT = re.compile(r"\s*\([^()]{0,80}/config[^()]{0,40}\)\s*$")


def identify_author(record: Record, text: str) -> Author:
    """Return who wrote `text`, the content of the `user` record `record`. `origin` outranks the entrypoint."""
    origin = get_object(record, "origin").get("kind")
    if origin not in (None, "human") or any(map(record.get, _GENERATED_FLAGS)) or is_teammate_record(record):
        return "generated"
    # A skill counts as work. A built-in command such as /clear has no origin and starts with its name, and does not.
    is_skill_call = text.startswith("<command-" if origin == "human" else "<command-message>")
    if text.startswith(_GENERATED_PREFIXES) and not is_skill_call:
        return "generated"
    return "unattributed" if origin is None and get_string(record, "entrypoint").startswith("sdk") else "user"


def is_teammate_record(record: Record) -> bool:
    return bool(record.get("teamName") and record.get("agentName"))


def extract_typed_text(text: str) -> str:
    """Return `text` without pastes, reminders and IDE context. A skill call becomes the line that was typed."""
    text = _INSERTED_CONTENT.sub(" ", text).strip()
    if text.startswith("<command-"):
        return " ".join((*_COMMAND_NAME.findall(text), *_COMMAND_ARGUMENTS.findall(text))).strip()
    return text


def is_greeting(text: str) -> bool:
    """Return whether `text` only asks for the briefing or the wrap-up, which does not count as work."""
    return bool(_GREETING.fullmatch(text))


def find_accepted_plan(record: Record, text: str) -> str:
    """Return the plan that `record` starts a session with, if any. The assistant wrote it, not the user."""
    return get_string(record, "planContent") or (
        text.removeprefix(_PLAN_PREFIX) if text.startswith(_PLAN_PREFIX) else ""
    )


def extract_plan_title(plan: str) -> str:
    heading = _PLAN_HEADING.search(plan)
    return (heading[1] if heading else plan.strip().partition("\n")[0]).strip()


def extract_pending_tasks(compaction_summary: str) -> str:
    section = _PENDING_TASKS.search(compaction_summary)
    return section[1].strip() if section else ""


def remove_recap_hint(recap: str) -> str:
    return _RECAP_HINT.sub("", recap)
