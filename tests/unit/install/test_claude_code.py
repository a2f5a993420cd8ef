import json

import pytest


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "opus"},
        {"hooks": {"Stop": []}, "permissions": {"deny": ["Read"]}},
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "mine"}]}]}},
        {"permissions": {"allow": ["Skill(wrap-up)", "Bash(ls)"]}},
    ],
)
def test_uninstall_removes_only_what_install_added_after_a_later_edit(user, settings):
    path = user.write_file(".claude/settings.json", json.dumps(settings))
    user.run_cli("install", "--scheduler", "none")
    assert "morning hook" in path.read_text()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"theme": "dark"}))
    user.run_cli("uninstall")
    assert json.loads(path.read_text()) == settings | {"theme": "dark"}
