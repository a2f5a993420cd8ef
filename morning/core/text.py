"""Sanitises, truncates and hashes text, and compares its words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated
from unicodedata import normalize
lazy import base64
lazy import hashlib

type Words = frozenset[str]

ID_LENGTH = 6  # The prefix of a key that the user sees and types.
NEGATION_PATTERN = (
    r"(?i:\b(?:not?|never|neither|nor|none|nothing|nobody|nope|without|cannot|hardly|\w+n['’]t"
    r"|(?:do|does|did|is|are|was|were|has|have|wo|ca)nt|nicht|kein\w*|nie|pas|jamais|não|nunca|non|niet|не|нет)\b)"
)

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))")
# Control codes, zero-width and direction marks, and the tag characters that can hide text from a reader.
_INVISIBLE_CHARACTER = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_TOKEN = re.compile(r"\d+(?:\.\d+)+|[^\W_]+(?:\+\+|#)?")
_QUESTION_START = re.compile(
    r"(?:quick \w+\W+)?(?:what|how|why|which|who|where|when (?:is|do|does)|is (?:it|there)|does|explain)\b",
    re.I,
)
_POLITE_REQUEST = re.compile(
    r"\b(?:can|could|would|will) (?:you|we)\b(?! (?:explain|tell|remind me (?:how|what)))", re.I
)


def remove_control_characters(text: str) -> str:
    """Remove terminal escape sequences and invisible characters from `text`. Line breaks and tabs stay."""
    if text.isprintable():
        return text
    return replace_surrogates(_INVISIBLE_CHARACTER.sub("", _ESCAPE_SEQUENCE.sub("", text)))


def replace_surrogates(text: str) -> str:
    """Replace the unpaired surrogates in `text`, which UTF-8 cannot encode."""
    return _SURROGATE.sub("\ufffd", text)


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def truncate_text(text: str, max_length: int) -> str:
    """Shorten `text` to `max_length` characters, at a word boundary where possible, and append an ellipsis."""
    if len(text) <= max_length:
        return text
    whole_words = text[:max_length].rpartition(" ")[0]
    prefix = whole_words if len(whole_words) > max_length // 2 else text[: max_length - 1]
    return prefix.rstrip(" ,;:.") + "…"


def split_sentences(text: str) -> list[str]:
    return re.split(r"(?<!\b[A-Z]\.)(?<!\bvs\.)(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+|(?<=[。！？])(?=.)", text.strip())


def is_question(text: str) -> bool:
    """Return whether `text` asks for information. "Can you fix it?" asks for work."""
    text = text.strip()
    return bool(_QUESTION_START.match(text) or (text.endswith("?") and not _POLITE_REQUEST.search(text)))


def remove_markup(text: str) -> str:
    """Remove Markdown's bold markers, backticks and heading signs from `text`."""
    return text.replace("**", "").replace("`", "").lstrip("#")


def capitalize_first(text: str) -> str:
    """Capitalise the first word of `text`, unless it is an identifier such as `test_fx` or `iOS`."""
    first_word = text.partition(" ")[0].rstrip(",;:")
    return text[0].upper() + text[1:] if first_word.isalpha() and first_word.islower() else text


def terminate_sentence(text: str) -> str:
    """Append a full stop to `text` unless it already ends a sentence."""
    return text if text.endswith((".", "!", "?", "…", "。")) else f"{text}."


def tokenize_text(text: str) -> list[str]:
    """Return the case-folded words of `text`, without punctuation. A version number is one token."""
    return _TOKEN.findall(normalize("NFC", text).casefold().replace("'", "").replace("’", ""))


def normalize_words(text: str) -> str:
    """Return the tokens of `text` joined by spaces, for comparisons that ignore case and punctuation."""
    return " ".join(tokenize_text(text))


def parse_word_list(text: str) -> Words:
    """Return the words of `text` exactly as written. For a list of stems, use `extract_keywords`."""
    return frozenset(text.split())


_STOP_WORDS = parse_word_list(
    """a about all also an and any are as at be been but by can do for from get has have how i if in into is it its me
    more my new now of on one or our out so than that the their then there these they this to up us use was we what when
    which who why will with you your"""
)


@lru_cache(maxsize=4096)  # Callers compare one text with many others.
def extract_keywords(text: str) -> Words:
    """Return the stems of the words of `text`, without stop words."""
    return frozenset(stem_word(token) for token in tokenize_text(text) if token not in _STOP_WORDS)


def count_shared_keywords(text: str, other_text: str) -> int:
    return len(extract_keywords(text) & extract_keywords(other_text))


def contains_keywords(text: str, phrase: str) -> bool:
    """Return whether `text` has every keyword of `phrase`, in any order."""
    return extract_keywords(phrase) <= extract_keywords(text)


def compute_overlap(words: Words, other_words: Words) -> float:
    """Return the share of `words` that are in `other_words`, or 1 if `words` is empty."""
    return len(words & other_words) / len(words) if words else 1


@lru_cache(maxsize=8192)
def stem_word(word: str) -> str:
    return re.sub(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$", "", word).replace("y", "i")


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun` in the matching number, as in "1 story" and "2 stories"."""
    if count == 1:
        return f"1 {noun}"
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", noun)
    return f"{count} {stem}{'es' if stem.endswith('ch') else 's'}"


def compute_key(*parts: object) -> str:
    """Return 100 bits of the SHA-256 of `parts`, in base 32. Keys are stored, so this must never change."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).digest()
    return base64.b32encode(digest[:15]).decode().lower()[:20]


def count_utf16_units(text: str) -> int:
    """Return the length of `text` as Claude Code measures it."""
    return len(text.encode("utf-16-le")) // 2


def erase_matches(pattern: re.Pattern[str], text: str) -> str:
    """Remove the matches of `pattern` from `text`, keeping their newlines so that line numbers stay valid."""
    return pattern.sub(lambda match: "\n" * match[0].count("\n"), text)


def join_with_remainder(names: Sequence[str], max_count: int) -> str:
    """Join the first `max_count` of `names`, and count the rest."""
    listed = "; ".join(names[:max_count])
    return f"{listed}; and {len(names) - max_count} more" if len(names) > max_count else listed


@dataclass(frozen=True)
class MaxLength:
    """Marks a string field as prose: its whitespace is collapsed, and it is truncated to `characters`."""

    characters: int


GENERATED = sentinel("GENERATED")


type Identifier = Annotated[str, GENERATED]  # Produced by code, such as a hash. It is never altered.
