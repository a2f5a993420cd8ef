import pytest
from support.transcripts import parse_records

from morning.core.config import Config
from morning.core.facts import SessionReport
from morning.core.project import Project
from morning.privacy.exclusion import is_fact_excluded, is_path_excluded
from morning.sessions.agents.parser import list_mentioned_paths
from morning.sessions.projects import find_owner_of_removed_worktree


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for directory in ("clients/globex/src", "volumes/acme-work", "code/api"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "clients/acme").symlink_to(tmp_path / "volumes/acme-work")
    return tmp_path


@pytest.mark.parametrize(
    "pattern", ["~/clients/*", "$HOME/clients/*", "${HOME}/clients/", "~/clients/**/*", "~/clients/**", "~/CLIENTS/*"]
)
def test_pattern_covers_directories_and_symlink_targets(home, pattern):
    config = Config(exclude=(pattern, str(home / "unused")))  # The second makes the cache key unique.
    for path in ("clients/globex", "clients/globex/src", "clients/acme", "volumes/acme-work/src", "code/../clients/x"):
        assert is_path_excluded(config, f"{home}/{path}"), path
    assert not is_path_excluded(config, home / "code/api")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("`acme`", True),
        ("Acme (billing)", True),
        ("api, globex", True),
        ("Acme Work", True),
        ("api", False),
        ("acmes", False),
    ],
)
def test_report_is_excluded_by_any_spelling_of_its_project(home, name, expected):
    report = SessionReport(key="k", text="", is_untrusted=False, project=Project(name), occurred_at=0)
    assert is_fact_excluded(Config(exclude=(f"{home}/clients/*",)), report) == expected


def test_report_is_excluded_by_a_subdirectory_that_is_not_a_checkout(home):
    report = SessionReport(key="k", text="", is_untrusted=False, project=Project("Globex"), occurred_at=0)
    assert is_fact_excluded(Config(exclude=(f"{home}/clients",)), report)


def test_symlink_to_home_in_excluded_project_does_not_exclude_other_projects(home):
    (home / "clients/globex/home").symlink_to(home)
    config = Config(exclude=(f"{home}/clients/*",))
    assert is_path_excluded(config, home / "clients/globex")
    assert not is_path_excluded(config, home / "code/api")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('cat "$HOME/My Clients/a.md"|wc', "{home}/My Clients/a.md"),
        (r"ls ~/My\ Clients", "{home}/My Clients"),
        ("git --git-dir=../acme/.git log", "../acme/.git"),
        ("summarise @~/clients/acme.", "{home}/clients/acme"),
    ],
)
def test_paths_are_found_in_commands_and_prompts(home, text, expected):
    assert expected.format(home=home) in list_mentioned_paths(text)


@pytest.mark.parametrize("link", ["{home}/code/hotfix/.git", "../../../../../code/hotfix/.git"])
def test_removed_worktree_is_attributed_through_absolute_or_relative_link(home, link):
    repository = home / "clients/globex"
    (repository / ".git/worktrees/hotfix").mkdir(parents=True)
    (repository / ".git/worktrees/hotfix/gitdir").write_text(link.format(home=home) + "\n")
    config = Config(exclude=(str(repository),))
    digest = parse_records(["fix it"], cwd=str(home / "code/hotfix/src"), gitBranch="HEAD")
    assert find_owner_of_removed_worktree(config, digest, []) == str(repository)
