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
