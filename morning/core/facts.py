"""The facts that sources return: events (reported once), open items (kept until closed) and snapshots (the present).

Facts are stored as JSON. msgspec ignores unknown keys, so renaming a field needs a migration.
"""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from enum import IntEnum
from typing import Annotated, Literal

from msgspec import Struct

from morning.core.locations import Location, SessionLocation
from morning.core.project import Project, WorkRef
from morning.core.session_digest import ABANDONED_AFTER_SECONDS, Ending, PullRequestLink, TestRun
from morning.core.text import ID_LENGTH, Identifier, MaxLength
from morning.core.time import get_local_date

type Name = Annotated[str, MaxLength(100)]
type Title = Annotated[str, MaxLength(300)]
type Paragraph = Annotated[str, MaxLength(500)]
type LongText = Annotated[str, MaxLength(2000)]
type Category = Literal["commitment", "next_action", "follow_up", "decision", "waiting", "deferred"]
# "retired" marks an item that was stored by a rule that no longer exists.
type Rule = Literal["promise", "interruption", "error", "question", "plan", "test", "model", "pull_request", "retired"]
# "new" has no commit of its own yet. "shared" is the default branch, or another of `DEFAULT_BRANCH_NAMES`.
type BranchStatus = Literal["shared", "new", "unmerged", "merged"]
type LiveState = Literal["working", "blocked", "idle"]
type WorkstreamStatus = Literal["needs_you", "running", "in_progress", "waiting", "finished"]
type PullRequestStatus = Literal[
    "failing", "changes_requested", "conflicting", "unrequested", "approved", "waiting", "draft"
]

SESSION_ITEMS_SOURCE = "session items"  # The `source` of the items that the rules and the analysis find in sessions.


