"""Inter-process locks in the state directory. The kernel releases the lock of a killed process."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

lazy import filelock

from morning.core.errors import wrap_error
from morning.core.paths import get_state_path
from morning.system.files import create_private_directory


@contextmanager
def acquire_lock(name: str, *, blocking: bool) -> Iterator[bool]:
    """Hold the lock `name` for the block. Yield False if `blocking` is false and another process holds it."""
    with ExitStack() as stack:
        try:
            create_private_directory(Path(get_state_path()))
            lock = filelock.FileLock(_get_lock_path(name), mode=0o600, preserve_lock_file=True, fallback_to_soft=False)
            stack.enter_context(lock.acquire(blocking=blocking))
            is_acquired = True
        except filelock.Timeout:
            is_acquired = False
        except OSError as error:
            raise wrap_error("write in", get_state_path(), error) from error
        yield is_acquired


def is_lock_held(name: str) -> bool:
    """Return whether another process holds the lock `name`. It creates no file."""
    if not os.path.exists(_get_lock_path(name)):
        return False
    with acquire_lock(name, blocking=False) as is_acquired:
        return not is_acquired


def _get_lock_path(name: str) -> str:
    return get_state_path(f"{name}.lock")
