"""The `commands` and `deliver` settings, which run user-configured programs."""

import pytest
from support.parsing import get_section

APPEND_TO_INBOX_SCRIPT = "open(os.path.expanduser('~/inbox'), 'ab').write(sys.stdin.buffer.read())"


def test_command_output_becomes_escaped_section_and_failures_are_reported(user):
    user.install_fake_program("gh", r"print('#12\tFix ![x](y)\x1b[0m\n\n' + ''.join(f'PR {n}\n' for n in range(9)))")
    user.install_fake_program("broken", "sys.exit('not logged in')")
    user.install_fake_program("slow", "time.sleep(600)")
    user.configure(
        commands=[
            {"name": "Pull requests", "run": ["gh"], "timeout": 30},
            {"name": "Tickets", "run": ["broken"], "timeout": 30},
            {"name": "Calendar", "run": ["slow"], "timeout": 1},
            {"name": "Absent", "run": ["nosuch"], "timeout": 30},
        ]
    )
    briefing = user.run_without_model()
    assert get_section(briefing, "Pull requests").startswith("- \\#12 Fix !\\[x\\](y)\n- PR 0")
    assert "5 more" in briefing
    problems = get_section(briefing, "Problems")
    assert "not logged in" in problems
    assert "timed out after 1 s" in problems
    assert "could not be started" in problems
    assert "PR 0" not in user.run_cli("rundown").stdout


def test_failed_delivery_is_retried_and_successful_delivery_is_not_repeated(user):
    user.configure(deliver=["mail", "me"])
    user.install_fake_program("mail", "sys.exit('no route')")
    assert "no route" in user.run_cli("run", "--scheduled", "--no-model").stderr

    user.install_fake_program("mail", APPEND_TO_INBOX_SCRIPT)
    user.run_without_model("--scheduled", now="2027-01-05T08:00")
    briefing = user.run_without_model("--scheduled", now="2027-01-05T10:00")
    assert (user.home / "inbox").read_text() == briefing

    user.install_fake_program("mail", "sys.exit('no route')")
    assert "not delivered" not in user.run_without_model("--scheduled", now="2027-01-06T07:00")
    briefing = user.run_without_model(now="2027-01-07T07:00")
    assert "2027-01-06 was not delivered" in get_section(briefing, "Problems")


@pytest.mark.in_process
def test_delivery_omits_user_edits_and_failure_is_reported_only_in_next_briefing(user):
    user.configure(deliver=["mail"])
    briefing = user.run_without_model()
    user.write_file(user.archive / "2027-01-05-Briefing.md", f"{briefing}\nA private thought\n")
    user.install_fake_program("mail", APPEND_TO_INBOX_SCRIPT)
    user.run_without_model("--scheduled", now="2027-01-05T08:00")
    assert (user.home / "inbox").read_text() == briefing

    user.install_fake_program("mail", "sys.exit(1)")
    user.run_without_model(now="2027-01-06T07:00")
    assert "not delivered" not in user.run_without_model("--force", now="2027-01-06T07:00")
    for _ in range(2):
        assert "01-06 was not delivered" in user.run_without_model("--force", now="2027-01-07T07:00")


@pytest.mark.in_process
def test_long_command_output_is_ranked_and_cited_line_is_kept(user, model):
    lines = [f"Tidy module {name}" for name in "abcdef"]
    lines += ["Non-blocking cleanup", "Ledger export columns", "Renew domain, due tomorrow", "Fix blocks the release"]
    user.write_terrain("## Now\n- [ ] Finish the ledger export\n")
    user.configure(commands=[{"name": "Tickets", "run": ["cat", str(user.write_file("lines", "\n".join(lines)))]}])
    model.script = lambda data: {
        "focus": [{"text": lines[5], "evidence": [fact["id"]]} for fact in data["facts"] if fact["text"] == lines[5]]
    }
    shown = get_section(user.run_briefing(), "Tickets").splitlines()[:5]
    assert shown == [f"- {lines[index]}" for index in (5, 9, 8, 7, 0)]
