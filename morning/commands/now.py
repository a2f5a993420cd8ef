"""Collects the present state of the user's work for `now`, and one workstream's card."""

from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from morning.briefing.context import BriefingContext
from morning.core.config import Config
from morning.core.errors import Problem, ProblemCode
from morning.core.facts import BranchSession, Fact
from morning.core.locations import SessionLocation
from morning.core.source_records import SourceResult
from morning.core.time import format_age
from morning.items.tables import mark_items_shown
from morning.run.refresh import build_stored_context, open_database_for_refresh, refresh_forges, refresh_work_sources
from morning.sources.forges.registry import get_forge
from morning.state.connection import Database, begin_transaction
from morning.state.source_states import get_fetch_time
from morning.workstreams.assembly import Workstream
lazy from morning.commands.item_states import find_fact
lazy from morning.sessions.agents.registry import get_agent
lazy from morning.sessions.digests import get_cached_digests
lazy from morning.workstreams.card import Card, build_card


def build_present_context(
    config: Config, now: datetime, typed_id: str | None = None
) -> tuple[BriefingContext, Fact | None]:
    """Return the context as it is now, and the fact that `typed_id` names. A forge that fails is only its age."""
    with open_database_for_refresh(config) as database:
        results = refresh_work_sources(config, now, database, needs_events=bool(typed_id), needs_status=True)
        age_notices = _list_age_notices(database, now, refresh_forges(config, now, database))
        context = build_stored_context(config, now, database, results | {"calendar": SourceResult()})
        with begin_transaction(database):
            mark_items_shown(database, (item.fact for item in context.open_items))
        fact = find_fact(config, now, database, typed_id) if typed_id else None
    context.problems += age_notices
    _add_live_states(context)
    return context, fact


def _list_age_notices(database: Database, now: datetime, results: Mapping[str, SourceResult]) -> list[Problem]:
    notices = []
    for name in (name for name, result in results.items() if not result.is_complete):
        fetched_at, product_name = get_fetch_time(database, name), get_forge(name).product_name
        age = f"its data is {format_age(now.timestamp() - fetched_at)} old" if fetched_at else "it may be incomplete"
        notices.append(Problem(ProblemCode.NOTICE, f"{product_name} could not be read, so {age}."))
    return notices


def _add_live_states(context: BriefingContext) -> None:
    """Ask each agent that has a recent session which of them are working or blocked."""
    locations = (session.location for session in context.get_snapshots(BranchSession))
    agent_names = {location.tool for location in locations if isinstance(location, SessionLocation)}
    if states := {**get_agent(name).read_live_states(context.config) for name in agent_names}:
        context.snapshots = [
            replace(fact, live_state=states[fact.session_id])
            if isinstance(fact, BranchSession) and fact.session_id in states and not fact.has_moved_on
            else fact
            for fact in context.snapshots
        ]
        context.compute_workstreams()


def build_full_card(workstream: Workstream) -> Card:
    """Return the card with the goal and the last exchange of its latest session. The latter is in the history."""
    card = build_card(workstream)
    if not (session := workstream.evidence.session):
        return card
    card.goal, card.last_prompt = session.goal, session.last_prompt
    for digest in get_cached_digests([session.scope]).values():
        turns = [
            turn for turn in digest.turns if turn.ended_at >= session.prompted_at and turn.branch == session.branch
        ]
        card.last_prompt = next(
            (prompt.text for turn in turns[::-1] for prompt in turn.prompts[::-1]), card.last_prompt
        )
        card.last_answer = turns[-1].answer if turns else ""
    return card
