"""`resume` opens the right session in the right directory, and says what has changed."""

import json

import pytest
from support.github_api import build_node
from support.transcripts import build_answer, build_interruption


@pytest.fixture
def repository(user):
    user.install_fake_program("claude", "print(os.getcwd())")
    return user.create_repository(with_remote=True)


def write_interrupted_session(user, directory, branch, at="2027-01-04T15:00"):
    return user.write_session([f"Finish the {branch} work", build_interruption()], directory, at, gitBranch=branch)


def get_workstream_ids(user):
    focus = json.loads(user.run_cli("run", "--no-model", "--json").stdout)["focus"]
    return {entry["branch"]: entry["id"] for entry in focus}


def run_resume(user, *arguments):
    """Return the session id and the directory with which `claude` was started, and what `morning` said."""
    result = user.run_cli("resume", *arguments)
    option, session_id = user.get_program_calls("claude")[-1]
    assert option == "--resume"
    return session_id, result.stdout.strip(), " ".join(result.stderr.split())


def test_each_branch_resumes_its_own_session_in_the_worktree_that_has_it_now(user, repository):
    user.run_git(repository, "branch", "export")
    user.run_git(repository, "switch", "-c", "refunds")
    user.write_session(
        ["Plan the export work", build_answer("Planned.")], repository, "2027-01-04T09:00", gitBranch="export"
    )
    export_id = write_interrupted_session(user, repository, "export")
    (repository / "src").mkdir()
    refunds_id = write_interrupted_session(user, repository / "src", "refunds", "2027-01-04T18:00")
    ids, loop_ids = get_workstream_ids(user), user.get_loop_ids()
    git_files = user.snapshot_files(repository)

    session_id, directory, message = run_resume(user, loop_ids["Finish the refunds work"])
    assert (session_id, directory) == (refunds_id, str(repository / "src"))
    assert message.startswith("Resuming")
    for typed_id in (ids["export"], loop_ids["Finish the export work"], export_id):
        session_id, directory, message = run_resume(user, typed_id)
        assert (session_id, directory) == (export_id, str(repository))
        assert "No worktree has export checked out. To return to it: git -C ~/code/api switch export" in message
    assert user.snapshot_files(repository) == git_files

    user.run_git(repository, "worktree", "add", user.home / "export", "export")
    session_id, directory, message = run_resume(user, ids["export"])
    assert (session_id, directory) == (export_id, str(user.home / "export"))
    assert message.startswith("The session started in ~/code/api. Resuming")


@pytest.mark.parametrize(
    ("change", "expected_directory", "expected_notice"),
    [
        ("rename", "code/billing", "The session started in ~/code/api, which no longer exists."),
        ("remove", "code/api", "The session started in ~/hotfix, which no longer exists. No worktree has hotfix"),
        ("delete", "code/api", "The branch hotfix no longer exists."),
    ],
)
def test_session_resumes_after_its_directory_is_gone(user, repository, change, expected_directory, expected_notice):
    directory = repository if change == "rename" else user.home / "hotfix"
    user.run_git(repository, *(["switch", "-c", "hotfix"] if change == "rename" else ["worktree", "add", directory]))
    promise_id = user.write_session(["remind me to call Ana"], directory, "2027-01-04T09:00", gitBranch="hotfix")
    session_id = write_interrupted_session(user, directory, "hotfix")
    workstream_id, loop_ids = get_workstream_ids(user)["hotfix"], user.get_loop_ids()
    if change == "rename":
        repository.rename(user.home / expected_directory)
    else:
        user.run_git(repository, "worktree", "remove", directory)
    if change == "delete":
        user.run_git(repository, "branch", "-D", "hotfix")
    expected_directory = str(user.home / expected_directory)
    for typed_id in (workstream_id, loop_ids["Finish the hotfix work"], session_id):
        resumed_id, resumed_directory, message = run_resume(user, typed_id)
        assert (resumed_id, resumed_directory) == (session_id, expected_directory)
        assert expected_notice in message
    assert run_resume(user, loop_ids["Call Ana"])[:2] == (promise_id, expected_directory)


def test_old_search_hit_resumes_in_its_renamed_project(user, repository):
    session_id = write_interrupted_session(user, repository, "main")
    user.run_without_model()
    for day in range(10, 20):
        user.write_session([f"routine {day}"], repository, f"2027-01-{day}T10:00")
    user.run_without_model(now="2027-01-20T07:00")
    renamed = repository.rename(repository.with_name("billing"))
    assert user.run_cli("resume", session_id, now="2027-01-20T08:00").stdout.strip() == str(renamed)


def test_forge_item_opens_in_the_browser_unless_its_branch_has_a_session(user, repository, github):
    user.run_git(repository, "remote", "set-url", "origin", "git@github.com:acme/api.git")
    user.run_git(repository, "switch", "-c", "branch-7")
    session_id = write_interrupted_session(user, repository, "branch-7")
    github.nodes["mine"] = [build_node(f"acme/api#{number}", checks="FAILURE") for number in (7, 8)]
    github.nodes["review"] = [build_node("acme/api#57", headRefName="branch-7")]
    github.nodes["assigned"] = [build_node("acme/api#3", __typename="Issue")]
    user.run_without_model()
    ids = user.get_loop_ids()
    stderr = user.run_cli("resume", ids["Review acme/api#57"], expected_exit_code=1).stderr
    assert "No browser could open https://github.com/acme/api/pull/57" in stderr

    user.install_fake_program("browser", "")
    user.env["BROWSER"] = "browser"
    for text in ("Review acme/api#57", "Resolve issue acme/api#3", "Fix CI on acme/api#8"):
        user.run_cli("resume", ids[text])
    urls = [f"https://github.com/acme/api/{path}" for path in ("pull/57", "issues/3", "pull/8")]
    assert user.get_program_calls("browser") == [[url] for url in urls]
    assert user.get_program_calls("claude") == []
    assert run_resume(user, ids["Fix CI on acme/api#7"])[0] == session_id
