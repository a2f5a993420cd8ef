"""GitHub as a `Forge`: finds the logins of `gh`, and maps each search result to a `ForgeEntry`."""

import re
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from morning.core.project import SHARED_BRANCHES
from morning.sources.forges.client import ForgeClient
from morning.sources.forges.github.query import (
    ISSUE_STATE_FIELDS,
    MERGE_FIELDS,
    PULL_REQUEST_STATE_FIELDS,
    SEARCHES,
    SearchNode,
    create_client,
    list_nodes,
    look_up_nodes,
    run_search,
)
from morning.sources.forges.registry import Confirmation, Forge, ForgeEntry, HostReply, KnownEntry, ListName
from morning.sources.forges.turn import Checks, Mergeability, PullRequestState, Review, determine_turn
lazy from morning.system.files import read_optional_text

_DEFAULT_HOST = "github.com"
_TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_TOKEN_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_HOST_KEY = re.compile(r"""(?m)^["']?(\w[\w.:-]*)["']?:(?!\S)""")


_MAX_COMPLETED_COUNT = 15
_MERGEABILITY_DELAY_SECONDS = 2
_CHECKS = frozendict[str, Checks](SUCCESS="passing", FAILURE="failing", ERROR="failing")
_MERGEABILITIES = frozendict[str, Mergeability](CONFLICTING="conflicting", UNKNOWN="unknown")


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
        client = create_client(host, timeout)
        with ThreadPoolExecutor(len(SEARCHES)) as pool:
            results = dict(
                zip(SEARCHES, pool.map(lambda name: run_search(client, name, merged_since), SEARCHES), strict=True)
            )
        login = max(result.login for result in results.values())
        own_nodes = results["mine"].nodes = _complete_approved_nodes(client, results["mine"].nodes, login)
        entries = [_build_entry(host, name, node, login, own_nodes) for name in results for node in results[name].nodes]
        omitted_counts = {name: result.omitted_count for name, result in results.items()}
        problem = next(filter(None, (result.problem for result in results.values())), None)
        return HostReply(entries, omitted_counts, problem, login, f"https://{host}/pulls/review-requested")

    def confirm_entries(self, host: str, known: Sequence[KnownEntry], timeout: float) -> dict[KnownEntry, Confirmation]:
        targets = [
            (
                entry.repository,
                entry.number,
                ISSUE_STATE_FIELDS if entry.list_name == "assigned" else PULL_REQUEST_STATE_FIELDS,
            )
            for entry in known
        ]
        nodes = look_up_nodes(create_client(host, timeout), targets)
        return {entry: _confirm_entry(host, entry, node) for entry, node in zip(known, nodes, strict=True) if node}


def _complete_approved_nodes(client: ForgeClient, nodes: list[SearchNode], login: str) -> list[SearchNode]:
    """Return `nodes`, with `MERGE_FIELDS` for those that may be ready to merge. This also asks again for UNKNOWN."""
    approved = [node for node in nodes if read_state(node, login, nodes).review == "approved"][:_MAX_COMPLETED_COUNT]
    if not approved:
        return nodes
    if any(node.mergeable == "UNKNOWN" for node in approved):
        time.sleep(min(_MERGEABILITY_DELAY_SECONDS, max(0, client.remaining_seconds / 2)))
    targets = [(node.repository.name_with_owner, node.number, MERGE_FIELDS) for node in approved]
    completed = dict(zip(map(id, approved), look_up_nodes(client, targets), strict=True))
    for node in approved:  # Without `MERGE_FIELDS`, nothing shows that it is not blocked or queued.
        node.mergeable = "CONFLICTING" if node.mergeable == "CONFLICTING" else "UNKNOWN"
    return [completed.get(id(node)) or node for node in nodes]


