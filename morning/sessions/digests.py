"""Loads the digest of each transcript, parsing only the lines appended since it was cached."""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from morning.core.checkout import resolve_main_checkout
from morning.core.errors import Problem, ProblemCode
from morning.core.paths import abbreviate_home
from morning.core.project import Project
from morning.core.session_digest import DIGEST_VERSION, ParserState, SessionDigest, remove_inherited_turns
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key, remove_control_characters
from morning.privacy.exclusion import compute_exclusion_key, is_path_excluded
from morning.privacy.sanitization import sanitize_prose
from morning.sessions.agents.parser import MAX_TITLE_LENGTH
from morning.sessions.agents.records import MAX_LINE_BYTES, open_transcript
from morning.sessions.discovery import TranscriptFile, list_transcripts
from morning.sessions.moved_projects import ProjectLocator
from morning.sessions.projects import build_session_project, list_referenced_directories
from morning.state.connection import connect_to_file, get_history_path
from morning.state.tombstones import compute_prompt_key, get_forgetting_time
from morning.system.deadline import read_concurrently

_CHECKSUM_BYTES = 512
_UNDECIDED_PROBLEM = Problem(
    ProblemCode.INPUT_SKIPPED,
    "Left out a session whose directory is gone: it may have been a worktree of an excluded project.",
    "Sessions started with `claude -w NAME` are always attributed.",
    repeat_key="undecided worktree",
)


def load_digests(
    files: list[TranscriptFile], request: SourceRequest, main_checkouts: Mapping[str, str] = frozendict()
) -> SourceResult:
    """Return a result with the digests of `files` in the same order, without what `exclude` covers.

    `main_checkouts` has, by path, those that were found earlier for transcripts that may no longer be cached.
    """
    loader = _DigestLoader(request, get_cached_digests(file.path for file in files), main_checkouts)
    return read_concurrently(files, loader.load_digest, thread_count=2)


def get_cached_digests(paths: Iterable[str]) -> dict[str, SessionDigest]:
    """Return the cached digest of each of the transcripts `paths` that has one. No failure here stops a run."""
    digests = {}
    with suppress(sqlite3.DatabaseError), closing(connect_to_file(get_history_path(), read_only=True)) as database:
        for path in paths:
            for (text,) in database.execute("SELECT digest FROM session_digests WHERE path = ?", (path,)):
                with suppress(msgspec.DecodeError):
                    digests[path] = msgspec.json.decode(text, type=SessionDigest)
    return digests


@dataclass
class _DigestLoader:
    request: SourceRequest
    cached_digests: dict[str, SessionDigest]
    main_checkouts: Mapping[str, str]

    def __post_init__(self) -> None:
        self._cache_key = compute_key(DIGEST_VERSION, compute_exclusion_key(self.request.config))
        self._is_excluded = cache(partial(is_path_excluded, self.request.config))
        self._locator = ProjectLocator(self.request)

    def load_digest(self, file: TranscriptFile) -> SourceResult:
        cached, result = self.cached_digests.get(file.path), SourceResult()
        digest = cached if cached and self._is_reusable(cached) else self._build_empty_digest(file, cached)
        if digest.parser_state.file_version != file.version:
            digest = self._parse_new_lines(file, digest)
            if digest.parser_state.file_version:
                result.changed_digest_paths.append(file.path)
        if digest.is_cut_off and digest.start_directory:
            # Events stored before `exclude` covered the omitted turns have no excluded directory to be filtered by.
            kept_keys = {prompt.activity_key for prompt in digest.prompts}
            all_keys = {prompt.activity_key for prompt in file.agent.read_prompts(file.path)}
            result.withdrawn_keys = sorted(all_keys - kept_keys)
            result.cut_off_times[file.session_id] = digest.last_activity_at
        if digest.is_cut_off and not digest.turns:
            return SourceResult(withdrawn_keys=result.withdrawn_keys, cut_off_times=result.cut_off_times)
        if not (main_checkout := self._find_main_checkout(digest, result)):
            keys = [prompt.activity_key for prompt in digest.prompts]
            return SourceResult(
                problems=[_UNDECIDED_PROBLEM] if keys else [],
                withdrawn_keys=keys + result.withdrawn_keys,
                cut_off_times={file.session_id: 0},
            )
        if self._is_excluded(main_checkout):
            return SourceResult()
        digest.main_checkout = main_checkout
        result.problems = _list_parse_problems(digest)
        tombstones = self.request.tombstones
        result.digests = [
            remove_forgotten_turns(digest, self._get_forgetting_time(digest), tombstones) if tombstones else digest
        ]
        if result.digests[0] is not digest:  # Its parser state no longer matches its turns.
            result.changed_digest_paths = []
        return result

    def _is_reusable(self, cached: SessionDigest) -> bool:
        return cached.parser_state.cache_key == self._cache_key and cached.last_activity_at <= self.request.window.end

    def _build_empty_digest(self, file: TranscriptFile, cached: SessionDigest | None) -> SessionDigest:
        return SessionDigest(
            path=file.path,
            session_id=file.session_id,
            tool=file.tool,
            # It cannot be found again once a worktree is gone.
            main_checkout=cached.main_checkout if cached else self.main_checkouts.get(file.path, ""),
            parser_state=ParserState(cache_key=self._cache_key),
        )

    def _parse_new_lines(self, file: TranscriptFile, digest: SessionDigest) -> SessionDigest:
        included_paths = set()

        def is_excluded(path: str) -> bool:
            if self._is_excluded(path):
                return True
            included_paths.add(path)
            return False

        with open_transcript(file.path) as stream:
            if _compute_checksum(stream, digest.parser_state.offset) != digest.parser_state.checksum:
                digest = self._build_empty_digest(file, None)
            state = digest.parser_state
            parser = file.agent.parser_type(digest, self.request.window.end, is_excluded)
            parser.parse_stream(stream)
            state.checksum = _compute_checksum(stream, state.offset)
        directories = list_referenced_directories(included_paths, digest.start_directory)
        digest.referenced_directories = sorted(directories.union(digest.referenced_directories))
        if file.title is not None:  # It may describe the turns that were cut off.
            digest.custom_title = "" if digest.is_cut_off else sanitize_prose(file.title, MAX_TITLE_LENGTH)
        state.file_version = "" if parser.has_skipped_later_records else file.version
        return digest

    def _find_main_checkout(self, digest: SessionDigest, result: SourceResult) -> str | None:
        """Return the session's main checkout, or None while it cannot be decided whether that is excluded."""
        start_directory = digest.start_directory or "/"
        is_present = os.path.isdir(start_directory)
        directory = resolve_main_checkout(start_directory if is_present else digest.main_checkout or start_directory)
        if os.path.isdir(directory):
            known = self._locator.find_known_checkout(directory)  # Renaming a repository breaks its worktrees' links.
            return remove_control_characters(known.main_directory if known else directory)
        owner = self._locator.find_main_checkout(digest, directory, result)
        # If they differ, its repository is known, so `exclude` can decide by path.
        return directory if owner is None and directory != start_directory else owner

    def _get_forgetting_time(self, digest: SessionDigest) -> float:
        """Return when `forget` last covered `digest`, under the present or a former directory of its project."""
        projects = [build_session_project(digest)]
        former_directories = [
            checkout.directory
            for checkout in self._locator.known_checkouts
            if checkout.is_main and checkout.main_directory == digest.main_checkout
        ]
        former_directories += [] if os.path.isdir(digest.start_directory) else [digest.start_directory]
        projects += [Project(os.path.basename(directory), directory) for directory in former_directories]
        return max(get_forgetting_time(self.request.tombstones, project, digest.session_id) for project in projects)


