"""Decides which paths and facts the `exclude` setting covers. Where that is in doubt, they are covered.

There are two boundaries: `run_source` filters what enters storage, and `select_records` what leaves it.
Other code calls `is_path_excluded`, and only so that an excluded path is never opened or written.
"""

import os
import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cache, lru_cache, partial
from glob import escape, iglob
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable
from unicodedata import normalize

from morning.core.config import Config
from morning.core.errors import UsageError
from morning.core.facts import BaseFact
from morning.core.locations import SessionLocation
from morning.core.project import Project
from morning.core.source_records import ExclusionCheck, ExclusionSubject
from morning.core.text import compute_key
lazy from morning.core.checkout import list_equivalent_paths

_TRAILING_RECURSION = re.compile(r"(?:/\*\*)*/*$")
_WILDCARD = re.compile(r"[*?\[]")


def is_path_excluded(config: Config, path: str | Path) -> bool:
    """Return whether a glob matches `path`, a directory above it, or their equivalents in a main checkout."""
    if not config.exclude or not os.path.isabs(path):
        return False
    if _matches_patterns(config.exclude, str(path)):  # First, so that nothing below it is read.
        return True
    return any(_matches_patterns(config.exclude, other) for other in list_equivalent_paths(path))


@runtime_checkable
class Excludable(Protocol):
    """A stored record that holds a fact, a project or a path."""

    def apply_exclusion(self, is_excluded: ExclusionCheck) -> Self | None:
        """Return the record without the parts for which `is_excluded` is true, or None if it goes as a whole."""


def remove_excluded(config: Config, records: Iterable[Any]) -> list[Any]:
    """Return `records` without what `config` excludes. One that is not `Excludable` is kept as it is."""
    check = partial(is_excluded, config)
    filtered = (record.apply_exclusion(check) if isinstance(record, Excludable) else record for record in records)
    return [record for record in filtered if record is not None]


def is_excluded(config: Config, subject: ExclusionSubject) -> bool:
    """Return whether `config` covers `subject` by the values that it holds. No checkout is looked up."""
    match subject:
        case BaseFact():
            return any(is_excluded(config, part) for part in (subject.location, subject.project, subject.scope))
        case SessionLocation():
            is_listed = not subject.agent_home or subject.agent_home in config.session_directories
            return not (config.sessions.is_agent_enabled(subject.tool) and is_listed)
        case Project() if config.exclude:
            if not subject.directory and _compile_name_matcher(config.exclude).search(subject.name):
                return True
            paths = (subject.directory, subject.main_checkout, *subject.visited_directories)
            return any(_matches_patterns(config.exclude, path) for path in paths)
        case str() if config.exclude:
            return _matches_patterns(config.exclude, subject)
        case _:
            return False


def can_exclude_descendant(config: Config, directory: Path) -> bool:
    """Return whether a glob might match something below `directory`."""
    prefix = _fold_case(f"{directory.resolve()}/")
    literal_prefixes = (_WILDCARD.split(glob)[0] for glob in _list_resolved_globs(config.exclude))
    return any(literal.startswith(prefix) or prefix.startswith(literal) for literal in literal_prefixes)


def compute_exclusion_key(config: Config) -> str:
    """Return a hash that changes whenever `exclude`, the target of an excluded symlink or an opt-in does."""
    return compute_key(*sorted(_list_resolved_globs(config.exclude)), *config.sessions.list_opt_ins())


@cache
def list_excluded_directories(patterns: tuple[str, ...]) -> list[str]:
    """Return what the absolute `patterns` match on disk, and the checkouts and symlinks directly in those."""
    matches = [match for pattern in patterns for glob in _expand_pattern(pattern) for match in _match_on_disk(glob)]
    children = [*iglob(f"{escape(match)}/*/") for match in matches]
    linked = [child.rstrip("/") for child in children if os.path.lexists(f"{child}.git") or os.path.islink(child[:-1])]
    return [*matches, *(child for child in linked if not _is_link_to_ancestor(child))]


def _is_link_to_ancestor(path: str) -> bool:
    """Return whether `path` links to a directory above it, such as `~`, which contains unrelated projects."""
    return Path(os.path.realpath(os.path.dirname(path))).is_relative_to(os.path.realpath(path))


