"""Fetches the monitored URLs, compares each with its baseline, and returns the changes as facts."""

from msgspec import Struct

from morning.core.config import MonitorConfig
from morning.core.errors import MorningError, Problem, ProblemCode
from morning.core.facts import ClaudeCodeChange
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key
from morning.privacy.sanitization import sanitize_prose, sanitize_record
from morning.privacy.url_tokens import format_url_label
from morning.sources.monitor import diff
from morning.sources.monitor.diff import Change
from morning.system.deadline import get_remaining_seconds
from morning.system.http import CacheValidators, HttpResponse, fetch_urls, is_offline
lazy from morning.sources.monitor.setup_matching import UserSetup, is_breaking_change, read_user_setup
lazy from morning.sources.monitor.summaries import summarize_changes

_FETCH_TIMEOUT_SHARE = 0.6  # Of the source's remaining time.
_MAX_CHANGE_LENGTH = 2000


class Baseline(Struct, omit_defaults=True):
    """The last valid response from one URL."""

    etag: str = ""
    last_modified: str = ""
    lines: list[str] = []  # Only for a docs page.


class MonitorState(Struct):
    baselines: dict[str, Baseline] = {}  # By `compute_key(url)`.
    entry_keys: set[str] = set()  # Of every entry ever seen in the changelog or the release feed.
    unsummarized: list[ClaudeCodeChange] = []  # Their model call failed. A later run of the same day retries it.


def collect_changes(request: SourceRequest) -> SourceResult:
    """Return what changed at each monitored URL. The first response from a URL only sets its baseline."""
    urls = request.config.monitor.urls
    if not urls:
        return SourceResult()
    state = request.decode_state(MonitorState)
    baselines = {url: state.baselines[compute_key(url)] for url in urls if compute_key(url) in state.baselines}
    validators = dict.fromkeys(urls, CacheValidators())
    validators |= {url: CacheValidators(baseline.etag, baseline.last_modified) for url, baseline in baselines.items()}
    responses: dict[str, HttpResponse] = {}
    timeout = get_remaining_seconds() * _FETCH_TIMEOUT_SHARE
    errors = fetch_urls(validators, responses.__setitem__, timeout=timeout, is_scheduled=request.is_scheduled)
    if is_offline(urls, errors):
        return SourceResult(problems=[Problem(ProblemCode.NETWORK_UNREACHABLE, "Claude Code changes")], has_failed=True)

    changes_by_url: dict[str, list[Change]] = {}
    # A URL with no baseline goes last. Otherwise it would mark entries as seen that are new at the other URLs.
    for url in sorted(responses, key=lambda url: (url not in baselines, urls.index(url))):
        try:
            changes = _update_baseline(url, responses[url], request.config.monitor, state)
        except MorningError as error:
            errors[url] = error
            continue
        if changes and url in baselines:
            changes_by_url[url] = changes
    is_state_modified = bool(responses or state.unsummarized)
    result = _build_result(changes_by_url, request, state)
    result.problems += [_build_url_problem(url, errors[url]) for url in urls if url in errors]
    if is_state_modified:
        state.baselines = {key: state.baselines[key] for key in map(compute_key, urls) if key in state.baselines}
        result.encode_state(state)
    return result


def _update_baseline(url: str, response: HttpResponse, monitor: MonitorConfig, state: MonitorState) -> list[Change]:
    """Record `response` in `state` and return what is new. An error page raises, and leaves `state` unchanged."""
    text = response.body.decode("utf-8-sig", errors="replace")
    baseline = Baseline(response.validators.etag, response.validators.last_modified)
    if url == monitor.changelog:
        changes = _record_entries(diff.parse_changelog(text), state)
    elif url == monitor.releases:
        changes = _record_entries(diff.parse_release_feed(response.body, response.url, response.content_type), state)
    else:
        previous = state.baselines.get(compute_key(url))
        baseline.lines = diff.parse_page_lines(text, previous.lines if previous else [])
        page_name = format_url_label(url).rpartition("/")[2].removesuffix(".md")
        changes = diff.diff_page_lines(f"docs: {page_name}", previous.lines, baseline.lines) if previous else []
    state.baselines[compute_key(url)] = baseline
    return changes


def _record_entries(entries: list[Change], state: MonitorState) -> list[Change]:
    """Add the keys of `entries` to `state.entry_keys`, and return the entries that were not there."""
    if not entries:
        raise MorningError("The response lists no releases; it may be an error page.")
    # Of several entries with one key, the first listed is kept: it belongs to the newest release.
    entries_by_key = {entry.key: entry for entry in reversed(entries)}
    new_entries = [entry for key, entry in reversed(entries_by_key.items()) if key not in state.entry_keys]
    state.entry_keys.update(entries_by_key)
    return new_entries


def _build_result(changes_by_url: dict[str, list[Change]], request: SourceRequest, state: MonitorState) -> SourceResult:
    """Return `changes_by_url` and today's `state.unsummarized` as facts: setup matches first, then breaking ones."""
    state.unsummarized = [fact for fact in state.unsummarized if fact.occurred_on == request.now.date()]
    facts = list(state.unsummarized)
    if changes_by_url:
        setup = read_user_setup(request)
        for url, changes in changes_by_url.items():
            facts += (_build_fact(url, change, setup, request.window.end) for change in changes)
    facts.sort(key=lambda fact: (not fact.matches_setup, not fact.is_breaking))
    if not facts or not request.use_model:
        return SourceResult(facts=[*facts])
    facts, model_calls, retry_ids = summarize_changes(facts, request.config)
    state.unsummarized = [sanitize_record(fact) for fact in facts if fact.id in retry_ids]
    return SourceResult(facts=[*facts], model_calls=model_calls)


def _build_fact(url: str, change: Change, setup: UserSetup, occurred_at: float) -> ClaudeCodeChange:
    text = sanitize_prose(diff.remove_link_targets(change.text), _MAX_CHANGE_LENGTH)
    match_reason, is_breaking = setup.find_match_reason(text), is_breaking_change(text)
    reasons = []
    if is_breaking:
        reasons.append("may break things")
    if match_reason:
        reasons.append(match_reason)
    if reasons and setup.is_older_than(change.origin):
        reasons.append(f"you still have {'.'.join(map(str, setup.version))}")
    return ClaudeCodeChange(
        key=compute_key(change.key, change.origin),
        text=text,
        origin=change.origin,
        relevance="; ".join(reasons),
        matches_setup=bool(match_reason),
        is_breaking=is_breaking,
        scope=compute_key(url),
        occurred_at=occurred_at,
        is_untrusted=True,
    )


def _build_url_problem(url: str, error: MorningError) -> Problem:
    message = f"Could not read {format_url_label(url)}: {error.message}"
    hint = f"{error.hint} If this persists, correct the URL under [monitor].".strip()
    return Problem(ProblemCode.URL_FAILED, message, hint, repeat_key=compute_key("page", url))