def _confirm_entry(host: str, known: KnownEntry, node: SearchNode) -> Confirmation:
    if known.list_name == "mine" and node.state == "MERGED":
        return _build_entry(host, "merged", node, known.login, [])
    # A team has no login.
    reviewers = {request.login for request in list_nodes(node.review_requests)}
    authors = (review.author for review in list_nodes(node.latest_opinionated_reviews))
    has_reviewed = known.login in (author.login for author in authors if author)
    is_listed = {
        "mine": True,
        "review": known.login in reviewers,
        "team": known.login in reviewers or ("" in reviewers and not has_reviewed),
        "assigned": known.login in (assignee.login for assignee in list_nodes(node.assignees)),
    }[known.list_name]
    return "open" if node.state == "OPEN" and is_listed else "closed"


def _build_entry(
    host: str, list_name: ListName, node: SearchNode, login: str, own_nodes: list[SearchNode]
) -> ForgeEntry:
    repository, state = node.repository.name_with_owner, read_state(node, login, own_nodes)
    is_waiting = list_name != "mine" or determine_turn(state)[0] == "waiting"
    started_at = _find_request_time(node, login if list_name == "review" else "") if is_waiting else node.created_at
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
        state=state,
        passing_commit_at=_get_passing_commit_time(node),
        merged_at=(node.merged_at or node.updated_at).timestamp() if list_name == "merged" else 0,
        commit_hashes=tuple(entry.commit.oid for entry in list_nodes(node.commits)),
        due_on=due_at.date() if due_at else None,  # A calendar date, which must not move with the time zone.
    )


def read_state(node: SearchNode, login: str, own_nodes: list[SearchNode]) -> PullRequestState:
    """Return the state of the pull request `node`. `own_nodes` are all of the open ones of the user `login`."""
    rollup = next((entry.commit.status_check_rollup for entry in list_nodes(node.commits)), None)
    mergeability = _MERGEABILITIES.get(
        node.mergeable, "blocked" if node.merge_state_status == "BLOCKED" else "mergeable"
    )
    # A thread is answered if the user wrote last, or has asked whoever did to look again.
    answered_logins = {login, *(request.login for request in list_nodes(node.review_requests))}
    unresolved = (thread for thread in list_nodes(node.review_threads) if not thread.is_resolved)
    last_authors = (
        {comment.author and comment.author.login for comment in list_nodes(thread.comments)} for thread in unresolved
    )
    has_open_base = bool(node.base_ref and node.base_ref.associated_pull_requests.total_count) or any(
        (other.repository, other.head_ref_name) == (node.repository, node.base_ref_name)
        for other in own_nodes
        if other is not node
    )
    return PullRequestState(
        is_draft=node.is_draft,
        checks=_CHECKS.get(rollup.state, "pending") if rollup else "none",
        mergeability=mergeability,
        review=_determine_review(node),
        has_unanswered_threads=any(authors.isdisjoint(answered_logins) for authors in last_authors),
        is_merge_scheduled=node.is_in_merge_queue or node.auto_merge_request is not None,
        is_stacked=has_open_base and node.base_ref_name not in SHARED_BRANCHES,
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


def _determine_review(node: SearchNode) -> Review:
    reviews, requests = list_nodes(node.latest_opinionated_reviews), list_nodes(node.review_requests)
    blocking_logins = {
        review.author and review.author.login for review in reviews if review.state == "CHANGES_REQUESTED"
    }
    # GitHub keeps reporting CHANGES_REQUESTED after the author has asked those reviewers to look again.
    if blocking_logins and blocking_logins <= {request.login for request in requests}:
        return "requested"
    # The decision is null if the repository requires no review.
    if node.review_decision == "CHANGES_REQUESTED" or (blocking_logins and not node.review_decision):
        return "changes_requested"
    has_approval = any(review.state == "APPROVED" for review in reviews)
    if node.review_decision == "APPROVED" or (has_approval and not node.review_decision):
        return "approved"
    return "requested" if requests or reviews or list_nodes(node.timeline_items) else "none"
