"""Runs functions in a worker process. `worker.py` is the child's side."""

import atexit
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
lazy import anyio
lazy from anyio.abc import ByteReceiveStream, Process
lazy from anyio.streams.buffered import BufferedByteReceiveStream

from morning.core.errors import MorningError
from morning.privacy.sanitization import sanitize_prose
from morning.system.log import format_log_path, write_log
from morning.system.process import CommandResult, CommandSpec, terminate_all_commands
from morning.system.worker import TaskRequest, TaskResponse, run_tasks

# -P keeps the current directory, which may be a third party's repository, off the import path.
_WORKER_ARGUMENTS = ("-P", "-c", "from morning.system.worker import run_worker; run_worker()")
_MAX_RESPONSE_BYTES = 1_000_000_000
_MAX_STDERR_BYTES = 20_000
_STARTUP_MARGIN_SECONDS = 10
_EXIT_GRACE_SECONDS = 5


@dataclass(frozen=True)
class WorkerTask[T]:
    name: str
    target: str  # "module:function"
    argument: object
    result_type: type[T]
    timeout: float
    max_suspended_seconds: float = 0  # The most that the function may spend under `suspend_timeout`.


type ResultHandler[T] = Callable[[str, T | MorningError], None]


async def run_tasks_in_worker[T](tasks: Sequence[WorkerTask[T]], on_result: ResultHandler[T]) -> None:
    """Run `tasks` concurrently in one worker. Call `on_result` once for each, with its name and result or error."""
    pending = {task.name: task for task in tasks}
    stderr = bytearray()
    # Its own session lets it outlive a kill of this process group for long enough to stop its commands.
    process = await anyio.open_process([sys.executable, *_WORKER_ARGUMENTS], start_new_session=True)
    try:
        max_seconds = max(task.timeout + task.max_suspended_seconds for task in tasks) + _STARTUP_MARGIN_SECONDS
        with anyio.move_on_after(max_seconds) as timeout_scope:
            async with anyio.create_task_group() as task_group:
                task_group.start_soon(_collect_stderr, process.stderr, stderr)
                await _exchange_messages(process, pending, on_result)
    finally:
        with anyio.CancelScope(shield=True):
            await _stop_worker(process)
    if not pending:
        return
    write_log(f"The worker for {', '.join(pending)} ended with {process.returncode}\n{stderr.decode(errors='replace')}")
    if len(tasks) > 1:  # Any of the tasks may have ended the worker, so each is retried alone.
        async with anyio.create_task_group() as task_group:
            for task in pending.values():
                task_group.start_soon(run_tasks_in_worker, [task], on_result)
    elif timeout_scope.cancelled_caught or process.returncode == -signal.SIGALRM:
        on_result(tasks[0].name, _build_timeout_error(tasks[0]))
    else:
        on_result(tasks[0].name, _build_crash_error())


def run_tasks_in_process[T](tasks: Sequence[WorkerTask[T]], on_result: ResultHandler[T]) -> None:
    """Like `run_tasks_in_worker`, for a command that cannot wait for a second interpreter. A late task is abandoned."""
    tasks_by_name = {task.name: task for task in tasks}
    atexit.register(terminate_all_commands)
    for response in run_tasks(list(map(_build_request, tasks))):
        on_result(response.name, _decode_response(response, tasks_by_name[response.name]))


def _build_request[T](task: WorkerTask[T]) -> TaskRequest:
    return TaskRequest(task.name, task.target, msgspec.Raw(msgspec.json.encode(task.argument)), task.timeout)


async def _exchange_messages[T](
    process: Process, pending: dict[str, WorkerTask[T]], on_result: ResultHandler[T]
) -> None:
    """Send `pending` to `process`, and remove each task from it when its response arrives."""
    assert process.stdin
    assert process.stdout
    requests = list(map(_build_request, pending.values()))
    lines = BufferedByteReceiveStream(process.stdout)
    with suppress(anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.BrokenResourceError, msgspec.DecodeError):
        await process.stdin.send(msgspec.json.encode(requests) + b"\n")
        while pending:
            response = msgspec.json.decode(await lines.receive_until(b"\n", _MAX_RESPONSE_BYTES), type=TaskResponse)
            on_result(response.name, _decode_response(response, pending.pop(response.name)))


def _decode_response[T](response: TaskResponse, task: WorkerTask[T]) -> T | MorningError:
    match response.status:
        case "ok":
            try:
                return msgspec.json.decode(response.value, type=task.result_type)
            except msgspec.DecodeError as error:
                cause = sanitize_prose(str(error), 160)
                return MorningError(f"Its result could not be decoded ({cause}).", "Install morning again.")
        case "error":
            return MorningError(sanitize_prose(response.message), sanitize_prose(response.hint))
        case "timeout":
            return _build_timeout_error(task)
        case "crash":
            write_log(f"The task {task.name} raised an exception\n{response.message}")
            return _build_crash_error()


def _build_timeout_error[T](task: WorkerTask[T]) -> MorningError:
    return MorningError(f"It timed out after {task.timeout:g} s.", "Run `morning doctor`, or raise source_timeout.")


def _build_crash_error() -> MorningError:
    return MorningError("Its worker crashed.", f"See {format_log_path()}.")


async def _collect_stderr(stream: ByteReceiveStream | None, buffer: bytearray) -> None:
    assert stream
    async for chunk in stream:
        buffer += chunk
        del buffer[:-_MAX_STDERR_BYTES]


async def _stop_worker(process: Process) -> None:
    """Send SIGTERM, on which the worker stops its commands, then SIGKILL if it has not exited."""
    with suppress(ProcessLookupError):
        if process.returncode is None:
            process.terminate()
        with anyio.move_on_after(_EXIT_GRACE_SECONDS):
            await process.wait()
        if process.returncode is None:
            process.kill()
    await process.aclose()


async def run_task_in_worker[T](task: WorkerTask[T]) -> T | MorningError:
    results: list[T | MorningError] = []
    await run_tasks_in_worker([task], lambda _, result: results.append(result))
    return results[0]


def run_command_in_worker(spec: CommandSpec) -> CommandResult:
    """Run `spec` from the main process, outside an event loop. The command cannot outlive this process."""
    timeout = spec.timeout + spec.kill_after + _EXIT_GRACE_SECONDS
    task = WorkerTask(spec.argv[0], "morning.system.process:run_command", spec, CommandResult, timeout)
    result = anyio.run(run_task_in_worker, task)
    if isinstance(result, MorningError):
        return CommandResult(1, error=f"{spec.argv[0]} could not be run: {result}")
    return result
