"""The `Forge` protocol, which covers all that differs between code hosts, and the list of its implementations."""

import os
import pkgutil
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from typing import Literal, Protocol
lazy import shutil

from msgspec import Struct

from morning.core.config import Config, ForgeConfig
from morning.core.errors import Problem
from morning.sources.forges.turn import PullRequestState

# "module:class" by name, which is also that of its source and its config table. A module is imported on first use.
FORGES = {
    "github": "morning.sources.forges.github.forge:GitHub",
    "gitlab": "morning.sources.forges.gitlab.forge:GitLab",
}

# Reviews requested of the user, and of the user or their team; their open and merged pull requests; their issues.
type ListName = Literal["review", "team", "mine", "merged", "assigned"]


class ForgeEntry(Struct, frozen=True, kw_only=True):
    """A pull request or an issue in one of the user's lists."""

    list_name: ListName
    repository: str  # Its path on the host, such as "acme/api".
    fork: str = ""  # The repository that has `branch`.
    reference: str  # Such as "acme/api#57".
    url: str  # It determines the item's key.
    title: str
    branch: str = ""
    started_at: float  # When it was opened or, if it waits for a review, when that was requested.
    updated_at: float
    is_by_bot: bool = False
    state: PullRequestState = PullRequestState()  # For "mine".
    passing_commit_at: float = 0  # For "mine", as in `PullRequest`.
    merged_at: float = 0  # With its last commits, for "merged".
    commit_hashes: tuple[str, ...] = ()
    due_on: date | None = None


class KnownEntry(Struct, frozen=True):
    """An entry that an earlier reply listed."""

    list_name: ListName
    repository: str
    number: int
    login: str  # Whose list it was in. Empty if that was not recorded.


# An entry is one of the user's pull requests that has merged.
type Confirmation = Literal["open", "closed"] | ForgeEntry


class HostReply(Struct, frozen=True):
    entries: list[ForgeEntry]  # "review" precedes "team".
    omitted_counts: dict[ListName, int]  # Of the entries that were cut off the end of each list.
    problem: Problem | None = None  # Set if anything else is missing. Its scope is the host.
    login: str = ""
    review_list_url: str = ""  # The web page that lists the reviews that are requested of the user.


class Forge(Protocol):
    product_name: str  # The heading of its section.
    program: str  # Its command-line client, which has the user's login.

    def list_hosts(self, environment: Mapping[str, str]) -> list[str]:
        """Return the hosts that `program` has a login for in `environment`, without contacting them."""

    def fetch_host(self, host: str, merged_since: float, timeout: float) -> HostReply:
        """Return as much of the user's lists as `host` sent within `timeout` seconds."""

    def confirm_entries(self, host: str, known: Sequence[KnownEntry], timeout: float) -> dict[KnownEntry, Confirmation]:
        """Ask for each of `known` by its number whether it still belongs in its list. Omit those with no answer."""


@cache
def get_forge(name: str) -> Forge:
    forge: Forge = pkgutil.resolve_name(FORGES[name])()
    return forge


def get_forge_config(config: Config, name: str) -> ForgeConfig:
    forge_config: ForgeConfig = getattr(config, name)
    return forge_config


def list_enabled_forges(config: Config) -> list[str]:
    return [name for name in FORGES if get_forge_config(config, name).enabled]


def list_logged_in_hosts(name: str, environment: Mapping[str, str] = os.environ) -> list[str]:
    """Return the hosts of the forge `name` that can be read in `environment`."""
    forge = get_forge(name)
    return forge.list_hosts(environment) if find_program(forge, environment) else []


def find_program(forge: Forge, environment: Mapping[str, str] = os.environ) -> str | None:
    return shutil.which(forge.program, path=environment.get("PATH", ""))
