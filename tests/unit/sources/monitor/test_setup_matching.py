import json

import pytest

from morning.sources.monitor.setup_matching import UserSetup, is_breaking_change


@pytest.mark.parametrize(
    ("text", "expected_reason"),
    [
        ("Changed the `model` setting", "you set model"),
        ("Improved the model picker", ""),
        ("Fixed apiKeyHelper and `model`", "you set apiKeyHelper"),
        ("Changed `sandbox.ripgrep`", "you set sandbox.ripgrep"),
        ("Stop hooks now get a title", "you use a Stop hook"),
        ("Stop the spinner", ""),
        ("The `lint-kit` plugin loads faster", "you use the lint-kit plugin"),
        ("The `old-kit` plugin loads faster", ""),
        ("Added a built-in /standup", "you have the standup skill"),
        ("Fixed the Linear MCP server's login", "you use the linear MCP server"),
        ("Scrolling is linear in the sandbox", ""),
    ],
)
def test_ordinary_word_matches_setup_only_as_an_identifier(tmp_path, text, expected_reason):
    settings = {"model": "opus", "apiKeyHelper": "helper", "sandbox": {"ripgrep": True}, "hooks": {"Stop": []}}
    settings["enabledPlugins"] = {"lint-kit@shop": True, "old-kit@shop": False}
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    (tmp_path / "skills/standup").mkdir(parents=True)
    (tmp_path / "skills/standup/SKILL.md").touch()
    setup = UserSetup(())
    setup.add_claude_directory(tmp_path)
    setup.add_mcp_servers({"mcpServers": {"linear": {}}})
    assert setup.find_match_reason(text) == expected_reason


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Breaking: `--old` is gone", True),
        ("Deprecated `--y`", True),
        ("Removed the `/vim` command", True),
        ("Node 18 is no longer supported", True),
        ("Removed a startup tip", False),
        ("Fixed a deprecation warning", False),
        ("Improved line breaking in tables", False),
    ],
)
def test_breaking_change_is_recognised(text, expected):
    assert is_breaking_change(text) is expected


@pytest.mark.parametrize(
    ("version", "release", "expected"),
    [((2, 1, 9), "2.1.10", True), ((2, 1, 10), "2.1.10", False), ((), "2.1.10", False), ((2, 1, 9), "hooks.md", False)],
)
def test_installed_version_is_compared_numerically(version, release, expected):
    assert UserSetup(version).is_older_than(release) is expected
