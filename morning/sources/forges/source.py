"""Collects the user's review requests, pull requests and assigned issues from each host of one forge."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any, NamedTuple

from msgspec import Struct

from morning.core.checkout import build_project
from morning.core.facts import (
    AssignedIssue,
    Fact,
    ForgeRemainder,
    MergedPullRequest,
    PullRequest,
    PullRequestStatus,
    ReviewRequest,
)
from morning.core.locations import UrlLocation
from morning.core.project import Project
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key, format_count
from morning.core.time import SECONDS_PER_DAY, get_local_date
from morning.sources.forges.registry import ForgeEntry, HostReply, ListName, get_forge, list_logged_in_hosts
from morning.sources.forges.repositories import LocalRepository, RepositoryIndex, build_repository_index

_MAX_QUERY_SECONDS = 20
_QUERY_TIMEOUT_SHARE = 0.5  # Of `source_timeout`. The rest is for reading the checkouts.
_MERGE_LOOKBACK_SECONDS = SECONDS_PER_DAY  # A search index lags behind a merge.
_UNCONFIRMED_RETENTION_DAYS = 7
_NOUNS_BY_LIST: frozendict[ListName, str] = frozendict(
    {
        "review": "review request",
        "team": "team review request",
        "mine": "open pull request",
        "assigned": "assigned issue",
        "merged": "merged pull request",
    }
)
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


class _ForgeState(Struct):
    last_seen_by_scope: dict[str, date] = {}


class _Hit(NamedTuple):
    key: str
    host: str
    entry: ForgeEntry

    @property
    def scope(self) -> str:
        """One for each item, below the scope of its host's problem."""
        return f"{self.host}/{self.entry.list_name}/{self.key}"


def collect_forge(request: SourceRequest) -> SourceResult:
    replies = _fetch_hosts(request)
    result = SourceResult(problems=[reply.problem for reply in replies.values() if reply.problem])
    hits = _list_hits(request.source_name, replies)
    index = build_repository_index(request) if hits else RepositoryIndex(request.source_name, ())
    unnamed_hits = []
    for hit in hits:
        if index.is_excluded(hit.entry):
            result.withdrawn_keys.append(hit.key)
        elif (local := index.find_local(hit.host, hit.entry)) or index.is_configured(hit.entry):
            if hit.entry.merged_at <= request.window.end:
                result.facts.append(_build_fact(hit, local))
        elif index.has_unread_checkouts and hit.scope in request.item_scopes:
            result.skipped_scopes.append(hit.scope)
        else:
            unnamed_hits.append(hit)
    _keep_unconfirmed_items(request, replies, result)
    result.missing_scopes += [hit.scope for hit in unnamed_hits]
    unnamed_counts = Counter(hit.entry.list_name for hit in unnamed_hits)
    unnamed_counts["merged"] = 0  # The list overlaps the last run's, so a count would repeat them.
    omitted_counts = sum((Counter(reply.omitted_counts) for reply in replies.values()), Counter[ListName]())
    omitted_counts["team"] -= omitted_counts["review"]  # That list includes the direct requests.
    result.facts += _build_remainder(request.source_name, "In repositories with no local checkout", unnamed_counts)
    result.facts += _build_remainder(request.source_name, "Not read, because the list is too long", omitted_counts)
    return result


def _fetch_hosts(request: SourceRequest) -> dict[str, HostReply]:
    forge, hosts = get_forge(request.source_name), list_logged_in_hosts(request.source_name)
    timeout = min(_MAX_QUERY_SECONDS, request.config.source_timeout * _QUERY_TIMEOUT_SHARE)
    merged_since = request.history_start - _MERGE_LOOKBACK_SECONDS
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda host: forge.fetch_host(host, merged_since, timeout), hosts)
        return dict(zip(hosts, replies, strict=True))


def _list_hits(forge_name: str, replies: dict[str, HostReply]) -> list[_Hit]:
    """Return the entries in `replies`. A review that is requested both directly and of a team is listed once."""
    hits: dict[str, _Hit] = {}
    for host, reply in replies.items():
        for entry in reply.entries:
            key = compute_key(forge_name, "review" if entry.list_name == "team" else entry.list_name, entry.url.lower())
            hits.setdefault(key, _Hit(key, host, entry))
    return list(hits.values())


def _build_fact(hit: _Hit, local: LocalRepository | None) -> Fact:
    """Return the fact for `hit`. Code writes an open item's `text`, so only its `title` can be third-party text."""
    entry, reference = hit.entry, hit.entry.reference
    fields: dict[str, Any] = {
        "key": hit.key,
        "scope": hit.scope,
        "is_untrusted": entry.list_name not in ("mine", "merged"),
        "project": build_project(local.checkout) if local else Project(entry.repository),
        "location": UrlLocation(entry.url),
        "url": entry.url,
        "reference": reference,
    }
    if entry.list_name == "merged":
        return MergedPullRequest(
            **fields,
            text=f"Merged {reference}: {entry.title}",
            occurred_at=entry.merged_at,
            branch=entry.branch,
            contains_local_branch=bool(local and local.get_branch_tip(entry.branch) in entry.commit_hashes),
        )
    fields |= {
        "title": entry.title,
        "created_on": get_local_date(entry.started_at),
        "updated_on": get_local_date(entry.updated_at),
    }
    if entry.list_name == "mine":
        text = f"{_STEPS_BY_STATUS[entry.status]} {reference}"
        return PullRequest(
            **fields,
            text=text,
            detail=entry.status_description,
            status=entry.status,
            branch=entry.branch,
            passing_commit_at=entry.passing_commit_at,
        )
    if entry.list_name == "assigned":
        return AssignedIssue(**fields, text=f"Resolve issue {reference}", detail="assigned to you", due_on=entry.due_on)
    is_direct = entry.list_name == "review"
    return ReviewRequest(
        **fields,
        text=f"Review {reference}",
        detail="requested" if is_direct else "requested of your team",
        requested_at=entry.started_at,
        is_blocking=is_direct and not entry.is_by_bot,
    )


def _keep_unconfirmed_items(request: SourceRequest, replies: dict[str, HostReply], result: SourceResult) -> None:
    """Mark the scopes of the stored items whose absence from `result` does not show that they closed.

    An item that a cut-off list omits stays for some days. After that it is only counted, because it may have closed.
    """
    today, previous = request.now.date(), request.decode_state(_ForgeState).last_seen_by_scope
    last_seen = {scope: previous.get(scope, today) for scope in request.item_scopes}
    last_seen |= {fact.scope: today for fact in result.facts}
    result.encode_state(_ForgeState(last_seen))
    withdrawn_keys = set(result.withdrawn_keys)
    cut_off_lists = {(host, name) for host in replies for name, count in replies[host].omitted_counts.items() if count}
    for scope in request.item_scopes:
        host, name, key = scope.split("/")
        if host not in replies:  # The user has logged out of it.
            result.missing_scopes.append(scope)
        elif (host, name) in cut_off_lists and key not in withdrawn_keys:
            if (today - last_seen[scope]).days <= _UNCONFIRMED_RETENTION_DAYS:
                result.skipped_scopes.append(scope)
            else:
                result.missing_scopes.append(scope)


def _build_remainder(forge_name: str, label: str, counts: Counter[ListName]) -> list[Fact]:
    text = ", ".join(format_count(counts[name], noun) for name, noun in _NOUNS_BY_LIST.items() if counts[name] > 0)
    fact = ForgeRemainder(key=compute_key(forge_name, label), text=f"{label}: {text}.", is_untrusted=False)
    return [fact] if text else []
