"""Decides where a workstream stands, and what its next step is."""

from dataclasses import dataclass

from morning.core.facts import (
    BranchSession,
    OpenItemFact,
    Plan,
    PullRequest,
    SessionItem,
    SuspendedWork,
    WorkstreamStatus,
)
from morning.core.text import format_count
from morning.workstreams.grouping import Evidence

_BLOCKED_TEXT = "Its session waits for you to approve or answer something"
_BLOCKING_STATUSES = ("failing", "changes_requested", "conflicting")
_FINAL_STATUSES = ("approved", "unrequested")  # Their step is next only once no local work is left.
_RULES_BY_PRECEDENCE = ("question", "plan", "test", "model", "error", "interruption")


@dataclass(frozen=True)
class Step:
    status: WorkstreamStatus
    text: str = ""
    quote: str = ""
    loop: OpenItemFact | None = None  # The open item that `text` states.
    is_from_plan: bool = False  # `text` is the plan's next task, and so is third-party text.


def determine_step(evidence: Evidence, now: float) -> Step:
    """Return the status of `evidence` at the timestamp `now`, with the first step that applies."""
    step = _find_blocking_step(evidence, now) or _find_own_step(evidence) or _find_waiting_step(evidence)
    sessions = evidence.list_facts(BranchSession)
    for session in (session for session in sessions if session.live_state == "blocked"):
        if session is not evidence.session:
            return Step("needs_you", f"An earlier session waits for you: morning resume {session.id}")
        return step if step.status == "needs_you" else Step("needs_you", _BLOCKED_TEXT, session.last_prompt)
    for session in sessions:
        if session.is_running(now) and (session is evidence.session or session.live_state):
            return Step("running", quote=session.last_prompt)
    return step


def list_current_loops(evidence: Evidence) -> list[SessionItem]:
    """Return the open steps that sessions left, the most useful first, without those that later work overtook."""
    loops = [
        loop
        for loop in evidence.list_open_facts(SessionItem)
        if loop.category in ("next_action", "decision") and loop.rule in _RULES_BY_PRECEDENCE
        if loop.rule == "model" or not _is_overtaken(loop, evidence)
    ]
    return sorted(loops, key=lambda loop: (_RULES_BY_PRECEDENCE.index(loop.rule), -loop.recorded_at))


def _is_overtaken(loop: SessionItem, evidence: Evidence) -> bool:
    """Return whether later work on the branch followed `loop`. Of a session's, only a test run overtakes a failure."""
    if _has_commit_or_merge_since(evidence, loop.recorded_at):
        return True
    sessions = [session for session in evidence.list_facts(BranchSession) if not session.is_throwaway]
    if loop.rule == "test":
        runs = (session.last_test for session in sessions if session.last_test)
        return any(run.has_passed and run.timestamp > loop.recorded_at for run in runs)
    if any(session.completed_turn_started_at > loop.recorded_at for session in sessions):
        return True
    if loop.rule == "plan":
        later_sessions = (session for session in sessions if session.prompted_at > loop.recorded_at)
        return any(session.edited_files for session in later_sessions if session.session_id != loop.session_id)
    own_sessions = (session for session in sessions if session.session_id == loop.session_id)
    return loop.rule != "question" and any(_is_turn_settled(evidence, session) for session in own_sessions)


def _has_commit_or_merge_since(evidence: Evidence, timestamp: float) -> bool:
    return evidence.has_commit_since(timestamp) or evidence.merged_at > timestamp


def _find_blocking_step(evidence: Evidence, now: float) -> Step | None:
    """Return the step that only the user can take before anything else can happen, if there is one."""
    if operation := next(iter(evidence.list_open_facts(SuspendedWork)), None):
        return Step("needs_you", operation.text, loop=operation)
    loops, session = list_current_loops(evidence), evidence.session
    if loops and loops[0].rule in ("question", "plan"):
        return _build_loop_step("needs_you", loops[0])
    if session and session.is_blocked(now) and not _has_commit_or_merge_since(evidence, session.ended_at):
        return Step("needs_you", _BLOCKED_TEXT, session.last_prompt)
    for pull_request in evidence.list_open_facts(PullRequest):
        is_ready = pull_request.status in _FINAL_STATUSES and not (evidence.unpushed_count or evidence.changes or loops)
        if is_ready or pull_request.status in _BLOCKING_STATUSES:
            return Step("needs_you", pull_request.text, loop=pull_request)
    return None


