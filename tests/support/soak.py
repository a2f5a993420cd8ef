"""Simulate a year of scheduled runs and check each briefing against independently tracked events (`make soak`).

Only the clock and the replies of the model and forges are mocked. The CLI, git, gh, glab and Claude Code are real.
"""

import argparse
import os
import random
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

from support.github_api import GitHubAPI
from support.gitlab_api import GitLabAPI, find_glab_binary
from support.memory import FIRST_SESSION, INDEX_TEXT, SECOND_SESSION, script_memory_edits
from support.messages_api import Reply
from support.model import ScriptedModel, find_claude_binary
from support.parsing import get_section
from support.processes import drop_root_file_access, wait_until
from support.soak_loops import LOOP_SOURCES, REMOTE_SOURCES, LoopOracle, build_analysis_reply
from support.transcripts import build_answer
from support.user import User
from support.web import WebServer, build_feed_item, build_rss

FAULTS = (
    "model error",
    "model hang",
    "no network",
    "unreadable directory",
    "source hang",
    "kill",
    "service outage",
    "damaged databases",
    "unreadable transcripts",
    "verification error",
)
# The loop sources whose changes may be missing until the next day's run.
STALE_SOURCES_BY_FAULT = {
    "no network": REMOTE_SOURCES,
    "service outage": REMOTE_SOURCES,
    "source hang": set(LOOP_SOURCES),
    "unreadable transcripts": {"promise", "analysis"},
}
CALENDAR = (
    "BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\nUID:1\nDTSTART:20270101T140000\nDTEND:20270101T143000\n"
    "RRULE:FREQ=DAILY\nSUMMARY:Triage\nEND:VEVENT\nEND:VCALENDAR\n"
)
PROJECTS = ("api", "site", "tools")
UNREADABLE_PROJECTS_BY_FAULT = {"source hang": set(PROJECTS), "unreadable directory": {"site"}}
CLOCK_OFFSET_DAYS = {"clock ahead": 2, "clock behind": -2}
MAX_STATE_BYTES = 5_000_000  # Without the damaged copies, which are kept for the user.
SQLITE_PAGE_BYTES = 4096

# Includes two DST transitions: March 14 in New York and October 31 in Berlin.
YEAR_SCENARIO = {
    "start_date": date(2027, 1, 5),
    "day_count": 365,
    "events": {
        date(2027, 6, 15): "Asia/Tokyo",
        date(2027, 6, 29): "Europe/Berlin",
        date(2027, 4, 21): "clock ahead",
        date(2027, 9, 8): "clock behind",
        **{date(2027, 8, day): "off" for day in range(2, 17)},
        **{date(2027, 5, day): "holiday" for day in range(10, 20)},
    },
}