def _compute_checksum(stream: BinaryIO, offset: int) -> int:
    start = max(0, offset - _CHECKSUM_BYTES)
    stream.seek(start)
    return zlib.crc32(stream.read(offset - start))


def _list_parse_problems(digest: SessionDigest) -> list[Problem]:
    name = abbreviate_home(digest.path)
    if digest.has_oversized_line:
        message = f"Skipped a line over the limit of {MAX_LINE_BYTES:,} bytes in the session {name}."
    elif digest.has_invalid_line and not digest.turns:
        message = f"Skipped the session {name}: it is not one JSON record a line."
    else:
        return []
    return [Problem(ProblemCode.INPUT_SKIPPED, message, repeat_key=compute_key(digest.path))]


def remove_forgotten_turns(digest: SessionDigest, start: float, tombstones: Mapping[str, float]) -> SessionDigest:
    """Return `digest` itself, or a copy without the turns that `forget` removed and the texts that describe them."""
    turns = [
        turn
        for turn in digest.turns
        if turn.started_at >= start and not any(compute_prompt_key(prompt) in tombstones for prompt in turn.prompts)
    ]
    if len(turns) == len(digest.turns):
        return digest
    return replace(digest, turns=turns, custom_title="", generated_title="", plan_title="", recap="", pending_tasks="")


@dataclass(frozen=True)
class TypedPrompt:
    session_id: str
    directory: str  # Where the session started.
    main_checkout: str  # Of the repository that contains `directory`, or `directory` itself if there is none.
    timestamp: float
    text: str  # Redacted, and without pastes.


def list_typed_prompts(request: SourceRequest, start: float, end: float) -> list[TypedPrompt]:
    """Return the prompts from `start` to `end`, oldest first, except those of excluded projects.

    A prompt that a fork inherited is listed once. An unreadable transcript is skipped: the sessions source reports it.
    """
    transcripts = list_transcripts(request.config, SourceResult())
    recent = (file for file in transcripts if file.agent.updates_memory and file.modified_at >= start)
    files = sorted(file for file in recent if not file.agent.get_other_home(file.path))  # It may be another account's.
    prompts = [
        TypedPrompt(digest.session_id, digest.start_directory, digest.main_checkout, prompt.timestamp, prompt.text)
        for digest in remove_inherited_turns(load_digests(files, request).digests)
        for prompt in digest.prompts
        if prompt.text and digest.start_directory and start <= prompt.timestamp <= end
    ]
    return sorted(prompts, key=lambda prompt: prompt.timestamp)
