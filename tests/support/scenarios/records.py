"""The records that make up a scenario. A time such as "4 10:20" is a day of January 2027 and a time of day."""

from dataclasses import dataclass, field

WORKING_DAYS = [first_day + offset for first_day in (4, 11, 18) for offset in range(5)]
BRIEFING_DAYS = [*WORKING_DAYS[1:], 25]


def format_timestamp(at):
    day, time_of_day = at.split()
    return f"2027-01-{int(day):02}T{time_of_day}"


@dataclass
class Session:
    """In `dialogue`, a str is a prompt or an answer, alternately, and a list holds transcript records."""

    at: str
    project: str
    title: str  # A session with the title of an earlier one resumes it.
    dialogue: list
    branch: str = "main"  # Any other branch is checked out in a worktree.
    machine_index: int = 0


@dataclass
class Commit:
    at: str
    project: str
    subject: str
    branch: str = "main"
    machine_index: int = 0


@dataclass
class PullRequest:
    """Creates or updates a pull request. `search` is a search name of `GitHubAPI`, or None to remove it."""

    at: str
    reference: str
    search: str | None
    fields: dict = field(default_factory=dict)


@dataclass
class NoteEdit:
    """Replaces `old_text` with `text` in a note, or appends `text` if `old_text` is empty."""

    at: str
    path: str
    text: str
    old_text: str = ""


@dataclass
class Work:
    """The ground truth for one piece of open work, which `pattern` finds in a briefing."""

    text: str
    pattern: str
    opened_day: int
    finished_day: int | None = None
    due_day: int | None = None  # Set for a commitment.
    quote: str = ""  # What the scripted analysis cites to open it.
    closing_quote: str = ""
    category: str = "next_action"

    def is_finished(self, briefing_day):
        return self.finished_day is not None and self.finished_day < briefing_day

    def is_due(self, briefing_day):
        return self.due_day is not None and self.due_day <= briefing_day


@dataclass
class Scenario:
    projects: tuple
    events: list
    work: dict  # By name.
    first_actions: dict  # The space-separated names of the acceptable `work`, by briefing day.
    settings: dict = field(default_factory=dict)
    meetings: list = field(default_factory=list)  # Title, start time, minutes, recurrence rule.
    machine_count: int = 1

    @property
    def uses_github(self):
        return any(isinstance(event, PullRequest) for event in self.events)
