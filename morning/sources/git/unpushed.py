"""Finds branches whose recent commits are on no remote."""

from collections import defaultdict
from fnmatch import fnmatchcase

from morning.core.config import Config
from morning.core.facts import UnpushedBranch
from morning.core.locations import DirectoryLocation
from morning.core.text import compute_key
from morning.core.time import SECONDS_PER_DAY, get_local_date
from morning.sources.git.commits import LogEntry, format_since_option, read_log_entries, select_user_entries
from morning.sources.git.excluded_commits import are_all_excluded
from morning.sources.git.history import History
from morning.sources.git.merge_messages import parse_listed_subjects
from morning.sources.git.patches import RAW_CHANGE, RAW_OPTIONS, BranchChanges, PatchComparison
from morning.sources.git.reflog import read_reflogs
from morning.sources.git.repository import Repository

_MAX_LISTED_SUBJECTS = 3
# Without a bound, one branch from an old base makes git walk the remote branches down to that base.
_MAX_BRANCH_AGE_SECONDS = 90 * SECONDS_PER_DAY


def find_unpushed_branches(
    config: Config, repository: Repository, history: History, start: float, end: float
) -> list[UnpushedBranch]:
    """Return the unmerged branches that have an unpushed commit by the user from `start` to `end`."""
    entries_by_ref = defaultdict[str, list[LogEntry]](list)
    for entry in _list_unpushed_commits(repository, history, start):
        paths = [path for _, path in RAW_CHANGE.findall(entry.raw_changes)]
        if entry.authored_at <= end and not are_all_excluded(config, repository, paths):
            entries_by_ref[entry.start_revision].append(entry)
    branches = {name: _combine_changes(entries) for name, entries in entries_by_ref.items()}
    branches = {name: branch for name, branch in branches.items() if branch.since >= start}
    later_commits = ("--remotes", format_since_option(min((branch.since for branch in branches.values()), default=end)))
    comparison = PatchComparison(repository.directory, [b for b in branches.values() if b.base], later_commits)

    def is_merged(ref_name: str, branch: BranchChanges) -> bool:
        """Return whether the changes of `branch` reached a remote under other hashes, by squash or rebase."""
        upstream = history.refs[ref_name].upstream
        was_deleted_on_remote = upstream.startswith("refs/remotes/") and upstream not in history.refs
        subjects = {entry.subject for entry in entries_by_ref[ref_name] if len(entry.parents) == 1}
        # If the branch was also edited on the remote, as by a review suggestion, no patch is equal.
        has_edited_squash = any(
            target.blobs_by_path.keys() >= branch.blobs_by_path.keys()
            and (was_deleted_on_remote or subjects.issubset(parse_listed_subjects(target)))
            for target in comparison.list_targets(branch)
        )
        return has_edited_squash or comparison.is_applied(branch)

    return [
        _build_fact(repository, name.removeprefix("refs/heads/"), entries_by_ref[name])
        for name, branch in branches.items()
        if not (branch.base and is_merged(name, branch))
    ]


def _list_unpushed_commits(repository: Repository, history: History, start: float) -> list[LogEntry]:
    remote_refs = {name: ref for name, ref in history.refs.items() if name.startswith("refs/remotes/")}
    pushed_hashes = {ref.hash for ref in remote_refs.values()}
    # A push leaves no trace if no refspec fetches the branch, as in a single-branch clone.
    patterns = [refspec.removeprefix("+").partition(":")[0] for refspec in repository.list_remote_settings("fetch")]
    ref_names = [
        name
        for name, ref in history.refs.items()
        if name.startswith("refs/heads/") and ref.hash not in pushed_hashes
        if (ref.hash in history.entries or history.has_skewed_dates)
        if any(fnmatchcase(name, pattern) for pattern in patterns)
    ]
    former_tips: list[str] = []
    if ref_names and remote_refs and (repository.checkout.common_directory / "shallow").exists():
        # A shallow fetch cuts a remote branch off from the commits that were pushed to it.
        reflogs = read_reflogs(repository.directory, remote_refs)
        former_tips = [f"^{entry.hash}" for entries in reflogs.values() for entry in entries]
    bound = () if history.has_skewed_dates else (format_since_option(start - _MAX_BRANCH_AGE_SECONDS),)
    options = ("--source", *RAW_OPTIONS, *bound, "--not", "--remotes")
    entries = read_log_entries(repository.directory, [*ref_names, *former_tips], *options)
    return select_user_entries(repository, entries, co_authored=True)


def _combine_changes(entries: list[LogEntry]) -> BranchChanges:
    """Return the changes of `entries`, which are newest first."""
    return BranchChanges(
        base=next(iter(entries[-1].parents), ""),
        tip=entries[0].hash,
        hashes=[entry.hash for entry in entries],
        blobs_by_path={path: blob for entry in entries[::-1] for blob, path in RAW_CHANGE.findall(entry.raw_changes)},
        since=max(entry.authored_at for entry in entries),
    )


def _build_fact(repository: Repository, name: str, entries: list[LogEntry]) -> UnpushedBranch:
    project, timestamps = repository.project, [entry.authored_at for entry in entries]
    return UnpushedBranch(
        key=compute_key("branch", project.directory, name),
        text=f"Push {name} in {project.name}",
        is_untrusted=False,
        project=project,
        location=DirectoryLocation(project.directory),
        scope=project.directory,
        detail="; ".join(entry.subject for entry in entries[:_MAX_LISTED_SUBJECTS]),
        created_on=get_local_date(min(timestamps)),
        recorded_at=max(timestamps),
        branch=name,
        commit_count=len(entries),
    )
