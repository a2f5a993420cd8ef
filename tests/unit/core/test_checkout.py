"""Main checkouts, as the product and the hook's import-free copy find them, and how `exclude` follows them."""

import pytest

from morning import hook
from morning.core.checkout import resolve_main_checkout
from morning.core.config import Config
from morning.privacy.exclusion import is_path_excluded

MAIN_CHECKOUTS = {
    "code/api": "code/api",
    "code/api/src": "code/api",
    "link/src": "code/api",
    "code/api/.claude/worktrees/nested/src": "code/api",
    "worktree/src": "code/api",
    "worktree/vendor": "worktree/vendor",
    "layout/topic/src": "layout",
    "bare-worktree/src": "bare-worktree",
    "plain": "plain",
    "": "",
}


@pytest.fixture
def home(user):
    """Return a home directory that tracks dotfiles, with the checkouts in `MAIN_CHECKOUTS`."""
    repository = user.create_repository()
    user.create_commit(repository, "Start", files={"src/main.py": ""})
    user.run_git(user.home, "init")
    for directory in (repository / ".claude/worktrees/nested", user.home / "worktree"):
        user.run_git(repository, "worktree", "add", directory)
    user.run_git(user.home, "init", "worktree/vendor")
    for bare_directory, directory in (("layout/.bare", "layout/topic"), ("api.git", "bare-worktree")):
        user.run_git(user.home, "clone", "--bare", repository, bare_directory)
        user.run_git(user.home / bare_directory, "worktree", "add", user.home / directory)
    (user.home / "link").symlink_to(repository)
    (user.home / "plain").mkdir()
    return user.home


def test_hook_finds_the_same_main_checkout(home, monkeypatch):
    for directory, expected in MAIN_CHECKOUTS.items():
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(home / directory))
        assert resolve_main_checkout(str(home / directory)) == str(home / expected)
        assert hook._find_project()[0] == str(home / expected)


def test_path_is_excluded_by_its_equivalent_in_the_main_checkout(home):
    config = Config(exclude=("~/code/api/vendor", "~/code/api/notes", "~/api.git"))
    for path in ("worktree/notes/a.md", "worktree/vendor", "code/api/.worktrees/removed/notes", "bare-worktree/src"):
        assert is_path_excluded(config, home / path), path
    for path in ("worktree/src", "layout/topic/notes", "plain"):
        assert not is_path_excluded(config, home / path), path
