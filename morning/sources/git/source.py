"""Collects the user's commits, branches, uncommitted and suspended work, task files and plans."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from glob import iglob
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from morning.core.checkout import Checkout, build_project, resolve_main_checkout
from morning.core.errors import READ_ERRORS, MorningError, Problem, ProblemCode
from morning.core.facts import Branch, Plan, RepositoryState, SuspendedWork, UnpushedBranch
from morning.core.project import Project
from morning.core.source_records import KnownCheckout, SourceRequest, SourceResult, get_path_version
from morning.core.text import compute_key
from morning.core.time import LOOKBACK_SECONDS
from morning.privacy.exclusion import compute_exclusion_key
from morning.privacy.sanitization import sanitize_line, sanitize_record
from morning.sessions.discovery import find_start_directories, list_project_transcripts
from morning.sources.git.branch_graph import BranchGraph
from morning.sources.git.branches import build_branch_facts
from morning.sources.git.commits import LogEntry, RepositoryCommits, build_commit_facts, find_excluded_commits
from morning.sources.git.discovery import discover_checkouts, list_exclusion_problems
from morning.sources.git.history import History, list_last_day_commits, read_history, select_user_commits
from morning.sources.git.plans import collect_plans, may_have_plans, read_committed_plans, read_inherited_steps
from morning.sources.git.repository import Repository, open_repository
from morning.sources.git.suspended_work import build_stopped_operation, find_operation_marker, find_stashes
from morning.sources.git.task_files import collect_task_files, watch_task_files
from morning.sources.git.unrelated_branches import find_unrelated_branches, remove_branches
from morning.sources.git.working_tree import Status, build_uncommitted_changes, read_status
from morning.system.deadline import read_concurrently
from morning.system.git import find_git_executable
lazy from morning.sessions.digests import load_digests

_SNAPSHOT_VERSION = 4  # Increment it when the same history gives other facts.

type RefFact = Branch | UnpushedBranch | SuspendedWork  # It changes only when a ref does.


class HistorySnapshot(Struct, frozen=True, kw_only=True):
    """The result of one read of a repository's history. All of its text is redacted."""

    input_key: str  # Covers the versions of the refs, and the settings on which the result depends.
    config_versions: dict[str, int]  # Of git's config and mailmap files, by path.
    start: float
    end: float
    next_commit_at: float | None  # The first author date after `end`.
    last_commit_at: float
    are_events_stored: bool
    origin_key: str
    keys_by_hash: dict[str, str]
    facts: list[RefFact] = []
    branch_names: tuple[str, ...] = ()
    plans: list[Plan] = []  # As the tips of their branches have them.

    def is_current(self, request: SourceRequest, input_key: str, start: float) -> bool:
        end = request.window.end
        return (
            self.input_key == input_key
            and self.start <= start
            and self.end <= end
            and (self.next_commit_at is None or end < self.next_commit_at)
            and (self.are_events_stored or not request.needs_events)
            and all(get_path_version(path) == version for path, version in self.config_versions.items())
        )


class GitState(Struct):
    snapshots: dict[str, HistorySnapshot] = {}  # By the `compute_key` of a repository's main directory.


def collect_git(request: SourceRequest) -> SourceResult:
    result = SourceResult()
    _watch_global_config(result)
    checkouts = discover_checkouts(request, result)
    if checkouts:
        find_git_executable()  # Without git, the source fails once instead of once per repository.
    known = {checkout.directory: checkout for checkout in (*request.known_checkouts, *result.checkouts)}
    reader = _RepositoryReader(request, checkouts, request.decode_state(GitState), list(known.values()))
    result.merge_result(read_concurrently(sorted(checkouts), reader.read_repository))
    if request.is_first_run and not reader.has_recent_commit():
        # The first briefing recaps the latest work, so inactive repositories are read too.
        unreadable = {Path(problem.scope) for problem in result.problems}
        result.merge_result(read_concurrently(sorted(checkouts.keys() - unreadable), reader.read_last_day))
    logs = reader.logs.copy()  # A read that timed out may still add to it.
    result.facts += build_commit_facts(logs[directory][0] for directory in sorted(logs))
    # A task file that is gone keeps its overrides, because switching branches or stashing removes it only for a time.
    present_scopes = {sanitize_line(fact.scope) for fact in result.facts} | set(map(str, checkouts))
    idle_directories = set(result.skipped_scopes)
    directories = idle_directories | set(map(str, checkouts))
    result.skipped_scopes += [
        scope for scope in request.item_scopes if _find_owner(scope, directories) in idle_directories
    ]
    result.skipped_scopes = [scope for scope in result.skipped_scopes if scope not in present_scopes]
    present_scopes.update(result.skipped_scopes)
    result.missing_scopes = [scope for scope in request.item_scopes if scope not in present_scopes]
    result.problems += list_exclusion_problems(request.config)
    idle_keys = set(map(compute_key, idle_directories))
    snapshots = {key: snapshot for key, snapshot in reader.state.snapshots.items() if key in idle_keys}
    snapshots |= {compute_key(directory): snapshot for directory, (_, snapshot) in logs.items() if snapshot}
    result.encode_state(GitState(snapshots))
    return result


