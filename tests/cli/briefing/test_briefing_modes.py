"""Absence detection, the weekly review and the Bold Move section."""

import json
import re

import pytest
from support.loops import FAILING_RUN
from support.parsing import get_section
from support.user import create_daily_commits, format_january_time


def test_absence_suspends_model_calls_and_notifications_until_user_returns(user, model):
    user.write_terrain("## Deadlines\n- 2027-01-12: Send the report\n")
    user.install_fake_program("notify-send", "")
    user.create_commit(user.create_repository(), "Before leaving")
    for day in (5, 7):
        assert "away" not in user.run_briefing("--scheduled", now=format_january_time(day))
    for day in (8, 13, 14):
        assert "seem to be away" in user.run_briefing("--scheduled", now=format_january_time(day))
    assert len(model.api.requests) == 2
    assert len(user.get_program_calls("notify-send")) == 2

    assert "Welcome back" in user.run_cli("hook", now=format_january_time(14, "09:00")).stdout
    user.write_session(["back at it"], at=format_january_time(14, "09:30"))
    for option, time_of_day in (("--scheduled", "10:00"), ("--force", "11:00")):
        briefing = user.run_briefing(option, now=format_january_time(14, time_of_day))
        assert re.search("Welcome back.*Mon Jan 4.*Fell due meanwhile: Send the report", briefing)
        assert "Before leaving" in briefing
        assert "back at it" in briefing
    assert "Welcome back" not in user.run_briefing("--scheduled", now=format_january_time(15))


@pytest.mark.in_process
def test_manual_run_ends_absence(user):
    user.create_commit(user.create_repository(), "Before leaving")
    user.run_without_model()
    assert "seem to be away" in user.run_without_model("--scheduled", now=format_january_time(8))
    assert "Welcome back" in user.run_without_model(now=format_january_time(8, "09:00"))


@pytest.mark.in_process
def test_consecutive_commit_days_with_ready_draft_trigger_bold_move_once_per_week(user):
    repository = user.create_repository()
    user.write_file(
        "Briefing/Documents/Content-Pipeline/Drafts/a.md",
        "---\nstatus: ready\n---\n# Launch post",
        at=format_january_time(1),
    )
    create_daily_commits(user, repository, 4, 5, 6)
    assert "## Bold Move" not in user.run_without_model(now=format_january_time(7))

    create_daily_commits(user, repository, 7, 8)
    briefing = user.run_without_model(now=format_january_time(8))
    assert re.search("api on 4 of your last 4.*Launch post.*7 days", get_section(briefing, "Bold Move"))
    assert "## Bold Move" not in user.run_without_model(now=format_january_time(9))


@pytest.mark.in_process
def test_model_bold_move_is_accepted_only_with_detected_evidence(user, model):
    user.write_terrain("## Now\n- A task\n")

    def build_bold_move_reply(request_data):
        last_fact = request_data["facts"][-1]
        return {"bold_move": {"text": "Be bold.", "evidence": [last_fact["id"]]}}

    model.script = build_bold_move_reply
    assert "## Bold Move" not in user.run_briefing()

    user.write_file("Briefing/Documents/Content-Pipeline/Drafts/old.md", "Notes", at="2026-12-01T12:00")
    assert get_section(user.run_briefing("--force"), "Bold Move").startswith("Be bold.")
    second_request = model.get_request_data()[1]
    assert "not been touched for 35 days" in second_request["facts"][-1]["text"]


@pytest.mark.in_process
def test_missing_session_report_triggers_no_bold_move(user):
    user.write_session(["one", "two", "three"])
    for report_date in ("2026-12-30", "2027-01-02"):
        user.write_report(report_date, "## Done\n- Things\n")
    assert "## Bold Move" not in user.run_without_model()
    user.write_file("Briefing/Documents/Content-Pipeline/Drafts/old.md", "Notes", at="2026-12-01T12:00")
    assert "## Bold Move" in user.run_without_model("--force")


@pytest.mark.in_process
@pytest.mark.parametrize(
    "days, expected_is_weekly", [((11, 12), [True, False]), ((6, 7, 12, 13), [False, False, True, False])]
)
def test_weekly_review_runs_on_monday_or_in_first_briefing_of_week(user, days, expected_is_weekly):
    briefings = [user.run_without_model(now=format_january_time(day)) for day in days]
    titles = [briefing.partition("\n")[0] for briefing in briefings]
    assert [title.endswith("(Weekly Review)") for title in titles] == expected_is_weekly


def test_weekly_review_on_first_run_counts_only_user_written_commitments(user, model):
    repository = user.create_repository()
    create_daily_commits(user, repository, 1, 4, 6, 8)
    user.write_session(["go", *FAILING_RUN], repository, at=format_january_time(7, "12:00"))
    user.write_report("2027-01-06", "## Commitments\n- [x] Send the sample\n- [ ] Call finance by Jan 13\n")
    user.write_terrain("## Deadlines\n- Jan 12: Pay rent\n- Jan 14: Pay tax\n- Jan 15: Pay dues\n")
    briefing = user.run_briefing(now=format_january_time(11))
    review_section = get_section(briefing, "Weekly Review")
    assert "**api** (3 commits, 1 session)" in review_section
    assert "Yesterday's Activity" not in briefing
    assert "1 of 2 delivered. Delivered: Send the sample. Still open: 1 in today's focus." in review_section
    assert "Call finance: due Wed Jan 13" in get_section(briefing, "Today's Focus")
    assert "**Week ahead:** Fri: Pay dues." in review_section
    analysis_request, briefing_request = model.api.requests
    assert "sessions" in model.parse_request_data(analysis_request)
    assert "weekly review" in json.dumps(briefing_request["system"])
    assert "(Weekly Review)" in user.run_without_model("--weekly", now=format_january_time(13))


@pytest.mark.in_process
@pytest.mark.parametrize(
    "active_days, today, expected_is_away",
    [
        ((4, 5, 6, 7), 11, False),  # Friday off.
        ((4, 5), 11, True),
        (range(1, 22), 25, False),  # Friday off, for a user who commits every day.
        ((4, 5, 11, 12, 18, 19), 25, False),  # Works on Mondays and Tuesdays.
        ((2, 3, 9, 10, 16, 17), 23, False),  # Works on weekends.
    ],
)
def test_absence_is_counted_in_usual_working_days(user, active_days, today, expected_is_away):
    repository = user.create_repository()
    user.run_without_model(now=format_january_time(active_days[0]))
    create_daily_commits(user, repository, *active_days)
    user.run_without_model(now=format_january_time(active_days[-1] + 1))
    briefing = user.run_without_model("--scheduled", now=format_january_time(today))
    assert f"2027-01-{today}" in briefing
    assert ("seem to be away" in briefing) == expected_is_away
    assert "Welcome back" not in briefing
