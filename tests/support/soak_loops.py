"""The soak's oracle for loops and history: creates commitments in each source, and checks that none is lost."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from support.github_api import build_node
from support.transcripts import build_answer, build_tool_call

LOOP_SOURCES = ("promise", "analysis", "reminder", "review")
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
    def __init__(self, user, github, repository, check_condition):
        self.user = user
        self.github = github
        self.repository = repository
        self.check_condition = check_condition
        self.loops = []
        self.transcript_days = {}
        self.metrics = Counter()

    def create_loops(self, day):
        """Create one loop in each of two sources, which alternate."""
        for _ in range(2):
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
                case "review":
                    times = dict.fromkeys(("createdAt", "updatedAt"), f"{day}T00:00:00Z")
                    self.github.nodes["review"].append(build_node(f"acme/api#{index}", marker, **times))

    def write_session(self, day, prompt):
        edit = build_tool_call("Edit", file_path=str(self.repository / "file"))
        session_id = self.user.write_session([prompt, edit, build_answer("Done.")], self.repository, f"{day}T16:00")
        self.transcript_days[self.user.get_project_directory(self.repository) / f"{session_id}.jsonl"] = day

    def close_due_loops(self, day):
        """Close the listed loops that are due by `day`: a review request on GitHub, the others with `done`."""
        due_loops = [loop for loop in self.loops if loop.item_id and not loop.is_closed and loop.due_on <= day]
        for loop in due_loops:
            loop.is_closed = True
            self.github.nodes["review"] = [node for node in self.github.nodes["review"] if node["title"] != loop.marker]
        if item_ids := [loop.item_id for loop in due_loops if loop.source != "review"]:
            self.user.run_cli("done", *item_ids, now=f"{day}T17:00")
        self.metrics["loops closed"] += len(due_loops)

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
                    not item_ids or (is_delayed and loop.source == "review"), f"{label}, but is closed"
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
                and loop.source != "review"
            ):
                self.check_condition(loop.marker in briefing, f"{clock_date}: {loop.marker} is due, but not shown")
                self.metrics["commitments checked on their due date"] += 1

    def check_history(self, day):
        """Check that `search` finds the first, middle and last promise, whether or not its transcript exists."""
        promises = [loop for loop in self.loops if loop.source == "promise"]
        for loop in (promises[0], promises[len(promises) // 2], promises[-1]):
            hits = json.loads(self.user.run_cli("search", "--json", loop.marker, now=f"{day}T09:00").stdout)
            self.check_condition(any(hit["kind"] == "session" for hit in hits), f"no session has {loop.marker}: {hits}")
