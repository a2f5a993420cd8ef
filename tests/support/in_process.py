"""Runs commands, worker tasks and model calls in the test's own process, at about a tenth of the CPU time."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import jinja2

from morning import hook
from morning.cli.app import run_cli
from morning.model import call
from morning.run import collection
from morning.system import worker_client
from morning.system.process import CommandResult
from support.model import ScriptedModel
from support.user import User

_NEEDS_PROCESS = "This test needs a morning process, so it belongs in tests/cli, without the in_process marker."
_CACHED_FUNCTION_TYPE = type(cache(print))
_compile_template = jinja2.Environment.compile
_compiled_templates = {}


class InProcessUser(User):
    """A user whose commands are function calls. Signals, timeouts, file permissions and `resume` need `User`."""

    def start_cli(self, *arguments, **options):
        raise AssertionError(_NEEDS_PROCESS)

    def execute_cli(self, arguments, now, stdin, cwd="/"):
        stdout, stderr, exit_code = io.StringIO(), io.StringIO(), 0
        with (
            isolate_process_state(self.env | {"REFERENCE_TIME": now}),
            chdir(cwd),
            patch.multiple(sys, argv=["morning", *arguments], stdin=io.StringIO(stdin), stdout=stdout, stderr=stderr),
            patch.object(os, "execve", side_effect=AssertionError(_NEEDS_PROCESS)),
            patch.object(worker_client, "run_tasks_in_worker", _run_tasks_in_threads),
            patch.object(collection, "run_tasks_in_worker", _run_tasks_in_threads),
            patch.object(jinja2.Environment, "compile", _compile_template_once),
        ):
            try:
                (hook.run_hook if arguments == ["hook"] else run_cli)()
            except SystemExit as error:
                exit_code = error.code or 0
        return subprocess.CompletedProcess(arguments, exit_code, stdout.getvalue(), stderr.getvalue())


class InProcessModel(ScriptedModel):
    """Answers in place of the `claude` program. An error `Reply` needs the real CLI, so `script` returns fields."""

    @contextmanager
    def serve(self, user):
        user.write_file(user.bin_directory / "claude", "#!/bin/sh\n").chmod(0o755)
        with patch.object(call, "run_command", self._run_claude):
            yield self
        self.api.server_close()

    def _run_claude(self, spec, **_options):
        def get_option(name):
            return spec.argv[spec.argv.index(name) + 1]

        request = {
            "model": get_option("--model"),
            "system": [{"text": Path(get_option("--system-prompt-file")).read_text()}],
            "messages": [{"role": "user", "content": spec.stdin.decode()}],
            "tools": [{"name": "StructuredOutput", "input_schema": json.loads(get_option("--json-schema"))}],
        }
        reply = self.api.get_reply(request)
        assert reply.tool, _NEEDS_PROCESS
        return CommandResult(0, json.dumps({"structured_output": reply.input}).encode())


@contextmanager
def isolate_process_state(environment):
    """Give the block `environment` and empty `functools` caches, as a new process would have."""
    for name, module in list(sys.modules.items()):
        if name.startswith("morning."):
            for value in list(vars(module).values()):
                if type(value) is _CACHED_FUNCTION_TYPE:
                    value.cache_clear()
    try:
        with patch.dict(os.environ, environment, clear=True):
            time.tzset()
            yield
    finally:
        time.tzset()


async def _run_tasks_in_threads(tasks, on_result):
    """Run `tasks` one at a time, and not in a worker."""
    for task in tasks:
        worker_client.run_tasks_in_process([task], on_result)


def _compile_template_once(environment, source, *arguments, **options):
    """Compiling the page's templates would otherwise be a third of each run."""
    if source not in _compiled_templates:
        _compiled_templates[source] = _compile_template(environment, source, *arguments, **options)
    return _compiled_templates[source]
