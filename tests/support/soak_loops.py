"""The soak's oracle for loops and history: creates commitments in each source, and checks that none is lost."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from morning.briefing.files import matches_signature
from support.github_api import build_node
from support.gitlab_api import build_item
from support.releases import FORMAT_2_COMMIT, extract_release, run_patched_cli
from support.transcripts import build_answer, build_tool_call

LOOP_SOURCES = ("promise", "analysis", "ticket", "reminder", "review", "issue")
REMOTE_SOURCES = frozenset({"ticket", "review", "issue"})  # A ticket command, GitHub and GitLab.
UNDATED_SOURCES = ("review", "issue")
DUE_AFTER = timedelta(days=3)
TRANSCRIPT_RETENTION = timedelta(days=6)


@dataclass
class ExpectedLoop:
    marker: str  # A word that occurs in no other loop.
    source: str
    created_at: datetime
    due_on: date
    item_id: str = ""  # Empty until `morning loops` has listed it.
    is_closed: bool = False


def build_analysis_reply(data):
    """Return a commitment for each sentence in the request that the session rules do not recognise as one."""
    sessions = []
    for session in data["sessions"]:
        matches = re.finditer(r"Finance expects (analysis\d+x) from me by [\d-]+", json.dumps(session))
        items = [{"text": f"Send {match[1]}", "category": "commitment", "quote": match[0]} for match in matches]
        sessions.append({"id": session["id"], "open_items": items[:1]})
    return {"sessions": sessions}


class LoopOracle:
    def __init__(self, user, github, gitlab, repository, check_condition):
        self.user = user
        self.github = github
        self.gitlab = gitlab
        self.tickets_path = user.home / "tickets.jsonl"
        self.repository = repository
        self.check_condition = check_condition
        self.loops = []
        self.transcript_days = {}
        self.metrics = Counter()

    def create_released_state(self, day):
        """Add a reminder with the previous release, so that the first run migrates both databases."""
        release_directory = str(extract_release(FORMAT_2_COMMIT, self.user.home.parent / "release"))
        now = f"{day}T06:00"
        loop = ExpectedLoop("released0x", "reminder", self.user.parse_time(now), day + DUE_AFTER)
        for arguments in (["search", "renew"], ["add", f"Renew {loop.marker} by {loop.due_on}"]):
            result = run_patched_cli(self.user, "", *arguments, now=now, PYTHONPATH=release_directory)
        loop.item_id = re.match(r"Added (\w+)", result.stdout)[1]
        self.loops.append(loop)

    def write_tickets(self):
        """Write the ticket command's output. One ticket is permanent, because an empty output closes none."""
        tickets = [{"id": "permanent", "title": "Reduce the backlog"}] + [
            {"id": loop.marker, "title": f"Fix {loop.marker}", "due": str(loop.due_on)}
            for loop in self.loops
            if loop.source == "ticket" and not loop.is_closed
        ]
        self.tickets_path.write_text("\n".join(map(json.dumps, tickets)))

    def create_loops(self, day):
        """Create one loop in each of three sources, which alternate."""
        for _ in range(3):
            index = len(self.loops)
            source = LOOP_SOURCES[index % len(LOOP_SOURCES)]
            marker, due_on, timestamp = f"{source}{index}x", day + DUE_AFTER, f"{day}T16:00"
            self.loops.append(ExpectedLoop(marker, source, self.user.parse_time(timestamp), due_on))
            self.metrics[f"loops created: {source}"] += 1
            match source:
                case "promise":
                    self.write_session(day, f"Add the export. I promised the {marker} by {due_on}")
                case "analysis":
                    self.write_session(day, f"Add the import. Finance expects {marker} from me by {due_on}.")
                case "reminder":
                    self.user.run_cli("add", f"Renew {marker} by {due_on}", now=timestamp)
                    self.check_page(day, marker)
                case "ticket":
                    self.write_tickets()
                case "issue":
                    self.gitlab.items.append(build_item(f"acme/backend#{index}", marker, updated_at=f"{day}T00:00:00Z"))
                case "review":
                    times = dict.fromkeys(("createdAt", "updatedAt"), f"{day}T00:00:00Z")
                    self.github.nodes["review"].append(build_node(f"acme/api#{index}", marker, **times))

    def write_session(self, day, prompt):
        edit = build_tool_call("Edit", file_path=str(self.repository / "file"))
        session_id = self.user.write_session([prompt, edit, build_answer("Done.")], self.repository, f"{day}T16:00")
        self.transcript_days[self.user.get_project_directory(self.repository) / f"{session_id}.jsonl"] = day

    def close_due_loops(self, day):
        """Close the listed loops that are due by `day`: those of REMOTE_SOURCES there, the others with `done`."""
        due_loops = [loop for loop in self.loops if loop.item_id and not loop.is_closed and loop.due_on <= day]
        for loop in due_loops:
            loop.is_closed = True
            self.github.nodes["review"] = [node for node in self.github.nodes["review"] if node["title"] != loop.marker]
            for item in self.gitlab.items:
                if item["title"] == loop.marker:
                    item["state"] = "closed"
        self.write_tickets()
        if item_ids := [loop.item_id for loop in due_loops if loop.source not in REMOTE_SOURCES]:
            self.user.run_cli("done", *item_ids, now=f"{day}T17:00")
            self.check_page(day, "at 17:00")
        self.metrics["loops closed"] += len(due_loops)

    def check_page(self, day, expected_text):
        """Check that the last command rewrote the whole page with `expected_text`, if the briefing is dated `day`."""
        if self.user.read_briefing().startswith(f"# Good Morning — {day}"):
            page = (self.user.workspace / "Briefing.html").read_text()
            self.check_condition(matches_signature(page), f"{day}: the page does not match its signature")
            self.check_condition(expected_text in page, f"{day}: the page lacks {expected_text!r}")
            self.metrics["page rewrites checked"] += 1

    def delete_expired_transcripts(self, day):
        """Delete the old transcripts, as Claude Code does, unless a loop of that age has never been listed."""
        pending_days = [loop.created_at.date() for loop in self.loops if not loop.item_id]
        cutoff = min([day - TRANSCRIPT_RETENTION, *pending_days])
        for path in [path for path, written_on in self.transcript_days.items() if written_on < cutoff]:
            path.unlink()
            del self.transcript_days[path]
            self.metrics["transcripts deleted"] += 1

    def check_loops(self, clock_date, briefing, stale_sources):
        """Compare `morning loops` and `briefing` with the oracle. A fault may have delayed `stale_sources`."""
        now = f"{clock_date}T09:00"
        rows = json.loads(self.user.run_cli("loops", "--json", now=now).stdout)
        for loop in self.loops:
            item_ids = [row["id"] for row in rows if loop.marker in row["text"] + row["title"]]
            is_delayed = loop.source in stale_sources or loop.created_at > self.user.parse_time(now)
            label = f"{clock_date}: {loop.marker} has ids {item_ids}"
            if loop.is_closed:
                self.check_condition(
                    not item_ids or (is_delayed and loop.source in REMOTE_SOURCES), f"{label}, but is closed"
                )
            elif loop.item_id:
                self.check_condition(item_ids == [loop.item_id], f"{label}, expected {loop.item_id}")
                self.metrics["open loop checks"] += 1
            elif item_ids or not is_delayed:
                self.check_condition(len(item_ids) == 1, f"{label}, expected one")
                loop.item_id = "".join(item_ids[:1])
            if (
                briefing
                and loop.due_on == clock_date
                and loop.item_id
                and not loop.is_closed
                and loop.source not in UNDATED_SOURCES
            ):
                self.check_condition(loop.marker in briefing, f"{clock_date}: {loop.marker} is due, but not shown")
                self.metrics["commitments checked on their due date"] += 1

    def check_history(self, day):
        """Check that `search` finds the first, middle and last promise, whether or not its transcript exists."""
        promises = [loop for loop in self.loops if loop.source == "promise"]
        for loop in (promises[0], promises[len(promises) // 2], promises[-1]):
            hits = json.loads(self.user.run_cli("search", "--json", loop.marker, now=f"{day}T09:00").stdout)
            self.check_condition(any(hit["kind"] == "session" for hit in hits), f"no session has {loop.marker}: {hits}")
