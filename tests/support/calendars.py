"""Builds an iCalendar file for tests that need meetings and do not test the parser."""


def write_calendar(user, day, meetings):
    """Configure a calendar with `meetings` on `day`. Each is (start, end, title), with times such as "0930"."""
    prefix = day.replace("-", "")
    events = "".join(
        f"BEGIN:VEVENT\nUID:{index}\nDTSTART:{prefix}T{start}00Z\nDTEND:{prefix}T{end}00Z\nSUMMARY:{title}\nEND:VEVENT\n"
        for index, (start, end, title) in enumerate(meetings)
    )
    path = user.write_file("work.ics", f"BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n")
    user.configure(calendar={"sources": [str(path)]})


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


DECLINED = "ATTENDEE;PARTSTAT=DECLINED:mailto:"
