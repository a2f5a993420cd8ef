"""Prints with rich on a terminal, and as plain text elsewhere."""

import io
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import TextIO
lazy import textwrap

import msgspec
lazy from rich.cells import cell_len
lazy from rich.console import Console, RenderableType
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn
lazy from rich.table import Column, Table

from morning.core.errors import MorningError, wrap_error
from morning.core.text import remove_control_characters
from morning.privacy.sanitization import sanitize_line
lazy from morning.cli.audience import is_claude_reading
lazy from morning.core.source_records import ProgressCallback
lazy from morning.system.desktop import run_pager
lazy from morning.system.log import format_log_path, write_log

_MAX_TERMINAL_TABLE_ROWS = 500
_MAX_UNWRAPPED_WIDTH = 16


def configure_streams() -> None:
    for stream in (sys.stdout, sys.stderr):  # A scheduler sets no locale.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def create_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def format_error(error: Exception) -> str:
    if isinstance(error, MorningError):
        return str(error)
    if isinstance(error, OSError):
        return str(wrap_error("use", error.filename or "a file", error))
    detail = "" if is_claude_reading() else f": {error}"  # It can quote any input.
    return f"Unexpected {type(error).__name__}{detail}. The traceback is in {format_log_path()}."


def print_status(message: str) -> None:
    """Print `message`, which is not the command's result, to stderr."""
    print(_wrap_text(message, sys.stderr), file=sys.stderr)


def print_line(text: str, style: str = "") -> None:
    if style and sys.stdout.isatty():
        create_console().print(_wrap_text(text, sys.stdout), style=style, soft_wrap=True)
    else:
        print(_wrap_text(text, sys.stdout))


def _wrap_text(text: str, stream: TextIO) -> str:
    """Sanitise `text` and, if `stream` is a terminal, wrap it between words so that a path or URL stays whole."""
    if not stream.isatty():
        return sanitize_line(text)
    width = shutil.get_terminal_size().columns
    return textwrap.fill(
        sanitize_line(text), width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


def print_labelled(label: str, text: str, style: str) -> None:
    """Print `label` in `style`, then `text`, which wraps in its own column on a terminal."""
    if not sys.stdout.isatty():
        print_line(f"{label} {text}")
        return
    grid = Table.grid(Column(style=style, no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    grid.add_row(label, sanitize_line(text))
    create_console().print(grid)


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def print_table(columns: Sequence[str], rows: Sequence[Sequence[str]], *, header_in_pipe: bool = False) -> None:
    """Print `rows` as a table on a terminal. In a pipe, or if there are too many, separate the cells by tabs."""
    if not sys.stdout.isatty() or len(rows) > _MAX_TERMINAL_TABLE_ROWS:
        print("".join("\t".join(row) + "\n" for row in ([columns, *rows] if header_in_pipe else rows)), end="")
        return
    table = Table(box=None, pad_edge=False)
    for index, name in enumerate(columns):
        width = max((len(row[index]) for row in rows), default=0)
        table.add_column(name, overflow="fold", no_wrap=width <= _MAX_UNWRAPPED_WIDTH)
    for row in rows:
        table.add_row(*row)
    print_paged(table)


def print_paged(renderable: RenderableType, *, soft_wrap: bool = False, end: str = "\n") -> None:
    """Print `renderable`, through the pager if it and the next shell prompt exceed the terminal's height."""
    console = create_console()
    with console.capture() as capture:
        console.print(renderable, soft_wrap=soft_wrap, end=end)
    text = capture.get()
    lines = remove_control_characters(text).splitlines()
    row_count = sum(max(1, ceil(cell_len(line) / console.width)) for line in lines)
    is_interactive = os.isatty(0) and not console.is_dumb_terminal
    if not (is_interactive and row_count >= console.height and run_pager(text)):
        print(text, end="", flush=True)


@contextmanager
def display_progress(*, write_to_log: bool = False) -> Iterator[ProgressCallback]:
    """Yield a callback that shows each step on stderr: live on a terminal, and when the step ends elsewhere."""

    def record_outcome(step: str, outcome: str, fraction: float | None = None) -> None:
        if outcome and write_to_log:
            write_log(f"{step}: {outcome}")
        if outcome and not sys.stderr.isatty():
            print_status(f"{step}: {outcome}")

    if not sys.stderr.isatty():
        yield record_outcome
        return
    columns = SpinnerColumn(finished_text="·"), TextColumn("{task.description}", markup=False, style="dim")
    progress = Progress(*columns, console=create_console(stderr=True), redirect_stdout=False)
    task_ids: dict[str, TaskID] = {}

    def update_step(step: str, outcome: str, fraction: float | None = None) -> None:
        if step not in task_ids:
            progress.start()  # Only now, so that a command with no steps prints nothing.
            task_ids[step] = progress.add_task(step, total=1)
        progress.columns = columns if fraction is None else (*columns, BarColumn())
        progress.update(task_ids[step], description=f"{step:9} {outcome}", completed=fraction or bool(outcome))
        record_outcome(step, outcome)

    try:
        yield update_step
    finally:
        if task_ids:
            progress.stop()
