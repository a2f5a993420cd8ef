"""How a plan is parsed, which plan a workstream has, and how its entry words it."""

import json
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.builders import build_fact, build_item, parse_timestamp
from support.strategies import MARKUP_FRAGMENTS, build_text_strategy
from support.transcripts import build_answer, build_interruption, build_todos, build_tool_call, parse_records

from morning.briefing.sections.workstreams import build_workstream_line
from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.facts import Branch, BranchSession, Plan, SessionItem
from morning.core.locations import SessionLocation
from morning.core.project import Project
from morning.core.source_records import SourceResult
from morning.sessions.plans import collect_session_plans
from morning.workstreams.assembly import build_workstreams
from morning.workstreams.plans import Progress, is_plan_file, parse_plan

TASKS, STATE, HANDOFF = "specs/001-refunds/tasks.md", ".planning/STATE.md", ".planning/HANDOFF.json"


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("openspec/changes/add-refunds/tasks.md", True),
        ("openspec/changes/archive/2027-01-02-add-refunds/tasks.md", False),
        ("specs/001-refunds/tasks.md", True),
        ("specs/001-refunds/checklists/tasks.md", False),
        ("specs/two\nlines/tasks.md", False),
        ("vendor/lib/.planning/STATE.md", False),
        ("HANDOFF.md", True),
        ("tasks.md", False),
    ],
)
def test_plan_file_is_recognised_by_its_path(file, expected):
    assert is_plan_file(file) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("## 1. API\n- [x] 1.1 Add the table\n- [ ] 1.2 Add the route\n- [ ] 2.1 Test", ("Add the route", 1, 3)),
        ("- [X] T001 Set up\r\n- [ ] T002 [P] [US1] Add `Refund`\r\n", ("Add Refund", 1, 2)),
        ("* [x] One\n    * [ ] **1.1.1** Nested\n+ [ ] Plus\n1. [ ] Numbered", ("Nested", 1, 4)),
        ("- [ ] Wrap a long\n      line\n  - a note\n\n  Another paragraph", ("Wrap a long line", 0, 1)),
        ("- [~] Partly done\n- [] Empty box\n- [ x ] Padded", ("Partly done", 1, 3)),
        ("- [ ] 3 retries for T001", ("3 retries for T001", 0, 1)),
        ("- [x] One\n- [x] Two", ("", 2, 2)),
        ("- [a](a.md)\n- [P] tasks can run in parallel\n- [Story] is a label", ("", 0, 0)),
    ],
)
def test_checkboxes_give_first_open_task_and_counts(content, expected):
    assert parse_plan(TASKS, content) == Progress(*expected)


@pytest.mark.parametrize(
    ("content", "expected_step", "is_phase_complete"),
    [
        ("Status: In progress\nNext: Execute `03-02-PLAN.md`\nResume file: None", "Execute 03-02-PLAN.md", False),
        ("Status: Phase complete\nNext: Phase 4\nNext: To be decided", "Phase 4", True),
        ("- **Status:** Complete\n- **Next step:** Plan phase 4", "Plan phase 4", True),
        ("Status: In progress (plan 2 complete)\nNext: Plan 3", "Plan 3", False),
        ('---\nnext_action: execute-phase\nnext_phases: ["4.5", "5"]\n---\nNext: Old', "execute-phase 4.5, 5", False),
        ('---\nnext_action: "Verify: phase 2"\n---', "Verify: phase 2", False),
        ("---\nnext_action: >-\n  Verify the\n  totals\nstatus: executing\n---", "Verify the totals", False),
        ('---\nnext_action: null\nnext_phases: ["4"]\n---\nNext: Plan 3', "Plan 3", False),
        ("Stopped at: Completed 03-01-PLAN.md\nNext: None\n- [ ] A concern", "", False),
    ],
)
def test_gsd_state_gives_its_next_step_line(content, expected_step, is_phase_complete):
    assert parse_plan(STATE, content) == Progress(expected_step, is_phase_complete=is_phase_complete)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"next_action": "Add the index", "task": 3, "total_tasks": 7}, ("Add the index", 2, 7)),
        ({"next_action": "Add the index", "task": "3b", "total_tasks": 7}, ("Add the index", 0, 0)),
        ({"next_action": None, "task": 8, "total_tasks": 7}, ("", 0, 0)),
    ],
)
def test_gsd_handoff_gives_its_action_and_valid_counts(fields, expected):
    assert parse_plan(HANDOFF, json.dumps(fields)) == Progress(*expected)


PLAN_FRAGMENTS = (
    "\n- [ ] ",
    "\n- [x] ",
    "\r",
    "T001 ",
    "\nNext: ",
    "\nnext_action: ",
    "\nnext_phases: [",
    '"',
    "{",
    "}",
)


@given(st.sampled_from([TASKS, STATE, HANDOFF]), build_text_strategy(*MARKUP_FRAGMENTS, *PLAN_FRAGMENTS))
def test_any_text_gives_one_line_and_consistent_counts_or_a_clear_error(file, content):
    with suppress(MorningError):
        progress = parse_plan(file, content)
        assert len(progress.text.splitlines()) <= 1
        assert 0 <= progress.done_count <= progress.total_count


@given(
    st.lists(st.tuples(st.sampled_from(["- ", "* ", "    - ", "12. "]), st.sampled_from(" xX"))),
    st.sampled_from(["\n", "\r\n", "\n\n## Phase\n\n", "\n  - a note\n"]),
)
def test_generated_checkboxes_are_all_counted(boxes, separator):
    content = separator.join(f"{marker}[{mark}] T{index} Step {index}" for index, (marker, mark) in enumerate(boxes))
    open_steps = [f"Step {index}" for index, (_, mark) in enumerate(boxes) if mark == " "]
    assert parse_plan(TASKS, content) == Progress("".join(open_steps[:1]), len(boxes) - len(open_steps), len(boxes))


