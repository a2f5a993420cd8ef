"""Daily notes, project task files, the parse cache and the Obsidian vault notice."""

import json
import shutil
import tomllib

import pytest
from support.user import NOW


def write_vault(user, notes):
    user.configure(notes={"include": ["~/vault"]})
    for name, text in notes.items():
        user.write_file(f"vault/{name}.md", text)


def list_loops(user, now=NOW):
    rows = json.loads(user.run_cli("loops", "--json", now=now).stdout)
    return sorted((row["text"], row["due"]) for row in rows)


@pytest.mark.in_process
def test_latest_daily_copy_decides_state_and_due_date(user):
    write_vault(
        user,
        {
            "2026-10-01": "- [ ] Renew the lease 📅 2026-10-09\n",
            "2026-10-02": "- [x] Renew the lease\n",
            "2026-12-21": "- [ ] Expired idea\n- [ ] File the form 📅 2026-12-30\n- [ ] Pay rent 📅 2027-01-07\n",
            "2026-12-22": "- [ ] Oldest idea\n",
            "2026-12-30": "## Work\n- [ ] Call Ana\n- [ ] Book the room\n- [x] Water plants\n- [ ] Quote by Friday\n",
            "2027-01-04": "## Carried over\n- [x] Call Ana\n- [ ] Book the room\n- [ ] Water plants\n"
            "- [ ] File the form 📅 2027-01-12\n- [ ] Pay rent\n",
            "2027-01-06": "- [ ] Pack the bag\n",
        },
    )
    dated = [("File the form", "2027-01-12"), ("Pay rent", "2027-01-07"), ("Quote", "2027-01-01")]
    common = [("Book the room", None), ("Water plants", None), *dated]
    assert list_loops(user) == sorted([*common, ("Oldest idea", None)])
    assert list_loops(user, "2027-01-06T07:00") == sorted([*common, ("Pack the bag", None)])


@pytest.mark.in_process
def test_carried_task_keeps_its_id_and_override(user):
    write_vault(user, {"2027-01-04": "- [ ] Call Ana\n- [ ] Book the room\n"})
    ids = user.get_loop_ids()
    user.run_cli("done", ids.pop("Call Ana"))
    for day in ("2027-01-12", "2027-01-24"):
        write_vault(user, {day: "- [ ] Call Ana\n- [ ] Book the room\n"})
        assert user.get_loop_ids(f"{day}T09:00") == ids


def test_cache_notices_edits_deletions_and_config_changes(user):
    write_vault(user, {"a/Plan": "- [ ] Renew, due 3/4/2027\n", "a/Other": "- [ ] Ship 📅 2027-01-08\n", "b/Idea": "x"})
    user.configure(notes={"date_order": "dmy"})
    assert list_loops(user) == [("Renew", "2027-04-03"), ("Ship", "2027-01-08")]
    user.configure(notes={"date_order": "mdy"})
    assert list_loops(user) == [("Renew", "2027-03-04"), ("Ship", "2027-01-08")]
    user.write_file("vault/b/Idea.md", "- [ ] Test 📅 2027-01-09\n")
    assert [text for text, _ in list_loops(user)] == ["Renew", "Ship", "Test"]
    shutil.rmtree(user.home / "vault/a")
    assert list_loops(user) == [("Test", "2027-01-09")]


@pytest.mark.in_process
def test_state_size_is_small_for_notes_without_open_items(user):
    write_vault(user, {"0/0": "x"})
    list_loops(user)
    initial_size = (user.state_directory / "state.db").stat().st_size
    write_vault(user, {f"{index}/{index}": f"- [x] Task {index} 📅 2026-03-01\n" for index in range(500)})
    list_loops(user)
    assert (user.state_directory / "state.db").stat().st_size - initial_size <= 8192


@pytest.mark.in_process
def test_task_list_without_loops_is_named_once(user):
    write_vault(user, {"Packing": "- [ ] Tent\n- [ ] Map\n- [ ] Stove\n", "Todo": "- Call Ana\n", "Tasks": "- [x] A\n"})
    assert list_loops(user) == []
    assert "Todo.md, like 1 other note, looks like a task list" in user.run_without_model()
    assert "task list" not in user.run_without_model(now="2027-01-20T07:00")


@pytest.mark.in_process
def test_task_file_is_read_only_if_user_changed_it_last_in_active_project(user):
    for name, at, email in (
        ("api", "2027-01-04T10:00", "sam@example.com"),
        ("shared", "2027-01-04T10:00", "ana@example.com"),
        ("idle", "2026-10-01T10:00", "sam@example.com"),
        ("secret", "2027-01-04T10:00", "sam@example.com"),
    ):
        repository = user.create_repository(name)
        text = f"# TODO\n- A remark\n- [ ] Tidy {name}\n- [x] Old\n## Today\n- [ ] Release {name}\n"
        user.create_commit(repository, "Plan", at, email, {"TODO.md": text})
        if name == "shared":
            user.create_commit(repository, "Other work")
    user.configure(exclude=["~/code/secret"])
    assert list_loops(user) == [("Release api", None), ("Tidy api", None)]
    briefing = user.run_without_model()
    assert "Release api" in briefing
    assert "Tidy api" not in briefing
    assert b"secret" not in user.read_written_bytes()
    user.write_file("code/shared/TODO.md", "- [ ] Audit by 2027-01-08\n")
    user.write_session(["What does this do?"], cwd=user.home / "code/idle")
    assert {("Audit", "2027-01-08"), ("Tidy idle", None)} <= set(list_loops(user, "2027-01-05T08:00"))


@pytest.mark.in_process
def test_long_backlog_is_counted_and_keeps_overrides(user):
    repository = user.create_repository()
    lines = [f"- [ ] Port module {index}\n" for index in range(11)]
    user.create_commit(repository, "Plan", files={"tasks.md": "".join(lines[:2])})
    user.run_cli("done", user.get_loop_ids()["Port module 0"])
    user.write_file(repository / "tasks.md", "".join(lines) + "- [ ] Ship by 2027-01-08\n")
    assert list_loops(user) == [("11 undated tasks in tasks.md", None), ("Ship", "2027-01-08")]
    user.write_file(repository / "tasks.md", "".join(lines[:2]))
    assert list_loops(user) == [("Port module 1", None)]


@pytest.mark.in_process
def test_init_and_doctor_offer_include_line_for_unread_vaults(user):
    names = ('Documents/My "vault" [1]', "private", "deleted")
    vaults = {name: {"path": str(user.home / name), "ts": 1} for name in names}
    user.write_file(".config/obsidian/obsidian.json", json.dumps({"vaults": vaults}))
    for name in (*names[:2], "Notes", "deep/unlisted"):
        user.write_file(f"{name}/.obsidian/app.json", "{}")
    user.write_file(f"{names[0]}/2027-01-04.md", "- [ ] Call Ana\n")
    user.configure(exclude=["~/private"])
    line = user.run_cli("init").stdout.splitlines()[-1].partition("config: ")[2]
    assert tomllib.loads(line) == {"include": [f"~/{names[0]}", "~/Notes"]}
    assert line in user.run_cli("doctor", "--scheduler", "none", expected_exit_code=1).stdout
    user.configure(notes=tomllib.loads(line))
    assert "Obsidian" not in user.run_cli("init").stdout
    assert list_loops(user) == [("Call Ana", None)]
