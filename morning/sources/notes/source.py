"""Collects facts from the user's notes, with one reader for each kind of note."""

from collections.abc import Callable, Iterable
from pathlib import Path

from morning.core.config import Config, NotesConfig
from morning.core.errors import READ_ERRORS, Problem
from morning.core.facts import Fact
from morning.core.generated_files import is_generated_file
from morning.core.source_records import SourceRequest, SourceResult
from morning.privacy.exclusion import is_path_excluded
from morning.sources.notes.decisions import read_decision_log
from morning.sources.notes.discovery import (
    NoteSetting,
    build_empty_notes_problem,
    list_note_files,
    retain_absent_notes,
    watch_included_tree,
)
from morning.sources.notes.drafts import read_draft
from morning.sources.notes.included_notes import IncludedNotes
from morning.sources.notes.note import Note
from morning.sources.notes.reminders import read_saved_reminders
from morning.sources.notes.session_reports import read_report
from morning.sources.notes.task_lists import read_priorities_note
from morning.system.deadline import read_concurrently
from morning.system.files import read_text

type NoteReader = Callable[[Note], Iterable[Fact]]

# By setting, from the least specific to the most specific. `include`, which `IncludedNotes` reads, is below all.
_READERS: frozendict[str, NoteReader] = frozendict(
    drafts=read_draft,
    reports=read_report,
    reminders=read_saved_reminders,
    decisions=read_decision_log,
    terrain=read_priorities_note,
)


def collect_notes(request: SourceRequest) -> SourceResult:
    config, result = request.config, SourceResult()
    # The notes that had items in the last run. Only their absence can close anything.
    known_paths = {path for path in map(Path, request.item_scopes) if not is_path_excluded(config, path)}
    included, tree_paths = IncludedNotes(request), set[str]()
    settings = _assign_settings(config, known_paths, tree_paths, result)
    paths = [
        path for path in reversed(settings) if not (is_generated_file(config, path) or is_path_excluded(config, path))
    ]
    result.merge_result(
        read_concurrently(paths, lambda path: _read_note(path, request, settings[path], included), thread_count=2)
    )
    # Of the listed files, `_read_note` skips only the empty ones.
    if empty_paths := sorted(known_paths & settings.keys() & set(map(Path, result.skipped_scopes))):
        result.problems.append(build_empty_notes_problem(empty_paths))
    result.missing_scopes += sorted(map(str, known_paths - settings.keys()))
    included.complete_result(result, settings)
    result.watched_paths = {path: version for path, version in result.watched_paths.items() if path not in tree_paths}
    return result


def _list_settings(config: Config) -> dict[Path, NoteSetting]:
    settings = {}
    for name in ("include", *_READERS):
        configured = getattr(config.notes, name)
        for value in filter(None, [configured] if isinstance(configured, str) else configured):
            path = config.resolve_path(value)
            settings[path] = NoteSetting(name, path, is_default=value == getattr(NotesConfig(), name))
    return settings


def _assign_settings(
    config: Config, known_paths: set[Path], tree_paths: set[str], result: SourceResult
) -> dict[Path, NoteSetting]:
    """Return the setting of each note file. If two settings name a file, the more specific one applies.

    Add to `tree_paths` the paths that are watched as part of a tree.
    """
    settings = _list_settings(config)
    files_by_path: dict[Path, list[Path]] = {}

    def list_files(path: Path) -> SourceResult:
        path_result, setting, files = SourceResult(), settings[path], list[Path]()
        try:
            if setting.name == "include":
                tree_paths.update(watch_included_tree(path, config, path_result))
            files = list_note_files(path, path_result, allow_glob=setting.name == "include")
        except FileNotFoundError as error:  # Caught here to keep the watched paths.
            if not setting.is_default:  # Default notes are optional.
                path_result.problems = [Problem.from_read_error(path, error)]
        except READ_ERRORS as error:
            path_result.problems = [Problem.from_read_error(path, error)]
            return path_result
        absent_paths = sorted(filter(setting.matches_path, known_paths.difference(files)))
        retain_absent_notes(setting, files, absent_paths, path_result)
        files_by_path[path] = files
        return path_result

    result.merge_result(read_concurrently(settings, list_files))
    files = {file: setting for path, setting in settings.items() for file in files_by_path.get(path, ())}
    for path in settings.keys() - files_by_path.keys():  # A problem's scope does not cover the matches of a glob.
        result.skipped_scopes += map(str, filter(settings[path].matches_path, known_paths - files.keys()))
    return files


def _read_note(path: Path, request: SourceRequest, setting: NoteSetting, included: IncludedNotes) -> SourceResult:
    result = SourceResult()
    result.watch_path(path)
    try:
        if setting.name == "include" and included.check_cache(path):
            return result
        note = Note(path, request, read_text(path))
        if not (note.text.strip() if setting.is_single_note else note.text):
            result.skipped_scopes = [note.scope]
            return result
        result.facts = list(_READERS.get(setting.name, included.read_note)(note))
        result.problems = note.problems
        result.reminder_dates = note.reminder_dates
    except READ_ERRORS as error:  # Caught here to keep the watched path.
        result.problems = [Problem.from_read_error(path, error)]
    return result
