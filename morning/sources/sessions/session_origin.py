"""The project, the resume location and the origin of the facts that come from a session."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from morning.core.fact_locations import SessionLocation
from morning.core.facts import SessionOrigin
from morning.core.project import Project
from morning.core.session_digest import SessionDigest, Turn

_MAX_COMMIT_SUBJECTS = 5


def build_project(digest: SessionDigest) -> Project:
    main_checkout = Path(digest.main_checkout)
    name = "home" if main_checkout == Path.home() else main_checkout.name
    return Project(
        name or "unknown",
        digest.start_directory,
        "" if digest.main_checkout == digest.start_directory else digest.main_checkout,
        tuple(digest.visited_directories),
    )


def build_location(digest: SessionDigest) -> SessionLocation:
    """Return where the session can be resumed. For a removed worktree, that is the main checkout."""
    is_present = os.path.isdir(digest.start_directory)
    directory = digest.start_directory if is_present else digest.main_checkout
    return SessionLocation(digest.session_id, directory, digest.tool)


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
