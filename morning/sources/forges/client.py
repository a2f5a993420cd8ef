"""Runs a forge's command-line client within one deadline, and retries what may succeed a moment later."""

import re
import time
from collections.abc import Sequence

from morning.core.errors import Problem, ProblemCode
from morning.core.text import terminate_sentence
from morning.privacy.sanitization import sanitize_prose
from morning.system.process import CommandResult, CommandSpec, run_command

_MAX_REPLY_BYTES = 5_000_000
_MAX_CAUSE_LENGTH = 160
_RETRY_DELAYS = (1, 2, 3)  # In seconds. A scheduled run often starts just after wake, before the network is up.
_MAX_DELAY_SHARE = 0.34  # Of the timeout, so that an interactive command soon gives up.
_CONNECTION_FAILURE = re.compile(rb"\bdial\s+(?:tcp|unix)\b|error connecting to", re.IGNORECASE)
_TRANSIENT_FAILURE = re.compile(rb"HTTP\s+50[234]\b|connection\s+reset|\bEOF\b")
_CATCH_UP_HINT = "Its loops are as last read; the next slot or `morning now` tries again."


class ForgeClient:
    def __init__(self, program: str, host: str, environment: dict[str, str], timeout: float) -> None:
        self.host = host
        self._program, self._environment, self._timeout = program, environment, timeout
        self._expires_at = time.monotonic() + timeout

    @property
    def remaining_seconds(self) -> float:
        return self._expires_at - time.monotonic()

    def run_request(self, arguments: Sequence[str]) -> CommandResult:
        """Run the client with `arguments`. It runs outside any repository, whose remotes would select the host."""
        delays, total_delay = iter(_RETRY_DELAYS), 0
        while True:
            timeout = max(0.1, round(self.remaining_seconds, 1))
            argv = [self._program, *arguments]
            outcome = run_command(
                CommandSpec(argv, timeout, max_output_bytes=_MAX_REPLY_BYTES, cwd="/", env=self._environment)
            )
            is_transient = _CONNECTION_FAILURE.search(outcome.stderr) or _TRANSIENT_FAILURE.search(outcome.stderr)
            total_delay += (delay := next(delays, 0))
            has_time = total_delay <= self._timeout * _MAX_DELAY_SHARE and delay < self.remaining_seconds
            if not (outcome.error and is_transient and delay and has_time):
                return outcome
            time.sleep(delay)

    def build_problem(self, outcome: CommandResult, cause: str = "", hint: str = _CATCH_UP_HINT) -> Problem:
        """Return why a request failed. Its scope is the host, so that none of the host's loops closes."""
        if _CONNECTION_FAILURE.search(outcome.stderr):
            return Problem(ProblemCode.NETWORK_UNREACHABLE, self.host, scope=self.host)
        if re.search(rb"HTTP\s+401\b", outcome.stderr):
            cause, hint = "the login is not valid", f"Run `{self._program} auth login --hostname {self.host}`."
        cause = sanitize_prose(cause or outcome.error or "the reply is not the expected JSON", _MAX_CAUSE_LENGTH)
        message = terminate_sentence(f"Could not read {self.host}: {cause}")
        return Problem(ProblemCode.COMMAND_FAILED, message, hint, scope=self.host)
