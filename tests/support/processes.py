"""Polling and privilege helpers for tests that start subprocesses."""

import ctypes
import os
import time

PR_CAPBSET_DROP = 24
CAP_DAC_OVERRIDE = 1
CAP_DAC_READ_SEARCH = 2


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"condition still false after timeout={timeout} s"
        time.sleep(0.02)


def drop_root_file_access():
    """Drop the capabilities that let root bypass file permissions. Pass as `preexec_fn`."""
    if os.geteuid() == 0:
        for capability in (CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH):
            assert ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0
