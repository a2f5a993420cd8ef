"""Replays a scenario's events, and runs `morning` on each working morning."""

import shutil
import uuid
from collections import defaultdict
from contextlib import nullcontext
from itertools import cycle

from support.github_api import GitHubAPI, build_node, build_user
from support.scenarios import team, vault
from support.scenarios.records import BRIEFING_DAYS, Commit, NoteEdit, PullRequest, Session, format_timestamp
from support.transcripts import build_answer, build_prompt
from support.user import User

SCENARIOS = {"team": team.SCENARIO, "vault": vault.SCENARIO}


class ScenarioDriver:
    """`user` is the first machine. The others share its workspace and never call the model."""

    def __init__(self, scenario, user):
        self.scenario, self.github = scenario, GitHubAPI()
        self.machines = [user, *(User(user.home.with_name(f"home-{n}")) for n in range(1, scenario.machine_count))]
        self.records_by_session, self.sessions_by_short_id, self.pull_requests = defaultdict(list), {}, {}
        user.workspace.mkdir()
        for machine in self.machines:
            if machine is not user:
                machine.workspace.symlink_to(user.workspace)
            machine.configure(**scenario.settings)
            for project in scenario.projects:
                repository = machine.create_repository(project, with_remote=True)
                machine.run_git(repository, "remote", "set-url", "origin", f"git@github.com:acme/{project}.git")
        if scenario.meetings:
            self._write_calendar(user)
        if scenario.uses_github:
            (user.bin_directory / "gh").symlink_to(shutil.which("gh"))

    def generate_briefings(self, *, use_model, timeout=120):
        """Yield the day, the machine's index and the text of each briefing. `timeout` is in seconds per run."""
        events = sorted(self.scenario.events, key=lambda event: format_timestamp(event.at))
        with self.github.serve(self.machines[0]) if self.scenario.uses_github else nullcontext():
            for day in BRIEFING_DAYS:
                now = format_timestamp(f"{day} 07:00")
                while events and format_timestamp(events[0].at) < now:
                    self._apply_event(events.pop(0))
                for index, machine in enumerate(self.machines):
                    arguments = [] if use_model and index == 0 else ["--no-model"]
                    machine.run_cli("run", *arguments, now=now, timeout=timeout)
                    yield day, index, machine.read_briefing()

    def _apply_event(self, event):
        at = format_timestamp(event.at)
        match event:
            case Session():
                self._write_session(event, at)
            case Commit():
                machine, checkout = self._prepare_checkout(event)
                machine.create_commit(checkout, event.subject, at, files={"CHANGES": event.subject})
                machine.run_git(
                    checkout, "update-ref", f"refs/remotes/origin/{event.branch}", "HEAD"
                )  # As a push does.
            case PullRequest():
                self._update_pull_request(event, f"{at}:00Z")
            case NoteEdit():
                path = self.machines[0].workspace / event.path
                text = path.read_text() if path.exists() else ""
                assert event.old_text in text, f"{event.path} does not contain {event.old_text!r}"
                text = text.replace(event.old_text, event.text) if event.old_text else text + event.text
                self.machines[0].write_file(path, text, at)

    def _prepare_checkout(self, event):
        """Return the machine and the directory of `event.branch`, adding a worktree if it has none."""
        machine = self.machines[event.machine_index]
        repository = machine.home / "code" / event.project
        checkout = repository if event.branch == "main" else machine.home / "worktrees" / event.branch
        if not checkout.exists():
            machine.run_git(repository, "worktree", "add", "-b", event.branch, checkout)
        return machine, checkout

    def _write_session(self, session, at):
        machine, checkout = self._prepare_checkout(session)
        session_id = str(uuid.uuid5(uuid.NAMESPACE_OID, session.title or at))
        self.sessions_by_short_id[session_id[:8]] = session
        records, builders = self.records_by_session[session_id], cycle((build_prompt, build_answer))
        if session.title and not records:
            records.append({"type": "ai-title", "aiTitle": session.title, "at": at})
        for entry in session.dialogue:
            new_records = [next(builders)(entry)] if isinstance(entry, str) else entry
            records += [record | {"at": f"{at}:{len(records) + n:02}"} for n, record in enumerate(new_records)]
        machine.write_session(records, checkout, records[-1]["at"], session_id, gitBranch=session.branch)

    def _update_pull_request(self, event, timestamp):
        _, fields = self.pull_requests.get(event.reference, (None, {"createdAt": timestamp}))
        fields = fields | event.fields | {"updatedAt": timestamp}
        if branch := fields.get("headRefName"):
            user = self.machines[0]
            fields["oid"] = user.run_git(user.home / "worktrees" / branch, "rev-parse", "HEAD")
            fields["author"] = build_user("sam")
        if event.search == "merged":
            fields["mergedAt"] = timestamp
        self.pull_requests[event.reference] = event.search, fields
        self.github.nodes.clear()
        for reference, (search, node_fields) in self.pull_requests.items():
            self.github.nodes[search].append(build_node(reference, **node_fields))

    def _write_calendar(self, user):
        lines = ["BEGIN:VCALENDAR", "VERSION:2.0"]
        for title, at, minutes, rule in self.scenario.meetings:
            start = f"DTSTART:{user.parse_time(format_timestamp(at)):%Y%m%dT%H%M%SZ}"
            lines += ["BEGIN:VEVENT", f"UID:{title}", f"SUMMARY:{title}", start, f"DURATION:PT{minutes}M"]
            lines += [f"RRULE:{rule}", "END:VEVENT"] if rule else ["END:VEVENT"]
        path = user.write_file("work.ics", "\r\n".join([*lines, "END:VCALENDAR", ""]))
        user.configure(calendar={"sources": [str(path)]})
