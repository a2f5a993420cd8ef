"""The GraphQL queries, the types of their replies, and the problem for each way in which one fails."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from morning.core.errors import Problem
from morning.sources.forges.client import ForgeClient
from morning.sources.forges.registry import ListName
lazy from morning.system.process import CommandResult

MAX_LIST_LENGTH = 50
# GitHub aborts a query after 10 s, so each search is a request of its own, and the one with checks has small pages.
_DETAILED_PAGE_SIZE = 13
_SUMMARY = "number title createdAt updatedAt repository { nameWithOwner } author { __typename login }"
_HEAD = "headRefName headRepository { nameWithOwner }"
_REVIEWER = "requestedReviewer { __typename ... on User { login } }"
_PENDING_REQUESTS = f"reviewRequests(first: 20) {{ nodes {{ {_REVIEWER} }} }}"
_REQUEST_EVENTS = f"""timelineItems(last: 10, itemTypes: [REVIEW_REQUESTED_EVENT]) {{
  nodes {{ ... on ReviewRequestedEvent {{ createdAt {_REVIEWER} }} }} }}"""
_REVIEWS = "latestOpinionatedReviews(first: 10) { nodes { state author { login } } }"
_OPEN_FIELDS = f"""{_SUMMARY} {_HEAD} {_REQUEST_EVENTS} {_PENDING_REQUESTS}
  isDraft reviewDecision mergeable autoMergeRequest {{ enabledAt }} baseRefName
  {_REVIEWS}
  reviewThreads(last: 50) {{ nodes {{ isResolved comments(last: 1) {{ nodes {{ author {{ login }} }} }} }} }}
  commits(last: 1) {{ nodes {{ commit {{ oid committedDate statusCheckRollup {{ state }} }} }} }}"""
_MERGED_FIELDS = f"{_SUMMARY} {_HEAD} mergedAt commits(last: 20) {{ nodes {{ commit {{ oid }} }} }}"
_ISSUE_FIELDS = f"{_SUMMARY} milestone {{ dueOn }}"
# What decides whether an approved pull request can be merged. GitHub computes some of it on demand.
MERGE_FIELDS = f"""{_OPEN_FIELDS} isInMergeQueue mergeStateStatus
  baseRef {{ associatedPullRequests(states: OPEN, first: 1) {{ totalCount }} }}"""
PULL_REQUEST_STATE_FIELDS = f"{_MERGED_FIELDS} state {_PENDING_REQUESTS} {_REVIEWS}"
ISSUE_STATE_FIELDS = f"{_ISSUE_FIELDS} state assignees(first: 20) {{ nodes {{ login }} }}"
# The qualifiers and fields of each search. "team" includes the direct requests.
SEARCHES: frozendict[ListName, tuple[str, str]] = frozendict(
    {
        "review": (
            "is:pr is:open archived:false draft:false user-review-requested:@me",
            f"{_SUMMARY} {_REQUEST_EVENTS}",
        ),
        "team": ("is:pr is:open archived:false draft:false review-requested:@me", f"{_SUMMARY} {_REQUEST_EVENTS}"),
        "mine": ("is:pr is:open archived:false author:@me", _OPEN_FIELDS),
        "assigned": ("is:issue is:open archived:false assignee:@me", _ISSUE_FIELDS),
        "merged": ("is:pr is:merged author:@me merged:>={merged_since}", _MERGED_FIELDS),
    }
)
_EXIT_NOT_LOGGED_IN = 4
_UNATTENDED_ENVIRONMENT = frozendict(
    GH_PROMPT_DISABLED="1",
    GH_NO_UPDATE_NOTIFIER="1",
    GH_TELEMETRY="0",
    # These would colour or page the JSON, or log the request to stderr.
    CLICOLOR_FORCE="0",
    GH_FORCE_TTY="",
    GH_DEBUG="0",
)


class PageInfo(Struct, rename="camel"):
    has_next_page: bool = False
    end_cursor: str | None = None


class Connection[T](Struct, rename="camel"):
    nodes: list[T | None] | None = None
    issue_count: int = 0
    total_count: int = 0
    page_info: PageInfo | None = None


class Actor(Struct):
    login: str = ""  # Empty for a team.
    type_name: str = field(default="", name="__typename")


class RepositoryNode(Struct, rename="camel"):
    name_with_owner: Annotated[str, Meta(pattern=r"\A[\w.-]+/[\w.-]+\Z")]


class ReviewRequestNode(Struct, rename="camel"):
    requested_reviewer: Actor | None = None
    created_at: datetime | None = None

    @property
    def login(self) -> str:
        return self.requested_reviewer.login if self.requested_reviewer else ""


class ReviewNode(Struct):
    state: str
    author: Actor | None = None


class Comment(Struct):
    author: Actor | None = None


class ReviewThread(Struct, rename="camel"):
    is_resolved: bool
    comments: Connection[Comment] | None = None


class BaseRef(Struct, rename="camel"):
    associated_pull_requests: Connection[None]  # Those that have it as their head.


class CheckRollup(Struct):
    state: str


class CommitNode(Struct, rename="camel"):
    oid: str
    committed_date: datetime | None = None
    status_check_rollup: CheckRollup | None = None


class PullRequestCommit(Struct):
    commit: CommitNode


class Milestone(Struct, rename="camel"):
    due_on: datetime | None = None


class SearchNode(Struct, rename="camel"):
    """A pull request or an issue. Each search selects some of the optional fields."""

    number: int
    title: str
    repository: RepositoryNode
    created_at: datetime
    updated_at: datetime
    author: Actor | None = None
    state: str = "OPEN"
    is_draft: bool = False
    is_in_merge_queue: bool = False
    auto_merge_request: dict[str, object] | None = None
    merge_state_status: str = ""
    base_ref_name: str = ""
    base_ref: BaseRef | None = None
    assignees: Connection[Actor] | None = None
    review_threads: Connection[ReviewThread] | None = None
    review_decision: str | None = None
    mergeable: str = ""
    merged_at: datetime | None = None
    head_ref_name: str = ""
    head_repository: RepositoryNode | None = None
    milestone: Milestone | None = None
    timeline_items: Connection[ReviewRequestNode] | None = None
    review_requests: Connection[ReviewRequestNode] | None = None
    latest_opinionated_reviews: Connection[ReviewNode] | None = None
    commits: Connection[PullRequestCommit] | None = None


def list_nodes[T](connection: Connection[T] | None) -> list[T]:
    return list(filter(None, connection.nodes)) if connection and connection.nodes else []


class SearchResult(Struct):
    login: str = ""
    nodes: list[SearchNode] = []
    omitted_count: int = 0
    problem: Problem | None = None  # Set unless the reply is complete.


class _SearchData(Struct):
    viewer: Actor | None = None
    search: Connection[SearchNode] | None = None


class _RepositoryData(Struct):
    node: SearchNode | None = None


class _ReplyError(Struct):
    message: str = ""
    type: str = ""


class _Reply[T](Struct):
    data: T | None = None
    errors: list[_ReplyError] = []


def create_client(host: str, timeout: float) -> ForgeClient:
    environment = {**os.environ, **_UNATTENDED_ENVIRONMENT, "GH_HOST": host}  # `--hostname` rejects a port.
    return ForgeClient("gh", host, environment, timeout)


def run_search(client: ForgeClient, name: ListName, merged_since: float) -> SearchResult:
    """Return whatever the host sends of the list `name`."""
    qualifiers, fields = SEARCHES[name]
    search = qualifiers.format(merged_since=datetime.fromtimestamp(merged_since, UTC).date())
    page_size = _DETAILED_PAGE_SIZE if name == "mine" else MAX_LIST_LENGTH
    query = f"""query($search: String!, $after: String) {{ viewer {{ login }}
      search(type: ISSUE, query: $search, after: $after, first: {page_size}) {{
        issueCount pageInfo {{ hasNextPage endCursor }}
        nodes {{ ... on {"Issue" if name == "assigned" else "PullRequest"} {{ {fields} }} }} }} }}"""
    result, variables = SearchResult(), {"search": f"{search} sort:updated-desc"}
    while True:
        reply, outcome = _run_query(client, query, variables, _Reply[_SearchData])
        data = reply.data or _SearchData()
        result.login = data.viewer.login if data.viewer else result.login
        result.nodes = [*result.nodes, *list_nodes(data.search)][:MAX_LIST_LENGTH]
        if outcome.error or reply.errors or not data.search:
            result.problem = _build_problem(client, outcome, reply)
            return result
        page = data.search.page_info or PageInfo()
        if not (page.has_next_page and page.end_cursor and data.search.nodes) or len(result.nodes) == MAX_LIST_LENGTH:
            result.omitted_count = max(0, data.search.issue_count - len(result.nodes))
            return result
        variables["after"] = page.end_cursor


def look_up_nodes(client: ForgeClient, targets: Sequence[tuple[str, int, str]]) -> list[SearchNode | None]:
    """Return the node of each repository, number and fields in `targets`, or None where the host does not send it."""
    selections = []
    for index, (repository, number, fields) in enumerate(targets):
        owner, name = (msgspec.json.encode(part).decode() for part in repository.split("/"))
        kind = "issue" if fields == ISSUE_STATE_FIELDS else "pullRequest"
        selections.append(
            f"r{index}: repository(owner: {owner}, name: {name}) {{ node: {kind}(number: {number}) {{ {fields} }} }}"
        )
    reply, _ = _run_query(client, f"query {{ {' '.join(selections)} }}", {}, _Reply[dict[str, _RepositoryData | None]])
    return [((reply.data or {}).get(f"r{index}") or _RepositoryData()).node for index in range(len(targets))]


def _run_query[T](
    client: ForgeClient, query: str, variables: dict[str, str], reply_type: type[_Reply[T]]
) -> tuple[_Reply[T], CommandResult]:
    fields = [*("-f", f"{name}={value}") for name, value in {"query": query, **variables}.items()]
    outcome = client.run_request(["api", "graphql", *fields])
    try:  # The reply is in `stdout` whatever the exit code, which is 1 for a partial reply.
        return msgspec.json.decode(outcome.stdout, type=reply_type), outcome
    except msgspec.DecodeError, UnicodeDecodeError:
        return _Reply(), outcome


def _build_problem[T](client: ForgeClient, outcome: CommandResult, reply: _Reply[T]) -> Problem:
    if outcome.exit_code == _EXIT_NOT_LOGGED_IN:
        return client.build_problem(outcome, "the login is not valid", f"Run `gh auth login --hostname {client.host}`.")
    if any(error.type == "RESOURCE_LIMITS_EXCEEDED" for error in reply.errors):
        return client.build_problem(outcome, "the query exceeded GitHub's resource limits")
    if reply.data and reply.errors:  # An error about one node can name a repository that must not be named.
        cause = "part of the reply was an error, as when an organisation requires single sign-on"
        return client.build_problem(outcome, cause, "No loop was closed. If it persists, run `gh auth refresh`.")
    return client.build_problem(outcome, reply.errors[0].message if reply.errors else "")
