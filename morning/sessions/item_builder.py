"""Builds the open item for something that a session left open."""

import os
import re
from datetime import date

from msgspec.structs import replace

from morning.core.facts import SESSION_ITEMS_SOURCE, Decision, OpenItemFact, Priority, SessionOrigin, Task, WaitingItem
from morning.core.session_digest import SessionDigest, Turn
from morning.core.text import compute_key, tokenize_text
from morning.core.time import get_local_date
from morning.privacy.sanitization import sanitize_record
from morning.sessions.projects import build_session_location, build_session_project

_MAX_COMMIT_SUBJECTS = 5


def locate_origin(origin: SessionOrigin, digest: SessionDigest, turn: Turn, text: str) -> SessionOrigin:
    """Return `origin` with the branch, pull request and file of the item `text`, which `turn` left open."""
    if origin.category == "commitment":  # It is rarely about the branch that it was typed on.
        return origin
    branch_turns = [other for other in digest.turns if other.branch == turn.branch]
    return replace(
        origin,
        branch=origin.branch or turn.branch,
        pull_request=origin.pull_request
        or next((link for link in reversed(digest.pull_requests) if link.branch == turn.branch), None),
        commit_subjects=tuple(*other.commit_subjects for other in branch_turns)[-_MAX_COMMIT_SUBJECTS:],
        file=_find_file(origin, digest, turn, text),
    )


def _find_file(origin: SessionOrigin, digest: SessionDigest, turn: Turn, text: str) -> str:
    """Return the file that the item names, or else the last one that its own turn edited, relative to the project."""
    if origin.test_run and origin.test_run.failed_tests and "::" in origin.test_run.failed_tests[0]:
        return origin.test_run.failed_tests[0].partition("::")[0]
    paths = [*other.edited_files for other in digest.turns]
    named = [path for path in paths if _is_file_named(path, f"{text} {origin.quote}")]
    candidates = named or (turn.edited_files if origin.rule in ("test", "interruption", "error") else [])
    prefix = f"{digest.start_directory}/"
    return next((path.removeprefix(prefix) for path in reversed(candidates) if path.startswith(prefix)), "")


def _is_file_named(path: str, text: str) -> bool:
    """Return whether `text` has the whole file name of `path`. "test_fx.py" does not name "fx.py"."""
    name = os.path.basename(path)
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text, re.ASCII))


def build_session_item(
    digest: SessionDigest, turn: Turn, text: str, origin: SessionOrigin, recorded_at: float, due_on: date | None = None
) -> OpenItemFact:
    """Return the item `text`, whose evidence is `origin.quote`, in `turn` at the timestamp `recorded_at`."""
    item_types: dict[str, type[Task | Decision | WaitingItem]] = {"decision": Decision, "waiting": WaitingItem}
    fact = item_types.get(origin.category, Task)(
        # With the due date, because "remind me tomorrow to…" can be typed again next week.
        key=compute_key("session item", digest.main_checkout, due_on or "", *tokenize_text(text)),
        text=text,
        is_untrusted=False,
        source=SESSION_ITEMS_SOURCE,
        project=build_session_project(digest),
        location=build_session_location(digest),
        scope=digest.path,
        heading=digest.title,
        priority=Priority.LATER if origin.category == "deferred" else Priority.NOW,
        due_on=due_on,
        created_on=get_local_date(recorded_at),
        recorded_at=recorded_at,
        is_commitment=origin.category == "commitment",
        origin=locate_origin(origin, digest, turn, text),
    )
    return sanitize_record(fact)
