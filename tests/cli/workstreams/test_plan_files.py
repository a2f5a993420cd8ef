"""Plan files and task lists, from the repository or the session to the briefing."""

import json
import shutil

import pytest
from support.parsing import get_section
from support.rollouts import SESSION_ID, build_call, encode_rollout
from support.transcripts import build_answer, build_todos, build_tool_call, build_tool_result

OPENSPEC, SPEC_KIT = "openspec/changes/add-refunds/tasks.md", "specs/001-refunds/tasks.md"
STATE = ".planning/STATE.md"
TASKS = "## 1. API\n\n- [x] 1.1 Add the table\n- [ ] 1.2 Add the ledger route\n- [ ] 1.3 Write the docs\n"
TASKS_STEP = "Add the ledger route; task 2 of 3."
EARLIER = "2027-01-04T10:00"


@pytest.fixture
def repository(user):
    """Return a repository that has the branch `partial-refunds` checked out."""
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "switch", "-c", "partial-refunds")
    return repository


def get_focus(user):
    return get_section(user.run_without_model("--force"), "Today's Focus")


def list_steps(user, source="git"):
    return [(fact["branch"], fact["text"]) for fact in user.get_facts(source, "plan")]


def push_to_main(user, repository, files, **options):
    user.run_git(repository, "switch", "main")
    user.create_commit(repository, "Plan the work", files=files, **{"at": EARLIER} | options)
    user.run_git(repository, "push")


@pytest.mark.parametrize(
    ("file", "content", "expected"),
    [
        (OPENSPEC, TASKS, TASKS_STEP),
        (SPEC_KIT, "- [X] T001 Set up\n- [ ] T002 [P] [US1] Add the model\n", "Add the model; task 2 of 2."),
        (STATE, "Status: In progress\nNext: Execute 03-02-PLAN.md\n", "Execute 03-02-PLAN.md."),
        (STATE, '---\nnext_action: plan-phase\nnext_phases: ["4"]\n---\n', "plan-phase 4."),
        (".planning/HANDOFF.json", '{"next_action": "Add it", "task": 3, "total_tasks": 7}', "Add it; task 3 of 7."),
        ("HANDOFF.md", "- [ ] Prose is not read\n", "Push the commits."),
    ],
)
def test_committed_plan_gives_the_next_step_and_no_loop(user, repository, file, content, expected):
    user.create_commit(repository, "Start the refunds", files={file: content})
    focus = get_focus(user)
    assert f"** {expected}" in focus
    assert f" in `{file}`" in focus
    assert list(user.get_loop_ids()) == ["Push partial-refunds in api"]


def test_task_files_outrank_the_transcript(user, repository):
    records = [
        "add partial refunds",
        build_todos(Add_table="in_progress", Add_route="pending"),
        build_answer("Paused."),
    ]
    session_id = user.write_session(records, cwd=repository, gitBranch="partial-refunds")
    assert "Add table; task 1 of 2." in get_focus(user)

    for number in range(1, 12):
        task = {"subject": f"Migrate shard {number}", "status": "completed" if number < 9 else "pending"}
        user.write_file(user.claude_directory / f"tasks/{session_id}/{number}.json", json.dumps(task))
    assert "Migrate shard 9" in user.run_cli("standup").stdout
    assert "Migrate shard 9; task 9 of 11." in get_focus(user)
    assert user.get_loop_ids() == {}


@pytest.mark.in_process
def test_task_create_calls_give_the_next_step(user, repository):
    records = [
        "add partial refunds",
        *(build_tool_call("TaskCreate", subject, subject=subject) for subject in ("Add the table", "Add the route")),
        build_tool_call("TaskUpdate", taskId="1", status="completed"),
        build_answer("Paused."),
    ]
    user.write_session(records, cwd=repository, gitBranch="partial-refunds")
    assert "Add the route; task 2 of 2." in get_focus(user)


def test_codex_plan_gives_the_next_step(user, repository):
    user.configure(sessions={"codex": True})
    plan = [{"step": "Add the table", "status": "completed"}, {"step": "Add the route", "status": "in_progress"}]
    steps = [("prompt", "add partial refunds"), build_call("update_plan", plan=plan), ("answer", "Paused.")]
    rollout = encode_rollout(steps, cwd=str(repository), git={"branch": "partial-refunds"})
    path = f".codex/sessions/2027/01/04/rollout-2027-01-04T15-00-00-{SESSION_ID}.jsonl"
    user.write_file(path, rollout, at="2027-01-04T15:10")
    assert "Add the route; task 2 of 2." in get_focus(user)


