"""Test data and helpers for memory edits."""

import re

PROJECT_DIRECTORY = "/Users/sam/code/api"
FIRST_SESSION = "aaaaaaaa-1111"
SECOND_SESSION = "bbbbbbbb-2222"
OLD_LINE = "- Tests run with unittest"
NEW_LINE = "- Tests run with pytest"
INDEX_TEXT = f"# Memory\n{OLD_LINE}\n- Twice\n- Twice\n"


def build_verdicts(data, values):
    """Return a verification reply that has one verdict for each of `values`, for each edit in `data`."""
    return {"verdicts": [{"id": edit["id"], "is_supported": value} for edit in data["edits"] for value in values]}


def script_memory_edits(model, file, *overrides, verify=lambda data: build_verdicts(data, [True])):
    """Make `model` propose one edit of `file` per dict in `overrides`. The default replaces OLD_LINE with NEW_LINE.

    `verify` answers the verification call.
    """
    default_edit = {
        "file": str(file),
        "old": OLD_LINE,
        "new": NEW_LINE,
        "auto": True,
        "reason": "Said twice",
        "sessions": [FIRST_SESSION[:8], SECOND_SESSION[:8]],
    }
    edits = [default_edit | override for override in overrides or [{}]]

    def build_reply(data):
        if "projects" in data:
            return {"edits": edits}
        return verify(data) if "edits" in data else {}

    model.script = build_reply


def get_waiting_edit_ids(user, **options):
    return re.findall(r"(?m)^(\w{6})  waiting", user.run_cli("memory", "list", **options).stdout)
