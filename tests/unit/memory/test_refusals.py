from datetime import date

from msgspec.structs import replace
from support.memory import (
    NEW_LINE,
)

from morning.core.config import Config
from morning.core.source_records import MemoryEdit
from morning.memory.edits import list_edits, store_proposals
from morning.memory.tables import save_memory_edit
from morning.state.database import open_database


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
