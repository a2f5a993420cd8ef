"""Accepts from the session analysis reply only what the excerpts that were sent support."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from morning.core.config import DateOrder
from morning.core.facts import Category, SessionItem
from morning.core.relative_dates import find_due_date
from morning.core.text import capitalize_first, normalize_words
from morning.core.time import get_local_date
from morning.model.statements import validate_text
from morning.privacy.sanitization import sanitize_prose
from morning.sessions.analysis.excerpt import Entry, format_excerpt
from morning.sessions.analysis.request import (
    AnalysisReply,
    AnalysisSelection,
    ProposedClosure,
    ProposedItem,
    SessionExcerpt,
)
from morning.sessions.item_builder import build_session_item
from morning.sessions.rules import is_saved_as_reminder

_MAX_ITEMS_PER_SESSION = 3  # Besides commitments.
_MAX_REPLY_ENTRIES = 30
_MAX_TEXT_WORDS = 30
_MAX_SUMMARY_WORDS = 50
_MIN_QUOTE_LENGTH = 6  # A shorter quote, such as "ok", occurs anywhere.


@dataclass
class ValidatedAnalysis:
    items: list[SessionItem] = field(default_factory=list)
    closures: list[tuple[SessionItem, str]] = field(default_factory=list)  # Each item with the quote that settles it.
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
        proposals = analysis.open_items[:_MAX_REPLY_ENTRIES]
        items = [item for proposal in proposals if (item := _validate_item(proposal, excerpt, evidence, date_order))]
        validated.items += [item for item in items if item.is_commitment]
        validated.items += [item for item in items if not item.is_commitment][:_MAX_ITEMS_PER_SESSION]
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
) -> SessionItem | None:
    entries = _find_quoted_entries(excerpt, proposal.quote)
    typed_entries = [entry for entry in entries if entry.speaker == "user"]
    if proposal.category == "commitment":
        entries = [entry for entry in typed_entries if not is_saved_as_reminder(entry.turn, proposal.quote)]
    if not entries:
        return None
    entry, quote = (typed_entries or entries)[-1], sanitize_prose(proposal.quote)
    text = validate_text(proposal.text, evidence).rstrip(".")
    if not 0 < len(text.split()) <= _MAX_TEXT_WORDS:  # The evidence holds, so its own words replace the model's.
        text = capitalize_first(quote.rstrip("."))
    # An invented deadline is worse than a missed one, so only the user's words set one.
    due = find_due_date(quote, get_local_date(entry.timestamp), date_order) if typed_entries else None
    due_on = due.date if due and (proposal.category == "commitment" or due.role == "due") else None
    has_tool_text = _may_hold_tool_text(text, proposal.category, entry, excerpt)
    return build_session_item(
        excerpt.digest,
        entry.turn,
        text,
        proposal.category,
        "model",
        recorded_at=entry.timestamp,
        quote=quote,
        due_on=due_on,
        has_tool_text=has_tool_text,
    )


def _may_hold_tool_text(text: str, category: Category, entry: Entry, excerpt: SessionExcerpt) -> bool:
    """Return whether the item `text`, which quotes `entry`, may repeat a test's name or an assistant's question."""
    if entry.speaker == "state":
        return True
    # The model can paraphrase the name of a test that the quoted answer reports as failing.
    has_failing_test = any(run.failed_tests for run in entry.turn.test_runs)
    if entry.speaker == "assistant" and (category == "decision" or has_failing_test):
        return True
    test_names = (*run.failed_test_names for turn in excerpt.digest.turns for run in turn.test_runs)
    return any(normalize_words(name) in normalize_words(text) for name in test_names)


def _validate_closure(
    closure: ProposedClosure, excerpt: SessionExcerpt, selection: AnalysisSelection
) -> Iterator[tuple[SessionItem, str]]:
    for item in selection.items:
        fact = item.fact
        if (
            fact.id != closure.id
            or not isinstance(fact, SessionItem)
            or fact.project.id != excerpt.digest.main_checkout
        ):
            continue
        timestamps = [entry.timestamp for entry in _find_quoted_entries(excerpt, closure.quote)]
        timestamps += [
            commit.occurred_at
            for commit in selection.commits
            if commit.project.id == fact.project.id and _contains_quote(commit.text, closure.quote)
        ]
        if max(timestamps, default=0) > fact.recorded_at:
            yield fact, f"“{sanitize_prose(closure.quote, 120)}”"
