"""The `Agent` protocol, which covers all that differs between coding agents, and the list of its implementations."""

import os
import pkgutil
from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import Any, Protocol
lazy import shutil

from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.facts import LiveState
from morning.core.session_digest import Prompt, SessionTask
from morning.core.source_records import SourceResult
lazy from morning.sessions.agents.parser import DigestParser

DEFAULT_RETENTION_DAYS = 30  # How long Claude Code keeps a transcript.

# "module:class" by `Agent.name`. A module is imported on first use.
AGENTS = {
    "claude": "morning.sessions.agents.claude:ClaudeCode",
    "codex": "morning.sessions.agents.codex:Codex",
}


class Agent(Protocol):
    """An implementation subclasses this for its defaults. Its module keeps slow imports lazy."""

    name: str  # Its executable, the stored `tool` of its sessions, and its switch in `SessionsConfig` if it has one.
    product_name: str
    home_variable: str  # The environment variable that moves its files.
    resume_argument: str  # Precedes a session id on its command line.
    parser_type: type[DigestParser[Any]]
    has_project_directories: bool = False  # Each directory of transcripts is for one project, and is named after it.
    updates_memory: bool = False  # Its prompts are sent to the memory call.

    def list_transcript_roots(self, config: Config) -> dict[str, int]:
        """Return each directory that holds transcripts, with the number of directory levels between it and them."""

    def get_watched_directory(self, today: date) -> str:
        """Return the directory that changes when a session starts in a new project."""

    def read_start_directory(self, path: str) -> str:
        """Return where the session at `path` started, or "" if a program and not a person started it."""

    def read_prompts(self, path: str) -> Iterator[Prompt]:
        """Yield every possible prompt at `path`, much faster than a parser. Nothing is redacted or excluded."""

    def get_other_home(self, path: str) -> str:
        """Return the config directory that has the transcript `path`, or "" if that is the primary one."""
        return ""

    def list_ignored_session_ids(self, result: SourceResult) -> set[str]:
        """Return the sessions that are copies of another agent's. Watch what was read in `result`."""
        return set()

    def rank_copy(self, size: int, modified_at: float) -> float:
        """Of several transcripts of one session, the one with the highest value is read. By default, they only grow."""
        return size

    def get_session_id(self, file_stem: str) -> str:
        return file_stem

    def read_titles(self, result: SourceResult) -> dict[str, str] | None:
        """Return the titles by session id, or None if the transcripts hold them. Add any problem to `result`."""
        return None

    def read_tasks(self, path: str, result: SourceResult) -> list[SessionTask]:
        """Return the task list that the agent keeps beside the transcript `path`, and watch its files in `result`."""
        return []

    def read_live_states(self, config: Config) -> dict[str, LiveState]:
        """Return the state of each session that is open now, by its id. Return {} if the agent does not say in time."""
        return {}

    def get_retention_days(self) -> int | None:
        """Return how long the agent keeps a transcript after its last change, or None if it deletes none."""
        return None

    def find_executable(self, config: Config) -> str:
        """Return the absolute path of the executable. Raise `MorningError` if it is missing."""
        if executable := shutil.which(self.name):
            return os.path.abspath(executable)
        hint = f"Install {self.product_name}, or add its directory to PATH."
        raise MorningError(f"`{self.name}` was not found.", hint)


@cache
def get_agent(name: str) -> Agent:
    agent: Agent = pkgutil.resolve_name(AGENTS[name])()
    return agent


def list_enabled_agents(config: Config) -> list[Agent]:
    return [get_agent(name) for name in AGENTS if config.sessions.is_agent_enabled(name)]
