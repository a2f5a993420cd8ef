"""Collects the user's review requests, pull requests and assigned issues, with one query for each host."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

from msgspec import Struct

from morning.core.checkout import build_project
from morning.core.facts import Fact, GitHubRemainder, MergedPullRequest
from morning.core.project import Project
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key, format_count
from morning.core.time import SECONDS_PER_DAY
from morning.sources.forges.github import fact_builders
from morning.sources.forges.github.client import list_logged_in_hosts
from morning.sources.forges.github.fact_builders import SearchHit
from morning.sources.forges.github.query import Connection, ReplyData, SearchName, SearchNode, fetch_host, list_nodes
from morning.sources.forges.repositories import RepositoryIndex, build_repository_index

_MAX_QUERY_SECONDS = 20
_QUERY_TIMEOUT_SHARE = 0.5  # Of `source_timeout`. The rest is for reading the checkouts.
_MERGE_LOOKBACK_SECONDS = SECONDS_PER_DAY  # The search index lags behind a merge.
_UNCONFIRMED_RETENTION_DAYS = 7
_NOUNS_BY_SEARCH: frozendict[SearchName, str] = frozendict(
    {
        "review": "review request",
        "team": "team review request",
        "mine": "open pull request",
        "assigned": "assigned issue",
        "merged": "merged pull request",
    }
)


class _GitHubState(Struct):
    last_seen_by_scope: dict[str, date] = {}


def collect_github(request: SourceRequest) -> SourceResult:
    hosts, result = list_logged_in_hosts(), SourceResult()
    timeout = min(_MAX_QUERY_SECONDS, request.config.source_timeout * _QUERY_TIMEOUT_SHARE)
    merged_since = request.history_start - _MERGE_LOOKBACK_SECONDS
    with ThreadPoolExecutor() as pool:
        replies = dict(zip(hosts, pool.map(lambda host: fetch_host(host, merged_since, timeout), hosts), strict=True))
    result.problems = [problem for _, problem in replies.values() if problem]
    data_by_host = {host: data for host, (data, _) in replies.items()}
    hits = [*_list_hits(host, data) for host, data in data_by_host.items()]
    index = build_repository_index(request) if hits else RepositoryIndex(())
    unnamed_hits = []
    for hit in hits:
        if index.is_excluded(hit.repository_names):
            result.withdrawn_keys.append(hit.key)
        elif not (fact := _build_fact(hit, index, data_by_host[hit.host])):
            if index.has_unread_checkouts and hit.scope in request.item_scopes:
                result.skipped_scopes.append(hit.scope)
            else:
                unnamed_hits.append(hit)
        elif not (isinstance(fact, MergedPullRequest) and fact.occurred_at > request.window.end):
            result.facts.append(fact)
    _keep_unconfirmed_items(request, data_by_host, result)
    result.missing_scopes += [hit.scope for hit in unnamed_hits]
    unnamed_counts = {name: sum(hit.search == name for hit in unnamed_hits) for name in _NOUNS_BY_SEARCH}
    unnamed_counts["merged"] = 0  # The search overlaps the last run's, so a count would repeat them.
    result.facts += _build_remainder("In repositories with no local checkout", unnamed_counts)
    result.facts += _build_remainder("Not read, because the list is too long", _count_cut_off(data_by_host))
    return result


def _list_hits(host: str, data: ReplyData) -> list[SearchHit]:
    """Return the results in `data`. A review that is requested both directly and of a team is listed once."""
    hits: dict[str, SearchHit] = {}
    for name in _NOUNS_BY_SEARCH:
        for node in list_nodes(_get_search(data, name)):
            hit = SearchHit(host, name, node)
            hits.setdefault(hit.key, hit)
    return list(hits.values())


def _get_search(data: ReplyData, name: str) -> Connection[SearchNode]:
    return getattr(data, name) or Connection()


def _build_fact(hit: SearchHit, index: RepositoryIndex, data: ReplyData) -> Fact | None:
    """Return the fact for `hit`, or None if its repository may not be named."""
    local = index.find_local(hit.host, hit.repository_names, hit.node.head_ref_name)
    if not local and not index.is_configured(hit.repository_names):
        return None
    project = build_project(local.checkout) if local else Project(hit.repository)
    match hit.search:
        case "review" | "team":
            return fact_builders.build_review_request(hit, project, data.viewer.login if data.viewer else "")
        case "mine":
            return fact_builders.build_pull_request(hit, project)
        case "assigned":
            return fact_builders.build_assigned_issue(hit, project)
        case "merged":
            local_tip = local.get_branch_tip(hit.node.head_ref_name) if local else ""
            return fact_builders.build_merged_pull_request(hit, project, local_tip)


def _count_omitted(data: ReplyData, name: str) -> int:
    search = _get_search(data, name)
    return max(0, search.issue_count - len(search.nodes or ()))


def _count_cut_off(data_by_host: dict[str, ReplyData]) -> dict[SearchName, int]:
    counts = {name: sum(_count_omitted(data, name) for data in data_by_host.values()) for name in _NOUNS_BY_SEARCH}
    counts["team"] = max(0, counts["team"] - counts["review"])  # That search includes the direct requests.
    return counts


def _keep_unconfirmed_items(request: SourceRequest, data_by_host: dict[str, ReplyData], result: SourceResult) -> None:
    """Mark the scopes of the stored items whose absence from `result` does not show that they closed.

    An item that a cut-off list omits stays for some days. After that it is only counted, because it may have closed.
    """
    today, previous = request.now.date(), request.decode_state(_GitHubState).last_seen_by_scope
    last_seen = {scope: previous.get(scope, today) for scope in request.item_scopes}
    last_seen |= {fact.scope: today for fact in result.facts}
    result.encode_state(_GitHubState(last_seen))
    withdrawn_keys = set(result.withdrawn_keys)
    for scope in request.item_scopes:
        host, name, key = scope.split("/")
        if host not in data_by_host:  # The user has logged out of it.
            result.missing_scopes.append(scope)
        elif _count_omitted(data_by_host[host], name) and key not in withdrawn_keys:
            is_recent = (today - last_seen[scope]).days <= _UNCONFIRMED_RETENTION_DAYS
            (result.skipped_scopes if is_recent else result.missing_scopes).append(scope)


def _build_remainder(label: str, counts: dict[SearchName, int]) -> list[Fact]:
    text = ", ".join(format_count(count, _NOUNS_BY_SEARCH[name]) for name, count in counts.items() if count)
    fact = GitHubRemainder(key=compute_key("github", label), text=f"{label}: {text}.", is_untrusted=False)
    return [fact] if text else []
