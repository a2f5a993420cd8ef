import pytest

from morning.core.config_file import parse_config
from morning.core.errors import UsageError


@pytest.mark.parametrize("hours", ['["17:00", "9am"]', '["early", "17:00"]', '["09:00"]'])
def test_invalid_working_hours_are_rejected(hours):
    with pytest.raises(UsageError, match=r"calendar\.working_hours"):
        parse_config(f"[calendar]\nworking_hours = {hours}")