def _is_turn_settled(evidence: Evidence, session: BranchSession) -> bool:
    """Return whether git shows that the work of the session's last turn was saved, however that turn ended."""
    is_committed = session.has_last_turn_committed or evidence.last_commit_at > session.prompted_at
    return session.ended_at < evidence.merged_at or (is_committed and not evidence.changes)


def _find_own_step(evidence: Evidence) -> Step | None:
    """Return the next step of the user's own work: a loop, the plan's next task, or what git shows."""
    if loops := list_current_loops(evidence):
        return _build_loop_step("in_progress", loops[0])
    if not (git_step := _find_git_step(evidence)):
        return None
    last_prompt = evidence.session.last_prompt if evidence.session else ""
    if (plan := evidence.plan) and plan.text and not plan.is_phase_complete:
        return Step("in_progress", plan.text, last_prompt, is_from_plan=True)
    return Step("in_progress", git_step, last_prompt)


def _find_git_step(evidence: Evidence) -> str:
    state, session, pull_request = evidence.state, evidence.session, evidence.pull_request
    if evidence.changes:
        return "Finish or commit the changes"
    if session and session.ending in ("interrupted", "error") and not _is_turn_settled(evidence, session):
        return "Finish the interrupted request"
    if evidence.unpushed_count:
        return "Push the commits"
    if pull_request:
        return pull_request.text if pull_request.status == "draft" else ""
    if not state or state.status not in ("new", "unmerged") or evidence.merged_at:
        return ""
    if not state.commit_count:
        return (
            "Resume the session: it has committed nothing yet" if session and not evidence.has_landed_elsewhere else ""
        )
    if evidence.has_forge and state.is_pushed:
        return "Open a pull request"
    if evidence.link:
        return f"Check #{evidence.link.number} for comments, and get it merged"
    return (
        "Review the diff, then open or merge its pull request" if state.is_pushed else "Review the diff, then merge it"
    )


def _find_waiting_step(evidence: Evidence) -> Step:
    if pull_request := evidence.pull_request:
        return Step("waiting", loop=pull_request)
    return Step("finished")


def _build_loop_step(status: WorkstreamStatus, loop: SessionItem) -> Step:
    text = f"Answer “{loop.text}”" if loop.text.endswith("?") else loop.text
    return Step(status, text, loop.quote, loop)


def get_shown_plan(evidence: Evidence, step: Step) -> Plan | None:
    """Return the plan of `evidence`. Once that is finished, its unchecked boxes say nothing, but a stated step does."""
    plan = evidence.plan
    return plan if plan and (step.status != "finished" or plan.is_step_stated) else None


def describe_branch(evidence: Evidence) -> list[str]:
    """Return phrases for what git and the forge show, such as "3 uncommitted files" and "checks failing"."""
    state, phrases = evidence.state, []
    if evidence.changes:
        phrases.append(evidence.changes.text)
    if evidence.unpushed_count:
        phrases.append(format_count(evidence.unpushed_count, "unpushed commit"))
    if evidence.pull_request:
        phrases.append(evidence.pull_request.detail)
    elif evidence.merged_at:
        phrases.append("merged")
    elif not state:
        phrases += ["branch deleted"] if evidence.is_deleted else []
    elif state.status == "unmerged" and state.commit_count and not evidence.unpushed_count:
        commits = format_count(state.commit_count, "commit") + (" pushed" if state.is_pushed else "")
        phrases += [commits, "no pull request" if evidence.has_forge and state.is_pushed else "not merged"]
    return phrases
