"""Rewrites JSON text so that the members that did not change keep their bytes."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()
_SEPARATORS = re.compile(r"[\s:]*")
_INDENT = re.compile(r"\r?\n([ \t]+)")
_DEFAULT_INDENT = "  "


class _Member(NamedTuple):
    key: str | None  # None in an array.
    value: object
    prefix: str  # The whitespace, key and colon before `text`.
    text: str


def update_json_text(text: str, value: object) -> str:
    """Return `text`, which is valid JSON or blank, edited to encode `value`."""
    body = text.strip("\ufeff \t\r\n")
    if not body:
        return update_json_text("{}\n", value)
    before, _, after = text.partition(body)
    indent = match[1] if (match := _INDENT.search(body)) else _DEFAULT_INDENT
    return before + _update_value(body, value, "\r\n" if "\r\n" in text else "\n", indent) + after


def _encode_value(value: object, line_start: str, indent: str) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", line_start)


def _update_value(text: str, value: Any, line_start: str, indent: str) -> str:
    """Return `text` edited to encode `value`. `line_start` is the line break and indentation of its first line."""
    old_value = json.loads(text)
    if old_value == value:
        return text
    if not (old_value and value and isinstance(value, dict | list) and type(old_value) is type(value)):
        return _encode_value(value, line_start, indent)
    members, inner_start, parts = list(_parse_members(text)), line_start + indent, []
    for key, item in value.items() if isinstance(value, dict) else ((None, item) for item in value):
        matches = [member for member in members if member.key == key and (key is not None or member.value == item)]
        if matches:
            parts.append(matches[-1].prefix + _update_value(matches[-1].text, item, inner_start, indent))
        else:
            label = "" if key is None else f"{json.dumps(key)}: "
            parts.append(inner_start + label + _encode_value(item, inner_start, indent))
    return text[0] + ",".join(parts) + text[len(text[:-1].rstrip()) :]


def _parse_members(text: str) -> Iterator[_Member]:
    """Yield the members of `text`, a JSON object or array that is not empty."""

    def decode_next(index: int) -> tuple[Any, int, int]:
        separators = _SEPARATORS.match(text, index)
        assert separators
        value, end = _DECODER.raw_decode(text, separators.end())
        return value, separators.end(), end

    member_start = 1
    while member_start:
        key, _, key_end = decode_next(member_start) if text[0] == "{" else (None, 0, member_start)
        value, start, end = decode_next(key_end)
        yield _Member(key, value, text[member_start:start], text[start:end])
        member_start = text.find(",", end) + 1
