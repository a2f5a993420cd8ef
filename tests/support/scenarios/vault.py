"""An Obsidian vault that two machines sync, with a few sessions and commits."""

from support.scenarios.records import Commit, NoteEdit, Scenario, Session, Work
from support.scenarios.routine import generate_routine_events
from support.transcripts import build_interruption, build_shell_command

BOARD, CLIENTS, REMINDERS = "Board.md", "Projects/Clients.md", "Reminders.md"


def write_daily_note(day, text):
    return NoteEdit(f"{day} 17:30", f"Daily/2027-01-{day:02}.md", f"---\ntags: [daily]\n---\n{text}\n")


def check_box(at, path, text):
    return NoteEdit(at, path, f"- [x] {text}", f"- [ ] {text}")


def complete_card(at, card):
    return NoteEdit(at, BOARD, "", f"- [ ] {card}\n"), NoteEdit(
        at, BOARD, f"**Complete**\n- [x] {card}", "**Complete**"
    )


# fmt: off
MODULES = {"booking": "slot picker, mail template, price formatter", "site": "feed builder, image resizer"}
EVENTS = [
    NoteEdit("4 08:00", BOARD, "---\nkanban-plugin: board\n---\n\n## Backlog\n\n- [ ] Dark mode\n- [ ] Gift cards\n\n"
             "## Doing\n\n- [ ] Waitlist emails @{2027-01-08}\n- [ ] Stripe upgrade @{2027-01-20}\n\n"
             "## Done\n\n**Complete**\n- [x] Holiday hours\n"),
    NoteEdit("4 08:05", CLIENTS, "# Clients\n\n## Harbor Yoga\n- [ ] December invoice ⏫ 📅 2027-01-06\n"
             "- [ ] Renewal proposal for [[Noor]] 🛫 2027-01-11 📅 2027-01-15\n\n## Own business\n"
             "- [ ] Quarterly VAT #admin 📅 2027-01-22\n- [ ] Shop around for insurance 🔽 📅 2027-03-01\n"),
    NoteEdit("4 08:10", REMINDERS, "# Reminders\n"),
    write_daily_note(4, "Slow start, inbox mostly.\n- [x] Clear inbox\n- [ ] Ring the accountant back"),
    check_box("5 10:00", "Daily/2027-01-04.md", "Ring the accountant"),
    write_daily_note(5, "Accountant says the laptop is deductible. Read about [[Local-first]]."),
    check_box("6 09:30", CLIENTS, "December invoice"),
    Session("6 15:10", "booking", "Waitlist notifications", [
        "when someone cancels, the next person in line should hear about it",
        build_shell_command("pytest", "FAILED tests/test_queue.py::test_notifies_once\n1 failed", is_error=True),
        "The mail goes out. Two cancellations close together reach the same person twice, though."]),
    Session("7 11:10", "booking", "Waitlist notifications", [
        "lock the row?", build_shell_command("pytest", "58 passed"), "Yes, FOR UPDATE SKIP LOCKED settles it."]),
    Commit("7 11:20", "booking", "Notify the waitlist after a cancellation"),
    write_daily_note(7, "## Call with [[Jonas]]\nHe likes the redesign.\n- [ ] get Jonas the hosting quote by Monday"),
    *complete_card("8 14:00", "Waitlist emails @{2027-01-08}"),
    write_daily_note(8, "Shipped. Left early."),
    check_box("11 12:00", "Daily/2027-01-07.md", "get Jonas"),
    NoteEdit("11 20:00", REMINDERS, "- passport photos, appointment is Jan 13\n"),
    Session("12 14:10", "booking", "Attendance numbers", [
        "how many no-shows in December? Ines asked at the studio and I said I'd have a breakdown for her by Thursday",
        "61 of 840 bookings."]),
    NoteEdit("13 13:00", REMINDERS, "", "- passport photos, appointment is Jan 13\n"),
    write_daily_note(13, "Half the day at the town hall.\n- [ ] maybe try a standing desk"),
    Session("14 10:10", "booking", "Chart colours", [
        "Ines got the breakdown and wants the same blue on her flyer, what's the hex", "#2B6CB0."]),
    check_box("15 16:00", CLIENTS, "Renewal proposal"),
    write_daily_note(15, "Proposal went out. Noor is away until February."),
    Session("18 19:10", "site", "Portfolio redirects", [
        "old /work links 404 since the redesign, set up redirects", [build_interruption()]], machine_index=1),
    Commit("19 19:00", "site", "Redirect old /work links", machine_index=1),
    write_daily_note(19, "- [ ] Send Jonas the DNS records 📅 2027-01-21"),
    Commit("20 11:00", "booking", "Upgrade the Stripe client"),
    *complete_card("20 11:30", "Stripe upgrade @{2027-01-20}"),
    check_box("21 10:00", "Daily/2027-01-19.md", "Send Jonas"),
    write_daily_note(22, "Lost the day to a dentist visit. Receipts are still in the shoebox."),
]
WORK = {
    "accountant": Work("Ring the accountant back", "accountant", 4, 5),
    "invoice": Work("Send the December invoice", "december invoice", 4, 6, 6),
    "waitlist": Work("Ship the waitlist emails", "waitlist emails", 4, 8, 8),
    "test": Work("Fix test_notifies_once", "notifies.once", 6, 7),
    "quote": Work("Send Jonas the hosting quote", "hosting quote", 7, 11, 11),
    "passport": Work("Get passport photos", "passport", 11, 13, 13),
    "breakdown": Work("Send Ines the no-show breakdown", "breakdown", 12, 14, 14,
                      "I'd have a breakdown for her by Thursday", "Ines got the breakdown"),
    "renewal": Work("Send Noor the renewal proposal", "renewal proposal", 4, 15, 15),
    "redirects": Work("Redirect the old /work links (second machine)", "redirects", 18, 19),
    "stripe": Work("Upgrade Stripe", "stripe upgrade", 4, 20, 20),
    "dns": Work("Send Jonas the DNS records", "DNS records", 19, 21, 21),
    "vat": Work("File the quarterly VAT", "quarterly VAT", 4, None, 22),
}
FIRST_ACTIONS = {
    5: "invoice accountant", 6: "invoice", 7: "test waitlist", 8: "waitlist", 11: "quote", 12: "passport renewal",
    13: "passport breakdown", 14: "breakdown", 15: "renewal", 18: "stripe", 19: "stripe", 20: "stripe", 21: "dns",
    22: "vat", 25: "vat",
}
# fmt: on
SCENARIO = Scenario(
    tuple(MODULES),
    [*EVENTS, *generate_routine_events(MODULES, EVENTS, 2)],
    WORK,
    FIRST_ACTIONS,
    settings={"notes": {"include": ["~/Briefing/**/*.md"]}},
    machine_count=2,
)
