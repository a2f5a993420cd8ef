import pytest

from morning.core.config_file import parse_config
from morning.core.errors import UsageError


@pytest.mark.parametrize("hours", ['["17:00", "9am"]', '["early", "17:00"]', '["09:00"]'])
def test_invalid_working_hours_are_rejected(hours):
    with pytest.raises(UsageError, match=r"calendar\.working_hours"):
        parse_config(f"[calendar]\nworking_hours = {hours}")


@pytest.mark.parametrize(
    "config_text, expected_message",
    [
        ('workspce = "x"', "nearest is `workspace`"),
        ("[claude]\ntimout = 3", "nearest is `claude.timeout`"),
        ('roots = ["x"]', "nearest is `git.roots`"),
        ('[git]\nexclude = ["x"]', "`exclude`, above the first [table]"),
        ('[[commands]]\nname = "x"\nrnu = ["x"]', "nearest is `commands.run`"),
        ('[git]\nroots = "~/code"', "git.roots: Expected a list"),
        ('time = "25:00"', "not a time of day"),
        ('days = ["someday"]', "not a weekday"),
        ("workspace = “x”", "straight quotes"),
        ("[claude]\ntimeout = 0", "claude.timeout"),
        ('[memory]\napply = "never"', "Choose auto or review"),
    ],
)
def test_invalid_config_prints_single_line_error_with_cause(user, config_text, expected_message):
    user.write_file(user.config_file, config_text)
    stderr = user.run_cli("run", expected_exit_code=2).stderr
    assert expected_message in stderr
    assert stderr.count("\n") == 1


@pytest.mark.parametrize("pattern", ["$UNSET", "~/clients/${UNSET}", "$EMPTY/*"])
def test_unset_or_empty_variable_is_rejected_anywhere_in_a_pattern(monkeypatch, pattern):
    monkeypatch.setenv("EMPTY", "")
    with pytest.raises(UsageError, match="variable that is not set"):
        parse_config(f'exclude = ["{pattern}"]')
