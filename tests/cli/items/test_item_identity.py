"""Items with equal text are one loop only within one project or heading, and each keeps its id."""

import json

import pytest
from support.parsing import get_section


@pytest.mark.in_process
def test_same_text_under_two_headings_is_two_named_loops(user):
    user.write_terrain("# Plans\n## Waiting On\n### Acme\n- Signed contract\n### Globex\n- Signed contract\n")
    waiting_section = get_section(user.run_without_model(), "Waiting On")
    assert "Signed contract (Acme)" in waiting_section
    assert "Signed contract (Globex)" in waiting_section
    acme_id, globex_id = (row["id"] for row in json.loads(user.run_cli("loops", "--json").stdout))
    user.run_cli("done", acme_id)
    user.write_terrain("## Today\n### Globex\n- Signed contract\n## Next\n### Acme\n- Signed contract\n")
    assert user.get_loop_ids() == {"Signed contract": globex_id}


@pytest.mark.in_process
def test_loops_are_separated_by_names_and_not_by_statuses(user):
    user.write_terrain(
        "# My plans\n## Waiting on Acme\n- Invoice\n## Waiting on Globex\n- Invoice\n"
        "## Next\n- Release A\n  - [ ] Write tests\n- Release B\n  - [ ] Write tests\n- Pay rent\n"
        "## Today (Jan 5)\n- Pay rent\n## This Week's Priorities\n- Pay rent\n## Now (at most 3)\n- Pay rent\n"
    )
    user.write_file(
        user.archive / "Decision-Log.md", "## Acme\n### Pricing\nStatus: open\n## Globex\n### Pricing\nStatus: open\n"
    )
    for day, project in (("2027-01-02", "api"), ("2027-01-03", "site"), ("2027-01-04", "site")):
        user.write_report(day, f"## Report {project}{day[-1]}\nProject: {project}\n### Open Items\n- Update docs\n")
        user.write_session(["remind me to run lint"], cwd=f"/Users/sam/code/{project}")
    texts = [row["text"] for row in json.loads(user.run_cli("loops", "--json").stdout)]
    duplicated_texts = ["Invoice", "Write tests", "Pricing", "Update docs", "Run lint"]
    assert sorted(texts) == sorted([*duplicated_texts * 2, "Pay rent", "Release A", "Release B"])
