"""The worker process: runs each task in a thread, and prints one JSON line for each as it ends.

It is a process because a read that macOS blocks on a consent dialog cannot be cancelled in a thread. It stops its
commands and exits when all tasks have ended, on SIGTERM, or when its parent closes its stdin.
`worker_client.py` is the parent's side.
"""

import gc
import os
import pkgutil
import select
import signal
import sys
import threading
import time
from annotationlib import get_annotations
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from typing import Literal, NoReturn
lazy import traceback

import msgspec
from msgspec import Raw, Struct

from morning.core.errors import MorningError
from morning.core.text import replace_surrogates
from morning.system.deadline import Deadline, task_deadline
from morning.system.process import terminate_all_commands

_POLL_SECONDS = 0.1
_ALARM_MARGIN_SECONDS = 5


class TaskRequest(Struct, frozen=True):
    name: str
    target: str  # "module:function". The function takes one annotated parameter.
    argument: Raw
    timeout: float


class TaskResponse(Struct, frozen=True):
    name: str
    status: Literal["ok", "error", "timeout", "crash"]
    value: Raw = Raw(b"null")
    message: str = ""  # For a crash, the traceback.
    hint: str = ""


def run_worker() -> NoReturn:
    gc.set_threshold(200_000)  # A short process creates few cycles, and collecting them is a tenth of its time.
    signal.signal(signal.SIGTERM, lambda *_: _exit_worker())
    # Responses get a descriptor of their own, so that a stray `print` cannot corrupt them.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        tasks = msgspec.json.decode(sys.stdin.buffer.readline(), type=list[TaskRequest])
        for response in run_tasks(tasks, _supervise_worker):
            output.write(msgspec.json.encode(response) + b"\n")
            output.flush()
    except Exception:
        traceback.print_exc()
    _exit_worker()


def run_tasks(tasks: list[TaskRequest], supervise: Callable[[float], None] = lambda _: None) -> Iterator[TaskResponse]:
    """Run each of `tasks` in a thread, and yield its response. `supervise` is polled with the seconds that remain."""
    responses = SimpleQueue[TaskResponse]()
    deadlines = {task.name: Deadline(time.monotonic() + task.timeout) for task in tasks}
    for task in tasks:
        threading.Thread(target=_run_task, args=(task, deadlines[task.name], responses), daemon=True).start()
    while deadlines:
        supervise(max(deadline.expires_at for deadline in deadlines.values()) - time.monotonic())
        response = _poll_response(responses, deadlines)
        if response and deadlines.pop(response.name, None):
            yield response


def _run_task(task: TaskRequest, deadline: Deadline, responses: SimpleQueue[TaskResponse]) -> None:
    task_deadline.set(deadline)
    try:
        function = pkgutil.resolve_name(task.target)
        argument_type = next(iter(get_annotations(function).values()))
        value = function(msgspec.json.decode(task.argument, type=argument_type))
        responses.put(TaskResponse(task.name, "ok", Raw(msgspec.json.encode(value))))
    except MorningError as error:
        responses.put(TaskResponse(task.name, "error", message=replace_surrogates(error.message), hint=error.hint))
    except Exception:
        responses.put(TaskResponse(task.name, "crash", message=replace_surrogates(traceback.format_exc())))


def _poll_response(responses: SimpleQueue[TaskResponse], deadlines: dict[str, Deadline]) -> TaskResponse | None:
    """Return a finished task's response, or a timeout response for an expired one, or None after a short wait."""
    try:
        return responses.get(timeout=_POLL_SECONDS)
    except Empty:
        expired = (name for name, deadline in deadlines.items() if deadline.expires_at < time.monotonic())
        return next((TaskResponse(name, "timeout") for name in expired), None)


def _supervise_worker(remaining_seconds: float) -> None:
    # SIGALRM ends the process if a task holds the GIL, so that no other thread can enforce the deadlines.
    signal.alarm(int(max(0, remaining_seconds)) + _ALARM_MARGIN_SECONDS)
    # The parent writes nothing after the request, so a readable stdin is at end of file.
    if select.select([sys.stdin], [], [], 0)[0]:
        _exit_worker()


def _exit_worker() -> NoReturn:
    terminate_all_commands()
    sys.stderr.flush()
    # This also stops processes that a library started, and skips the wait for threads that are permanently blocked.
    os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)
