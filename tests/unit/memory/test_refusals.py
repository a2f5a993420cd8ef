import pytest
from support.memory import (
    NEW_LINE,
)

from morning.core.source_records import MemoryEdit
from morning.memory.guards import check_resemblance, is_rewording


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
