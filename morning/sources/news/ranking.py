"""Selects the story candidates: relevant, recent, and never reported before."""

import math
import re
from collections import Counter, defaultdict

from morning.core.config import Config
from morning.core.facts import Fact, Story, UserProfile
from morning.core.text import NEGATION_PATTERN, compute_key, extract_keywords, normalize_words
from morning.core.time import SECONDS_PER_DAY, TimeWindow, get_day_start, get_oldest_story_time
from morning.core.urls import get_site_name
from morning.privacy.url_tokens import list_feed_urls
from morning.state.connection import Database
from morning.state.events import get_events_reported_on, get_stories_reported_before

_MAX_CANDIDATES = 20
_DUPLICATE_TITLE_SECONDS = 60 * SECONDS_PER_DAY
_MIN_SERIES_INTERVAL_SECONDS = SECONDS_PER_DAY / 2
# A briefing counts as read at noon, so a site featured three mornings ago is just within 72 hours.
_FEATURED_SECONDS = 3.5 * SECONDS_PER_DAY
_MAX_EXTRA_WORDS = 4
_SHARED_WORDS_PER_EXTRA_WORD = 4

_BASE_SCORE = 1
_INTEREST_IN_TITLE_SCORE = 8
_INTEREST_IN_SUMMARY_SCORE = 5
_MAX_IMPLIED_SCORE = 4.5
_PROFILE_WORD_WEIGHT = 0.5
_TOPIC_WORD_WEIGHT = 0.7
_PROJECT_WORD_WEIGHT = 1.5
_TITLE_FACTOR = 2
_FEATURED_SITE_FACTOR = 0.5
_SAME_SITE_DECAY = 0.85  # For each better story from the site, so that a busy feed does not fill the list.


class _DuplicateFilter:
    def __init__(self, feed_sites: dict[str, str], oldest_title_time: float) -> None:
        self._feed_sites = feed_sites  # By `Story.scope`.
        self._oldest_title_time = oldest_title_time
        self._stories_by_url_key = defaultdict[str, list[Story]](list)
        self._recent_stories: list[Story] = []

    def add_story(self, story: Story) -> None:
        if story.url_key:
            self._stories_by_url_key[story.url_key].append(story)
        if story.occurred_at > self._oldest_title_time:
            self._recent_stories.append(story)

    def is_duplicate(self, story: Story) -> bool:
        if not all(self._is_url_reused(story, other) for other in self._stories_by_url_key.get(story.url_key, ())):
            return True
        return any(
            is_same_title(story.text, other.text) and not _is_title_reused(story, other)
            for other in self._recent_stories
        )

    def _is_url_reused(self, story: Story, other: Story) -> bool:
        """Return whether `story` is a separate entry at the URL of `other`, as in a changelog.

        Another feed's entry is the same story under its own title and date, unless the site published it later.
        """
        if story.occurred_at == other.occurred_at or is_same_title(story.text, other.text):
            return False
        is_from_own_site = self._feed_sites.get(story.scope) == story.site != self._feed_sites.get(other.scope)
        return story.scope == other.scope or (is_from_own_site and story.occurred_at > other.occurred_at)


def _is_title_reused(story: Story, other: Story) -> bool:
    """Return whether two stories are issues of a series, such as "Security update": all but the title differs."""
    return (
        (story.scope, story.text) == (other.scope, other.text)
        and story.url_key != other.url_key
        and story.summary != other.summary
        and abs(story.occurred_at - other.occurred_at) >= _MIN_SERIES_INTERVAL_SECONDS
    )


