"""Item commands reread a source only when necessary, and never list outdated items."""

import shutil

import pytest

LATER = "2027-01-05T09:00"
TERRAIN = "## Now\n- Pay rent\n"


@pytest.fixture
def repositories(user):
    """Return three repositories after a run. From then on, each git process is logged."""
    repositories = [user.create_repository(name, with_remote=True) for name in ("api", "site", "tools")]
    for repository in repositories:
        user.create_commit(repository, f"Change {repository.name}")
        user.run_git(repository, "push")
    user.write_terrain(TERRAIN)
    user.write_session(["Add CSV export", "remind me to stream the rows"], cwd=repositories[0])
    user.run_without_model()
    user.install_fake_program("git", f"os.execv({shutil.which('git')!r}, ['git', *sys.argv[1:]])")
    user.install_fake_program("claude", "")
    return repositories


def get_item_id(user, text):
    """Return the id of the open item `text` from `facts`, which stores nothing."""
    facts = [*user.get_facts("notes"), *user.get_facts("sessions")]
    return next(fact["id"] for fact in facts if fact["text"] == text)


@pytest.mark.parametrize("command", ["done", "snooze", "reopen"])
def test_command_with_known_id_starts_no_git_process(user, repositories, command):
    item_id = get_item_id(user, "Stream the rows")
    user.create_commit(repositories[1], "Invalidate the last git scan", at="2027-01-05T08:00")
    if command == "reopen":
        user.run_cli("done", item_id, now=LATER)
    call_count = len(user.get_program_calls("git"))
    user.run_cli(command, item_id, *(["3"] if command == "snooze" else []), now=LATER)
    assert user.get_program_calls("git")[call_count:] == []
    user.get_loop_ids(LATER)
    assert user.get_program_calls("git")[call_count:] != []


@pytest.mark.in_process
def test_id_added_to_note_since_run_is_found(user, repositories):
    user.write_terrain(f"{TERRAIN}- Renew passport\n")
    assert "Renew passport" in user.run_cli("done", get_item_id(user, "Renew passport"), now=LATER).stdout
    assert "Renew passport" not in user.get_loop_ids(LATER)


def test_loops_starts_no_git_process_when_nothing_changed(user, repositories):
    assert set(user.get_loop_ids(LATER)) == {"Pay rent", "Stream the rows"}
    assert user.get_program_calls("git") == []


@pytest.mark.in_process
def test_loops_shows_new_note_item_without_starting_git_process(user, repositories):
    # Saved by rename, as many editors do, which also changes the directory.
    user.write_file("Briefing/Terrain.tmp", f"{TERRAIN}- Renew passport\n").replace(user.workspace / "Terrain.md")
    assert "Renew passport" in user.get_loop_ids(LATER)
    assert user.get_program_calls("git") == []


def test_loops_shows_unpushed_commit_until_it_is_pushed(user, repositories):
    initial_texts = set(user.get_loop_ids(LATER))
    user.create_commit(repositories[1], "Fix the footer", at="2027-01-05T08:00")
    call_count = len(user.get_program_calls("git"))
    [new_text] = set(user.get_loop_ids(LATER)) - initial_texts
    assert "main" in new_text
    assert len(user.get_program_calls("git")) > call_count
    user.run_git(repositories[1], "push")
    assert set(user.get_loop_ids(LATER)) == initial_texts


@pytest.mark.in_process
def test_loops_shows_unpushed_commit_in_new_repository(user, repositories):
    initial_texts = set(user.get_loop_ids(LATER))
    user.create_commit(user.create_repository("docs", with_remote=True), "Add an index", at="2027-01-05T08:00")
    assert len(set(user.get_loop_ids(LATER)) - initial_texts) == 1


@pytest.mark.in_process
@pytest.mark.parametrize("repository_index", [0, 1], ids=["known-project", "new-project"])
def test_loops_shows_item_from_new_session(user, repositories, repository_index):
    records = ["Fix the footer", "remind me to align the links"]
    user.write_session(records, cwd=repositories[repository_index], at="2027-01-05T08:00")
    assert "Align the links" in user.get_loop_ids(LATER)
