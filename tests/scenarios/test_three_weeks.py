"""A three-week scenario with the expected output for each day. `pytest -s` prints the briefings."""

import re

from support.parsing import get_focus_steps
from support.transcripts import build_answer

INITIAL_TERRAIN = """\
## Now
- [ ] Add retry jitter
- [ ] Rewrite the pricing page

## Waiting On
- Signed contract from Acme, sent Dec 28

## Deadlines
- 2027-01-08: VAT return
- 2027-01-20: Conference abstract
- 2027-03-01: Renew the domain

## Later
- Learn Zig
"""


class Scenario:
    """Simulates user activity. Each `simulate_january_N` method runs after the briefing of day N."""

    def __init__(self, user):
        self.user = user
        self.repository = user.create_repository(with_remote=True)
        self.terrain_path = user.write_terrain(INITIAL_TERRAIN)
        self.day = 4

    def format_time(self, time_of_day):
        return f"2027-01-{self.day:02}T{time_of_day}"

    def create_commit(self, subject, push=True):
        self.user.create_commit(self.repository, subject, self.format_time("15:00"))
        if push:
            self.user.run_git(self.repository, "push", "origin", "HEAD")

    def write_session(self, topic, *records):
        self.user.write_session([topic, "go on", "thanks", *records], cwd=self.repository, at=self.format_time("14:00"))

    def edit_terrain(self, old_text, new_text):
        content = self.terrain_path.read_text()
        assert old_text in content
        self.terrain_path.write_text(content.replace(old_text, new_text))

    def run_item_command(self, command, item_text, *arguments):
        now = self.format_time("16:00")
        item_id = self.user.get_loop_ids(now)[item_text]
        self.user.run_cli(command, item_id, *arguments, now=now)

    def simulate_current_day(self):
        if simulate_activity := getattr(self, f"simulate_january_{self.day}", None):
            simulate_activity()

    def simulate_january_4(self):
        self.write_session("Fix the flaky webhook test", build_answer("It passes now."))
        self.user.write_report("2027-01-04", "## Next Steps\n- Raise the queue timeout\n")
        self.create_commit("Fix the flaky webhook test")

    def simulate_january_5(self):
        self.create_commit("Added jitter to retries")
        self.user.write_report("2027-01-05", "## Commitments\n- Send Dana the benchmark by Friday\n- Book the venue\n")

    def simulate_january_6(self):
        self.edit_terrain("[ ] Add retry", "[x] Add retry")
        self.user.run_git(self.repository, "switch", "-c", "export")
        self.create_commit("Stream the CSV", push=False)

    def simulate_january_7(self):
        self.run_item_command("done", "Send Dana the benchmark")
        self.create_commit("Quote commas in cells")

    def simulate_january_8(self):
        self.edit_terrain("- 2027-01-08: VAT return\n", "")
        self.create_commit("Tidy the logging")

    def simulate_january_11(self):
        self.run_item_command("done", "Raise the queue timeout")
        self.create_commit("Speed up search")

    def simulate_january_12(self):
        self.run_item_command("snooze", "Book the venue", 10)
        self.create_commit("Cache the index")

    def simulate_january_13(self):
        self.edit_terrain("- Signed contract from Acme, sent Dec 28\n", "")
        self.create_commit("Bump the parser")

    def simulate_january_14(self):
        self.write_session("Plan the billing migration", build_answer("Next, backfill the old invoices."))

    def simulate_january_21(self):  # First activity after a six-day absence, one day past a due date.
        self.create_commit("Backfill old invoices")

    def simulate_january_22(self):
        self.edit_terrain("- 2027-01-20: Conference", "- [x] 2027-01-20: Conference")
        self.create_commit("Drop the legacy table")


# Day of month -> (first word of each focus step in order, keys of NOTICE_PATTERNS that match the briefing).
EXPECTED_BY_DAY = {
    5: ("VAT Raise Add", "later"),
    6: ("VAT Send Book", "confirmation"),
    7: ("VAT Send Push", ""),
    8: ("VAT Review Rewrite", ""),
    9: ("Review Rewrite Book", ""),  # The drift is about a focus item, so it is no Bold Move.
    10: ("Review Rewrite Book", "recap"),
    11: ("Review Rewrite Book", "review"),
    12: ("Review Book", "stalled later"),
    13: ("Review Conference", ""),
    14: ("Review Conference", ""),
    15: ("Review Nothing Conference", ""),
    16: ("Review Nothing Conference", "recap"),
    17: ("Conference Review", "recap"),
    18: ("Conference Review", "review"),  # A Friday off and a weekend are not an absence.
    19: ("Conference Nothing Review", "recap later"),
    20: ("Conference Nothing Review", "absence"),
    21: ("Conference Nothing Review", "absence"),
    22: ("Conference Review Book", "welcome"),
    23: ("Review Book", ""),
    24: ("Review Book", "recap"),
    25: ("Review Book", "review"),
}
NOTICE_PATTERNS = {
    "confirmation": r"Is “Add retry jitter” done\? Your commit of Tue Jan 5",
    "stalled": r"Stuck, with no movement",
    "drift": r"api on 5 of your last 5 working days, while “Rewrite the pricing page”",
    "review": r"\(Weekly Review\)",
    "recap": r"No new work",
    "absence": r"seem to be away",
    "welcome": r"Welcome back",
    "later": r"Later: Renew the domain",
}


def summarize_briefing(briefing):
    """Return `briefing` in the format of the EXPECTED_BY_DAY values."""
    focus_words = [step.split()[0] for step in get_focus_steps(briefing)]
    notice_names = [name for name, pattern in NOTICE_PATTERNS.items() if re.search(pattern, briefing)]
    return " ".join(focus_words), " ".join(notice_names)


def find_days_containing(briefings, text):
    return [day for day, briefing in briefings.items() if text in briefing]


def test_three_week_scenario_produces_expected_focus_and_notices_each_day(user):
    scenario = Scenario(user)
    scenario.simulate_current_day()
    briefings = {}
    for day in range(5, 26):
        scenario.day = day
        briefings[day] = user.run_without_model("--scheduled", now=scenario.format_time("07:00"))
        print(briefings[day])
        scenario.simulate_current_day()

    assert {day: summarize_briefing(briefing) for day, briefing in briefings.items()} == EXPECTED_BY_DAY
    assert find_days_containing(briefings, "## Bold Move") == []
    assert find_days_containing(briefings, "unpushed") == [7]
    assert find_days_containing(briefings, "Acme") == list(range(5, 13))
    assert "2 of 5 delivered. Delivered: Add retry jitter; Send Dana the benchmark." in briefings[11]
    assert "Fell due meanwhile: Conference abstract" in briefings[22]
    assert "Plan the billing migration" in briefings[22]
    assert find_days_containing(briefings, "Zig") == []
    assert find_days_containing(briefings, "Session report") == []
