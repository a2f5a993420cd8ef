"""An excluded project's memory and stored edits are neither sent nor shown."""

import json

from support.memory import FIRST_SESSION, INDEX_TEXT, SECOND_SESSION, get_waiting_edit_ids, script_memory_edits

MARKER = "zanzibar"


def set_memory_directory(user, settings_directory, memory_directory):
    user.write_file(f"{settings_directory}/settings.json", json.dumps({"autoMemoryDirectory": memory_directory}))


def test_stored_edits_of_newly_excluded_project_are_neither_shown_nor_sent(user, model):
    index = user.write_file("mind/MEMORY.md", INDEX_TEXT)
    for name in ("acme", "api"):
        set_memory_directory(user, f"{name}/.claude", "~/mind")
    for session_id in (FIRST_SESSION, SECOND_SESSION):
        user.write_session([f"{MARKER} is live"], cwd=user.home / "acme", session_id=session_id, at="2027-01-04T09:00")
    user.write_session(["fix the typo"], cwd=user.home / "api")
    script_memory_edits(model, index, *({"old": "", "new": f"- {MARKER} {state}"} for state in ("live", "paused")))
    user.run_briefing()
    rejected_id, _ = get_waiting_edit_ids(user)
    user.run_cli("memory", "reject", rejected_id)
    user.configure(exclude=["~/acme"])
    set_memory_directory(user, "acme/.claude", "~/other")
    user.write_session(["fix another typo"], cwd=user.home / "api", at="2027-01-05T12:00")
    model.script = lambda _: {}
    model.api.requests.clear()
    briefing = user.run_briefing(now="2027-01-06T07:00")
    assert len(model.get_request_data("projects")) == 1
    assert "## Memory" not in briefing
    assert MARKER not in model.dump_requests() + user.run_cli("memory", "list").stdout
