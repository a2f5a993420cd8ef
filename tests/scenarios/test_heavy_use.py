"""Twenty sessions a day for 15 working days, with no notes, leave a short briefing and a short list of loops."""

import json
import random
import re
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import product

from support.loops import FAILING_RUN
from support.parsing import get_focus_steps, get_section
from support.transcripts import build_answer, build_interruption, build_prompt, build_shell_command, build_tool_call

WORKING_DAYS = [date(2027, 1, 4) + timedelta(weeks=week, days=day) for week in range(3) for day in range(5)]
PROJECTS = ("ledger", "ledger", "ledger", "storefront", "storefront", "infra", "mobile")
ENTITIES = (
    "invoice refund coupon webhook payout tenant catalog shipment receipt wallet voucher dispute subscription "
    "warehouse supplier basket address currency customer statement"
)
ASPECTS = "export pagination validation caching import audit search throttling archival metrics alerts encryption"
PROMISES = (
    ("Priya", "the migration plan"), ("Omar", "a capacity estimate"), ("finance", "the quarterly numbers"),
    ("Lena", "the incident timeline"), ("support", "a workaround guide"), ("Tomas", "the vendor comparison"),
    ("legal", "the retention policy"), ("Aiko", "the onboarding checklist"),
)  # fmt: skip
DAILY_MIX = {"question": 7, "finished": 7, "deferred": 2, "interrupted": 1, "failing": 1, "untested": 1}
MAX_WORDS = 500
MAX_ACTIVE_LOOPS = 15  # Not deferred.


@dataclass
class Work:
    kind: str
    project: str
    subject: str
    session_id: str = ""
    records: list = field(default_factory=list)

    @property
    def module(self):
        return self.subject.replace(" ", "_")


class Workload:
    """Writes each day's sessions, and answers the model calls as a model that reads them correctly would."""

    def __init__(self, user):
        self.user, self.random = user, random.Random(13)
        self.repositories = {name: user.create_repository(name) for name in dict.fromkeys(PROJECTS)}
        self.subjects = [" ".join(words) for words in product(ENTITIES.split(), ASPECTS.split())]
        self.random.shuffle(self.subjects)
        self.analyses, self.promises = {}, {}
        self.unfinished, self.finished_subjects, self.committed_subjects = [], [], []

    def write_day(self, day_index):
        day = WORKING_DAYS[day_index]
        # Two in three of the items left open are finished on the next day. The others are never touched again.
        resumed = [work for work in self.unfinished if self.random.random() < 2 / 3]
        self.unfinished = []
        kinds = [kind for kind, count in DAILY_MIX.items() for _ in range(count)]
        kinds.append(("promise", "decision", "promise", "waiting")[day_index % 4])
        self.random.shuffle(kinds)
        for index, work in enumerate(resumed):
            self._finish_work(work, f"{day}T08:{index:02}")
        for index, kind in enumerate(kinds):
            self._write_session(kind, day, f"{day}T{9 + index // 3:02}:{index % 3 * 20:02}")

    def _write_session(self, kind, day, at):
        subject = self.random.choice(ASPECTS.split()) if kind == "question" else self.subjects.pop()
        work = Work(kind, self.random.choice(PROJECTS), subject)
        if kind == "question":
            work.records = [f"how does postgres handle {subject}?", build_answer("It depends on the version.")]
            self._save_session(work, at, summary="")
            return
        path = self.repositories[work.project] / f"src/{work.module}.py"
        prompt, answer, summary, item = self._compose_dialogue(work, day)
        test_run = self._build_test_run(work, has_passed=kind != "failing")
        ending = [build_interruption()] if kind == "interrupted" else [*test_run, build_answer(answer)]
        title = {"type": "ai-title", "aiTitle": subject.capitalize()}
        work.records = [title, prompt, build_tool_call("Edit", file_path=str(path)), *ending]
        open_items = [dict(zip(("text", "category", "quote"), item, strict=True))] if item else []
        self._save_session(work, at, summary=summary, open_items=open_items)
        if kind in ("interrupted", "failing", "untested", "decision"):
            self.unfinished.append(work)
        elif kind == "finished":
            self.finished_subjects.append(subject)
            self.committed_subjects.append(subject)
            self.user.create_commit(self.repositories[work.project], f"Add {subject}", at)

    def _compose_dialogue(self, work, day):
        """Return the prompt, the closing message, and the analysis's summary and item (text, category, quote)."""
        kind, subject, item = work.kind, work.subject, None
        prompt, answer = f"Add {subject} to the admin API", f"Added {subject} and committed it."
        summary = f"Added {subject} to the admin API."
        match kind:
            case "deferred":
                quote = f"We can simplify the {subject} helpers later"
                item = (f"Simplify the {subject} helpers", "deferred", quote)
            case "untested":
                quote = f"The {subject} rollback is still missing"
                item = (f"Write the {subject} rollback", "next_action", quote)
            case "failing":
                answer, summary = "The implementation is complete.", f"Wrote {subject}; one test fails."
                item = (f"Fix test_{work.module}", "next_action", f"test_{work.module}")
            case "interrupted":
                summary = f"Started {subject}, then was interrupted."
            case "decision":
                quote = f"Should {subject} be opt-in or on by default?"
                item = (f"Decide whether {subject} is opt-in", "decision", quote)
            case "waiting":
                quote = f"The {subject} change needs a security review"
                item = (f"Security review of {subject}", "waiting", quote)
            case "promise":
                recipient, deliverable = PROMISES[len(self.promises)]
                self.promises[deliverable] = day + timedelta(days=3)
                quote = f"I promised {recipient} {deliverable} by {day + timedelta(days=3):%A}"
                prompt, item = f"{prompt}. {quote}.", (f"Send {recipient} {deliverable}", "commitment", quote)
        if kind in ("deferred", "untested", "decision", "waiting"):
            answer += f" {quote}" if quote.endswith("?") else f" {quote}."
        return prompt, answer, summary, item

    def _build_test_run(self, work, has_passed):
        path = f"tests/test_{work.module}.py"
        output = "9 passed" if has_passed else f"FAILED {path}::test_{work.module} - assert\n1 failed, 8 passed"
        return build_shell_command(f"pytest {path}", output, is_error=not has_passed)

    def _finish_work(self, work, at):
        answer = f"Finished {work.subject}, and the tests pass."
        records = ["go ahead and finish it", *self._build_test_run(work, has_passed=True), build_answer(answer)]
        work.records += [record if isinstance(record, str) else record | {"at": at} for record in records]
        self._save_session(work, at, summary=answer, closing_quote=answer)
        self.finished_subjects.append(work.subject)

    def _save_session(self, work, at, **analysis):
        work.session_id = work.session_id or f"{self.random.getrandbits(32):08x}-0000-4000-8000-000000000000"
        records = (build_prompt(record) if isinstance(record, str) else record for record in work.records)
        work.records = [{"at": at} | record for record in records]
        self.user.write_session(work.records, self.repositories[work.project], at, work.session_id)
        self.analyses[work.session_id[:8]] = analysis

    def build_reply(self, data):
        if "loops" not in data:
            return {}
        sessions = [{"id": session["id"], **self.analyses[session["id"]]} for session in data["sessions"]]
        for session in sessions:
            if quote := session.pop("closing_quote", None):
                own_loops = [loop for loop in data["loops"] if loop.get("session") == session["id"]]
                session["closed_items"] = [{"id": loop["id"], "quote": quote} for loop in own_loops]
        return {"sessions": sessions}


