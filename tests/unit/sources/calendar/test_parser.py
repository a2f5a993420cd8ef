from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.calendars import DECLINED, build_calendar, build_event
from support.user import EMAIL

from morning.core.errors import MorningError
from morning.sources.calendar.parser import parse_calendar

CUSTOM_ZONE = (
    "BEGIN:VTIMEZONE\nTZID:Custom\nBEGIN:STANDARD\nDTSTART:16010101T000000\nTZOFFSETFROM:{0}\nTZOFFSETTO:{0}\n"
    "END:STANDARD\nEND:VTIMEZONE\n"
)


def parse_day(data, source="work.ics"):
    return parse_calendar(data, source, {EMAIL}, date(2027, 1, 5), date(2027, 1, 6))


SERIES = (":20261201T090000Z", ":20261201T100000Z", "RRULE:FREQ=WEEKLY")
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
    "hourly": ([build_event("A", ":20270105T090000Z", "", "RRULE:FREQ=HOURLY;COUNT=2")], ["09:00 A", "10:00 A"]),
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
def test_parser_returns_attended_occurrences(components, expected):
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
def test_whitespace_bom_and_folding_do_not_change_result(old, new):
    data = build_calendar(build_event("Café", *SERIES))
    assert [meeting.text for meeting in parse_day(data.replace(old, new)).meetings] == ["Café"]


def test_unknown_time_zone_is_reported():
    assert parse_day(build_calendar(build_event("A", ";TZID=Nowhere:20270105T090000", ""))).has_unknown_time_zone


def test_address_in_url_identifies_user():
    data = build_calendar(build_event("A", "0900", "1000", DECLINED + "s@work.test"))
    assert parse_day(data, "https://calendar.test/ical/s%40work.test/basic.ics").meetings == []
    assert len(parse_day(data, "https://calendar.test/ical/kim%40work.test/basic.ics").meetings) == 1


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
                "FREQ=HOURLY;BYSETPOS=2",
                "FREQ=DAILY;BYHOUR=1,2,3,4,5;BYMINUTE=1,2,3,4,5",
                "FREQ=DAILY;INTERVAL=7;BYDAY=TU",
                "FREQ=DAILY;INTERVAL=0",
                "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
            )
        ),
    ],
    ids=str,
)
@pytest.mark.timeout(60)
def test_invalid_or_pathological_event_is_skipped_alone(arguments):
    parsed = parse_day(build_calendar(build_event("Invalid", *arguments), build_event("Valid")))
    assert ([meeting.text for meeting in parsed.meetings], parsed.invalid_event_count) == (["Valid"], 1)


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
