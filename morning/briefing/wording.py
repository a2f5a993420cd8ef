"""What a run chose and worded. It is stored, so that the page can be built again from later facts with no model."""

from msgspec import Struct

from morning.briefing.context import BriefingContext
from morning.briefing.focus import Action, select_focus
from morning.briefing.mode import BriefingMode
from morning.core.errors import Problem
from morning.core.facts import Fact, Story


class StoredAction(Struct, frozen=True):
    text: str
    facts: list[Fact]
    rule_step: str = ""  # For a workstream, the step that `text` words.


class Wording(Struct, frozen=True, kw_only=True):
    source_names: list[str]
    mode: BriefingMode
    exclusion_key: str
    written_at: float = 0
    focus: list[StoredAction] = []
    summaries: dict[str, str] = {}
    bold_moves: list[StoredAction] = []
    news_picks: list[tuple[Story, str]] = []
    problems: list[Problem] = []


def store_action(action: Action) -> StoredAction:
    return StoredAction(action.text, action.facts, action.workstream.step.text if action.workstream else "")


def restore_focus(context: BriefingContext, wording: Wording) -> list[Action]:
    """Return the stored focus, in which the best candidate by rule replaces each entry that is finished."""
    steps = {workstream.fact.key: workstream.step.text for workstream in context.workstreams}
    actions = []
    for stored in wording.focus:
        has_step_changed = steps.get(stored.facts[0].key, stored.rule_step) != stored.rule_step
        actions.append(Action("" if has_step_changed else stored.text, stored.facts))
    return select_focus(context, actions)
