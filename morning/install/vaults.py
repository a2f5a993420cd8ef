"""Finds the Obsidian vaults that `notes.include` does not cover, without searching the home directory."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from morning.core.config import Config
from morning.core.paths import abbreviate_home
from morning.privacy.exclusion import is_path_excluded
from morning.sources.notes.discovery import get_glob_base
from morning.system.files import read_optional_text

# Relative to the home directory: macOS, Flatpak and Snap.
_REGISTRY_PARENTS = (
    "Library/Application Support",
    ".var/app/md.obsidian.Obsidian/config",
    "snap/obsidian/current/.config",
)
# Documents and iCloud Drive are absent, because probing them opens a consent dialog on macOS.
_USUAL_DIRECTORIES = ("Obsidian", "obsidian", "Obsidian Vault", "Vault", "vault", "Notes", "notes")
_MAX_VAULT_COUNT = 3


class _Vault(Struct):
    path: str = ""
    last_opened_at: float = msgspec.field(default=0, name="ts")


class _Registry(Struct):
    vaults: dict[str, _Vault] = {}


def build_vault_notice(config: Config) -> str:
    """Return the config line that includes the first few unread vaults, in a sentence, or "" if there are none."""
    included = [get_glob_base(config.resolve_path(value)).resolve() for value in config.notes.include]
    vaults: dict[tuple[int, int], Path] = {}  # By inode, since a file system may ignore case.
    for path in _list_candidates(config):
        with suppress(OSError, ValueError):
            resolved = path.resolve()
            is_included = any(resolved.is_relative_to(base) or base.is_relative_to(resolved) for base in included)
            if not is_included and not is_path_excluded(config, path):
                status = os.stat(path)
                vaults.setdefault((status.st_dev, status.st_ino), path)
    names = [abbreviate_home(path) for path in vaults.values()][:_MAX_VAULT_COUNT]
    if not names:
        return ""
    line = f"include = {json.dumps([*config.notes.include, *names], ensure_ascii=False)}"
    subject = "an Obsidian vault. For its" if len(names) == 1 else "Obsidian vaults. For their"
    return f"Found {subject} dated tasks and daily notes, put this under [notes] in the config: {line}"


def _list_candidates(config: Config) -> Iterator[Path]:
    """Yield the vaults that Obsidian lists, most recently opened first, then those in usual locations."""
    home = Path.home()
    parents = [
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"),
        *(home / name for name in _REGISTRY_PARENTS),
    ]
    registered: list[_Vault] = []
    for parent in parents:
        with suppress(msgspec.DecodeError):
            text = read_optional_text(parent / "obsidian/obsidian.json")
            registered += msgspec.json.decode(text, type=_Registry).vaults.values()
    registered.sort(key=lambda vault: -vault.last_opened_at)
    yield from (Path(vault.path) for vault in registered if os.path.isabs(vault.path))
    directories = (config.workspace_path, *config.workspace_path.parents, *(home / name for name in _USUAL_DIRECTORIES))
    yield from (directory for directory in directories if os.path.isdir(directory / ".obsidian"))
