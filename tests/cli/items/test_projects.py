"""A project is its main checkout, and never its name."""

import pytest
from support.loops import FAILING_RUN, list_loops
from support.transcripts import build_answer, build_shell_command


def test_two_projects_with_one_name_keep_their_own_loops_and_history(user):
    for name in ("job/api", "oss/api"):
        user.write_session(["fix rounding", *FAILING_RUN, build_answer("Stopped.")], user.create_repository(name))
    briefing = user.run_without_model()
    assert "**job/api**" in briefing
    assert "**oss/api**" in briefing
    assert [loop["project"] for loop in list_loops(user, "--project", "oss/api").values()] == ["oss/api"]
    assert len(user.run_cli("loops", "--project", "api").stdout.splitlines()) == 2

    user.write_session(
        ["again", *build_shell_command("pytest", "9 passed")], user.home / "code/job/api", "2027-01-05T09:00"
    )
    assert [loop["project"] for loop in list_loops(user, now="2027-01-05T10:00").values()] == ["oss/api"]
    assert (
        "Choose from job/api, oss/api"
        in user.run_cli("forget", "--project", "api", "--yes", expected_exit_code=2).stderr
    )
    user.run_cli("forget", "--project", "job/api", "--yes")
    assert user.run_cli("search", "rounding").stdout.count("oss/api") == 1
    assert "job/api" not in user.run_cli("search", "rounding").stdout


@pytest.mark.in_process
@pytest.mark.parametrize(("subject", "expected_project"), [("Add the export", "api"), ("Other work", "deleted")])
def test_missing_directory_joins_a_repository_only_if_its_branch_has_the_session_commit(
    user, subject, expected_project
):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "switch", "-c", "develop")
    user.create_commit(repository, "Add the export")
    user.write_session(["hello"], repository)
    commit = build_shell_command("git commit", f"[develop 1234567] {subject}")
    user.write_session(["remind me to call Ana", *commit], user.home / "deleted", gitBranch="develop")
    assert list_loops(user)["Call Ana"]["project"] == expected_project
