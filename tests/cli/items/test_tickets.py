"""Loops from a command with `format = "items"`."""

import json

import pytest
from support.loops import list_loops, script_analysis
from support.parsing import get_focus_steps, get_section
from support.transcripts import build_answer

WEDNESDAY = "2027-01-06T07:00"
REFUNDS = {"id": "PAY-412", "title": "ZEBRA refunds", "url": "https://jira.test/ZEBRA", "due": "2027-01-05"}
OTHER = {"id": "ZEBRA id", "title": "ZEBRA cleanup"}


def publish_tickets(user, *tickets):
    lines = (ticket if isinstance(ticket, str) else json.dumps(ticket) for ticket in tickets)
    path = user.write_file("tickets.jsonl", "\n".join(lines))
    user.configure(commands=[{"name": "Jira", "run": ["cat", str(path)], "format": "items"}])
    return path


def test_ticket_closes_only_when_a_complete_list_omits_it(user):
    user.write_terrain("## Today\n- Task one\n- Task two\n- Task three\n")
    publish_tickets(user, REFUNDS, OTHER)
    briefing = user.run_without_model()
    assert get_focus_steps(briefing)[0].startswith("PAY-412 ZEBRA refunds: due Tue Jan 5, today.")
    assert "ZEBRA cleanup" in get_section(briefing, "Jira")
    loops = list_loops(user)
    for tickets, expected_problem in (([], "printed nothing"), ([OTHER, "Unauthorized"], "line 2: it is not JSON")):
        publish_tickets(user, *tickets)
        assert expected_problem in get_section(user.run_without_model("--force"), "Problems")
        assert list_loops(user) == loops
    publish_tickets(user).unlink()
    assert "Could not read Jira" in user.run_without_model("--force")
    assert list_loops(user) == loops
    publish_tickets(user, OTHER)
    user.run_without_model(now=WEDNESDAY)
    assert loops.keys() - list_loops(user, now=WEDNESDAY).keys() == {"PAY-412 ZEBRA refunds"}


@pytest.mark.in_process
@pytest.mark.parametrize(
    ("branch", "is_joined"), [("sam/pay-412-refunds", True), ("pay-4120-refunds", False), ("repay-412", False)]
)
def test_whole_key_joins_its_branch_and_is_all_that_claude_gets(user, model, branch, is_joined):
    repository = user.create_repository()
    user.create_commit(repository, "Base", "2026-12-01T12:00")
    user.run_git(repository, "switch", "-c", branch)
    user.create_commit(repository, "Add the route")
    user.write_session(["add the refund route", build_answer("Added.")], repository, gitBranch=branch)
    publish_tickets(user, REFUNDS, OTHER)
    script_analysis(model)
    briefing, ticket_id = user.run_briefing(), user.get_loop_ids()["PAY-412 ZEBRA refunds"]
    assert briefing.count("ZEBRA refunds") == 1
    assert get_section(briefing, "Today's Focus").startswith("- [ ] **") == is_joined
    assert "ZEBRA" not in json.dumps(model.get_request_data("loops")[0])
    user.env |= {"CLAUDECODE": "1", "CLAUDE_PROJECT_DIR": str(repository)}
    (workstream,) = json.loads(user.run_cli("now", "--json").stdout)["workstreams"]
    assert (ticket_id in workstream["loops"]) == is_joined
    for command in (
        ["hook"],
        ["rundown"],
        ["now"],
        ["now", ticket_id],
        ["loops", "--json"],
        ["standup"],
        ["done", ticket_id],
    ):
        output = user.run_cli(*command).stdout
        if command == ["hook"]:  # Its systemMessage is shown to the user, and not sent to Claude.
            output = json.dumps(json.loads(output)["hookSpecificOutput"])
        assert "PAY-412" in output, command
        assert "ZEBRA" not in output, command


@pytest.mark.in_process
def test_empty_output_is_no_problem_once_the_user_has_closed_the_last_ticket(user):
    publish_tickets(user, REFUNDS)
    user.run_without_model()
    publish_tickets(user)
    assert "printed nothing" in user.run_without_model("--force")
    user.run_cli("done", *user.get_loop_ids().values())
    assert "printed nothing" not in user.run_without_model(now="2027-01-14T07:00")
