"""Finds the user's checkouts, under `git.roots` and around recent sessions, and the one that a command is about."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from datetime import date
from pathlib import Path

from morning.core.checkout import Checkout, find_checkout_at, find_enclosing_checkout, resolve_main_checkout
from morning.core.config import Config
from morning.core.errors import Problem, ProblemCode
from morning.core.source_records import KnownCheckout, SourceRequest, SourceResult
from morning.core.text import compute_key
from morning.privacy.exclusion import is_path_excluded, list_unmatched_patterns
from morning.sessions.agents.registry import list_enabled_agents
from morning.system.files import read_optional_text
lazy from morning.sessions.discovery import find_recent_project_directories, find_start_directories
lazy from morning.sessions.moved_projects import ProjectLocator, build_known_checkout
lazy from morning.system.checkout_search import search_directory, watch_checkout_marker
lazy from morning.system.deadline import read_concurrently

_SUBMODULE_PATH = re.compile(r"(?m)^\s*path\s*=\s*(\S.*?)\s*$")


def discover_checkouts(request: SourceRequest, result: SourceResult) -> dict[Path, list[Checkout]]:
    """Return the checkouts of each repository by its main directory. Add what was seen on the way to `result`."""
    config, checkouts = request.config, list[Checkout]()
    roots, selection = [config.resolve_path(root) for root in config.git.roots], request.repository_selection
    for agent in list_enabled_agents(config):
        result.watch_path(agent.get_watched_directory(request.now.date()))
    for directory in config.session_directories:
        result.watch_path(f"{directory}/projects")
    session_directories = [Path(directory) for directory in find_recent_project_directories(request)]
    locator = ProjectLocator(request)
    moved = filter(None, (locator.find_known_checkout(str(directory)) for directory in session_directories))
    session_directories += [Path(checkout.main_directory) for checkout in moved]
    if selection and not selection.needs_search:
        roots, session_directories = [], [*session_directories, *map(Path, selection.checkout_directories)]

    def search_path(path: Path) -> SourceResult:
        path_result = SourceResult()
        if is_path_excluded(config, path):
            return path_result
        if path in roots or (path == config.workspace_path and path.is_dir()):
            checkouts.extend(search_directory(path, config, path_result))
        elif path == config.workspace_path:
            path_result.watch_path(path)
        if path in session_directories:
            checkouts.extend(_search_ancestors(path, path_result))
        return path_result

    paths = dict.fromkeys([*roots, config.workspace_path, *session_directories])
    result.merge_result(read_concurrently(paths, search_path))
    found = checkouts.copy()  # A search that timed out may still append.
    found += [*_list_edited_submodules(checkout, result) for checkout in found]
    nested_worktrees = [*_list_nested_worktrees(checkout) for checkout in found]
    groups = _group_by_repository([*nested_worktrees, *found], config)
    if selection:
        active = set(map(resolve_main_checkout, find_start_directories(config, selection.active_since)))
        idle = set(selection.idle_directories) - active
        groups = {directory: group for directory, group in groups.items() if str(directory) not in idle}
        result.skipped_scopes += sorted(idle)
    result.checkouts += set(locator.known_checkouts).difference(request.known_checkouts)
    result.checkouts += [*_list_known_checkouts(group[0], request.now.date()) for group in groups.values()]
    return groups


def _list_known_checkouts(checkout: Checkout, today: date) -> list[KnownCheckout]:
    """Return a record for each checkout of the repository of `checkout`, also for those that no search reaches."""
    with suppress(OSError):  # Reading the repository reports it.
        directories = map(str, (checkout.main_directory, *checkout.list_linked_worktrees()))
        return [
            build_known_checkout(checkout, today, directory) for directory in directories if directory.isprintable()
        ]
    return []


def _list_nested_worktrees(checkout: Checkout) -> list[Checkout]:
    """Return the worktrees inside `checkout`, such as those in `.claude/worktrees`, which no search reaches."""
    with suppress(OSError):  # Reading the repository reports it.
        paths = [path for path in checkout.list_linked_worktrees() if checkout.directory.resolve() in path.parents]
        return list(filter(None, map(find_checkout_at, paths)))
    return []


def _list_edited_submodules(checkout: Checkout, result: SourceResult) -> list[Checkout]:
    """Return the submodules of `checkout`, at any depth, that have had a commit here. The others are dependencies."""
    submodules = []
    for name in _SUBMODULE_PATH.findall(read_optional_text(checkout.directory / ".gitmodules")):
        with suppress(OSError, ValueError):
            directory = (checkout.directory / name).resolve()
            if checkout.directory.resolve() in directory.parents and (submodule := find_checkout_at(directory)):
                result.watch_path(reflog_path := submodule.git_directory / "logs/HEAD")
                submodules += [submodule] if "\tcommit" in read_optional_text(reflog_path) else []
                submodules += _list_edited_submodules(submodule, result)
    return submodules


def _search_ancestors(directory: Path, result: SourceResult) -> list[Checkout]:
    """Return the checkout that contains `directory`, if any, and watch each directory up to it."""
    for candidate in (directory, *directory.parents):
        watch_checkout_marker(candidate, result)
        if candidate == Path.home() or os.path.exists(candidate / ".git"):
            break
    checkout = find_enclosing_checkout(directory)
    return [checkout] if checkout else []


def _group_by_repository(checkouts: list[Checkout], config: Config) -> dict[Path, list[Checkout]]:
    repositories = defaultdict[Path, dict[Path, Checkout]](dict)
    for checkout in checkouts:
        if not is_path_excluded(config, checkout.directory):
            repositories[checkout.common_directory][checkout.directory.resolve()] = checkout
    groups = [[group[directory] for directory in sorted(group)] for group in repositories.values()]
    return {group[0].main_directory: group for group in groups}


def list_exclusion_problems(config: Config) -> list[Problem]:
    patterns = list_unmatched_patterns(config, find_start_directories(config, 0)) if config.exclude else []
    return [
        Problem(
            ProblemCode.EXCLUDE_UNMATCHED,
            f'"{pattern}" in exclude matches no directory.',
            "Correct it, or remove it.",
            repeat_key=compute_key("exclude", pattern),
        )
        for pattern in patterns
    ]
