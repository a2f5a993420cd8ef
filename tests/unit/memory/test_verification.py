import json

import pytest
from support.memory import (
    NEW_LINE,
    OLD_LINE,
)

from morning.core.config import Config
from morning.core.source_records import MemoryEdit
from morning.memory.verification import (
    MAX_REQUEST_BYTES,
    UNSUPPORTED_REASON,
    Verdict,
    VerificationReply,
    build_verification_batch,
    check_verdicts,
)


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


@pytest.mark.parametrize(
    ("verdicts", "expected_reason"),
    [
        ([("abcdef", True), ("other", False)], ""),
        ([("abcdef", False)], UNSUPPORTED_REASON),
        ([("abcdef", True), ("abcdef", False)], UNSUPPORTED_REASON),
        ([("other", True)], "the verification call gave no verdict on it"),
        (None, "the verification call failed"),
    ],
)
def test_edit_is_verified_only_if_all_of_its_verdicts_support_it(verdicts, expected_reason):
    fields = {"path": "", "project_directory": "", "reason": "", "evidence": [], "hash_before": ""}
    edit = MemoryEdit(key="abcdef", old_line=OLD_LINE, new_line=NEW_LINE, **fields)
    reply = verdicts and VerificationReply([Verdict(edit_id, is_supported) for edit_id, is_supported in verdicts])
    assert check_verdicts(edit, reply) == expected_reason
