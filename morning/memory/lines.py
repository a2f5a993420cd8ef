"""Reads the lines of a memory file. Changes one, and preserves every other byte."""

import hashlib
import re
from typing import NamedTuple
from urllib.parse import unquote

from morning.core.errors import MorningError
from morning.core.text import count_utf16_units

_BOM = "\ufeff"
_FRONT_MATTER_DELIMITER = "---"
_LOCAL_LINK_TARGET = re.compile(r"\]\(([^()\s:#]{1,200})(?:#[^()]*)?\)")
_LINE = re.compile(r"(?=.)([^\r\n]*)(\r\n|\r|\n|\Z)", re.DOTALL)


class _Line(NamedTuple):
    text: str
    terminator: str  # Empty for a last line that has none.


def compute_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def count_characters(data: bytes) -> int:
    """Return the length of `data` in UTF-16 code units, which is how Claude Code measures it."""
    return count_utf16_units(data.decode(errors="replace"))


def split_lines(data: bytes) -> list[str]:
    """Return the lines of `data` without terminators. Unlike `splitlines`, split only at CR, LF and CRLF."""
    return [line.text for line in _decode_lines(data)[1]]


def get_front_matter(lines: list[str]) -> list[str]:
    """Return the front matter of `lines` with both delimiters, or [] if there is none."""
    stripped_lines = [line.rstrip() for line in lines]
    if stripped_lines[:1] != [_FRONT_MATTER_DELIMITER] or _FRONT_MATTER_DELIMITER not in stripped_lines[1:]:
        return []
    return lines[: stripped_lines.index(_FRONT_MATTER_DELIMITER, 1) + 1]


def list_link_targets(line: str) -> list[str]:
    """Return the decoded targets of the Markdown links in `line` that are not URLs."""
    return [unquote(target) for target in _LOCAL_LINK_TARGET.findall(line)]


def replace_line(data: bytes, old_line: str, new_line: str) -> bytes:
    """Replace `old_line` in `data` with `new_line`. An empty `old_line` appends, and an empty `new_line` deletes."""
    bom, lines = _decode_lines(data)
    file_terminator = next((line.terminator for line in lines if line.terminator), "\n")
    new_line = new_line.replace("\n", file_terminator)
    if not old_line:
        last_terminator = lines[-1].terminator if lines else file_terminator
        terminated_lines = [_Line(line.text, line.terminator or file_terminator) for line in lines]
        return _encode_lines(bom, [*terminated_lines, _Line(new_line, last_terminator)])
    indexes = [index for index, line in enumerate(lines) if line.text == old_line]
    if len(indexes) != 1:
        raise MorningError(f"The line to change is in the file {len(indexes)} times, not once.")
    index = indexes[0]
    if new_line:
        lines[index] = _Line(new_line, lines[index].terminator)
    else:
        deleted_line = lines.pop(index)
        if lines and not deleted_line.terminator:  # Preserves the absence of a final terminator.
            lines[-1] = _Line(lines[-1].text, "")
    return _encode_lines(bom, lines)


def revert_line(data: bytes, old_line: str, new_line: str) -> bytes:
    """Reverse `replace_line` in `data`, which may have changed since. A deleted `old_line` is restored at the end."""
    if not new_line:
        return replace_line(data, "", old_line)
    *leading_lines, last_line = new_line.split("\n")
    for line in filter(None, leading_lines):
        data = replace_line(data, line, "")
    return replace_line(data, last_line, old_line)


def _decode_lines(data: bytes) -> tuple[str, list[_Line]]:
    """Return the byte order mark of `data`, or "" if it has none, and its lines."""
    text = data.decode(errors="surrogateescape")
    bom = _BOM if text.startswith(_BOM) else ""
    return bom, [_Line(*groups) for groups in _LINE.findall(text.removeprefix(_BOM))]


def _encode_lines(bom: str, lines: list[_Line]) -> bytes:
    return (bom + "".join(line.text + line.terminator for line in lines)).encode(errors="surrogateescape")
