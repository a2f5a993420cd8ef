from datetime import date
from typing import get_args

import pytest
from msgspec.structs import fields
from support.builders import build_request
from support.transcripts import parse_records

from morning.core.config import Config
from morning.core.facts import BaseFact, SessionReport
from morning.core.project import Project
from morning.core.source_records import SourceResult
from morning.privacy.exclusion import (
    Excludable,
    can_exclude_descendant,
    is_excluded,
    is_path_excluded,
    list_unmatched_patterns,
)
from morning.sessions.agents.parser import list_mentioned_paths
from morning.sessions.moved_projects import ProjectLocator
from morning.state.migrations import list_tables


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
    assert is_excluded(Config(exclude=(f"{home}/clients/*",)), report) == expected


def test_report_is_excluded_by_a_subdirectory_that_is_not_a_checkout(home):
    report = SessionReport(key="k", text="", is_untrusted=False, project=Project("Globex"), occurred_at=0)
    assert is_excluded(Config(exclude=(f"{home}/clients",)), report)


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
    locator = ProjectLocator(build_request(date(2027, 1, 5), config))
    assert locator.find_main_checkout(digest, digest.start_directory, SourceResult()) == str(repository)


def has_fact_field(record_type):
    field_types = [*(get_args(field.type) or [field.type]) for field in fields(record_type)]
    return any(isinstance(field_type, type) and issubclass(field_type, BaseFact) for field_type in field_types)


def test_every_stored_record_with_a_fact_is_excludable():
    record_types = [table.record_type for table in list_tables() if table.record_type is not dict]
    fact_record_types = list(filter(has_fact_field, record_types))
    assert fact_record_types
    assert all(issubclass(record_type, Excludable) for record_type in fact_record_types)


@pytest.mark.parametrize(
    ("pattern", "expected"), [("code/api/private", True), ("code/*/private", True), ("clients/*", False)]
)
def test_pattern_can_match_below_a_directory_only_with_a_common_prefix(home, pattern, expected):
    assert can_exclude_descendant(Config(exclude=(f"{home}/{pattern}",)), home / "code/api") is expected


def test_only_pattern_that_matches_nothing_is_listed(home):
    patterns = (f"{home}/cleints/*", f"{home}/clients/*", "name")
    assert list_unmatched_patterns(Config(exclude=patterns), [f"{home}/name"]) == [patterns[0]]