def list_unmatched_patterns(config: Config, known_directories: Iterable[str]) -> list[str]:
    """Return the patterns that match nothing on disk. A relative one is tried in and around `known_directories`."""
    roots = [str(config.resolve_path(root)) for root in config.git.roots]
    directories = [str(Path.home()), str(config.workspace_path), *roots, *known_directories]
    parents = [*map(escape, directories), *(f"{escape(root)}/*" for root in roots)]

    def has_match(pattern: str) -> bool:
        if any(_matches_patterns((pattern,), directory) for directory in directories):
            return True
        globs = _expand_pattern(pattern)
        relative_globs = [glob.removeprefix("*/") for glob in globs if glob.startswith("*/")]
        globs |= {f"{parent}/{glob}" for parent in parents for glob in relative_globs}
        return any(map(_match_on_disk, globs))

    return [pattern for pattern in config.exclude if not has_match(pattern)]


def _match_on_disk(glob: str) -> list[str]:
    if not glob.startswith("/"):
        return []
    has_exact_match = any(iglob(glob, include_hidden=True))  # Ignoring case lists every parent directory.
    matches = Path("/").glob(glob.lstrip("/") or ".", case_sensitive=None if has_exact_match else False)
    return [str(match) for match in matches]


def _expand_pattern(pattern: str) -> set[str]:
    """Return `pattern` as globs that are absolute or start with `*`, and that have no `**`."""
    expanded = os.path.normpath(os.path.expanduser(os.path.expandvars(pattern.strip())))
    glob = _TRAILING_RECURSION.sub("", expanded, count=1) or "/*"
    if not glob.startswith("/") and not glob.startswith(("*/", "**/")):
        glob = f"*/{glob}"
    return {variant.replace("**", "*") for variant in (glob, glob.replace("/**/", "/"))}


@cache
def _list_resolved_globs(patterns: tuple[str, ...]) -> set[str]:
    globs = {*_expand_pattern(pattern) for pattern in patterns}
    absolute_paths = [glob for glob in globs if glob.startswith("/")]
    globs |= {*map(os.path.realpath, absolute_paths), *map(escape, absolute_paths)}  # A name may contain "[".
    directories = set(list_excluded_directories(patterns))
    symlink_targets = set(map(os.path.realpath, directories)) - directories
    globs.update(map(escape, symlink_targets))
    return set(map(_fold_case, globs))


def _fold_case(path: str) -> str:
    # macOS ignores case and Unicode normalisation in paths, and a missed match is a leak.
    return normalize("NFC", path).lower()


@cache
def _compile_path_matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(translate(f"{glob}/*") for glob in _list_resolved_globs(patterns)))


@lru_cache(maxsize=4096)
def _matches_patterns(patterns: tuple[str, ...], path: str) -> bool:
    if not os.path.isabs(path) or "\0" in path:
        return False
    spellings = (os.path.normpath(path), os.path.realpath(path))
    return any(_compile_path_matcher(patterns).match(_fold_case(f"{spelling}/")) for spelling in spellings)


@cache
def _compile_name_matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Match the name of an excluded directory as people write it in a report: "`acme`" or "Acme (billing)"."""
    directories = list_excluded_directories(patterns)
    globs = [*_expand_pattern(pattern) for pattern in patterns]
    # "~/clients" covers the same projects as "~/clients/*", whether or not they are checkouts.
    literal_globs = [glob for glob in globs if glob.startswith("/") and not _WILDCARD.search(glob)]
    parents = [glob for glob in literal_globs if not os.path.lexists(f"{glob}/.git")]
    children = [child.rstrip("/") for parent in parents for child in iglob(f"{parent}/*/")]
    paths = [*directories, *map(os.path.realpath, directories), *globs, *children]
    names = {name for path in paths if (name := os.path.basename(path)).strip("*?")}
    alternatives = "|".join(map(_translate_name, names)) or "(?!)"
    # A name is a whole word, and not part of a hyphenated one.
    return re.compile(rf"(?<![^\W_])(?<!\w-)(?:{alternatives})(?![^\W_]|-\w)", re.IGNORECASE)


def _translate_name(name: str) -> str:
    """Return a regular expression for the glob `name`, in which each word separator is optional and may be another."""
    expression = re.sub(r"\\[ .-]|_", "[-_. ]?", re.escape(name))
    return expression.replace(r"\*", ".*").replace(r"\?", ".")


def require_included_directory(config: Config, consequence: str) -> Path:
    """Return the working directory. If it is excluded or deleted, raise a `UsageError` that ends with `consequence`."""
    try:
        directory = Path.cwd()
    except FileNotFoundError as error:  # A removed worktree, whose project cannot be compared with `exclude`.
        raise UsageError(f"This directory no longer exists, so {consequence}.", "Change to the project.") from error
    if is_path_excluded(config, directory):
        raise UsageError(f"This directory is under `exclude`, so {consequence}.")
    return directory
