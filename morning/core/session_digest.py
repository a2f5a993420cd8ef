"""What is kept of a transcript: its dialogue and how each turn ended, but no tool output.

All text in a digest is already redacted. Digests are cached as JSON, so increment `DIGEST_VERSION` when a field or the
parser changes.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from morning.core.text import compute_key

DIGEST_VERSION = 12  # Increment it when parsing changes, to invalidate the cached digests.
ABANDONED_AFTER_SECONDS = 30 * 60  # A turn that is silent for this long is no longer running.
_ABANDONED_LIST_TURN_COUNT = 10

# "unfinished" is a turn that is still running, or whose process was killed.
type Ending = Literal["completed", "unfinished", "interrupted", "error", "question", "plan"]


class Prompt(Struct, omit_defaults=True):
    id: str
    timestamp: float
    text: str  # As typed, without pastes.

    @property
    def activity_key(self) -> str:
        """The key of the `SessionActivity` that ends with this prompt, so that the next turn makes a new event."""
        return compute_key("session", self.id)


class TestRun(Struct, frozen=True, omit_defaults=True):
    runner: str  # Such as "pytest".
    selectors: list[str]  # The arguments that narrow the run. Empty for the whole suite.
    stops_early: bool = False  # It ends at the first failure, and so says nothing about the other tests.
    is_status_hidden: bool = False  # A pipe or a later command replaces its exit status.
    timestamp: float = 0
    has_passed: bool = False
    failed_tests: list[str] = []  # Test ids, such as "tests/test_fx.py::test_yen".

    @property
    def failed_test_names(self) -> list[str]:
        return [test_id.rpartition("::")[2] for test_id in self.failed_tests]


class SessionTask(Struct, omit_defaults=True):
    id: str
    text: str
    status: str


class PullRequestLink(Struct, frozen=True, omit_defaults=True):
    repository: str  # "owner/name"
    number: int
    url: str
    timestamp: float
    branch: str

    @property
    def reference(self) -> str:
        return f"{self.repository}{'!' if '/merge_requests/' in self.url else '#'}{self.number}"


class Turn(Struct, kw_only=True, omit_defaults=True):
    prompts: list[Prompt] = []  # The first starts the turn. Empty if a notification or a hook started it.
    started_at: float
    ended_at: float
    branch: str = ""
    answer: str = ""  # The last text that the assistant wrote.
    ending: Ending = "unfinished"
    ending_detail: str = ""  # The error, the question or the plan's title.
    answered_questions: list[str] = []  # Each with the option that the user chose.
    tool_call_count: int = 0
    edited_files: list[str] = []
    commit_subjects: list[str] = []
    has_pushed: bool = False  # After its last commit.
    test_runs: list[TestRun] = []  # The last run of each command.
    tasks: list[SessionTask] | None = None  # The whole task list, if this turn changed it.
    added_reminder_count: int = 0  # How often it ran `morning add`.
    anchor_ids: list[str] = []  # A later prompt with one of these as its parent replaces this turn: a rewind.


class ParserState(Struct, omit_defaults=True):
    """What the parser needs to continue at `offset`."""

    offset: int = 0
    checksum: int = 0  # Of the bytes just before `offset`. It detects a file that was replaced.
    file_version: str = ""  # The size and mtime when it was read.
    cache_key: str = ""  # Covers `DIGEST_VERSION` and `exclude`.
    awaited_calls: dict[str, str] = {}  # Tool names by call id, for the calls whose result matters.
    awaited_tests: dict[str, TestRun] = {}
    awaited_git_commands: dict[str, tuple[str, bool]] = {}  # The commit's subject, and whether it pushes.
    pending_call_ids: list[str] = []  # Of the tool calls in the last turn that have no result yet.
    is_skipping_turn: bool = False  # The current turn is not the user's work.
    is_headless: bool = False  # A script or another agent started the session, so it is not read.
    agent_state: str = "{}"  # The JSON of the parser's own `agent_state_type`.


class SessionDigest(Struct, kw_only=True, omit_defaults=True):
    path: str
    session_id: str
    tool: str = "claude"  # The `Agent.name`.
    start_directory: str = ""
    main_checkout: str = ""  # Of the repository that contains `start_directory`, or that directory itself.
    visited_directories: list[str] = []
    referenced_directories: list[str] = []  # Of the paths that its prompts and tool calls name.
    custom_title: str = ""
    generated_title: str = ""
    plan_title: str = ""  # Of the accepted plan that the session was started with.
    turns: list[Turn] = []
    recap: str = ""  # Claude Code's own, if it follows the last turn.
    pending_tasks: str = ""  # From the last compaction summary.
    compacted_at: float = 0
    pull_requests: list[PullRequestLink] = []
    unattributed_prompt_count: int = 0  # Prompts through the SDK that nothing marks as typed by a person.
    is_cut_off: bool = False  # It entered an excluded directory, and nothing from that turn on was read.
    replaced_session_ids: list[str] = []  # Of the sessions that it continues. Set by `remove_inherited_turns`.
    has_oversized_line: bool = False
    has_invalid_line: bool = False
    parser_state: ParserState

    @property
    def prompts(self) -> list[Prompt]:
        return [*turn.prompts for turn in self.turns]

    @property
    def last_prompt_id(self) -> str:
        """That of the last prompt that started a turn. A queued prompt may have another id in a copy."""
        return next((turn.prompts[0].id for turn in reversed(self.turns) if turn.prompts), "")

    @property
    def title(self) -> str:
        first_prompt = next((prompt.text for prompt in self.prompts if prompt.text), "pasted text")
        return self.custom_title or self.plan_title or self.generated_title or first_prompt

    @property
    def tasks(self) -> list[SessionTask]:
        return next((turn.tasks for turn in reversed(self.turns) if turn.tasks is not None), [])

    @property
    def current_tasks(self) -> list[SessionTask]:
        """`tasks`, unless the session went on for long without updating them: Claude often abandons a list."""
        recent_turns = [turn for turn in self.turns if turn.prompts or turn.tasks][-_ABANDONED_LIST_TURN_COUNT:]
        return self.tasks if any(turn.tasks for turn in recent_turns) else []

    @property
    def last_activity_at(self) -> float:
        return max((turn.ended_at for turn in self.turns), default=0)


def remove_inherited_turns(digests: Sequence[SessionDigest]) -> Iterator[SessionDigest]:
    """Yield each of `digests` that has a prompt of its own, without turns copied from an earlier one by a fork."""
    seen_ids: set[str] = set()
    for digest in _remove_replaced_sessions(digests):
        own_indexes = (
            index for index, turn in enumerate(digest.turns) if turn.prompts and turn.prompts[0].id not in seen_ids
        )
        if (first_index := next(own_indexes, None)) is not None:
            seen_ids.update(prompt.id for prompt in digest.prompts)
            yield replace(digest, turns=digest.turns[first_index:])


def _remove_replaced_sessions(digests: Sequence[SessionDigest]) -> list[SessionDigest]:
    """Return `digests` without those whose last turn a copy continues, as when a session moves to the background."""
    digests = [digest for digest in digests if digest.prompts]
    by_activity = sorted(digests, key=lambda digest: digest.last_activity_at)
    latest_by_prompt_id = {prompt.id: digest for digest in by_activity for prompt in digest.prompts}
    kept, replaced_ids = [], defaultdict[str, list[str]](list)
    for digest in digests:
        prompt_id = digest.last_prompt_id
        latest = latest_by_prompt_id[prompt_id]
        # A copy that only adds prompts after a completed turn is a fork, and both sessions stay.
        is_fork = digest.turns[-1].ending == "completed" and latest.last_prompt_id != prompt_id
        if latest.last_activity_at > digest.last_activity_at and not is_fork:
            replaced_ids[latest.path].append(digest.session_id)
        else:
            kept.append(digest)
    return [replace(digest, replaced_session_ids=replaced_ids[digest.path]) for digest in kept]
