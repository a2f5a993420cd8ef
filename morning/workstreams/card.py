"""A workstream as a row of `now --json`, and in depth as a card."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import asdict

from morning.core.facts import WorkstreamStatus
from morning.core.session_digest import TestRun
from morning.core.text import format_count, join_with_remainder
from morning.workstreams.assembly import Workstream
from morning.workstreams.grouping import Evidence
from morning.workstreams.status import describe_branch, get_shown_plan

_MAX_COMMIT_COUNT = 8
_MAX_TEST_NAME_COUNT = 3


class WorkstreamRow(Struct, kw_only=True):
    """The fields are documented keys of `now --json`, as are those of `Card`."""

    id: str
    title: str
    project: str
    branch: str
    directory: str  # Empty if no worktree has the branch.
    status: WorkstreamStatus
    session_id: str
    next_step: str
    uncommitted_files: list[str]
    loops: list[str]  # Their ids.


class Card(WorkstreamRow, kw_only=True):
    state: list[str]  # Phrases, such as "2 unpushed commits".
    pull_request: str  # Its URL.
    plan: str
    edited_files: list[str]  # By its latest session, the last one last.
    last_test: str
    commits: list[str]  # The subjects of the last few, the last one last.
    changes_since: list[str]  # Since its latest session stopped.
    loop_texts: list[str]  # In the order of `loops`.
    # These are the user's and the agent's words, which `build_card` leaves empty.
    goal: str = ""
    last_prompt: str = ""
    last_answer: str = ""


def build_workstream_row(workstream: Workstream) -> WorkstreamRow:
    fact, changes = workstream.fact, workstream.evidence.changes
    return WorkstreamRow(
        id=fact.id,
        title=fact.text,
        project=fact.project.name,
        branch=fact.branch,
        directory=workstream.directory,
        status=workstream.status,
        session_id=fact.session_id,
        next_step=workstream.step.text,
        uncommitted_files=list(changes.file_names) if changes else [],
        loops=[loop.id for loop in workstream.loops],
    )


def build_card(workstream: Workstream) -> Card:
    evidence, session = workstream.evidence, workstream.evidence.session
    subjects = [commit.text for commit in evidence.commits[-_MAX_COMMIT_COUNT:]]
    if evidence.state and evidence.state.last_commit_subject not in ("", *subjects):  # Its event is not stored yet.
        subjects.append(evidence.state.last_commit_subject)
    plan = get_shown_plan(evidence, workstream.step)
    return Card(
        **asdict(build_workstream_row(workstream)),
        state=describe_branch(evidence),
        pull_request=workstream.get_pull_request_link()[1],
        plan="; ".join(filter(None, (plan.position, plan.text and f"next: {plan.text}", plan.file))) if plan else "",
        edited_files=list(session.edited_files) if session else [],
        last_test=_describe_test_run(session.last_test) if session and session.last_test else "",
        commits=subjects,
        changes_since=list(_list_changes_since(evidence, session.ended_at)) if session else [],
        loop_texts=[loop.text for loop in workstream.loops],
    )


def _describe_test_run(run: TestRun) -> str:
    outcome = " ".join(filter(None, (run.runner, *run.selectors, "passed" if run.has_passed else "failed")))
    names = join_with_remainder(run.failed_test_names, _MAX_TEST_NAME_COUNT)
    return f"{outcome}: {names}" if names else outcome


def _list_changes_since(evidence: Evidence, timestamp: float) -> Iterator[str]:
    if evidence.has_commit_since(timestamp):
        yield format_count(sum(commit.occurred_at > timestamp for commit in evidence.commits) or 1, "commit")
    if evidence.changes and evidence.changes.modified_at > timestamp:
        yield "files were edited"
    if evidence.merged_at > timestamp:
        yield "it merged"
    elif evidence.is_deleted:
        yield "the branch was deleted"
    elif evidence.state and not evidence.state.worktree:
        yield "its worktree switched to another branch"
