"""The calendar source and section."""

import sqlite3
import time
from contextlib import closing
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.parsing import get_section
from support.user import EMAIL, SECRET

from morning.core.config_file import parse_config
from morning.core.errors import MorningError, UsageError
from morning.sources.calendar.parser import parse_calendar

URL_TOKEN = "5f0c1e9a7b3d4c62a8e1"
CUSTOM_ZONE = (
    "BEGIN:VTIMEZONE\nTZID:Custom\nBEGIN:STANDARD\nDTSTART:16010101T000000\nTZOFFSETFROM:{0}\nTZOFFSETTO:{0}\n"
    "END:STANDARD\nEND:VTIMEZONE\n"
)


def build_event(title, start="0900", end="1000", *properties, uid=None):
    """`start` and `end` are UTC times on 2027-01-05, or else the text after the property name."""
    times = [
        f"{name}:20270105T{value}00Z" if value.isdigit() else name + value
        for name, value in (("DTSTART", start), ("DTEND", end))
        if value
    ]
    return "\n".join(["BEGIN:VEVENT", f"UID:{uid or title}", f"SUMMARY:{title}", *times, *properties, "END:VEVENT\n"])


def build_calendar(*components):
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(components)}END:VCALENDAR\n".replace("\n", "\r\n").encode()


def configure_files(user, *calendars):
    paths = [user.write_file(f"{index}.ics", calendar) for index, calendar in enumerate(calendars)]
    user.configure(calendar={"sources": list(map(str, paths))})


def parse_day(data, source="work.ics"):
    return parse_calendar(data, source, {EMAIL}, date(2027, 1, 5), date(2027, 1, 6))


@pytest.fixture
def utc_time_zone():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


SERIES = (":20261201T090000Z", ":20261201T100000Z", "RRULE:FREQ=WEEKLY")
DECLINED = "ATTENDEE;PARTSTAT=DECLINED:mailto:"
# fmt: off
EXPECTED_MEETINGS = {
    "recurring": ([build_event("A", *SERIES)], ["09:00 A"]),
    "decades_old": ([build_event("A", ":19970101T090000Z", "", "RRULE:FREQ=DAILY")], ["09:00 A"]),
    "excepted": ([build_event("A", *SERIES, "EXDATE:20270105T090000Z")], []),
    "moved": ([build_event("A", *SERIES), build_event("A", "1400", "1500", "RECURRENCE-ID:20270105T090000Z")],
              ["14:00 A"]),
    "moved_to_past": ([build_event("A", *SERIES),
                       build_event("A", ":20261210T090000Z", "", "RECURRENCE-ID:20270105T090000Z")], []),
    "private_series": ([build_event("A", *SERIES, "CLASS:PRIVATE"),
                        build_event("A", "1400", "1500", "RECURRENCE-ID:20270105T090000Z")], ["14:00 Busy"]),
    "date_only_until": ([build_event("A", ";TZID=America/New_York:20261201T090000", "",
                                     "RRULE:FREQ=WEEKLY;UNTIL=20270105")], ["14:00 A"]),
    "after_until": ([build_event("A", ":20261201T000000Z", "", "RRULE:FREQ=DAILY;UNTIL=20270104")], []),
    "maximum_until": ([build_event("A", ";TZID=America/New_York:20261201T090000", "",
                                   "RRULE:FREQ=WEEKLY;UNTIL=99991231")], ["14:00 A"]),
    "summer_start": ([build_event("A", ";TZID=Europe/Berlin:20260707T090000", "", "RRULE:FREQ=WEEKLY")], ["08:00 A"]),
    "windows_zone": ([build_event("A", ";TZID=Pacific Standard Time:20270105T090000", "")], ["17:00 A"]),
    "custom_zone": ([CUSTOM_ZONE.format("+0300"), build_event("A", ";TZID=Custom:20270105T090000", "")], ["06:00 A"]),
    "redefined_zone": ([build_event("A", ";TZID=Custom:20270105T090000", ""), CUSTOM_ZONE.format("+0100")],
                       ["08:00 A"]),
    "long_duration": ([build_event("A", ":20261201T090000Z", "", "DURATION:P60D")], ["09:00 A"]),
    "cancelled": ([build_event("A", "0900", "1000", "STATUS:cancelled")], []),
    "cancelled_in_outlook": ([build_event("Canceled: A", "0900", "1000", "X-MICROSOFT-CDO-BUSYSTATUS:FREE")], []),
    "declined": ([build_event("A", "0900", "1000", DECLINED + EMAIL.upper())], []),
    "declined_by_owner": (["X-WR-CALNAME:s@work.test\n", build_event("A", "0900", "1000", DECLINED + "s@work.test")],
                          []),
    "declined_by_other": ([build_event("A", "0900", "1000", DECLINED + "kim@work.test")], ["09:00 A"]),
}
# fmt: on


