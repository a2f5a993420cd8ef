"""Locates keywords in text."""

from collections.abc import Iterable, Iterator

from morning.privacy.secrets.values import Span


def find_keywords(lowercase: str, keywords: Iterable[str]) -> Iterator[Span]:
    """Yield the span of each occurrence in `lowercase` of each of `keywords`, grouped by keyword."""
    for keyword in filter(lowercase.__contains__, keywords):
        end = 0
        while (start := lowercase.find(keyword, end)) >= 0:
            end = start + len(keyword)
            yield start, end
