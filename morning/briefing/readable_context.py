"""Reduces a `BriefingContext` to what Claude may read."""

from dataclasses import replace

from msgspec import structs

from morning.briefing.context import BriefingContext
from morning.core.readable_fields import reduce_fact
from morning.items.commitment_outcomes import CommitmentOutcomes
from morning.items.merging import OpenItem
from morning.items.overrides import get_completion_quote


def reduce_item(item: OpenItem) -> OpenItem:
    """Return `item` with its facts reduced, and without the quote that settled it."""
    fact = reduce_fact(item.fact)
    rejected_quote = "" if item.looks_done else get_completion_quote(fact)
    return replace(
        item,
        fact=fact,
        override=item.override and structs.replace(item.override, reason=rejected_quote),
        completion_evidence=item.completion_evidence and reduce_fact(item.completion_evidence),
    )


def reduce_context(context: BriefingContext) -> BriefingContext:
    """Return a new context, so that a field that is not named here stays empty."""
    outcomes = context.commitments
    return BriefingContext(
        context.config,
        context.now,
        context.mode,
        context.source_names,
        context.shown_dates,
        work_events=list(map(reduce_fact, context.work_events)),
        period_label=context.period_label,
        open_items=list(map(reduce_item, context.open_items)),
        overrides=context.overrides,
        commitments=CommitmentOutcomes(
            **{name: list(map(reduce_fact, facts)) for name, facts in vars(outcomes).items()}
        ),
        snapshots=list(map(reduce_fact, context.snapshots)),
    )
