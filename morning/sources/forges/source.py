"""Collects the user's review requests, pull requests and assigned issues from each host of one forge."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, cast

from msgspec import Struct

from morning.core.checkout import build_project
from morning.core.errors import Problem, ProblemCode
from morning.core.facts import (
    AssignedIssue,
    Fact,
    ForgeItem,
    ForgeRemainder,
    MergedPullRequest,
    PullRequest,
    ReviewRequest,
)
from morning.core.locations import UrlLocation
from morning.core.project import Project
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key, format_count
from morning.core.time import SECONDS_PER_DAY, get_local_date
from morning.sources.forges.registry import ForgeEntry, HostReply, KnownEntry, ListName, get_forge, list_logged_in_hosts
from morning.sources.forges.repositories import LocalRepository, RepositoryIndex, build_repository_index
from morning.sources.forges.turn import STEPS_BY_STATUS, determine_turn

_MAX_QUERY_SECONDS = 20
_QUERY_TIMEOUT_SHARE = 0.5  # Of `source_timeout`. The rest is for reading the checkouts.
_MERGE_LOOKBACK_SECONDS = SECONDS_PER_DAY  # A search index lags behind a merge.
_MAX_CONFIRMED_COUNT = 30  # For each host and fetch.
_NOUNS_BY_LIST: frozendict[ListName, str] = frozendict(
    {
        "review": "review request",
        "team": "team review request",
        "mine": "open pull request",
        "assigned": "assigned issue",
        "merged": "merged pull request",
    }
)


class _ForgeState(Struct):
    logins_by_scope: dict[str, str] = {}  # The account in whose list each item was last seen.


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
    stored_logins = request.decode_state(_ForgeState).logins_by_scope
    logins = {scope: stored_logins.get(scope, "") for scope in request.item_scopes}
    hits += _confirm_unlisted_items(request, replies, hits, logins, result)
    index = build_repository_index(request) if hits else RepositoryIndex(request.source_name, ())
    unnamed_hits = []
    for hit in hits:
        if index.is_excluded(hit.entry):
            result.withdrawn_keys.append(hit.key)
        elif (local := index.find_local(hit.host, hit.entry)) or index.is_configured(hit.entry):
            if hit.entry.merged_at <= request.window.end:
                result.facts.append(_build_fact(hit, local))
                logins[hit.scope] = replies[hit.host].login
        elif index.has_unread_checkouts and hit.scope in request.item_scopes:
            result.skipped_scopes.append(hit.scope)
        else:
            unnamed_hits.append(hit)
    result.encode_state(_ForgeState(logins))
    result.missing_scopes += [hit.scope for hit in unnamed_hits]
    result.facts += _build_remainders(request.source_name, replies, unnamed_hits)
    return result


def _get_query_timeout(request: SourceRequest) -> float:
    return min(_MAX_QUERY_SECONDS, request.config.source_timeout * _QUERY_TIMEOUT_SHARE)


def _confirm_unlisted_items(
    request: SourceRequest,
    replies: dict[str, HostReply],
    hits: list[_Hit],
    logins: dict[str, str],
    result: SourceResult,
) -> list[_Hit]:
    """Keep each stored item that `hits` lacks, unless its host confirms that it ended. Return those that merged.

    A search omits items for other reasons too: a full page, single sign-on, or another account.
    """
    listed_keys = {hit.key for hit in hits}
    merged_urls = {hit.entry.url.lower() for hit in hits if hit.entry.list_name == "merged"}
    unlisted = defaultdict[str, dict[KnownEntry, str]](dict)
    for fact in (fact for fact in request.remote_items if isinstance(fact, ForgeItem)):
        host, list_name, key = fact.scope.split("/")
        if host not in replies:  # The user has logged out of it.
            result.missing_scopes.append(fact.scope)
        elif not (replies[host].problem or key in listed_keys or fact.url.lower() in merged_urls):
            repository, number = re.split("[#!]", fact.reference)
            login = logins.get(fact.scope) or replies[host].login
            unlisted[host][KnownEntry(cast(ListName, list_name), repository, int(number), login)] = fact.scope

    merged_hits = []
    for host, scopes in unlisted.items():
        asked = list(scopes)[:_MAX_CONFIRMED_COUNT]
        answers = get_forge(request.source_name).confirm_entries(host, asked, _get_query_timeout(request) / 2)
        result.skipped_scopes += [scope for known, scope in scopes.items() if answers.get(known, "open") == "open"]
        entries = [answer for answer in answers.values() if isinstance(answer, ForgeEntry)]
        merged_hits += _list_hits(request.source_name, {host: HostReply(entries, {})})
        if count := len(asked) - len(answers):
            message = f"{host} no longer shows {format_count(count, 'open loop')}, and did not confirm an end."
            hint = "Check your account and its single sign-on, or close the loop yourself."
            result.problems.append(Problem(ProblemCode.COMMAND_FAILED, message, hint, repeat_key=compute_key(host)))
    return merged_hits


def _fetch_hosts(request: SourceRequest) -> dict[str, HostReply]:
    forge, hosts = get_forge(request.source_name), list_logged_in_hosts(request.source_name)
    timeout = _get_query_timeout(request)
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
        status, description = determine_turn(entry.state)
        return PullRequest(
            **fields,
            text=f"{STEPS_BY_STATUS[status]} {reference}",
            detail=description,
            status=status,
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


def _build_remainders(forge_name: str, replies: dict[str, HostReply], unnamed_hits: list[_Hit]) -> Iterator[Fact]:
    """Yield the counts of what is not named. One that includes a review links to the forge's own list."""
    unnamed_counts = Counter(hit.entry.list_name for hit in unnamed_hits)
    unnamed_counts["merged"] = 0  # The list overlaps the last run's, so a count would repeat them.
    omitted_counts = sum((Counter(reply.omitted_counts) for reply in replies.values()), Counter[ListName]())
    omitted_counts["team"] -= omitted_counts["review"]  # That list includes the direct requests.
    hosts = (hit.host for hit in unnamed_hits if hit.entry.list_name in ("review", "team"))
    review_list_url = next((replies[host].review_list_url for host in hosts), "")
    for label, counts, url in (
        ("In repositories with no local checkout", unnamed_counts, review_list_url),
        ("Not read, because the list is too long", omitted_counts, ""),
    ):
        if text := ", ".join(
            format_count(counts[name], noun) for name, noun in _NOUNS_BY_LIST.items() if counts[name] > 0
        ):
            key, location = compute_key(forge_name, label), UrlLocation(url) if url else None
            yield ForgeRemainder(key=key, text=f"{label}: {text}.", is_untrusted=False, location=location)
