"""Finds each session's task list, and the plan files that sessions edited, which git may ignore."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from morning.core.checkout import find_checkout_at
from morning.core.config import Config
from morning.core.facts import Plan
from morning.core.project import resolve_directory
from morning.core.session_digest import SessionDigest, Turn
from morning.core.source_records import SourceResult
from morning.core.text import compute_key
from morning.sessions.agents.registry import get_agent
from morning.sessions.projects import build_session_location, build_session_project
from morning.workstreams.plans import PLAN_PATTERNS, build_file_plan, collect_plan_file, summarize_tasks

_PLAN_FILE_NAMES = tuple(pattern.rpartition("/")[2] for pattern in PLAN_PATTERNS)


def collect_session_plans(config: Config, digests: Sequence[SessionDigest], result: SourceResult) -> None:
    for digest in digests:
        result.facts += filter(None, [_build_task_list(digest, result)])
    # A file belongs to the branch that edited it last, because an ignored one is the same on every branch.
    edits = sorted((*_find_plan_edits(digest) for digest in digests), key=lambda edit: edit[1].modified_at)
    for directory, plan in {(directory, plan.file): (directory, plan) for directory, plan in edits}.values():
        collect_plan_file(config, plan, directory, result)


def _build_task_list(digest: SessionDigest, result: SourceResult) -> Plan | None:
    """Return the task list of `digest`, unless it was never used, or a later turn did work without updating it."""
    index = max((index for index, turn in enumerate(digest.turns) if turn.tasks), default=len(digest.turns) - 1)
    turn, *later_turns = digest.turns[index:]
    if any(later.edited_files and later.ending == "completed" for later in later_turns):
        return None
    # Task files outrank the transcript, which lacks the updates of subagents. They may postdate an excluded turn.
    stored_tasks = [] if digest.is_cut_off else get_agent(digest.tool).read_tasks(digest.path, result)
    tasks = [task for task in stored_tasks or digest.current_tasks if task.text and task.status != "deleted"]
    is_unused = digest.turns[-1].ending == "completed" and all(task.status == "pending" for task in tasks)
    if not tasks or is_unused:
        return None
    return Plan(
        key=compute_key("task list", digest.session_id),
        is_untrusted=True,
        project=build_session_project(digest),
        branch=turn.branch,
        location=build_session_location(digest),
        scope=digest.path,
        modified_at=turn.ended_at,
        **summarize_tasks(tasks)._asdict(),
    )


def _find_plan_edits(digest: SessionDigest) -> Iterator[tuple[Path, Plan]]:
    """Yield each edit of a plan file in the project of `digest`, with the top of the checkout that has the file."""
    for turn in digest.turns:
        paths = (Path(digest.start_directory, name) for name in turn.edited_files if name.endswith(_PLAN_FILE_NAMES))
        for path in paths:
            if pattern := next(filter(path.match, PLAN_PATTERNS), None):
                top = path.parents[pattern.count("/")]
                directory = Path(resolve_directory(str(top)))
                if plan := _build_edited_plan(digest, turn, directory, str(path.relative_to(top))):
                    yield directory, plan


def _build_edited_plan(digest: SessionDigest, turn: Turn, directory: Path, file: str) -> Plan | None:
    with suppress(OSError):
        checkout = find_checkout_at(directory)
        if str(checkout.main_directory if checkout else directory) == digest.main_checkout:
            plan = build_file_plan(build_session_project(digest), turn.branch, file, turn.ended_at)
            return replace(plan, worktree=str(directory) if checkout else "")
    return None
