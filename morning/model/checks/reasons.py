"""Checks causes and consequences, which a model readily invents to justify an action."""

import re

from morning.core.text import extract_keywords

_CAUSE = re.compile(r"\b(?:because|caused by|owing to|thanks to|(?<!is )(?<!are )due to)\b([^.;,]*)", re.IGNORECASE)
_JUSTIFICATION = re.compile(r"(?:[;:—]|, (?:as|which)\b|\b(?:since|otherwise|or else)\b)([^.;,:—]*)", re.IGNORECASE)
_MIN_UNKNOWN_WORDS = 2
_MAX_UNKNOWN_SHARE = 0.5
# Words about planning and progress. They describe any fact, so their absence from the evidence means nothing.
_PROCESS_WORDS = extract_keywords(
    """action after again ago already answer ask away back before behind both branch cannot change choice close cold
    commit committed context could date day deadline decide decision depend did does done due each early end exist
    expect far few finish first fix fresh go goal goes gone had hard he her here him his hold hour item just keep kept
    last late later least left list local long longer machine made make many mid minute month morning most much must
    need next no not nothing off oldest once only open other over overdue owe pending plan progress promise question
    quick ready remain reply respond response run same sat session she should since sit small soon start stay step
    still stop stopped take task them time today tomorrow too two three four five uncommitted unfinished unpushed until
    wait wants way week went were where while without work would yesterday yet help may might ci cd pr"""
)
# Each row: the words that claim a consequence, and further words that support it in evidence.
_CONSEQUENCES = (
    (r"block(?:s|ed|ing|er)", r"block|wait|depend|until|before|cannot|can't|needs?\b"),
    (r"(?:is|are) waiting (?:on|for)", r"wait|block|depend|until|before|\?|ask|promis|commitment|told|review"),
    (r"production|outage|incident|downtime", r"\bprod\b|production|outage|incident|\bdown\b"),
    (r"security (?:hole|fix|flaw|risk|issue|patch|bug)|vulnerab\w+|exploit\w*", r"secur|vulnerab|cve|xss|inject"),
    (r"customers?", r"customer|client"),
    (r"data loss|corrupt\w*", r"los[set]|corrupt"),
    (r"crash\w*", r"crash|panic|segfault|abort"),
    (r"race(?: condition)?|deadlock", r"race|lock|concurren"),
    (r"leak\w*", r"leak"),
    (r"regression", r"regress"),
    (r"expire[ds]", r"expir|ttl|renew|laps"),
    (r"penalt(?:y|ies)|late fees?", r"penalt|fee|fine"),
)


def are_causes_supported(text: str, evidence: str) -> bool:
    """Return whether `evidence` has most of the words of each explicit cause in `text`."""
    return all(_has_known_words(cause, evidence) for cause in _CAUSE.findall(text))


def are_justifications_supported(text: str, evidence: str) -> bool:
    """Return whether `evidence` has each consequence in `text`, and most words of each clause with a reason."""
    supports = (support for claim, support in _CONSEQUENCES if re.search(rf"(?i)\b(?:{claim})\b", text))
    if not all(re.search(support, evidence, re.IGNORECASE) for support in supports):
        return False
    return all(_has_known_words(reason, evidence) for reason in _JUSTIFICATION.findall(text))


def _has_known_words(reason: str, evidence: str) -> bool:
    keywords = {keyword for keyword in extract_keywords(reason) - _PROCESS_WORDS if keyword.isascii()}
    unknown = {keyword for keyword in keywords - extract_keywords(evidence) if keyword.isalpha()}
    return len(unknown) < _MIN_UNKNOWN_WORDS or len(unknown) <= _MAX_UNKNOWN_SHARE * len(keywords)
