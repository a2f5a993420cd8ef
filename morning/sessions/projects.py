"""Builds the project, the location and the other directories of a session."""

import os
from collections.abc import Iterable
from pathlib import Path

from morning.core.checkout import (
    list_equivalent_paths,
)
from morning.core.locations import SessionLocation
from morning.core.project import Project
from morning.core.session_digest import SessionDigest
from morning.privacy.sanitization import sanitize_line
from morning.sessions.agents.registry import get_agent

_MAX_OUTSIDE_DEPTH = 12


def build_session_project(digest: SessionDigest) -> Project:
    main_checkout = Path(digest.main_checkout)
    name = "home" if main_checkout == Path.home() else main_checkout.name
    return Project(
        name or "unknown",
        digest.start_directory,
        "" if digest.main_checkout == digest.start_directory else digest.main_checkout,
        tuple(digest.visited_directories),
    )


def build_session_location(digest: SessionDigest) -> SessionLocation:
    """Return where the session can be resumed. For a removed worktree, that is the main checkout."""
    is_present = os.path.isdir(digest.start_directory)
    directory = digest.start_directory if is_present else digest.main_checkout
    return SessionLocation(
        digest.session_id, directory, digest.tool, get_agent(digest.tool).get_other_home(digest.path)
    )


def list_referenced_directories(paths: Iterable[str], start_directory: str) -> set[str]:
    """Return the directories of `paths`. Any word with a slash looks like a path, even a secret, so most are cut."""
    directories = set[str]()
    for path in (os.path.normpath(path) for path in paths if os.path.isabs(path) and path.isprintable()):
        if f"{path}/".startswith(f"{start_directory}/"):
            equivalents = list_equivalent_paths(_find_existing_directory(path, start_directory))
            directories.update(filter(str.isprintable, equivalents))
            continue
        parts = path.split("/")
        if os.path.isdir(f"/{parts[1]}"):  # Not looked up further, since on macOS that can open a consent dialog.
            directories.add(sanitize_line("/".join(parts[: _MAX_OUTSIDE_DEPTH + 1])))
    return directories


def _find_existing_directory(path: str, start_directory: str) -> str:
    while len(path) > max(1, len(start_directory)) and not os.path.isdir(path):
        path = os.path.dirname(path)
    return path
