"""A project, which is identified by its main checkout and never by its name."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from morning.core.text import MaxLength

type ProjectId = str  # The main checkout. For a project of which only the name is known, that name in lower case.

DEFAULT_BRANCH_NAMES = ("main", "master", "trunk", "develop")  # In order of precedence, after origin/HEAD.
SHARED_BRANCHES = ("", "HEAD", *DEFAULT_BRANCH_NAMES)  # Work on these is not about one pull request.


class Project(Struct, frozen=True, omit_defaults=True):
    name: Annotated[str, MaxLength(60)] = ""
    directory: str = ""  # Where the work was done. Empty if only the name is known, as in a session report.
    main_checkout: str = ""  # Set if it differs from `directory`, as for a worktree or a subdirectory.
    visited_directories: tuple[str, ...] = ()  # Where else its session worked, for `exclude`.

    @property
    def main_directory(self) -> str:
        return self.main_checkout or self.directory

    @property
    def id(self) -> ProjectId:
        return self.main_directory or self.name.casefold()

    def matches_name(self, name: str) -> bool:
        """Return whether the user may mean this project by `name`: "api", or "job/api" to tell two apart."""
        suffix = f"/{name.strip().strip('/').casefold()}"
        return any(f"/{label.casefold()}".endswith(suffix) for label in (self.name, self.main_directory))


class WorkRef(Struct, frozen=True):
    """The work that a fact is about. A part that the fact does not name is empty."""

    project: ProjectId
    branch: str = ""
    pull_request: str = ""  # The lower-case URL of one of the user's own.

    @property
    def feature_branch(self) -> str:
        return "" if self.branch in SHARED_BRANCHES else self.branch


def label_projects(projects: Iterable[Project]) -> dict[Project, Project]:
    """Return the replacement of each of `projects` that is shown under another name, or that gains a directory.

    Projects that share a name get their parent directories, as in "job/api". One that has only a name becomes the
    project with that name, if there is exactly one.
    """
    projects, ids_by_name = set(projects), defaultdict[str, set[ProjectId]](set)
    for project in projects:
        if project.directory:
            ids_by_name[project.name.casefold()].add(project.id)
    names_by_id = {project.id: project.name for project in projects}
    replacements = {}
    for project in projects:
        ids = ids_by_name[project.name.casefold()]
        if project.directory and len(ids) > 1:
            replacements[project] = replace(project, name=_find_distinct_suffix(project.id, ids))
        elif not project.directory and len(ids) == 1:
            (project_id,) = ids
            replacements[project] = Project(names_by_id[project_id], project_id)
    return replacements


def _find_distinct_suffix(directory: str, directories: set[str]) -> str:
    parts = directory.split("/")
    suffixes = ("/".join(parts[-count:]) for count in range(2, len(parts)))
    others = directories - {directory}
    return next((suffix for suffix in suffixes if not any(other.endswith(f"/{suffix}") for other in others)), directory)


@cache
def resolve_directory(directory: str) -> str:
    """Return the one spelling of `directory`: without symlinks, and in the letter case that the disk has stored."""
    parent, name = os.path.split(os.path.realpath(directory))
    if not name:
        return parent
    parent = resolve_directory(parent)
    # Only a case-insensitive disk is listed, since on macOS a listing can open a consent dialog.
    if name != name.swapcase() and os.path.lexists(os.path.join(parent, name.swapcase())):
        with suppress(OSError):
            names = os.listdir(parent)
            if name not in names:
                name = next((stored for stored in names if stored.casefold() == name.casefold()), name)
    return os.path.join(parent, name)


class BranchQuery(Struct, frozen=True):
    directory: str  # The main checkout. It may be missing, or not a repository.
    branch: str  # Untrusted text. It reaches git only as the name of an existing ref.
    recorded_at: float  # Only a merge after this timestamp counts.
    pull_request_number: int = 0
    commit_subjects: tuple[str, ...] = ()  # Of the commits that the session made, if known.
