"""Table tests of the guards that need no model: support by prompts and commits, and rules."""

import pytest
from support.memory import (
    FEEDBACK_FRONT_MATTER,
    FIRST_SESSION,
    NEW_LINE,
    OLD_LINE,
    SECOND_SESSION,
    TIMESTAMP,
    build_memory,
)

from morning.core.source_records import MemoryEdit
from morning.memory.guards import Proposal, check_file_edits, check_resemblance, is_rewording
from morning.memory.lines import compute_hash
from morning.memory.proposals import build_edits
from morning.memory.support import extract_statements

UNSUPPORTED = "your prompts and commits do not state it"
CONTRADICTED = "you said otherwise later"
RULE = "it concerns a rule or preference"


def get_guard_failure(memory, old_line, new_line, subjects=()):
    """Return the guard failure of an `auto` edit to the first file of `memory` that cites both sessions."""
    path = str(next(iter(memory.files)))
    proposal = Proposal(path, old_line, new_line, auto=True, reason="", sessions=[FIRST_SESSION, SECOND_SESSION])
    statements = [each for text in subjects for each in extract_statements(text, TIMESTAMP, "commit 1", is_commit=True)]
    [edit] = build_edits([proposal], [memory], lambda _: statements)
    return edit.guard_failure


@pytest.mark.parametrize(
    "old_line, new_line, prompt",
    [
        (OLD_LINE, NEW_LINE, "we use pytest now"),
        (OLD_LINE, NEW_LINE, "We switched from unittest to pytest. Can you fix the imports?"),
        (OLD_LINE, NEW_LINE, "we don't use unittest anymore, we use pytest"),
        (OLD_LINE, NEW_LINE, "TESTS RUN WITH PYTEST, NOT UNITTEST\r\nfix the typo"),
        (OLD_LINE, NEW_LINE, "we replaced unittest with pytest"),
        ("", "- Deploys happen on Fridays", "FYI deploys are on Fridays"),
        ("- Billing migration: in progress", "- Billing migration: done 2026-11-09", "the billing migration is done"),
        ("- The exporter is not deployed yet", "- The exporter is deployed", "the exporter is deployed"),
        ("- [DB](db.md) — Postgres 16, nightly dumps", "- [DB](db.md) — Postgres 17, nightly dumps", "on Postgres 17"),
        ("- Auth PR is blocked on review", "- Auth PR is merged", "I merged the auth PR yesterday"),
    ],
)
def test_stated_status_update_passes_guards(tmp_path, old_line, new_line, prompt):
    memory = build_memory(tmp_path, {"MEMORY.md": f"# Memory\n{old_line}\n"}, [prompt])
    assert get_guard_failure(memory, old_line, new_line) == ""
    unstated_memory = build_memory(tmp_path, {"MEMORY.md": f"# Memory\n{old_line}\n"})
    assert get_guard_failure(unstated_memory, old_line, new_line) == UNSUPPORTED


@pytest.mark.parametrize(
    "prompt",
    [
        "fix the typo",
        "we use pytest?",
        "do the tests run with pytest",
        "quick one, are the tests on pytest",
        "we don’t use pytest",
        "we dont use nose, pytest or tox",
        "tests laufen nicht mit pytest",
        "the tests run with nose instead of pytest",
        "we moved the tests from pytest to nose",
        "we replaced pytest with nose in the tests",
        "we dropped pytest from the tests",
        "the tests used to run with pytest",
        "maybe we use pytest",
        "I think the tests run with pytest",
        "if the tests run with pytest, add a fixture",
        "suppose we use pytest",
        "the tests will run with pytest",
        "let's use pytest",
        "migrate the tests to pytest",
        "the README says the tests run with pytest",
        'translate this: "tests run with pytest"',
        "> tests run with pytest",
        "```\ntests run with pytest\n```",
        "we use pytest. Scratch that",
        "the billing service uses pytest",
        "tests always run with pytest",
    ],
)
def test_prompt_that_does_not_assert_edit_is_no_support(tmp_path, prompt):
    memory = build_memory(tmp_path, {"MEMORY.md": OLD_LINE}, [prompt])
    assert get_guard_failure(memory, OLD_LINE, NEW_LINE) == UNSUPPORTED


@pytest.mark.parametrize(
    "old_line, new_line, prompts, expected_failure",
    [
        (OLD_LINE, NEW_LINE, ["we use pytest now", "we no longer use pytest"], CONTRADICTED),
        (OLD_LINE, NEW_LINE, ["we use pytest now", "we are back on unittest"], CONTRADICTED),
        (OLD_LINE, NEW_LINE, ["we don't use pytest", "we use pytest now"], ""),
        (OLD_LINE, f"{NEW_LINE} and tox", ["we use pytest now"], UNSUPPORTED),
        (OLD_LINE, "- Tests are not on unittest", ["tests are not on unittest"], UNSUPPORTED),
        (OLD_LINE, "", ["we dropped unittest"], "it would leave the line blank"),
        (f"{OLD_LINE}; coverage is 80%", NEW_LINE, ["we use pytest now"], "it removes text"),
        (f"{OLD_LINE} inside the legacy ARM image", NEW_LINE, ["we use pytest now"], "it removes text"),
        ("- Postgres 16", NEW_LINE, ["tests run with pytest"], "it removes text"),
        ("- Production port is 80", "- Production port is 81", ["staging is on port 81"], UNSUPPORTED),
        ("", "- Deploys are on Fridays", ["deploys are on Mondays and demos are on Fridays"], UNSUPPORTED),
        ("", "- Deploys are on Fridays", ["the Friday deploy caused an outage"], UNSUPPORTED),
        ("- Never push to main", "- Force-pushing is fine", ["fix the typo"], RULE),
        ("- Never push to main", "- Never push to trunk", ["we use trunk now"], RULE),
        ("- No deploys on Fridays", "- Deploys on Fridays", ["deploys are on Fridays"], RULE),
        ("- Use tabs", "- Use spaces", ["we use spaces now"], RULE),
        ("", "- Sam prefers short answers", ["Sam prefers short answers"], RULE),
    ],
)
def test_guard_failure_names_why_edit_waits(tmp_path, old_line, new_line, prompts, expected_failure):
    memory = build_memory(tmp_path, {"MEMORY.md": f"# Memory\n{old_line}\n"}, prompts)
    assert get_guard_failure(memory, old_line, new_line) == expected_failure


