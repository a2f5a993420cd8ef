import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from morning.sessions.agents.test_results import is_rerun_of, parse_test_command, parse_test_output


@given(st.text(), st.text(), st.booleans())
def test_failed_test_is_found_in_any_output(prefix, suffix, is_error):
    output = f"{prefix}\nFAILED tests/test_fx.py::test_yen - assert\n{suffix}"
    run = parse_test_output(parse_test_command("pytest"), output, 0, is_error=is_error)
    assert not run.has_passed
    assert "tests/test_fx.py::test_yen" in run.failed_tests


@pytest.mark.parametrize(
    ("command", "output", "is_error", "expected"),
    [
        ("uv run pytest -q | tail", "FAILED tests/a.py::test_b - x\n1 failed", False, (False, ["tests/a.py::test_b"])),
        ("cd api && go test ./...", "--- FAIL: TestX (0.0s)\nFAIL", True, (False, ["TestX"])),
        ("cargo test", "test a::b ... FAILED", True, (False, ["a::b"])),
        ("npm run test:unit", "Tests: 2 failed, 3 passed", True, (False, [])),
        ("python -m pytest", "12 passed, 0 failed", False, (True, [])),
        ("bun test", "Task 2 failed: x\n\n 1351 pass\n 0 fail\nRan 1351 tests", False, (True, [])),
        ("bun test", "Task 2 failed: x\n1351 pass, 0 fail", False, (True, [])),
        ("go test ./...", "FAILED to connect\n3 failed attempts\nok  \tapi\t0.1s", False, (True, [])),
        ("pytest -s", "ERROR app.py:3 x\nsh: y: command not found\n=== 4 passed in 0.1s ===", False, (True, [])),
        ("npx jest", "● Connecting\nTests:       4 passed, 4 total", False, (True, [])),
        ("bun test | tail", " 1820 pass\n 18 fail\n 5113 expect() calls", False, (False, [])),
        ("pytest | tail -1", "\x1b[31m=== 4 passed, 1 error in 61.0s (0:01:01) ===\x1b[0m", False, (False, [])),
        ("pnpm test | tail", "api test:  Tests  1 failed | 3 passed (4)\n  Tests  2 passed (2)", False, (False, [])),
        ("cargo test | tail", "test result: FAILED. 1 passed; 1 failed; 0 ignored", False, (False, [])),
        ("go test ./... | tail", "FAIL\tapi [build failed]\nok  \tweb\t0.1s", False, (False, [])),
        ("rspec | tail", "5 examples, 1 failure", False, (False, [])),
        ("swift test | tail", "Executed 5 tests, with 1 failure (0 unexpected)", False, (False, [])),
        ("python -m unittest | tail", "FAILED (errors=1)", False, (False, [])),
        ("make test", "Exit code 2\nstep 1 passed\nmake: *** Error 1", True, (False, [])),
        ("bun test && tsc", "Exit code 2\nTask 2 failed: x\n 9 pass\n 0 fail\nerror TS2304", True, None),
        ("pytest", "The user doesn't want to proceed with this tool use.", True, None),
        ("pytest", "Exit code 127\npytest: command not found", True, None),
        ("pytest | head -2", "=== test session starts ===\ncollected 9 items", False, None),
        ("pytest > log; echo done", "done", False, None),
        ("go test ./... | tail", "ok  \tapi\t0.1s", False, (True, [])),
        ("make test", "", False, (True, [])),
        ("pytest --collect-only", "", False, None),
        ("grep -r pytest .", "1 failed", False, None),
        ("git commit -m 'make test pass'", "1 failed", False, None),
    ],
)
def test_summary_outranks_exit_code_and_both_outrank_log_lines(command, output, is_error, expected):
    started = parse_test_command(command)
    run = started and parse_test_output(started, output, 1, is_error=is_error)
    assert (run and (run.has_passed, run.failed_tests)) == expected


@pytest.mark.parametrize(
    ("failed_command", "test_id", "command", "expected"),
    [
        ("pytest a.py b.py", "b.py::test_x", "pytest", True),
        ("pytest a.py b.py", "b.py::test_x", "pytest b.py", True),
        ("pytest a.py b.py", "b.py::test_x", "pytest a.py", False),
        ("pytest", "b.py::test_x", "pytest --deselect b.py::test_x", False),
        ("pytest", "b.py::test_x", "pytest --ignore=b.py", False),
        ("pytest --ignore=slow", "b.py::test_x", "pytest --ignore=slow", True),
        ("go test ./...", "TestFoo", "go test -run ^TestFoo$", True),
        ("go test ./...", "TestFoo", "go test -run TestFooBar", False),
    ],
)
def test_rerun_must_include_the_failed_test(failed_command, test_id, command, expected):
    failure = replace(parse_test_command(failed_command), failed_tests=[test_id])
    assert is_rerun_of(parse_test_command(command), failure) == expected
