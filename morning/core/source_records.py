"""The request and result of a source, and the versions of the paths that it watches."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from typing import Literal, Protocol, Self

import msgspec
from msgspec import Struct

from morning.core.config import Config
from morning.core.errors import Problem
from morning.core.facts import Fact, OpenItemFact
from morning.core.locations import Location
from morning.core.project import Project
from morning.core.session_digest import SessionDigest
from morning.core.text import ID_LENGTH
from morning.core.time import TimeWindow

_SUBDIRECTORIES_SUFFIX = "/*/"  # Marks a watched path for which only the names of its subdirectories count.
_NOTE_TREE_SUFFIX = "/**/"  # Marks a watched directory for which every note and directory below it counts.

type ExclusionSubject = Fact | Project | Location | str | None  # A string is a path.
type ExclusionCheck = Callable[[ExclusionSubject], bool]
type MemoryEditState = Literal["proposed", "waiting", "writing", "applied", "rejected", "undone"]
# By the key of a line of the reminders note, the date on which each copy of it was first seen, oldest first.
type ReminderDates = dict[str, list[date]]
# By memory directory, the user's recent prompts as the model receives them, oldest first.
type MemoryPrompts = dict[str, list[dict[str, str]]]

NOTE_SUFFIXES = (".md", ".markdown", ".txt")


class MemoryEdit(Struct, frozen=True, kw_only=True):
    """A change to one line of a memory file."""

    key: str
    path: str
    project_directory: str
    old_line: str  # Empty to append.
    new_line: str  # Empty to delete.
    reason: str
    evidence: list[str]
    hash_before: str  # Of the file as it was read.
    hash_after: str = ""  # Of the file as it was written.
    guard_failure: str = ""  # Why it may not be applied automatically.
    state: MemoryEditState = "proposed"
    updated_on: date = date.min
    is_automatic: bool = False
    session_directories: list[str] = []  # Of the prompts that were sent with the file. Excluding any hides the edit.

    @property
    def id(self) -> str:
        return self.key[:ID_LENGTH]

    def apply_exclusion(self, is_excluded: ExclusionCheck) -> Self | None:
        return None if any(map(is_excluded, (self.path, self.project_directory, *self.session_directories))) else self


class KnownCheckout(Struct, frozen=True):
    """A directory that is or was a checkout. If it is not `main_directory`, it is a worktree or a former path."""

    directory: str
    main_directory: str  # Where its repository was last found.
    repository_id: str  # From `Checkout.compute_repository_id`.
    is_main: bool  # It was the main checkout. A worktree's path may be reused for another repository at any time.
    seen_on: date

    def apply_exclusion(self, is_excluded: ExclusionCheck) -> Self | None:
        # A project that moved into an excluded directory stays known, so that `exclude` covers its former one.
        return None if is_excluded(self.directory) else self


class ModelCallRecord(Struct, frozen=True):
    """The outcome and cost of one model call, including its retries."""

    purpose: str  # For a source's call, the name of that source.
    error: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float = 0
    has_reached_api: bool = True  # False only if it is certain that no authenticated request arrived.
    has_timed_out: bool = False  # It exceeded `claude.timeout`, so its tokens and cost are unknown.


class RepositorySelection(Struct, frozen=True):
    """Limits the git source, between runs, to the repositories that the user may have touched."""

    checkout_directories: list[str]  # Of those that changed, or that had recent or uncommitted work.
    idle_directories: list[str]  # The main directories of the other known ones.
    active_since: float  # An idle repository with a session after this is read all the same.
    needs_search: bool  # The directories under `git.roots` may have changed.


class SourceRequest(Struct, frozen=True, kw_only=True):
    source_name: str = ""
    config: Config
    now: datetime
    window: TimeWindow
    history_start: float  # `window.start` or, in the source's first run, early enough for a weekly review.
    use_model: bool = False
    model_timeout_count: int = 0  # How often this source's model call has timed out since it last succeeded.
    is_scheduled: bool = False
    stores_events: bool = True  # False if only its open items and state will be stored.
    needs_events: bool = True  # False if it may omit events that are not stored yet.
    state: str = ""  # The JSON that this source stored in its last run.
    refused_edits: list[MemoryEdit] = []  # Rejected or undone, oldest first. Only the memory source gets them.
    item_scopes: list[str] = []  # The scopes in which this source has stored open items.
    remote_items: list[OpenItemFact] = []  # The pull requests, issues or tickets that the user has not closed.
    reminder_dates: ReminderDates = {}  # Only the notes source gets them.
    postponed_session_ids: list[str] = []  # Sessions that wait for the analysis, however old they are.
    tombstones: dict[str, float] = {}  # What `forget` removed, as in `RetentionPolicy`.
    known_checkouts: tuple[KnownCheckout, ...] = ()  # In the order in which they were first seen.
    repository_selection: RepositorySelection | None = None  # None reads every repository.

    @property
    def is_first_run(self) -> bool:
        return self.history_start < self.window.start

    def decode_state[T](self, state_type: type[T]) -> T:
        return msgspec.json.decode(self.state, type=state_type) if self.state else state_type()


class SourceResult(Struct, omit_defaults=True):
    facts: list[Fact] = []
    problems: list[Problem] = []
    skipped_scopes: list[str] = []  # Not read because they cannot have changed. Their open items are kept.
    missing_scopes: list[str] = []  # Deleted. Their open items close, but regain overrides and ages if they return.
    withdrawn_keys: list[str] = []  # Of events that `exclude` covers, in case they were stored before it did.
    cut_off_times: dict[str, float] = {}  # By session id: `exclude` covers whatever that session did later.
    digests: list[SessionDigest] = []  # Of the recent sessions, oldest first.
    changed_digest_paths: list[str] = []  # Those of `digests` to cache.
    checkouts: list[KnownCheckout] = []  # Those that it found, or whose repository it identified.
    memory_edits: list[MemoryEdit] = []
    memory_prompts: MemoryPrompts = {}  # For the verification call. They are not stored.
    model_calls: list[ModelCallRecord] = []
    state: str = ""  # Empty keeps the stored state.
    watched_paths: dict[str, int] = {}  # Each path that its open items depend on, with its `get_path_version`.
    reminder_dates: ReminderDates | None = None  # None keeps the stored ones.
    has_failed: bool = False

    def encode_state(self, state: object) -> None:
        self.state = msgspec.json.encode(state).decode()

    def watch_path(self, path: str | os.PathLike[str]) -> None:
        """Record that the open items are outdated once `path` changes. Call it before reading `path`."""
        if (name := os.fspath(path)).isprintable():  # JSON cannot carry undecodable bytes.
            self.watched_paths[name] = get_path_version(name)

    def watch_subdirectories(self, directory: os.PathLike[str]) -> None:
        """Like `watch_path`, but only adding, removing or renaming a subdirectory of `directory` is a change."""
        self.watch_path(os.fspath(directory) + _SUBDIRECTORIES_SUFFIX)

    def watch_note_tree(self, root: os.PathLike[str]) -> set[str]:
        """Watch every note and directory below `root` as one entry. Return the paths that it covers."""
        if not (name := os.fspath(root)).isprintable():
            return set()
        change_times = list_change_times(name)
        self.watched_paths[name + _NOTE_TREE_SUFFIX] = sum_change_times(change_times)
        return set(change_times)

    @property
    def is_complete(self) -> bool:
        """False if the source failed, or could not read one of its scopes."""
        return not self.has_failed and not any(problem.scope for problem in self.problems)

    def merge_result(self, other: Self) -> None:
        self.facts += other.facts
        self.problems += other.problems
        self.skipped_scopes += other.skipped_scopes
        self.missing_scopes += other.missing_scopes
        self.withdrawn_keys += other.withdrawn_keys
        self.cut_off_times |= other.cut_off_times
        self.digests += other.digests
        self.changed_digest_paths += other.changed_digest_paths
        self.checkouts += other.checkouts
        self.model_calls += other.model_calls
        self.watched_paths |= other.watched_paths
        if other.reminder_dates is not None:
            self.reminder_dates = other.reminder_dates


def get_path_version(path: str) -> int:
    """Return a number that changes when the watched `path` does, or 0 if it is inaccessible.

    It is the inode change time, which unlike mtime cannot be set, or a checksum for a watched directory.
    """
    if path.endswith(_NOTE_TREE_SUFFIX):
        return sum_change_times(list_change_times(path.removesuffix(_NOTE_TREE_SUFFIX)))
    try:
        if path.endswith(_SUBDIRECTORIES_SUFFIX):
            with os.scandir(os.fsencode(path.removesuffix(_SUBDIRECTORIES_SUFFIX) or "/")) as entries:
                return 1 + zlib.crc32(b"/".join(sorted(entry.name for entry in entries if entry.is_dir())))
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


class ProgressCallback(Protocol):
    def __call__(self, step: str, outcome: str, fraction: float | None = None, /) -> None:
        """`outcome` is "" until `step` ends. `fraction` is how much of it is done, if that is known."""


def ignore_progress(step: str, outcome: str, fraction: float | None = None) -> None:
    pass


def list_change_times(root: str) -> dict[str, int]:
    """Return the inode change time of `root`, and of each visible directory and note below it, by path."""
    change_times, pending = {}, [root]
    while pending:
        directory = pending.pop()
        with suppress(OSError):  # Listing the notes reports it.
            change_times[directory] = os.stat(directory).st_ctime_ns
            for entry in list(os.scandir(directory)):
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif entry.name.lower().endswith(NOTE_SUFFIXES):
                    with suppress(OSError):  # A broken symlink.
                        change_times[entry.path] = entry.stat().st_ctime_ns
    return change_times


def sum_change_times(change_times: dict[str, int]) -> int:
    """Return a checksum of `change_times`. It needs no names, because a rename changes the directory's time."""
    return sum(change_times.values()) % 2**63
