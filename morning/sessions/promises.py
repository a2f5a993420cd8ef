"""Finds the reminders and promises in what the user typed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from morning.core.config import DateOrder
from morning.core.dates import remove_dates, remove_due_phrase
from morning.core.relative_dates import find_due_date
from morning.core.text import capitalize_first, collapse_whitespace, extract_keywords, split_sentences

_HINT = re.compile(
    r"remind|forget|note to self|promis|told|said|\bowe\b|committed|agreed|expect|\bi(?:['’]ll| will| need| have| must)"
)
# A quoted phrase is mentioned, not meant: a button's label, or a message to draft.
_QUOTED_TEXT = re.compile(
    r"```.*?(?:```|\Z)|^ {0,3}>[^\n]*|\"[^\"\n]{20,400}\"|“[^”\n]{20,400}”", re.DOTALL | re.MULTILINE
)
_COLON = re.compile(r":(?: |$)")
_MAX_TYPED_LINES = 2
_CLAUSE_START = r"(?:^|[,;:(—–]\ ?|\ -\ |\b(?:and|also|but|so|then|oh|btw|ok|okay|please|pls|just|because|since)\ )"
_REMINDER = re.compile(
    rf"""(?:{_CLAUSE_START}|\b(?:can|could|will|would)\ you\ )
    (?: remind\ me(?P<when>(?:\ (?!(?:how|what|why|where|which|who|when|whether|if|again|of)\b)[\w:/.,-]+){{0,6}}?)
            \ (?P<connector>to|about|that)
      | don['’]?t\ let\ me\ forget(?:\ to|\ about)?
      | (?:note\ to\ self|reminder(?:\ for\ me|\ to\ self)?)[:,]
    )\ (?P<action>.+)""",
    re.IGNORECASE | re.VERBOSE,
)
_PROMISE = re.compile(
    rf"""{_CLAUSE_START}(?P<clause>(?:(?:i|we)(?:['’]ve|\ have)?(?:\ also|\ already|\ still)?\ |^(?=told|promised))
    (?P<verb>promised|owe|told|said|committed\ to|agreed\ to)\ (?!you\b|nothing\b|claude\b|it\b)(?P<rest>.+))""",
    re.IGNORECASE | re.VERBOSE,
)
_INTENTION = re.compile(
    rf"""{_CLAUSE_START}i(?:['’]ll|\ will|\ must|(?:\ still|\ also|\ really)?\ (?:need|have)\ to)
    \ (?!not\b|never\b|be\b|probably\b|maybe\b|try\b)(?P<action>.+)""",
    re.IGNORECASE | re.VERBOSE,
)
_EXPECTATION = re.compile(r"\b(?!The\b|It\b|CI\b)[A-Z][a-z]+ (?:expects|is expecting) .+ (?:by|before) .+")
_PROMISE_PATTERNS = (_REMINDER, _PROMISE, _EXPECTATION, _INTENTION)
_OWN_ACTION = re.compile(r"(?:^to|\b(?:i|we)(?:['’]d|['’]ll| would| will)) (?!not\b|be\b)(?P<action>.+)", re.IGNORECASE)
_RECIPIENT_AND_DELIVERABLE = re.compile(r"(?P<recipient>(?!that\b)[\w-]+) (?P<deliverable>(?:the|an?) .+)")
_FUTURE_TENSE = re.compile(r"['’](?:d|ll)\b|\bw(?:ould|ill)\b|\bcan (?:count on|expect|have)\b", re.IGNORECASE)
_ALREADY_SETTLED = re.compile(
    r"\b(?:and|but) (?:i|we|it)(?:['’]ve|['’]s| have)? (?:already|did|sent|done)\b", re.IGNORECASE
)
_NEXT_CLAUSE = re.compile(
    r"(?:, |; | [—–-] )(?:so|but|and|can|could|please|let['’]?s|now|for now)\b.*|; .*", re.IGNORECASE
)
_MAX_SENTENCE_LENGTH = 400
_MIN_INTENTION_KEYWORDS = 2


@dataclass(frozen=True)
class Promise:
    text: str
    quote: str
    due_on: date | None
    is_reminder: bool


def find_promises(prompt: str, written_on: date, date_order: DateOrder | None = None) -> Iterator[Promise]:
    """Yield the promises in `prompt` before any likely paste. A transcript stores a short paste like typed text."""
    if not _HINT.search(prompt.lower()):
        return
    lines = [line for line in _QUOTED_TEXT.sub(" ", prompt).splitlines() if line.strip()]
    for line in lines:
        has_promise = False
        for sentence in split_sentences(collapse_whitespace(line)):
            if _is_paste_introduction(sentence := sentence[:_MAX_SENTENCE_LENGTH]):
                return
            for promise in _parse_clauses(sentence, written_on, date_order):
                has_promise = True
                yield promise
        if len(lines) > _MAX_TYPED_LINES and not has_promise:
            return


def has_promise_phrase(text: str) -> bool:
    return any(pattern.search(text) for pattern in _PROMISE_PATTERNS)


def _is_paste_introduction(sentence: str) -> bool:
    """Return whether `sentence` has a colon, and no promise starts at or before it."""
    if not (colon := _COLON.search(sentence)):
        return False
    matches = (pattern.search(sentence) for pattern in _PROMISE_PATTERNS)
    return not any(match and match.start() <= colon.start() for match in matches)


def _parse_clauses(sentence: str, written_on: date, date_order: DateOrder | None) -> list[Promise]:
    """Return the promises in `sentence`. If it has several, each quotes only its own clause."""
    if boundary := _NEXT_CLAUSE.search(sentence):
        first = _parse_sentence(sentence[: boundary.start()], written_on, date_order)
        if first and (others := _parse_clauses(boundary[0].lstrip(",;—–- "), written_on, date_order)):
            return [first, *others]
    return [promise] if (promise := _parse_sentence(sentence, written_on, date_order)) else []


def _parse_sentence(sentence: str, written_on: date, date_order: DateOrder | None) -> Promise | None:
    def split_date(text: str) -> tuple[str, date | None]:
        text = _NEXT_CLAUSE.sub("", text)
        match = find_due_date(text, written_on, date_order)
        title = remove_due_phrase(text, match) if match else text
        return collapse_whitespace(title).strip(" ,.!?:;)"), match.date if match else None

    def remove_date(text: str) -> str:
        match = find_due_date(text, written_on, date_order)
        return remove_dates(text, [match]).strip() if match else text

    if reminder := _REMINDER.search(sentence):
        action, action_date = split_date(reminder["action"])
        due_on = split_date(reminder["when"] or "")[1] or action_date
        # "Remind me about the cache design?" asks Claude for a recap.
        is_recap_request = (reminder["connector"] or "").lower() == "about" and not due_on
        return (
            Promise(capitalize_first(action), sentence, due_on, is_reminder=True)
            if remove_date(action) and not is_recap_request
            else None
        )
    if (sentence.endswith("?") and not _NEXT_CLAUSE.search(sentence)) or _ALREADY_SETTLED.search(sentence):
        return None
    for promise in _PROMISE.finditer(sentence):
        clause, due_on = split_date(promise["clause"])
        rest = clause[promise.start("rest") - promise.start("clause") :]
        if text := _phrase_promise(promise["verb"].lower(), rest, clause, is_dated=bool(due_on)):
            return Promise(capitalize_first(text), sentence, due_on, is_reminder=False)
    if (expectation := _EXPECTATION.search(sentence)) and (parts := split_date(expectation[0]))[1]:
        return Promise(f"Deliver: “{parts[0]}”", sentence, parts[1], is_reminder=False)
    if intention := _INTENTION.search(sentence):
        action, due_on = split_date(intention["action"])
        # "I need to fix this today" describes the session itself.
        if due_on and due_on > written_on and len(extract_keywords(remove_date(action))) >= _MIN_INTENTION_KEYWORDS:
            return Promise(capitalize_first(action), sentence, due_on, is_reminder=False)
    return None


def _phrase_promise(verb: str, rest: str, clause: str, *, is_dated: bool) -> str:
    """Return the promise in `clause` as an action, or "" if it is none. `rest` follows `verb` in it."""
    if verb.endswith(" to"):
        return rest if is_dated else ""
    if verb == "said" and not is_dated:
        return ""
    if verb in ("told", "said") and not (_FUTURE_TENSE.search(rest) and (is_dated or _OWN_ACTION.search(rest))):
        return ""
    if own_action := _OWN_ACTION.search(rest):
        recipient = rest[: own_action.start()].strip().removesuffix(" that").removesuffix("that")
        return f"{own_action['action']} (promised to {recipient})" if recipient else own_action["action"]
    if verb == "promised" and rest.lower().startswith(("the ", "a ", "an ")):
        return f"Deliver {rest}"
    if not _FUTURE_TENSE.search(rest) and (debt := _RECIPIENT_AND_DELIVERABLE.fullmatch(rest)):
        return f"Deliver {debt['deliverable']} to {debt['recipient']}"
    return f"Keep your promise: “{clause}”"


def has_reminder(text: str, written_on: date) -> bool:
    return any(promise.is_reminder for promise in find_promises(text, written_on))
