"""Lists the transcripts of Claude Code and Codex, and the directories in which their sessions started."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from morning.core.config import Config
from morning.core.errors import Problem
from morning.core.locations import SessionTool
from morning.core.paths import get_claude_path, get_codex_path
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key
from morning.core.time import SECONDS_PER_DAY
lazy from morning.sessions.agents.claude import read_start_directory
lazy from morning.sessions.agents.codex import read_start_directory_codex, read_titles
lazy from morning.sessions.projects import is_directory_excluded, resolve_main_checkout

RETENTION_SECONDS = 30 * SECONDS_PER_DAY  # How long Claude Code keeps a transcript.
_CODEX_DATE_DEPTH = 3  # sessions/YYYY/MM/DD
_UUID_LENGTH = 36
_UNREADABLE_MESSAGE = "Could not read a transcript. Its path is omitted, because it may name an excluded project."


@dataclass(frozen=True, order=True)
class TranscriptFile:
    modified_at: float
    path: str
    version: str  # Changes when the file does.
    size: int  # In bytes.
    tool: SessionTool = "claude"
    title: str = ""  # Not yet redacted. Codex stores it outside the transcript.

    def __str__(self) -> str:
        return self.path

    @property
    def session_id(self) -> str:
        stem = os.path.basename(self.path).removesuffix(".jsonl")
        return stem[-_UUID_LENGTH:] if self.tool == "codex" else stem

    @property
    def directory(self) -> str:
        return os.path.dirname(self.path)


def list_transcripts(config: Config, result: SourceResult) -> list[TranscriptFile]:
    """Return all transcripts, newest first. Add the watched paths and any problems to `result`."""
    files = list(_find_transcripts(get_claude_path("projects"), 1, "claude", result))
    if config.sessions.codex:
        files += _list_codex_transcripts(result)
    return sorted(files, reverse=True)


def has_codex_transcripts() -> bool:
    """Return whether Codex has recorded a session. No file is opened."""
    return any(_find_codex_transcripts(SourceResult()))


def _list_codex_transcripts(result: SourceResult) -> Iterator[TranscriptFile]:
    titles = read_titles(result)
    for file in _find_codex_transcripts(result):
        title = titles.get(file.session_id, "")
        yield TranscriptFile(
            file.modified_at, file.path, f"{file.version} {compute_key(title)}", file.size, "codex", title
        )


def _find_codex_transcripts(result: SourceResult) -> Iterator[TranscriptFile]:
    yield from _find_transcripts(get_codex_path("sessions"), _CODEX_DATE_DEPTH, "codex", result)
    yield from _find_transcripts(get_codex_path("archived_sessions"), 0, "codex", result)


def _find_transcripts(directory: str, depth: int, tool: SessionTool, result: SourceResult) -> Iterator[TranscriptFile]:
    """Yield the transcripts in the directories that are `depth` levels below `directory`."""
    for entry in _scan_directory(directory, result):
        if depth:
            yield from _find_transcripts(entry.path, depth - 1, tool, result)
            continue
        with suppress(OSError):  # A transcript may be deleted or archived at any time.
            if entry.name.endswith(".jsonl") and entry.is_file() and entry.path.isprintable():
                result.watch_path(entry.path)
                stat = entry.stat()
                yield TranscriptFile(
                    stat.st_mtime, entry.path, f"{stat.st_size} {stat.st_ctime_ns}", stat.st_size, tool
                )


def find_recent_project_directories(request: SourceRequest) -> list[str]:
    """Return the directories with a recent session, newest first, except those that `request.config` excludes."""
    directories = find_start_directories(request.config, request.window.start - RETENTION_SECONDS)
    return [directory for directory in directories if not is_directory_excluded(request.config, directory)]


def hide_excluded_transcripts(config: Config, files: list[TranscriptFile], result: SourceResult) -> None:
    """Remove excluded projects from the paths in `result`, which are stored: a transcript's path names its project."""
    if not config.exclude:
        return
    files = [file for file in files if file.tool == "claude"]  # A Codex path has only a date and an id.
    included = {os.path.dirname(digest.path) for digest in result.digests}
    skipped_paths = set(result.skipped_scopes)
    unread_directories = _map_start_directories([file for file in files if file.path in skipped_paths])
    included |= {name for name, cwd in unread_directories.items() if not is_directory_excluded(config, cwd)}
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

    Codex groups its transcripts by date, so each of those is mapped by its own path.
    """
    cwd_by_directory: dict[str, str] = {}
    for file in files:
        is_codex = file.tool == "codex"
        if (key := file.path if is_codex else file.directory) not in cwd_by_directory:
            with suppress(OSError):  # `collect_sessions` reports it.
                cwd = read_start_directory_codex(file.path) if is_codex else read_start_directory(file.path)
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
