"""Finds the project that a command is about: that of its working directory, or the one that `--project` names."""

import os
from pathlib import Path

from morning.core.config import Config
from morning.core.errors import UsageError
from morning.core.paths import abbreviate_home
from morning.core.source_records import SourceRequest, SourceResult
from morning.sessions.projects import is_directory_excluded
from morning.system.git import find_enclosing_checkout
lazy from morning.sources.git.discovery import discover_checkouts


def require_included_directory(config: Config, consequence: str) -> Path:
    """Return the working directory. If it is excluded or deleted, raise a `UsageError` that ends with `consequence`."""
    try:
        directory = Path.cwd()
    except FileNotFoundError as error:  # A removed worktree, whose project cannot be compared with `exclude`.
        raise UsageError(f"This directory no longer exists, so {consequence}.", "Change to the project.") from error
    if is_directory_excluded(config, str(directory)):
        raise UsageError(f"This directory is under `exclude`, so {consequence}.")
    return directory


def resolve_project_option(request: SourceRequest, name: str | None, working_directory: Path) -> str:
    """Return the main checkout that `name` means, or `name` if none matches. None means that of `working_directory`."""
    checkout = find_enclosing_checkout(working_directory)
    # A repository in the home directory tracks dotfiles.
    current = [checkout.main_directory] if checkout and checkout.directory != Path.home() else []
    if name is None:
        return abbreviate_home(current[0]) if current else ""
    if not (name := name.strip()):
        return ""
    if name.startswith(("/", "~", "./", "../")) or name in (".", ".."):
        if not os.path.isdir(path := os.path.realpath(os.path.expanduser(name))):
            raise UsageError(f"--project {name} is not a directory.")
        return abbreviate_home(path)
    directories = {*current, *discover_checkouts(request, SourceResult())}
    matches = sorted(abbreviate_home(path) for path in directories if path.match(name, case_sensitive=False))
    if len(matches) > 1:
        raise UsageError(f'--project "{name}" matches {" and ".join(matches)}.', "Give one of those paths.")
    return matches[0] if matches else name
