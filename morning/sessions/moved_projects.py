"""Finds the repository of a directory that was renamed or removed, by identity and never by its name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from morning.core.checkout import Checkout, find_checkout_at, is_directory_vacated, resolve_main_checkout
from morning.core.errors import READ_ERRORS
from morning.core.project import SHARED_BRANCHES
from morning.core.session_digest import SessionDigest
from morning.core.source_records import KnownCheckout, SourceRequest, SourceResult
from morning.privacy.exclusion import list_excluded_directories
from morning.sessions.discovery import find_recent_project_directories
from morning.system.checkout_search import search_directory
from morning.system.files import read_optional_text
from morning.system.git import run_git

_REFLOG_CREATION = re.compile(r"0+ [^\t\n]*> (\d+) [+-]\d+\tbranch: Created from ")
_MAX_SETUP_SECONDS = 3600
_MAX_COMMIT_COUNT = 5000


class ProjectLocator:
    """Searches only when a directory is missing, and then once."""

    def __init__(self, request: SourceRequest) -> None:
        self._request = request

    @cached_property
    def known_checkouts(self) -> list[KnownCheckout]:
        """Those of the request, with the present `main_directory` of each repository that has moved."""
        known = self._request.known_checkouts
        vacated = {checkout.main_directory for checkout in known if is_directory_vacated(checkout.main_directory)}
        if not vacated:
            return list(known)
        # On macOS, a search of the home directory opens consent dialogs.
        parents = {Path(directory).parent for directory in vacated} - {Path.home()}
        siblings = [*search_directory(path, self._request.config, SourceResult(), depth=1) for path in parents]
        directories_by_id = {}
        for found in (*siblings, *self._included_checkouts, *self._excluded_checkouts):
            with suppress(OSError):
                directories_by_id[found.compute_repository_id()] = str(found.main_directory)
        return [
            replace(checkout, main_directory=directories_by_id.get(checkout.repository_id, checkout.main_directory))
            if checkout.main_directory in vacated
            else checkout
            for checkout in known
        ]

    @cached_property
    def _excluded_checkouts(self) -> list[Checkout]:
        return _list_checkouts(list_excluded_directories(self._request.config.exclude))

    @cached_property
    def _included_checkouts(self) -> list[Checkout]:
        """The main checkouts around recent sessions and under `git.roots`."""
        config = self._request.config
        found = [*search_directory(config.resolve_path(root), config, SourceResult()) for root in config.git.roots]
        directories = [*find_recent_project_directories(self._request), *(str(other.directory) for other in found)]
        return _list_checkouts(map(resolve_main_checkout, directories))

    def find_known_checkout(self, directory: str) -> KnownCheckout | None:
        """Return the innermost vacated checkout that contained `directory`."""
        if directory.isprintable():  # A transcript's `cwd` can contain NUL.
            directory = os.path.realpath(directory)
        containing = (
            checkout
            for checkout in self.known_checkouts
            if f"{directory}/".startswith(f"{checkout.directory}/") and is_directory_vacated(checkout.directory)
        )
        return max(containing, key=lambda checkout: len(checkout.directory), default=None)

    def find_main_checkout(self, digest: SessionDigest, directory: str, result: SourceResult) -> str | None:
        """Return the main checkout of `directory`, which `digest` was in and is missing, or itself if none claims it.

        Return None if it might have been a worktree of an excluded repository. Add a new attribution to `result`.
        """
        known, branch = self.find_known_checkout(directory), digest.turns[0].branch if digest.turns else ""
        if known and known.is_main and known.main_directory != known.directory:
            return known.main_directory
        excluded = self._excluded_checkouts
        for checkout in excluded:
            if _is_worktree_registered(checkout, directory) or _has_branch(checkout, branch):
                return str(checkout.main_directory)
        if owner := self._find_included_owner(digest, directory, branch):
            with suppress(OSError):
                result.checkouts.append(build_known_checkout(owner, self._request.now.date(), directory))
            return str(owner.main_directory)
        if known:
            return known.main_directory
        prefixes = tuple(f"{checkout.main_directory.name}{separator}" for checkout in excluded for separator in "-_.")
        if excluded and (_is_worktree_branch(branch) or os.path.basename(directory).startswith(prefixes)):
            return None
        return directory

    def _find_included_owner(self, digest: SessionDigest, directory: str, branch: str) -> Checkout | None:
        for checkout in self._included_checkouts:
            if _is_worktree_registered(checkout, directory):
                return checkout
            if _has_branch(checkout, branch) and _is_same_branch(checkout, digest, branch):
                return checkout
        owners = [checkout for checkout in self._included_checkouts if _has_session_commit(checkout, digest)]
        return owners[0] if len(owners) == 1 else None


def build_known_checkout(checkout: Checkout, today: date, directory: str) -> KnownCheckout:
    """Return the record that `directory` belongs to the repository of `checkout`."""
    main_directory = str(checkout.main_directory)
    return KnownCheckout(
        directory, main_directory, checkout.compute_repository_id(), directory == main_directory, today
    )


def _has_session_commit(checkout: Checkout, digest: SessionDigest) -> bool:
    """Return whether `checkout` has a commit that a turn of `digest` made: its subject, authored during that turn."""
    turns = [turn for turn in digest.turns if turn.commit_subjects]
    with suppress(*READ_ERRORS):
        if turns and checkout.has_ref_changed(turns[0].started_at):
            times = _read_author_times(checkout)
            return any(
                int(turn.started_at) <= authored_at <= turn.ended_at
                for turn in turns
                for subject in turn.commit_subjects
                for authored_at in times.get(subject, ())
            )
    return False


@cache
def _read_author_times(checkout: Checkout) -> dict[str, list[int]]:
    """Return the author dates of the latest commits by subject. The reflogs still have those that were squashed."""
    options = ("--all", "--reflog", "-z", "--encoding=UTF-8", f"-{_MAX_COMMIT_COUNT}", "--format=%at %s")
    times = defaultdict(list)
    for record in run_git(checkout.directory, "log", *options).split("\0")[:-1]:
        authored_at, _, subject = record.partition(" ")
        times[subject].append(int(authored_at or 0))
    return times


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
