import json

import pytest
from support.messages_api import Reply
from support.parsing import get_section, get_texts

BASELINE_CHANGELOG = "## 2.1.1\n\n- Added the first thing\n- Bug fixes and reliability improvements\n"
FLAGS_PAGE = "# Flags\n\nSome words.\n\n| Flag | Does |\n|:--|--|\n| `--a` | One thing |\n| `--b` | Another |\n"
SECTION_TITLE = "Claude Code Changes"


def get_run_time(day_number):
    """Return 07:00 on day `day_number` of the test, where day 1 is 2027-01-05."""
    return f"2027-01-{4 + day_number:02}T07:00"


@pytest.fixture
def publish_changelog(user, web):
    """Record the baseline, then return a function that serves it with `new_releases` prepended."""

    def serve_changelog(new_releases=""):
        url = web.add_route("/changelog", f"# Changelog\n\n{new_releases}\n{BASELINE_CHANGELOG}")
        user.configure(monitor={"changelog": url})

    serve_changelog()
    assert SECTION_TITLE not in user.run_without_model()
    return serve_changelog


@pytest.mark.in_process
def test_baseline_and_unchanged_sources_make_no_model_call(user, web, model):
    user.configure(
        monitor={
            "changelog": web.add_route("/c", BASELINE_CHANGELOG),
            "pages": [web.add_route("/flags.md", FLAGS_PAGE)],
        }
    )
    assert SECTION_TITLE not in user.run_briefing()
    assert SECTION_TITLE not in user.run_briefing(now=get_run_time(2))
    assert model.api.requests == []
    web.add_route("/c", f"## 2.1.2\n- Added a second thing\n{BASELINE_CHANGELOG}")
    assert SECTION_TITLE in user.run_briefing(now=get_run_time(3))
    assert len(model.get_request_data("changes")) == 1


def test_matching_and_breaking_changes_rank_first_and_setting_values_are_not_sent(user, publish_changelog, model):
    settings = {"hooks": {"SessionStart": []}, "env": {"MY_VARIABLE": "PRIVATE-VALUE"}, "model": "opus"}
    user.write_file(".claude/settings.json", json.dumps(settings))
    publish_changelog(
        "## 9.0.0\n- Improved the model picker\n- Fixed a spinner\n"
        "- SessionStart hooks now get a title\n- Breaking: `--old` is gone\n"
    )
    model.script = lambda data: {"changes": [{"text": "Hooks get a title.", "evidence": [data["changes"][0]["id"]]}]}
    lines = get_section(user.run_briefing(now=get_run_time(2)), SECTION_TITLE).splitlines()
    assert lines[0].startswith("- Hooks get a title. (9.0.0; you use a SessionStart hook; you still have 2.1.")
    assert "--old is gone" in lines[1]
    assert lines[-1].startswith("2 other changes")
    assert "2027-01-06-Claude-Code-Changes.md" in lines[-1]
    assert "Fixed a spinner" in (user.archive / "2027-01-06-Claude-Code-Changes.md").read_text()
    assert len(model.api.requests) == 1
    assert "PRIVATE-VALUE" not in model.dump_requests()


@pytest.mark.in_process
def test_changes_are_matched_to_mcp_servers_skills_plugins_settings_and_flags(user, publish_changelog):
    project_directory = user.home / "code/api"
    user.write_session(["hello"], cwd=project_directory)
    user.write_file(project_directory / ".mcp.json", '{"mcpServers": {"linear": {}}}')
    user.write_file(".claude/skills/standup/SKILL.md", "")
    user.write_file(".claude/settings.json", '{"enabledPlugins": {"lint-kit@shop": true}, "sandbox": {"ripgrep": 1}}')
    expected_details = {
        "Fixed the Linear MCP server's login": "you use the linear MCP server",
        "Added a built-in /standup": "you have the standup skill",
        "The `lint-kit` plugin loads faster": "you use the lint-kit plugin",
        "Changed `sandbox.ripgrep`": "you set sandbox.ripgrep",
        "`--safe-mode` skips more": "morning runs claude with --safe-mode",
        "Scrolling is linear in the sandbox": None,
    }
    publish_changelog("## 2.1.2\n" + "".join(f"- {text}\n" for text in expected_details))
    assert {
        fact["text"]: fact.get("relevance") for fact in user.get_facts("monitor", now=get_run_time(2))
    } == expected_details


@pytest.mark.in_process
def test_republished_entry_is_not_repeated_and_entry_added_to_old_release_is_reported(user, publish_changelog):
    publish_changelog("## 2.1.2\n- Added a second thing\n")
    assert "1 change" in user.run_without_model(now=get_run_time(2))
    publish_changelog()
    assert SECTION_TITLE not in user.run_without_model(now=get_run_time(3))
    publish_changelog(
        "## 2.1.3\n- Added a second thing\n- Bug fixes and reliability improvements\n## 2.1.2\n- A late bullet\n"
    )
    assert get_texts(user.get_facts("monitor", now=get_run_time(4))) == [
        "A late bullet",
        "Bug fixes and reliability improvements",
    ]


