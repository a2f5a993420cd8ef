from hypothesis import given
from hypothesis import strategies as st

from morning.sessions.agents.test_results import parse_test_command, parse_test_output


@given(st.text(), st.text(), st.booleans())
def test_failed_test_is_found_in_any_output(prefix, suffix, is_error):
    output = f"{prefix}\nFAILED tests/test_fx.py::test_yen - assert\n{suffix}"
    run = parse_test_output(parse_test_command("pytest"), output, 0, is_error=is_error)
    assert not run.has_passed
    assert "tests/test_fx.py::test_yen" in run.failed_tests
