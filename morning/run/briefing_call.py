"""Makes the briefing call, or reuses the reply that an earlier run of the same day paid for."""

import time

import msgspec

from morning.briefing.context import BriefingContext
from morning.briefing.prompt_facts import select_prompt_facts
from morning.briefing.synthesis import BriefingReply, Synthesis, synthesize_briefing, validate_reply
from morning.briefing.tables import StoredReply, get_stored_reply, replace_stored_reply
from morning.core.text import compute_key
from morning.privacy.exclusion import compute_exclusion_key
from morning.privacy.sanitization import sanitize_record
from morning.run.collection import SourceCollector
from morning.state.connection import Database, encode_json


async def request_synthesis(context: BriefingContext, collector: SourceCollector) -> Synthesis:
    """Call the model if `collector.use_model`, and replace the stored reply with the result."""
    is_suspended = not collector.suspended_purposes.isdisjoint(("daily", "weekly"))
    if is_suspended or not collector.use_model or not (selection := select_prompt_facts(context)).facts_by_id:
        return Synthesis()
    collector.report_progress("model", "")
    started_at = time.monotonic()
    synthesis = await synthesize_briefing(context, selection)
    stored = None
    if synthesis.reply:
        reply_json = encode_json(sanitize_record(synthesis.reply))
        stored = StoredReply(_compute_request_key(context), context.now.timestamp(), reply_json)
    replace_stored_reply(collector.database, stored)
    collector.report_progress("model", f"{'answered' if stored else 'failed'} in {time.monotonic() - started_at:.1f} s")
    return synthesis


def load_synthesis(context: BriefingContext, database: Database) -> Synthesis | None:
    """Return the stored reply, validated against the current facts, or None if there is none for `context`."""
    if not (stored := get_stored_reply(database, _compute_request_key(context))):
        return None
    try:
        reply = msgspec.json.decode(stored.reply, type=BriefingReply)
    except msgspec.DecodeError:  # Stored by a version with another reply schema.
        return None
    synthesis = validate_reply(reply, selection := select_prompt_facts(context), None)
    # A summary replaces the list of a project's events, so an outdated one would hide the newer events.
    for event in context.work_events:
        if event.occurred_at > stored.requested_at:
            synthesis.summaries.pop(event.project.id, None)
            synthesis.summaries.pop(selection.get_workstream_key(event), None)
    return synthesis


def _compute_request_key(context: BriefingContext) -> str:
    """Return a hash of the inputs whose change invalidates a whole reply, and not just some of its statements."""
    inputs = (
        context.today,
        bool(context.mode.review_start),
        context.source_names,
        compute_exclusion_key(context.config),
    )
    return compute_key(encode_json(inputs))
