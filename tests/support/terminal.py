"""Runs a program on an 80x24 pty, and emulates the screen."""

import os
import pty
import select
import subprocess
import termios
import time
from contextlib import suppress

import pyte

from support.user import MORNING_COMMAND, NOW

ROW_COUNT, COLUMN_COUNT = 24, 80
TIMEOUT_SECONDS = 60


class Terminal:
    def __init__(self, user, command, **env):
        self.output = b""
        self.screen = pyte.Screen(COLUMN_COUNT, ROW_COUNT)
        self.stream = pyte.ByteStream(self.screen)
        self.master_fd, slave_fd = pty.openpty()
        termios.tcsetwinsize(slave_fd, (ROW_COUNT, COLUMN_COUNT))
        env = user.env | {"REFERENCE_TIME": NOW, "TERM": "xterm-256color", "LANG": "C.UTF-8"} | env
        self.process = subprocess.Popen(command, env=env, cwd=user.home, preexec_fn=lambda: os.login_tty(slave_fd))
        os.close(slave_fd)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master_fd)

    def get_screen_text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def send_keys(self, keys):
        os.write(self.master_fd, keys.encode())

    def wait_for_text(self, text=None):
        """Read until `text` is on the screen or, if `text` is None, until the program closes the pty."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while text is None or text not in self.get_screen_text():
            assert select.select([self.master_fd], [], [], max(0, deadline - time.monotonic()))[0], self.output
            chunk = b""
            with suppress(OSError):  # Linux reports the end of a pty as EIO.
                chunk = os.read(self.master_fd, 65536)
            if not chunk:
                assert text is None, self.output
                return
            self.output += chunk
            self.stream.feed(chunk)


def run_in_terminal(user, *arguments, **env):
    with Terminal(user, [*MORNING_COMMAND, *arguments], **env) as terminal:
        terminal.wait_for_text()
        assert terminal.process.wait() == 0, terminal.output
    return terminal
