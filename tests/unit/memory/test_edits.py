import os
import tempfile
from contextlib import closing
from datetime import date
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.memory import (
    FIRST_SESSION,
    SECOND_SESSION,
)

from morning.core.config import Config
from morning.core.source_records import MemoryEdit
from morning.memory.discovery import ProjectMemory
from morning.memory.edits import (
    apply_verified_edits,
    list_edits,
    screen_proposals,
    store_proposals,
    undo_edit,
    was_edit_written,
)
from morning.memory.guards import Proposal
from morning.memory.lines import compute_hash, split_lines
from morning.memory.proposals import build_edits
from morning.sessions.digests import TypedPrompt
from morning.state.connection import connect_to_memory
from morning.state.migrations import migrate_database

LINE_STRATEGY = st.sampled_from(["- a", "- b", "- c", "", "---", "é\t"])
EDIT_TEXT_STRATEGY = st.one_of(LINE_STRATEGY, st.sampled_from(["- d", "- e", "- f"]), st.text(max_size=8))
FILE_PATH_STRATEGY = st.sampled_from(["memory/MEMORY.md"] * 4 + ["memory/../outside.md", "outside.md", "memory/new.md"])


@given(
    st.lists(st.tuples(LINE_STRATEGY, st.sampled_from(["\n", "\r\n", ""])), max_size=6),
    st.lists(st.tuples(FILE_PATH_STRATEGY, st.one_of(st.just(""), EDIT_TEXT_STRATEGY), EDIT_TEXT_STRATEGY), max_size=8),
)
def test_arbitrary_proposals_respect_line_count_bounds_and_undo_restores_bytes(terminated_lines, edit_specs):
    today = date(2027, 1, 5)
    original_bytes = "".join(line + terminator for line, terminator in terminated_lines).encode()
    with tempfile.TemporaryDirectory() as directory, patch.dict(os.environ, XDG_STATE_HOME=f"{directory}/state"):
        root = Path(directory)
        memory_index = root / "memory/MEMORY.md"
        outside_path = root / "outside.md"
        memory_index.parent.mkdir()
        memory_index.write_bytes(original_bytes)
        outside_path.write_bytes(original_bytes)
        prompts = [
            TypedPrompt(session_id, directory, directory, 1, "b. c. d. e. f.")
            for session_id in (FIRST_SESSION, SECOND_SESSION)
        ]
        memory = ProjectMemory(memory_index.parent, prompts, {memory_index: original_bytes})
        proposals = [
            Proposal(f"{root}/{path}", old, new, auto=True, reason="", sessions=[FIRST_SESSION, SECOND_SESSION])
            for path, old, new in edit_specs
        ]
        with closing(connect_to_memory()) as database:
            migrate_database(database)
            store_proposals(database, build_edits(proposals, [memory], lambda _: []), today)
            edits = screen_proposals(database, Config(), today, is_first_day=False, is_preview=False)
            apply_verified_edits(database, today, edits, {edit.key: "" for edit in edits})
            original_line_count = len(split_lines(original_bytes))
            edited_line_count = len(split_lines(memory_index.read_bytes()))
            assert original_line_count / 2 <= edited_line_count <= original_line_count * 2
            for edit in list_edits(database, today):
                if edit.state == "applied":
                    undo_edit(database, today, None)
        assert memory_index.read_bytes() == original_bytes
        assert outside_path.read_bytes() == original_bytes
        assert os.listdir(memory_index.parent) == ["MEMORY.md"]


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
