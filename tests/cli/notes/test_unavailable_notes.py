"""A note that is evicted is unreadable, and one that is deleted is finished. Either returns with its overrides."""

import json
import shutil

import pytest
from support.parsing import get_section
from support.processes import drop_root_file_access

TASKS = "## Now\n- [ ] File VAT, due 2027-01-08\n- [ ] Closed, due 2027-01-09\n- [ ] Snoozed, due 2027-01-10\n"
TERRAIN, INCLUDED, REPORT = "Briefing/Terrain.md", "vault/work/tasks.md", "Briefing/Documents/Field-Notes/Logs/api.md"
NEXT_DAY, WEEKS_LATER = "2027-01-06T07:00", "2027-02-10T07:00"


def write_note_with_overrides(user, relative_path):
    user.configure(notes={"include": ["~/vault/**/*.md"]})
    user.write_file("vault/other.md", "No tasks.")
    path = user.write_file(relative_path, TASKS, at="2027-01-05T06:00")
    item_ids = user.get_loop_ids()
    user.run_cli("done", item_ids["Closed"])
    user.run_cli("snooze", item_ids["Snoozed"], 90)
    return path


def list_loop_states(user, now):
    rows = json.loads(user.run_cli("loops", "--all", "--json", now=now).stdout)
    return {row["text"]: (row["state"], row["age_days"]) for row in rows}


def build_expected_states(age_days):
    return {"File VAT": ("open", age_days), "Closed": ("done", age_days), "Snoozed": ("snoozed", age_days)}


def evict_to_icloud(path):
    path.rename(path.with_name(f".{path.name}.icloud"))


def empty_vault(path):
    shutil.rmtree(path.parents[1])
    (path.parents[1] / ".obsidian").mkdir(parents=True)


@pytest.mark.parametrize(
    "relative_path, evict, expected_problem",
    [
        (TERRAIN, lambda path: path.unlink(), 'set notes.terrain = ""'),
        (TERRAIN, lambda path: path.write_text("\n"), "Terrain.md is empty"),
        (INCLUDED, lambda path: path.write_text(""), "tasks.md is empty"),
        (REPORT, evict_to_icloud, "api.md is only a sync placeholder"),
        (INCLUDED, lambda path: shutil.rmtree(path.parents[1]), "~/vault is missing"),
        (INCLUDED, empty_vault, "remove it from notes.include"),
    ],
)
def test_unavailable_note_keeps_its_loops_and_is_reported_once(user, relative_path, evict, expected_problem):
    evict(write_note_with_overrides(user, relative_path))
    briefing = user.run_without_model(now=NEXT_DAY)
    [problem] = get_section(briefing, "Problems").splitlines()
    assert expected_problem in problem
    assert "File VAT" in briefing
    assert get_section(user.run_without_model(now="2027-01-07T07:00"), "Problems") == ""
    user.write_file(relative_path, TASKS, at="2027-01-07T12:00")
    assert list_loop_states(user, "2027-01-08T07:00") == build_expected_states(3)


def test_deleted_note_closes_its_loops_and_restores_overrides_on_return(user):
    write_note_with_overrides(user, INCLUDED).unlink()
    for now in (NEXT_DAY, WEEKS_LATER):
        assert get_section(user.run_without_model(now=now), "Problems") == ""
        assert list_loop_states(user, now) == {}
    user.write_file(INCLUDED, TASKS)
    assert list_loop_states(user, WEEKS_LATER) == build_expected_states(36)


def test_disabled_setting_closes_loops_and_same_text_in_another_note_is_new(user):
    write_note_with_overrides(user, TERRAIN).unlink()
    user.configure(notes={"terrain": "", "include": ["~/vault"]})
    result = user.run_cli("loops", "--all", "--json", now=NEXT_DAY)
    assert (json.loads(result.stdout), result.stderr) == ([], "")
    user.write_file(INCLUDED, TASKS)
    assert set(list_loop_states(user, NEXT_DAY).values()) == {("open", 0)}


def test_glob_that_cannot_be_listed_keeps_its_loops(user):
    path = user.write_file("drive/vault/tasks.md", TASKS)
    user.configure(notes={"include": ["~/drive/vault/*.md"]})
    assert "File VAT" in user.get_loop_ids()
    path.parents[1].chmod(0)
    result = user.run_cli("loops", now=NEXT_DAY, preexec_fn=drop_root_file_access)
    path.parents[1].chmod(0o700)
    assert "Permission denied" in result.stderr
    assert "File VAT" in result.stdout


@pytest.mark.in_process
def test_saving_undated_report_does_not_reopen_its_items(user):
    user.write_file(REPORT, "## Open Items\n- Add jitter\n", at="2027-01-04T12:00")
    user.run_cli("done", user.get_loop_ids()["Add jitter"])
    user.write_file(REPORT, "## Open Items\n- Add jitter\n- Add a cap\n", at="2027-01-06T06:00")
    assert list(user.get_loop_ids(NEXT_DAY)) == ["Add a cap"]
