"""GitLab's REST API: the types of its replies, and one request."""

import re
from datetime import date, datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from morning.core.errors import Problem
from morning.sources.forges.client import ForgeClient

_HEADER_END = re.compile(rb"\r?\n\r?\n")
_TOTAL_HEADER = re.compile(rb"(?im)^x-total: *(\d{1,9})")


class User(Struct):
    username: str
    bot: bool = False


class References(Struct):
    full: Annotated[str, Meta(pattern=r"\A[\w.-]+(?:/[\w.-]+)+[#!]\d{1,9}\Z")]  # Such as "acme/backend/api!7".


class Pipeline(Struct):
    status: str
    sha: str = ""


class Milestone(Struct):
    due_date: date | None = None


class Item(Struct):
    """A merge request or an issue. Only a single merge request has `head_pipeline`."""

    iid: int
    project_id: int
    title: str
    state: str
    web_url: Annotated[str, Meta(pattern=r"\Ahttps?://\S+\Z")]
    references: References
    created_at: datetime
    updated_at: datetime
    author: User | None = None
    assignees: list[User] = []
    reviewers: list[User] = []
    due_date: date | None = None
    milestone: Milestone | None = None
    draft: bool = False
    source_branch: str = ""
    target_branch: str = ""
    sha: str | None = None
    merged_at: datetime | None = None
    has_conflicts: bool = False
    detailed_merge_status: str = "mergeable"
    blocking_discussions_resolved: bool = True
    merge_when_pipeline_succeeds: bool = False
    head_pipeline: Pipeline | None = None

    @property
    def path(self) -> str:
        """Of the merge request, in the API."""
        return f"projects/{self.project_id}/merge_requests/{self.iid}"


class Approval(Struct):
    user: User


class Approvals(Struct):
    approved_by: list[Approval] = []


class Reviewer(Struct):
    user: User
    state: str  # Such as "unreviewed", "reviewed", "requested_changes" or "approved".
    created_at: datetime | None = None


class Commit(Struct):
    committed_date: datetime


class RequestError(Exception):
    def __init__(self, problem: Problem, *, is_not_found: bool) -> None:
        super().__init__(problem.message)
        self.problem, self.is_not_found = problem, is_not_found


def fetch_page[T](client: ForgeClient, path: str, reply_type: type[T]) -> tuple[T, int]:
    """Return the reply for `path`, and the length of the whole list or 0. Raise `RequestError` if there is none."""
    outcome = client.run_request(["api", "--include", path])
    headers, *bodies = _HEADER_END.split(outcome.stdout, maxsplit=1)
    status = "".join(headers.decode(errors="replace").split()[1:2])
    try:
        if not outcome.error:
            total = _TOTAL_HEADER.search(headers)
            return msgspec.json.decode(b"".join(bodies), type=reply_type), int(total[1]) if total else 0
    except msgspec.DecodeError, UnicodeDecodeError:
        pass
    # glab's own message can have the path, and so name a project that must not be named.
    problem = client.build_problem(outcome, f"HTTP {status}" if outcome.error and status.isdecimal() else "")
    raise RequestError(problem, is_not_found=status == "404")


def fetch_optional[T](client: ForgeClient, path: str, reply_type: type[T], default: T) -> T:
    """Return the reply for `path`, or `default` if this edition or release of GitLab lacks it."""
    try:
        return fetch_page(client, path, reply_type)[0]
    except RequestError as error:
        if error.is_not_found:
            return default
        raise
