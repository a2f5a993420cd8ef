"""Runs the user's configured commands. Each line of their output becomes an untrusted fact or a ticket."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from morning.core.config import CommandConfig
from morning.core.errors import Problem, ProblemCode
from morning.core.facts import OutputLine
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import compute_key
from morning.privacy.redaction import redact_secrets
from morning.privacy.sanitization import sanitize_prose
from morning.sources.tickets import get_ticket_scope, parse_tickets
from morning.system.deadline import suspend_timeout
from morning.system.process import CommandSpec, run_command

_MAX_OUTPUT_BYTES = frozendict(text=100_000, items=1_000_000)  # By format. 500 tickets with URLs exceed 100 KB.
_TERMINATION_MARGIN_SECONDS = 5


def collect_command_output(request: SourceRequest) -> SourceResult:
    commands, result = request.config.commands, SourceResult()
    if not commands:
        return result
    max_seconds = max(command.timeout for command in commands) + _TERMINATION_MARGIN_SECONDS
    with suspend_timeout(max_seconds), ThreadPoolExecutor(len(commands)) as pool:
        for command_result in pool.map(partial(_read_command_output, request), commands):
            result.merge_result(command_result)
    scopes = {get_ticket_scope(command.name) for command in commands if command.format == "items"}
    result.missing_scopes = [scope for scope in request.item_scopes if scope not in scopes]
    return result


def _read_command_output(request: SourceRequest, command: CommandConfig) -> SourceResult:
    outcome = run_command(
        CommandSpec(
            command.run, command.timeout, max_output_bytes=_MAX_OUTPUT_BYTES[command.format], cwd=str(Path.home())
        )
    )
    scope = get_ticket_scope(command.name) if command.format == "items" else ""
    if outcome.error:
        message = f"Could not read {command.name}: {outcome.error}"
        return SourceResult(problems=[Problem(ProblemCode.COMMAND_FAILED, message, "Try it in a terminal.", scope)])
    has_open_ticket = any(fact.scope == scope for fact in request.remote_items)
    if has_open_ticket and not outcome.stdout.strip():  # A pipe hides the failure of an expired token.
        message = f"{command.name} printed nothing, so no ticket was closed."
        hint = "Try it in a terminal. If you have no ticket left, close the last with `morning done`."
        return SourceResult(problems=[Problem(ProblemCode.COMMAND_FAILED, message, hint, scope, compute_key(scope))])
    if scope:
        return parse_tickets(command.name, outcome.require_stdout())
    # Redacted before splitting, because a private key spans several lines.
    lines = filter(None, map(sanitize_prose, redact_secrets(outcome.require_stdout()).splitlines()))
    return SourceResult(
        facts=[
            OutputLine(key=compute_key(command.name, line), text=line, is_untrusted=True, section_title=command.name)
            for line in lines
        ]
    )
