"""Test data and helpers for memory edits."""

import re
from datetime import datetime

from morning.memory.discovery import ProjectMemory
from morning.memory.wording import is_preference_file
from morning.sessions.digests import TypedPrompt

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


TIMESTAMP = datetime(2026, 11, 9, 12).astimezone().timestamp()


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