@pytest.mark.in_process
def test_release_feed_entries_are_deduplicated_against_changelog(user, web, publish_changelog):
    def publish_release_feed(*bullets):
        body = "".join(f"&lt;p&gt;• {bullet}&lt;/p&gt;" for bullet in bullets)
        entry = f'<entry><title>Claude Code v2.1.2</title><content type="html">{body}</content></entry>'
        feed = f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'
        user.configure(monitor={"releases": web.add_route("/releases", feed)})

    publish_release_feed("Baseline")
    user.run_without_model(now=get_run_time(2))
    publish_changelog("## 2.1.2\n- Added `--x <name>`\n")
    publish_release_feed("Added --x &amp;lt;name&amp;gt;", "Only in the feed")
    assert get_texts(user.get_facts("monitor", now=get_run_time(3))) == ["Added `--x <name>`", "Only in the feed"]


@pytest.mark.in_process
@pytest.mark.parametrize("invalid_response", ["", "<!DOCTYPE html><p>Oops", "Not Found", (503, {}, "down")])
def test_empty_or_error_response_does_not_replace_baseline(user, web, invalid_response):
    user.configure(monitor={"pages": [web.add_route("/flags.md", FLAGS_PAGE)]})
    user.run_without_model()
    web.add_route("/flags.md", invalid_response)
    briefing = user.run_without_model(now=get_run_time(2))
    assert "flags.md" in get_section(briefing, "Problems")
    assert SECTION_TITLE not in briefing
    web.add_route("/flags.md", FLAGS_PAGE + "\n")
    assert SECTION_TITLE not in user.run_without_model(now=get_run_time(3))


@pytest.mark.in_process
def test_table_diff_ignores_cell_padding(user, web):
    user.configure(monitor={"pages": [web.add_route("/flags.md", FLAGS_PAGE)]})
    user.run_without_model()
    padded_page = FLAGS_PAGE.replace(" |", "     |").replace("--|", "-------|")
    web.add_route("/flags.md", padded_page.replace("Another", "Other"))
    assert get_texts(user.get_facts("monitor", now=get_run_time(2))) == ["Changed: | `--b` | Other | (was: Another)"]


@pytest.mark.in_process
@pytest.mark.parametrize("match_count", [0, 4])
def test_model_picks_are_listed_in_its_order_beside_setup_matches(user, publish_changelog, model, match_count):
    matches = "".join(f"- Fixed `--safe-mode` spinner {number}\n" for number in range(match_count))
    publish_changelog(f"## 2.1.2\n- Added voice input\n- Added checkpoints\n- Fixed a typo\n{matches}")

    def pick_additions(data):
        additions = [change for change in data["changes"] if change["text"].startswith("Added")]
        return {"changes": [{"text": change["text"], "evidence": [change["id"]]} for change in reversed(additions)]}

    model.script = pick_additions
    lines = get_section(user.run_briefing(now=get_run_time(2)), SECTION_TITLE).splitlines()
    assert [line for line in lines if "Added" in line] == ["- Added checkpoints (2.1.2)", "- Added voice input (2.1.2)"]


@pytest.mark.in_process
def test_change_stays_unreported_until_briefing_is_written_and_is_reported_once(user, publish_changelog):
    publish_changelog("## 2.1.2\n- Deprecated `--y`\n")
    (user.archive / "2027-01-06-Briefing.md").mkdir()
    user.run_cli("run", "--no-model", now=get_run_time(2), expected_exit_code=1)
    assert "--y" in user.run_without_model(now=get_run_time(3))
    assert "--y" in user.run_without_model("--force", now=get_run_time(3))
    assert SECTION_TITLE not in user.run_without_model(now=get_run_time(4))


def test_large_changelog_uses_limited_batches_and_failed_batch_keeps_entries(user, publish_changelog, model):
    bullets = "".join(f"- Change {number} {'word ' * 58}\n" for number in range(3000))
    publish_changelog(f"## 2.1.2\n- Deprecated `--y`\n{bullets}")

    def fail_batch_with_deprecation(data):
        if "--y" in data["changes"][0]["text"]:
            return Reply(status=401, text="no")
        return {}

    model.script = fail_batch_with_deprecation
    briefing = user.run_briefing(now=get_run_time(2))
    assert "Deprecated --y" in briefing
    assert "3000 other changes" in briefing
    assert "monitor step" in briefing
    batches = {json.dumps(data, separators=(",", ":")) for data in model.get_request_data("changes")}
    assert len(batches) == 4
    assert max(map(len, batches)) <= 80_000
    assert "Change 2999" in (user.archive / "2027-01-06-Claude-Code-Changes.md").read_text()
