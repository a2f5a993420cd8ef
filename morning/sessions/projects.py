"""Finds the project and the other directories of a session, also after its worktree was removed."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from morning.core.checkout import (
    Checkout,
    find_checkout_at,
    list_equivalent_paths,
)
from morning.core.config import Config
from morning.core.locations import SessionLocation
from morning.core.project import SHARED_BRANCHES, Project
from morning.core.session_digest import SessionDigest
from morning.privacy.exclusion import list_excluded_directories
from morning.privacy.sanitization import sanitize_line
from morning.system.files import read_optional_text

_REFLOG_CREATION = re.compile(r"0+ [^\t\n]*> (\d+) [+-]\d+\tbranch: Created from ")
_MAX_SETUP_SECONDS = 3600
_MAX_OUTSIDE_DEPTH = 12


def find_owner_of_removed_worktree(
    config: Config, digest: SessionDigest, known_directories: Iterable[str]
) -> str | None:
    """Return the main checkout of the missing directory of `digest`, or that directory if no repository claims it.

    Return None if none claims it and it might have been a worktree of an excluded repository.
    """
    directory, branch = digest.start_directory or "/", digest.turns[0].branch if digest.turns else ""
    excluded = _list_checkouts(list_excluded_directories(config.exclude))
    for checkout in (*excluded, *_list_checkouts(known_directories)):
        if _is_worktree_registered(checkout, directory):
            return str(checkout.main_directory)
        if _has_branch(checkout, branch) and (checkout in excluded or _is_same_branch(checkout, digest, branch)):
            return str(checkout.main_directory)
    name_prefixes = tuple(f"{checkout.main_directory.name}{separator}" for checkout in excluded for separator in "-_.")
    is_suspect = _is_worktree_branch(branch) or os.path.basename(directory).startswith(name_prefixes)
    return None if excluded and is_suspect else directory


def _is_same_branch(checkout: Checkout, digest: SessionDigest, branch: str) -> bool:
    """Return whether the reflog of `branch` in `checkout` shows the session's work. A name alone proves nothing."""
    reflog = read_optional_text(checkout.common_directory / "logs/refs/heads" / branch)
    if any(f": {subject}\n" in reflog for turn in digest.turns for subject in turn.commit_subjects):
        return True
    # `git worktree add -b` creates the branch just before its first session.
    creation = _REFLOG_CREATION.match(reflog)
    return bool(creation and 0 <= digest.turns[0].started_at - int(creation[1]) <= _MAX_SETUP_SECONDS)


def _list_checkouts(directories: Iterable[str]) -> list[Checkout]:
    checkouts = []
    for directory in dict.fromkeys(directories):
        with suppress(OSError):
            checkouts.append(find_checkout_at(Path(directory)))
    return [checkout for checkout in checkouts if checkout]


def _is_worktree_registered(checkout: Checkout, directory: str) -> bool:
    """Return whether git still lists a worktree that contains `directory`, as it does after `rm -r`."""
    with suppress(OSError, ValueError):  # A transcript's `cwd` can contain NUL.
        return any(map(Path(directory).resolve().is_relative_to, checkout.list_linked_worktrees()))
    return False


def _is_worktree_branch(branch: str) -> bool:
    """Return whether `branch` is usual in a linked worktree. For `exclude`, "develop" beside "main" is."""
    return branch not in SHARED_BRANCHES or branch == "develop"


def _has_branch(checkout: Checkout, branch: str) -> bool:
    if not _is_worktree_branch(branch):
        return False
    ref_names = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
    with suppress(OSError):
        if any(os.path.isfile(checkout.common_directory / name) for name in ref_names):
            return True
        packed_refs = (checkout.common_directory / "packed-refs").read_bytes()
        return any(os.fsencode(f" {name}\n") in packed_refs for name in ref_names)
    return False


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
    return SessionLocation(digest.session_id, directory, digest.tool)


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
