"""How the result of `claude -p` is classified. The command-line tests get such results from the real CLI."""

import json
import sys

import pytest

from morning.core.config import ClaudeConfig
from morning.model import call
from morning.system.process import EXIT_NOT_STARTED, CommandResult

SUCCESS = CommandResult(0, b'A wrapper prints this.\n{"structured_output": {"focus": []}}')


def build_error(message, **fields):
    return CommandResult(1, json.dumps({"is_error": True, "result": message} | fields).encode())


def call_with_results(monkeypatch, *results):
    """Return the response of a call that may retry once, and whose attempts return `results` in order."""
    remaining_results = iter(results)
    monkeypatch.setattr(call, "run_command", lambda *_arguments, **_options: next(remaining_results))
    claude = ClaudeConfig(command=sys.executable, retry_delays=(0,))
    return call.call_model(call.ModelRequest(claude, "opus", "daily", "{}", {}))


@pytest.mark.parametrize(
    "result",
    [
        *(build_error("Failed", api_error_status=status) for status in (408, 429, 500, 529)),
        build_error("Connection refused", api_error="connection_failed"),
    ],
)
def test_transient_failure_is_retried(monkeypatch, result):
    response = call_with_results(monkeypatch, result, SUCCESS)
    assert (response.record.error, response.reply) == ("", '{"focus": []}')


@pytest.mark.parametrize(
    ("result", "expected_text", "has_reached_api"),
    [
        (build_error("Credit balance is too low", api_error_status=400), "Credit balance", True),
        (build_error("Limit reached", api_error_status=429, api_error="usage_limit_reached"), "Limit reached", True),
        (build_error("Invalid key · Fix it", api_error_status=401), "Invalid key. Run `claude`, then /login", False),
        (build_error("", subtype="error_max_turns"), "did not match the requested schema", True),
        (CommandResult(0, b'{"result": "Sure!"}'), "did not match the requested schema", True),
        (CommandResult(0, b'{"result": ""}'), "empty", True),
        (CommandResult(0, b'{"result": '), "printed no result", True),
        (CommandResult(1, stderr=b"unknown option '--safe-mode'"), "`claude update`", False),
        (CommandResult(EXIT_NOT_STARTED, error="claude could not be started."), "could not be started", False),
        (CommandResult(-9, error="claude timed out.", has_timed_out=True), "raise claude.timeout", True),
    ],
)
def test_permanent_failure_is_named_and_not_retried(monkeypatch, result, expected_text, has_reached_api):
    record = call_with_results(monkeypatch, result, SUCCESS).record
    assert expected_text in record.error
    assert (record.has_reached_api, record.has_timed_out) == (has_reached_api, result.has_timed_out)


def test_usage_is_summed_over_attempts(monkeypatch):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 5, "output_tokens": 2}
    result = build_error("Overloaded", api_error_status=529, usage=usage, total_cost_usd=0.25)
    record = call_with_results(monkeypatch, result, result).record
    assert (record.input_tokens, record.cached_tokens, record.output_tokens, record.cost_usd) == (30, 10, 4, 0.5)
