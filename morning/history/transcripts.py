"""Turns transcripts into documents of the history. `read_transcript_batch` runs in a worker."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import Struct

from morning.core.config import Config
from morning.core.session_digest import SessionDigest
from morning.core.source_records import KnownCheckout, SourceRequest
from morning.core.text import compute_key
from morning.core.time import SECONDS_PER_DAY, TimeWindow
from morning.history.records import DocumentContent, HistoryDocument, HistoryEntry
from morning.privacy.sanitization import sanitize_line, sanitize_prose, sanitize_record
from morning.sessions.agents.parser import MAX_TITLE_LENGTH
from morning.sessions.digests import load_digests
from morning.sessions.discovery import TranscriptFile
from morning.sessions.projects import build_session_location, build_session_project
from morning.state.tombstones import compute_prompt_key, compute_session_key
from morning.system.deadline import get_remaining_seconds

_MAX_BATCH_CHARACTERS = 8_000_000
_MAX_BATCH_CPU_SECONDS = 2  # Each batch advances the progress bar, and costs the start of a worker.
_FILES_PER_READ = 16
# The history holds every turn, so an earlier `--now` must not make a transcript look rewound.
_END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


class BatchRequest(Struct, frozen=True):
    config: Config
    now: datetime
    files: list[TranscriptFile]
    main_checkouts: dict[str, str]  # By path, where they are known.
    known_checkouts: tuple[KnownCheckout, ...]


class TranscriptBatch(Struct):
    file_count: int = 0  # How many of the requested files it covers, from the first.
    contents: list[DocumentContent] = []
    digests: list[SessionDigest] = []  # Of the transcripts that were modified in the last day, for the cache.
    cut_off_ids: list[str] = []  # The sessions that `exclude` covers in part.
    unreadable_paths: list[str] = []


def read_transcript_batch(request: BatchRequest) -> TranscriptBatch:
    """Read the first of `request.files`, until the batch is full or half of the task's timeout has passed."""
    window = TimeWindow(0, request.now.timestamp(), _END_OF_TIME, request.now.date())
    source_request = SourceRequest(
        config=request.config,
        now=request.now,
        window=window,
        history_start=window.start,
        known_checkouts=request.known_checkouts,
    )
    batch, character_count, stop_time = TranscriptBatch(), 0, time.monotonic() + get_remaining_seconds() / 2
    while files := request.files[batch.file_count : batch.file_count + _FILES_PER_READ]:
        result = load_digests(files, source_request, request.main_checkouts)
        contents = [build_session_content(digest) for digest in result.digests]
        active_paths = {file.path for file in files if file.modified_at >= request.now.timestamp() - SECONDS_PER_DAY}
        batch.file_count += len(files)
        batch.contents += contents
        batch.digests += (digest for digest in result.digests if digest.path in active_paths)
        batch.cut_off_ids += result.cut_off_times
        batch.unreadable_paths += (problem.scope for problem in result.problems if problem.scope)
        character_count += sum(len(entry.text) for content in contents for entry in content.entries)
        is_full = character_count > _MAX_BATCH_CHARACTERS or time.process_time() > _MAX_BATCH_CPU_SECONDS
        if is_full or time.monotonic() > stop_time:
            break
    return batch


def build_session_content(digest: SessionDigest) -> DocumentContent:
    project = build_session_project(digest)
    other_directories = {*project.visited_directories, *digest.referenced_directories}
    document = HistoryDocument(
        key=compute_session_key(digest.session_id),
        title=sanitize_prose(digest.title, MAX_TITLE_LENGTH),
        project=sanitize_line(project.name),
        directories=[project.directory, digest.main_checkout, *sorted(other_directories - {project.directory})],
        session_id=digest.session_id,
        transcript_path=digest.path,
        location=sanitize_record(build_session_location(digest)),
        is_untrusted=False,
        is_partial=digest.is_cut_off,
    )
    return DocumentContent(document, [entry for entry in _build_entries(digest) if entry.text])


def _build_entries(digest: SessionDigest) -> Iterator[HistoryEntry]:
    """Yield the entries of `digest`. A turn's keys depend only on the turn, so its copy in a fork has the same."""
    for turn in digest.turns:
        for prompt in turn.prompts:
            yield HistoryEntry(compute_prompt_key(prompt), "prompt", prompt.timestamp, prompt.text)
        key = compute_key("answer", turn.prompts[0].id if turn.prompts else "", turn.started_at)
        yield HistoryEntry(key, "answer", turn.ended_at, turn.answer)
        names = (path.removeprefix(f"{digest.start_directory}/") for path in turn.edited_files)
        yield HistoryEntry(compute_key("files", key), "files", turn.ended_at, ", ".join(names))
    if digest.turns:
        text = "\n".join(filter(None, (digest.custom_title or digest.generated_title, digest.recap)))
        yield HistoryEntry(compute_key("title", digest.session_id), "summary", digest.last_activity_at, text)
