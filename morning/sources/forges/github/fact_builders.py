"""Builds a fact from each search result. `text` is written by code, so only `title` can be third-party text."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from morning.core.facts import AssignedIssue, MergedPullRequest, PullRequest, PullRequestStatus, ReviewRequest
from morning.core.locations import UrlLocation
from morning.core.project import Project
from morning.core.text import compute_key
from morning.core.time import get_local_date
from morning.sources.forges.github.query import SearchName, SearchNode, list_nodes

_STEPS_BY_STATUS: frozendict[PullRequestStatus, str] = frozendict(
    {
        "failing": "Fix CI on",
        "changes_requested": "Address the review of",
        "conflicting": "Resolve the conflicts in",
        "approved": "Merge",
        "waiting": "Follow up on",
        "draft": "Finish the draft",
    }
)


@dataclass(frozen=True)
class SearchHit:
    host: str
    search: SearchName
    node: SearchNode

    @property
    def repository(self) -> str:
        return self.node.repository.name_with_owner

    @property
    def repository_names(self) -> list[str]:
        return [node.name_with_owner.lower() for node in (self.node.repository, self.node.head_repository) if node]

    @property
    def reference(self) -> str:
        return f"{self.repository}#{self.node.number}"

    @property
    def url(self) -> str:
        path = "issues" if self.search == "assigned" else "pull"
        return f"https://{self.host}/{self.repository}/{path}/{self.node.number}"

    @property
    def key(self) -> str:
        return compute_key("github", "review" if self.search == "team" else self.search, self.url.lower())

    @property
    def scope(self) -> str:
        """One for each item, below the scope of its host's problem."""
        return f"{self.host}/{self.search}/{self.key}"


def _get_common_fields(hit: SearchHit, project: Project) -> dict[str, Any]:
    return {
        "key": hit.key,
        "scope": hit.scope,
        "project": project,
        "location": UrlLocation(hit.url),
        "url": hit.url,
        "reference": hit.reference,
    }


def _get_item_fields(hit: SearchHit, project: Project, created_at: datetime) -> dict[str, Any]:
    return _get_common_fields(hit, project) | {
        "title": hit.node.title,
        "is_untrusted": hit.search != "mine",
        "created_on": _convert_to_date(created_at),
        "updated_on": _convert_to_date(hit.node.updated_at),
    }


def _convert_to_date(moment: datetime) -> date:
    return get_local_date(moment.timestamp())


def _find_request_time(node: SearchNode, login: str = "") -> datetime:
    """Return when a review was last requested of `login` or, if it never was, of anyone."""
    requests = list_nodes(node.timeline_items)
    relevant = [request for request in requests if request.login == login] or requests
    return max((request.created_at for request in relevant if request.created_at), default=node.created_at)


def build_review_request(hit: SearchHit, project: Project, viewer_login: str) -> ReviewRequest:
    is_direct, author = hit.search == "review", hit.node.author
    requested_at = _find_request_time(hit.node, viewer_login if is_direct else "")
    return ReviewRequest(
        **_get_item_fields(hit, project, requested_at),
        requested_at=requested_at.timestamp(),
        text=f"Review {hit.reference}",
        detail="requested" if is_direct else "requested of your team",
        is_blocking=is_direct and not (author and author.type_name == "Bot"),
    )


def build_pull_request(hit: SearchHit, project: Project) -> PullRequest:
    status, detail = determine_status(hit.node)
    return PullRequest(
        **_get_item_fields(hit, project, _find_request_time(hit.node) if status == "waiting" else hit.node.created_at),
        text=f"{_STEPS_BY_STATUS[status]} {hit.reference}",
        detail=detail,
        status=status,
        branch=hit.node.head_ref_name,
    )


def determine_status(node: SearchNode) -> tuple[PullRequestStatus, str]:
    """Return the status of the user's open pull request `node`, and a description of it."""
    rollup = next((entry.commit.status_check_rollup for entry in list_nodes(node.commits)), None)
    check_state, decision = rollup.state if rollup else "", _determine_review_decision(node)
    merge_blockers: list[tuple[bool, PullRequestStatus, str]] = [
        (node.is_draft, "draft", "draft"),
        (check_state in ("FAILURE", "ERROR"), "failing", "checks failing"),
        (decision == "CHANGES_REQUESTED", "changes_requested", "changes requested"),
        (node.mergeable == "CONFLICTING", "conflicting", "merge conflict"),
    ]
    if present := [(status, description) for is_present, status, description in merge_blockers if is_present]:
        return present[0][0], ", ".join(description for _, description in present)
    if decision != "APPROVED":
        return "waiting", "waiting for review"
    if check_state in ("PENDING", "EXPECTED"):
        return "waiting", "approved, waiting for checks"
    return "approved", "approved, checks passing" if check_state == "SUCCESS" else "approved"


def _determine_review_decision(node: SearchNode) -> str:
    reviews = list_nodes(node.latest_opinionated_reviews)
    blocking_logins = {
        review.author and review.author.login for review in reviews if review.state == "CHANGES_REQUESTED"
    }
    # GitHub keeps reporting CHANGES_REQUESTED after the author has asked those reviewers to look again.
    if blocking_logins and blocking_logins <= {request.login for request in list_nodes(node.review_requests)}:
        return "REVIEW_REQUIRED"
    if node.review_decision:  # It is null if the repository requires no review.
        return node.review_decision
    if blocking_logins:
        return "CHANGES_REQUESTED"
    return "APPROVED" if any(review.state == "APPROVED" for review in reviews) else "REVIEW_REQUIRED"


def build_assigned_issue(hit: SearchHit, project: Project) -> AssignedIssue:
    due_at = hit.node.milestone.due_on if hit.node.milestone else None
    return AssignedIssue(
        **_get_item_fields(hit, project, hit.node.created_at),
        text=f"Resolve issue {hit.reference}",
        detail="assigned to you",
        due_on=due_at.date() if due_at else None,  # A calendar date, which must not move with the time zone.
    )


def build_merged_pull_request(hit: SearchHit, project: Project, local_tip: str) -> MergedPullRequest:
    node = hit.node
    return MergedPullRequest(
        **_get_common_fields(hit, project),
        text=f"Merged {hit.reference}: {node.title}",
        is_untrusted=False,
        occurred_at=(node.merged_at or node.updated_at).timestamp(),
        branch=node.head_ref_name,
        contains_local_branch=any(entry.commit.oid == local_tip for entry in list_nodes(node.commits)),
    )
