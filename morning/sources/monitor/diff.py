"""Extracts changes from a changelog, a release feed or two versions of a docs page."""

import re
from dataclasses import dataclass
from itertools import batched, groupby, takewhile

from morning.core.errors import MorningError
from morning.core.text import collapse_whitespace, compute_key, tokenize_text, truncate_text
lazy from morning.sources.news.entries import convert_html_to_text
lazy from morning.sources.news.parser import parse_feed

_VERSION = re.compile(r"\d+\.\d+\.\d+")
_BOILERPLATE = re.compile(r"(?i)(minor |internal |various )*(bug ?fixes|fixes|improvements|changes)\b.{0,40}")
_HTML_OR_JSON_PREFIX = re.compile(r"<(!doctype|html|head|body|\?xml|h1|title)|\{\s*\"")
_ERROR_PHRASE = re.compile(
    r"(?i)not found|error|unavailable|forbidden|denied|too many|try again|maintenance|(?:log|sign) ?in\b"
)
# The link targets that `remove_link_targets` keeps. It is part of a stored key, so it must not change.
_OTHER_LINK_TARGET = re.compile(
    r"""\s(?:href|src|srcset)=(?:"[^"]*"|'[^']*')|(?<=\])\((?:[^()]|\([^()]*\)){0,500}\)|^\[[^\]^]+\]: \S+$"""
)
_ENTRY_KEY_LENGTH = 12
_MAX_HEADING_LENGTH = 100
_LINES_PER_CHANGE = 5

_PAGE_PREFIX_LINES = 5
# A page is an error page if it is under both this length and this share of its baseline's length,
_SHRUNK_PAGE_LENGTH = 1000
_SHRUNK_PAGE_SHARE = 0.25
# or under both of these, with an error phrase and no line of its baseline.
_ERROR_PAGE_LENGTH = 300
_ERROR_PAGE_LINES = 3

_LINE_PREFIX_WORDS = 3
_MIN_ELIDED_PREFIX_WORDS = 20  # An unchanged prefix this long is reduced to its leading and context words.
_LEADING_WORDS = 8
_CONTEXT_WORDS = 5
_MAX_NEW_TEXT_LENGTH = 1200
_MAX_OLD_TEXT_LENGTH = 200


@dataclass(frozen=True)
class Change:
    origin: str  # The release number or the docs page.
    text: str

    @property
    def key(self) -> str:
        """A hash of the wording, so that the entries of a withdrawn release are not new when they ship again."""
        text = remove_link_targets(self.text)
        origin = self.origin if _BOILERPLATE.fullmatch(text) else ""  # Many releases have the same boilerplate.
        return compute_key("change", origin, "".join(tokenize_text(text)))[:_ENTRY_KEY_LENGTH]


def remove_link_targets(text: str) -> str:
    """Return `text` without Markdown link targets and MDX comments."""
    return re.sub(r"\[([^\[\]]*)\]\([^()]*\)|\{/\*[^{}]*\*/\}", r"\1", text)


def parse_changelog(text: str) -> list[Change]:
    """Return each bullet in `text`, with its continuation lines, under the last version that a heading named."""
    entries: list[tuple[str, list[str]]] = []
    release, is_in_entry = "", False
    for line in text.splitlines():
        if line.startswith("#"):
            release, is_in_entry = _find_version(line[:_MAX_HEADING_LENGTH]) or release, False
        elif release and line.lstrip().startswith(("- ", "* ", "+ ", "• ")):
            entries.append((release, [line.lstrip()[2:]]))
            is_in_entry = True
        elif is_in_entry and line.strip():
            entries[-1][1].append(line)
        else:
            is_in_entry = False
    return [Change(release, collapse_whitespace(" ".join(lines))) for release, lines in entries]


def parse_release_feed(data: bytes, url: str, content_type: str) -> list[Change]:
    """Return each bullet or paragraph of each release in the feed `data`."""
    changes = []
    for entry in parse_feed(data, url, content_type).entries:
        release = _find_version(entry.title) or entry.title
        body = re.sub(r"(?is)<h\d\b[^<>]*>[^<]*</h\d>", "", re.sub(r"</?code>", "`", entry.body))
        fragments = re.split(r"(?i)</p>|</li>|<br ?/?>|\n(?=[•*-] )", body)
        bullets = (convert_html_to_text(fragment).lstrip("•*- ") for fragment in fragments)
        changes += [Change(release, bullet) for bullet in bullets if bullet]
    return changes


