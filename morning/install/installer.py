"""Creates the starter files, and plans an installation or its removal."""

import os
from collections.abc import Iterator
from pathlib import Path

from morning.core.config import Config
from morning.core.config_file import load_config
from morning.core.paths import get_config_path
from morning.core.text import format_count
from morning.install.claude_code import plan_claude_code_install, plan_claude_code_uninstall
from morning.install.environment import SECRET_VARIABLE_HINT, list_withheld_variables
from morning.install.job import build_job, is_logged_in
from morning.install.scheduler import SCHEDULERS, Scheduler
from morning.install.steps import Step
from morning.system.files import create_file, read_packaged_text
lazy from morning.run.schedule import MAX_ATTEMPTS_PER_DAY

_CREDENTIAL_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


def create_starter_files() -> Iterator[tuple[Path, bool]]:
    """Create the config and the starter notes unless they exist. Yield each path, and whether it was created."""
    config_path = Path(get_config_path())
    yield config_path, create_file(config_path, read_packaged_text("starters/config.toml"))
    config = load_config()
    for note, template_name in ((config.notes.terrain, "Terrain.md"), (config.notes.decisions, "Decision-Log.md")):
        if note:
            note_path = config.resolve_path(note)
            yield note_path, create_file(note_path, read_packaged_text(f"starters/{template_name}"))


def plan_install(config: Config, scheduler: Scheduler | None) -> list[Step]:
    """Return all steps before any is executed, so that a validation error changes nothing."""
    steps = plan_claude_code_install()
    if scheduler:
        steps += scheduler.plan_install(build_job(config))
    return steps


def plan_uninstall(scheduler_name: str | None) -> list[Step]:
    """Return the steps that remove the hook, the skills and the job of `scheduler_name`, or of all if it is None."""
    steps = plan_claude_code_uninstall()
    for scheduler in SCHEDULERS:
        if scheduler_name in (None, scheduler.name) and scheduler.read_installed_job():
            steps += scheduler.plan_uninstall()
    return steps


def build_install_notes(config: Config) -> list[str]:
    """Return what is sent to a model, and what is kept."""
    notes = _describe_model_calls(config)
    if config.history.days:
        notes.append(
            f"Your prompts, closing answers and commits are kept on this machine, redacted, for up to "
            f"{format_count(config.history.days, 'day')} (history.days). `morning forget` deletes them."
        )
    return notes


def list_install_warnings(config: Config, scheduler: Scheduler | None) -> list[str]:
    """Return a warning for each secret or login that the job of `scheduler` lacks."""
    notes = []
    if scheduler and (names := list_withheld_variables()):
        notes.append(
            f"The job will not have {', '.join(names)}, since secrets are never copied. {SECRET_VARIABLE_HINT}"
        )
    if not scheduler or is_logged_in(config, build_job(config).environment):
        return notes
    if variable := next((name for name in _CREDENTIAL_VARIABLES if os.environ.get(name)), None):
        login_note = (
            f"Your only login is {variable} in this shell. The scheduled job will not have it, since secrets are never "
            "copied. Run `claude`, then /login; or set apiKeyHelper in Claude Code's settings.json."
        )
    else:
        login_note = "Claude Code is missing or not logged in, so briefings will be from the facts alone."
    return [*notes, login_note]


def _describe_model_calls(config: Config) -> list[str]:
    """Return one line for each call that `config` enables, between an introduction and the retry policy."""
    calls = [("Briefing", config.claude.model, "once a day")]
    if config.sessions.model:
        calls.append(("Session analysis", config.sessions.model, "when a session has new turns"))
    calls.append(("Memory", config.memory.model, "after new prompts in a project that has a MEMORY.md"))
    if config.memory.apply == "auto":
        calls.append(("Memory verification", config.memory.verification_model, "before an edit applies automatically"))
    if config.monitor.urls:
        calls.append(("Monitor", config.monitor.model, "when Claude Code changed"))
    return [
        "Expect these model calls:",
        *(f"- {name} ({model}): {condition}" for name, model, condition in calls),
        f"After a failed call, later slots retry it, {MAX_ATTEMPTS_PER_DAY} tries a day at most.",
    ]
