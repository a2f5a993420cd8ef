"""Builds the open item for something that a session left open."""

import os
import re
from datetime import date

from msgspec.structs import replace

from morning.core.facts import (
    SESSION_ITEMS_SOURCE,
    Category,
    Priority,
    Rule,
    SessionItem,
)
from morning.core.session_digest import PullRequestLink, SessionDigest, TestRun, Turn
from morning.core.text import compute_key, tokenize_text
from morning.core.time import get_local_date
from morning.privacy.sanitization import sanitize_record
from morning.sessions.projects import build_session_location, build_session_project

_MAX_COMMIT_SUBJECTS = 5


def build_session_item(
    digest: SessionDigest,
    turn: Turn,
    text: str,
    category: Category,
    rule: Rule,
    *,
    recorded_at: float,
    quote: str = "",
    due_on: date | None = None,
    pull_request: PullRequestLink | None = None,
    test_run: TestRun | None = None,
    has_tool_text: bool = False,
) -> SessionItem:
    """Return the item `text`, whose evidence is `quote`, in `turn` at the timestamp `recorded_at`."""
    item = SessionItem(
        # With the due date, because "remind me tomorrow to…" can be typed again next week.
        key=compute_key("session item", digest.main_checkout, due_on or "", *tokenize_text(text)),
        text=text,
        is_untrusted=False,
        source=SESSION_ITEMS_SOURCE,
        project=build_session_project(digest),
        location=build_session_location(digest),
        scope=digest.path,
        session_title=digest.title,
        priority=Priority.LATER if category == "deferred" else Priority.NOW,
        due_on=due_on,
        created_on=get_local_date(recorded_at),
        recorded_at=recorded_at,
        category=category,
        rule=rule,
        quote=quote,
        pull_request=pull_request,
        test_run=test_run,
        has_tool_text=has_tool_text,
    )
    # A commitment is rarely about the branch that it was typed on.
    return sanitize_record(item if item.is_commitment else _add_work_fields(item, digest, turn))


def _add_work_fields(item: SessionItem, digest: SessionDigest, turn: Turn) -> SessionItem:
    """Return `item`, which `turn` left open, with its branch, pull request, commits and file."""
    branch_turns = [other for other in digest.turns if other.branch == turn.branch]
    branch_links = (link for link in reversed(digest.pull_requests) if link.branch == turn.branch)
    link = item.pull_request or next(branch_links, None)
    return replace(
        item,
        branch=link.branch if link and link.branch else turn.branch,
        pull_request=link,
        commit_subjects=tuple(*other.commit_subjects for other in branch_turns)[-_MAX_COMMIT_SUBJECTS:],
        file=_find_file(item, digest, turn),
    )


def _find_file(item: SessionItem, digest: SessionDigest, turn: Turn) -> str:
    """Return the file that the item names, or else the last one that its own turn edited, relative to the project."""
    if item.test_run and item.test_run.failed_tests and "::" in item.test_run.failed_tests[0]:
        return item.test_run.failed_tests[0].partition("::")[0]
    paths = [*other.edited_files for other in digest.turns]
    named = [path for path in paths if _is_file_named(path, f"{item.text} {item.quote}")]
    candidates = named or (turn.edited_files if item.rule in ("test", "interruption", "error") else [])
    prefix = f"{digest.start_directory}/"
    return next((path.removeprefix(prefix) for path in reversed(candidates) if path.startswith(prefix)), "")


def _is_file_named(path: str, text: str) -> bool:
    """Return whether `text` has the whole file name of `path`. "test_fx.py" does not name "fx.py"."""
    name = os.path.basename(path)
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text, re.ASCII))
