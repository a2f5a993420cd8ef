"""Recognises a test run in a shell command, and its result in the output."""

import re

from msgspec.structs import replace

from morning.core.session_digest import TestRun
from morning.core.text import remove_control_characters
from morning.privacy.sanitization import sanitize_prose

_TEST_COMMAND = re.compile(
    r"""(?:^|[;&(\n])\ {0,8}(?:\w+=\S*\ +|timeout\ \S+\ +|time\ +){0,6}
    (?:(?:uv|poetry|pipenv|pdm|hatch)\ run\ +|(?:bundle|pnpm|npm)\ exec\ +|(?:npx|bunx|pnpm|yarn)\ +)?
    (?:[\w./-]{0,80}/)?(?:python[\d.]*\ -m\ +|python[\d.]*\ +(?=manage))?
    (?: (?P<runner>pytest|unittest|jest|vitest(?:\ run)?|mocha|rspec|phpunit|tox|nox|ctest|gotestsum)
      | (?P<tool>go|cargo|npm|pnpm|yarn|bun|deno|make|just|mise|task|mvnw?|gradlew?|dotnet|swift|mix|rails|playwright
                |manage\.py)
        (?:\ +(?:--filter|-C|-w|--prefix)\ \S+)?(?:\ +run)?\ +(?:test|nextest\ run)(?P<target>[:-][\w:-]+)?
    )(?![\w./=:-])(?P<arguments>[^;&|>\n]{0,400})""",
    re.VERBOSE,
)
_TASK_RUNNERS = frozenset({"make", "just", "mise", "task", "tox", "nox"})  # They may run any other.
_JAVASCRIPT_RUNNERS = frozenset({"npm", "pnpm", "yarn", "bun", "jest", "vitest", "mocha"})
_NOT_A_RUN = re.compile(r"--(?:version|help|collect-only|co|list\w*|no-run)\b")
_STOP_EARLY_OPTION = re.compile(r" (?:-[qsv]*x[qsv]*|--?(?:exitfirst|maxfail|bail|fail-?fast))\b")
_EXCLUSION_OPTION = re.compile(r" --?(?:deselect|ignore(?:-glob)?|skip|exclude)[= ]")
_EXCLUSION_PREFIX = "!"  # Starts a selector that leaves tests out.
_LATER_COMMAND = re.compile(r"[|;\n]\s*\S")
_WHOLE_SUITE_SELECTORS = frozenset({".", "./...", "...", "tests", "test", "auto", "run"})
_FAILED_TEST = re.compile(
    r"""^\ {0,12}(?:
        (?:FAILED|ERROR)\ (\S+\.py\S*)               # pytest
      | (\S+\.py::\S+)\ FAILED                       # pytest -v
      | (?:FAIL|ERROR):\ (test\w*)                   # unittest
      | ---\ FAIL:\ (\S+)                            # go
      | test\ (\S+)\ \.\.\.\ FAILED                  # cargo
      | ●\ (?!Console)(\w.{0,160})                   # jest
      | FAIL\ +(\S+\.[cm]?[jt]sx?\ >\ .{1,160})      # vitest
      | rspec\ (\./\S+)
    )""",
    re.MULTILINE | re.VERBOSE,
)
# A runner's totals: a line of nothing but counts, or counts after the runner's label. "Task 2 failed" is a log line.
_SUMMARY = re.compile(
    r"""^[\ =]{0,200}\d+\ [a-z]+(?:,\ \d+\ [a-z]+){0,9}(?:\ in\ \d.{0,200}|\ \(.{1,40}\))?[\ =\r]{0,200}$
      | (?:\b(?:Tests|Test\ Suites|Test\ Files)[:\ ]\ {1,9}|test\ result:\ \w+\.\ |^ok\ \|\ |\btests?\ run:\ )\d.{0,200}
      | \b(?:Executed|DONE)\ \d+\ tests?,.{0,200}""",
    re.MULTILINE | re.VERBOSE,
)
_FAILURE_COUNT = re.compile(r"\b[1-9]\d* (?:fail(?:ed|ing|ures?)?|errors?)\b")
_SUCCESS_COUNT = re.compile(r"\b[1-9]\d* pass(?:ed|ing)?\b|\b0 fail")
# The verdicts of go, jest, unittest, deno, Maven and Gradle.
_FAILURE_VERDICT = re.compile(r"^ ?FAIL(?:$|\t| +\S+\.[cm]?[jt]sx?\b)|^FAILED [(|]|BUILD FAIL", re.MULTILINE)
_SUCCESS_VERDICT = re.compile(r"^ ?(?:ok\s|OK\b|PASS\b)|BUILD SUCCESS", re.MULTILINE)
_MISSING_RUNNER = re.compile(r"command not found|No module named pytest|[Mm]issing script|No rule to make|no tests ran")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code [12]\b")
_MAX_COMMAND_LENGTH = 2000
_MAX_OUTPUT_LENGTH = 60_000
_MAX_NAMES = 5
_MAX_NAME_LENGTH = 160


