"""Lists the transcripts of each agent, and the directories in which their sessions started."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from morning.core.config import Config
from morning.core.errors import Problem, ProblemCode
from morning.core.paths import abbreviate_home
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key
from morning.core.time import SECONDS_PER_DAY
from morning.sessions.agents.registry import DEFAULT_RETENTION_DAYS, Agent, get_agent, list_enabled_agents
lazy from morning.core.checkout import resolve_main_checkout
lazy from morning.privacy.exclusion import is_path_excluded

RETENTION_SECONDS = DEFAULT_RETENTION_DAYS * SECONDS_PER_DAY
_UNREADABLE_MESSAGE = "Could not read a transcript. Its path is omitted, because it may name an excluded project."


@dataclass(frozen=True, order=True)
class TranscriptFile:
    modified_at: float
    path: str
    version: str  # Changes when the file does.
    size: int  # In bytes.
    tool: str  # The `Agent.name`.
    session_id: str
    title: str | None  # Not yet redacted. None if the transcript itself holds it.

    def __str__(self) -> str:
        return self.path

    @property
    def agent(self) -> Agent:
        return get_agent(self.tool)

    @property
    def directory(self) -> str:
        return os.path.dirname(self.path)


def list_transcripts(config: Config, result: SourceResult) -> list[TranscriptFile]:
    """Return one transcript of each session, newest first. Add the watched paths and any problems to `result`."""
    copies = defaultdict[tuple[str, ...], list[TranscriptFile]](list)
    for agent in list_enabled_agents(config):
        for file in _read_transcript_files(config, agent, result):
            project = os.path.basename(file.directory) if agent.has_project_directories else ""
            copies[file.tool, file.session_id, project].append(file)
    # Of equal copies, the first is in the primary directory.
    files = (
        max(group, key=lambda file: file.agent.rank_copy(file.size, file.modified_at)) for group in copies.values()
    )
    return sorted(files, reverse=True)


def list_missing_directory_problems(config: Config) -> list[Problem]:
    return [
        Problem(
            ProblemCode.PATH_UNREADABLE,
            f"{abbreviate_home(directory)} in sessions.directories has no projects directory.",
            "Name a config directory of Claude Code, such as ~/.claude-work.",
            scope=directory,
        )
        for directory in config.session_directories
        if not os.path.isdir(f"{directory}/projects")
    ]


def has_transcripts(config: Config, agent: Agent) -> bool:
    """Return whether `agent` has recorded a session. No file is opened."""
    return any(_find_transcript_entries(config, agent, SourceResult()))


def _read_transcript_files(config: Config, agent: Agent, result: SourceResult) -> Iterator[TranscriptFile]:
    titles, ignored_ids = agent.read_titles(result), agent.list_ignored_session_ids(result)
    for entry in _find_transcript_entries(config, agent, result):
        with suppress(OSError):  # A transcript may be deleted or archived at any time.
            session_id = agent.get_session_id(entry.name.rpartition(".jsonl")[0])
            if session_id in ignored_ids or not entry.is_file():
                continue
            result.watch_path(entry.path)
            stat = entry.stat()
            title = None if titles is None else titles.get(session_id, "")
            version = f"{stat.st_size} {stat.st_ctime_ns} {compute_key(title) if title else ''}"
            yield TranscriptFile(stat.st_mtime, entry.path, version, stat.st_size, agent.name, session_id, title)


def _find_transcript_entries(config: Config, agent: Agent, result: SourceResult) -> Iterator[os.DirEntry[str]]:
    for root, depth in agent.list_transcript_roots(config).items():
        entries = _scan_directory(root, result)
        for _ in range(depth):
            entries = [*_scan_directory(entry.path, result) for entry in entries]
        yield from (
            entry for entry in entries if entry.name.endswith((".jsonl", ".jsonl.zst")) and entry.path.isprintable()
        )


def find_recent_project_directories(request: SourceRequest) -> list[str]:
    """Return the directories with a recent session, newest first, except those that `request.config` excludes."""
    directories = find_start_directories(request.config, request.window.start - RETENTION_SECONDS)
    return [directory for directory in directories if not is_path_excluded(request.config, directory)]


def list_project_transcripts(config: Config, main_directory: str, modified_since: float) -> list[TranscriptFile]:
    """Return the transcripts of the sessions that started in the project `main_directory`, oldest first."""
    files = sorted(file for file in list_transcripts(config, SourceResult()) if file.modified_at >= modified_since)
    keys = {key for key, cwd in _map_start_directories(files).items() if resolve_main_checkout(cwd) == main_directory}
    return [file for file in files if not keys.isdisjoint((file.directory, file.path))]


def hide_excluded_transcripts(config: Config, files: list[TranscriptFile], result: SourceResult) -> None:
    """Remove excluded projects from the paths in `result`, which are stored: a transcript's path names its project."""
    if not config.exclude:
        return
    files = [file for file in files if file.agent.has_project_directories]
    included = {os.path.dirname(digest.path) for digest in result.digests}
    skipped_paths = set(result.skipped_scopes)
    unread_directories = _map_start_directories([file for file in files if file.path in skipped_paths])
    included |= {name for name, cwd in unread_directories.items() if not is_path_excluded(config, cwd)}
    for file in files:
        if file.directory not in included:
            result.watched_paths.pop(file.directory, None)
            result.watched_paths.pop(file.path, None)
    hidden_paths = {file.path for file in files if file.directory not in included}
    result.problems = [
        replace(problem, message=_UNREADABLE_MESSAGE) if problem.scope in hidden_paths else problem
        for problem in result.problems
    ]


@cache
def find_start_directories(config: Config, modified_since: float) -> tuple[str, ...]:
    files = [file for file in list_transcripts(config, SourceResult()) if file.modified_at >= modified_since]
    directories = _map_start_directories(files).values()
    return tuple(dict.fromkeys(cwd if os.path.isdir(cwd) else resolve_main_checkout(cwd) for cwd in directories))


def _map_start_directories(files: list[TranscriptFile]) -> dict[str, str]:
    """Map each transcript directory to the first `cwd` in `files`. Its name encodes that path, but lossily.

    A transcript that is not in a project's directory is mapped by its own path.
    """
    cwd_by_directory: dict[str, str] = {}
    for file in files:
        key = file.directory if file.agent.has_project_directories else file.path
        if key not in cwd_by_directory:
            with suppress(OSError):  # `collect_sessions` reports it.
                cwd = file.agent.read_start_directory(file.path)
                if cwd and cwd.isprintable():
                    cwd_by_directory[key] = cwd
    return cwd_by_directory


def _scan_directory(directory: str, result: SourceResult) -> list[os.DirEntry[str]]:
    result.watch_path(directory)
    try:
        return list(os.scandir(directory))
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        result.problems.append(Problem.from_read_error(directory, error))
        return []