def is_same_title(first: str, second: str) -> bool:
    """Return whether one title has the keywords of the other and at most a few more, none a number or a negation."""
    fewer_words, more_words = sorted((extract_keywords(first), extract_keywords(second)), key=len)
    if not fewer_words or not fewer_words <= more_words:
        return first == second
    extra_words = more_words - fewer_words
    if len(extra_words) > min(_MAX_EXTRA_WORDS, len(fewer_words) // _SHARED_WORDS_PER_EXTRA_WORD):
        return False
    first_negations, second_negations = (len(re.findall(NEGATION_PATTERN, title)) for title in (first, second))
    return first_negations == second_negations and all(map(str.isalpha, extra_words))


def select_story_candidates(
    config: Config, database: Database, stories: list[Story], user_facts: list[Fact], window: TimeWindow
) -> list[Story]:
    """Return the best of `stories`, best first. Those that today's briefing already showed are always included."""
    reported = get_stories_reported_before(database, window.briefing_date)
    featured_sites = {story.site for day, story in reported if get_day_start(day) > window.end - _FEATURED_SECONDS}
    shown_today = {event.key for event in get_events_reported_on(database, window.briefing_date)}
    feed_sites = {compute_key(url): get_site_name(url) for url in list_feed_urls(config.news)}
    eligible = [
        story
        for story in stories
        if story.scope in feed_sites and not _is_muted(story, config)
        if story.occurred_at >= get_oldest_story_time(window) or story.key in shown_today
    ]
    scores = _score_stories(eligible, _compute_relevance(config, eligible, user_facts), featured_sites, window.end)
    duplicates = _DuplicateFilter(feed_sites, window.end - _DUPLICATE_TITLE_SECONDS)
    for _, story in reported:
        duplicates.add_story(story)
    candidates: list[Story] = []
    for story in sorted(eligible, key=lambda story: (story.key in shown_today, scores[story.key]), reverse=True):
        if len(candidates) < _MAX_CANDIDATES and not duplicates.is_duplicate(story):
            candidates.append(story)
            duplicates.add_story(story)
    return sorted(candidates, key=lambda story: -scores[story.key])


def _score_stories(
    stories: list[Story], relevance: dict[str, float], featured_sites: set[str], now: float
) -> dict[str, float]:
    scores = {}
    for story in stories:
        freshness = 1 / (1 + max(0, now - story.occurred_at) / SECONDS_PER_DAY)
        site_factor = _FEATURED_SITE_FACTOR if story.site in featured_sites else 1
        scores[story.key] = (_BASE_SCORE + relevance[story.key] + freshness) * site_factor
    site_counts = Counter[str]()
    for story in sorted(stories, key=lambda story: scores[story.key], reverse=True):
        scores[story.key] *= _SAME_SITE_DECAY ** site_counts[story.site]
        site_counts[story.site] += 1
    return scores


def _is_muted(story: Story, config: Config) -> bool:
    for entry in config.news.mute:
        site = get_site_name(entry) or entry.lower().removeprefix("www.")
        phrase, title = (f" {normalize_words(text)} " for text in (entry, story.text))
        if entry not in config.news.feeds and (f".{story.site}".endswith(f".{site}") or phrase in title):
            return True
    return False


def _compute_word_weights(user_facts: list[Fact]) -> dict[str, float]:
    texts_by_weight = {
        _PROFILE_WORD_WEIGHT: {fact.text for fact in user_facts if isinstance(fact, UserProfile)},
        _TOPIC_WORD_WEIGHT: {fact.text for fact in user_facts if fact.kind in ("session", "task")},
        _PROJECT_WORD_WEIGHT: {fact.project.name for fact in user_facts},
    }
    return {
        word: weight for weight, texts in texts_by_weight.items() for text in texts for word in extract_keywords(text)
    }


def _compute_relevance(config: Config, stories: list[Story], user_facts: list[Fact]) -> dict[str, float]:
    """Score each story, by key, against the configured interests and the words of `user_facts`."""
    interests = list(filter(None, map(extract_keywords, (*config.news.interests, *config.news.searches))))
    weights = _compute_word_weights(user_facts)
    all_words = {story.key: extract_keywords(f"{story.text} {story.summary}") for story in stories}
    story_counts = Counter(*(words & weights.keys()) for words in all_words.values())
    relevance = {}
    for story in stories:
        title_words, words = extract_keywords(story.text), all_words[story.key]
        interest_score = sum(
            _INTEREST_IN_TITLE_SCORE if interest <= title_words else _INTEREST_IN_SUMMARY_SCORE
            for interest in interests
            if interest <= words
        )
        # A word that occurs in many stories distinguishes none of them.
        implied_score = sum(
            weights[word] * (_TITLE_FACTOR if word in title_words else 1) / math.sqrt(story_counts[word])
            for word in sorted(words & weights.keys())
        )
        relevance[story.key] = interest_score + min(implied_score, _MAX_IMPLIED_SCORE)
    return relevance
