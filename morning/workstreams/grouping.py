"""Groups facts by the project and branch that they are about."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from morning.core.facts import (
    Branch,
    BranchSession,
    Commit,
    Fact,
    ForgeItem,
    MergedPullRequest,
    OpenItemFact,
    Plan,
    Priority,
    PullRequest,
    RepositoryState,
    SessionActivity,
    SessionItem,
    SuspendedWork,
    Ticket,
    UncommittedChanges,
    UnpushedBranch,
)
from morning.core.project import DEFAULT_BRANCH_NAMES, SHARED_BRANCHES, Project, ProjectId
from morning.core.session_digest import PullRequestLink
from morning.core.text import compute_key
from morning.core.time import SECONDS_PER_DAY
from morning.items.merging import OpenItem

# A transcript's last record precedes the commit that its last tool call made, and git's dates are whole seconds.
_COMMIT_TOLERANCE_SECONDS = 2
_TICKET_KEY = re.compile(r"(?<![A-Z\d])[A-Z][A-Z\d]*-\d+(?![A-Z\d])")
_BRANCH_FACT_TYPES = Commit | SessionActivity | MergedPullRequest | Branch | BranchSession | UncommittedChanges | Plan


@dataclass
class Evidence:
    """The facts about one branch of one project."""

    project: Project
    branch: str  # Empty in a directory with no repository, and "HEAD" if it is detached.
    key: str
    facts: list[Fact] = field(default_factory=list)  # Events oldest first, and snapshots.
    items: list[OpenItem] = field(default_factory=list)  # In any state.
    repository: RepositoryState | None = None
    has_forge: bool = False  # A forge reports on the project, so a branch without a pull request has none.
    merge_times: Container[float] = ()  # Of the project's merges. A squash at one is no work on the default branch.
    has_landed_elsewhere: bool = False  # A commit of its sessions is on a shared branch, or on one that merged.

    def list_facts[T](self, fact_type: type[T]) -> list[T]:
        return [fact for fact in self.facts if isinstance(fact, fact_type)]

    def list_open_facts[T](self, fact_type: type[T]) -> list[T]:
        return [item.fact for item in self.items if item.state == "open" and isinstance(item.fact, fact_type)]

    @cached_property
    def state(self) -> Branch | None:
        """None if the branch was deleted, has no commit or has long been idle, or if there is no repository."""
        return next(iter(self.list_facts(Branch)), None)

    @property
    def is_deleted(self) -> bool:
        """True only if git listed the repository's branches, and this one is neither among them nor checked out."""
        repository = self.repository
        if not repository or repository.branch_names is None or self.branch in ("", "HEAD"):
            return False
        return self.branch not in (*repository.branch_names, *repository.worktrees)

    @cached_property
    def changes(self) -> UncommittedChanges | None:
        return max(self.list_facts(UncommittedChanges), key=lambda changes: changes.modified_at, default=None)

    @cached_property
    def session(self) -> BranchSession | None:
        """The most recently active session on the branch, throwaway questions aside."""
        sessions = (session for session in self.list_facts(BranchSession) if not session.is_throwaway)
        return max(sessions, key=lambda session: session.ended_at, default=None)

    @cached_property
    def pull_request(self) -> PullRequest | None:
        """The open pull request, even if the user marked its current step done."""
        facts = (item.fact for item in self.items if item.state != "settled")
        return next((fact for fact in facts if isinstance(fact, PullRequest)), None)

    @cached_property
    def commits(self) -> list[Commit]:
        return [
            commit
            for commit in self.list_facts(Commit)
            if not commit.is_merge and not self._is_squash(commit.occurred_at)
        ]

    @cached_property
    def last_commit_at(self) -> float:
        times = [commit.occurred_at for commit in self.commits[-1:]]
        times += [self.state.last_commit_at] if self.state and not self._is_squash(self.state.last_commit_at) else []
        return max(times, default=0)

    def has_commit_since(self, timestamp: float) -> bool:
        return self.last_commit_at > timestamp + _COMMIT_TOLERANCE_SECONDS

    def _is_squash(self, timestamp: float) -> bool:
        return self.branch in SHARED_BRANCHES and timestamp in self.merge_times

    @cached_property
    def active_at(self) -> float:
        """When the user last worked on it: a turn, a commit or an edit."""
        times = [self.last_commit_at, *(fact.recorded_at for fact in self.list_open_facts(SuspendedWork))]
        times += [self.session.ended_at] if self.session else []
        times += [self.changes.modified_at] if self.changes else []
        # A session that is no longer read is known by its events.
        if not self.list_facts(BranchSession):
            times += [event.occurred_at for event in self.list_facts(SessionActivity) if not event.is_throwaway]
        return max(times)

    @cached_property
    def merge(self) -> MergedPullRequest | None:
        """The forge's record of its merge, unless the branch has a commit that it lacks, or another pull request."""
        has_local_commits = self.state and self.state.status == "unmerged" and self.state.unpushed_count
        merges = (
            merge
            for merge in self.list_facts(MergedPullRequest)
            if merge.occurred_at >= self.last_commit_at and (merge.contains_local_branch or not has_local_commits)
        )
        return None if self.pull_request else max(merges, key=lambda merge: merge.occurred_at, default=None)

    @property
    def merged_at(self) -> float:
        """0 unless the branch is merged."""
        if self.merge:
            return self.merge.occurred_at
        return self.state.merged_at if self.state and self.state.status == "merged" and not self.pull_request else 0

    @property
    def is_left_empty(self) -> bool:
        """True if it has no commit or change, and its session has moved on to another branch."""
        is_empty = self.state and self.state.status == "new" and not self.changes
        return bool(is_empty and self.session and self.session.has_moved_on)

    @property
    def unpushed_count(self) -> int:
        return self.state.unpushed_count if self.state and not self.merged_at else 0

    @cached_property
    def link(self) -> PullRequestLink | None:
        """The pull request that a session last opened from the branch."""
        links = [session.pull_request for session in self.list_facts(BranchSession)]
        links += [fact.pull_request for fact in self.list_open_facts(SessionItem)]
        is_feature_branch = self.branch not in SHARED_BRANCHES
        return max(filter(None, links), key=lambda link: link.timestamp, default=None) if is_feature_branch else None

    @cached_property
    def plan(self) -> Plan | None:
        """The unfinished plan that changed last. Of two that changed together, a file, and then the longer one."""
        plans = (plan for plan in self.list_facts(Plan) if plan.is_unfinished and self._is_current_plan(plan))
        return max(plans, key=lambda plan: (plan.modified_at, bool(plan.file), plan.total_count), default=None)

    @property
    def handoff(self) -> Plan | None:
        return next((plan for plan in self.list_facts(Plan) if plan.is_handoff and self._is_current_plan(plan)), None)

    def _is_current_plan(self, plan: Plan) -> bool:
        state, session = self.state, self.session
        if plan.session_id:  # Agents often go on working without updating their task list.
            is_latest = session is not None and session.session_id == plan.session_id
            return is_latest and not self.has_commit_since(plan.modified_at) and plan.modified_at >= self.merged_at
        if plan.worktree and not (state and state.worktree == plan.worktree):
            return False
        if self.branch in SHARED_BRANCHES:  # It hosts unrelated pieces of work, one after another.
            return plan.modified_at >= self.active_at - SECONDS_PER_DAY
        if plan.is_step_stated:  # GSD logs every small task in one file, and that leaves its next step unchanged.
            return not (state and plan.text in state.inherited_steps)
        return plan.modified_at >= self.merged_at


