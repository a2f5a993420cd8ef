"""Locates a project's memory directory, and finds those that excluded projects may write to."""

import os
import re
from dataclasses import dataclass, field
from glob import iglob
from pathlib import Path

from msgspec.structs import replace

from morning.core.paths import get_claude_global_config_path, get_claude_path
from morning.core.source_records import SourceRequest
from morning.privacy.exclusion import is_path_excluded
from morning.system.files import read_claude_settings
lazy from morning.core.checkout import resolve_main_checkout
lazy from morning.sessions.discovery import find_recent_project_directories

_MAX_SLUG_LENGTH = 200  # Claude Code truncates a longer directory name, and appends a hash.
_MAX_FILE_NAME_LENGTH = 255


@dataclass
class ExcludedMemories:
    directories: set[str] = field(default_factory=set)  # Resolved.
    is_complete: bool = True  # False if the settings of an excluded project are unknown.

    def may_include(self, directory: Path, main_checkout: Path) -> bool:
        """Return whether an excluded project may share `directory`, the memory directory of `main_checkout`."""
        resolved = os.path.realpath(directory)
        is_own = directory == _get_default_directory(main_checkout) or directory.is_relative_to(main_checkout)
        return resolved in self.directories or not (is_own or self.is_complete)


def get_memory_directory(main_checkout: Path, cwd: Path) -> Path:
    """Return the `autoMemoryDirectory` setting that applies in `cwd`, or the default for `main_checkout`."""
    settings_paths = [*_list_settings_paths(main_checkout, cwd), Path(get_claude_path("settings.json"))]
    return next(filter(None, map(_read_directory_setting, settings_paths)), _get_default_directory(main_checkout))


def find_excluded_memories(request: SourceRequest) -> ExcludedMemories:
    """Return the memory directories of excluded projects. Only their Claude Code settings are read."""
    config, excluded = request.config, ExcludedMemories()
    if not config.exclude:
        return excluded
    # The user's setting applies to every project, including those of which no record is left.
    if user_directory := _read_directory_setting(Path(get_claude_path("settings.json"))):
        excluded.directories.add(os.path.realpath(user_directory))
    checkouts_by_cwd = {
        Path(match): Path(match)
        for pattern in config.exclude
        for match in iglob(os.path.expanduser(os.path.expandvars(pattern)))
        if os.path.isabs(match) and os.path.isdir(match)
    }
    for cwd in _list_session_directories(request):
        if is_path_excluded(config, cwd):
            checkouts_by_cwd[Path(cwd)] = Path(resolve_main_checkout(cwd))
    for directory, main_checkout in checkouts_by_cwd.items():
        excluded.directories.add(os.path.realpath(get_memory_directory(main_checkout, directory)))
        existing_paths = filter(os.path.lexists, _list_settings_paths(main_checkout, directory))
        is_readable = os.access(directory, os.X_OK) and all(os.access(path, os.R_OK) for path in existing_paths)
        excluded.is_complete &= is_readable
    return excluded


def _list_session_directories(request: SourceRequest) -> set[str]:
    """Return the directories in which Claude Code has run, whether or not they are excluded."""
    # `.claude.json` lists a project for longer than its transcripts are kept.
    projects = read_claude_settings(Path(get_claude_global_config_path())).get("projects")
    recent_directories = find_recent_project_directories(replace(request, config=replace(request.config, exclude=())))
    directories = [*recent_directories, *(projects if isinstance(projects, dict) else ())]
    return {directory for directory in directories if directory.isprintable() and os.path.isabs(directory)}


def _list_settings_paths(main_checkout: Path, cwd: Path) -> list[Path]:
    """Return the project's settings files, by descending precedence."""
    names = ("settings.local.json", "settings.json")
    return [directory / ".claude" / name for name in names for directory in (cwd, main_checkout)]


def _read_directory_setting(settings_path: Path) -> Path | None:
    configured = read_claude_settings(settings_path).get("autoMemoryDirectory")
    if isinstance(configured, str) and os.path.isabs(expanded := os.path.expanduser(configured)):
        return Path(os.path.normpath(expanded))
    return None


def _get_default_directory(main_checkout: Path) -> Path:
    # Claude Code writes one dash for each UTF-16 code unit that is not a letter or digit.
    slug = re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", str(main_checkout))
    projects_directory = Path(get_claude_path("projects"))
    if len(slug) > _MAX_SLUG_LENGTH:
        matches = list(projects_directory.glob(f"{slug[:_MAX_SLUG_LENGTH]}-*/memory"))
        if len(matches) == 1:
            return matches[0]
    return projects_directory / slug[:_MAX_FILE_NAME_LENGTH] / "memory"
