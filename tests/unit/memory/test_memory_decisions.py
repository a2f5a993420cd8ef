"""Table tests of the memory decisions that need no model: support, rules, refusals and staleness."""

from datetime import date, datetime

import pytest
from support.memory import FIRST_SESSION, NEW_LINE, OLD_LINE, SECOND_SESSION

from morning.core.source_records import MemoryEdit
from morning.memory.discovery import ProjectMemory
from morning.memory.edits import was_edit_written
from morning.memory.guards import Proposal
from morning.memory.lines import compute_hash
from morning.memory.refusals import check_resemblance, is_rewording
from morning.memory.rules import is_preference_file
from morning.memory.source import build_edits
from morning.memory.staleness import find_stale_entries
from morning.memory.statements import extract_statements
from morning.sessions.digests import TypedPrompt

TIMESTAMP = datetime(2026, 11, 9, 12).astimezone().timestamp()
UNSUPPORTED = "your prompts and commits do not state it"
CONTRADICTED = "you said otherwise later"
RULE = "it concerns a rule or preference"
FEEDBACK_FRONT_MATTER = "---\r\nname: tests\r\nmetadata:\r\n  type: feedback\r\n---\r\n"


def build_memory(directory, texts_by_name, prompts=("fix the typo",)):
    """Return a memory in which FIRST_SESSION has `prompts`, and SECOND_SESSION an unrelated question."""
    session_texts = [(SECOND_SESSION, "why is the build slow?"), *((FIRST_SESSION, text) for text in prompts)]
    typed_prompts = [
        TypedPrompt(session_id, str(directory), str(directory), TIMESTAMP + index, text)
        for index, (session_id, text) in enumerate(session_texts)
    ]
    files = {directory / name: text.encode() for name, text in texts_by_name.items()}
    preference_paths = {path for path, data in files.items() if is_preference_file(path, data)}
    return ProjectMemory(directory, typed_prompts, files, preference_paths)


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


@pytest.mark.parametrize(
    "name, text, is_stale",
    [
        ("topic.md", "The audit is due 2026-11-01", True),
        ("topic.md", "**Deadline:** Sun, Nov 1, 2026", True),
        ("topic.md", "The report must be submitted by 2026-11-01", True),
        ("topic.md", "Merge freeze until 2026-11-01", True),
        ("topic.md", "The audit is due 2026-11-10", False),
        ("topic.md", "On 2026-10-01 a missing variable broke the route", False),
        ("topic.md", "On 2026-10-01 we found that the next build will fail", False),
        ("topic.md", "Rows written before 2026-03-01 have no tenant", False),
        ("topic.md", "Slow due to the 2026-10-01 import", False),
        ("topic.md", "The audit was due 2026-11-01", False),
        ("topic.md", "Audit due 2026-11-01, submitted", False),
        ("topic.md", "Audit due 2026-11-01, now 2026-12-01", False),
        ("topic.md", "Write `due 2026-11-01`\n```\ndue 2026-11-01\n```\n~~due 2026-11-01~~", False),
        ("topic.md", "- [x] Migrate\nStatus: done\nSee [the guide](guide.md)", False),
        ("topic.md", f"{FEEDBACK_FRONT_MATTER}Write dates in full: due 2026-11-01", False),
        ("MEMORY.md", "Every check ends as DONE or OPEN", False),
        ("MEMORY.md", "✅ Small commits", False),
        ("MEMORY.md", "<!-- Format:\n- [Title](file.md) — hint -->", False),
        ("MEMORY.md", "- [Gone](gone.md) — hint", True),
        ("MEMORY.md", "- Billing migration — DONE", True),
    ],
)
def test_only_missed_deadline_or_dead_index_entry_is_stale(tmp_path, name, text, is_stale):
    (tmp_path / name).write_text(text)
    entries = find_stale_entries(build_memory(tmp_path, {name: text}), date(2026, 11, 10), None)
    assert len(list(entries)) == is_stale


@pytest.mark.parametrize(
    ("data", "expected"), [(b"a\n\nb\n", False), (b"a\n\n", True), (b"a\n\nb\nc\n", False), (b"a\nc\n", True)]
)
def test_interrupted_deletion_counts_as_written_only_if_line_is_absent(data, expected):
    edit = MemoryEdit(
        key="k",
        path="/memory/MEMORY.md",
        project_directory="/api",
        old_line="b",
        new_line="",
        reason="",
        evidence=[],
        hash_before=compute_hash(b"a\n\nb\n"),
        hash_after=compute_hash(b"a\n\n"),
    )
    assert was_edit_written(edit, data) == expected
