"""Maps GitLab's merge requests and issues to the entries of a `Forge`."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from morning.core.project import SHARED_BRANCHES
from morning.sources.forges.client import ForgeClient
from morning.sources.forges.gitlab import logins
from morning.sources.forges.gitlab.api import (
    Approvals,
    Commit,
    Item,
    RequestError,
    Reviewer,
    User,
    fetch_optional,
    fetch_page,
)
from morning.sources.forges.registry import Confirmation, Forge, ForgeEntry, HostReply, KnownEntry, ListName
from morning.sources.forges.turn import Checks, Mergeability, PullRequestState, Review

MAX_LIST_LENGTH = 25  # Each merge request costs up to four more requests.
_THREAD_COUNT = 8
_BOT_USERNAME = re.compile(r"(?:project|group)_\d+_bot")
_FINISHED_REVIEW_STATES = ("reviewed", "requested_changes", "approved")
_CHECKS = frozendict[str, Checks](
    success="passing", failed="failing", canceled="failing", skipped="none", manual="none"
)
# By `detailed_merge_status`. Any other value is a rule that blocks the merge.
_MERGEABILITIES = frozendict[str, Mergeability](
    mergeable="mergeable",
    conflict="conflicting",
    need_rebase="conflicting",
    checking="unknown",
    unchecked="unknown",
    preparing="unknown",
    approvals_syncing="unknown",
)


class GitLab(Forge):
    product_name = "GitLab"
    program = "glab"

    def list_hosts(self, environment: Mapping[str, str]) -> list[str]:
        return logins.list_hosts(environment)

    def fetch_host(self, host: str, merged_since: float, timeout: float) -> HostReply:
        client = ForgeClient(self.program, host, logins.build_environment(host), timeout)
        try:
            return _fetch_lists(client, merged_since)
        except RequestError as error:
            return HostReply([], {}, error.problem)

    def confirm_entries(self, host: str, known: Sequence[KnownEntry], timeout: float) -> dict[KnownEntry, Confirmation]:
        client = ForgeClient(self.program, host, logins.build_environment(host), timeout)
        with ThreadPoolExecutor(_THREAD_COUNT) as pool:
            answers = pool.map(lambda entry: _confirm_entry(client, entry), known)
            return {entry: answer for entry, answer in zip(known, answers, strict=True) if answer}


def _fetch_lists(client: ForgeClient, merged_since: float) -> HostReply:
    login = fetch_page(client, "user", User)[0].username
    since = f"{datetime.fromtimestamp(merged_since, UTC):%Y-%m-%dT%H:%M:%SZ}"
    queries: dict[ListName, str] = {
        "review": f"merge_requests?scope=all&state=opened&{urlencode({'reviewer_username': login})}",
        "mine": "merge_requests?scope=created_by_me&state=opened",
        "merged": f"merge_requests?scope=created_by_me&state=merged&{urlencode({'updated_after': since})}",
        "assigned": "issues?scope=assigned_to_me&state=opened",
    }
    paths = (f"{query}&order_by=updated_at&per_page={MAX_LIST_LENGTH}" for query in queries.values())
    with ThreadPoolExecutor(_THREAD_COUNT) as pool:
        pages = dict(zip(queries, pool.map(lambda path: fetch_page(client, path, list[Item]), paths), strict=True))
        own_items = pages["mine"][0]
        futures: list[Future[Any]] = [
            *(pool.submit(_fetch_review, client, item, login) for item in pages["review"][0]),
            *(pool.submit(_fetch_own_entry, client, item, own_items) for item in own_items),
        ]
    entries, problem = list[ForgeEntry](), None
    for future in futures:
        try:
            entries += filter(None, [future.result()])
        except RequestError as error:  # The other items are still valid, and a problem closes nothing.
            problem = error.problem
    entries += [_build_entry("assigned", item) for item in pages["assigned"][0]]
    merges = (_build_entry("merged", item) for item in pages["merged"][0])
    entries += [entry for entry in merges if entry.merged_at >= merged_since]
    omitted_counts = {name: max(0, total - len(items)) for name, (items, total) in pages.items()}
    review_list_url = f"https://{client.host}/dashboard/merge_requests?{urlencode({'reviewer_username': login})}"
    return HostReply(entries, omitted_counts, problem, login, review_list_url)


def _fetch_review(client: ForgeClient, item: Item, login: str) -> ForgeEntry | None:
    """Return the entry for `item`, or None if it needs no review from `login`. A reviewer stays listed afterwards."""
    if item.draft or login not in (reviewer.username for reviewer in item.reviewers):
        return None
    reviewers = fetch_optional(client, f"{item.path}/reviewers", list[Reviewer], [])
    own = next((reviewer for reviewer in reviewers if reviewer.user.username == login), None)
    approvals = fetch_optional(client, f"{item.path}/approvals", Approvals, Approvals()).approved_by
    if (own and own.state in _FINISHED_REVIEW_STATES) or login in (approval.user.username for approval in approvals):
        return None
    entry = _build_entry("review", item)
    return replace(entry, started_at=own.created_at.timestamp()) if own and own.created_at else entry


def _fetch_own_entry(client: ForgeClient, listed: Item, own_items: list[Item]) -> ForgeEntry:
    item = fetch_page(client, listed.path, Item)[0]
    reviewers = fetch_optional(client, f"{item.path}/reviewers", list[Reviewer], []) if item.reviewers else []
    approvals = fetch_optional(client, f"{item.path}/approvals", Approvals, Approvals())
    state, passing_commit_at = read_state(item, reviewers, approvals, own_items), 0.0
    if state.checks == "passing" and item.head_pipeline and item.head_pipeline.sha == item.sha:
        commits = fetch_optional(client, f"{item.path}/commits?per_page=1", list[Commit], [])
        passing_commit_at = max((commit.committed_date.timestamp() for commit in commits), default=0)
    return replace(_build_entry("mine", item), state=state, passing_commit_at=passing_commit_at)


def read_state(item: Item, reviewers: list[Reviewer], approvals: Approvals, own_items: list[Item]) -> PullRequestState:
    """Return the state of the merge request `item`. `own_items` are all of the user's open ones."""
    status = item.detailed_merge_status
    review: Review = "requested" if item.reviewers or approvals.approved_by else "none"
    if status == "requested_changes" or any(reviewer.state == "requested_changes" for reviewer in reviewers):
        review = "changes_requested"
    elif approvals.approved_by and status != "not_approved":
        review = "approved"
    own_branches = {other.source_branch for other in own_items if other.project_id == item.project_id}
    return PullRequestState(
        is_draft=item.draft,
        checks=_CHECKS.get(item.head_pipeline.status, "pending") if item.head_pipeline else "none",
        mergeability="conflicting" if item.has_conflicts else _MERGEABILITIES.get(status, "blocked"),
        review=review,
        has_unanswered_threads=status == "discussions_not_resolved" or not item.blocking_discussions_resolved,
        is_merge_scheduled=item.merge_when_pipeline_succeeds,
        is_stacked=item.target_branch in own_branches - {item.source_branch, *SHARED_BRANCHES},
    )