def group_evidence(facts: Iterable[Fact], items: Sequence[OpenItem]) -> list[Evidence]:
    """Return the evidence for each branch that `facts` or `items` are about."""
    facts = list(facts)
    repositories = {fact.project.id: fact for fact in facts if isinstance(fact, RepositoryState)}
    facts = [fact for fact in facts if isinstance(fact, _BRANCH_FACT_TYPES) and fact.project.id]
    defaults = {fact.project.id: fact.branch for fact in facts if isinstance(fact, Branch) and fact.is_default}
    for project_id, repository in repositories.items():
        if repository.branch_names == ():  # It has no commit yet.
            defaults[project_id] = next(iter(repository.worktrees), "")
    forge_facts = (*facts, *(item.fact for item in items))
    forge_ids = {fact.project.id for fact in forge_facts if isinstance(fact, ForgeItem | MergedPullRequest)}
    merge_times = _find_merge_times(facts)
    groups: dict[tuple[ProjectId, str], Evidence] = {}

    def get_evidence(fact: Fact) -> Evidence:
        project_id, branch = fact.project.id, fact.branch
        default_branch = defaults.get(project_id) or (branch if branch in DEFAULT_BRANCH_NAMES else "")
        repository = repositories.get(project_id)
        # A transcript also has "HEAD" where there is no repository or no commit.
        can_detach = repository is not None and repository.branch_names != ()
        is_default = branch in ("", default_branch) or (branch == "HEAD" and not can_detach)
        # The id of the default branch does not depend on its name, which only git knows for certain.
        identity = (project_id, "" if is_default else branch)
        if identity not in groups:
            project = Project(fact.project.name, fact.project.main_directory)
            key = compute_key("workstream", (repository and repository.original_directory) or project_id, identity[1])
            groups[identity] = Evidence(
                project,
                identity[1],
                key,
                repository=repository,
                has_forge=project_id in forge_ids,
                merge_times=merge_times[project_id],
            )
        groups[identity].branch = groups[identity].branch or default_branch
        return groups[identity]

    for fact in facts:
        get_evidence(fact).facts.append(fact)
    for item in items:
        if belongs_to_branch(item.fact):
            get_evidence(item.fact).items.append(item)
    _flag_landed_sessions(list(groups.values()))
    _join_tickets(list(groups.values()), items)
    return list(groups.values())


