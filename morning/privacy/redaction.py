"""Redacts secrets, which are recognised by their format, by a name or by the syntax around them."""

import re

lazy from morning.privacy.secrets.formats import find_formatted_secrets
lazy from morning.privacy.secrets.names import find_named_secrets
lazy from morning.privacy.secrets.syntax import find_syntax_secrets

REDACTED = "[redacted]"

_MIN_TRUNCATED_LENGTH = 100  # A finder reads a bounded length, so a span this long may end before its secret does.
_MAX_PASSES = 8  # Keeps time linear. Text that still changes after these is redacted whole.


def redact_secrets(text: str) -> str:
    """Return `text` with each secret replaced by `REDACTED`. Idempotent, and linear in the length of `text`."""
    for _ in range(_MAX_PASSES):  # A replacement changes the context of the values next to it.
        redacted = _replace_secrets(text)
        if redacted == text:
            return text
        text = redacted
    return REDACTED


def _replace_secrets(text: str) -> str:
    # One byte for each character, so that indexes match. `str.lower` can change the length.
    lowercase = text.encode("ascii", "replace").lower().decode()
    spans = [
        *find_formatted_secrets(text, lowercase),
        *find_named_secrets(text, lowercase),
        *find_syntax_secrets(text, lowercase),
    ]
    parts, index = list[str](), 0
    for start, end in sorted(spans):
        if start > index or not parts:
            parts += text[index:start], REDACTED
        if end > index:
            rest = end - start >= _MIN_TRUNCATED_LENGTH and re.compile(r"[\w+/=.~%-]*[\w=]").match(text, end)
            index = rest.end() if rest else end
    return "".join(parts) + text[index:]
