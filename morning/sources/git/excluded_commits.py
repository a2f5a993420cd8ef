"""Finds the commits that touch only an excluded part of a repository."""

from morning.core.config import Config
from morning.privacy.exclusion import can_exclude_descendant, is_path_excluded
from morning.sources.git.commits import run_log
from morning.sources.git.repository import Repository


def find_excluded_commits(config: Config, repository: Repository, hashes: list[str]) -> set[str]:
    if not can_exclude_descendant(config, repository.main_directory):
        return set()
    excluded_hashes = set()
    options = ("--no-walk", "-z", "--name-only", "--no-renames", "--format=%x01%H", "--")
    for entry in run_log(repository.directory, *options, revisions=hashes).split("\x01")[1:]:
        commit_hash, *paths = (field.removeprefix("\n") for field in entry.split("\0"))
        if are_all_excluded(config, repository, [path for path in paths if path]):
            excluded_hashes.add(commit_hash)
    return excluded_hashes


def are_all_excluded(config: Config, repository: Repository, relative_paths: list[str]) -> bool:
    directory = repository.main_directory
    return bool(relative_paths) and all(is_path_excluded(config, directory / path) for path in relative_paths)
