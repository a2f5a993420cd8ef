"""Keeps a copy of each workspace file whose content publishing would otherwise destroy."""

from datetime import date
from pathlib import Path

from morning.briefing.files import (
    compute_fingerprint,
    get_page_path,
    is_from_other_machine,
    matches_signature,
    resolve_archive_path,
)
from morning.briefing.tables import get_last_publication_date, has_written_fingerprint
from morning.core.config import Config
from morning.core.errors import wrap_error
from morning.core.locations import format_path
from morning.core.text import ID_LENGTH
from morning.run.checkboxes import copy_checked_boxes_to_archive
from morning.state.connection import Database
from morning.state.notices import Notice, queue_notice
from morning.system import files
lazy from morning.briefing.sections.claude_code_changes import get_change_report_path

_MAX_BACKUP_BYTES = 1_000_000_000


def back_up_modified_briefings(config: Config, database: Database, today: date) -> None:
    """Copy each file that is about to be replaced, if the user edited it or the clock has returned to its date."""
    copy_checked_boxes_to_archive(config)
    is_rerun = get_last_publication_date(database) == today
    latest_path = config.latest_briefing_path
    for path in (latest_path, resolve_archive_path(config, today), get_change_report_path(config, today)):
        data = _read_existing_file(path)
        text = _decode_text(data)
        if not text.strip():
            continue
        fingerprint = compute_fingerprint(text)
        is_edited = not (matches_signature(text) or has_written_fingerprint(database, fingerprint))
        if is_edited or not (is_rerun or path == latest_path):
            location = _save_backup(config, today, data, path.suffix)
            message = (
                f"{path.name} held your own words. They are kept in {location}."
                if is_edited
                else f"{path.name} was written before the clock changed. That version is kept in {location}."
            )
            queue_notice(database, Notice(fingerprint, today, message))


def back_up_page(config: Config, database: Database, today: date, path: Path) -> None:
    """Copy the HTML file at `path` if the user wrote or edited it, or if the clock has returned to its date."""
    data = _read_existing_file(path)
    if not (text := _decode_text(data)).strip():
        return
    if not matches_signature(text):
        location = _save_backup(config, today, data, path.suffix)
        message = f"{path.name} was edited, or not written by morning. It is kept in {location}."
        queue_notice(database, Notice(compute_fingerprint(text), today, message))
    elif (
        path != get_page_path(config.latest_briefing_path)
        and get_last_publication_date(database) != today
        and not is_from_other_machine(text)
    ):
        _save_backup(config, today, data, path.suffix)  # The backup of its Markdown file has queued a notice.


def _save_backup(config: Config, today: date, data: bytes, suffix: str) -> str:
    """Write `data` to the archive, and return the backup's path for display."""
    name = f"Briefing-kept-{compute_fingerprint(_decode_text(data))[:ID_LENGTH]}"
    backup_path = config.get_archive_path(today, name).with_suffix(suffix)
    files.write_files_atomically({backup_path: data})
    return format_path(backup_path, config.workspace_path)


def _decode_text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def _read_existing_file(path: Path) -> bytes:
    try:
        return files.read_bytes(path, _MAX_BACKUP_BYTES)
    except FileNotFoundError, NotADirectoryError:
        return b""
    except OSError as error:
        raise wrap_error("back up", path, error) from error
