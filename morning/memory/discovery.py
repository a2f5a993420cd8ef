"""Finds and reads the memory directory of each project that has recent prompts."""

import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from morning.core.config import Config
from morning.core.errors import Problem, ProblemCode
from morning.core.paths import abbreviate_home
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key
from morning.core.time import SECONDS_PER_DAY
from morning.memory.directories import find_excluded_memories, get_memory_directory
from morning.memory.wording import is_preference_file
from morning.privacy.exclusion import is_path_excluded
from morning.system.deadline import read_concurrently
from morning.system.files import read_bytes
lazy from morning.sessions.digests import TypedPrompt, list_typed_prompts

INDEX_NAME = "MEMORY.md"
# Claude Code loads only this much of the index.
MAX_INDEX_LINES = 200
MAX_INDEX_CHARACTERS = 25_000

LOOKBACK_SECONDS = 7 * SECONDS_PER_DAY  # For prompts and commits.


@dataclass
class ProjectMemory:
    directory: Path
    # Oldest first. They can be from several projects, which then share the memory directory.
    prompts: list[TypedPrompt] = field(default_factory=list)
    files: dict[Path, bytes] = field(default_factory=dict)  # The index first.
    preference_paths: set[Path] = field(default_factory=set)  # Of the `feedback` and `user` memories.

    def __str__(self) -> str:
        return str(self.directory)

    @property
    def project_directory(self) -> Path:
        return Path(self.prompts[-1].main_checkout)


def find_active_memories(request: SourceRequest) -> tuple[list[ProjectMemory], SourceResult]:
    """Return the memories that have an index, by descending prompt count, and a result with any read problems."""
    prompts = list_typed_prompts(request, request.window.end - LOOKBACK_SECONDS, request.window.end)
    directories_by_cwd, result = _locate_memory_directories(prompts)
    memories: dict[Path, ProjectMemory] = {}
    for prompt in prompts:
        if directory := directories_by_cwd.get(prompt.directory):
            memories.setdefault(directory, ProjectMemory(directory)).prompts.append(prompt)
    result.problems += _remove_shared_memories(request, memories)
    result.merge_result(read_concurrently(memories.values(), partial(_read_memory_files, request.config)))
    for memory in memories.values():
        memory.files = dict(sorted(memory.files.items(), key=lambda item: (item[0].name != INDEX_NAME, item[0])))
    indexed_memories = (memory for memory in memories.values() if memory.directory / INDEX_NAME in memory.files)
    return sorted(indexed_memories, key=lambda memory: -len(memory.prompts)), result


def _locate_memory_directories(prompts: list[TypedPrompt]) -> tuple[dict[str, Path], SourceResult]:
    """Return the memory directory for each `directory` of `prompts`, and a result with any read problems."""
    main_checkouts = {prompt.directory: prompt.main_checkout for prompt in prompts if os.path.isabs(prompt.directory)}
    directories_by_cwd = {}

    def locate_directory(cwd: str) -> SourceResult:
        directories_by_cwd[cwd] = get_memory_directory(Path(main_checkouts[cwd]), Path(cwd))
        return SourceResult()

    return directories_by_cwd, read_concurrently(main_checkouts, locate_directory)


def _remove_shared_memories(request: SourceRequest, memories: dict[Path, ProjectMemory]) -> list[Problem]:
    """Remove from `memories` those that an excluded project may share. Return a problem for each."""
    if not memories:
        return []
    excluded, problems = find_excluded_memories(request), []
    for directory, memory in list(memories.items()):
        if excluded.may_include(directory, memory.project_directory):
            del memories[directory]
            if os.path.exists(directory / INDEX_NAME) and not is_path_excluded(request.config, directory):
                name = abbreviate_home(memory.project_directory)
                message = f"Skipped the memory of {name}: an excluded project may share its directory."
                hint = "Set an `autoMemoryDirectory` inside the project, in its `.claude/settings.local.json`."
                problems.append(Problem(ProblemCode.INPUT_SKIPPED, message, hint, repeat_key=compute_key(directory)))
    return problems


def _read_memory_files(config: Config, memory: ProjectMemory) -> SourceResult:
    """Fill `memory.files`. Return a result with a problem for each unreadable file."""

    def read_file(path: Path) -> SourceResult:
        # A symlink may point to a Markdown file elsewhere, but not to any other file type.
        if path.resolve().suffix == ".md" and path.is_file() and not is_path_excluded(config, path):
            data = read_bytes(path)
            data.decode()  # Raises unless the file is UTF-8.
            if is_preference_file(path, data):
                memory.preference_paths.add(path)
            memory.files[path] = data
        return SourceResult()

    names = sorted(os.listdir(memory.directory)) if (memory.directory / INDEX_NAME).exists() else []
    return read_concurrently((memory.directory / name for name in names if name.endswith(".md")), read_file)
