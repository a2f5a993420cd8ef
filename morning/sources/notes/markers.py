"""The syntaxes of task tools, in one table, and the parser that separates their markers from an item's text."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from morning.core.dates import DUE_SIGNS, DateRole
from morning.core.facts import Priority
from morning.core.text import collapse_whitespace

type _Meaning = Literal["due", "scheduled", "start", "created", "closed", "waiting", "high", "low", "metadata"]


@dataclass(frozen=True)
class _Marker:
    meaning: _Meaning
    pattern: re.Pattern[str]  # For a date, its one matching group is the date.
    task_pattern: str  # The part of `pattern` that makes a list item a task without a checkbox.


def _define_marker(
    meaning: _Meaning, *, inline: str = "", keys: str = "", keywords: str = "", task: str = ""
) -> _Marker:
    """Build a marker from `inline` and `task` patterns, Dataview `keys` and Logseq `keywords`."""
    forms = [rf"^(?:{keywords})(?: |$)" if keywords else "", task]
    task_pattern = "|".join(filter(None, forms))
    forms.append(inline)
    if keys:
        forms += [
            rf"(?i:\[ ?(?:{keys}) ?:: *{_FIELD_VALUE}\]|\( ?(?:{keys}) ?:: *{_FIELD_VALUE}\))",  # Dataview.
            rf"(?i:(?<!\S)(?:{keys}):: +(\[\[[^\[\]]*\]\]|\S+))",  # Dataview without brackets, and Logseq.
        ]
    return _Marker(meaning, re.compile("|".join(filter(None, forms))), task_pattern)


def _format_dated_sign(signs: str) -> str:
    return rf"[{signs}]\ufe0f? *(?:\[\[)?(\d{{4}}-\d\d?-\d\d?)(?:\]\])?(?:[T ]\d\d?:\d\d(?::\d\d)?)?(?!\w)"


_FIELD_VALUE = r"(\[\[[^\[\]]*\]\]|[^\[\]()]*)"
_ORG_TIMESTAMP = r": *<([^<> ]+)[^<>]*>"
_ARGUMENT = r"\(([^()]*)\)"
_KANBAN_DATE = r"(?<![\w@])@(?:\{(\d[^{}]*)\}|\[\[(\d[^\[\]]*)\]\])"
_RECURRENCE = r"🔁\ufe0f? *(?i:every\b(?:[a-z,! ]|\d(?!\d{3}-))*)"
_IDENTIFIERS = r"[\w-]+(?: *, *[\w-]+)*"

# Applied in order. `inline` forms may be on any list item, and `keywords` and `task` forms also make it a task.
_MARKERS = (
    _define_marker("due", inline=_format_dated_sign(DUE_SIGNS), keys="due|deadline", task=f"DEADLINE{_ORG_TIMESTAMP}"),
    _define_marker("due", inline=_KANBAN_DATE, task=rf"(?i:@due){_ARGUMENT}"),
    _define_marker("scheduled", inline=_format_dated_sign("⏳⌛"), keys="scheduled", task=f"SCHEDULED{_ORG_TIMESTAMP}"),
    _define_marker("start", inline=_format_dated_sign("🛫") + rf"|(?i:@(?:start|defer)){_ARGUMENT}", keys="start"),
    _define_marker("start", inline=r"(?<!\S)t:(\d{4}-\d\d-\d\d)"),
    _define_marker("created", inline=_format_dated_sign("➕") + rf"|(?i:@created){_ARGUMENT}", keys="created"),
    _define_marker("closed", inline=_format_dated_sign("✅❌"), keywords="CANCELL?ED"),
    _define_marker("closed", inline=r"(?i:(?<!\S)@(?:done|cancell?ed)\b)(?:\([^()]*\))?"),
    _define_marker("waiting", keywords="WAIT(?:ING)?(?: (?:on|for))?"),
    _define_marker("high", keywords="DOING|NOW|IN-PROGRESS"),
    _define_marker("metadata", keywords="LATER"),  # Logseq's other word for TODO.
    _define_marker("high", inline=r"[🔺⏫]\ufe0f?|\[#A\]|(?i:[\[(]priority:: *high(?:est)? *[\])])"),
    _define_marker("low", inline=r"[🔽⏬]\ufe0f?|\[#C\]|(?i:[\[(]priority:: *low(?:est)? *[\])])"),
    _define_marker("metadata", inline=rf"🔼\ufe0f?|\[#B\]|{_RECURRENCE}|🏁\ufe0f? *(?:keep|delete)\b"),
    _define_marker("metadata", inline=rf"[🆔⛔]\ufe0f? *{_IDENTIFIERS}(?= *(?:$|[#^\[🆔⛔]))"),
    _define_marker("metadata", inline=r"@@\{[^{}]*\}|(?<!\S)@\w+\([^()]*\)|(?<!\S)\^[\w-]+ *$"),
    _define_marker("metadata", inline=r"^(?::LOGBOOK:|:END:|CLOCK: \[.*|State \".*|[\w-]+:: .*)$"),
    _define_marker("metadata", inline=r"[\[(][\w -]{1,30}:: (?:\[\[[^\[\]]*\]\]|[^\[\]()])*[\])],?"),
)
_TASK_MARKER = re.compile("|".join(marker.task_pattern for marker in _MARKERS if marker.task_pattern))
_ANY_MARKER = re.compile("|".join(marker.pattern.pattern for marker in _MARKERS))
_CODE_SPAN = re.compile(r"`[^`]*`")
_MASKED_SPAN = re.compile("\0")
_HASH_TAG = re.compile(r"(?<!\S)#(?:\[\[([^\[\]]+)\]\]|(?=[\d/-]*[^\W\d])([\w/-]+))")  # "#45" is not a tag.
_PREPOSITION_AT_END = re.compile(r"(?i)\b(?:in|to|on|for|with|from|at|about|the)\s*$")
_PREPOSITION_SPAN = 12
_PRIORITIES_BY_MEANING = frozendict(high=Priority.NOW, low=Priority.LATER)


@dataclass
class Markers:
    """What the markers of one item say."""

    dates: list[tuple[DateRole, str]] = field(default_factory=list)  # Each with its unparsed text.
    tags: list[str] = field(default_factory=list)
    priority: Priority | None = None
    is_closed: bool = False
    is_waiting: bool = False

    def consume_text(self, markdown: str) -> str:
        """Record the markers and tags in `markdown`, and return it without them. Code spans are left as they are."""
        code_spans = iter(_CODE_SPAN.findall(markdown))
        text = _CODE_SPAN.sub("\0", markdown)
        if _ANY_MARKER.search(text):
            for marker in _MARKERS:
                text = marker.pattern.sub(partial(self._record_marker, marker.meaning), text).strip()
        text = self.consume_tags(text, _HASH_TAG)
        return _MASKED_SPAN.sub(lambda _: next(code_spans), text)

    def consume_tags(self, text: str, pattern: re.Pattern[str]) -> str:
        """Record the tags in `text`, and remove them. One that is part of the sentence loses only its sign."""
        masked = pattern.sub(lambda match: " " * len(match[0]), text)
        first_index, last_index = len(masked) - len(masked.lstrip()), len(masked.rstrip(" .,;"))

        def replace_tag(match: re.Match[str]) -> str:
            name, start = match[match.lastindex or 0], match.start()
            is_object = _PREPOSITION_AT_END.search(text, max(0, start - _PREPOSITION_SPAN), start)
            if first_index < start < last_index or is_object or not masked.strip():
                return name
            self.tags.append(name)
            return ""

        return collapse_whitespace(pattern.sub(replace_tag, text))

    def _record_marker(self, meaning: _Meaning, match: re.Match[str]) -> str:
        match meaning:
            case "due" | "scheduled" | "start" | "created":
                self.dates.append((meaning, next(filter(None, match.groups()), "").strip("[] ")))
            case "closed":
                self.is_closed = True
            case "waiting":
                self.is_waiting = True
            case "high" | "low":
                self.priority = _PRIORITIES_BY_MEANING[meaning]
        return " " + "\0" * match[0].count("\0")


def has_task_marker(markdown: str) -> bool:
    """Return whether `markdown` makes its list item a task without a checkbox, as a Logseq keyword does."""
    return bool(_TASK_MARKER.search(_CODE_SPAN.sub("", markdown)))


def remove_markers(markdown: str) -> str:
    return Markers().consume_text(markdown)
