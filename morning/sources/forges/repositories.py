"""Maps a forge's repositories to local checkouts, and decides which of them may be named."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from morning.core.checkout import Checkout, find_checkout_at
from morning.core.errors import READ_ERRORS
from morning.core.source_records import SourceRequest, SourceResult
from morning.privacy.exclusion import is_path_excluded, list_excluded_directories
from morning.sources.forges.registry import ForgeEntry, get_forge_config
from morning.sources.git.discovery import discover_checkouts
from morning.system.deadline import read_concurrently
from morning.system.git import run_git

_REMOTE_URL = re.compile(
    r"(?:(?P<scheme>[a-z+]+)://)?(?:[^/]*@)?(?P<host>[\w.-]+)(?(scheme)(?::\d+)?/|:/?)"
    r"(?P<repository>(?:[\w.-]+/)+[\w.-]+?)(?:\.git)?/*"
)


class Remote(NamedTuple):
    host: str
    repository: str  # Its path on the host, such as "owner/name", in lower case.
    is_ssh: bool

    def matches_host(self, host: str, forge_name: str) -> bool:
        """Return whether it is on `host`. An SSH alias, such as "work" or "github.com-work", can be any host."""
        is_alias = self.is_ssh and ("." not in self.host or forge_name in self.host)
        return is_alias or f".{self.host}".endswith(f".{host.partition(':')[0]}")


def parse_remote_url(url: str) -> Remote | None:
    match = _REMOTE_URL.fullmatch(url.lower())
    return Remote(match["host"], match["repository"], "ssh" in (match["scheme"] or "ssh")) if match else None


@dataclass
class LocalRepository:
    checkout: Checkout
    remotes: dict[Remote, bool]  # True for `origin`.
    branch_tips: dict[str, str] | None = None

    def get_branch_tip(self, branch: str) -> str:
        """Return the hash of the local `branch`, or "" if there is none."""
        if branch and self.branch_tips is None:
            self.branch_tips = {}
            with suppress(*READ_ERRORS):  # The git source reports it.
                arguments = ("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
                lines = run_git(self.checkout.directory, *arguments).splitlines()
                self.branch_tips = dict(line.partition(" ")[::2] for line in lines)
        return (self.branch_tips or {}).get(branch, "")


@dataclass
class RepositoryIndex:
    forge_name: str
    patterns: Sequence[str]
    has_unread_checkouts: bool = False  # If true, a repository that is not found may still have a checkout.
    excluded_names: set[str] = field(default_factory=set)
    local_by_name: defaultdict[str, list[LocalRepository]] = field(default_factory=lambda: defaultdict(list))

    def is_excluded(self, entry: ForgeEntry) -> bool:
        return not self.excluded_names.isdisjoint(_list_repository_names(entry))

    def is_configured(self, entry: ForgeEntry) -> bool:
        return any(fnmatchcase(entry.repository.lower(), pattern.strip().lower()) for pattern in self.patterns)

    def find_local(self, host: str, entry: ForgeEntry) -> LocalRepository | None:
        """Return a clone for `entry`, preferably one that has its branch, and then one that has it as `origin`."""
        candidates = [
            (bool(local.get_branch_tip(entry.branch)), is_origin, local)
            for name in _list_repository_names(entry)
            for local in self.local_by_name.get(name, ())
            for remote, is_origin in local.remotes.items()
            if remote.repository == name and remote.matches_host(host, self.forge_name)
        ]
        return max(candidates, key=lambda candidate: candidate[:2])[2] if candidates else None


def _list_repository_names(entry: ForgeEntry) -> list[str]:
    return [name.lower() for name in (entry.repository, entry.fork) if name]


def build_repository_index(request: SourceRequest) -> RepositoryIndex:
    config, scan = request.config, SourceResult()  # The git source reports the problems in `scan`.
    index = RepositoryIndex(request.source_name, get_forge_config(config, request.source_name).repositories)
    checkouts = {directory: group[0] for directory, group in discover_checkouts(request, scan).items()}
    excluded_checkouts = _find_excluded_checkouts(request, scan)
    checkouts |= excluded_checkouts
    remotes: dict[Path, dict[Remote, bool]] = {}

    def read_checkout(directory: Path) -> SourceResult:
        remotes[directory] = _read_remotes(directory)
        return SourceResult()

    scan.merge_result(read_concurrently(checkouts, read_checkout))
    for directory, own_remotes in sorted(remotes.copy().items()):  # A read that timed out may still add to it.
        for name in {remote.repository for remote in own_remotes}:
            if directory in excluded_checkouts:
                index.excluded_names.add(name)
            else:
                index.local_by_name[name].append(LocalRepository(checkouts[directory], own_remotes))
    if any(is_path_excluded(config, problem.scope) for problem in scan.problems):
        index.patterns = ()  # They could match the repository of the excluded checkout that was not read.
    else:
        index.has_unread_checkouts = bool(scan.problems)
    return index


def _find_excluded_checkouts(request: SourceRequest, scan: SourceResult) -> dict[Path, Checkout]:
    """Return the excluded repositories by main directory. Only `repositories` globs justify a deep search."""
    config, checkouts = request.config, list[Checkout]()
    directories = [directory for directory in list_excluded_directories(config.exclude) if Path(directory).is_dir()]
    if config.exclude and get_forge_config(config, request.source_name).repositories:
        unfiltered = replace(config, exclude=(), git=replace(config.git, roots=(*config.git.roots, *directories)))
        checkouts += [group[0] for group in discover_checkouts(replace(request, config=unfiltered), scan).values()]
    else:
        for directory in directories:
            with suppress(OSError):
                checkouts += filter(None, [find_checkout_at(Path(directory))])
    return {
        checkout.main_directory: checkout
        for checkout in checkouts
        if is_path_excluded(config, checkout.list_equivalent_paths()[-1])  # Not just one of its worktrees.
    }


def _read_remotes(directory: Path) -> dict[Remote, bool]:
    remotes: dict[Remote, bool] = {}
    for line in run_git(directory, "remote", "--verbose").splitlines():  # It applies `url.*.insteadOf`.
        name, _, description = line.partition("\t")
        if remote := parse_remote_url(description.partition(" ")[0]):
            remotes[remote] = remotes.get(remote, False) or name == "origin"
    return remotes
