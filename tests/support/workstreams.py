"""Builders for the facts that workstreams are computed from. `NOW` is Tuesday at 07:00."""

from morning.briefing.focus import select_focus
from morning.core import facts
from morning.core.locations import SessionLocation
from morning.core.project import Project
from morning.core.text import compute_key
from support.builders import build_context, build_fact, build_item, parse_timestamp

API = Project("api", "/code/api")
BRANCH = "csv-export"
FRIDAY, MONDAY_NOON, MONDAY_EVENING = map(parse_timestamp, ("2027-01-01T15:00", "2027-01-04T12:00", "2027-01-04T18:00"))


def build_branch_fact(fact_type, text, branch=BRANCH, **fields):
    key = compute_key(fact_type.__name__, text, branch, repr(fields))
    return build_fact(fact_type, text, **{"key": key, "project": API, "branch": branch} | fields)


def build_branch(branch=BRANCH, at=MONDAY_NOON, **fields):
    """Build a branch that is pushed and unmerged, with a last commit at `at`."""
    defaults = {"status": "unmerged", "commit_count": 2, "is_pushed": True, "last_commit_at": at, "worktree": API.id}
    return build_branch_fact(facts.Branch, branch, branch, **defaults | fields)


def build_default_branch(at=MONDAY_NOON, **fields):
    return build_branch("main", at, status="shared", is_default=True, **fields)


def build_session(branch=BRANCH, at=MONDAY_EVENING, title="", session_id="s1", **fields):
    """Build a session whose only turn took a minute, and ended at `at`."""
    location = SessionLocation(session_id=session_id, directory=API.id)
    completed_at = at - 60 if fields.get("ending", "completed") == "completed" else 0
    times = {"prompted_at": at - 60, "ended_at": at, "completed_turn_started_at": completed_at}
    return build_branch_fact(facts.BranchSession, title, branch, location=location, **times | fields)


def build_changes(branch=BRANCH, at=MONDAY_EVENING):
    return build_branch_fact(
        facts.UncommittedChanges, "1 uncommitted file", branch, file_names=("a.py",), modified_at=at
    )


def build_pull_request(status, branch=BRANCH, **fields):
    fields = {"detail": status, "reference": "acme/api#7", "url": "https://github.com/acme/api/pull/7"} | fields
    return build_branch_fact(facts.PullRequest, f"Step for {status}", branch, status=status, **fields)


def build_loop(rule, text="Open loop", branch=BRANCH, at=MONDAY_EVENING, category="next_action", **fields):
    location = SessionLocation(session_id="s1", directory=API.id)
    return build_branch_fact(
        facts.SessionItem, text, branch, rule=rule, category=category, recorded_at=at, location=location, **fields
    )


def build_work_context(*all_facts, **fields):
    """Build a context with `all_facts`, of any kind, and its workstreams."""
    work = [fact for fact in all_facts if isinstance(fact, facts.WorkEvent)]
    context = build_context(
        open_items=[build_item(fact) for fact in all_facts if isinstance(fact, facts.OpenItemFact)],
        snapshots=[fact for fact in all_facts if isinstance(fact, facts.Snapshot)],
        recent_work=work,
        work_events=work,
        **fields,
    )
    context.compute_workstreams()
    return context


def list_focus_names(context, model_actions=()):
    """Return the branch of each workstream in the focus, and the text of each other entry."""
    actions = select_focus(context, list(model_actions))
    return [action.facts[0].branch if action.workstream else action.facts[0].text for action in actions]
