"""Briefings, `loops` and shell completion on a pty."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from support.terminal import Terminal, run_in_terminal
from support.user import MORNING_COMMAND, NOW
from support.web import build_feed_item

LONG_NAME = "service-with-a-very-long-directory-name-that-exceeds-the-width-of-the-terminal"


@pytest.fixture
def loop_ids(user):
    user.write_terrain("## Now\n- Send the invoice\n- Fix $(touch injected) [red]a:b 'quoting\n")
    repository = user.create_repository(LONG_NAME)
    user.create_commit(repository, "Add retries")
    user.write_file(repository / "retry.py", "MAX_DELAY = 60\n")
    user.run_git(repository, "add", ".")
    user.run_without_model()
    return user.get_loop_ids()


def test_show_renders_current_state_with_hyperlinks_and_unbroken_commands(user, loop_ids):
    command = re.search(r"`(morning resume [^`]+)`", user.read_briefing())[1]
    user.run_cli("done", loop_ids["Send the invoice"])
    terminal = run_in_terminal(user, "show", PAGER="missing-pager")
    assert command.encode() in terminal.output
    assert f";file://{user.workspace}/Terrain.md\x1b\\".encode() in terminal.output
    assert "[x] Send the invoice" in terminal.get_screen_text()
    assert b"missing-pager" not in terminal.output
    assert user.run_cli("show", "tuesday", now="2027-01-07T09:00").stdout == user.read_briefing()

    path = user.workspace / "Briefing.md"
    path.write_text(
        path.read_text() + "\nMy note \x1b]0;title\x07&#27;[2J [a](ssh://host) [b](https://a.test/&#27;x)\n"
    )
    terminal = run_in_terminal(user, "show", NO_COLOR="1")
    assert command.encode() in terminal.output
    assert "My note" in terminal.get_screen_text()
    assert "[x] Send the invoice" in terminal.get_screen_text()
    assert not re.search(rb"\x1b\]0;|\x1b\[2J|ssh:|test/\x1b|\x1b\[[\d;]*3\dm", terminal.output)


def test_long_briefing_opens_in_pager_at_focus(user, loop_ids):
    (user.bin_directory / "less").symlink_to(shutil.which("less"))
    path = user.workspace / "Briefing.md"
    path.write_text(path.read_text() + "\n- Filler" * 40 + "\n- Last line\n")
    with Terminal(user, [*MORNING_COMMAND, "show"]) as terminal:
        terminal.wait_for_text("\n:")
        assert "Today's Focus" in terminal.get_screen_text()
        terminal.send_keys("q")
        terminal.wait_for_text()
        assert terminal.process.wait() == 0
    run_in_terminal(user, "show", PAGER="cat > paged.txt")
    assert "Last line" in (user.home / "paged.txt").read_text()


def test_loops_are_grouped_and_filtered_by_project(user):
    user.write_terrain("## Now\n- Send the invoice\n")
    repository = user.create_repository()
    user.write_session(["remind me to cap the backoff"], repository)
    screen_text = run_in_terminal(user, "loops").get_screen_text()
    assert re.search(r"(?m)^api \(\d\)\n.*Cap the backoff", screen_text)
    assert re.search(r"(?m)^No project \(1\)\n.*Send the invoice", screen_text)
    assert {row["project"] for row in json.loads(user.run_cli("loops", "--project", "API", "--json").stdout)} == {"api"}
    assert "Projects with open loops: api" in user.run_cli("loops", "--project", "web").stderr


@pytest.mark.in_process
def test_snooze_accepts_day_count_weekday_or_date(user):
    user.write_terrain("## Now\n- Send the invoice\n")
    item_id = user.get_loop_ids()["Send the invoice"]
    for words in (["3"], ["friday"], ["Jan", "8"]):
        assert "until Fri Jan 8" in user.run_cli("snooze", item_id, *words).stdout
    for text in ("0", "2026-01-01", "soon"):
        assert text in user.run_cli("snooze", item_id, text, expected_exit_code=2).stderr


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_shell_completes_ids_with_descriptions(user, loop_ids, shell):
    if not (binary := shutil.which(shell)):
        pytest.skip(f"needs {shell}")
    user.write_file("bin/morning", f'#!/bin/sh\nexec {shlex.join(MORNING_COMMAND)} "$@"\n').chmod(0o755)
    user.write_file("script", user.run_cli("completion", shell).stdout)
    item_id = loop_ids["Send the invoice"]
    if shell == "fish":
        command = [binary, "-c", "source script; complete -C 'morning done '"]
        output = subprocess.check_output(command, env=user.env | {"REFERENCE_TIME": NOW}, cwd=user.home, text=True)
        assert f"{item_id}\tSend the invoice" in output
    else:
        setup = "autoload compinit; compinit -uD; " if shell == "zsh" else ""
        search_path = f"{user.bin_directory}:/usr/bin:/bin"
        with Terminal(user, [binary, "-f" if shell == "zsh" else "--norc"], PATH=search_path) as terminal:
            terminal.send_keys(f"{setup}source ./script; PS1=ready$((1+1))\n")
            terminal.wait_for_text("ready2")
            terminal.send_keys(f"morning done {item_id[:5]}\tEND")
            terminal.wait_for_text(f"morning done {item_id} END")
            terminal.send_keys("\x15morning snooze \t" + "\t" * (shell == "bash"))
            terminal.wait_for_text("Send the invoice")
            terminal.wait_for_text("$(touch injected) [red]a:b 'quoting")
    assert not (user.home / "injected").exists()


def test_story_s_url_is_visible_without_hyperlinks(user, publish_feed):
    publish_feed(build_feed_item("Compilers get faster"))
    url = re.search(r"faster\]\((.*?)\)", user.run_without_model())[1]
    assert url in run_in_terminal(user, "show").get_screen_text()