def parse_test_command(command: str) -> TestRun | None:
    """Return the test run that the shell command `command` starts, if any."""
    first_part = command[:_MAX_COMMAND_LENGTH].partition("<<")[0]  # A here-document is data.
    match = _TEST_COMMAND.search(first_part)
    if not match or _NOT_A_RUN.search(match["arguments"]):
        return None
    arguments = _EXCLUSION_OPTION.sub(f" {_EXCLUSION_PREFIX}", match["arguments"])
    words = [word.strip("'\"").removeprefix("./").rstrip("/") for word in arguments.split()]
    operands = [word for word in words if word and not word.startswith("-") and not word.isdigit()]
    selectors = [word for word in operands if word not in _WHOLE_SUITE_SELECTORS]
    if match["target"]:
        selectors.insert(0, match["target"])
    selectors = [sanitize_prose(word, _MAX_NAME_LENGTH) for word in selectors[:_MAX_NAMES]]
    runner = (match["runner"] or match["tool"]).removesuffix(" run")
    return TestRun(
        runner,
        selectors,
        stops_early=bool(_STOP_EARLY_OPTION.search(arguments)),
        is_status_hidden=bool(_LATER_COMMAND.search(first_part, match.end())),
    )


def parse_test_output(run: TestRun, output: str, timestamp: float, *, is_error: bool) -> TestRun | None:
    """Return `run` with its result, or None if the tests did not run to the end.

    The runner's summary outranks `is_error`, which is that of the last program in a pipeline.
    """
    tail = remove_control_characters(output[-_MAX_OUTPUT_LENGTH:])
    summaries = list(_SUMMARY.finditer(tail))
    has_failed = bool(_FAILURE_VERDICT.search(tail)) or any(_FAILURE_COUNT.search(match[0]) for match in summaries)
    success_end = max((match.end() for match in summaries if _SUCCESS_COUNT.search(match[0])), default=0)
    # In a successful run, whatever precedes the summary is the tests' own output.
    report = tail if has_failed or is_error else tail[success_end:]
    names = dict.fromkeys(match[match.lastindex or 0] for match in _FAILED_TEST.finditer(report))
    if names or has_failed:
        failed_tests = [sanitize_prose(name, _MAX_NAME_LENGTH) for name in list(names)[:_MAX_NAMES]]
        return replace(run, timestamp=timestamp, failed_tests=failed_tests)
    if _MISSING_RUNNER.search(report) or output.startswith("Command running in background"):
        return None
    if is_error:  # After a successful summary, the status is that of another program.
        has_details = bool(_EXIT_CODE.match(output)) and "\n" in output.strip() and not success_end
        return replace(run, timestamp=timestamp) if has_details else None
    if run.is_status_hidden and not (success_end or _SUCCESS_VERDICT.search(tail)):
        return None
    return replace(run, timestamp=timestamp, has_passed=True)


def is_rerun_of(run: TestRun, failure: TestRun) -> bool:
    """Return whether `run` includes the tests that failed in `failure`."""
    runners = {run.runner, failure.runner}
    if len(runners) > 1 and not (runners & _TASK_RUNNERS or runners <= _JAVASCRIPT_RUNNERS):
        return False
    if set(run.selectors) in (set(), set(failure.selectors)):
        return True
    if any(selector.startswith(_EXCLUSION_PREFIX) for selector in run.selectors):
        return False
    return bool(failure.failed_tests) and all(
        any(_is_selected(name, selector) for selector in run.selectors) for name in failure.failed_tests
    )


def _is_selected(test_id: str, selector: str) -> bool:
    """Return whether `selector` is part of `test_id`, as a directory is, or names it, as in `go test -run`."""
    return selector in test_id or bool(re.search(rf"{re.escape(test_id)}(?!\w)", selector))
