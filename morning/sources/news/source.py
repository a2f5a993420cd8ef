"""Collects recent stories from the user's feeds and searches, and the profile that ranks them."""

from datetime import date
from pathlib import Path

from msgspec.structs import replace

from morning.core.errors import MorningError, Problem, ProblemCode
from morning.core.facts import Story, UserProfile
from morning.core.paths import get_claude_path
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key
from morning.core.time import format_date, get_oldest_story_time
from morning.privacy.sanitization import sanitize_prose
from morning.privacy.url_tokens import list_feed_urls, redact_url_tokens
from morning.sources.news.parser import parse_feed
from morning.sources.news.stories import FeedState, NewsState, build_stories, get_max_stories_per_feed
from morning.system.deadline import get_remaining_seconds, read_concurrently
from morning.system.files import read_bytes
from morning.system.http import CacheValidators, HttpResponse, fetch_urls, is_offline

_FETCH_TIMEOUT_SHARE = 0.75  # Of the source's remaining time.
_MAX_FEED_TITLE_LENGTH = 60
_MAX_PROFILE_BYTES = 8000


def collect_news(request: SourceRequest) -> SourceResult:
    """Return the stories of each configured feed, a problem for each feed that failed, and the user's profile."""
    labels_by_url = list_feed_urls(request.config.news)
    if not labels_by_url:
        return SourceResult()
    stored_states = request.decode_state(NewsState)
    states_by_url = {url: stored_states.get(compute_key(url), FeedState()) for url in labels_by_url}
    stories, errors = _fetch_stories(states_by_url, request)
    if is_offline(states_by_url, errors):
        return SourceResult(problems=[Problem(ProblemCode.NETWORK_UNREACHABLE, "news")], has_failed=True)

    result, today = SourceResult(facts=[*stories]), request.now.date()
    for url, state in states_by_url.items():
        if error := errors.get(url):
            state.failing_since, state.error = state.failing_since or today, str(error)
            result.problems.append(_build_feed_problem(url, labels_by_url[url], error, state.failing_since, today))
        else:
            state.last_read_on, state.failing_since, state.error = today, None, ""
    if errors.keys() == states_by_url.keys():  # Without a `repeat_key`, every briefing says why it has no news.
        first = result.problems[0]
        result.problems[0] = replace(first, message=f"No news was fetched. {first.message}", repeat_key="")
    result.encode_state({compute_key(url): state for url, state in states_by_url.items()})
    result.merge_result(read_concurrently([request.config.resolve_path("CLAUDE.md")], _read_profile))
    return result


def _fetch_stories(
    states_by_url: dict[str, FeedState], request: SourceRequest
) -> tuple[list[Story], dict[str, MorningError]]:
    """Return the stories of the feeds that changed, and the errors by URL. Update those feeds in `states_by_url`."""
    stories: list[Story] = []
    max_stories, oldest_time = get_max_stories_per_feed(len(states_by_url)), get_oldest_story_time(request.window)

    def read_feed(url: str, response: HttpResponse) -> None:
        feed = parse_feed(response.body, response.url, response.content_type, oldest_time, max_stories)
        state = states_by_url[url]
        state.title = sanitize_prose(redact_url_tokens(url, feed.title), _MAX_FEED_TITLE_LENGTH)
        stories.extend(build_stories(url, feed.entries, state, request.window)[:max_stories])
        state.etag = redact_url_tokens(url, response.validators.etag)
        state.last_modified = response.validators.last_modified

    validators = {url: CacheValidators(state.etag, state.last_modified) for url, state in states_by_url.items()}
    timeout = get_remaining_seconds() * _FETCH_TIMEOUT_SHARE
    errors = fetch_urls(validators, read_feed, timeout=timeout, is_scheduled=request.is_scheduled)
    stories.sort(key=lambda story: (story.scope, -story.occurred_at))  # Responses arrive in any order.
    return stories, errors


def _build_feed_problem(url: str, label: str, error: MorningError, failing_since: date, today: date) -> Problem:
    message = f"Could not read {label}: {error.message}"
    if failing_since < today:
        message += f" Failing since {format_date(failing_since, today)}."
    hint = f"{error.hint} See `morning feeds list`.".strip()
    return Problem(ProblemCode.URL_FAILED, message, hint, repeat_key=compute_key("feed", url))


def _read_profile(workspace_profile_path: Path) -> SourceResult:
    """Return the start of `workspace_profile_path` or, if that is missing, of the user's global CLAUDE.md."""
    for path in (workspace_profile_path, Path(get_claude_path("CLAUDE.md"))):
        if path.exists():
            text = read_bytes(path)[:_MAX_PROFILE_BYTES].decode(errors="ignore")
            return SourceResult(facts=[UserProfile(key=compute_key("profile"), text=text, is_untrusted=False)])
    return SourceResult()
