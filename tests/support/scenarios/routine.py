"""Sessions that leave nothing open: quick questions and finished changes."""

import random
from collections import Counter
from itertools import cycle, product

from support.scenarios.records import WORKING_DAYS, Commit, Session
from support.transcripts import build_shell_command, build_tool_call

# fmt: off
QUESTIONS = [
    ("who calls into {0}?", "Two request handlers and one cron entry point. Nothing else imports it."),
    ("remind me how {0} gets its config", "From the environment, once, at import time."),
    ("is {0} safe across threads", "Yes. It keeps no state between calls."),
    ("when did we last touch {0}", "In November, for a rename. The logic dates from spring."),
    ("tl;dr of {0} pls, I have a call in 5", "It validates the input, does one lookup and returns a plain record."),
    ("diff between git restore and git reset again?", "restore changes files; reset moves the branch or the index."),
    ("why would {0} log twice locally", "The dev server's reloader imports it twice. Production doesn't."),
    ("cron for 02:30 on weekdays", "`30 2 * * 1-5`. Want the systemd timer version too?"),
    ("do I need to worry about None in {0}?", "No, the caller filters those out first."),
    ("409 or 422 for a duplicate name?", "409. The request is well formed but conflicts with existing state."),
    ("jq: unique values of .status", "`jq '[.[].status] | unique'`"),
]
CHANGES = [
    ("{0} is way too chatty in the logs", "Moved the per-call lines to debug. Warnings still print.",
     "Reduce log volume of {0}"),
    ("can we get types on {0}", "Annotated throughout, and the checker is clean.", "Annotate {0}"),
    ("empty input makes {0} blow up, see the trace from this morning",
     "It indexed the first row unconditionally. The new test failed before the guard and passes now.",
     "Handle empty input in {0}"),
    ("there's a ton of dead code in {0}, no?", "There was: 140 lines with no callers. Gone and committed.",
     "Remove dead code from {0}"),
    ("nobody understands {0}. write something down", "Added a docstring with an example. Happy to go deeper if useful.",
     "Document {0}"),
    ("deprecation warnings from {0} are driving me nuts", "All three were utcnow(). None are left.",
     "Replace utcnow in {0}"),
    ("pull the magic numbers out of {0}", "Five named constants, same behaviour.", "Name the constants in {0}"),
    ("{0} feels slow, have a look", "It compiled a regex per row. 900 ms down to 60.", "Speed up {0}"),
    ("errors from {0} are useless, they just say invalid", "They now name the field and the value.",
     "Improve error messages of {0}"),
]
# fmt: on


def generate_routine_events(modules_by_project, planted_events, sessions_per_day):
    """Yield sessions and their commits, so that each day has `sessions_per_day` with those in `planted_events`."""
    generator = random.Random(7)
    modules = [(project, module) for project, names in modules_by_project.items() for module in names.split(", ")]
    questions, changes = (list(product(modules, templates)) for templates in (QUESTIONS, CHANGES))
    generator.shuffle(questions)
    generator.shuffle(changes)
    planted_counts = Counter(int(event.at.split()[0]) for event in planted_events if isinstance(event, Session))
    is_change = cycle((True, False))
    for day in WORKING_DAYS:
        for index in range(sessions_per_day - planted_counts[day]):
            hour, minute = divmod(9 * 60 + 1 + index * 480 // sessions_per_day, 60)
            at = f"{day} {hour:02}:{minute:02}"
            (project, module), template = (changes if next(is_change) else questions).pop()
            prompt, answer, *subjects = (text.format(f"the {module}") for text in template)
            records = []
            for subject in subjects:
                stem = module.replace(" ", "_")
                records = [
                    build_tool_call("Edit", file_path=f"src/{stem}.py"),
                    *build_shell_command(f"pytest tests/test_{stem}.py", f"{generator.randint(4, 40)} passed"),
                ]
                yield Commit(f"{at}:50", project, subject)
            title = subjects[0] if subjects else ""
            yield Session(at, project, title, [prompt, records, answer])
