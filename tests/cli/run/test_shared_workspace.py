"""A workspace that two machines sync, or that is a git repository."""

import re
import shutil

import pytest
from support.user import User

TOMORROW = "2027-01-06T07:00"


@pytest.fixture
def machines(user, tmp_path):
    """Return two users with separate homes and states, one workspace, and a commit that only each of them has."""
    laptop = User(tmp_path.resolve() / "laptop")
    user.write_terrain("## Now\n" + "".join(f"- Task{letter}\n" for letter in "ABCDEFGHIJKLMN"))
    laptop.workspace.symlink_to(user.workspace)
    user.create_commit(user.create_repository(), "Desktop work")
    laptop.create_commit(laptop.create_repository(), "Laptop work")
    return user, laptop


def check_first_box(path):
    """Check the first box in the file `path`, and return its item's id."""
    text = path.read_text()
    path.write_text(text.replace("- [ ]", "- [x]", 1), newline="\r\n")
    return re.search(r"- \[ \] .*\(`(\w+)`\)", text)[1]


def test_eleven_days_leave_two_briefings_a_day_and_share_checked_boxes(machines):
    desktop, laptop = machines
    checked_ids = []
    for day in range(5, 16):
        now = f"2027-01-{day:02}T07:00"
        for index, machine in enumerate(machines if day % 2 else reversed(machines)):
            briefing = machine.run_without_model(now=now)
            assert "Problems" not in briefing
            assert not any(item_id in briefing for item_id in checked_ids)
            if index == day % 3:
                checked_ids.append(check_first_box(machine.workspace / "Briefing.md"))
        if day % 3 == 2:
            checked_ids.append(check_first_box(desktop.archive / f"2027-01-{day:02}-Briefing.md"))
    names = [path.name for path in desktop.archive.iterdir()]
    assert len(names) == 2 * 22  # Each briefing has a page.
    assert sum("-machine-" in name for name in names) == 2 * 11
    assert desktop.get_loop_ids(now).keys() == laptop.get_loop_ids(now).keys()
    assert len(desktop.get_loop_ids(now)) == 14 - 11


@pytest.mark.in_process
def test_checked_box_changes_no_past_briefing_on_a_single_machine(user):
    user.write_terrain("## Now\n- Ship it\n")
    user.run_without_model()
    archived = user.snapshot_files(user.archive)
    item_id = check_first_box(user.workspace / "Briefing.md")
    assert item_id not in user.run_without_model(now=TOMORROW)
    assert archived.items() < user.snapshot_files(user.archive).items()


def test_each_machine_shows_and_reruns_its_own_briefing_and_keeps_user_edits(machines):
    desktop, laptop = machines
    desktop_briefing, laptop_briefing = desktop.run_without_model(), laptop.run_without_model()
    assert desktop.run_cli("show").stdout == desktop_briefing
    assert laptop.run_cli("show", "today").stdout == laptop_briefing
    latest_path = desktop.workspace / "Briefing.md"
    item_id = check_first_box(latest_path)
    latest_path.write_text(latest_path.read_text() + "Call Dana back\n")
    briefing = desktop.run_without_model("--force")
    assert item_id not in briefing
    assert "Call Dana back" in desktop.read_briefing(re.search(r"kept in (\S+\.md)", briefing)[1])
    desktop.run_cli("reopen", item_id)
    assert item_id in desktop.run_without_model("--force")
    assert sorted(path.suffix for path in desktop.archive.iterdir()) == [".html"] * 2 + [".md"] * 3


def test_briefing_lost_in_sync_conflict_is_restored(machines):
    desktop, laptop = machines
    desktop_briefing = desktop.run_without_model()
    shutil.rmtree(desktop.archive)  # The laptop writes before it receives the file, and its version wins.
    laptop.run_without_model()
    assert "is written" in desktop.run_cli("run", "--no-model").stderr
    (restored_path,) = desktop.archive.glob("*-machine-*")
    assert desktop.read_briefing(restored_path) == desktop_briefing


def test_copied_state_directory_gets_its_own_machine_id(machines):
    desktop, laptop = machines
    desktop.run_without_model()
    shutil.copytree(desktop.state_directory, laptop.state_directory)
    desktop.create_commit(desktop.home / "code/api", "Only on the desktop", "2027-01-05T12:00")
    desktop_briefing = desktop.run_without_model(now=TOMORROW)
    assert "Problems" not in laptop.run_without_model(now=TOMORROW)
    assert desktop.read_briefing(desktop.archive / "2027-01-06-Briefing.md") == desktop_briefing


@pytest.mark.in_process
@pytest.mark.parametrize("workspace", ["~/code/notes", "~/code/notes/vault/morning"])
def test_generated_files_are_not_uncommitted_work(user, workspace):
    repository = user.create_repository("notes")
    user.create_commit(repository, "Start the notes")
    user.configure(workspace=workspace)
    user.workspace = user.home / workspace.removeprefix("~/")
    user.write_file(user.workspace / "Briefing.md", "My own text")
    user.write_file(user.workspace / "Briefing.html", "")
    user.write_file(user.workspace / "Documents/Field-Notes/2027-01-04-Claude-Code-Changes-machine-0123abcd.md", "")
    assert "kept in" in user.run_without_model()
    assert user.get_facts("git", "uncommitted") == []

    user.write_file(repository / "API-Changes.md", "", at="2027-01-04T12:00")
    user.write_file(user.workspace / "Documents/plan.md", "")
    assert [fact["text"] for fact in user.get_facts("git", "uncommitted")] == ["2 uncommitted files"]
