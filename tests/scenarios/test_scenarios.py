"""Each scenario, with scripted analysis replies, meets the part of its ground truth that code can check."""

import re
import shutil
from functools import partial

import pytest
from support.github_api import SCHEMA_PATH
from support.parsing import get_focus_steps, get_section
from support.scenarios.driver import SCENARIOS, ScenarioDriver

MAX_WORDS = 500


def contains_work(text, work):
    return bool(re.search(work.pattern, text, re.IGNORECASE))


def build_reply(driver, data):
    """Reply to an analysis request as a model that reads it correctly would. Code alone ranks the briefing."""
    if "loops" not in data:
        return {}
    analyses = []
    for session in data["sessions"]:
        dialogue, open_items, closed_items = " ".join(session["dialogue"]), [], []
        for work in driver.scenario.work.values():
            if work.quote and work.quote in dialogue:
                category = "commitment" if work.due_day else work.category
                open_items.append({"text": work.text, "category": category, "quote": work.quote})
            if work.closing_quote and work.closing_quote in f"{dialogue} {data.get('commits')}":
                loops = [loop for loop in data["loops"] if contains_work(loop["text"], work)]
                closed_items += [{"id": loop["id"], "quote": work.closing_quote} for loop in loops]
        summary = driver.sessions_by_short_id[session["id"]].title
        analyses.append(
            {"id": session["id"], "summary": summary, "open_items": open_items, "closed_items": closed_items}
        )
    return {"sessions": analyses}


@pytest.mark.parametrize("name", SCENARIOS)
def test_briefings_match_ground_truth(name, user, model):
    scenario = SCENARIOS[name]
    if scenario.uses_github and not (shutil.which("gh") and SCHEMA_PATH.exists()):
        pytest.skip("needs gh, and GitHub's schema, which `make test` installs when npm is present")
    driver = ScenarioDriver(scenario, user)
    model.script = partial(build_reply, driver)
    shown_texts, faults = set(), []
    for day, machine_index, briefing in driver.generate_briefings(use_model=True):
        print(briefing)
        assert len(briefing.split()) < MAX_WORDS
        if machine_index:  # Without the model, a commit does not close a session's loop.
            continue
        # The activity section can mention a commitment without showing it as open.
        open_text = briefing.replace(get_section(briefing, "Yesterday's Activity"), "")
        for work in scenario.work.values():
            if contains_work(open_text, work):
                shown_texts.add(work.text)
            if work.is_due(day) and work.text not in shown_texts:
                faults.append(f"January {day}: commitment not shown: {work.text}")
            if work.is_finished(day) and contains_work(" ".join(get_focus_steps(briefing)), work):
                faults.append(f"January {day}: finished work in focus: {work.text}")
    assert faults == []
