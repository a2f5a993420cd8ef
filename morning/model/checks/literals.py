"""Checks code spans, paths, identifiers, proper names and project names."""

import re
from collections.abc import Iterable

from morning.core.dates import MONTH_PATTERN, WEEKDAY_PATTERN
from morning.core.text import Words, extract_keywords, parse_word_list, split_sentences, tokenize_text

_CODE_SPAN = re.compile(r"`([^`]+)`")
_PATH = re.compile(r"[~.\w@-]*(?:/[\w.@-]+)+|[\w-]+(?:\.[A-Za-z]\w*)+|(?<!\w)--[a-z][\w-]+")
_PATH_LIKE_WORDS = parse_word_list("and/or ci/cd i/o read/write on/off pass/fail e.g i.e a.m p.m")
_WORD = re.compile(r"[A-Za-z]\w*", re.ASCII)
_IDENTIFIER = re.compile(r"[a-z][A-Z]|\w_\w")
_CALENDAR_NAME = re.compile(rf"{MONTH_PATTERN}|{WEEKDAY_PATTERN}", re.IGNORECASE)
# Capitalised terms that paraphrase commonly adds, and that identify no person or product of the user's.
_GENERIC_NAMES = extract_keywords(
    "AI API CD CI CLI Claude Code CSV DB Git HTTP ID IDs IDE JSON LLM OK PR PRs README SDK SQL TODO UI URL UX WIP"
)
# Capitalisation does not mark a name at the start of a sentence, but a verb that takes a person does.
_PERSON_SUBJECT = re.compile(
    r"(?!(?:You|It|They|This|That|Nobody|Someone|Work|Then|Also|Still)\b)([A-Z][a-z]+)(?: has| is| was)? "
    r"(?:asked|approved|expects|reviewed|requested|replied|reported|said|says|signed|waiting|wants)\b"
)


def are_literals_supported(text: str, evidence: str) -> bool:
    """Return whether `evidence` has each code span, path, flag, identifier and proper name in `text`."""
    lower_evidence, keywords = evidence.lower(), extract_keywords(evidence)
    # "agentType" and "agent_type" both support "Agent".
    keywords |= extract_keywords(re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", evidence)) | _GENERIC_NAMES
    return (
        all(span.lower() in lower_evidence for span in _CODE_SPAN.findall(text))
        and all(_is_path_supported(path.rstrip("."), lower_evidence, keywords) for path in _PATH.findall(text))
        and all(_is_name_supported(name, lower_evidence, keywords) for name in _find_names(text))
    )


def find_projects(text: str, project_names: Iterable[str]) -> set[str]:
    """Return the `project_names` that occur in `text` as whole words, ignoring case."""
    lower_text = text.lower()
    return {
        name
        for name in project_names
        if name.lower() in lower_text and re.search(rf"(?<![\w-]){re.escape(name.lower())}(?![\w-])", lower_text)
    }


def _is_path_supported(path: str, lower_evidence: str, keywords: Words) -> bool:
    if path.lower() in lower_evidence or path.lower() in _PATH_LIKE_WORDS:
        return True
    # A slash also separates alternatives, as in "Kafka/NATS".
    return all(part.isalnum() for part in path.split("/")) and extract_keywords(path) <= keywords


def _is_name_supported(name: str, lower_evidence: str, keywords: Words) -> bool:
    if _IDENTIFIER.search(name) and name.lower() in lower_evidence:
        return True
    # `extract_keywords` joins a possessive "s" to the name, and a stem may or may not keep it.
    return "_" not in name and any(extract_keywords(form) <= keywords for form in (name, f"{name}s"))


def _find_names(text: str) -> list[str]:
    names = []
    for sentence in split_sentences(text):
        if person := _PERSON_SUBJECT.match(sentence):
            names.append(person[1])
        for word in _WORD.finditer(sentence):
            prefix = sentence[: word.start()]
            is_initial = not tokenize_text(prefix) or prefix.endswith(": ")
            has_name_case = word[0][1:].isupper() if is_initial else word[0][0].isupper()
            if has_name_case or _IDENTIFIER.search(word[0]):
                names.append(word[0])
    return [name for name in names if len(name) > 1 and not _CALENDAR_NAME.fullmatch(name)]