def _find_owner(scope: str, directories: set[str]) -> str:
    """Return the innermost of `directories` that contains `scope`, or ""."""
    return next((str(path) for path in (Path(scope), *Path(scope).parents) if str(path) in directories), "")


@dataclass
class _RepositoryReader:
    request: SourceRequest
    checkouts: dict[Path, list[Checkout]]  # By main directory, as is `logs`.
    state: GitState
    known: list[KnownCheckout]  # In the order in which they were first seen.
    logs: dict[Path, tuple[RepositoryCommits, HistorySnapshot | None]] = field(default_factory=dict)

    @property
    def lookback_start(self) -> float:
        # Relative to the last briefing and not to now, so that nothing expires during an absence.
        return self.request.window.start - LOOKBACK_SECONDS

    @property
    def log_start(self) -> float:
        return min(self.lookback_start, self.request.history_start)

    @cached_property
    def session_projects(self) -> set[Path]:
        """The resolved main directories of the projects with a recent session."""
        directories = find_start_directories(self.request.config, self.lookback_start)
        return {Path(resolve_main_checkout(cwd)).resolve() for cwd in directories}

    def has_recent_commit(self) -> bool:
        return any(snapshot and snapshot.last_commit_at >= self.log_start for _, snapshot in self.logs.copy().values())

    def read_repository(self, main_directory: Path) -> SourceResult:
        """Read the status of each checkout of `main_directory`, and its history if a ref changed."""
        result, checkouts = SourceResult(), self.checkouts[main_directory]
        _watch_repository(checkouts[0].common_directory, result)
        try:
            commits, snapshot = self._read_log(checkouts[0], result) or (None, None)
            statuses, changed_names = self._read_working_trees(checkouts, result)
            main_checkout = min(statuses or checkouts, key=lambda checkout: checkout.directory != main_directory)
            watch_task_files(main_checkout, result)
            has_recent_commit = snapshot and snapshot.last_commit_at >= self.lookback_start
            is_active = (
                has_recent_commit or any(changed_names.values()) or main_directory.resolve() in self.session_projects
            )
            if is_active and statuses:
                result.merge_result(collect_task_files(self.request, main_checkout, changed_names[main_checkout]))
        except READ_ERRORS as error:  # Caught here to keep the watched paths.
            return SourceResult(
                problems=[Problem.from_read_error(main_directory, error)], watched_paths=result.watched_paths
            )
        result.facts.append(self._build_repository_state(build_project(checkouts[0]), statuses, snapshot))
        if commits and snapshot:
            self.logs[main_directory] = commits, snapshot
            result.facts += self._select_current_facts(snapshot.facts, result)
        collect_plans(self.request, changed_names, snapshot.plans if snapshot else [], result)
        return result

    def _read_working_trees(
        self, checkouts: list[Checkout], result: SourceResult
    ) -> tuple[dict[Checkout, Status], dict[Checkout, list[str]]]:
        """Return the status and recently changed files of each of `checkouts`. One that fails is only a problem."""
        statuses, changed_names = {}, {}
        for checkout in (checkout for checkout in checkouts if not checkout.is_bare):
            try:
                marker, status = find_operation_marker(checkout, result), read_status(self.request.config, checkout)
                changed_names[checkout] = self._add_work_in_progress(checkout, marker, status, result)
                statuses[checkout] = status
            except READ_ERRORS as error:
                result.problems.append(Problem.from_read_error(checkout.directory, error))
        return statuses, changed_names

    def _build_repository_state(
        self, project: Project, statuses: dict[Checkout, Status], snapshot: HistorySnapshot | None
    ) -> RepositoryState:
        directories = (known.directory for known in self.known if known.is_main and known.main_directory == project.id)
        original_directory = next(directories, project.id)
        return RepositoryState(
            key=compute_key("repository", project.id),
            text=project.name,
            is_untrusted=False,
            project=project,
            worktrees={status.branch or "HEAD": str(checkout.directory) for checkout, status in statuses.items()},
            branch_names=snapshot.branch_names if snapshot else None,
            original_directory="" if original_directory == project.id else original_directory,
        )

    def read_last_day(self, main_directory: Path) -> SourceResult:
        result = SourceResult()
        if repository := self._open_repository(self.checkouts[main_directory][0], result):
            end = self.request.window.end
            entries = list_last_day_commits(repository, self._read_history(repository.checkout, end), end)
            self.logs[main_directory] = self._select_included_commits(repository, entries, result), None
        return result

    def _add_work_in_progress(self, checkout: Checkout, marker: str, status: Status, result: SourceResult) -> list[str]:
        """Add the work in progress in `checkout` to `result`. Return the changed files, if that work is recent."""
        end = self.request.window.end
        if marker:  # The changed files are then mostly other commits' work.
            operation = build_stopped_operation(checkout, marker, status, end)
            if operation.recorded_at >= self.lookback_start:
                result.facts.append(operation)
        elif changes := build_uncommitted_changes(checkout, status, self.lookback_start, end):
            result.facts.append(changes)
            return [entry.name for entry in status.entries]
        return []

    def _read_log(self, checkout: Checkout, result: SourceResult) -> tuple[RepositoryCommits, HistorySnapshot] | None:
        """Return the user's recent commits and the snapshot, which is the stored one if that is current."""
        config, end = self.request.config, self.request.window.end
        settings = (_SNAPSHOT_VERSION, config.git.authors, compute_exclusion_key(config))
        input_key = compute_key(sorted(result.watched_paths.items()), *settings)
        snapshot = self.state.snapshots.get(compute_key(checkout.main_directory))
        if snapshot and snapshot.is_current(self.request, input_key, self.log_start):
            return RepositoryCommits(build_project(checkout), snapshot.origin_key, snapshot.keys_by_hash, ()), snapshot
        if not (checkout.has_ref_changed(self.log_start) or checkout.main_directory in self.session_projects):
            return None
        if not (repository := self._open_repository(checkout, result)):
            return None
        config_paths = [str(path) for path in (*repository.config_paths, *repository.mailmap_paths)]
        config_versions = {path: get_path_version(path) for path in config_paths if path.isprintable()}
        graph = BranchGraph(checkout, self._read_history(checkout, self.log_start))
        entries = select_user_commits(repository, graph.history, self.log_start, co_authored=True)
        entries = [entry._replace(branch=graph.get_commit_branch(entry)) for entry in entries]
        past_entries = [entry for entry in entries if entry.authored_at <= end]
        commits = self._select_included_commits(repository, past_entries, result)
        facts: list[RefFact] = [
            *build_branch_facts(config, repository, graph, commits.entries, self.lookback_start, end)
        ]
        plans: list[Plan] = []
        if may_have_plans(config, self.checkouts[checkout.main_directory]):
            with suppress(MorningError):  # A partial clone may lack the objects, and the rest is still valid.
                plans = read_committed_plans(config, graph, commits.entries)
                steps = read_inherited_steps(config, graph, (fact.branch for fact in facts))
                facts = [
                    replace(fact, inherited_steps=steps.get(fact.branch, ())) if isinstance(fact, Branch) else fact
                    for fact in facts
                ]
        if graph.history.has_stash:
            facts += find_stashes(repository, self.lookback_start, end)
        return commits, HistorySnapshot(
            input_key=input_key,
            config_versions=config_versions,
            start=self.log_start,
            end=end,
            next_commit_at=min((entry.authored_at for entry in entries if entry.authored_at > end), default=None),
            last_commit_at=max((entry.authored_at for entry in commits.entries), default=0),
            are_events_stored=self.request.stores_events,
            origin_key=commits.origin_key,
            keys_by_hash=commits.keys_by_hash,
            facts=list(map(sanitize_record, facts)),
            branch_names=tuple(map(sanitize_line, graph.branches)),
            plans=list(map(sanitize_record, plans)),
        )

    def _read_history(self, checkout: Checkout, start: float) -> History:
        """Return the history without the branches on which tools keep their own records."""
        history = read_history(checkout, start)
        if unrelated_names := find_unrelated_branches(checkout, history):
            return remove_branches(history, unrelated_names - self._list_session_branches(checkout))
        return history

    def _list_session_branches(self, checkout: Checkout) -> set[str]:
        """Return the branches of the recent sessions in the project of `checkout`."""
        files = list_project_transcripts(self.request.config, str(checkout.main_directory), self.lookback_start)
        return {turn.branch for digest in load_digests(files, self.request).digests for turn in digest.turns}

    def _open_repository(self, checkout: Checkout, result: SourceResult) -> Repository | None:
        repository = open_repository(checkout, self.request.config.git.authors)
        if repository.author_emails:
            return repository
        message = "Git does not know which commits are yours."
        hint = "Run `git config --global user.email ADDRESS`, or set git.authors."
        scope = str(checkout.main_directory)
        result.problems.append(Problem(ProblemCode.GIT_IDENTITY_MISSING, message, hint, scope=scope))
        return None

    def _select_included_commits(
        self, repository: Repository, entries: list[LogEntry], result: SourceResult
    ) -> RepositoryCommits:
        excluded_hashes = find_excluded_commits(self.request.config, repository, entries)
        result.withdrawn_keys += [entry.key for entry in entries if entry.hash in excluded_hashes]
        entries = [entry for entry in entries if entry.hash not in excluded_hashes]
        origin_key = compute_key(repository.remote_url or repository.main_directory)
        keys_by_hash = {entry.short_hash: entry.key for entry in entries}
        return RepositoryCommits(repository.project, origin_key, keys_by_hash, entries)

    def _select_current_facts(self, facts: list[RefFact], result: SourceResult) -> Iterator[RefFact]:
        """Yield the `facts` that are still recent, with what can change without a ref. `result` has the operations."""
        operations = {fact.branch: fact.project.directory for fact in result.facts if isinstance(fact, SuspendedWork)}
        for fact in facts:
            if not isinstance(fact, Branch):
                if fact.recorded_at >= self.lookback_start:
                    yield fact
                continue
            # Git still lists a deleted worktree, and does not list the one in which a rebase has stopped.
            worktree = fact.worktree if fact.worktree and os.path.exists(f"{fact.worktree}/.git") else ""
            worktree = worktree or operations.get(fact.branch, "")
            if worktree or fact.is_default or max(fact.created_at, fact.last_commit_at) >= self.lookback_start:
                yield replace(fact, worktree=worktree)


def _watch_repository(common_directory: Path, result: SourceResult) -> None:
    """Watch the refs and config in `common_directory`, but not the directory itself, which `git status` changes."""
    for name in ("HEAD", "config", "packed-refs", "reftable", "shallow", "refs/stash", "logs/refs/stash", "worktrees"):
        result.watch_path(f"{common_directory}/{name}")
    for pattern in ("worktrees/*/HEAD", "worktrees/*/gitdir", "worktrees/*/reftable"):
        for name in iglob(pattern, root_dir=common_directory):
            result.watch_path(f"{common_directory}/{name}")
    for name in ("refs/heads", "refs/remotes"):
        result.watch_path(common_directory / name)
        # Git updates a ref by renaming a lock file, which changes the directory that contains it.
        for parent, subdirectory_names, _ in os.walk(common_directory / name):
            for subdirectory_name in subdirectory_names:
                result.watch_path(os.path.join(parent, subdirectory_name))


def _watch_global_config(result: SourceResult) -> None:
    """Watch the files that usually set `user.email`, which decides whose commits are reported."""
    result.watch_path(os.environ.get("GIT_CONFIG_GLOBAL") or Path.home() / ".gitconfig")
    result.watch_path(Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "config"))