def _confirm_entry(client: ForgeClient, known: KnownEntry) -> Confirmation | None:
    collection = "issues" if known.list_name == "assigned" else "merge_requests"
    with suppress(RequestError):
        item = fetch_page(client, f"projects/{quote(known.repository, safe='')}/{collection}/{known.number}", Item)[0]
        if item.state in ("closed", "merged"):
            return _build_entry("merged", item) if (known.list_name, item.state) == ("mine", "merged") else "closed"
        if known.list_name == "assigned":
            return "open" if known.login in (assignee.username for assignee in item.assignees) else "closed"
        return "open" if known.list_name == "mine" or _fetch_review(client, item, known.login) else "closed"
    return None


def _build_entry(list_name: ListName, item: Item) -> ForgeEntry:
    return ForgeEntry(
        list_name=list_name,
        repository=re.split("[#!]", item.references.full)[0],
        reference=item.references.full,
        url=item.web_url,
        title=item.title,
        branch=item.source_branch,
        started_at=item.created_at.timestamp(),
        updated_at=item.updated_at.timestamp(),
        is_by_bot=bool(item.author and (item.author.bot or _BOT_USERNAME.match(item.author.username))),
        merged_at=(item.merged_at or item.updated_at).timestamp() if list_name == "merged" else 0,
        commit_hashes=(item.sha,) if item.sha else (),
        due_on=item.due_date or (item.milestone.due_date if item.milestone else None),
    )
