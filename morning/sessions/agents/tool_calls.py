"""Records in a digest the tool calls that say what a turn did or is waiting for."""

import os
import re

from msgspec.structs import replace

from morning.core.session_digest import SessionDigest, SessionTask, TestRun, Turn
from morning.privacy.sanitization import sanitize_line, sanitize_prose
from morning.sessions.agents.dialogue import extract_plan_title
from morning.sessions.agents.parser import list_mentioned_paths
from morning.sessions.agents.records import Record, filter_json_objects, get_object, get_string, join_text_blocks
from morning.sessions.agents.test_results import parse_test_command, parse_test_output

_COMMIT_OUTPUT = re.compile(r"^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] (.+)", re.MULTILINE)
# The subject follows -m directly, or on the first line of a here-document.
_COMMIT_COMMAND = re.compile(
    r"""\bgit (?:-C \S+ )?commit\b(?:[^\n;&|]{0,80}? -\w*m ?["'](?:\$\(cat <<.{1,12}\n\s*)?([^\n"]{1,300}))?"""
)
_PUSH_COMMAND = re.compile(r"\bgit (?:-C \S+ )?push\b")
_ADD_COMMAND = re.compile(r"\bmorning['\"]? add ")
_CREATED_TASK = re.compile(r"Task #(\w+) created")
_ARGUMENTS_WITH_PATHS = ("command", "pattern", "prompt")  # Of Bash, Glob and a subagent.
_MAX_EDITED_FILES = 50
_MAX_TASKS = 200
_MAX_TEXT_LENGTH = 300


def get_file_path(call: Record) -> str:
    arguments = get_object(call, "input")
    return get_string(arguments, "file_path") or get_string(arguments, "notebook_path") or get_string(arguments, "path")


def list_tool_paths(call: Record) -> set[str]:
    """Return the paths that the tool call `call` may read or write."""
    arguments, path = get_object(call, "input"), get_file_path(call)
    paths = {*list_mentioned_paths(get_string(arguments, name)) for name in _ARGUMENTS_WITH_PATHS}
    if path.startswith("~/"):
        path = os.path.expanduser(path)
    return paths | {path} if path else paths


def record_tool_call(digest: SessionDigest, turn: Turn, call: Record) -> None:
    name, arguments = get_string(call, "name"), get_object(call, "input")
    turn.tool_call_count += 1
    digest.parser_state.pending_call_ids.append(get_string(call, "id"))
    if turn.ending not in ("question", "plan"):  # Parallel calls do not answer it.
        turn.ending, turn.ending_detail = "unfinished", ""
    match name:
        case "Edit" | "MultiEdit" | "Write" | "NotebookEdit":
            record_edited_file(turn, get_file_path(call))
        case "Bash":
            record_shell_command(digest, turn, get_string(call, "id"), get_string(arguments, "command"))
        case "AskUserQuestion":
            questions = (get_string(entry, "question") for entry in filter_json_objects(arguments.get("questions")))
            turn.ending, turn.ending_detail = "question", sanitize_prose(" ".join(questions), _MAX_TEXT_LENGTH)
        case "ExitPlanMode":
            title = extract_plan_title(get_string(arguments, "plan"))
            turn.ending, turn.ending_detail = "plan", sanitize_prose(title, _MAX_TEXT_LENGTH)
        case "TodoWrite" | "TaskCreate" | "TaskUpdate":
            turn.tasks = _update_tasks(digest.tasks, name, arguments)[-_MAX_TASKS:]
    if name in ("AskUserQuestion", "ExitPlanMode", "TaskCreate"):
        digest.parser_state.awaited_calls[get_string(call, "id")] = name


def record_edited_file(turn: Turn, path: str) -> None:
    if path := sanitize_line(path):
        turn.edited_files = [*(other for other in turn.edited_files if other != path), path][-_MAX_EDITED_FILES:]


