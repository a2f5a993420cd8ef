"""Matches a change against the user's Claude Code setup. Only names are taken from the settings, never values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from morning.core.paths import get_claude_global_config_path, get_claude_path
from morning.core.source_records import SourceRequest, SourceResult
from morning.model.call import ISOLATION_ARGUMENTS
from morning.model.executable import Version, parse_version, read_installed_version
from morning.sessions.agents.records import get_object
from morning.sessions.discovery import find_recent_project_directories
from morning.system.deadline import read_concurrently
from morning.system.files import read_claude_settings

type _ExtensionKind = Literal["hook", "plugin", "skill", "mcp"]

_BREAKING_PHRASE = re.compile(
    r"(?i)\bbreaking(?: change|:|\*)|^\W*breaking\b|\bdeprecat|no longer (?:supported|available|accept|honou?r)"
    r"|^(?:removed|renamed|dropped support)\b(?!:)"
)
_CAMEL_OR_SNAKE_CASE = re.compile(r"[a-z][A-Z]|_")
_IDENTIFIER_SYNTAX = re.compile(r"[a-z][A-Z]|_|^--|\.")


@dataclass(frozen=True)
class _Extension:
    name: str  # In lower case. It may be an ordinary word, so it matches only next to `kind`.
    kind: _ExtensionKind
    reason: str

    def is_mentioned(self, lower_text: str) -> bool:
        if self.name not in lower_text:
            return False
        name = rf"(?<![\w-]){re.escape(self.name)}(?![\w-])"
        patterns = [
            rf"{name}\W{{1,3}}(?:\w+\W{{1,3}}){{0,2}}{self.kind}",
            rf"{self.kind}\w*\W{{1,3}}(?:servers?\W{{1,3}})?{name}",
        ]
        if self.kind == "skill":
            patterns.append(rf"(?<![\w/])/{name}")  # Its slash command.
        return bool(re.search("|".join(patterns), lower_text))


@dataclass
class UserSetup:
    version: Version
    reasons_by_identifier: dict[str, str] = field(default_factory=dict)
    extensions: list[_Extension] = field(default_factory=list)

    def find_match_reason(self, text: str) -> str:
        """Return why the change `text` affects this setup, or "" if it names no part of it."""
        # "model" is an identifier only in backticks. "apiKeyHelper" and "--safe-mode" are identifiers anywhere.
        identifiers = {word for span in re.findall(r"`([^`]+)`", text) for word in re.findall(r"^[\w.-]+", span)}
        identifiers |= {word for word in re.findall(r"[\w-]+(?:\.\w+)*", text) if _IDENTIFIER_SYNTAX.search(word)}
        if matches := self.reasons_by_identifier.keys() & identifiers:
            # The user's settings take precedence over morning's own flags, then the longest name.
            best_match = max(matches, key=lambda name: (not name.startswith("--"), len(name), name))
            return self.reasons_by_identifier[best_match]
        lower_text = text.lower()
        return next((extension.reason for extension in self.extensions if extension.is_mentioned(lower_text)), "")

    def is_older_than(self, release: str) -> bool:
        """Return whether the installed version precedes `release`. False if either is unknown."""
        return bool(self.version) and parse_version(release) > self.version

    def add_claude_directory(self, directory: Path) -> None:
        """Add the settings, hooks, plugins and skills in `directory`."""
        for settings in map(read_claude_settings, (directory / "settings.json", directory / "settings.local.json")):
            for key in _list_setting_keys(settings):
                self.reasons_by_identifier[key] = f"you set {key}"
            for event in get_object(settings, "hooks"):
                self._add_extension(event, "hook", f"you use a {event} hook")
            for plugin, is_enabled in get_object(settings, "enabledPlugins").items():
                if is_enabled and (name := plugin.partition("@")[0]):
                    self._add_extension(name, "plugin", f"you use the {name} plugin")
        for skill_path in sorted(directory.glob("skills/*/SKILL.md")):
            self._add_extension(skill_path.parent.name, "skill", f"you have the {skill_path.parent.name} skill")

    def add_mcp_servers(self, settings: dict[str, Any]) -> None:
        for name in filter(None, get_object(settings, "mcpServers")):
            self._add_extension(name, "mcp", f"you use the {name} MCP server")

    def _add_extension(self, name: str, kind: _ExtensionKind, reason: str) -> None:
        self.extensions.append(_Extension(name.lower(), kind, reason))
        if _CAMEL_OR_SNAKE_CASE.search(name):
            self.reasons_by_identifier[name] = reason


def read_user_setup(request: SourceRequest) -> UserSetup:
    """Read the global setup and that of each recent project that `request.config` does not exclude."""
    setup, claude_directory = UserSetup(read_installed_version(request.config.claude)), Path(get_claude_path())
    setup.add_claude_directory(claude_directory)
    global_config = read_claude_settings(Path(get_claude_global_config_path()))
    setup.add_mcp_servers(global_config)

    def read_project(directory: str) -> SourceResult:
        setup.add_claude_directory(Path(directory, ".claude"))
        setup.add_mcp_servers(read_claude_settings(Path(directory, ".mcp.json")))
        setup.add_mcp_servers(get_object(get_object(global_config, "projects"), directory))
        return SourceResult()

    # The problems are discarded, because the git source already reports an unreadable directory.
    read_concurrently(find_recent_project_directories(request), read_project)
    for argument in (*ISOLATION_ARGUMENTS, "--json-schema", "--system-prompt-file"):
        if argument.startswith("--"):
            setup.reasons_by_identifier.setdefault(argument, f"morning runs claude with {argument}")
    return setup


def is_breaking_change(text: str) -> bool:
    if re.match(r"(?i)removed\b(?!:)", text) and not re.search(r"(?i)`|support|setting|flag|option|command", text):
        return False  # It removes something cosmetic, such as a tip or a line of output.
    return bool(_BREAKING_PHRASE.search(text)) and not text.startswith("Fixed")


def _list_setting_keys(settings: dict[str, Any]) -> Iterator[str]:
    """Yield each key of `settings`, and each nested key as `table.key` and, if it is not an ordinary word, alone."""
    for key in settings:
        yield key
        if key in ("hooks", "enabledPlugins"):
            continue
        for nested_key in get_object(settings, key):
            yield f"{key}.{nested_key}"
            if _CAMEL_OR_SNAKE_CASE.search(nested_key):
                yield nested_key
