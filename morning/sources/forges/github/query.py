"""The GraphQL query, the types of its reply, and the problem for each way in which it fails."""

import os
import re
from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from morning.core.errors import Problem, ProblemCode
from morning.core.text import terminate_sentence
from morning.privacy.sanitization import sanitize_prose
from morning.sources.forges.registry import ListName
lazy from morning.system.process import CommandResult, CommandSpec, run_command

PAGE_SIZE = 50  # GitHub aborts a query after 10 s.
_QUERY = """
query Morning($review: String!, $team: String!, $mine: String!, $merged: String!, $assigned: String!) {
  viewer { login }
  review: search(type: ISSUE, query: $review, first: PAGE_SIZE) { issueCount nodes { ...Summary ...Requests } }
  team: search(type: ISSUE, query: $team, first: PAGE_SIZE) { issueCount nodes { ...Summary ...Requests } }
  mine: search(type: ISSUE, query: $mine, first: PAGE_SIZE) {
    issueCount
    nodes { ...Summary ...Requests ...Head ... on PullRequest {
      isDraft reviewDecision mergeable
      reviewRequests(first: 10) { nodes { requestedReviewer { ... on User { login } } } }
      latestOpinionatedReviews(first: 10) { nodes { state author { login } } }
      commits(last: 1) { nodes { commit { oid committedDate statusCheckRollup { state } } } }
    } }
  }
  merged: search(type: ISSUE, query: $merged, first: PAGE_SIZE) {
    issueCount
    nodes { ...Summary ...Head ... on PullRequest { mergedAt commits(last: 20) { nodes { commit { oid } } } } }
  }
  assigned: search(type: ISSUE, query: $assigned, first: PAGE_SIZE) {
    issueCount
    nodes { ... on Issue { number title createdAt updatedAt repository { nameWithOwner } milestone { dueOn } } }
  }
}
fragment Summary on PullRequest {
  number title createdAt updatedAt repository { nameWithOwner } author { __typename login }
}
fragment Head on PullRequest { headRefName headRepository { nameWithOwner } }
fragment Requests on PullRequest {
  timelineItems(last: 10, itemTypes: [REVIEW_REQUESTED_EVENT]) {
    nodes { ... on ReviewRequestedEvent { createdAt requestedReviewer { ... on User { login } } } }
  }
}
""".replace("PAGE_SIZE", str(PAGE_SIZE))
_CONNECTION_FAILURE = re.compile(rb"\bdial (?:tcp|unix)\b|error connecting to")
_MAX_CAUSE_LENGTH = 160
_EXIT_NOT_LOGGED_IN = 4
_MAX_REPLY_BYTES = 5_000_000
_UNATTENDED_ENVIRONMENT = frozendict(
    GH_PROMPT_DISABLED="1",
    GH_NO_UPDATE_NOTIFIER="1",
    GH_TELEMETRY="0",
    # These would colour or page the JSON, or log the request to stderr.
    CLICOLOR_FORCE="0",
    GH_FORCE_TTY="",
    GH_DEBUG="0",
)


class Connection[T](Struct, rename="camel"):
    nodes: list[T | None] | None = None
    issue_count: int = 0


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
    is_draft: bool = False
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


class ReplyData(Struct):
    viewer: Actor | None = None
    review: Connection[SearchNode] | None = None
    team: Connection[SearchNode] | None = None
    mine: Connection[SearchNode] | None = None
    merged: Connection[SearchNode] | None = None
    assigned: Connection[SearchNode] | None = None

    def get_searches(self) -> dict[ListName, Connection[SearchNode]]:
        names: tuple[ListName, ...] = ("review", "team", "mine", "assigned", "merged")
        return {name: getattr(self, name) or Connection() for name in names}


class _ReplyError(Struct):
    message: str = ""


class _Reply(Struct):
    data: ReplyData | None = None
    errors: list[_ReplyError] = []


def list_nodes[T](connection: Connection[T] | None) -> list[T]:
    return list(filter(None, connection.nodes)) if connection and connection.nodes else []


def run_searches(host: str, merged_since: float, timeout: float) -> tuple[ReplyData, Problem | None]:
    """Return whatever data `host` sent, and a problem unless that is all of it."""
    searches = {
        "review": "is:pr is:open archived:false draft:false user-review-requested:@me",
        "team": "is:pr is:open archived:false draft:false review-requested:@me",  # It includes the direct requests.
        "mine": "is:pr is:open archived:false author:@me",
        "merged": f"is:pr is:merged author:@me merged:>={datetime.fromtimestamp(merged_since, UTC).date()}",
        "assigned": "is:issue is:open archived:false assignee:@me",
    }
    variables = {name: f"{search} sort:updated-desc" for name, search in searches.items()}
    fields = [*("-f", f"{name}={value}") for name, value in {"query": _QUERY, **variables}.items()]
    environment = {**os.environ, **_UNATTENDED_ENVIRONMENT, "GH_HOST": host}  # `--hostname` rejects a port.
    argv = ["gh", "api", "graphql", *fields]
    # The reply is in `stdout` whatever the exit code, which is 1 for a partial reply.
    outcome = run_command(CommandSpec(argv, timeout, max_output_bytes=_MAX_REPLY_BYTES, env=environment))
    try:
        reply = msgspec.json.decode(outcome.stdout, type=_Reply)
    except msgspec.DecodeError, UnicodeDecodeError:
        reply = _Reply()
    data = reply.data or ReplyData()
    is_complete = not (outcome.error or reply.errors) and all(msgspec.structs.astuple(data))
    return data, None if is_complete else _build_problem(host, outcome, reply)


def _build_problem(host: str, outcome: CommandResult, reply: _Reply) -> Problem:
    if _CONNECTION_FAILURE.search(outcome.stderr):
        return Problem(ProblemCode.NETWORK_UNREACHABLE, host, scope=host)
    cause = (reply.errors[0].message if reply.errors else outcome.error) or "the reply is not the expected JSON"
    hint = "Its loops are as last read; the next run catches up."
    if outcome.exit_code == _EXIT_NOT_LOGGED_IN or b"(HTTP 401)" in outcome.stderr:
        cause, hint = "the login is not valid", f"Run `gh auth login --hostname {host}`."
    elif reply.data and reply.errors:  # An error about one node can name a repository that must not be named.
        cause = "part of the reply was an error, as when an organisation requires single sign-on"
        hint = "No loop was closed. If it persists, run `gh auth refresh`."
    message = terminate_sentence(f"Could not read {host}: {sanitize_prose(cause, _MAX_CAUSE_LENGTH)}")
    return Problem(ProblemCode.COMMAND_FAILED, message, hint, scope=host)
