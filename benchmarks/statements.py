"""Score the citation check on a JSON file of labelled statements.

The file has `facts`, which maps each id to a fact as `morning prompt` prints it, and `statements`, each with `text`,
`evidence` (fact ids) and `is_true`. An optional `today` is an ISO date.
"""

import argparse
import json
from datetime import date
from pathlib import Path

from morning.briefing.prompt_facts import PromptSelection
from morning.briefing.synthesis import BriefingReply, validate_reply
from morning.core import facts
from morning.core.project import Project
from morning.model.statements import Statement, validate_statement


def build_selection(prompt_facts, today):
    selection = PromptSelection(prompt_facts=prompt_facts, today=today)
    for fact_id, prompt_fact in prompt_facts.items():
        # `validate_reply` reads the kind from `prompt_facts`, so one fact type can represent all of the user's own.
        project = Project(prompt_fact.get("project", ""))
        selection.facts_by_id[fact_id] = facts.Task(
            key=fact_id, text=prompt_fact["text"], project=project, is_untrusted=False
        )
    return selection


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    sample = json.loads(parser.parse_args().path.read_bytes())
    today = date.fromisoformat(sample["today"]) if "today" in sample else None
    selection = build_selection(sample["facts"], today)
    validators = {
        "validate_statement": lambda statement: validate_statement(statement, sample["facts"], today),
        "focus": lambda statement: validate_reply(BriefingReply(focus=[statement]), selection, None).focus[0].text,
        "activity": lambda statement: (
            validate_reply(BriefingReply(focus=[], activity=[statement]), selection, None).summaries_by_project
        ),
    }
    rows = sample["statements"]
    true_count = sum(row["is_true"] for row in rows)
    for name, validate in validators.items():
        errors = [row for row in rows if bool(validate(Statement(row["text"], row["evidence"]))) != row["is_true"]]
        dropped_count = sum(row["is_true"] for row in errors)
        print(
            f"{name}: kept {len(errors) - dropped_count} of {len(rows) - true_count} false, "
            f"dropped {dropped_count} of {true_count} true"
        )
        for row in errors:
            print(f"  {'dropped' if row['is_true'] else 'kept'}: {row['text']}")


if __name__ == "__main__":
    main()