@pytest.mark.parametrize(("components", "expected"), EXPECTED_MEETINGS.values(), ids=EXPECTED_MEETINGS)
def test_parser_returns_attended_occurrences(utc_time_zone, components, expected):
    parsed = parse_day(build_calendar(*components))
    assert [f"{meeting.starts_at:%H:%M} {meeting.text}" for meeting in parsed.meetings] == expected
    assert (parsed.invalid_event_count, parsed.has_unknown_time_zone) == (0, False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\r\n", b"  \n"),
        (b"\r\n", b"\r\r\n"),
        (b"BEGIN:VCALENDAR", b"\xef\xbb\xbfbegin:vcalendar"),
        (b"\xc3\xa9", b"\xc3\r\n \xa9"),
    ],
)
def test_whitespace_bom_and_folding_do_not_change_result(utc_time_zone, old, new):
    data = build_calendar(build_event("Café", *SERIES))
    assert [meeting.text for meeting in parse_day(data.replace(old, new)).meetings] == ["Café"]


def test_unknown_time_zone_is_reported(utc_time_zone):
    assert parse_day(build_calendar(build_event("A", ";TZID=Nowhere:20270105T090000", ""))).has_unknown_time_zone


def test_address_in_url_identifies_user():
    data = build_calendar(build_event("A", "0900", "1000", DECLINED + "s@work.test"))
    assert parse_day(data, "https://calendar.test/ical/s%40work.test/basic.ics").meetings == []


@pytest.mark.parametrize(
    "arguments",
    [
        ("", ""),
        (":tomorrow", ""),
        *(
            (":20260105T090000Z", "", f"RRULE:{rule}")
            for rule in (
                "FREQ=OFTEN",
                "FREQ=SECONDLY",
                "FREQ=SECONDLY;BYSETPOS=2",
                "FREQ=DAILY;INTERVAL=0",
                "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
            )
        ),
    ],
    ids=str,
)
def test_invalid_or_pathological_event_is_skipped_alone(utc_time_zone, arguments):
    started_at = time.process_time()
    parsed = parse_day(build_calendar(build_event("Invalid", *arguments), build_event("Valid")))
    assert ([meeting.text for meeting in parsed.meetings], parsed.invalid_event_count) == (["Valid"], 1)
    assert time.process_time() - started_at < 10


@given(st.integers(0, 200), st.integers(0, 20), st.binary(max_size=8))
def test_corrupted_calendar_is_parsed_or_rejected_with_message(index, length, replacement):
    data = build_calendar(build_event("A", *SERIES))
    try:
        outcome = all(
            meeting.text for meeting in parse_day(data[:index] + replacement + data[index + length :]).meetings
        )
    except MorningError as error:
        outcome = error.hint
    assert outcome


@pytest.mark.parametrize("hours", ['["17:00", "9am"]', '["early", "17:00"]', '["09:00"]'])
def test_invalid_working_hours_are_rejected(hours):
    with pytest.raises(UsageError, match=r"calendar\.working_hours"):
        parse_config(f"[calendar]\nworking_hours = {hours}")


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
