"""Records the paths whose change makes the stored result of the git source outdated."""

import os
from glob import iglob
from pathlib import Path

from morning.core.source_records import SourceResult


def watch_repository(common_directory: Path, result: SourceResult) -> None:
    """Watch the refs and config in `common_directory`, but not the directory itself, which `git status` changes."""
    for name in ("HEAD", "config", "packed-refs", "reftable", "shallow", "refs/stash", "logs/refs/stash", "worktrees"):
        result.watch_path(f"{common_directory}/{name}")
    for pattern in ("worktrees/*/HEAD", "worktrees/*/reftable"):
        for name in iglob(pattern, root_dir=common_directory):
            result.watch_path(f"{common_directory}/{name}")
    for name in ("refs/heads", "refs/remotes"):
        result.watch_path(common_directory / name)
        # Git updates a ref by renaming a lock file, which changes the directory that contains it.
        for parent, subdirectory_names, _ in os.walk(common_directory / name):
            for subdirectory_name in subdirectory_names:
                result.watch_path(os.path.join(parent, subdirectory_name))


def watch_global_config(result: SourceResult) -> None:
    """Watch the files that usually set `user.email`, which decides whose commits are reported."""
    result.watch_path(os.environ.get("GIT_CONFIG_GLOBAL") or Path.home() / ".gitconfig")
    result.watch_path(Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "config"))


def watch_checkout_marker(directory: Path, result: SourceResult) -> None:
    """Watch the path that appears or disappears when `directory` becomes or stops being a checkout."""
    dot_git = directory / ".git"
    result.watch_path(dot_git if dot_git.is_file() else dot_git / "HEAD")