class SoakSimulation:
    """`events` maps a date to a time zone name, a CLOCK_OFFSET_DAYS key, "off" (no run) or "holiday" (no work)."""

    def __init__(self, user, model, github, gitlab, seed, start_date, day_count, events, days_per_fault=3):
        self.user = user
        self.model = model
        self.github = github
        self.gitlab = gitlab
        self.rng = random.Random(seed)
        self.events = events
        self.days = [start_date + timedelta(days=offset) for offset in range(day_count)]
        powered_on_days = [day for day in self.days[1:] if events.get(day) != "off"]
        fault_days = self.rng.sample(powered_on_days, int(day_count / days_per_fault))
        self.faults = {day: FAULTS[index % len(FAULTS)] for index, day in enumerate(fault_days)}
        self.metrics = Counter()
        self.failures = []
        self.state_sizes = []
        # The test oracle: generated events, and which of them the briefings have reported.
        self.uncollected_commits = defaultdict(list)
        self.unreported_commits = defaultdict(list)
        self.stories = []
        self.releases = []
        self.report_counts = Counter()
        self.web = WebServer()
        self.server_stack = ExitStack()
        self.repositories = {name: user.create_repository(name) for name in PROJECTS}
        user.env["TZ"] = "America/New_York"
        user.copy_sample_notes()
        user.configure(news={"feeds": [f"{self.web.url}/feed"]}, monitor={"changelog": f"{self.web.url}/changelog"})
        user.configure(calendar={"sources": [f"{self.web.url}/calendar.ics"]})
        user.run_git(self.repositories["api"], "remote", "add", "origin", "git@github.com:acme/api.git")
        self.loop_oracle = LoopOracle(user, github, gitlab, self.repositories["api"], self.check_condition)
        self.loop_oracle.create_released_state(start_date)  # Before the settings that the release would reject.
        self.loop_oracle.write_tickets()
        ticket_command = {"name": "Jira", "run": ["cat", str(self.loop_oracle.tickets_path)], "format": "items"}
        user.configure(commands=[ticket_command], gitlab={"repositories": ["acme/*"]})
        model.script = self.build_reply

    @staticmethod
    def build_reply(data):
        if "loops" in data:
            return build_analysis_reply(data)
        fields = {"why": "Relevant.", "what": "It happened.", "so_what": "It matters."}
        return {"news": [{"id": story["id"], **fields} for story in data["news"][:3]]} if "news" in data else {}

    def run_all_days(self):
        with self.server_stack:
            self.server_stack.enter_context(self.web)
            self.releases.append("## 1.0.0\n- The baseline\n")
            self.update_routes()
            for day in self.days:
                self.simulate_day(day)
            final_day = self.days[-1] + timedelta(days=1)
            self.run_and_check_briefing(final_day, final_day, is_scheduled=False)
        self.loop_oracle.check_history(final_day)
        self.metrics += self.loop_oracle.metrics
        reported_count, created_count = self.metrics["commits reported"], self.metrics["commits created"]
        self.check_condition(reported_count == created_count, f"reported {reported_count} of {created_count} commits")
        changes = re.findall(r"change\d+x", "".join(self.releases))
        unreported_changes = [change for change in changes if not self.report_counts[change]]
        self.check_condition(not unreported_changes, f"unreported changes: {unreported_changes}")
        return self

    def simulate_day(self, day):
        event = self.events.get(day, "")
        if "/" in event:
            self.user.env["TZ"] = event
        # The first day is never skipped, because its run records the changelog baseline.
        is_skippable = not event and day not in self.faults and day != self.days[0]
        if event == "off" or (is_skippable and self.rng.random() < 0.08):
            self.metrics["days powered off"] += 1
        else:
            self.run_and_check_briefing(day + timedelta(days=CLOCK_OFFSET_DAYS.get(event, 0)), day)
            if event != "holiday" and (day.weekday() < 5 or self.rng.random() < 0.2):
                self.generate_activity(day)
        self.generate_stories_and_releases(day)
        self.loop_oracle.delete_expired_transcripts(day)

    def check_condition(self, condition, message):
        """Record `message` as a failure if `condition` is false, without stopping the simulation."""
        if not condition:
            self.failures.append(message)

    def generate_activity(self, day):
        for _ in range(self.rng.choice((1, 2, 4, 12))):
            project = self.rng.choice(PROJECTS)
            subject = f"commit{self.metrics['commits created']}x"
            timestamp = f"{day}T{self.rng.choice((9, 11, 14, 17, 20, 23)):02}:{self.rng.randint(0, 59):02}"
            self.user.create_commit(self.repositories[project], subject, timestamp, files={"file": subject})
            self.uncollected_commits[project].append((self.user.parse_time(timestamp), subject))
            self.metrics["commits created"] += 1
        records = [f"Work of {day}", build_answer("Done.")]
        self.user.write_session(records, cwd=self.repositories["api"], at=f"{day}T16:00")
        self.loop_oracle.close_due_loops(day)
        self.loop_oracle.create_loops(day)

    def generate_stories_and_releases(self, day):
        for _ in range(self.rng.randint(0, 6)):
            index = len(self.stories)
            url = f"https://site{index % 7}.test/story{index}x"
            self.stories.append(build_feed_item(f"Headline story{index}x", url, f"{day}T12:00"))
        if self.stories and self.rng.random() < 0.2:  # Repost an earlier story with a new date and URL.
            repost = self.rng.choice(self.stories[-40:]).replace("</link>", "?utm_source=again</link>")
            self.stories.append(re.sub("<pubDate>.*</pubDate>", f"<pubDate>{day}T13:00:00Z</pubDate>", repost))
        if self.rng.random() < 0.4:
            patch_version = len(self.releases)
            self.releases.append(f"## 1.0.{patch_version}\n- Breaking: change{patch_version}x\n")
        self.update_routes()

    def update_routes(self):
        self.web.add_route("/calendar.ics", CALENDAR)
        self.web.add_route("/feed", build_rss(*reversed(self.stories[-30:])))
        self.web.add_route("/changelog", "\n".join(reversed(self.releases)))

    @contextmanager
    def inject_fault(self, fault, day):
        user = self.user
        with ExitStack() as cleanup:
            cleanup.callback(user.configure, source_timeout=60, claude={"timeout": 180})
            cleanup.callback(setattr, self.model, "script", self.build_reply)
            match fault:
                case "model error":
                    status = self.rng.choice((400, 401, 529))
                    self.model.script = lambda _: Reply(status=status, text="No")
                case "model hang":
                    user.configure(claude={"timeout": 2})
                    self.model.script = lambda _: Reply(hang=True)
                case "no network" | "service outage":
                    self.inject_remote_fault(fault, cleanup)
                case "verification error":
                    cleanup.enter_context(self.fail_memory_verification(day))
                case "damaged databases":
                    for name in ("state.db", "history.db"):
                        with (user.state_directory / name).open("r+b") as file:
                            file.truncate(file.seek(0, os.SEEK_END) - SQLITE_PAGE_BYTES // 2)
                case "unreadable transcripts":
                    (user.claude_directory / "projects").chmod(0)
                    cleanup.callback((user.claude_directory / "projects").chmod, 0o755)
                case "unreadable directory":
                    self.repositories["site"].chmod(0)
                    cleanup.callback(self.repositories["site"].chmod, 0o755)
                case "source hang":
                    user.configure(source_timeout=4)
                    user.install_fake_program("git", "time.sleep(600)")
                    cleanup.callback((user.bin_directory / "git").symlink_to, shutil.which("git"))
                    cleanup.callback((user.bin_directory / "git").unlink)
            yield

    def inject_remote_fault(self, fault, cleanup):
        """Make the web server, both forges and the ticket command fail, until the ExitStack `cleanup` closes."""
        cleanup.callback(self.loop_oracle.write_tickets)
        if fault == "no network":
            self.server_stack.close()
            cleanup.callback(self.restart_server)
            hidden_socket = self.github.socket_path.rename(self.github.socket_path.with_suffix(".hidden"))
            cleanup.callback(hidden_socket.rename, self.github.socket_path)
            cleanup.enter_context(patch.object(self.gitlab, "status", 503))
            self.loop_oracle.tickets_path.unlink()
        else:
            self.web.add_route("/calendar.ics", "<html>Sign in</html>")
            cleanup.callback(self.update_routes)
            cleanup.enter_context(patch.object(self.github, "raw_response", (502, "<html>Bad Gateway</html>")))
            cleanup.enter_context(patch.object(self.gitlab, "are_lists_empty", new=True))
            self.loop_oracle.tickets_path.write_text(self.rng.choice(("", "<html>Sign in</html>")))

    @contextmanager
    def fail_memory_verification(self, day):
        """Propose a memory edit that passes the guards, fail its verification, and check that it is not applied."""
        user, build_reply, directory = self.user, self.model.script, "/Users/sam/code/docs"
        index_path = user.write_file(user.get_project_directory(directory) / "memory/MEMORY.md", INDEX_TEXT)
        statement = f"Tests run with pytest{day:%j}"
        for session_id in (FIRST_SESSION, SECOND_SESSION):
            user.write_session([statement], directory, f"{day}T06:00", session_id, uuid=f"{session_id}-{day}")
        script_memory_edits(self.model, index_path, {"new": f"- {statement}"}, verify=lambda _: Reply(status=400))
        build_memory_reply, call_count = self.model.script, len(self.model.get_request_data("edits"))
        self.model.script = lambda data: build_reply(data) or build_memory_reply(data)
        yield
        self.check_condition(len(self.model.get_request_data("edits")) > call_count, f"{day}: no verification call")
        self.check_condition(index_path.read_text() == INDEX_TEXT, f"{day}: an unverified memory edit was applied")
        index_path.unlink()  # Otherwise each later run would make a memory call.

    def restart_server(self):
        self.web = self.server_stack.enter_context(WebServer(self.web.server_port))
        self.update_routes()

    def run_and_check_briefing(self, clock_date, day, is_scheduled=True):
        """Run at 07:00, and again at 08:00 after a fault. `clock_date` is the system date and `day` the true date."""
        user, fault = self.user, self.faults.get(day, "")
        briefing_path = user.archive / f"{clock_date}-Briefing.md"
        arguments = ["run", "--scheduled"] if is_scheduled else ["run"]
        previous_mtime = briefing_path.stat().st_mtime_ns if briefing_path.exists() else None
        with self.inject_fault(fault, clock_date):
            process = user.start_cli(*arguments, now=f"{clock_date}T07:00", preexec_fn=drop_root_file_access)
            if fault == "kill":
                with suppress(subprocess.TimeoutExpired):
                    process.wait(self.rng.uniform(0.1, 1.5))
                process.send_signal(self.rng.choice((signal.SIGKILL, signal.SIGTERM, signal.SIGINT)))
            _, stderr = process.communicate(timeout=120)
        if fault != "kill":
            self.check_condition(process.returncode == 0, f"{day}: exit code {process.returncode}: {stderr}")
            self.check_condition(briefing_path.exists(), f"{day}: no briefing after the 07:00 run: {stderr}")
        self.metrics["runs interrupted by a kill"] += fault == "kill" and process.returncode != 0
        wait_until(lambda: not user.list_processes())
        if fault:
            user.run_cli(*arguments, now=f"{clock_date}T08:00")
            self.metrics[f"faults: {fault}"] += 1
        briefing = user.read_briefing(briefing_path) if briefing_path.exists() else ""
        self.metrics["days powered on"] += 1
        self.metrics["days with a briefing"] += briefing.startswith(f"# Good Morning — {clock_date}")
        self.check_briefing_text(day, briefing)
        is_rewritten = briefing and briefing_path.stat().st_mtime_ns != previous_mtime
        stale_sources = STALE_SOURCES_BY_FAULT.get(fault, ()) if is_rewritten else LOOP_SOURCES
        self.loop_oracle.check_loops(clock_date, briefing if is_rewritten else None, stale_sources)
        if is_rewritten:
            self.mark_commits_collected(user.parse_time(f"{clock_date}T07:00"), fault)
            if "seem to be away" not in briefing:
                # Under load, the short `source_timeout` of "source hang" can also stop the calendar source.
                self.check_condition("Triage" in briefing or fault == "source hang", f"{day}: the meeting is missing")
                self.check_commits(day, briefing)
                self.check_duplicates(day, briefing, user.archive / f"{clock_date}-Claude-Code-Changes.md")
        state_size = sum(path.stat().st_size for path in user.state_directory.rglob("*") if "damaged" not in path.name)
        self.state_sizes.append(state_size)
        self.check_condition(
            state_size < MAX_STATE_BYTES, f"{day}: state is {state_size} bytes, limit {MAX_STATE_BYTES}"
        )

    def mark_commits_collected(self, now, fault):
        """Move commits dated up to `now` to `unreported_commits`, except in projects that `fault` made unreadable."""
        for project in set(PROJECTS) - UNREADABLE_PROJECTS_BY_FAULT.get(fault, set()):
            commits = self.uncollected_commits[project]
            self.unreported_commits[project] += [subject for timestamp, subject in commits if timestamp <= now]
            self.uncollected_commits[project] = [
                (timestamp, subject) for timestamp, subject in commits if timestamp > now
            ]

    def check_briefing_text(self, day, briefing):
        word_count = len(briefing.split())
        self.check_condition(briefing, f"{day}: briefing is missing or empty")
        self.check_condition(word_count < 500, f"{day}: briefing has {word_count} words, limit 500")
        has_problem = re.search("without the model|crashed|own words", briefing)
        self.check_condition(not has_problem, f"{day}: unexpected problem: {get_section(briefing, 'Problems')}")

    def check_commits(self, day, briefing):
        counts = {name: int(count) for name, count in re.findall(r"(?m)^- \*\*(\w+)\*\* \((\d+) commit", briefing)}
        new_commits = {name: self.unreported_commits.pop(name) for name in PROJECTS if self.unreported_commits[name]}
        expected_counts = {name: len(subjects) for name, subjects in new_commits.items()}
        if "No new work" in briefing:
            self.check_condition(not new_commits, f"{day}: reported no new work, expected {new_commits}")
        elif "Weekly Review" in briefing or "Welcome back" in briefing:  # Both include previously reported commits.
            includes_all = all(counts.get(name, 0) >= count for name, count in expected_counts.items())
            self.check_condition(includes_all, f"{day}: commit counts {counts}, expected at least {expected_counts}")
        else:
            self.check_condition(
                counts == expected_counts, f"{day}: commit counts {counts}, expected {expected_counts}"
            )
            activity = get_section(briefing, "Yesterday's Activity")  # A workstream's entry names its last commit.
            unexpected_subjects = set(re.findall(r"commit\d+x", activity)).difference(*new_commits.values())
            self.check_condition(not unexpected_subjects, f"{day}: commits reported twice: {unexpected_subjects}")
        self.metrics["commits reported"] += sum(expected_counts.values())

    def check_duplicates(self, day, briefing, report_path):
        stories = re.findall(r"Headline (story\d+x)", briefing)
        is_report_linked = f"[{report_path.name}]" in briefing
        changes = set(re.findall(r"change\d+x", report_path.read_text())) if is_report_linked else ()
        self.report_counts.update([*stories, *changes])
        duplicates = [name for name in (*stories, *changes) if self.report_counts[name] > 1]
        self.check_condition(not duplicates, f"{day}: stories or changes reported twice: {duplicates}")
        self.metrics.update({"stories reported": len(stories), "changes reported": len(changes)})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    start_time = time.monotonic()
    with tempfile.TemporaryDirectory() as temporary_directory:
        user = User(Path(os.path.realpath(temporary_directory), "home"))
        (user.bin_directory / "claude").symlink_to(find_claude_binary())
        (user.bin_directory / "gh").symlink_to(shutil.which("gh"))
        (user.bin_directory / "glab").symlink_to(find_glab_binary())
        with ScriptedModel().serve(user) as model, GitHubAPI().serve(user) as github, GitLabAPI().serve(user) as gitlab:
            simulation = SoakSimulation(user, model, github, gitlab, seed, **YEAR_SCENARIO).run_all_days()
        log_size = len(user.read_log())
    for name, count in sorted(simulation.metrics.items()):
        print(f"{name:40}{count:6}")
    sizes, failures = simulation.state_sizes, simulation.failures
    peak_sizes = [max(sizes[: len(sizes) * quarter // 4]) // 1000 for quarter in (1, 2, 3, 4)]
    print(f"Peak state size by the end of each quarter: {peak_sizes} KB; final log size: {log_size // 1000} KB")
    print(*failures, f"{len(failures)} failures; seed {seed}; {time.monotonic() - start_time:.0f} s", sep="\n")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
