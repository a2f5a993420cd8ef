from datetime import date

import pytest
from msgspec.structs import replace
from support.memory import (
    NEW_LINE,
)

from morning.core.config import Config
from morning.core.source_records import MemoryEdit
from morning.memory.edits import list_edits, store_proposals
from morning.memory.guards import check_resemblance, is_rewording
from morning.memory.tables import save_memory_edit
from morning.state.database import open_database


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


def test_refusal_that_exclude_hides_still_prevents_the_edit(user):
    fields = {"project_directory": "/api", "old_line": "", "reason": "", "evidence": [], "hash_before": ""}
    edit, today = MemoryEdit(key="k", path="/api/MEMORY.md", new_line=NEW_LINE, **fields), date(2027, 1, 5)
    refused = replace(edit, state="rejected", updated_on=today, session_directories=["/acme"])
    with open_database("write", Config(exclude=("/acme",))) as database:
        save_memory_edit(database, refused)
        store_proposals(database, [edit], today)
        assert list_edits(database, today) == []
    with open_database("read", Config()) as database:
        assert list_edits(database, today) == [refused]
