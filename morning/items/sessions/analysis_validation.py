"""Accepts from the session analysis reply only what the excerpts that were sent support."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from morning.core.citations import validate_text
from morning.core.config import DateOrder
from morning.core.facts import OpenItemFact, SessionOrigin
from morning.core.relative_dates import find_due_date
from morning.core.text import capitalize_first, normalize_words, sanitize_prose
from morning.core.window import get_local_date
from morning.items.sessions.analysis_request import (
    AnalysisReply,
    AnalysisSelection,
    ProposedClosure,
    ProposedItem,
    SessionExcerpt,
)
from morning.items.sessions.excerpt import Entry, format_excerpt
from morning.items.sessions.item_builder import build_session_item

_MAX_ITEMS_PER_SESSION = 3
_MAX_REPLY_ENTRIES = 30
_MAX_TEXT_WORDS = 30
_MAX_SUMMARY_WORDS = 50
_MIN_QUOTE_LENGTH = 6  # A shorter quote, such as "ok", occurs anywhere.


@dataclass
class ValidatedAnalysis:
    items: list[OpenItemFact] = field(default_factory=list)
    closures: list[tuple[OpenItemFact, str]] = field(default_factory=list)  # Each item with the quote that settles it.
    summaries: dict[str, str] = field(default_factory=dict)  # By session id. "" for a throwaway question.


def validate_analysis(
    reply: AnalysisReply, selection: AnalysisSelection, date_order: DateOrder | None
) -> ValidatedAnalysis:
    validated = ValidatedAnalysis()
    excerpts = {excerpt.digest.session_id: excerpt for excerpt in selection.excerpts.values()} | selection.excerpts
    seen_paths = set()
    for analysis in reply.sessions:
        if not (excerpt := excerpts.get(analysis.id)) or excerpt.digest.path in seen_paths:
            continue
        seen_paths.add(excerpt.digest.path)
        evidence = "\n".join(
            [*(value for value in excerpt.data.values() if isinstance(value, str)), *format_excerpt(excerpt.entries)]
        )
        summary = validate_text(analysis.summary, evidence)
        if not analysis.summary.strip() or 0 < len(summary.split()) <= _MAX_SUMMARY_WORDS:
            validated.summaries[excerpt.digest.session_id] = summary
        proposals = sorted(analysis.open_items[:_MAX_REPLY_ENTRIES], key=lambda item: item.category != "commitment")
        items = (_validate_item(proposal, excerpt, evidence, date_order) for proposal in proposals)
        validated.items += [item for item in items if item][:_MAX_ITEMS_PER_SESSION]
        for closure in analysis.closed_items[:_MAX_REPLY_ENTRIES]:
            validated.closures += _validate_closure(closure, excerpt, selection)
    return validated


def _contains_quote(text: str, quote: str) -> bool:
    """Return whether `text` has the words of `quote` in sequence, whatever their case and punctuation."""
    words = normalize_words(quote)
    if len(words.encode()) < _MIN_QUOTE_LENGTH:
        return False
    margin = " " if words.isascii() else ""  # Chinese and Japanese have no spaces between words.
    return any(f"{margin}{words}{margin}" in f" {normalize_words(part)} " for part in text.split("[…]"))


def _find_quoted_entries(excerpt: SessionExcerpt, quote: str) -> list[Entry]:
    return [entry for entry in excerpt.entries if _contains_quote(entry.text, quote)]


def _validate_item(
    proposal: ProposedItem, excerpt: SessionExcerpt, evidence: str, date_order: DateOrder | None
) -> OpenItemFact | None:
    entries = _find_quoted_entries(excerpt, proposal.quote)
    typed_entries = [entry for entry in entries if entry.speaker == "user"]
    if proposal.category == "commitment":
        entries = [entry for entry in typed_entries if not entry.turn.has_added_reminder]
    if not entries:
        return None
    entry, quote = (typed_entries or entries)[-1], sanitize_prose(proposal.quote)
    text = validate_text(proposal.text, evidence).rstrip(".")
    if not 0 < len(text.split()) <= _MAX_TEXT_WORDS:  # The evidence holds, so its own words replace the model's.
        text = capitalize_first(quote.rstrip("."))
    # An invented deadline is worse than a missed one, so only the user's words set one.
    due = find_due_date(quote, get_local_date(entry.timestamp), date_order) if typed_entries else None
    due_on = due.date if due and (proposal.category == "commitment" or due.role == "due") else None
    origin = SessionOrigin(proposal.category, "model", quote)
    return build_session_item(excerpt.digest, entry.turn, text, origin, entry.timestamp, due_on)


def _validate_closure(
    closure: ProposedClosure, excerpt: SessionExcerpt, selection: AnalysisSelection
) -> Iterator[tuple[OpenItemFact, str]]:
    for item in selection.items:
        fact = item.fact
        if fact.id != closure.id or not fact.origin or fact.project.name != excerpt.data["project"]:
            continue
        timestamps = [entry.timestamp for entry in _find_quoted_entries(excerpt, closure.quote)]
        timestamps += [
            commit.occurred_at
            for commit in selection.commits
            if commit.project.name == fact.project.name and _contains_quote(commit.text, closure.quote)
        ]
        if max(timestamps, default=0) > fact.recorded_at:
            yield fact, f"“{sanitize_prose(closure.quote, 120)}”"
