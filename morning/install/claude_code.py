"""Adds the SessionStart hook, the skills and their allow rules to Claude Code, and preserves the user's own."""

import json
import re
import shlex
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from morning.core.errors import MorningError, wrap_error
from morning.core.paths import abbreviate_home, get_claude_path
from morning.install.job import get_morning_command
from morning.install.json_editing import update_json_text
from morning.install.skills import list_outdated_skills, list_skill_rules, plan_skills_install, plan_skills_uninstall
from morning.install.steps import Step, build_remove_step, build_write_step
from morning.system.files import read_bytes, read_claude_settings, read_text, write_files_atomically

type _Settings = dict[str, Any]

# Each prints only what `cli/audience.py` allows, starts no session and deletes nothing.
ALLOWED_SUBCOMMANDS = ("rundown", "now", "loops", "done", "snooze", "reopen", "add", "search", "standup")

# A Python upgrade can remove the interpreter, in which case only the shell can report the failure.
_START_FAILURE = "morning cannot start. Install it again, then run: morning install"
_START_FAILURE_REPLY = frozendict(
    systemMessage=_START_FAILURE,
    hookSpecificOutput={"hookEventName": "SessionStart", "additionalContext": f"Tell the user: {_START_FAILURE}"},
)
_BASH_RULE_SUFFIXES = tuple(f" -P -m morning {subcommand} *)" for subcommand in ALLOWED_SUBCOMMANDS)
_GENERATED_COMMAND = re.compile(r"""(?:[^\s'";]+|(?:'[^']*'|"'")+) -P -m morning hook(?: \|\| echo '[^']*')?""")
_HOOK_TIMEOUT_SECONDS = 5


class _HookGroup(Struct):
    hooks: list[dict[str, Any]] = []


class _HookEvents(Struct):
    SessionStart: list[_HookGroup] = []


class _Permissions(Struct):
    allow: list[str] = []


class _SettingsSchema(Struct):
    """The part of settings.json that this module edits."""

    hooks: _HookEvents = msgspec.field(default_factory=_HookEvents)
    permissions: _Permissions = msgspec.field(default_factory=_Permissions)


def plan_claude_code_install() -> list[Step]:
    return [*_plan_settings_install(), *plan_skills_install()]


def plan_claude_code_uninstall() -> list[Step]:
    return [*_plan_settings_uninstall(), *plan_skills_uninstall()]


def read_hook_command() -> str | None:
    """Return the command line of morning's hook, or None if it is not installed."""
    return next((hook["command"] for hook in _list_hooks(_read_settings()) if _is_morning_hook(hook)), None)


def list_outdated_parts() -> list[str]:
    """Return the name of each part that `morning install` would add or replace."""
    outdated = [f"the {name} skill" for name in list_outdated_skills()]
    settings = _read_settings()
    has_current_rules = set(_get_allow_rules(settings)) == set(_get_allow_rules(_add_morning_entries(settings)))
    return outdated if has_current_rules else [*outdated, "the allow rules"]


def _build_hook() -> dict[str, Any]:
    fallback = shlex.join(["echo", json.dumps(dict(_START_FAILURE_REPLY))])
    command = f"{shlex.join(get_morning_command())} hook || {fallback}"
    return {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}


def _list_current_rules() -> list[str]:
    command_line = shlex.join(get_morning_command())
    return [*(f"Bash({command_line} {subcommand} *)" for subcommand in ALLOWED_SUBCOMMANDS), *list_skill_rules()]


def _is_installed(settings: _Settings) -> bool:
    return bool(read_hook_command()) or any(rule.endswith(_BASH_RULE_SUFFIXES) for rule in _get_allow_rules(settings))


def _add_morning_entries(settings: _Settings) -> _Settings:
    """Return a copy of `settings` with the current hook and rules, and without those of another installation."""
    hook, rules = _build_hook(), _list_current_rules()
    settings = deepcopy(settings)
    if not any(hook["command"] == old.get("command") or _is_customised(old) for old in _list_hooks(settings)):
        settings = _remove_morning_hooks(settings)
        groups = settings.setdefault("hooks", {}).setdefault("SessionStart", [])
        groups.append({"matcher": "startup|clear", "hooks": [hook]})
    kept = [rule for rule in _get_allow_rules(settings) if rule in rules or not rule.endswith(_BASH_RULE_SUFFIXES)]
    settings.setdefault("permissions", {})["allow"] = kept + [rule for rule in rules if rule not in kept]
    return settings


