from datetime import date

import pytest
from msgspec.structs import replace
from support.builders import build_request

from morning.core.config import Config, MonitorConfig
from morning.sources.monitor.source import collect_changes

BASELINE = "## 2.1.1\n- Added a flag\n"


@pytest.mark.parametrize(
    ("changelog", "expected"),
    [
        (BASELINE, []),
        (f"## 2.1.2\n- Added a setting\n{BASELINE}", [("2.1.2", "Added a setting", "")]),
        (f"{BASELINE}- A late bullet\n", [("2.1.1", "A late bullet", "")]),
        (f"## 2.1.2\n- Deprecated `--y`\n{BASELINE}", [("2.1.2", "Deprecated `--y`", "may break things")]),
    ],
)
def test_only_entries_after_the_baseline_are_changes(user, web, changelog, expected):
    config = Config(monitor=MonitorConfig(changelog=web.add_route("/changelog", BASELINE), releases="", pages=()))
    baseline = collect_changes(build_request(date(2027, 1, 5), config))
    assert baseline.facts == []
    web.add_route("/changelog", changelog)
    result = collect_changes(replace(build_request(date(2027, 1, 6), config), state=baseline.state))
    assert [(fact.origin, fact.text, fact.relevance) for fact in result.facts] == expected