class BaseFact(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind"):
    key: Identifier  # From `compute_key`. The same in every run.
    text: Title
    is_untrusted: bool  # True for third-party text.
    project: Project = Project()
    branch: Name = ""
    location: Location | None = None
    scope: str = ""  # The file, repository or feed key that it was read from.
    source: Identifier = ""  # Set by the worker.

    @property
    def id(self) -> str:
        return self.key[:ID_LENGTH]

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def session_id(self) -> str:
        return self.location.session_id if isinstance(self.location, SessionLocation) else ""

    @property
    def work(self) -> WorkRef:
        match self:
            case PullRequest(url=url) | MergedPullRequest(url=url) | SessionItem(pull_request=PullRequestLink(url=url)):
                return WorkRef(self.project.id, self.branch, url.lower())
            case _:
                return WorkRef(self.project.id, self.branch)


class BaseEvent(BaseFact, frozen=True, kw_only=True):
    occurred_at: float

    @property
    def occurred_on(self) -> date:
        return get_local_date(self.occurred_at)


class Commit(BaseEvent, frozen=True, kw_only=True, tag="commit"):
    """One of the user's commits. `text` is its subject. `branch` is empty on a shared branch, and "HEAD" on none."""

    is_merge: bool = False  # It has several parents.
    merged_branch: Name = ""  # The branch that it merged into a shared branch, if its subject names one.


class SessionActivity(BaseEvent, frozen=True, kw_only=True, tag="session"):
    """One day's prompts in one session on one branch. `text` is the session's title."""

    prompt_count: int = 0
    edited_file_count: int = 0
    ending: Ending = "completed"
    summary: Paragraph = ""  # From the analysis. Added when the briefing is built.
    is_throwaway: bool = False  # A question that leads to nothing. The briefing only counts it.


class SessionReport(BaseEvent, frozen=True, kw_only=True, tag="report"):
    """A wrap-up report. `text` is its focus line, and may be empty."""

    context: Paragraph = ""


class ReportEntry(BaseEvent, frozen=True, kw_only=True, tag="done"):
    """A line under a report's Done or Decisions heading."""

    is_decision: bool = False


class MergedPullRequest(BaseEvent, frozen=True, kw_only=True, tag="merged"):
    """One of the user's pull requests, at the time of its merge."""

    reference: Name  # Such as "acme/api#57".
    url: str
    contains_local_branch: bool = False  # The tip of the local `branch` is one of its commits.

    @property
    def title(self) -> str:
        return self.text.partition(": ")[2]


class Story(BaseEvent, frozen=True, kw_only=True, tag="story"):
    summary: Paragraph = ""
    site: Name = ""
    url_key: Identifier = ""  # Equal for stories with the same canonical URL.


class ClaudeCodeChange(BaseEvent, frozen=True, kw_only=True, tag="change"):
    text: LongText
    origin: Name  # The release number or the docs page.
    relevance: Paragraph = ""  # Why it concerns the user.
    model_summary: Paragraph = ""  # Already validated against `text`.
    matches_setup: bool = False
    is_breaking: bool = False


class Priority(IntEnum):
    """How soon its author intends to do an open item."""

    LATER = 0
    NEXT = 1
    NOW = 2
    TODAY = 3


class BaseOpenItem(BaseFact, frozen=True, kw_only=True):
    priority: Priority = Priority.NEXT
    due_on: date | None = None
    created_on: date | None = None
    # When a session, report or commit recorded it. 0 for an item in a note that the user keeps up to date.
    recorded_at: float = 0
    # The `key` that its source computed from the text. Tracking sets it, and may then assign another `key`.
    text_key: Identifier = ""

    def get_text_key(self) -> str:
        return self.text_key or self.key

    @property
    def recorded_on(self) -> date:
        return get_local_date(self.recorded_at)


class BaseNoteItem(BaseOpenItem, frozen=True, kw_only=True):
    """A line in a note, a report or a project's task file."""

    detail: Paragraph = ""
    heading: Name = ""  # That it is listed under.
    parent_titles: tuple[Name, ...] = ()  # The headings and list items that it belongs to, such as a client's name.
    scheduled_on: date | None = None  # The day on which the user plans to work on it.
    starts_on: date | None = None  # It is hidden before this day.
    daily_note_date: date | None = None  # Of the daily note that lists it. The copy in the latest one decides.
    is_checked: bool = False
    is_commitment: bool = False  # The user wrote that they would do it.
    is_reminder: bool = False  # It is from the reminders note.


class Task(BaseNoteItem, frozen=True, kw_only=True, tag="task"):
    pass


class Deadline(BaseNoteItem, frozen=True, kw_only=True, tag="deadline"):
    pass


class Decision(BaseNoteItem, frozen=True, kw_only=True, tag="decision"):
    pass


class WaitingItem(BaseNoteItem, frozen=True, kw_only=True, tag="waiting"):
    pass


class SessionItem(BaseOpenItem, frozen=True, kw_only=True, tag="session_item"):
    """Something that a session left open, with its evidence."""

    category: Category
    rule: Rule
    quote: Title = ""
    session_title: Name = ""
    file: str = ""  # Relative to the project.
    pull_request: PullRequestLink | None = None
    commit_subjects: tuple[Title, ...] = ()  # The session's last few on `branch`, to recognise a squash merge.
    test_run: TestRun | None = None
    has_tool_text: bool = False  # `text` may hold a test's name, or an assistant's question or plan.
    is_branch_merged: bool = False  # Set only for a follow-up.
    completion_quote: Title = ""  # Set for a commitment that the analysis found settled. Only the user closes it.

    @property
    def kind(self) -> str:
        """That of the note item with which it is listed. Only the stored JSON has the tag."""
        return self.category if self.category in ("decision", "waiting") else "task"

    @property
    def is_commitment(self) -> bool:
        return self.category == "commitment"

    @property
    def is_waiting_for_merge(self) -> bool:
        return self.category == "follow_up" and bool(self.work.feature_branch) and not self.is_branch_merged


class UnpushedBranch(BaseOpenItem, frozen=True, kw_only=True, tag="branch"):
    commit_count: int
    detail: Paragraph = ""  # The subjects of the first few commits.


class SuspendedWork(BaseOpenItem, frozen=True, kw_only=True, tag="suspended"):
    """A stash or, with `Priority.NOW`, a rebase or merge that stopped."""

    summary: Title  # A noun phrase, where `text` is an action.


class ForgeItem(BaseOpenItem, frozen=True, kw_only=True):
    """Code writes `text` and `detail`, so `is_untrusted` concerns only `title`."""

    detail: Paragraph = ""
    reference: Name = ""  # Such as "acme/api#57".
    url: str = ""
    title: Title = ""
    updated_on: date = date.max


class PullRequest(ForgeItem, frozen=True, kw_only=True, tag="pull_request"):
    """One of the user's open pull requests."""

    status: PullRequestStatus = "waiting"
    passing_commit_at: float = 0  # The commit date of its head. 0 unless that has checks, and all of them passed.


class ReviewRequest(ForgeItem, frozen=True, kw_only=True, tag="review"):
    is_blocking: bool = False  # A person requested it of the user, and not of a team.
    requested_at: float = 0


class AssignedIssue(ForgeItem, frozen=True, kw_only=True, tag="issue"):
    pass


class Ticket(BaseOpenItem, frozen=True, kw_only=True, tag="ticket"):
    """An item that one of the user's commands lists. All of its text is third-party text, except `ticket_key`."""

    section_title: Name
    ticket_key: Name = ""  # Its id, if that is shaped like "ABC-123".
    url: str = ""


class ForgeRemainder(BaseFact, frozen=True, kw_only=True, tag="github_count"):
    """`text` counts what a forge's source does not name. The tag is a released JSON value."""


class Branch(BaseFact, frozen=True, kw_only=True, tag="branch_state"):
    """Where `branch` stands. `text` is its name. The commits are the user's and, on a shared branch, recent."""

    status: BranchStatus
    is_default: bool = False
    worktree: str = ""  # The directory that has it checked out.
    created_at: float = 0  # 0 if no reflog shows it, as for a branch that only a remote has.
    merged_at: float = 0
    pull_request_number: int = 0  # Set if the merge's message has it.
    commit_count: int = 0  # Without merge commits, as are the last two fields.
    unpushed_count: int = 0
    is_pushed: bool = False  # A remote has a branch with its name.
    last_commit_at: float = 0
    last_commit_subject: Title = ""
    inherited_steps: tuple[Title, ...] = ()  # The next step of GSD's state file in the commits that it builds on.


class RepositoryState(BaseFact, frozen=True, kw_only=True, tag="repository"):
    """What is known of a repository even if it has no `Branch` facts. `text` is its name."""

    worktrees: dict[str, str] = {}  # The directory of each checkout that was read, by its branch.
    branch_names: tuple[Name, ...] | None = None  # Local and remote. None if it is inactive, and so was not read.
    original_directory: str = ""  # Where it was first seen, if it has moved since. It determines workstream ids.


class BranchSession(BaseFact, frozen=True, kw_only=True, tag="branch_session"):
    """What one session did on `branch`. `text` is the session's name or generated title, and may be empty."""

    has_custom_title: bool = False
    goal: Title = ""  # Its first prompt on the branch that describes work.
    last_prompt: Title = ""  # Likewise its last.
    prompted_at: float
    ended_at: float
    has_moved_on: bool = False  # Its later turns are on another branch, so the next two do not apply.
    ending: Ending = "completed"
    commit_subjects: tuple[Title, ...] = ()  # The last few.
    has_pending_call: bool = False  # Its last turn has a tool call with no result.
    has_last_turn_committed: bool = False  # Or an earlier turn has, and nothing was requested or edited since.
    completed_turn_started_at: float = 0  # Of the last one.
    edited_files: tuple[Title, ...] = ()  # The last few, in order.
    last_test: TestRun | None = None
    pull_request: PullRequestLink | None = None
    is_throwaway: bool = False
    live_state: LiveState | None = None  # As the agent itself reports it.

    def is_running(self, now: float) -> bool:
        is_recent = self.ending == "unfinished" and now - self.ended_at < ABANDONED_AFTER_SECONDS
        return self.live_state == "working" if self.live_state else is_recent

    def is_blocked(self, now: float) -> bool:
        is_stuck = self.ending == "unfinished" and self.has_pending_call and not self.is_running(now)
        return self.live_state == "blocked" if self.live_state else is_stuck


class Plan(BaseFact, frozen=True, kw_only=True, tag="plan"):
    """The progress of a plan file or an agent's task list. `text` is its next task, and is empty if there is none."""

    done_count: int = 0
    total_count: int = 0  # 0 if the plan does not count its tasks.
    modified_at: float
    file: str = ""  # Relative to the top of the checkout. Empty for a task list.
    worktree: str = ""  # Where a session edited `file`. Only git knows whether that still has `branch`.
    is_phase_complete: bool = False  # GSD says so. `text` then starts other work, and follows the branch's own step.
    is_handoff: bool = False  # It is prose, so it is only named.

    @property
    def is_step_stated(self) -> bool:
        """True if `text` was written as the next step, as GSD does, and is not only the first unchecked box."""
        return self.file.startswith(".planning/")

    @property
    def is_unfinished(self) -> bool:
        return bool(self.text or self.position)

    @property
    def position(self) -> str:
        return f"task {self.done_count + 1} of {self.total_count}" if self.done_count < self.total_count else ""


class WorkstreamFact(BaseFact, frozen=True, kw_only=True, tag="workstream"):
    """A workstream as the focus, a request and an override refer to it. `text` is its title. No source returns one."""

    status: WorkstreamStatus
    active_at: float
    blocking_step: Title = ""  # What its pull request needs. A new one counts as activity.


class UncommittedChanges(BaseFact, frozen=True, kw_only=True, tag="uncommitted"):
    file_names: tuple[Title, ...]  # Up to a limit. `text` counts all of them.
    modified_at: float


class ProjectStatus(BaseFact, frozen=True, kw_only=True, tag="project"):
    """A row under the Projects heading of the Terrain note."""

    detail: Paragraph = ""
    is_active: bool


class Draft(BaseFact, frozen=True, kw_only=True, tag="draft"):
    is_finished: bool
    modified_at: float


class UserProfile(BaseFact, frozen=True, kw_only=True, tag="profile"):
    """The start of the user's CLAUDE.md, which ranks the news."""

    text: LongText


class OutputLine(BaseFact, frozen=True, kw_only=True, tag="line"):
    """A line of text for a section of its own, such as a line printed by one of the user's commands."""

    section_title: Name


class Meeting(BaseFact, frozen=True, kw_only=True, tag="meeting"):
    """One occurrence of a calendar event, in local time. `text` is its title."""

    starts_at: datetime
    ends_at: datetime  # Exclusive. For an all-day event, both are midnights.
    is_all_day: bool = False
    is_busy: bool = True  # False if it is all-day or marked as free.

    @property
    def last_day(self) -> date:
        return max(self.starts_at, self.ends_at - timedelta.resolution).date()


class MeetingTotals(Struct, frozen=True):
    count: int
    minutes: int


class CalendarSummary(BaseFact, frozen=True, kw_only=True, tag="free_time"):
    """`text` states today's free time. It holds no title, so Claude's context may include it."""

    free_block: tuple[datetime, datetime] | None = None  # The longest that remains today.
    past_week: MeetingTotals | None = None  # The 7 days before today. None if a calendar does not cover them.
    next_week: MeetingTotals | None = None  # Today and the next 6 days.


class StaleMemoryEntry(BaseFact, frozen=True, kw_only=True, tag="stale"):
    """`text` says what is stale about the memory line at `location`."""


class Signal(BaseFact, frozen=True, kw_only=True, tag="signal"):
    """A pattern in the user's recent work. `text` is the evidence."""

    suggestion: Paragraph
    subject_key: Identifier = ""  # Of the fact that it is about.


# Plain unions and not `type` statements, so that `isinstance` accepts them.
ActivityEvent = Commit | SessionActivity  # Shows that the user worked on that day.
WorkEvent = ActivityEvent | SessionReport | ReportEntry | MergedPullRequest
Event = WorkEvent | Story | ClaudeCodeChange
NoteItem = Task | Deadline | Decision | WaitingItem
GitItem = UnpushedBranch | SuspendedWork  # The repository itself shows whether it is finished.
OpenItemFact = NoteItem | SessionItem | GitItem | PullRequest | ReviewRequest | AssignedIssue | Ticket
CalendarFact = Meeting | CalendarSummary
# What workstreams are computed from.
WorkSnapshot = RepositoryState | Branch | BranchSession | UncommittedChanges | Plan
StoredSnapshot = WorkSnapshot | CalendarFact | OutputLine | StaleMemoryEntry | ForgeRemainder  # For `now` and the page.
Snapshot = StoredSnapshot | ProjectStatus | Draft | UserProfile | Signal
Fact = Event | OpenItemFact | Snapshot | WorkstreamFact


def is_checked(fact: Fact) -> bool:
    return isinstance(fact, NoteItem) and fact.is_checked


def is_commitment(fact: Fact) -> bool:
    return isinstance(fact, NoteItem | SessionItem) and fact.is_commitment


def get_parent_titles(fact: Fact) -> tuple[str, ...]:
    return fact.parent_titles if isinstance(fact, NoteItem) else ()


def is_pull_request_link(fact: Fact) -> bool:
    """Return whether `fact` only records that a session opened a pull request."""
    return isinstance(fact, SessionItem) and fact.rule == "pull_request"


def get_item_url(fact: Fact) -> str:
    """Return the URL of the pull request, issue or ticket of `fact`, or ""."""
    if isinstance(fact, SessionItem) and fact.pull_request:
        return fact.pull_request.url
    return fact.url if isinstance(fact, ForgeItem | Ticket) else ""


def outlives_branch(fact: Fact) -> bool:
    """Return whether `fact` is no step towards a merge, so that neither its branch nor its pull request closes it."""
    return isinstance(fact, SessionItem) and fact.category in ("commitment", "follow_up", "deferred")


def list_working_days(events: Iterable[WorkEvent], today: date) -> list[date]:
    """Return the active days in `events` other than `today`, which is not over."""
    return [day for day in list_active_days(events) if day != today]


def list_active_days(events: Iterable[WorkEvent]) -> list[date]:
    """Return the dates on which `events` have a commit or a prompt, in order."""
    return sorted({event.occurred_on for event in events if isinstance(event, ActivityEvent)})
