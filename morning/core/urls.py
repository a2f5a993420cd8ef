"""Validates and normalises URLs."""

import re
from urllib.parse import SplitResult, urlsplit

_MAX_URL_LENGTH = 1000
_TRACKING_PARAMETER = re.compile(
    r"(utm_\w*|fbclid|gclid|dclid|msclkid|mc_[ce]id|igshid|ref|ref_src|source|_hs\w+)(=|$)", re.IGNORECASE
)


def split_url(url: str) -> SplitResult:
    try:
        return urlsplit(url.strip())
    except ValueError:
        return urlsplit("")


def get_site_name(url: str) -> str:
    return (split_url(url).hostname or "").removeprefix("www.")


def sanitize_web_url(url: str) -> str:
    """Return `url`, or "" unless it is http or https."""
    parts = split_url(url)
    return parts.geturl() if parts.scheme in ("http", "https") and parts.hostname and len(url) < _MAX_URL_LENGTH else ""


def canonicalize_url(url: str) -> str:
    """Return a string that is equal for URLs of the same page. Its hash is stored, so it must never change."""
    parts = split_url(url)
    parameters = sorted(pair for pair in parts.query.split("&") if not _TRACKING_PARAMETER.match(pair)) or [""]
    # A fragment with a digit names a release on a changelog page. One such as #comments does not change the page.
    fragment = parts.fragment if re.search(r"\d", parts.fragment) else ""
    return url and f"{get_site_name(url)}{parts.path.rstrip('/')}?{parameters}#{fragment}"
