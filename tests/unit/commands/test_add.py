import pytest

NOTE = "Briefing/Reminders.md"


@pytest.mark.parametrize(("phrase", "message"), [("3/4", "day or month first"), ("Feb 30", "not a real date")])
def test_invalid_date_keeps_text_and_warns(user, phrase, message):
    result = user.run_cli("add", f"Pay rent by {phrase}")
    assert result.stdout.endswith(f"Pay rent by {phrase} (no date)\n")
    assert message in result.stderr
    assert (user.home / NOTE).read_text().endswith(f"- [ ] Pay rent by {phrase}\n")


def test_add_refuses_file_that_would_hide_the_line(user):
    path = user.write_file(NOTE, "```\ncode\n")
    assert "nothing was added" in user.run_cli("add", "Pay rent", expected_exit_code=2).stderr
    assert path.read_text() == "```\ncode\n"