def _find_version(text: str) -> str:
    match = _VERSION.search(text)
    return match[0] if match else ""


def parse_page_lines(text: str, baseline_lines: list[str]) -> list[str]:
    """Return the lines of `text` without blank lines or table padding. Raise `MorningError` for an error page."""
    lines = [collapse_whitespace(line.replace("|", " | ")) for line in text.splitlines()]
    lines = [line for line in lines if line.strip("|:- ")]
    if not lines:
        raise MorningError("The response was empty.")
    length, prefix = sum(map(len, lines)), " ".join(lines[:_PAGE_PREFIX_LINES]).lower()
    if _HTML_OR_JSON_PREFIX.match(prefix):
        raise MorningError("The response is HTML or JSON, not Markdown; it may be an error page.")
    has_shrunk = length < min(_SHRUNK_PAGE_LENGTH, sum(map(len, baseline_lines)) * _SHRUNK_PAGE_SHARE)
    is_short = length < _ERROR_PAGE_LENGTH and len(lines) < _ERROR_PAGE_LINES
    if has_shrunk or (is_short and set(lines).isdisjoint(baseline_lines) and _ERROR_PHRASE.search(prefix)):
        raise MorningError(f"The response has only {length} characters of text; it may be an error page.")
    return lines


def diff_page_lines(origin: str, old_lines: list[str], new_lines: list[str]) -> list[Change]:
    """Compare `old_lines` and `new_lines` as sets, so that a moved line is no change and the time is linear."""
    old_lines, new_lines = _remove_page_link_targets(old_lines), _remove_page_link_targets(new_lines)
    old_set, new_set = set(old_lines), set(new_lines)
    removed_by_prefix = {_get_line_prefix(line): line for line in old_lines if line not in new_set}
    changes, edited_lines = [], set()
    for line in dict.fromkeys(line for line in new_lines if line not in old_set):
        if old_line := removed_by_prefix.pop(_get_line_prefix(line), None):
            changes.append(Change(origin, f"Changed: {_format_line_edit(old_line, line)}"))
            edited_lines |= {old_line, line}
    changes += [Change(origin, f"Added: {text}") for text in _join_adjacent_lines(new_lines, old_set | edited_lines)]
    changes += [Change(origin, f"Removed: {text}") for text in _join_adjacent_lines(old_lines, new_set | edited_lines)]
    return changes


def _remove_page_link_targets(lines: list[str]) -> list[str]:
    """Return the non-empty `lines` as a reader sees them, so that a moved link target is no change."""
    visible_lines = (collapse_whitespace(_OTHER_LINK_TARGET.sub("", remove_link_targets(line))) for line in lines)
    return list(filter(None, visible_lines))


def _join_adjacent_lines(lines: list[str], excluded_lines: set[str]) -> list[str]:
    """Join each run of `lines` that are not in `excluded_lines`, in batches of `_LINES_PER_CHANGE`."""
    runs = (run for is_excluded, run in groupby(lines, key=excluded_lines.__contains__) if not is_excluded)
    return [" ".join(batch) for run in runs for batch in batched(run, _LINES_PER_CHANGE, strict=False)]


def _get_line_prefix(line: str) -> str:
    """Return the part of `line` that identifies it after an edit: a table row's first cell, or its first words."""
    return line.split("|")[1] if line.startswith("|") else " ".join(line.split()[:_LINE_PREFIX_WORDS])


def _format_line_edit(old_line: str, new_line: str) -> str:
    """Return `new_line` and the words that it replaced. A long common prefix is elided, to keep the edit visible."""
    old_words, new_words = old_line.split(), new_line.split()
    prefix_length = _count_common_prefix(old_words, new_words)
    suffix_length = _count_common_prefix(old_words[prefix_length:][::-1], new_words[prefix_length:][::-1])
    new_text = new_line
    if prefix_length >= _MIN_ELIDED_PREFIX_WORDS:
        new_text = " ".join([*new_words[:_LEADING_WORDS], "…", *new_words[prefix_length - _CONTEXT_WORDS :]])
    old_text = " ".join(old_words[prefix_length : len(old_words) - suffix_length])
    if not old_text:
        return new_text
    return f"{truncate_text(new_text, _MAX_NEW_TEXT_LENGTH)} (was: {truncate_text(old_text, _MAX_OLD_TEXT_LENGTH)})"


def _count_common_prefix(old_words: list[str], new_words: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old_words, new_words, strict=False)))
