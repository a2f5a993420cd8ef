"""Converts a feed's entries to stories. An entry with no usable date is dated by when it was first seen."""

from collections import Counter
from datetime import date

from msgspec import Struct

from morning.core.facts import Story
from morning.core.locations import UrlLocation
from morning.core.text import compute_key
from morning.core.time import TimeWindow, get_oldest_story_time
from morning.core.urls import canonicalize_url, get_site_name
from morning.privacy.sanitization import sanitize_prose
from morning.privacy.url_tokens import redact_url_tokens
from morning.sources.news.entries import FeedEntry, convert_html_to_text

_TARGET_TOTAL_STORIES = 2000
_MIN_STORIES_PER_FEED = 10
_MAX_STORIES_PER_FEED = 200
_MAX_UNDATED_ON_FIRST_READ = 3  # The undated entries after these count as the feed's archive.
_KEY_BODY_LENGTH = 200  # Part of a stored key, so it must never change.
_MAX_SUMMARY_LENGTH = 300


class FeedState(Struct, omit_defaults=True):
    title: str = ""
    etag: str = ""
    last_modified: str = ""
    last_read_on: date | None = None
    failing_since: date | None = None
    error: str = ""
    first_seen_at: dict[str, float] = {}  # By story key, for entries with no date or a future one.


# By `compute_key(url)`, because a URL may hold a secret. Not a `type` statement, so that `decode_state` can call it.
NewsState = dict[str, FeedState]


def get_max_stories_per_feed(feed_count: int) -> int:
    """Return how many of its newest stories each of `feed_count` feeds may contribute."""
    return max(_MIN_STORIES_PER_FEED, min(_MAX_STORIES_PER_FEED, _TARGET_TOTAL_STORIES // feed_count))


def build_stories(feed_url: str, entries: list[FeedEntry], state: FeedState, window: TimeWindow) -> list[Story]:
    """Return the `entries` that are recent enough for `window`, newest first. Update `state.first_seen_at`."""
    stories, first_seen_at = [], dict[str, float]()
    oldest_time = get_oldest_story_time(window)
    entry_counts = Counter((entry.link, entry.published_at) for entry in entries)
    for entry in entries:
        body = convert_html_to_text(entry.body)
        key = compute_key("story", entry.title, body[:_KEY_BODY_LENGTH])
        if key in state.first_seen_at:
            occurred_at = first_seen_at[key] = state.first_seen_at[key]
        elif entry.published_at is None and _is_archived(entry, state, len(first_seen_at), oldest_time):
            occurred_at = first_seen_at[key] = 0
        elif entry.published_at is None or entry.published_at > window.end:
            occurred_at = first_seen_at[key] = window.end
        else:
            occurred_at = entry.published_at
        if occurred_at < oldest_time:
            continue
        link = redact_url_tokens(feed_url, entry.link)
        # A changelog may list several entries under one link and date. Such a link identifies none of them.
        has_unique_link = link and entry_counts[entry.link, entry.published_at] == 1
        story = Story(
            key=key,
            text=redact_url_tokens(feed_url, entry.title),
            summary=sanitize_prose(redact_url_tokens(feed_url, body), _MAX_SUMMARY_LENGTH),
            site=get_site_name(link) or state.title,
            location=UrlLocation(link) if link else None,
            scope=compute_key(feed_url),
            url_key=compute_key(canonicalize_url(link)) if has_unique_link else "",
            occurred_at=occurred_at,
            is_untrusted=True,
        )
        stories.append(story)
    # After one empty response, the feed's archive must not count as new again.
    state.first_seen_at = first_seen_at or state.first_seen_at
    return sorted(stories, key=lambda story: -story.occurred_at)


def _is_archived(entry: FeedEntry, state: FeedState, undated_count: int, oldest_time: float) -> bool:
    """Return whether the unseen `entry`, which has no usable date and follows `undated_count` such, counts as old."""
    is_first_read = not state.last_read_on
    if published_before := entry.published_before:
        return is_first_read or published_before < oldest_time
    return is_first_read and undated_count >= _MAX_UNDATED_ON_FIRST_READ
