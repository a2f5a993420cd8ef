"""Uses the desktop's programs: the notifier, the pager and the sleep inhibitor."""

import html
import os
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from morning.privacy.sanitization import sanitize_prose
from morning.system.log import write_log
from morning.system.process import CommandSpec
from morning.system.worker_client import run_command_in_worker

NOTIFIERS = ("terminal-notifier", "osascript", "notify-send")
_TIMEOUT_SECONDS = 15  # Above terminal-notifier's own 10.
_MAX_BODY_LENGTH = 240

_SHELL_START_FAILURES = (126, 127)


def list_installed_notifiers() -> list[str]:
    return [name for name in NOTIFIERS if shutil.which(name)]


def show_notification(title: str, body: str, file_to_open: Path | None = None) -> None:
    """Show `title` and `body`. A failure is only logged, because the briefing is already on disk."""
    for argv in _build_notifier_commands(title, sanitize_prose(body, _MAX_BODY_LENGTH), file_to_open):
        if argv[0] in list_installed_notifiers():
            if not (error := run_command_in_worker(CommandSpec(argv, _TIMEOUT_SECONDS)).error):
                return
            write_log(error)


def _build_notifier_commands(title: str, body: str, file_to_open: Path | None) -> list[list[str]]:
    # terminal-notifier parses a value as a property list unless it starts with a backslash, which it strips.
    message = body if body[:1].isalnum() else f"\\{body}"
    open_arguments = ["-open", file_to_open.as_uri()] if file_to_open else []
    # The text is passed as arguments, never as AppleScript source.
    script = ("on run argv", "display notification (item 1 of argv) with title (item 2 of argv)", "end run")
    return [
        ["terminal-notifier", "-title", title, "-message", message, "-group", "morning", *open_arguments],
        ["osascript", *(*("-e", line) for line in script), "--", body, title],
        ["notify-send", "--app-name=morning", "--", title, html.escape(body, quote=False).replace("\\", "\\\\")],
    ]


def run_pager(text: str) -> bool:
    """Pipe `text` to `PAGER`, or to `less` if it is unset. Return False if it is empty or cannot be started."""
    command = os.environ.get("PAGER", "less")
    try:
        words = shlex.split(command)
    except ValueError:
        return False
    if not words or not shutil.which(os.path.expanduser(words[0])):
        return False
    # -R passes colours and hyperlinks through. -X leaves the text on the screen, so a command can be copied after exit.
    env = {"LESSCHARSET": "utf-8", **os.environ, "LESS": f"-R {os.environ.get('LESS', '-FX')}"}
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C belongs to the pager.
    try:
        result = subprocess.run(command, shell=True, input=text.encode(errors="replace"), env=env, check=False)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    return result.returncode not in _SHELL_START_FAILURES


def prevent_sleep() -> None:
    """Start `caffeinate`, if installed. It exits with this process."""
    if caffeinate := shutil.which("caffeinate"):
        with suppress(OSError):
            argv = [caffeinate, "-i", "-s", "-w", str(os.getpid())]
            subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