def _remove_morning_entries(settings: _Settings, original: _Settings) -> _Settings:
    """Return a copy of `settings` without the hook and rules. A rule that is in `original` is the user's."""
    settings, skill_rules = _remove_morning_hooks(settings), list_skill_rules()
    rules, original_rules = _get_allow_rules(settings), _get_allow_rules(original)
    if added := {rule for rule in rules if rule in skill_rules or rule.endswith(_BASH_RULE_SUFFIXES)}:
        rules[:] = [rule for rule in rules if rule not in added or rule in original_rules]
        if not rules:
            del settings["permissions"]["allow"]
        if not settings["permissions"]:
            del settings["permissions"]
    return settings


def _plan_settings_install() -> list[Step]:
    settings_path, settings = _get_settings_path(), _read_settings()
    if (updated := _add_morning_entries(settings)) == settings:
        return [Step(f"Keep the hook and the allow rules in {abbreviate_home(settings_path)}")]
    steps = []
    if settings_path.exists() and not _is_installed(settings):
        steps.append(build_write_step(_get_backup_path(), read_bytes(settings_path)))
    rules = _list_current_rules()
    step = _build_settings_step(f"Add the hook and {len(rules)} allow rules to", _encode_settings(updated))
    return [*steps, replace(step, details=[f"Allow {rule}" for rule in rules])]


def _plan_settings_uninstall() -> list[Step]:
    if not _is_installed(settings := _read_settings()):
        return []
    original = read_claude_settings(backup_path := _get_backup_path())
    settings = _remove_morning_entries(settings, original)
    content: str | bytes
    # The round trip drops the same empty containers from `original`.
    if backup_path.exists() and _remove_morning_entries(_add_morning_entries(original), original) == settings:
        content = read_bytes(backup_path)  # No other setting changed, so the original formatting is restored too.
    elif settings or _get_settings_path().is_symlink():
        content = _encode_settings(settings)
    else:
        return [build_remove_step(_get_settings_path())]
    steps = [_build_settings_step("Take the hook and the allow rules out of", content)]
    if backup_path.exists():
        steps.append(build_remove_step(backup_path))
    return steps


def _get_settings_path() -> Path:
    return Path(get_claude_path("settings.json"))


def _get_backup_path() -> Path:
    return Path(get_claude_path("settings.json.before-morning"))


def _read_settings() -> _Settings:
    """Return the user's settings. Raise `MorningError` if they are invalid, so that they are never overwritten."""
    path = _get_settings_path()
    try:
        text = read_text(path) if path.exists() else ""
        settings = json.loads(text.strip() or "{}")
        msgspec.convert(settings, _SettingsSchema)
    except (OSError, UnicodeError) as error:
        raise wrap_error("read", path, error) from error
    except ValueError as error:
        message = f"Could not parse {abbreviate_home(path)}: {error}."
        raise MorningError(message, "Fix it; nothing was changed.") from error
    return dict(settings)


def _encode_settings(settings: _Settings) -> str:
    path = _get_settings_path()
    return update_json_text(read_bytes(path).decode() if path.exists() else "", settings)


def _build_settings_step(action: str, content: str | bytes) -> Step:
    path = _get_settings_path()
    return Step(f"{action} {abbreviate_home(path)}", lambda: write_files_atomically({path: content}, keep_mode=True))


def _get_hook_groups(settings: _Settings) -> list[dict[str, Any]]:
    groups: list[dict[str, Any]] = settings.get("hooks", {}).get("SessionStart", [])
    return groups


def _list_hooks(settings: _Settings) -> list[dict[str, Any]]:
    return [*group.get("hooks", []) for group in _get_hook_groups(settings)]


def _get_allow_rules(settings: _Settings) -> list[str]:
    rules: list[str] = settings.get("permissions", {}).get("allow", [])
    return rules


def _is_morning_hook(hook: dict[str, Any]) -> bool:
    return " -P -m morning hook" in str(hook.get("command"))


def _is_customised(hook: dict[str, Any]) -> bool:
    """Return whether `hook` runs morning's hook in a command line that the user has edited, which must stay."""
    return _is_morning_hook(hook) and not _GENERATED_COMMAND.fullmatch(hook["command"])


def _remove_morning_hooks(settings: _Settings) -> _Settings:
    """Return a copy of `settings` without morning's hooks, and without any container that held nothing else."""
    settings = deepcopy(settings)
    groups = _get_hook_groups(settings)
    for group in [group for group in groups if any(map(_is_morning_hook, group.get("hooks", [])))]:
        group["hooks"] = [hook for hook in group["hooks"] if not _is_morning_hook(hook)]
        if not group["hooks"]:
            groups.remove(group)
        if not groups:
            del settings["hooks"]["SessionStart"]
        if not settings["hooks"]:
            del settings["hooks"]
    return settings
