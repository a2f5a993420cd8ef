"""The News section."""

from morning.briefing.render.document import (
    Code,
    Item,
    Link,
    Section,
    Spans,
    build_spans,
    shorten_sentence,
    shorten_text,
)
from morning.core.facts import Story
from morning.core.locations import UrlLocation

MAX_STORIES = 5


def build_news_section(picks: list[tuple[Story, str]]) -> Section:
    """List the first few of `picks`, each a story with the model's comment or ""."""
    items = []
    for story, comment in picks[:MAX_STORIES]:
        text = shorten_text(story.text)
        title = Link(text, story.location.url) if isinstance(story.location, UrlLocation) else text
        suffix = f": {shorten_sentence(comment, 700)}" if comment else f" ({shorten_text(story.site or 'feed')})"
        items.append(Item((title, suffix), facts=[story]))
    return Section("News", items, format_overflow=_format_overflow, noun="story")


def _format_overflow(hidden_items: list[Item]) -> Spans:
    return build_spans(t"{len(hidden_items)} more did not fit: {Code('morning facts --source news')}.")
