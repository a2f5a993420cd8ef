"""Reads, writes and locks files."""

import errno
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
lazy import json
lazy import tempfile

lazy import filelock

from morning.core.errors import MorningError, wrap_error
from morning.core.paths import get_state_path

MAX_TEXT_BYTES = 5_000_000
_MAX_SETTINGS_BYTES = 50_000_000
_CHUNK_BYTES = 1 << 16


def read_bytes(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> bytes:
    data = bytearray()
    with path.open("rb") as file:
        # In chunks, because `read(max_bytes)` allocates `max_bytes` whatever the file's size.
        while len(data) <= max_bytes and (chunk := file.read(_CHUNK_BYTES)):
            data += chunk
    if len(data) > max_bytes:
        raise MorningError(f"The file exceeds the limit of {max_bytes:,} bytes.", "Split it, or archive its old part.")
    return bytes(data)


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    text = read_bytes(path, max_bytes).decode("utf-8-sig")
    if "\0" in text[:2]:  # UTF-16 without a BOM is valid UTF-8, but not the text that was meant.
        raise UnicodeError
    return text


def read_optional_text(path: Path) -> str:
    """Return the text of `path` with invalid bytes replaced, or "" if it cannot be read."""
    with suppress(OSError, MorningError):
        return read_bytes(path).decode("utf-8-sig", errors="replace")
    return ""


def read_claude_settings(path: Path) -> dict[str, Any]:
    """Return one of Claude Code's JSON files. Like Claude Code, treat an unreadable or invalid one as empty."""
    with suppress(OSError, ValueError, RecursionError, MorningError):
        if isinstance(settings := json.loads(read_bytes(path, _MAX_SETTINGS_BYTES)), dict):
            return settings
    return {}


def read_packaged_text(name: str) -> str:
    """Return the file `name` from `prompts/`, which is inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).parents[1]
    directory = package / "prompts" if (package / "prompts").is_dir() else package.with_name("prompts")
    return read_text(directory / name)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open` that creates the file with mode 0600."""
    return os.open(path, flags, 0o600)


def create_private_directory(directory: Path) -> None:
    for missing in reversed([path for path in (directory, *directory.parents) if not path.is_dir()]):
        missing.mkdir(mode=0o700, exist_ok=True)


def require_writable_path(path: Path) -> None:
    """Create the directory of `path`, and raise `MorningError` if `write_files_atomically` could not write `path`."""
    target = Path(os.path.realpath(path))
    try:
        create_private_directory(target.parent)
        with tempfile.TemporaryFile(dir=target.parent, prefix=".morning-") as file:
            file.write(b"\0")  # A full disk can still create an empty file.
    except OSError as error:
        raise wrap_error("write to", target.parent, error) from error
    if target.is_dir():
        raise wrap_error("write", target, OSError(errno.EISDIR, os.strerror(errno.EISDIR)))


def write_files_atomically(
    contents: Mapping[Path, str | bytes],
    *,
    keep_mode: bool = False,
    before_replace: Callable[[], None] = lambda: None,
) -> None:
    """Replace each file in `contents`, following symlinks. None is replaced until all are synced to disk."""
    targets_by_temporary: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            target = Path(os.path.realpath(path))
            create_private_directory(target.parent)
            # The name is fixed, so that the next write removes what a killed one left.
            temporary = target.with_name(f".{target.name}.morning-tmp")
            temporary.unlink(missing_ok=True)
            targets_by_temporary[temporary] = target
            with open(temporary, "xb", opener=open_private) as file:
                file.write(content.encode() if isinstance(content, str) else content)
                if keep_mode and target.exists():
                    os.fchmod(file.fileno(), stat.S_IMODE(target.stat().st_mode))
                file.flush()
                os.fsync(file.fileno())
        before_replace()
        for temporary, path in targets_by_temporary.items():
            os.replace(temporary, path)
    except OSError as error:
        raise wrap_error("write", path, error) from error
    finally:
        for temporary in targets_by_temporary:
            with suppress(OSError):
                temporary.unlink()


def append_text(path: Path, text: str) -> None:
    """Append `text` to `path`, creating it if needed. Unlike a replacement, this cannot undo another program's edit."""
    try:
        create_private_directory(path.parent)
        with open(path, "ab", opener=open_private) as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise wrap_error("write", path, error) from error


def create_file(path: Path, content: str) -> bool:
    """Write `content` to `path` unless it exists. Return whether the file was created."""
    if os.path.lexists(path):
        return False
    create_private_directory(path.parent)
    try:
        path.touch(mode=0o600, exist_ok=False)  # Reserves the name against a concurrent process.
    except FileExistsError:
        return False
    write_files_atomically({path: content})
    return True


def remove_file(path: Path, *, remove_empty_parent: bool = False) -> None:
    path.unlink(missing_ok=True)
    if remove_empty_parent:
        with suppress(OSError):  # It is not empty.
            path.parent.rmdir()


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
