"""Decides whose turn one of the user's open pull requests is, and what the step is."""

from typing import Literal

from msgspec import Struct

from morning.core.facts import PullRequestStatus

type Checks = Literal["failing", "pending", "passing", "none"]
type Mergeability = Literal["mergeable", "conflicting", "unknown", "blocked"]  # "blocked" is by another rule.
type Review = Literal["approved", "changes_requested", "requested", "none"]

# In the text of a loop, each precedes the pull request's reference. Only "waiting" is not the user's turn.
STEPS_BY_STATUS: frozendict[PullRequestStatus, str] = frozendict(
    {
        "failing": "Fix CI on",
        "changes_requested": "Address the review of",
        "conflicting": "Resolve the conflicts in",
        "unrequested": "Request a review of",
        "approved": "Merge",
        "waiting": "Follow up on",
        "draft": "Finish the draft",
    }
)


class PullRequestState(Struct, frozen=True, kw_only=True):
    """What a forge shows about an open pull request."""

    is_draft: bool = False
    checks: Checks = "none"
    mergeability: Mergeability = "mergeable"
    review: Review = "requested"
    has_unanswered_threads: bool = False
    is_merge_scheduled: bool = False  # By a merge queue or auto-merge.
    is_stacked: bool = False  # It targets the branch of another open pull request.


def determine_turn(state: PullRequestState) -> tuple[PullRequestStatus, str]:
    """Return the status of a pull request in `state`, and a description of it."""
    own_steps: list[tuple[bool, PullRequestStatus, str]] = [
        (state.is_draft, "draft", "draft"),
        (state.checks == "failing", "failing", "checks failing"),
        (state.review == "changes_requested", "changes_requested", "changes requested"),
        (state.has_unanswered_threads and not state.is_merge_scheduled, "changes_requested", "unresolved threads"),
        (state.mergeability == "conflicting", "conflicting", "merge conflict"),
    ]
    if present := [(status, description) for is_present, status, description in own_steps if is_present]:
        return present[0][0], ", ".join(description for _, description in present)
    if state.is_merge_scheduled:
        return "waiting", "set to merge automatically"
    if state.review == "none":
        return "unrequested", "no reviewer requested"
    waits = {
        "waiting for review": state.review != "approved",
        "approved, waiting for checks": state.checks == "pending",
        "approved, waiting for the one below it to merge": state.is_stacked,
        "approved, but a merge rule blocks it": state.mergeability == "blocked",
        "approved, but not yet known to be mergeable": state.mergeability == "unknown",
    }
    if description := next((description for description, applies in waits.items() if applies), ""):
        return "waiting", description
    return "approved", "approved, checks passing" if state.checks == "passing" else "approved"
