"""Builds the open item for something that a session left open."""

from datetime import date

from morning.core.facts import SESSION_ITEMS_SOURCE, Decision, OpenItemFact, Priority, SessionOrigin, Task, WaitingItem
from morning.core.record_sanitization import sanitize_record
from morning.core.session_digest import SessionDigest, Turn
from morning.core.text import compute_key, tokenize_text
from morning.core.window import get_local_date
from morning.sources.sessions.session_origin import build_location, build_project, locate_origin


def build_session_item(
    digest: SessionDigest, turn: Turn, text: str, origin: SessionOrigin, recorded_at: float, due_on: date | None = None
) -> OpenItemFact:
    """Return the item `text`, whose evidence is `origin.quote`, in `turn` at the timestamp `recorded_at`."""
    item_types: dict[str, type[Task | Decision | WaitingItem]] = {"decision": Decision, "waiting": WaitingItem}
    fact = item_types.get(origin.category, Task)(
        # With the due date, because "remind me tomorrow to…" can be typed again next week.
        key=compute_key("session item", digest.main_checkout, due_on or "", *tokenize_text(text)),
        text=text,
        is_untrusted=False,
        source=SESSION_ITEMS_SOURCE,
        project=build_project(digest),
        location=build_location(digest),
        scope=digest.path,
        heading=digest.title,
        priority=Priority.LATER if origin.category == "deferred" else Priority.NOW,
        due_on=due_on,
        created_on=get_local_date(recorded_at),
        recorded_at=recorded_at,
        is_commitment=origin.category == "commitment",
        origin=locate_origin(origin, digest, turn, text),
    )
    return sanitize_record(fact)
