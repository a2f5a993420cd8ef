"""Joins a pull request, its local branch and the items of the session that opened it into one open item."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from msgspec.structs import replace

from morning.core.facts import (
    ForgeItem,
    OpenItemFact,
    PullRequest,
    SessionItem,
    UnpushedBranch,
    outlives_branch,
)
from morning.items.merging import OpenItem

# The order in which the steps of one pull request are useful. The first that applies leads the joined item.
_STEP_ORDER = (
    "failing", "changes_requested", "conflicting", "test", "approved", "decision", "next_action", "push",
    "approved_before_push", "pull_request", "link", "waiting",
)  # fmt: skip


def is_pull_request_link(fact: OpenItemFact) -> bool:
    """Return whether `fact` only records that a session opened a pull request."""
    return isinstance(fact, SessionItem) and fact.rule == "pull_request"


def find_forge_fact(fact: OpenItemFact) -> ForgeItem | None:
    return next((part for part in fact.list_parts() if isinstance(part, ForgeItem)), None)


def list_session_parts(fact: OpenItemFact) -> list[SessionItem]:
    return [part for part in fact.list_parts() if isinstance(part, SessionItem)]


def get_session_title(fact: OpenItemFact) -> str:
    """Return the title of the session at the location of `fact`, or ""."""
    return next((part.session_title for part in list_session_parts(fact) if part.location == fact.location), "")


def get_item_url(fact: OpenItemFact) -> str:
    """Return the URL of the pull request or issue of `fact`, or ""."""
    if forge_fact := find_forge_fact(fact):
        return forge_fact.url
    links = (part.pull_request for part in list_session_parts(fact))
    return next((link.url for link in links if link), "")


def join_pull_requests(items: list[OpenItem]) -> list[OpenItem]:
    """Return `items` with those of each pull request as one. Closed ones join only if they were closed together."""
    current_ids = _index_branches(item for item in items if item.state not in ("settled", "expired"))
    all_ids = _index_branches(items) | current_ids
    groups = defaultdict[object, list[OpenItem]](list)
    for item in items:
        ids_by_branch = all_ids if item.state == "settled" else current_ids  # A merged branch's name can be reused.
        work = item.fact.work
        pull_request_id = work.pull_request or ids_by_branch.get((work.project, work.branch))
        changed_on = item.override.effective_on if item.override and item.state != "open" else None
        is_joinable = pull_request_id and not outlives_branch(item.fact)
        groups[(pull_request_id, item.state, changed_on) if is_joinable else item.fact.key].append(item)
    return [_join_group(group) if len(group) > 1 else group[0] for group in groups.values()]


def _index_branches(items: Iterable[OpenItem]) -> dict[tuple[str, str], str]:
    """Return the pull request of each branch. Names get reused, so the forge's open one wins, and then the latest."""
    facts = [item.fact for item in items if isinstance(item.fact, PullRequest) or is_pull_request_link(item.fact)]
    facts.sort(key=lambda fact: (isinstance(fact, PullRequest), fact.recorded_at))
    return {(fact.project.id, fact.branch): fact.work.pull_request for fact in facts if fact.work.feature_branch}


def _classify_step(fact: OpenItemFact, *, has_unpushed_commits: bool) -> str:
    if isinstance(fact, PullRequest):
        if fact.status == "approved" and has_unpushed_commits:  # Merging now would leave them out.
            return "approved_before_push"
        return "pull_request" if fact.status in ("waiting", "draft") else fact.status
    if not isinstance(fact, SessionItem):
        return "push"
    if is_pull_request_link(fact):
        return "link"
    return "test" if fact.rule == "test" else fact.category


def _join_group(group: list[OpenItem]) -> OpenItem:
    has_unpushed_commits = any(isinstance(item.fact, UnpushedBranch) for item in group)

    def get_rank(item: OpenItem) -> tuple[date, int, float]:
        step = _classify_step(item.fact, has_unpushed_commits=has_unpushed_commits)
        return item.fact.due_on or date.max, _STEP_ORDER.index(step), -item.fact.recorded_at

    lead, *others = sorted(group, key=get_rank)
    fact = replace(lead.fact, joined_facts=tuple(item.fact for item in others))
    session_facts = [part for part in fact.joined_facts if part.session_id]
    if session_facts and not fact.session_id:
        latest = max(session_facts, key=lambda part: part.recorded_at)
        fact = replace(fact, location=latest.location)
    return dataclasses.replace(lead, fact=fact)
