"""Finds the feed at a URL, or one that the page at that URL advertises."""

import math
from html.parser import HTMLParser
from urllib.parse import urljoin

from morning.core.errors import MorningError
from morning.privacy.url_tokens import format_url_label
lazy from morning.sources.news.parser import parse_feed
lazy from morning.system.http import CacheValidators, HttpResponse, fetch_urls

_COMMON_FEED_PATHS = ("feed", "/feed.xml", "/rss.xml", "/atom.xml", "/index.xml", "/feed.json")
_FEED_MEDIA_TYPES = ("application/rss", "application/atom", "application/feed+json")
_MAX_ADVERTISED_FEEDS = 5


class _LinkCollector(HTMLParser):
    """Collects the attributes of each `link` tag."""

    def __init__(self) -> None:
        super().__init__()
        self.links: list[dict[str, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "link":
            self.links.append({name: (value or "").strip() for name, value in attrs})


def _find_links(markup: str) -> list[dict[str, str]]:
    collector = _LinkCollector()
    collector.feed(markup)
    return collector.links


def discover_feed(url: str) -> tuple[str, str]:
    """Return the URL and title of the feed at `url`, or of one that the page at `url` advertises."""
    if "://" not in url:
        url = f"https://{url}"
    titles_by_url: dict[str, str] = {}
    responses: list[HttpResponse] = []

    def record_title(feed_url: str, response: HttpResponse) -> None:
        responses.append(response)
        feed = parse_feed(response.body, response.url, response.content_type, oldest_time=math.inf)
        titles_by_url[feed_url] = feed.title

    error = fetch_urls({url: CacheValidators()}, record_title).get(url)
    if error and not responses:
        raise MorningError(f"Could not read {format_url_label(url)}: {error.message}", error.hint)
    candidate_urls = [url]
    if error:
        candidate_urls = _list_candidate_urls(responses[0])
        fetch_urls(dict.fromkeys(candidate_urls, CacheValidators()), record_title)
    for candidate_url in candidate_urls:
        if candidate_url in titles_by_url:
            return candidate_url, titles_by_url[candidate_url]
    raise MorningError(
        f"Found no RSS or Atom feed, or JSON Feed, at {format_url_label(url)}.", "Give the URL of the feed itself."
    )


def _list_candidate_urls(page: HttpResponse) -> list[str]:
    """Return the feed URLs that `page` advertises or, if there are none, the common ones for its site."""
    links = _find_links(page.body.decode(errors="replace"))
    hrefs = [link.get("href", "") for link in links if link.get("type", "").lower().startswith(_FEED_MEDIA_TYPES)]
    return [urljoin(page.url, href) for href in hrefs[:_MAX_ADVERTISED_FEEDS] or _COMMON_FEED_PATHS]
