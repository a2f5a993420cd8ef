"""The state transitions of an edit, from proposal to undo. No other module writes to a memory file."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import date, timedelta
from pathlib import Path

from msgspec.structs import replace

from morning.core.config import Config
from morning.core.errors import MorningError, UsageError, wrap_error
from morning.core.paths import abbreviate_home, get_state_path
from morning.core.source_records import MemoryEdit, MemoryEditState
from morning.memory.lines import compute_hash, replace_line, revert_line, split_lines
from morning.memory.tables import delete_expired_memory_edits, get_memory_edits, save_memory_edit
from morning.state.connection import Database
from morning.system.files import acquire_lock, read_bytes, remove_file, write_files_atomically
lazy from morning.memory.guards import check_file_edits, check_resemblance, is_rewording
lazy from morning.memory.verification import UNSUPPORTED_REASON, ReviewReasons

REVIEW_PERIOD = timedelta(days=14)  # A waiting edit expires after this long.

_REFUSED_STATES = ("rejected", "undone")
_RETENTION_PERIOD = timedelta(days=90)  # Of edits and their backups.
_MIN_RETAINED_COUNT = 500  # Of each, whatever their age, so that a clock set ahead deletes none that is recent.
_MAX_BACKUP_SUFFIX_LENGTH = 100
_ISO_DATE_LENGTH = 10


def list_edits(database: Database, today: date) -> list[MemoryEdit]:
    """Return the retained edits, oldest first, except those that have expired by `today`."""
    edits = get_memory_edits(database, since=today - _RETENTION_PERIOD)
    return [edit for edit in edits if not _has_expired(edit, today)]


def list_refused_edits(database: Database) -> list[MemoryEdit]:
    """Return the rejected and undone edits of any age, oldest first."""
    return [edit for edit in get_memory_edits(database) if edit.state in _REFUSED_STATES]


def store_proposals(database: Database, edits: list[MemoryEdit], today: date) -> None:
    """Save each of `edits` that is new or still waiting for review, unless it rewords a refused edit."""
    if not edits:
        return
    # A refusal still applies while `exclude` hides it.
    stored_edits = {edit.key: edit for edit in get_memory_edits(database, include_excluded=True)}
    refused_edits = [edit for edit in stored_edits.values() if edit.state in _REFUSED_STATES]
    for edit in edits:
        previous = stored_edits.get(edit.key)
        if previous and (previous.state != "waiting" or _has_expired(previous, today)):
            continue
        # Verifying it again on each later day would give a false edit several chances to pass.
        if previous and previous.guard_failure == UNSUPPORTED_REASON:
            continue
        if any(is_rewording(edit, refused) for refused in refused_edits):
            continue
        resemblances = (check_resemblance(edit, refused) for refused in refused_edits)
        guard_failure = edit.guard_failure or next(filter(None, resemblances), "")
        updated_on = previous.updated_on if previous else today  # A repeated proposal does not extend the review.
        stored_edits[edit.key] = replace(edit, guard_failure=guard_failure, updated_on=updated_on)
        save_memory_edit(database, stored_edits[edit.key])


def screen_proposals(
    database: Database, config: Config, today: date, *, is_first_day: bool, is_preview: bool
) -> list[MemoryEdit]:
    """Return the proposed edits that only lack verification, and queue the rest for review. It changes no file."""
    if not any(edit.state in ("proposed", "writing") for edit in list_edits(database, today)):
        return []
    review_reason = _get_review_reason(config, is_first_day=is_first_day)
    with nullcontext() if is_preview else _lock_memory(database, today):
        proposals = [edit for edit in list_edits(database, today) if edit.state == "proposed"]
        reasons = {edit.key: edit.guard_failure or review_reason for edit in proposals}
        candidates = []
        for path, file_edits in _queue_or_group_edits(database, proposals, reasons).items():
            try:
                _read_editable_file(path, file_edits)
                candidates += file_edits
            except MorningError as error:
                _queue_for_review(database, file_edits, str(error))
        if is_preview:
            _queue_for_review(database, candidates, "this is a preview")
            return []
        return candidates


def apply_verified_edits(
    database: Database, today: date, edits: list[MemoryEdit], review_reasons: ReviewReasons
) -> None:
    """Apply those of `edits`, from `screen_proposals`, whose entry in `review_reasons` is "". Queue the rest."""
    with _lock_memory(database, today):
        for path, file_edits in _queue_or_group_edits(database, edits, review_reasons).items():
            _apply_file_edits(database, path, file_edits, today)


def accept_edit(database: Database, today: date, edit_id: str) -> MemoryEdit:
    """Apply the waiting edit `edit_id`, regardless of its guard failure."""
    with _lock_memory(database, today):
        edit = _find_edit(list_edits(database, today), edit_id, "waiting")
        try:
            _write_edit(database, edit, _read_file(Path(edit.path)), today)
        except MorningError as error:
            raise MorningError(f"Could not apply {edit.id}: {error}", "Edit the file by hand.") from error
        return edit


def reject_edit(database: Database, today: date, edit_id: str) -> MemoryEdit:
    with _lock_memory(database, today):
        edit = _find_edit(list_edits(database, today), edit_id, "waiting")
        save_memory_edit(database, rejected := replace(edit, state="rejected", updated_on=today))
        return rejected


def undo_edit(database: Database, today: date, edit_id: str | None) -> MemoryEdit:
    """Revert the applied edit `edit_id`, or the last one if it is None. Later changes to the file are preserved."""
    with _lock_memory(database, today):
        edit = _find_edit(list_edits(database, today), edit_id, "applied")
        data = _read_file(Path(edit.path))
        if compute_hash(data) != edit.hash_before:  # Otherwise the file already has its original content.
            _revert_file(edit, data)
        save_memory_edit(database, undone := replace(edit, state="undone"))
        return undone


def prune_edits(database: Database, today: date) -> None:
    """Delete the edits and backup files that are older than the retention period, except the newest."""
    cutoff = today - _RETENTION_PERIOD
    delete_expired_memory_edits(database, cutoff, _MIN_RETAINED_COUNT)
    for backup_path in sorted(Path(get_state_path("backups")).glob("*"))[:-_MIN_RETAINED_COUNT]:
        if backup_path.name[:_ISO_DATE_LENGTH] < str(cutoff):
            remove_file(backup_path)


def _has_expired(edit: MemoryEdit, today: date) -> bool:
    return edit.state == "waiting" and today >= edit.updated_on + REVIEW_PERIOD


def _get_review_reason(config: Config, *, is_first_day: bool) -> str:
    """Return why no edit may be applied automatically, or ""."""
    if config.memory.apply == "review":
        return "you review every edit"
    return "it is the first day" if is_first_day else ""


def _queue_for_review(database: Database, edits: list[MemoryEdit], guard_failure: str) -> None:
    for edit in edits:
        save_memory_edit(database, replace(edit, state="waiting", guard_failure=guard_failure))


def _queue_or_group_edits(
    database: Database, edits: list[MemoryEdit], review_reasons: ReviewReasons
) -> dict[Path, list[MemoryEdit]]:
    """Queue those of `edits` that have a reason in `review_reasons`. Return the others by file."""
    edits_by_path = defaultdict(list)
    for edit in edits:
        if reason := review_reasons[edit.key]:
            _queue_for_review(database, [edit], reason)
        else:
            edits_by_path[Path(edit.path)].append(edit)
    return edits_by_path


def _find_edit(edits: list[MemoryEdit], edit_id: str | None, state: MemoryEditState) -> MemoryEdit:
    """Return the last of `edits` that has `state` and, unless it is None, `edit_id`."""
    candidates = [edit for edit in edits if edit_id is None or edit.id == edit_id.lower()]
    if matches := [edit for edit in candidates if edit.state == state]:
        return matches[-1]
    if edit_id is None:
        raise MorningError("There is no edit to undo.")
    if candidates:
        raise UsageError(f"Edit {edit_id} is {candidates[-1].state}, not {state}.", "See `morning memory list`.")
    raise UsageError(f"There is no edit {edit_id}.", "See `morning memory list`.")


@contextmanager
def _lock_memory(database: Database, today: date) -> Iterator[None]:
    """Hold the memory lock for the block, after resolving any write that a crash interrupted."""
    with acquire_lock("memory", blocking=True):
        for edit in list_edits(database, today):
            if edit.state == "writing":
                _recover_interrupted_edit(database, edit)
        yield


def _recover_interrupted_edit(database: Database, edit: MemoryEdit) -> None:
    try:
        data = _read_file(Path(edit.path))
    except MorningError:
        return  # It is retried the next time that the lock is acquired.
    save_memory_edit(database, replace(edit, state="applied" if was_edit_written(edit, data) else "proposed"))


def was_edit_written(edit: MemoryEdit, data: bytes) -> bool:
    """Return whether `data`, the current content of the file, includes the interrupted `edit`."""
    if (current_hash := compute_hash(data)) in (edit.hash_before, edit.hash_after):
        return current_hash == edit.hash_after
    return edit.new_line in split_lines(data) if edit.new_line else edit.old_line not in split_lines(data)


def _apply_file_edits(database: Database, path: Path, edits: list[MemoryEdit], today: date) -> None:
    """Apply `edits` to `path` in order. On a failure, queue those not yet applied for review."""
    applied_count = 0
    try:
        data = _read_editable_file(path, edits)  # Again, because the verification call can take minutes.
        for edit in edits:
            data = _write_edit(database, replace(edit, is_automatic=True), data, today)
            applied_count += 1
    except MorningError as error:
        _queue_for_review(database, edits[applied_count:], str(error))


def _write_edit(database: Database, edit: MemoryEdit, data: bytes, today: date) -> bytes:
    """Back up `data`, the file's current content, and apply `edit` to it. Return the new content."""
    new_data = replace_line(data, edit.old_line, edit.new_line)
    pending = replace(
        edit, state="writing", updated_on=today, hash_before=compute_hash(data), hash_after=compute_hash(new_data)
    )
    write_files_atomically({_get_backup_path(pending): data})
    save_memory_edit(database, pending)
    try:
        _replace_file(Path(edit.path), data, new_data)
    except MorningError:
        save_memory_edit(database, edit)
        raise
    save_memory_edit(database, replace(pending, state="applied"))
    return new_data


