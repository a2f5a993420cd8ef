import os

import pytest

from morning.core.project import Project, label_projects, resolve_directory


@pytest.mark.parametrize(
    ("directories", "expected_names"),
    [
        (["/home/job/api", "/home/oss/api"], ["job/api", "oss/api"]),
        (["/a/code/api", "/b/code/api"], ["a/code/api", "b/code/api"]),
        (["/code/api", "/code/web"], ["api", "web"]),
    ],
)
def test_projects_with_one_name_get_distinct_labels(directories, expected_names):
    projects = [Project(os.path.basename(directory), directory) for directory in directories]
    labels = label_projects(projects)
    assert [labels.get(project, project).name for project in projects] == expected_names


def test_name_from_a_report_joins_a_project_only_if_it_is_unambiguous():
    named, job, oss = Project("API"), Project("api", "/job/api"), Project("api", "/oss/api")
    assert label_projects([named, job])[named].id == job.id
    assert named not in label_projects([named, job, oss])


def test_directory_has_one_spelling_on_a_case_insensitive_disk(tmp_path, monkeypatch):
    (tmp_path / "code/api").mkdir(parents=True)
    real_lexists = os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: real_lexists(path.lower()) or real_lexists(path))
    assert resolve_directory(f"{tmp_path}/Code/API") == f"{tmp_path}/code/api"


def test_directories_that_differ_in_case_stay_apart_on_a_case_sensitive_disk(tmp_path):
    for name in ("code", "CODE"):
        (tmp_path / name).mkdir()
    assert [resolve_directory(f"{tmp_path}/{name}") for name in ("code", "CODE")] == [
        f"{tmp_path}/code",
        f"{tmp_path}/CODE",
    ]


@pytest.mark.parametrize(
    ("name", "expected"), [("API", True), ("job/api/", True), ("oss/api", False), ("pi", False), ("job", False)]
)
def test_name_matches_whole_trailing_path_components(name, expected):
    assert Project("api", "/home/job/api").matches_name(name) is expected