def parse_task(record: Record) -> SessionTask:
    """Return the task in a TodoWrite entry, a TaskCreate call or a task file."""
    text = sanitize_prose(get_string(record, "content") or get_string(record, "subject"), _MAX_TEXT_LENGTH)
    return SessionTask(sanitize_line(str(record.get("id", ""))), text, get_string(record, "status") or "pending")


def _update_tasks(tasks: list[SessionTask], tool_name: str, arguments: Record) -> list[SessionTask]:
    if tool_name == "TodoWrite":
        return [parse_task(todo) for todo in filter_json_objects(arguments.get("todos"))]
    if tool_name == "TaskCreate":  # Ids are sequential. The call's result corrects this one if it differs.
        return [*tasks, parse_task(arguments | {"id": len(tasks) + 1})]
    return [
        parse_task({"subject": task.text, "status": task.status} | arguments | {"id": task.id})
        if task.id == str(arguments.get("taskId"))
        else task
        for task in tasks
    ]


def record_shell_command(digest: SessionDigest, turn: Turn, call_id: str, command: str) -> None:
    state = digest.parser_state
    if add_count := len(_ADD_COMMAND.findall(command)):
        turn.added_reminder_count += add_count
        state.awaited_calls[call_id] = "morning add"
    if run := parse_test_command(command):
        state.awaited_tests[call_id] = run
    commit, is_push = _COMMIT_COMMAND.search(command), bool(_PUSH_COMMAND.search(command))
    if commit or is_push:
        subject = sanitize_prose(commit[1] or "", _MAX_TEXT_LENGTH).rstrip("'") if commit else ""
        state.awaited_git_commands[call_id] = subject, is_push
    if run or commit or is_push or command.startswith("git "):  # Its output names a commit, whatever made it.
        state.awaited_calls[call_id] = "Bash"


def record_tool_result(digest: SessionDigest, turn: Turn, record: Record, result: Record, timestamp: float) -> None:
    """Apply `result`, a `tool_result` block of `record`, if its call is awaited."""
    state, call_id, is_error = digest.parser_state, get_string(result, "tool_use_id"), bool(result.get("is_error"))
    output = join_text_blocks(result.get("content"))
    match state.awaited_calls.pop(call_id, ""):
        case "Bash":
            _record_git_result(turn, state.awaited_git_commands.pop(call_id, ("", False)), output, is_error=is_error)
            started = state.awaited_tests.pop(call_id, None)
            if started and (run := parse_test_output(started, output, timestamp, is_error=is_error)):
                turn.test_runs = [*(old for old in turn.test_runs if not _is_same_command(old, run)), run]
        case "morning add" if is_error:  # It failed or was denied, so the session is the only record of the reminder.
            turn.added_reminder_count = 0
        case "AskUserQuestion" | "ExitPlanMode" if not is_error:  # Dismissing it leaves it pending.
            answers = get_object(get_object(record, "toolUseResult"), "answers")
            turn.answered_questions += [sanitize_prose(f"{question} {answers[question]}") for question in answers]
            turn.ending, turn.ending_detail = "unfinished", ""
        case "TaskCreate" if turn.tasks and "TaskCreate" not in state.awaited_calls.values():
            if created := _CREATED_TASK.match(output):
                turn.tasks = [*turn.tasks[:-1], replace(turn.tasks[-1], id=created[1])]


def _record_git_result(turn: Turn, command: tuple[str, bool], output: str, *, is_error: bool) -> None:
    typed_subject, is_push = command
    subjects = [sanitize_prose(line, _MAX_TEXT_LENGTH) for line in _COMMIT_OUTPUT.findall(output)]
    if subjects:
        turn.commit_subjects += subjects
    elif typed_subject and not is_error:
        turn.commit_subjects.append(typed_subject)
    if is_push and not is_error:
        turn.has_pushed = True
    elif subjects or typed_subject:
        turn.has_pushed = False


def _is_same_command(first: TestRun, second: TestRun) -> bool:
    return (first.runner, first.selectors, first.stops_early) == (second.runner, second.selectors, second.stops_early)
