import json

from support.memory import (
    NEW_LINE,
    OLD_LINE,
)

from morning.core.config import Config
from morning.core.source_records import MemoryEdit
from morning.memory.verification import MAX_REQUEST_BYTES, build_verification_batch


def test_batch_separates_projects_with_same_name_and_omits_those_over_budget():
    sizes = {"job": MAX_REQUEST_BYTES // 2, "big": MAX_REQUEST_BYTES // 2, "oss": 10}
    fields = {"old_line": OLD_LINE, "new_line": NEW_LINE, "reason": "", "evidence": [], "hash_before": ""}
    edits = [MemoryEdit(key=key, path=f"/{key}/MEMORY.md", project_directory=f"/{key}/api", **fields) for key in sizes]
    prompts = {f"/{key}": [{"session": key, "text": "x" * size}] for key, size in sizes.items()}
    batch = build_verification_batch(Config(), edits, prompts)
    data = json.loads(batch.request.data)
    sessions_by_id = {edit["id"]: data["prompts"][edit["project"]][0]["session"] for edit in data["edits"]}
    assert sessions_by_id == {"job": "job", "oss": "oss"}
    assert list(batch.omitted) == ["big"]