def test_three_weeks_of_twenty_sessions_a_day(user, model):
    workload = Workload(user)
    model.script = workload.build_reply
    closed_deliverables = set()
    for day_index, today in enumerate([*WORKING_DAYS[1:], date(2027, 1, 25)]):
        workload.write_day(day_index)
        now = f"{today}T07:00"
        briefing = user.run_briefing(now=now)
        loops = json.loads(user.run_cli("loops", "--json", now=now).stdout)
        active_count = sum(loop["category"] != "deferred" for loop in loops)
        print(f"{briefing}\n{today}: {len(briefing.split())} words, {len(loops)} loops, {active_count} not deferred")
        assert len(briefing.split()) < MAX_WORDS
        assert "## Problems" not in briefing
        assert active_count <= MAX_ACTIVE_LOOPS
        assert len(loops) - active_count == DAILY_MIX["deferred"] * (day_index + 1)  # They last 30 working days.

        loop_texts = " ".join(loop["text"] for loop in loops).replace("_", " ")
        focus = " ".join(get_focus_steps(briefing)).replace("_", " ").lower()
        assert focus
        assert [subject for subject in workload.finished_subjects if subject in f"{focus} {loop_texts}"] == []

        other_sections = briefing.replace(get_section(briefing, "Today's Focus"), "")
        assert [loop_id for loop_id in re.findall(r"\(`(\w{6})`\)", focus) if loop_id in other_sections] == []
        other_titles = " ".join(re.findall(r"Also: .*", briefing)).lower()
        assert [subject for subject in workload.committed_subjects if subject in other_titles] == []

        for index, (deliverable, due_on) in enumerate(workload.promises.items()):
            if deliverable in closed_deliverables:
                continue
            [loop] = [loop for loop in loops if deliverable in loop["text"]]
            assert loop["due"] == str(due_on)
            assert deliverable in briefing
            if due_on <= today and index % 4:  # One promise in four is never closed.
                user.run_cli("done", loop["id"], now=f"{today}T07:30")
                closed_deliverables.add(deliverable)
    assert len(workload.promises) == len(PROMISES)


def test_step_from_an_earlier_session_on_the_default_branch_names_that_session(user):
    user.write_session(["Backfill the invoices", *FAILING_RUN, build_answer("Stopped.")], at="2027-01-04T09:00")
    user.write_session(["Reword the signup page", build_answer("Reworded.")])
    focus = get_section(user.run_without_model(), "Today's Focus")
    assert focus.startswith("- [ ] **Reword the signup page.** Fix the failing test test_yen.")
    (loop_id,) = user.get_loop_ids().values()
    assert f"That step is from “Backfill the invoices”: `morning resume {loop_id}`" in focus
