"""Checks claims that work reached a state, such as merged, deployed or passing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from morning.core.text import NEGATION_PATTERN, stem_word
from morning.model.checks.evidence import Evidence

type Polarity = Literal["affirmed", "negated", "hypothetical"]


@dataclass(frozen=True)
class _Status:
    claim: str  # A pattern for the words that claim the status.
    synonyms: str = ""  # Further words that support it in evidence.
    verbs: str = ""  # First words of a commit subject or a done entry that support it, as in "Merge branch x".
    is_implied_by_work: bool = False  # Any completed work supports it.
    # Unstructured text has too many ways to say this, so it is rejected there only if it is negated.
    is_paraphrasable: bool = False


_CHECK = r"(?:tests?|suites?|specs?|checks?|builds?|ci|lint\w*|pipeline)"
_COMPLETED = r"done|finished|completed?|implemented|fixed|resolved|added|updated|in place|works|working|pass(?:es|ed)?"
_STATUSES = (
    _Status(r"merged|(?:is|are|landed) (?:now )?(?:in|on) (?:main|master)", verbs=r"merge|squash"),
    _Status(r"pushed", verbs=r"push"),
    _Status(r"committed|landed", r"merged|pushed", is_implied_by_work=True),
    _Status(r"deployed|rolled out|(?:is|are|went|now) (?:live|in production)", r"shipped|released", r"deploy"),
    _Status(r"released|published|shipped|launched", r"deployed|tagged", r"release|publish|ship", is_paraphrasable=True),
    _Status(r"sent|emailed|submitted|delivered|paid", r"filed|shared|posted", r"send|submit", is_paraphrasable=True),
    _Status(r"approved|signed(?: off)?", r"lgtm|accepted", r"approve|sign"),
    _Status(r"replied|responded|arrived|received", r"answered|got|sent", is_paraphrasable=True),
    _Status(r"reverted|rolled back", r"undone|restored", r"revert|roll back"),
    _Status(r"cancell?ed|abandoned", r"dropped", r"cancel|drop|remove", is_paraphrasable=True),
    _Status(r"decided|chose|chosen|settled|picked|opted", r"agreed|going with", r"choose", is_paraphrasable=True),
    _Status(r"fixed|resolved|solved", _COMPLETED, is_implied_by_work=True, is_paraphrasable=True),
    _Status(
        r"finished|completed|wrapped up|(?:is|are|now) (?:done|complete)",
        _COMPLETED,
        is_implied_by_work=True,
        is_paraphrasable=True,
    ),
    _Status(
        rf"passing(?= {_CHECK})|{_CHECK}(?: [\w']+){{0,3}}? (?:pass(?:es|ed|ing)?|green)",
        r"pass(?:es|ed|ing)?|green|succeed(?:s|ed)",
    ),
    _Status(
        r"fail(?:s|ed|ing)|(?:is|are) (?:still )?(?:broken|red)|(?:tests|checks|builds) (?:still )?fail",
        r"fail\w*|errors?|broken?|breaks?|red|crash\w*|bugs?|flaky|cannot|can't|unable|time[ds]? ?outs?|\w+error",
        r"fix",
    ),
)
_NEGATION = re.compile(rf"{NEGATION_PATTERN}(?: [\w'-]+){{0,3}} $")
_HYPOTHETICAL = re.compile(
    r"\b(?:if|once|until|unless|whether|when|before|so that|ensure|make sure|confirm|verify|check that|should|will"
    r"|would|could|can|must|may|might|needs?|want|let me|todo|to be|yet to|get|make|keep|waiting (?:for|on))\b|'ll\b"
)
_SCOPE_BOUNDARY = re.compile(r"[.!?;:,](?:\s|$)|\n| (?:but|because|since|which|whose) ")
_QUESTION = re.compile(r"[^.!?\n]{0,200}\?")
_MAX_SCOPE_LENGTH = 80  # Characters before a word in which a negation or a condition applies to it.
_DETERMINER = re.compile(r"\b(?:the|an?|your|its) $")
_PRELIMINARY_WORK = re.compile(r"\b(?:todos?|wip|draft|start|begin|investigate|reproduce|skip|failing test)\b")
_IRREGULAR_VERBS = {"wrote": "write", "written": "write", "built": "build", "ran": "run", "made": "make"}
_PAST_ACTION = re.compile(
    rf"(?:^|\b(?:you|you've|and|is|are|was|were|has|have|been) )(?:(?:now|already|also) )?"
    rf"(?P<verb>[a-z]{{2,}}[a-df-z]ed|{'|'.join(_IRREGULAR_VERBS)})\b"
)
# These describe an open item without claiming that it is done.
_STATIVE_VERB = re.compile(
    r"asked|blocked|expected|flagged|listed|marked|needed|noted|opened|owed|planned|postponed|promised|raised|required"
    r"|scheduled|stalled|started|stopped|waited|wanted|chased|reminded|deferred|paused|interrupted|un\w+"
)


def are_statuses_supported(clause: str, subjects: list[Evidence], preceding_text: str) -> bool:
    """Return whether `subjects` state each status that `clause` affirms, and do not contradict one that it negates.

    An imperative, a condition or a question claims nothing. One may begin in `preceding_text`.
    """
    start = len(_normalize_text(preceding_text))
    text = _normalize_text(preceding_text + clause)
    return all(
        _is_status_supported(status, polarity, subjects)
        for status in _STATUSES
        for polarity in _collect_claimed_polarities(status, text, start)
    ) and all(_is_past_action_supported(verb, subjects) for verb in _find_past_actions(text, start))


def _collect_claimed_polarities(status: _Status, text: str, start: int) -> set[Polarity]:
    """Return the polarities of `status` in `text` from index `start`, each once, since a check reads all evidence."""
    return {
        polarity
        for match, polarity in _find_mentions(status.claim, text)
        if match.start() >= start
        if not (status.is_paraphrasable and _DETERMINER.search(text[: match.start()]))  # "the fixed width"
    }


def _normalize_text(text: str) -> str:
    return text.lower().replace("’", "'")


def _find_mentions(pattern: str, text: str) -> Iterator[tuple[re.Match[str], Polarity]]:
    for match in re.finditer(rf"\b(?:{pattern})\b", text):
        yield match, _get_polarity(text, match)


def _get_polarity(text: str, match: re.Match[str]) -> Polarity:
    last_word_index = match.start() + match[0].rfind(" ") + 1
    scope = _SCOPE_BOUNDARY.split(text[max(0, match.start() - _MAX_SCOPE_LENGTH) : last_word_index])[-1]
    if _NEGATION.search(scope.rpartition(" and ")[2]):
        return "negated"
    return "hypothetical" if _HYPOTHETICAL.search(scope) or _QUESTION.match(text, match.end()) else "affirmed"


def _collect_polarities(pattern: str, subjects: list[Evidence]) -> set[Polarity]:
    texts = [_normalize_text(subject.text) for subject in subjects]
    return {polarity for text in texts for _, polarity in _find_mentions(pattern, text)} if pattern else set()


def _select_completed_work(subjects: list[Evidence]) -> list[Evidence]:
    return [
        subject
        for subject in subjects
        if subject.kind in ("commit", "done", "branch") and not _PRELIMINARY_WORK.search(subject.title.lower())
    ]


def _is_status_supported(status: _Status, polarity: Polarity, subjects: list[Evidence]) -> bool:
    stated = _collect_polarities(status.claim, subjects)
    if polarity != "affirmed":
        return polarity == "hypothetical" or stated != {"affirmed"}
    if "affirmed" in stated:
        return True
    if "negated" in stated:
        return False
    work = _select_completed_work(subjects)
    return (
        (status.is_implied_by_work and bool(work))
        or (status.is_paraphrasable and all(subject.kind in ("", "story") for subject in subjects))
        or "affirmed" in _collect_polarities(status.synonyms, subjects)
        or any(_starts_with_verb(fact.title, status.verbs) for fact in work if status.verbs and fact.kind != "branch")
    )


def _starts_with_verb(title: str, verb_pattern: str) -> bool:
    """Return whether `title` starts with `verb_pattern`, optionally after a prefix such as "chore(ci): "."""
    return bool(re.match(rf"(?:\S+: )?(?:{verb_pattern})\b", title, re.IGNORECASE))


def _find_past_actions(text: str, start: int) -> list[str]:
    return [
        match["verb"]
        for match in _PAST_ACTION.finditer(text, start)
        if _get_polarity(text, match) == "affirmed" and not _STATIVE_VERB.fullmatch(match["verb"])
    ]


def _is_past_action_supported(verb: str, subjects: list[Evidence]) -> bool:
    """Return False if `subjects` negate `verb`, are all open items that lack it, or have it only as an intention."""
    stated = _collect_polarities(verb, subjects)
    if _select_completed_work(subjects) or "affirmed" in stated:
        return True
    if "negated" in stated or all(subject.is_open_item for subject in subjects):
        return False
    stem = _IRREGULAR_VERBS.get(verb) or stem_word(verb)
    infinitive = re.sub(r"(.)\1$", r"\1\1?", stem).replace("i", "[iy]") + "e?"
    # In a whole dialogue, an intention is usually followed by the action, which is not restated.
    has_dialogue = any(not subject.kind for subject in subjects)
    return has_dialogue or _collect_polarities(infinitive, subjects) != {"hypothetical"}
