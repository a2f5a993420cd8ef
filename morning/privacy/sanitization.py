"""Redacts and cleans text, and every string field of a record, so that a new field is redacted by default."""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Annotated, Any, TypeAliasType, get_args, get_origin

from msgspec import Struct, structs

from morning.core.text import GENERATED, MaxLength, collapse_whitespace, remove_control_characters, truncate_text
from morning.privacy.redaction import redact_secrets

_MAX_REDACTED_LENGTH = 200_000
_REDACTION_MARGIN = 2000  # Characters read past `max_length`, so that a secret that straddles it is still recognised.
_LINE_BREAK = re.compile("[\t-\r\x85\u2028\u2029]")


@lru_cache(maxsize=1024)  # Consecutive facts repeat the same directory and project.
def sanitize_line(text: str) -> str:
    """Return `text` as one printable line with secrets redacted. Its spacing and length are kept."""
    return redact_secrets(_LINE_BREAK.sub(" ", remove_control_characters(text)))


def sanitize_prose(text: str, max_length: int = 400) -> str:
    """Collapse whitespace, sanitise, then truncate to `max_length`. Truncating first could split a secret."""
    return truncate_text(sanitize_line(collapse_whitespace(text[: max_length * 2 + _REDACTION_MARGIN])), max_length)


def sanitize_paragraphs(text: str, max_length: int) -> str:
    """Sanitise `text` and keep its line breaks. If it exceeds `max_length`, its middle is cut."""
    half = max_length // 2
    # A private key is recognised by its first line, so the middle is redacted too.
    text = redact_secrets(remove_control_characters(text[:_MAX_REDACTED_LENGTH])).strip()
    return text if len(text) <= max_length else f"{text[:half]} … {text[-half:]}"


def sanitize_record[T: Struct](record: T) -> T:
    """Return `record` with secrets redacted and control characters removed from all strings, at any depth."""
    changes = {}
    for name, sanitize_string in _get_string_sanitizers(type(record)):
        value = getattr(record, name)
        if value and (sanitized := _sanitize_value(value, sanitize_string)) != value:
            changes[name] = sanitized
    return structs.replace(record, **changes) if changes else record


def _sanitize_value(value: Any, sanitize_string: Callable[[str], str]) -> Any:
    if type(value) is str:
        return sanitize_string(value)
    if isinstance(value, Struct):
        return sanitize_record(value)
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(_sanitize_value(element, sanitize_string) for element in value)
    if isinstance(value, dict):
        return {sanitize_line(key): _sanitize_value(item, sanitize_string) for key, item in value.items()}
    return value


@cache
def _get_string_sanitizers(record_type: type[Struct]) -> list[tuple[str, Callable[[str], str]]]:
    sanitizers: list[tuple[str, Callable[[str], str]]] = []
    for field in structs.fields(record_type):
        marker = _find_marker(field.type)
        if isinstance(marker, MaxLength):
            sanitizers.append((field.name, partial(sanitize_prose, max_length=marker.characters)))
        elif marker is not GENERATED:
            sanitizers.append((field.name, sanitize_line))
    return sanitizers


def _find_marker(annotation: Any) -> object:
    """Return the `Annotated` metadata of `annotation` or of its element type, if any."""
    if isinstance(annotation, TypeAliasType):
        return _find_marker(annotation.__value__)
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    return next(filter(None, map(_find_marker, get_args(annotation))), None)
