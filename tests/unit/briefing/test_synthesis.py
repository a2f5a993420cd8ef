"""Which parts of the model's reply reach the briefing."""

import pytest
from support.builders import build_fact, build_meeting

from morning.briefing.prompt_facts import PromptSelection, build_prompt_fact
from morning.briefing.synthesis import BriefingReply, NewsPick, validate_reply
from morning.core.facts import Commit, Signal, Story, Task
from morning.core.project import Project
from morning.model.statements import Statement

FACTS = {
    "task": build_fact(Task, "Write the proposal"),
    "api": build_fact(Commit, "Cap the backoff", project=Project("api")),
    "web": build_fact(Commit, "Align the footer", project=Project("web")),
    "story": build_fact(Story, "A faster query planner", is_untrusted=True),
    "signal": build_fact(Signal, "The draft is idle", suggestion="Publish it"),
    "meeting": build_meeting("Review", "14:00", "15:00"),
}


def validate_fields(**fields):
    prompt_facts = {name: build_prompt_fact(fact, "") for name, fact in FACTS.items()}
    return validate_reply(BriefingReply(**{"focus": []} | fields), PromptSelection(FACTS, prompt_facts), None)


@pytest.mark.parametrize(
    ("text", "evidence", "is_text_kept", "expected_names"),
    [
        ("Write the proposal.", ["task"], True, ["task"]),
        ("Write the proposal.", ["meeting", "task"], True, ["task", "meeting"]),
        ("Write 4 proposals.", ["task"], False, ["task"]),
        ("Write the proposal" + " well" * 58, ["task"], False, ["task"]),
        ("Write the proposal.", ["invented"], False, []),
        ("Attend the review.", ["meeting"], False, []),
        ("Read about the query planner.", ["story"], False, []),
    ],
)
def test_focus_statement_needs_support_and_a_subject(text, evidence, is_text_kept, expected_names):
    (action,) = validate_fields(focus=[Statement(text, evidence)]).focus
    assert (action.text, action.facts) == (text if is_text_kept else "", [FACTS[name] for name in expected_names])


@pytest.mark.parametrize(
    ("evidence", "expected"), [(["api"], {"api": "Capped the backoff."}), (["api", "web"], {}), (["api", "story"], {})]
)
def test_activity_summary_cites_one_project_and_no_third_party_text(evidence, expected):
    assert validate_fields(activity=[Statement("Capped the backoff.", evidence)]).summaries == expected


@pytest.mark.parametrize(
    ("bold_move", "expected_texts"),
    [(None, []), (Statement("Be bold.", ["signal"]), ["Be bold."]), (Statement("Be bold.", ["task"]), None)],
)
def test_bold_move_without_a_signal_falls_back_to_rules(bold_move, expected_texts):
    moves = validate_fields(bold_move=bold_move).bold_moves
    assert (moves and [move.text for move in moves]) == expected_texts


@pytest.mark.parametrize(
    ("story_id", "what", "expected"),
    [
        ("story", "The planner is faster. More filler.", [(FACTS["story"], "The planner is faster. Try it.")]),
        ("story", "The planner is 40 times faster.", [(FACTS["story"], "")]),
        ("task", "The planner is faster.", None),
    ],
)
def test_news_pick_keeps_only_a_supported_first_sentence(story_id, what, expected):
    assert validate_fields(news=[NewsPick(story_id, "", what, "Try it.")]).news_picks == expected