STARTED = build_todos(Add_table="completed", Write_docs="pending", Add_route="in_progress", Old="deleted")
UNTOUCHED = build_todos(Add_table="pending", Add_route="pending")
ANSWER = build_answer("Done.")


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([STARTED, ANSWER], [("Add route", "task 2 of 3")]),
        ([STARTED, ANSWER, "why is that?", ANSWER], [("Add route", "task 2 of 3")]),
        ([STARTED, ANSWER, "fix the typo", build_tool_call("Edit", file_path="/code/api/a.py"), ANSWER], []),
        ([UNTOUCHED, build_interruption()], [("Add table", "task 1 of 2")]),
        ([UNTOUCHED, ANSWER], []),
    ],
)
def test_task_list_counts_while_it_is_in_use(records, expected):
    collect_session_plans(Config(), [parse_records(["add refunds", *records])], result := SourceResult())
    assert [(plan.text, plan.position) for plan in result.facts] == expected


NOW = datetime.fromisoformat("2027-01-05T07:00").astimezone()
STOPPED_AT = parse_timestamp("2027-01-04T15:00")
EARLIER, LONG_AGO = STOPPED_AT - 3600, STOPPED_AT - 3 * 86400
SESSION = SessionLocation("latest", "/code/api")
FEATURE = {"branch": "refunds", "status": "unmerged", "commit_count": 1, "unpushed_count": 1, "worktree": "/code/api"}
MERGED = FEATURE | {"status": "merged", "merged_at": STOPPED_AT + 60}
DEFAULT = {"branch": "main", "status": "shared", "is_default": True}
BOXES = {"file": TASKS, "done_count": 2, "total_count": 7}
TASK_LIST = {"location": SESSION, "done_count": 2, "total_count": 7}


def build_workstream(branch_fields, *plan_fields, has_loop=False):
    common = {"project": Project("api", "/code/api"), "branch": branch_fields["branch"]}
    plan_defaults = common | {"text": "Add the route", "modified_at": STOPPED_AT, "is_untrusted": True}
    facts = [
        build_fact(Branch, last_commit_at=STOPPED_AT, **common | branch_fields),
        build_fact(BranchSession, location=SESSION, prompted_at=EARLIER, ended_at=STOPPED_AT, **common),
        *(build_fact(Plan, **plan_defaults | fields) for fields in plan_fields),
    ]
    loop = build_fact(SessionItem, "Fix the test", category="next_action", rule="model", **common)
    (workstream,) = build_workstreams(facts, [build_item(loop)] if has_loop else [], {}, NOW)
    return workstream


def format_line(workstream):
    return "".join(
        span for span in build_workstream_line(workstream, NOW, names_project=False).spans if type(span) is str
    )


@pytest.mark.parametrize(
    ("branch_fields", "plan_fields", "expected"),
    [
        (FEATURE, BOXES, "Add the route; task 3 of 7."),
        (FEATURE, BOXES | {"modified_at": LONG_AGO}, "Add the route; task 3 of 7."),
        (FEATURE, BOXES | {"text": "", "done_count": 7}, "Push the commits."),
        (FEATURE, BOXES | {"worktree": "/code/api"}, "Add the route; task 3 of 7."),
        (FEATURE, BOXES | {"worktree": "/code/api-on-another-branch"}, "Push the commits."),
        (FEATURE, TASK_LIST, "Add the route; task 3 of 7."),
        (FEATURE, TASK_LIST | {"modified_at": EARLIER}, "Push the commits."),
        (FEATURE, TASK_LIST | {"location": SessionLocation("older", "/code/api")}, "Push the commits."),
        (FEATURE, {"file": STATE}, "Add the route."),
        (FEATURE, {"file": STATE, "is_phase_complete": True}, "Push the commits; next: Add the route."),
        (FEATURE | {"inherited_steps": ("Add the route",)}, {"file": STATE}, "Push the commits."),
        (MERGED, BOXES, "Nothing was left open."),
        (MERGED, {"file": STATE}, "Next: Add the route."),
        (DEFAULT, BOXES, "Nothing was left open."),
        (DEFAULT, {"file": STATE}, "Next: Add the route."),
        (DEFAULT, {"file": STATE, "modified_at": LONG_AGO}, "Nothing was left open."),
        (DEFAULT | {"unpushed_count": 1}, BOXES, "Add the route; task 3 of 7."),
        (DEFAULT | {"unpushed_count": 1}, BOXES | {"modified_at": LONG_AGO}, "Push the commits."),
    ],
)
def test_plan_words_the_step_and_never_changes_the_status(branch_fields, plan_fields, expected):
    workstream = build_workstream(branch_fields, plan_fields)
    assert format_line(workstream).startswith(f": {expected}")
    assert workstream.status == build_workstream(branch_fields).status


def test_plan_follows_a_loop():
    line = format_line(build_workstream(FEATURE, BOXES, has_loop=True))
    assert line.startswith(": Fix the test; task 3 of 7; next: Add the route.")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (BOXES | {"modified_at": EARLIER}, {"file": STATE}),
        ({"file": STATE}, BOXES | {"file": HANDOFF}),
        (TASK_LIST, BOXES),
    ],
)
def test_plan_that_changed_last_wins_and_then_a_file_with_counts(other, expected):
    assert build_workstream(FEATURE, other, expected).evidence.plan.file == expected["file"]
