"""Names a URL without the access token that it may hold."""

import re
from functools import cache
from urllib.parse import quote_plus, unquote

from morning.core.config import NewsConfig
from morning.core.urls import get_site_name, split_url
from morning.privacy.redaction import REDACTED, redact_secrets
from morning.privacy.secrets.values import is_random

_MIN_TOKEN_LENGTH = 10
_MIN_NAMED_TOKEN_LENGTH = 8  # A shorter value would also match unrelated text.
# A parameter, or a whole path segment: `/better-auth/` and `/valkey/` name no token.
_TOKEN_NAME = r"(?:token|key|secret|auth|passw(?:or)?d|sig(?:nature)?|private)"
_TOKEN_LABEL = rf"(?i)(?:{_TOKEN_NAME}=|[/@](?:\w+_|api-?|access-?)?{_TOKEN_NAME}/)$"
_TOKEN_SHAPE = r"(?i)^(?:[0-9a-f]-?){12,}$|(?<![a-z\d])(?=[a-z\d]{12})(?:[a-z]*\d+[a-z]+\d|(?=[a-z\d]{16})[a-z]*\d)"
# Abbreviations, as in `aws-sdk-js-v3`, look as random as a token. A token's groups have one length, or mixed case.
_HYPHENATED_NAME = r"(?!(?:[a-z\d]{4}[_-]){2,}[a-z\d]{4}$)(?:[a-z]{0,11}+\d*+[a-z]?[_-])+[a-z]{0,11}+\d*+[a-z]?"
# A forge's path names a repository, however random its name looks. A private one has its token in the query.
_FORGE_LOCATION = r"(?:github\.com|gitlab\.com|codeberg\.org)/.*|(?:[^/]+/){3}(?:releases|tags|commits)\.atom"


def format_url_label(url: str) -> str:
    """Return the host and path of `url`, without credentials, query or access tokens."""
    parts = split_url(url)
    path = redact_url_tokens(url, parts.path).replace(REDACTED, "…")
    return redact_secrets(parts.netloc.rpartition("@")[2] + path).rstrip("/") or "a URL"


@cache
def find_url_tokens(url: str) -> tuple[str, ...]:
    """Return the parts of the password, path and query of `url` that may grant access, longest first."""
    parts, tokens = split_url(url), set[str]()
    path = "" if re.fullmatch(_FORGE_LOCATION, get_site_name(url) + parts.path) else parts.path
    text = f"{parts.netloc.rpartition('@')[0]}@{path}?{parts.query}"
    for match in re.finditer(r"[\w%+~-]+", text):
        value, decoded = match[0], unquote(match[0])
        has_name = re.search(_TOKEN_LABEL, text[: match.start()]) and not re.fullmatch(r"[a-z]{1,11}", value)
        is_named = len(value) >= _MIN_NAMED_TOKEN_LENGTH and (has_name or value == parts.password)
        # A link may repeat the token of `private-TOKEN` without its prefix.
        suffix = re.sub(r"^(?:private|token|secret|key|feed|rss)[_-](?=.{8})", "", value)
        if is_named or _is_token_like(unquote(suffix)) or (suffix != value and value.startswith(("token", "secret"))):
            tokens |= {value, decoded, suffix}
    return tuple(sorted(tokens, key=lambda token: (-len(token), token)))


def _is_token_like(value: str) -> bool:
    if len(value) < _MIN_TOKEN_LENGTH:
        return False
    return bool(re.search(_TOKEN_SHAPE, value)) or (is_random(value) and not re.fullmatch(_HYPHENATED_NAME, value))


def redact_url_tokens(url: str, text: str) -> str:
    """Redact the access tokens of `url` from `text`. A private feed often repeats its token in its links."""
    for token in find_url_tokens(url):
        text = text.replace(token, REDACTED).replace(token.replace("_", r"\_"), REDACTED)  # As Markdown escapes it.
    return text


def list_feed_urls(news: NewsConfig) -> dict[str, str]:
    """Return the URL of each feed and search to fetch, mapped to a label that is safe to print."""
    feeds = {url: format_url_label(url) for url in news.feeds if url not in news.mute}
    searches = {
        news.search_url.replace("{query}", quote_plus(query)): f'the search "{query}"' for query in news.searches
    }
    return feeds | searches
