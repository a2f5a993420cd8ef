import json

import pytest

MARKER = "zanzibar"


def set_memory_directory(user, settings_directory, memory_directory):
    user.write_file(f"{settings_directory}/settings.json", json.dumps({"autoMemoryDirectory": memory_directory}))


@pytest.mark.parametrize(
    "route, is_sent",
    [("user", False), ("session", False), ("symlink", False), ("removed", False), ("separate", True)],
)
def test_memory_directory_that_excluded_project_may_share_is_not_sent(user, model, route, is_sent):
    user.configure(exclude=["acme"])
    user.write_file("mind/MEMORY.md", f"- The {MARKER} audit is due 2026-11-01\n")
    user.write_session(["fix the typo"], cwd=user.home / "api")
    set_memory_directory(user, ".claude" if route == "user" else "api/.claude", "~/mind")
    if route == "session":
        user.write_session(["fix the typo"], cwd=user.home / "acme")
        set_memory_directory(user, "acme/.claude", "~/mind")
    elif route != "user":
        config_text = json.dumps({"projects": {str(user.home / "acme"): {}}})
        user.write_file(".claude.json", config_text)
        user.write_file(".claude/.claude.json", config_text)
        if route != "removed":
            set_memory_directory(user, "acme/.claude", "~/other")
        if route == "symlink":
            (user.home / "other").symlink_to("mind")
    briefing = user.run_briefing()
    assert (MARKER in model.dump_requests()) == is_sent
    assert (MARKER.encode() in user.read_written_bytes()) == is_sent
    assert ("an excluded project may share" in briefing) != is_sent


def test_model_input_is_size_limited_and_sorted_by_project_activity(user, model):
    for number in range(1, 9):
        user.write_file(user.get_project_directory(f"/p{number}") / "memory/MEMORY.md", "- fact\n" * 150)
        user.write_session([f"prompt {index} " + "word " * 100 for index in range(number * 20)], cwd=f"/p{number}")
    user.run_briefing()
    [data] = model.get_request_data("projects")
    assert 60_000 < len(json.dumps(data, separators=(",", ":"))) <= 80_000
    assert [project["project"] for project in data["projects"]][:2] == ["p8", "p7"]
