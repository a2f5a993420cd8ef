"""Makes the briefing's one model call, and validates the reply."""

from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta, Struct

from morning.briefing.context import BriefingContext
from morning.briefing.focus import Action
from morning.briefing.prompt_facts import PromptSelection, format_interests
from morning.core.facts import CalendarFact, Signal, Story, UserProfile
from morning.core.source_records import ModelCallRecord
from morning.core.text import split_sentences, terminate_sentence
from morning.model.budget import encode_prompt_data
from morning.model.call import ModelRequest, build_reply_schema, request_reply
from morning.model.statements import Statement, get_evidence_text, validate_statement, validate_text
from morning.privacy.sanitization import sanitize_prose

# A longer statement is dropped whole, because truncating a sentence could reverse its meaning.
_MAX_STATEMENT_WORDS = 60
_MAX_NEWS_SENTENCE_WORDS = 35
_MAX_REPLY_ENTRIES = 50


class NewsPick(Struct, frozen=True):
    id: str
    why: Annotated[str, Meta(description="Why this reader needs it. Not printed")]
    what: Annotated[str, Meta(description="One sentence: what happened")]
    so_what: Annotated[str, Meta(description="One sentence: what it means for this reader")]


class BriefingReply(Struct, frozen=True):
    focus: list[Statement]
    activity: list[Statement] = []
    bold_move: Statement | None = None
    news: list[NewsPick] = []


@dataclass
class Synthesis:
    """The validated part of the reply. Rules supply whatever is empty or None."""

    model_call: ModelCallRecord | None = None
    focus: list[Action] = field(default_factory=list)
    summaries: dict[str, str] = field(default_factory=dict)  # By the key of a workstream, or by a `ProjectId`.
    bold_moves: list[Action] | None = None  # Empty if the model chose to make none.
    news_picks: list[tuple[Story, str]] | None = None  # Each story with its comment.
    reply: BriefingReply | None = None  # Before validation. None if the call failed or was not made.


def build_model_request(context: BriefingContext, selection: PromptSelection) -> ModelRequest:
    data = {
        "today": f"{context.today:%A %Y-%m-%d}",
        "period": context.period_label or "Since the last briefing.",
        "facts": [fact for fact in selection.prompt_facts.values() if fact["kind"] != "story"],
        "news": [fact for fact in selection.prompt_facts.values() if fact["kind"] == "story"],
        "interests": format_interests(context),
        "facts_left_out": selection.omitted_count,
    }
    claude_config, purpose = context.config.claude, "weekly" if context.mode.review_start else "daily"
    schema = build_reply_schema(BriefingReply)
    return ModelRequest(claude_config, claude_config.model, purpose, encode_prompt_data(data), schema)


async def synthesize_briefing(context: BriefingContext, selection: PromptSelection) -> Synthesis:
    request = build_model_request(context, selection)
    reply, record = await request_reply(request, BriefingReply)
    return validate_reply(reply, selection, record) if reply else Synthesis(record)


def validate_reply(reply: BriefingReply, selection: PromptSelection, record: ModelCallRecord | None) -> Synthesis:
    synthesis = Synthesis(record, news_picks=_validate_news_picks(reply.news, selection), reply=reply)
    synthesis.focus = [_validate_action(statement, selection) for statement in reply.focus[:_MAX_REPLY_ENTRIES]]
    if reply.bold_move:
        moves = _validate_statements([reply.bold_move], selection)
        synthesis.bold_moves = [move for move in moves if any(isinstance(fact, Signal) for fact in move.facts)] or None
    else:
        synthesis.bold_moves = []
    for summary in _validate_statements(reply.activity, selection):
        projects = {fact.project.id for fact in summary.facts if fact.project.id}
        if len(projects) <= 1 and not any(fact.is_untrusted for fact in summary.facts):
            keys = {selection.get_workstream_key(fact) for fact in summary.facts}
            workstream_key = keys.pop() if len(keys) == 1 else None
            synthesis.summaries.setdefault(workstream_key or next(iter(projects), ""), summary.text)
    return synthesis


def _validate_action(statement: Statement, selection: PromptSelection) -> Action:
    """Return the action in `statement`. It has no text if that is unsupported, and no facts if they are no subject."""
    cited = [selection.facts_by_id[fact_id] for fact_id in statement.evidence if fact_id in selection.facts_by_id]
    action = next(iter(_validate_statements([statement], selection)), Action("", cited))
    # A meeting can be only the reason for an action.
    action.facts.sort(key=lambda fact: isinstance(fact, CalendarFact))
    is_background = action.facts and isinstance(action.facts[0], Story | UserProfile | Signal | CalendarFact)
    return Action("", []) if is_background else action


def _validate_statements(statements: list[Statement], selection: PromptSelection) -> list[Action]:
    return [
        Action(valid.text, [selection.facts_by_id[fact_id] for fact_id in valid.evidence])
        for statement in statements[:_MAX_REPLY_ENTRIES]
        if len(statement.text.split()) <= _MAX_STATEMENT_WORDS
        if (valid := validate_statement(statement, selection.prompt_facts, selection.today))
    ]


def _validate_news_picks(picks: list[NewsPick], selection: PromptSelection) -> list[tuple[Story, str]] | None:
    """Return the picked stories, with no comment where it is unsupported. Return None if every id is unknown."""
    evidence = {fact_id: get_evidence_text(fact) for fact_id, fact in selection.prompt_facts.items()}
    user_evidence = " ".join(
        evidence[fact_id] for fact_id, fact in selection.facts_by_id.items() if not fact.is_untrusted
    )
    validated: dict[str, tuple[Story, str]] = {}
    for pick in picks[:_MAX_REPLY_ENTRIES]:
        if isinstance(story := selection.facts_by_id.get(pick.id), Story):
            what = _validate_first_sentence(pick.what, evidence[pick.id])
            so_what = _validate_first_sentence(pick.so_what, f"{evidence[pick.id]} {user_evidence}")
            validated.setdefault(pick.id, (story, f"{terminate_sentence(what)} {so_what}" if what and so_what else ""))
    return list(validated.values()) if validated or not picks else None


def _validate_first_sentence(text: str, evidence: str) -> str:
    sentence = validate_text(split_sentences(sanitize_prose(text))[0], evidence)
    return sentence if len(sentence.split()) <= _MAX_NEWS_SENTENCE_WORDS else ""
