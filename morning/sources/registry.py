"""The list of sources, and the entry point through which a worker runs one."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec import Struct, structs

from morning.core.config import Config
from morning.core.source_records import SourceRequest, SourceResult
from morning.privacy.exclusion import is_excluded, remove_excluded
from morning.privacy.sanitization import sanitize_line, sanitize_record
from morning.sources.forges.registry import FORGES, list_enabled_forges, list_logged_in_hosts


@dataclass(frozen=True)
class Source:
    name: str
    target: str  # "module:function", imported only in the worker. It maps a `SourceRequest` to a `SourceResult`.
    # Sources with the same value share a process. Parsing transcripts needs a core of its own.
    worker: Literal["local", "sessions", "network", "monitor", "memory"]
    is_configured: Callable[[Config], bool] = lambda _: True  # If false, no worker is started for it.
    reads_digests: bool = False  # It starts after the local sources, to reuse the digests that they cached.
    is_state_private: bool = False  # Its stored state is erased once it is no longer configured.


def _is_forge_configured(name: str, config: Config) -> bool:
    return name in list_enabled_forges(config) and bool(list_logged_in_hosts(name))


SOURCES = (
    Source("git", "morning.sources.git.source:collect_git", "local"),
    Source("sessions", "morning.sessions.source:collect_sessions", "sessions"),
    Source("notes", "morning.sources.notes.source:collect_notes", "local"),
    Source(
        "news",
        "morning.sources.news.source:collect_news",
        "network",
        lambda config: bool(config.news.feeds or config.news.searches),
    ),
    Source(
        "commands", "morning.sources.commands:collect_command_output", "network", lambda config: bool(config.commands)
    ),
    Source(
        "calendar",
        "morning.sources.calendar.source:collect_calendar",
        "network",
        lambda config: bool(config.calendar.sources),
        is_state_private=True,
    ),
    *(
        Source(name, "morning.sources.forges.source:collect_forge", "network", partial(_is_forge_configured, name))
        for name in FORGES
    ),
    Source(
        "monitor", "morning.sources.monitor.source:collect_changes", "monitor", lambda config: bool(config.monitor.urls)
    ),
    Source("memory", "morning.memory.source:collect_memory_edits", "memory", reads_digests=True),
)
SOURCE_NAMES = tuple(source.name for source in SOURCES)
LOCAL_SOURCE_NAMES = tuple(source.name for source in SOURCES if source.worker in ("local", "sessions"))


class SourceInvocation(Struct, frozen=True):
    target: str
    request: SourceRequest


def run_source(invocation: SourceInvocation) -> SourceResult:
    """Run a source, then filter and sanitise its result. No text reaches the orchestrator by another route."""
    result: SourceResult = pkgutil.resolve_name(invocation.target)(invocation.request)
    _filter_result(invocation.request.config, result)  # First, because redaction can alter a path.
    result.facts = [
        sanitize_record(structs.replace(fact, source=invocation.request.source_name)) for fact in result.facts
    ]
    result.problems = [sanitize_record(problem) for problem in result.problems]
    result.skipped_scopes = [sanitize_line(scope) for scope in result.skipped_scopes]
    return result


def _filter_result(config: Config, result: SourceResult) -> None:
    if not config.exclude:
        return
    check = partial(is_excluded, config)
    result.facts = [fact for fact in result.facts if not check(fact)]
    result.problems = [problem for problem in result.problems if not check(problem.scope)]
    result.skipped_scopes = [scope for scope in result.skipped_scopes if not check(scope)]
    result.missing_scopes = [scope for scope in result.missing_scopes if not check(scope)]
    result.watched_paths = {path: version for path, version in result.watched_paths.items() if not check(path)}
    result.checkouts = remove_excluded(config, result.checkouts)
    result.memory_edits = remove_excluded(config, result.memory_edits)
