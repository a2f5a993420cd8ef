"""Runs an external command under a timeout and an output limit.

Call it inside a worker, which stops its commands if the run is killed. The main process uses `run_command_in_worker`.
"""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, cast

from msgspec import Struct

from morning.core.errors import MorningError
from morning.privacy.sanitization import sanitize_prose

type Process = subprocess.Popen[bytes]
type CompletionCheck = Callable[[bytearray], bool]

_READ_SIZE = 1 << 16
_MAX_STDERR_BYTES = 1 << 16
_POLL_SECONDS = 0.05
_GRACE_AFTER_COMPLETION_SECONDS = 0.2
_MAX_SHUTDOWN_GRACE_SECONDS = 2.0
EXIT_NOT_STARTED = 127

_grace_by_process: dict[Process, float] = {}  # Running processes, with the seconds between SIGTERM and SIGKILL.
_is_shutting_down = threading.Event()


class CommandSpec(Struct, frozen=True):
    argv: Sequence[str]
    timeout: float
    stdin: bytes = b""
    kill_after: float = 2
    max_output_bytes: int = 1_000_000
    cwd: str | None = None
    env: dict[str, str] | None = None


class CommandResult(Struct, frozen=True):
    exit_code: int
    stdout: bytes = b""
    stderr: bytes = b""
    error: str = ""  # Empty on success. Otherwise a sentence that starts with the program's name.
    has_timed_out: bool = False

    def require_stdout(self) -> str:
        """Return stdout as text, or raise `MorningError` if the command failed."""
        if self.error:
            raise MorningError(self.error)
        return self.stdout.decode(errors="replace")


def run_command(spec: CommandSpec, is_output_complete: CompletionCheck = lambda _: False) -> CommandResult:
    """Run `spec` until it exits, times out or `is_output_complete`. Its process group is gone on return."""
    try:
        process = subprocess.Popen(
            [os.path.expanduser(spec.argv[0]), *spec.argv[1:]],
            stdin=subprocess.PIPE if spec.stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd=spec.cwd,
            env=spec.env,
            start_new_session=True,
        )
    except OSError as error:
        cause = f"could not be started ({error.strerror}). Install it, or give its full path."
        return CommandResult(EXIT_NOT_STARTED, error=f"{os.path.basename(spec.argv[0])} {cause}")
    return supervise_process(process, spec, is_output_complete)


def supervise_process(
    process: Process, spec: CommandSpec, is_output_complete: CompletionCheck = lambda _: False
) -> CommandResult:
    """Apply the limits of `spec` to `process`, which must lead its own process group and have piped output."""
    _grace_by_process[process] = spec.kill_after
    stdout, stderr = bytearray(), bytearray()
    with process:
        try:
            is_in_time = not _is_shutting_down.is_set() and _transfer_streams(
                process, spec, stdout, stderr, is_output_complete
            )
        finally:
            _terminate_groups(
                [process], _GRACE_AFTER_COMPLETION_SECONDS if is_output_complete(stdout) else spec.kill_after
            )
            del _grace_by_process[process]
    name, error = os.path.basename(spec.argv[0]), ""
    if len(stdout) > spec.max_output_bytes:
        error = f"{name} printed more than the limit of {spec.max_output_bytes:,} bytes."
    elif not is_in_time:
        error = f"{name} timed out after {spec.timeout:g} s."
    elif process.returncode:
        message = sanitize_prose(stderr.decode(errors="replace"), 160).rstrip(".")
        error = f"{name} exited with status {process.returncode}{f': {message}' if message else ''}."
    return CommandResult(process.returncode, bytes(stdout), bytes(stderr), error, has_timed_out=not is_in_time)


def _transfer_streams(
    process: Process, spec: CommandSpec, stdout: bytearray, stderr: bytearray, is_output_complete: CompletionCheck
) -> bool:
    """Write `spec.stdin` to `process`, and append its output to `stdout` and `stderr`. Return False on timeout."""
    deadline, unsent = time.monotonic() + spec.timeout, memoryview(spec.stdin)
    with selectors.PollSelector() as selector:
        selector.register(cast(IO[bytes], process.stdout), selectors.EVENT_READ, stdout)
        selector.register(cast(IO[bytes], process.stderr), selectors.EVENT_READ, stderr)
        if process.stdin:
            os.set_blocking(process.stdin.fileno(), False)
            selector.register(process.stdin, selectors.EVENT_WRITE)
        while selector.get_map():
            if time.monotonic() > deadline:
                return False
            has_exited = process.poll() is not None
            ready = selector.select(0 if has_exited else _POLL_SECONDS)
            if has_exited and not ready:  # A background child still holds the pipes.
                return True
            for key, _ in ready:
                unsent = _service_pipe(selector, key, unsent)
            del stderr[_MAX_STDERR_BYTES:]
            if len(stdout) > spec.max_output_bytes or is_output_complete(stdout):
                return True
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(0, deadline - time.monotonic()))
    return process.returncode is not None


def _service_pipe(selector: selectors.BaseSelector, key: selectors.SelectorKey, unsent: memoryview) -> memoryview:
    """Read from or write to the ready pipe `key`. Return the part of `unsent` that is still to be written."""
    if key.events == selectors.EVENT_READ:
        if chunk := os.read(key.fd, _READ_SIZE):
            key.data.extend(chunk)
        else:
            selector.unregister(key.fd)
        return unsent
    try:
        unsent = unsent[os.write(key.fd, unsent) :]
    except BrokenPipeError:
        unsent = unsent[:0]
    if not unsent:
        cast(IO[bytes], selector.unregister(key.fd).fileobj).close()
    return unsent


def _signal_group(process: Process, signal_number: int) -> bool:
    """Signal the process group of `process`. Return whether it still existed."""
    process.poll()
    try:
        os.killpg(process.pid, signal_number)
    except ProcessLookupError, PermissionError:  # macOS returns EPERM for a group of zombies.
        return False
    return True


def _terminate_groups(processes: list[Process], grace_seconds: float) -> None:
    """Send SIGTERM to each process group, then SIGKILL to those that remain after `grace_seconds`."""
    deadline = time.monotonic() + grace_seconds
    alive = [process for process in processes if _signal_group(process, signal.SIGTERM)]
    while alive and time.monotonic() < deadline:
        time.sleep(0.01)
        alive = [process for process in alive if _signal_group(process, 0)]
    for process in alive:
        _signal_group(process, signal.SIGKILL)


def terminate_all_commands() -> None:
    """Stop every running command, and any that another thread starts meanwhile."""
    _is_shutting_down.set()
    terminated: set[Process] = set()
    while running := {
        process: grace for process, grace in _grace_by_process.copy().items() if process not in terminated
    }:
        _terminate_groups(list(running), min(_MAX_SHUTDOWN_GRACE_SECONDS, *running.values()))
        terminated |= running.keys()
