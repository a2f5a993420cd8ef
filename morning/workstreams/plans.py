"""Reads the progress and the next step from a plan file or an agent's task list."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from morning.core.config import Config
from morning.core.errors import READ_ERRORS, MorningError, Problem, ProblemCode, wrap_error
from morning.core.facts import Plan
from morning.core.project import Project
from morning.core.session_digest import SessionTask
from morning.core.source_records import SourceResult
from morning.core.text import collapse_whitespace, compute_key, remove_control_characters, remove_markup
from morning.privacy.exclusion import is_path_excluded
from morning.system.files import read_text

MAX_PLAN_BYTES = 1_000_000
GSD_STATE_FILE = ".planning/STATE.md"
_GSD_HANDOFF_FILE = ".planning/HANDOFF.json"
_HANDOFF_FILE = "HANDOFF.md"
# Relative to the top of a checkout. OpenSpec's archived changes are one level deeper, so they do not match.
PLAN_PATTERNS = ("openspec/changes/*/tasks.md", "specs/*/tasks.md", GSD_STATE_FILE, _GSD_HANDOFF_FILE, _HANDOFF_FILE)

_LIST_MARKER = r"(?:[-*+]|\d{1,9}[.)])"
_WRAPPED_TEXT = rf".*(?:\n[ \t]++(?!{_LIST_MARKER}[ \t\[]|```|<!--).+)*"  # With its indented continuation lines.
# Another letter is no mark: spec-kit's notes have the line "- [P] tasks = …".
_CHECKBOX = re.compile(rf"^[ \t]*{_LIST_MARKER}[ \t]*\[ ?([xX~/-]?) ?\](?![(\[])({_WRAPPED_TEXT})", re.MULTILINE)
_TASK_LABELS = re.compile(r"^(?:(?:T\d+[a-z]?|\d+(?:\.\d+)+[a-z]?|\[(?:P|US\d+)\])[.:]? )+")
# `Next:` in the text, or `next_action:` in the front matter, which comes first.
_NEXT_STEP = re.compile(rf"^(?:[-*] )?next(?:[ _](?:action|step))?:({_WRAPPED_TEXT})", re.IGNORECASE | re.MULTILINE)
_NEXT_PHASES = re.compile(r"^next_phases: *\[(.*)\]", re.MULTILINE)
_COMPLETE_STATUS = re.compile(r"""^(?:[-*] )?status: *["']?(?:phase )?complete""", re.IGNORECASE | re.MULTILINE)
_YAML_SCALAR = re.compile(r"""(?:[>|][-+]?(?: |$))?(["']?)(.*)\1""")
_NULL_VALUES = ("", "~", "null", "none")


class Progress(NamedTuple):
    """The fields of a `Plan` that depend on its content."""

    text: str = ""
    done_count: int = 0
    total_count: int = 0
    is_phase_complete: bool = False


class _GsdHandoff(msgspec.Struct):
    next_action: str | None = None
    task: object = None  # A model writes the file, so a number may be a string or a label.
    total_tasks: object = None


def is_plan_file(file: str) -> bool:
    """Return whether `file`, which is relative to the top of a checkout, matches one of `PLAN_PATTERNS`."""
    return file.isprintable() and any(map(PurePosixPath(file).full_match, PLAN_PATTERNS))


def summarize_tasks(tasks: Sequence[SessionTask]) -> Progress:
    """Return the progress of `tasks`. The next is the first that was started, or else the first that is open."""
    open_tasks = [task for task in tasks if task.status != "completed"]
    next_task = min(open_tasks, key=lambda task: task.status != "in_progress", default=None)
    return Progress(next_task.text if next_task else "", len(tasks) - len(open_tasks), len(tasks))


def parse_plan(file: str, content: str) -> Progress:
    """Return the progress in `content`, which is the text of the plan file `file`."""
    if file == _HANDOFF_FILE:
        return Progress()
    if file == _GSD_HANDOFF_FILE:
        return _parse_gsd_handoff(content)
    content = remove_markup(remove_control_characters("\n".join(content.splitlines())).replace("\xa0", " "))
    return _parse_gsd_state(content) if file == GSD_STATE_FILE else _parse_checkboxes(content)


def _parse_checkboxes(content: str) -> Progress:
    """As in OpenSpec, a box at any depth is a task, and only "x" completes it."""
    tasks = [
        SessionTask(
            "", _TASK_LABELS.sub("", collapse_whitespace(text)), "completed" if mark.lower() == "x" else "pending"
        )
        for mark, text in _CHECKBOX.findall(content)
    ]
    return summarize_tasks(tasks)


def _parse_gsd_state(content: str) -> Progress:
    for match in _NEXT_STEP.finditer(content):
        step = _YAML_SCALAR.sub(r"\2", collapse_whitespace(match[1]), count=1)
        if step.lower() in _NULL_VALUES:
            continue
        # In the front matter, the step is a command such as "execute-phase", and another key has its arguments.
        if match[0].startswith("next_action") and (phases := _NEXT_PHASES.search(content)):
            step = " ".join([step, *phases[1].replace('"', "").replace("'", "").split()])
        return Progress(step, is_phase_complete=bool(_COMPLETE_STATUS.search(content)))
    return Progress()


def _parse_gsd_handoff(content: str) -> Progress:
    try:
        handoff = msgspec.json.decode(content, type=_GsdHandoff)
    except (msgspec.DecodeError, RecursionError) as error:
        raise MorningError(f"The file is not valid GSD JSON: {error}.", "Correct it, or delete it.") from error
    step = collapse_whitespace(handoff.next_action or "")
    match handoff.task, handoff.total_tasks:
        case int(task_number), int(total_count) if 0 < task_number <= total_count:
            return Progress(step, task_number - 1, total_count)
        case _:
            return Progress(step)


def build_file_plan(project: Project, branch: str, file: str, modified_at: float) -> Plan:
    """Return the fact, without its `Progress`, for the plan `file` that `branch` changed at `modified_at`."""
    return Plan(
        key=compute_key("plan", project.id, branch, file),
        text="",
        is_untrusted=True,
        project=project,
        branch=branch,
        scope=f"{project.main_directory}/{file}",
        file=file,
        modified_at=modified_at,
        is_handoff=file == _HANDOFF_FILE,
    )


def is_readable_file(config: Config, directory: Path, file: str) -> bool:
    """Return whether `file` in `directory` is a regular file that is neither excluded nor behind a symlink."""
    path = Path(os.path.realpath(directory), file)
    return (
        not is_path_excluded(config, directory / file) and os.path.realpath(path) == str(path) and os.path.isfile(path)
    )


def collect_plan_file(config: Config, plan: Plan, directory: Path, result: SourceResult) -> None:
    """Add `plan` to `result` with the progress that its file in `directory` has now, or add a problem."""
    result.watch_path(path := directory / plan.file)
    if not is_readable_file(config, directory, plan.file):
        return
    try:
        progress = parse_plan(plan.file, "" if plan.is_handoff else read_text(path, MAX_PLAN_BYTES))
    except READ_ERRORS as error:
        # It has no `scope`, which would stop the source's cursor: no event or open item depends on a plan.
        wrapped, repeat_key = wrap_error("read", path, error), compute_key("plan", str(path))
        result.problems.append(Problem(ProblemCode.INPUT_SKIPPED, wrapped.message, wrapped.hint, repeat_key=repeat_key))
    else:
        result.facts.append(replace(plan, **progress._asdict()))
