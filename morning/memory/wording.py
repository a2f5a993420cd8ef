"""Splits memory lines and prompts into clauses and terms, and recognises the user's rules and preferences."""

import re
from collections.abc import Collection
from pathlib import Path

from morning.core.text import NEGATION_PATTERN, Words, extract_keywords
from morning.memory.lines import get_front_matter, list_link_targets, split_lines

NEGATION_TERM = "negation"  # Not "not", which is also the stem of "note".
NEGATION = re.compile(NEGATION_PATTERN)

_CLAUSE_SEPARATOR = re.compile(r"(?i)[,;.!](?:\s|$)|[—–]|\s--?\s|\b(?:and|but|because|so|while|whereas)\s")
# They link a subject to a value or mark a change, and so differ between two wordings of one fact.
_FILLER_TERMS = extract_keywords(
    "uses used using run running happen go goes going does did were had each every currently already just "
    "today yesterday finally still yet fyi btw ok okay note remember again said switch move migrate change "
    "upgrade update bump replace adopt"
)

RULE_WORD = re.compile(
    r"""(?ix)\b(?:never|always|must(?:n['’]?t)?|shall|should(?:n['’]?t)?|do\ not|don['’]?t|may\ not|avoid\w*|only
      | prefer\w*|likes|dislikes|hates|wants|forbid\w*|prohibit\w*|banned|(?:dis)?allow\w*|permit\w*|requir(?:ed|es?)
      | mandatory|ha(?:s|ve)\ to|needs?\ to|(?:is|are|['’]s)\ (?:fine|ok|okay|acceptable|safe)|(?:ok|okay|safe|free)\ to
      | rules?|policy|convention|how\ to\ apply|from\ now\ on|approval|permission
      | nie|niemals|immer|muss|jamais|toujours|nunca|siempre|sempre)\b"""
)

_DIRECTIVE = re.compile(
    r"(?i)(?:^\W*|:\W+)(?:no|use|keep|ask|run|write|make|ensure|follow|skip|ignore|put|stop|check|confirm|wait"
    r"|(?:push|commit|deploy|merge|rebase|squash|test) (?:to|with|before|after|on|from|via|directly))\s"
)
_RULE_HEADING = re.compile(
    r"(?i)\b(?:feedback|preferences?|rules?|conventions?|guidelines?|polic(?:y|ies)|instructions|style|constraints)\b"
    r"|^#+ (?:about (?:the )?)?user(?: profile)?\W*$"
)
_HEADING = re.compile(r"(#{1,6}) ")
_PREFERENCE_TYPE = re.compile(r"""(?i)\btype["']?:\s*["']?(?:feedback|user)\b""")
_PREFERENCE_FILE_NAME = re.compile(r"(?i)(?:feedback|user|preferences)[_.-]")


def split_clauses(text: str) -> list[str]:
    return [clause for part in _CLAUSE_SEPARATOR.split(text) if (clause := part.strip())]


def extract_terms(text: str) -> Words:
    """Return the keywords of `text` that carry its meaning. Every form of negation becomes `NEGATION_TERM`."""
    return extract_keywords(NEGATION.sub(f" {NEGATION_TERM} ", text)) - _FILLER_TERMS


def is_preference_file(path: Path, data: bytes) -> bool:
    """Return whether `data` is a `feedback` or `user` memory. Its declared type outranks the name of `path`."""
    front_matter = "\n".join(get_front_matter(split_lines(data)))
    if re.search(r"(?i)\btype:", front_matter):
        return bool(_PREFERENCE_TYPE.search(front_matter))
    return bool(_PREFERENCE_FILE_NAME.match(path.name))


def is_rule_edit(old_line: str, new_line: str, path: Path, data: bytes, preference_paths: Collection[Path]) -> bool:
    """Return whether replacing `old_line` with `new_line` in `data`, the content of `path`, touches a rule."""
    linked_paths = (path.parent / target for target in list_link_targets(f"{old_line} {new_line}"))
    return (
        any(candidate in preference_paths for candidate in (path, *linked_paths))
        or any(_is_rule_line(line) for line in (old_line, new_line))
        or any(_RULE_HEADING.search(heading) for heading in _list_enclosing_headings(split_lines(data), old_line))
    )


def _is_rule_line(line: str) -> bool:
    return bool(RULE_WORD.search(line)) or any(_DIRECTIVE.search(clause) for clause in split_clauses(line))


def _list_enclosing_headings(lines: list[str], old_line: str) -> list[str]:
    """Return the headings in effect at `old_line`, or at the end of `lines` if it is empty."""
    headings: dict[int, str] = {}
    for line in lines:
        if match := _HEADING.match(line):
            level = len(match[1])
            headings = {depth: text for depth, text in headings.items() if depth < level} | {level: line}
        if old_line and line == old_line:
            break
    return list(headings.values())
