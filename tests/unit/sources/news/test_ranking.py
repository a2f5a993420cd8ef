from datetime import date

import pytest
from support.builders import build_fact, build_request, parse_timestamp

from morning.core.config import Config, NewsConfig
from morning.core.facts import Story
from morning.core.text import compute_key
from morning.sources.news.ranking import is_same_title, select_story_candidates


@pytest.mark.parametrize(
    "first_title, second_title, expected",
    [
        ("Rust 1.88 released", "Rust 1.89 released", False),
        ("Postgres adds support for async IO on Linux", "Postgres drops support for async IO on Linux", False),
        ("The new cache layer is safe for shared hosts", "The new cache layer is not safe for shared hosts", False),
        ("Rust 1.88 Released!", "rust 1.88 is released", True),
        ("Vite adds a faster bundler", "Vue adds a faster bundler", False),
        ("Anthropic announces a faster model", "Anthropic announces a faster model today", True),
        ("Anthropic announces a faster model", "Anthropic announces a faster model 5", False),
    ],
)
def test_title_comparison_tolerates_extra_words_but_not_changed_meaning(first_title, second_title, expected):
    assert is_same_title(first_title, second_title) is expected


OWN_FEED, OTHER_FEED = "https://x.test/feed", "https://aggregator.test/feed"


def build_story(title, path, *, feed=OWN_FEED, at="2027-01-03T12:00", summary=""):
    fields = {"url_key": path, "scope": compute_key(feed), "occurred_at": parse_timestamp(at), "summary": summary}
    return build_fact(Story, title, key=compute_key(title, *fields.values()), site="x.test", **fields)


def select_titles(database, stories, **settings):
    config = Config(news=NewsConfig(feeds=(OWN_FEED, OTHER_FEED), **settings))
    window = build_request(date(2027, 1, 5)).window
    return [story.text for story in select_story_candidates(config, database, stories, [], window)]


@pytest.mark.parametrize(
    ("other", "is_duplicate"),
    [
        pytest.param(build_story("Final headline", "/1"), True, id="edited-title"),
        pytest.param(build_story("Audit logs", "/1", at="2027-01-04T12:00"), False, id="reused-url"),
        pytest.param(build_story("Reposted", "/1", feed=OTHER_FEED, at="2027-01-03T12:00"), True, id="repost"),
        pytest.param(build_story("Security update", "/2", at="2027-01-04T12:00"), True, id="moved"),
        pytest.param(build_story("Security update", "/2", at="2027-01-04T12:00", summary="New"), False, id="series"),
    ],
)
def test_story_with_same_url_or_title_is_a_duplicate_unless_it_is_a_new_entry(database, other, is_duplicate):
    assert len(select_titles(database, [build_story("Security update", "/1"), other])) == 2 - is_duplicate


@pytest.mark.parametrize(
    ("pattern", "is_muted"), [("crypto", True), ("cry", False), ("www.x.test", True), ("ax.test", False)]
)
def test_mute_pattern_is_a_whole_word_or_a_site(database, pattern, is_muted):
    titles = select_titles(database, [build_story("Crypto is back", "/1")], mute=(pattern,))
    assert titles == ([] if is_muted else ["Crypto is back"])


def test_interest_in_title_outranks_interest_in_summary_and_recency(database):
    stories = [
        build_story("Gardening", "/1", at="2027-01-05T06:00"),
        build_story("Databases", "/2", summary="On the query planner"),
        build_story("A new query planner", "/3"),
    ]
    assert select_titles(database, stories, interests=("query planner",)) == [story.text for story in reversed(stories)]