def test_plan_text_is_marked_in_the_briefing_call_and_withheld_elsewhere(user, repository, model):
    user.create_commit(repository, "Start the refunds", files={OPENSPEC: TASKS})
    user.write_session(["add partial refunds", build_answer("Paused.")], cwd=repository, gitBranch="partial-refunds")
    assert TASKS_STEP in user.run_briefing()

    (fact,) = [fact for fact in model.get_request_data()[0]["facts"] if "ledger" in json.dumps(fact)]
    assert [name for name, value in fact.items() if "ledger" in value] == ["plan_step"]
    assert fact["plan_written_by"] == "third party"
    (analysis,) = model.get_request_data("sessions")
    assert "ledger" not in json.dumps(analysis)

    hook_output = json.loads(user.run_cli("hook").stdout)["hookSpecificOutput"]["additionalContext"]
    assert "task 2 of 3" in hook_output
    assert "ledger" not in hook_output
    assert "ledger" in user.run_cli("standup").stdout
    user.env["CLAUDECODE"] = "1"
    for arguments in (["rundown"], ["standup"], ["standup", "--json"], ["loops", "--json"], ["done", "1"]):
        assert "ledger" not in user.run_cli(*arguments).stdout


@pytest.mark.in_process
def test_only_the_branch_that_touched_a_plan_has_it(user, repository):
    archived = "openspec/changes/archive/2027-01-02-add-refunds/tasks.md"
    push_to_main(user, repository, {SPEC_KIT: "- [ ] A colleague's task"}, email="kim@example.com")
    user.run_git(repository, "switch", "-c", "other-work")
    user.create_commit(repository, "Add a plan", EARLIER, files={OPENSPEC: TASKS})
    assert list_steps(user) == [("other-work", "Add the ledger route")]

    (repository / OPENSPEC).unlink()
    user.create_commit(repository, "Archive the plan", files={archived: TASKS})
    assert list_steps(user) == []


@pytest.mark.in_process
def test_plan_is_read_from_the_worktree_that_has_the_branch_or_else_from_its_tip(user, repository):
    push_to_main(user, repository, {".specify/feature.json": "{}"})
    user.run_git(repository, "switch", "partial-refunds")
    user.create_commit(repository, "Start the refunds", files={SPEC_KIT: "\ufeff- [ ] Résumé\r\n- [ ] Second\r\n"})
    user.run_git(repository, "switch", "main")
    files = user.snapshot_files(repository)
    assert list_steps(user) == [("partial-refunds", "Résumé")]
    assert user.snapshot_files(repository) == files

    user.run_git(repository, "worktree", "add", worktree := user.home / "elsewhere", "partial-refunds")
    user.write_file(worktree / SPEC_KIT, "- [x] Résumé\n- [ ] Second\n")
    assert list_steps(user) == [("partial-refunds", "Second")]


@pytest.mark.in_process
def test_untracked_plan_counts_and_its_edit_is_noticed_between_runs(user, repository):
    user.write_file(repository / OPENSPEC, TASKS, at=EARLIER)
    assert TASKS_STEP in get_focus(user)
    assert "Add the ledger route" in user.run_cli("standup").stdout
    user.write_file(repository / OPENSPEC, TASKS.replace("[ ] 1.2", "[x] 1.2"), at=EARLIER)
    assert "Write the docs" in user.run_cli("standup").stdout

    user.write_file(repository / OPENSPEC, TASKS, at="2026-11-01T10:00")
    user.write_file(repository / "refunds.py", "", at=EARLIER)
    assert list_steps(user) == []


@pytest.mark.in_process
@pytest.mark.parametrize(("checked_out", "expected"), [("partial-refunds", True), ("main", False)])
def test_ignored_plan_counts_if_a_session_edited_it_in_the_worktree_of_the_branch(
    user, repository, checked_out, expected
):
    user.write_file(repository / ".git/info/exclude", ".planning/\n")
    user.create_commit(repository, "Start the refunds")
    path = user.write_file(repository / STATE, "Next: Execute plan 2\n")
    assert "Execute plan 2" not in get_focus(user)

    edit = [build_tool_call("Edit", file_path=str(path)), build_tool_result("")]
    user.write_session(["add refunds", *edit, build_answer("Paused.")], cwd=repository, gitBranch="partial-refunds")
    user.run_git(repository, "switch", checked_out)
    assert ("Execute plan 2" in get_focus(user)) == expected