def _find_merge_times(facts: Sequence[Fact]) -> defaultdict[ProjectId, set[float]]:
    """Return, by project, the dates of the commits that merged a known pull request."""
    suffixes = {
        (fact.project.id, f"(#{fact.reference.rpartition('#')[2]})")
        for fact in facts
        if isinstance(fact, MergedPullRequest)
    }
    merge_times = defaultdict[ProjectId, set[float]](set)
    for fact in facts:
        if isinstance(fact, Branch) and fact.pull_request_number:
            merge_times[fact.project.id].add(fact.merged_at)
        elif isinstance(fact, Commit) and (fact.project.id, fact.text.rpartition(" ")[2]) in suffixes:
            merge_times[fact.project.id].add(fact.occurred_at)
    return merge_times


def _join_tickets(groups: list[Evidence], items: Sequence[OpenItem]) -> None:
    """Give each ticket to the most recently active of `groups` whose branch or pull request has its whole key."""
    tickets = {item.fact.ticket_key: item for item in items if isinstance(item.fact, Ticket) and item.state == "open"}
    for evidence in sorted(groups, key=lambda evidence: -evidence.active_at) if tickets else ():
        pull_request = next((item.fact for item in evidence.items if isinstance(item.fact, PullRequest)), None)
        text = f"{evidence.branch} {pull_request.title if pull_request else ''}"
        evidence.items += [tickets.pop(key) for key in _TICKET_KEY.findall(text.upper()) if key in tickets]


def _flag_landed_sessions(groups: list[Evidence]) -> None:
    """Set `has_landed_elsewhere`. Work is often pushed under another name than that of the branch it was made on."""
    landed = {
        (evidence.project.id, commit.text)
        for evidence in groups
        if evidence.merged_at or evidence.branch in SHARED_BRANCHES
        for commit in evidence.commits
    }
    for evidence in groups:
        subjects = (*session.commit_subjects for session in evidence.list_facts(BranchSession))
        evidence.has_landed_elsewhere = any((evidence.project.id, subject) in landed for subject in subjects)


def belongs_to_branch(fact: OpenItemFact) -> bool:
    """Return whether `fact` is about a branch. A promise is rarely about the one that it was typed on."""
    if isinstance(fact, SessionItem):
        return not fact.is_commitment
    return isinstance(fact, PullRequest | UnpushedBranch) or is_stopped_operation(fact)


def is_stopped_operation(fact: OpenItemFact) -> bool:
    return isinstance(fact, SuspendedWork) and fact.priority >= Priority.NOW
