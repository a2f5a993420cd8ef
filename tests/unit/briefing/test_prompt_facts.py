import pytest
from support.builders import build_context, build_fact, build_item

from morning.briefing.prompt_facts import MAX_PROMPT_BYTES, build_prompt_fact, select_prompt_facts
from morning.briefing.synthesis import build_model_request
from morning.core import facts
from morning.core.project import Project


@pytest.mark.parametrize(
    ("fact_type", "fields", "expected_fields"),
    [
        (facts.Commit, {"project": Project("api")}, {"project": "api"}),
        (facts.Task, {"heading": "Now", "parent_titles": ("Acme",)}, {"under": "Now, Acme"}),
        (facts.SessionActivity, {"prompt_count": 2}, {"size": "2 prompts"}),
        (
            facts.SessionActivity,
            {"summary": "All", "ending": "error", "prompt_count": 1},
            {"summary": "All", "ended": "error", "size": "1 prompt"},
        ),
        (facts.SessionItem, {"category": "waiting", "rule": "model"}, {"category": "waiting"}),
        (facts.UnpushedBranch, {"branch": "fix", "commit_count": 2}, {"under": "fix", "size": "2 unpushed commits"}),
        (facts.ReportEntry, {"is_decision": True}, {"under": "Decided"}),
        (facts.Story, {"site": "a.test", "is_untrusted": True}, {"under": "a.test", "written_by": "third party"}),
    ],
)
def test_prompt_fact_has_id_first_and_no_empty_field(fact_type, fields, expected_fields):
    fact = build_fact(fact_type, **fields)
    prompt_fact = build_prompt_fact(fact, "")
    assert prompt_fact == {"id": fact.id, "kind": fact.kind, "text": fact.text} | expected_fields
    assert next(iter(prompt_fact)) == "id"


@pytest.mark.parametrize(("category", "is_sent"), [("next_action", True), ("deferred", False)])
def test_deferred_item_is_not_sent(category, is_sent):
    fact = build_fact(facts.SessionItem, category=category, rule="model")
    assert (fact.id in select_prompt_facts(build_context(open_items=[build_item(fact)])).facts_by_id) == is_sent


def test_large_group_displaces_neither_another_group_nor_another_project():
    def build_commit(text, name):
        return build_fact(facts.Commit, text, project=Project(name, f"/code/{name}"))

    tasks = [build_fact(facts.Task, f"Task {index} " + "word " * 50) for index in range(100)]
    commits = [*(build_commit(f"Commit {index}", "api") for index in range(500)), build_commit("Footer", "web")]
    story = build_fact(facts.Story, "A story")
    context = build_context(open_items=list(map(build_item, tasks)), work_events=commits, stories=[story])
    selection = select_prompt_facts(context)
    assert {tasks[0].id, commits[0].id, commits[-1].id, story.id} <= selection.facts_by_id.keys()
    assert selection.omitted_count == 602 - len(selection.facts_by_id) > 0
    assert len(build_model_request(context, selection).data.encode()) <= MAX_PROMPT_BYTES