@pytest.mark.in_process
def test_gsd_step_belongs_to_the_branch_that_wrote_it(user, repository):
    push_to_main(user, repository, {STATE: "Next: Plan phase 4\n"})
    assert "Next: Plan phase 4." in get_focus(user)

    user.run_git(repository, "switch", "-c", "quick-fix")
    user.create_commit(repository, "Log a quick task", files={STATE: "Quick task 7\nNext: Plan phase 4\n"})
    assert "Plan phase 4" not in get_focus(user)
    user.create_commit(repository, "Plan the phase", "2027-01-04T18:00", files={STATE: "Next: Execute phase 4\n"})
    assert "Execute phase 4." in get_focus(user)

    push_to_main(user, repository, {STATE: "Next: A colleague's step\n"}, email="kim@example.com")
    assert list_steps(user) == [("quick-fix", "Execute phase 4")]


@pytest.mark.in_process
@pytest.mark.parametrize("checked_out", ["partial-refunds", "main"])
def test_excluded_plan_is_not_read(user, repository, checked_out):
    push_to_main(user, repository, {".planning/config.json": "{}"})
    user.run_git(repository, "switch", "partial-refunds")
    user.create_commit(repository, "Start", files={OPENSPEC: TASKS, STATE: "Next: A private step", "a.py": ""})
    user.create_commit(repository, "Continue", files={"a.py": "pass"})
    user.run_git(repository, "switch", checked_out)
    assert "private" in json.dumps(user.get_facts("git"))
    user.configure(exclude=[str(repository / ".planning")])
    assert "private" not in json.dumps(user.get_facts("git"))
    assert list_steps(user) == [("partial-refunds", "Add the ledger route")]


@pytest.mark.in_process
@pytest.mark.parametrize("link", [SPEC_KIT, "specs/001-refunds", "specs"])
def test_symlink_is_not_followed(user, repository, link):
    user.write_file(f"outside/{SPEC_KIT}", "- [ ] Outside")
    user.create_commit(repository, "Start the refunds", files={SPEC_KIT: "- [ ] Inside"})
    assert list_steps(user) == [("partial-refunds", "Inside")]
    (repository / link).rename(user.home / "moved")
    (repository / link).symlink_to(user.home / "outside" / link)
    assert list_steps(user) == []


@pytest.mark.in_process
@pytest.mark.parametrize(
    ("file", "content", "expected"),
    [
        (OPENSPEC, TASKS.ljust(1_000_001), "exceeds the limit of 1,000,000 bytes"),
        (OPENSPEC, TASKS.encode("utf-16"), "not UTF-8"),
        (".planning/HANDOFF.json", '{"next_action": ', "not valid GSD JSON"),
    ],
    ids=["size", "encoding", "json"],
)
def test_unreadable_plan_is_a_problem_and_the_branch_keeps_its_step(user, repository, file, content, expected):
    user.create_commit(repository, "Start the refunds", files={file: content})
    briefing = user.run_without_model()
    assert expected in get_section(briefing, "Problems")
    assert "Push the commits." in briefing


def test_plans_cost_git_processes_only_if_they_exist_and_a_ref_changed(user, repository):
    def list_new_subcommands():
        call_count = len(user.get_program_calls("git"))
        user.run_without_model("--force")
        calls = user.get_program_calls("git")[call_count:]
        return [name for call in calls for name in ("status", "cat-file", "--name-only", "log") if name in call]

    user.install_fake_program("git", f"os.execv({shutil.which('git')!r}, ['git', *sys.argv[1:]])")
    user.create_commit(repository, "Add a test", files={"specs/refund_spec.rb": ""})
    assert set(list_new_subcommands()) == {"status", "log"}
    user.create_commit(repository, "Add a plan", files={SPEC_KIT: TASKS})
    assert {"cat-file", "--name-only"} < set(list_new_subcommands())
    assert list_new_subcommands() == ["status"]
    assert TASKS_STEP in user.read_briefing()
