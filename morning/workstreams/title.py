"""Chooses the title by which the user will recognise a workstream."""

import re

from morning.core.project import SHARED_BRANCHES
from morning.core.text import capitalize_first, collapse_whitespace, extract_keywords, split_sentences, truncate_text
from morning.core.time import SECONDS_PER_DAY
from morning.workstreams.grouping import Evidence

_MAX_TITLE_LENGTH = 70
_MIN_BRANCH_WORD_COUNT = 2
_MIN_PROMPT_KEYWORD_COUNT = 3
# Lower case is usual in a branch name. A version, as in "phase-11.1" or "node-20-1", is no ticket.
_TICKET_KEY = re.compile(
    r"(?:^|/)(?!(?:phase|step|part|release)-)([a-z]{2,10}-[1-9]\d{0,5})(?=$|[/_-](?!\d))", re.IGNORECASE
)
_GENERATED_SUFFIX = re.compile(r"^(claude/.*)-\w{5}$")  # Claude Code on the web appends one.
_BRANCH_WORD = re.compile(r"[^\W\d_]{2,}")
_CONTINUATION_KEYWORDS = extract_keywords(
    "yes yeah yep no ok okay sure please go ahead continue proceed try again retry resume keep going carry thanks good "
    "great sounds looks let lets just both wait stop never mind nevermind actually"
)
_REQUEST_PREFIX = re.compile(
    r"^(?:(?:ok|okay|now|next|then|and|also|please|great|thanks|(?:can|could) (?:you|we))\b[,.!]? +)+", re.I
)
_URL = re.compile(r"https?://\S+")


def choose_title(evidence: Evidence) -> str:
    """Return the first that says something: the pull request, the session, the branch, a prompt or a commit."""
    session, state = evidence.session, evidence.state
    is_feature_branch = evidence.branch not in SHARED_BRANCHES
    if session and not is_feature_branch and evidence.last_commit_at > session.ended_at + SECONDS_PER_DAY:
        session = None  # A shared branch hosts unrelated work, and its latest had no session.
    subjects = [commit.text for commit in evidence.commits]
    if not subjects and state and state.last_commit_subject:
        subjects = [state.last_commit_subject]
    candidates = (
        evidence.pull_request.title if evidence.pull_request else "",
        evidence.merge.title if evidence.merge else "",
        session.text if session and (session.has_custom_title or is_substantial(session.text, 2)) else "",
        _restore_acronyms(format_branch_words(evidence.branch), subjects) if is_feature_branch else "",
        session.goal if session and not (evidence.merged_at and subjects) else "",
        subjects[0] if evidence.merged_at and subjects else "".join(subjects[-1:]),
        evidence.branch if is_feature_branch else f"Work in {evidence.project.name}",
    )
    title = capitalize_first(truncate_text(next(filter(None, candidates), ""), _MAX_TITLE_LENGTH).rstrip("."))
    ticket_key = find_ticket_key(evidence.branch)
    return title if ticket_key.casefold() in title.casefold() else f"{ticket_key} {title}"


def find_ticket_key(branch: str) -> str:
    """Return the key in `branch`, as "PAY-412" in "sam/pay-412-refunds", or ""."""
    match = _TICKET_KEY.search(branch)
    # In lower case and with nothing after it, it is as likely to be a counter, as in "patch-1".
    return match[1].upper() if match and (match[1].isupper() or match.end() < len(branch)) else ""


def format_branch_words(branch: str) -> str:
    """Return the last part of `branch` as a phrase, without its ticket key. Return "" if that says too little."""
    name = _TICKET_KEY.sub("/", _GENERATED_SUFFIX.sub(r"\1", branch)).rpartition("/")[2]
    words = re.split(r"[-_]+", name.strip("-_"))
    min_count = 1 if find_ticket_key(branch) else _MIN_BRANCH_WORD_COUNT
    return " ".join(words) if sum(bool(_BRANCH_WORD.fullmatch(word)) for word in words) >= min_count else ""


def _restore_acronyms(words: str, subjects: list[str]) -> str:
    """Return `words` with the upper case that `subjects` give them, as "MFA" for "mfa"."""
    acronyms = {word.lower(): word for subject in subjects for word in re.findall(r"\b[A-Z][A-Z\d]+\b", subject)}
    return " ".join(acronyms.get(word, word) for word in words.split())


def is_substantial(text: str, min_keyword_count: int = _MIN_PROMPT_KEYWORD_COUNT) -> bool:
    """Return whether `text` describes work, unlike "hi", "yes, go ahead" or a bare slash command."""
    words = _URL.sub("", text.partition(" ")[2] if text.startswith("/") else text)
    if not words.isascii() and " " not in words.strip():  # Chinese and Japanese have no spaces between words.
        return len(words) > 2 * min_keyword_count
    return sum(not word.isdigit() for word in extract_keywords(words) - _CONTINUATION_KEYWORDS) >= min_keyword_count


def phrase_request(prompt: str) -> str:
    """Return the first sentence of `prompt` that describes work, without its polite opening."""
    sentences = (_REQUEST_PREFIX.sub("", sentence) for sentence in split_sentences(collapse_whitespace(prompt)))
    return next(
        (sentence for sentence in sentences if is_substantial(sentence, 2)), collapse_whitespace(prompt)
    ).rstrip(".!?")
