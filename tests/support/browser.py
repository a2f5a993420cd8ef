"""Starts the Chromium that is on PATH, with its background network traffic disabled."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    return shutil.which("chromium")


@contextmanager
def launch_browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_CHROMIUM_FLAGS)