def _revert_file(edit: MemoryEdit, data: bytes) -> None:
    """Restore the backup if `data` is still what `edit` wrote. Otherwise revert only the edited line."""
    backup_path = _get_backup_path(edit)
    try:
        if compute_hash(data) == edit.hash_after and backup_path.exists():
            new_data = _read_file(backup_path)
        else:
            new_data = revert_line(data, edit.old_line, edit.new_line)
        _replace_file(Path(edit.path), data, new_data)
    except MorningError as error:
        hint = f"The backup of the file is {abbreviate_home(backup_path)}."
        raise MorningError(f"Could not undo {edit.id}: {error}", hint) from error


def _get_backup_path(edit: MemoryEdit) -> Path:
    suffix = Path(edit.path).name[-_MAX_BACKUP_SUFFIX_LENGTH:]
    return Path(get_state_path("backups", f"{edit.updated_on}-{edit.id}-{suffix}"))


def _read_file(path: Path) -> bytes:
    try:
        return read_bytes(path)
    except OSError as error:
        raise wrap_error("read", path, error) from error


def _read_editable_file(path: Path, edits: list[MemoryEdit]) -> bytes:
    """Return the content of `path`. If `edits` together fail a guard on it, raise `MorningError` with that failure."""
    data = _read_file(path)
    if guard_failure := check_file_edits(edits, path.name, data):
        raise MorningError(guard_failure)
    return data


def _replace_file(path: Path, expected_data: bytes, new_data: bytes) -> None:
    """Write `new_data` to `path`, unless its content differs from `expected_data` just before the rename."""

    def verify_content() -> None:
        if _read_file(path) != expected_data:
            raise MorningError("The file changed after it was read.")

    write_files_atomically({path: new_data}, keep_mode=True, before_replace=verify_content)
