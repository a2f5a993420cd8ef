"""What became of the user's open items in a period, for the weekly review and the stand-up."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date

from morning.core.facts import NoteItem, OpenItemFact, UnpushedBranch, is_checked, is_commitment
from morning.items.merging import OpenItem, select_unchecked
from morning.items.overrides import is_done
from morning.items.tables import ItemOccurrence, ItemOverride


@dataclass
class CommitmentOutcomes:
    delivered: list[OpenItemFact] = field(default_factory=list)
    removed: list[OpenItemFact] = field(default_factory=list)  # Deleted unchecked, so either done or dropped.
    still_open: list[OpenItemFact] = field(default_factory=list)


def classify_commitments(
    occurrences: list[ItemOccurrence], overrides: Mapping[str, ItemOverride], start: date, today: date
) -> CommitmentOutcomes:
    """Classify the commitments made or due from `start` until yesterday."""
    groups = defaultdict(list)
    for occurrence in occurrences:
        if occurrence.is_scope_missing and (occurrence.removed_on or today) < start:
            continue  # Stored only in case its file returns.
        fact, override = occurrence.fact, overrides.get(occurrence.fact.key)
        is_dismissed = override and override.state == "dismissed"
        if (fact.source == "notes" or is_commitment(fact)) and not is_dismissed:
            groups[fact.key].append(occurrence)
    outcomes = CommitmentOutcomes()
    for key, group in groups.items():
        if not _is_commitment_in_period(group, start, today):
            continue
        unchecked = select_unchecked([occurrence for occurrence in group if not occurrence.removed_on])
        if not all(is_done(occurrence.fact, overrides.get(key)) for occurrence in unchecked):
            outcomes.still_open.append(unchecked[0].fact)
        elif unchecked or any(occurrence.was_completed or is_checked(occurrence.fact) for occurrence in group):
            outcomes.delivered.append(min(group, key=_get_creation_date).fact)
        else:
            outcomes.removed.append(min(group, key=_get_creation_date).fact)
    return outcomes


def _get_creation_date(occurrence: ItemOccurrence) -> date:
    return occurrence.fact.created_on or occurrence.first_seen_on


def _is_commitment_in_period(group: list[ItemOccurrence], start: date, today: date) -> bool:
    facts = [occurrence.fact for occurrence in group]
    # Notes are read in the morning, so an item first seen today may be today's plan and not last week's.
    was_made = start <= min(map(_get_creation_date, group)) < today and any(map(is_commitment, facts))
    was_due = any(fact.kind in ("task", "deadline") and start <= (fact.due_on or date.min) < today for fact in facts)
    return was_made or was_due


def list_completed_facts(
    closed_items: Iterable[OpenItem], occurrences: Iterable[ItemOccurrence], start: date, today: date
) -> list[OpenItemFact]:
    """Return the items marked done, or checked in a note, from `start` to `today`."""
    marked = [item.fact for item in closed_items if _was_marked_done_since(item, start, today)]
    return marked + [occurrence.fact for occurrence in occurrences if _was_checked_since(occurrence, start, today)]


def _was_marked_done_since(item: OpenItem, start: date, today: date) -> bool:
    if item.state != "done" or not item.override or isinstance(item.fact, UnpushedBranch):
        return False
    return item.override.state == "done" and start <= item.override.effective_on <= today


def _was_checked_since(occurrence: ItemOccurrence, start: date, today: date) -> bool:
    fact = occurrence.fact
    # A report is stated by its own events.
    if not isinstance(fact, NoteItem) or not fact.is_checked or fact.recorded_at:
        return False
    if fact.daily_note_date:
        return start <= fact.daily_note_date <= today
    # A box that was never seen unchecked may be of any age. The morning run on `start` sees the previous day's checks.
    seen_on = occurrence.last_changed_on
    return occurrence.first_seen_on < seen_on and (seen_on > start or seen_on == today)
