"""The calendar source and section."""

import sqlite3
from contextlib import closing

import pytest
from support.calendars import DECLINED, build_calendar, build_event
from support.parsing import get_section
from support.user import EMAIL, SECRET

URL_TOKEN = "5f0c1e9a7b3d4c62a8e1"


def configure_files(user, *calendars):
    paths = [user.write_file(f"{index}.ics", calendar) for index, calendar in enumerate(calendars)]
    user.configure(calendar={"sources": list(map(str, paths))})


def test_section_merges_calendars_in_local_time_and_rundown_omits_titles(user):
    user.env["TZ"] = "Europe/Berlin"
    configure_files(
        user,
        build_calendar(
            build_event("Standup", ":20261201T083000Z", ":20261201T084500Z", "RRULE:FREQ=DAILY"),
            build_event("Offsite", ";VALUE=DATE:20270104", ";VALUE=DATE:20270107"),
            build_event("Holiday", ";VALUE=DATE:20270104", ";VALUE=DATE:20270105"),
            build_event("Webinar [x](y)", "1200", "1300", "TRANSP:TRANSPARENT"),
            build_event("Dentist", "1400", "1500", "CLASS:PRIVATE"),
            build_event("Sales", "1100", "1200", DECLINED + EMAIL),
            build_event("Flight", "2100", ":20270106T050000Z"),
        ),
        build_calendar(build_event("standup", "0830", "0845"), build_event("Dentist", "1400", "1500")),
    )
    assert get_section(user.run_without_model(), "Calendar").splitlines() == [
        "- All day, through Wed Jan 6: Offsite",
        "- 09:30–09:45: Standup",
        "- 13:00–14:00 (free): Webinar \\[x\\](y)",
        "- 15:00–16:00: Busy",
        "- 22:00–Wed Jan 6 06:00: Flight",
        "",
        "Longest free block: 09:45–15:00 (5 h 15 min).",
    ]
    rundown = user.run_cli("rundown").stdout
    assert "09:45–15:00" in rundown
    assert not any(title in rundown for title in ("Offsite", "Standup", "Webinar", "Flight"))
    assert b"Dentist" not in (user.workspace / "Briefing.md").read_bytes()

    user.configure(calendar={"working_hours": ["8am", "6pm"]})
    briefing = user.run_without_model("--force", "--weekly", now="2027-01-05T14:10")
    assert "Standup" not in briefing
    assert "2 meetings already over. Longest free block: 16:00–18:00 (2 h)." in briefing
    assert "**Meetings:** 7 in the last 7 days (1 h 45 min); 9 in the next 7 days (10 h 45 min)." in briefing


def test_failed_fetch_uses_last_copy_and_url_is_never_written(user, web):
    path = f"/ical/private-{URL_TOKEN}/basic.ics"
    event = build_event(f"Sync {URL_TOKEN} {SECRET}", "0900", "1000", "RRULE:FREQ=DAILY", "DESCRIPTION:Agenda")
    user.configure(calendar={"sources": [web.add_route(path, build_calendar(event, build_event("Invalid", "", "")))]})
    assert "Skipped 1 event" in user.run_without_model()

    web.pages[path] = "<html>Sign in</html>"
    briefing = user.run_without_model(now="2027-01-06T07:00")
    assert "- 09:00–10:00: Sync" in briefing
    assert "(7 h). From the copy of Tue Jan 5." in briefing
    assert "Could not read calendar 1 in calendar.sources" in get_section(briefing, "Problems")
    written = user.read_written_bytes().decode(errors="replace")
    assert not any(text in written for text in (URL_TOKEN, SECRET, web.url, "/ical/", "Agenda"))
    assert get_section(user.run_without_model(now="2027-01-19T07:00"), "Calendar") == ""


@pytest.mark.in_process
def test_unreadable_calendars_prevent_claim_of_free_time(user, web):
    # The loopback server has no TLS, so a request that reaches it as HTTP would be recorded.
    webcal_url = web.add_route("/a.ics", build_calendar()).replace("http", "webcal")
    user.write_file("a.ics", build_calendar(build_event("Review")))
    user.write_file("acme/a.ics", build_calendar(build_event("Excluded")))
    sources = ["~/a.ics", "~/acme/a.ics", f"calendar.test/{URL_TOKEN}.ics", webcal_url]
    user.configure(calendar={"sources": sources}, exclude=["~/acme"])
    briefing = user.run_without_model()
    expected = "- 09:00–10:00: Review\n\nA calendar could not be read, so free time is unknown."
    assert get_section(briefing, "Calendar") == expected
    assert "Could not reach the network for calendar 4" in briefing
    assert URL_TOKEN not in briefing
    assert web.requests == []

    user.configure(calendar={"sources": []})
    user.run_without_model("--force")
    with closing(sqlite3.connect(user.state_directory / "state.db")) as database:
        assert "Review" not in str(database.execute("SELECT * FROM source_states").fetchall())


@pytest.mark.in_process
def test_model_cites_meeting_only_after_open_item(user, model):
    user.write_terrain("## Now\n- [ ] Write the pricing proposal\n")
    user.write_session(["Draft the pricing table"])
    configure_files(user, build_calendar(build_event("Zenith review", "1400", "1500")))

    def build_reply(data):
        ids = {fact["kind"]: fact["id"] for fact in data.get("facts", [])}
        if not ids:
            return {"sessions": []}
        text = "Write the pricing proposal before the Zenith review at 14:00"
        return {
            "focus": [
                {"text": "Attend the Zenith review", "evidence": [ids["meeting"]]},
                {"text": text, "evidence": [ids["meeting"], ids["task"], ids["free_time"]]},
            ]
        }

    model.script = build_reply
    focus = get_section(user.run_briefing(), "Today's Focus")
    assert focus.startswith("- [ ] Write the pricing proposal before the Zenith review at 14:00")
    assert "Attend" not in focus
    assert "Zenith" not in user.run_cli("rundown").stdout
    (analysis_request,) = model.get_request_data("sessions")
    assert "Zenith" not in str(analysis_request)


def test_meetings_are_listed_while_git_hangs(user):
    configure_files(user, build_calendar(build_event("Triage")))
    user.configure(source_timeout=8)
    user.install_fake_program("git", "time.sleep(600)")
    assert "Triage" in str(user.get_facts("calendar"))


@pytest.mark.in_process
def test_instance_with_an_end_and_a_duration_keeps_its_series(user, web):
    series = build_event("Planning", "0900", "1000", "RRULE:FREQ=DAILY")
    instance = build_event("Planning", "1100", "1200", "DURATION:PT1H", "RECURRENCE-ID:20270105T090000Z")
    user.configure(calendar={"sources": [web.add_route("/work.ics", build_calendar(series, instance))]})
    assert "11:00–12:00: Planning" in user.run_without_model()
    assert web.requests[0][1]["User-Agent"].startswith("Mozilla/5.0 (compatible; morning")