@pytest.mark.parametrize(
    "texts_by_name, expected_failure",
    [
        ({"tests.md": FEEDBACK_FRONT_MATTER + OLD_LINE}, RULE),
        ({"tests.md": f"\ufeff---\ntype: 'User'\n---\n{OLD_LINE}"}, RULE),
        ({"feedback_tests.md": OLD_LINE}, RULE),
        ({"user-service.md": f"---\ntype: project\n---\n{OLD_LINE}"}, ""),
        ({"MEMORY.md": f"## Preferences\n### Python\n{OLD_LINE}"}, RULE),
        ({"MEMORY.md": f"## Preferences\n## Stack\n{OLD_LINE}"}, ""),
        ({"MEMORY.md": f"{OLD_LINE}, see [more](tests.md)", "tests.md": FEEDBACK_FRONT_MATTER}, RULE),
    ],
)
def test_stated_edit_to_preference_waits(tmp_path, texts_by_name, expected_failure):
    memory = build_memory(tmp_path, texts_by_name, ["we use pytest now"])
    old_line = next(iter(texts_by_name.values())).splitlines()[-1]
    assert get_guard_failure(memory, old_line, old_line.replace("unittest", "pytest")) == expected_failure


@pytest.mark.parametrize(
    "subject, expected_failure",
    [
        ("Switch the tests to pytest", ""),
        ("chore(ci): replace unittest with pytest", ""),
        ("WIP: switch the tests to pytest", UNSUPPORTED),
        ('Revert "Switch the tests to pytest"', UNSUPPORTED),
        ("Remove pytest from the tests", UNSUPPORTED),
        ("Mention pytest in the docs", UNSUPPORTED),
    ],
)
def test_commit_subject_supports_only_finished_change(tmp_path, subject, expected_failure):
    memory = build_memory(tmp_path, {"MEMORY.md": OLD_LINE})
    assert get_guard_failure(memory, OLD_LINE, NEW_LINE, [subject]) == expected_failure


@pytest.mark.parametrize(
    ("name", "line_count", "changes", "expected_failure"),
    [
        ("MEMORY.md", 2, [("", "a"), ("", "b")], ""),
        ("MEMORY.md", 1, [("", "a"), ("", "b")], "the file would go from 1 to 3 lines, outside 50% to 200%"),
        ("MEMORY.md", 2, [("0", "a"), ("0", "b")], "two edits change the same line"),
        ("MEMORY.md", 200, [("", "a")], "the index would be longer than Claude Code loads"),
        ("MEMORY.md", 201, [("0", "a")], ""),
        ("topic.md", 200, [("", "a")], ""),
    ],
)
def test_edits_of_one_file_are_checked_together(name, line_count, changes, expected_failure):
    data = "".join(f"{index}\n" for index in range(line_count)).encode()
    fields = {"key": "", "path": name, "project_directory": "", "reason": "", "evidence": []}
    edits = [MemoryEdit(old_line=old, new_line=new, hash_before=compute_hash(data), **fields) for old, new in changes]
    assert check_file_edits(edits, name, data) == expected_failure
    assert check_file_edits(edits, name, data + b"mine") == "the file changed after it was read"


@pytest.mark.parametrize(
    "path, new_line, expected_outcome",
    [
        ("/api/MEMORY.md", "- Deploys are on Fridays", "dropped"),
        ("/api/deploys.md", "We deploy every Friday.", "dropped"),
        ("/api/MEMORY.md", "- Friday is the deploy day", "dropped"),
        ("/api/MEMORY.md", "- Releases go out each Friday", "waits"),
        ("/api/MEMORY.md", "- Deploys are not on Fridays", "waits"),
        ("/api/MEMORY.md", NEW_LINE, "unaffected"),
        ("/web/MEMORY.md", "- Deploys happen on Fridays", "unaffected"),
    ],
)
def test_refusal_covers_rewordings_in_same_directory(path, new_line, expected_outcome):
    fields = {"key": "", "project_directory": "", "old_line": "", "reason": "", "evidence": [], "hash_before": ""}
    refused = MemoryEdit(path="/api/MEMORY.md", new_line="- Deploys happen on Fridays", **fields)
    edit = MemoryEdit(path=path, new_line=new_line, **fields)
    outcome = "waits" if check_resemblance(edit, refused) else "unaffected"
    assert ("dropped" if is_rewording(edit, refused) else outcome) == expected_outcome
