"""GitHub as a `Forge`: finds the logins of `gh`, and maps each search result to a `ForgeEntry`."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from morning.core.facts import PullRequestStatus
from morning.sources.forges.github.query import SearchNode, list_nodes, run_searches
from morning.sources.forges.registry import Forge, ForgeEntry, HostReply, ListName
lazy from morning.system.files import read_optional_text

_DEFAULT_HOST = "github.com"
_TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_TOKEN_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_HOST_KEY = re.compile(r"""(?m)^["']?(\w[\w.:-]*)["']?:(?!\S)""")


class GitHub(Forge):
    product_name = "GitHub"
    program = "gh"

    def list_hosts(self, environment: Mapping[str, str]) -> list[str]:
        # `gh auth status` would contact each host, and older releases cannot print its result as JSON.
        config_home = environment.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        config_directory = Path(environment.get("GH_CONFIG_DIR") or Path(config_home, "gh"))
        hosts = _HOST_KEY.findall(read_optional_text(config_directory / "hosts.yml"))
        selected_host = environment.get("GH_HOST")
        if any(map(environment.get, _TOKEN_VARIABLES)):
            hosts.append(selected_host or _DEFAULT_HOST)
        elif selected_host and any(map(environment.get, _ENTERPRISE_TOKEN_VARIABLES)):
            hosts.append(selected_host)
        return sorted({host.lower() for host in hosts})

    def fetch_host(self, host: str, merged_since: float, timeout: float) -> HostReply:
        data, problem = run_searches(host, merged_since, timeout)
        login, searches = data.viewer.login if data.viewer else "", data.get_searches()
        entries = [_build_entry(host, name, node, login) for name in searches for node in list_nodes(searches[name])]
        omitted_counts = {
            name: max(0, search.issue_count - len(search.nodes or ())) for name, search in searches.items()
        }
        return HostReply(entries, omitted_counts, problem)


def _build_entry(host: str, list_name: ListName, node: SearchNode, login: str) -> ForgeEntry:
    repository, (status, description) = node.repository.name_with_owner, determine_status(node)
    started_at = node.created_at
    if status == "waiting":  # As is every pull request that is not the user's, for which no other status is fetched.
        started_at = _find_request_time(node, login if list_name == "review" else "")
    due_at = node.milestone.due_on if node.milestone else None
    return ForgeEntry(
        list_name=list_name,
        repository=repository,
        fork=node.head_repository.name_with_owner if node.head_repository else "",
        reference=f"{repository}#{node.number}",
        url=f"https://{host}/{repository}/{'issues' if list_name == 'assigned' else 'pull'}/{node.number}",
        title=node.title,
        branch=node.head_ref_name,
        started_at=started_at.timestamp(),
        updated_at=node.updated_at.timestamp(),
        is_by_bot=bool(node.author and node.author.type_name == "Bot"),
        status=status,
        status_description=description,
        passing_commit_at=_get_passing_commit_time(node),
        merged_at=(node.merged_at or node.updated_at).timestamp() if list_name == "merged" else 0,
        commit_hashes=tuple(entry.commit.oid for entry in list_nodes(node.commits)),
        due_on=due_at.date() if due_at else None,  # A calendar date, which must not move with the time zone.
    )


def _find_request_time(node: SearchNode, login: str) -> datetime:
    """Return when a review was last requested of `login` or, if it never was, of anyone."""
    requests = list_nodes(node.timeline_items)
    relevant = [request for request in requests if request.login == login] or requests
    return max((request.created_at for request in relevant if request.created_at), default=node.created_at)


def _get_passing_commit_time(node: SearchNode) -> float:
    """Return the commit date of the head of `node`, or 0 unless it has checks and all of them passed."""
    for entry in list_nodes(node.commits):
        rollup, committed_at = entry.commit.status_check_rollup, entry.commit.committed_date
        if rollup and rollup.state == "SUCCESS" and committed_at:
            return committed_at.timestamp()
    return 0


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
