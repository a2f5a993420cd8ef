"""Installs morning's skills in Claude Code, and leaves alone a skill that the user wrote or edited."""

import json
import shlex
from pathlib import Path

from morning.core.paths import abbreviate_home, get_claude_path
from morning.core.text import compute_key
from morning.install.job import get_morning_command
from morning.install.steps import Step, build_remove_step, build_write_step
from morning.system.files import read_bytes, read_packaged_text, read_text

_SKILL_NAMES = ("good-morning", "wrap-up")
_SIGNATURE_PREFIX = "\n<!-- From `morning install`, which leaves this file alone once you edit it. "


def plan_skills_install() -> list[Step]:
    return list(map(_plan_skill_install, _SKILL_NAMES))


def plan_skills_uninstall() -> list[Step]:
    paths = (path for path in map(_get_skill_path, _SKILL_NAMES) if path.exists() and _has_valid_signature(path))
    return [build_remove_step(path, remove_empty_parent=True) for path in paths]


def list_outdated_skills() -> list[str]:
    return [
        name
        for name in _SKILL_NAMES
        if not (path := _get_skill_path(name)).exists()
        or (_has_valid_signature(path) and read_text(path) != _render_skill(name))
    ]


def list_skill_rules() -> list[str]:
    """Return a rule for each skill, except where the user wrote their own of that name."""
    return [
        f"Skill({name})"
        for name in _SKILL_NAMES
        if not (path := _get_skill_path(name)).exists() or _SIGNATURE_PREFIX.strip().encode() in read_bytes(path)
    ]


def _plan_skill_install(name: str) -> Step:
    skill_path = _get_skill_path(name)
    if skill_path.exists() and not _has_valid_signature(skill_path):
        return Step(f"Keep your own {abbreviate_home(skill_path)}")
    return build_write_step(skill_path, _render_skill(name))


def _render_skill(name: str) -> str:
    template, command_line = read_packaged_text(f"skills/{name}.md"), shlex.join(get_morning_command())
    body = template.replace("MORNING_IN_YAML", json.dumps(command_line)[1:-1]).replace("MORNING", command_line)
    return body + _build_signature(body)


def _build_signature(body: str) -> str:
    return f"{_SIGNATURE_PREFIX}{compute_key(body)} -->\n"


def _has_valid_signature(skill_path: Path) -> bool:
    """Return whether `morning install` wrote `skill_path` and the user has not edited it since."""
    text = read_bytes(skill_path).decode(errors="replace")
    body = text.rpartition(_SIGNATURE_PREFIX)[0]
    return text == body + _build_signature(body)


def _get_skill_path(name: str) -> Path:
    return Path(get_claude_path("skills", name, "SKILL.md"))
