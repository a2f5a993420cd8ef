"""The timeout of the worker task that the current thread belongs to."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass

from morning.core.errors import READ_ERRORS, MorningError, Problem
from morning.core.source_records import SourceResult

# A source waits for blocked reads for this share of its remaining time, and uses the rest to return what it has.
_READ_TIMEOUT_SHARE = 0.75


@dataclass
class Deadline:
    expires_at: float  # On the monotonic clock.


task_deadline: ContextVar[Deadline] = ContextVar("task_deadline")


def get_remaining_seconds() -> float:
    return task_deadline.get(Deadline(math.inf)).expires_at - time.monotonic()


@contextmanager
def suspend_timeout(max_seconds: float) -> Iterator[None]:
    """Exclude the block's duration from the task's timeout, up to `max_seconds`."""
    deadline, remaining_seconds = task_deadline.get(Deadline(math.inf)), get_remaining_seconds()
    deadline.expires_at += max_seconds
    try:
        yield
    finally:
        deadline.expires_at = time.monotonic() + remaining_seconds


def read_concurrently[T](
    targets: Iterable[T],
    read: Callable[[T], SourceResult],
    thread_count: int = 4,
    timeout_share: float = _READ_TIMEOUT_SHARE,
) -> SourceResult:
    """Merge the results of `read` for `targets`, in order. A target that fails or blocks becomes one problem.

    `str(target)` is the path named in that problem.
    """
    target_list = list(targets)
    pending, outcomes = iter(enumerate(target_list)), dict[int, SourceResult | Exception]()

    def read_pending() -> None:
        for index, target in pending:
            try:
                outcomes[index] = read(target)
            except READ_ERRORS as error:
                outcomes[index] = SourceResult(problems=[Problem.from_read_error(target, error)])
            except Exception as error:  # A programming error, re-raised in the calling thread.
                outcomes[index] = error

    timeout = min(get_remaining_seconds() * timeout_share, threading.TIMEOUT_MAX / 2)
    expires_at = time.monotonic() + timeout
    # Daemon threads, because a blocked read cannot be cancelled.
    threads = [
        threading.Thread(target=read_pending, daemon=True, context=copy_context()) for _ in target_list[:thread_count]
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, expires_at - time.monotonic()))
    timeout_error = MorningError(
        f"Reading timed out after {timeout:.0f} s (source_timeout).", "On macOS, look for a permission dialog."
    )
    result = SourceResult()
    for index, target in enumerate(target_list):
        outcome = outcomes.get(index) or SourceResult(problems=[Problem.from_read_error(target, timeout_error)])
        if isinstance(outcome, Exception):
            raise outcome
        result.merge_result(outcome)
    return result
