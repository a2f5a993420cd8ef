"""A source that fails as a whole costs one line under Problems."""

import shutil

import pytest
from support.docs import PROJECT_ROOT
from support.parsing import get_section

UNKNOWN_KIND_SOURCE = """
from morning.core.facts import BaseFact
from morning.core.source_records import SourceResult

class Forecast(BaseFact, frozen=True, kw_only=True, tag="forecast"):
    pass

def collect_forecast(request):
    return SourceResult([Forecast(key="abcdef", text="Rain", is_untrusted=False)])
"""


def test_undecodable_worker_result_is_one_problem(user, tmp_path):
    copy_root = tmp_path / "copy"
    for name in ("morning", "prompts"):
        shutil.copytree(PROJECT_ROOT / name, copy_root / name)
    (copy_root / "morning/sources/weather.py").write_text(UNKNOWN_KIND_SOURCE)
    registry_path = copy_root / "morning/sources/registry.py"
    registration = '\nSOURCES = (\n    Source("weather", "morning.sources.weather:collect_forecast", "local"),'
    registry_path.write_text(registry_path.read_text().replace("\nSOURCES = (", registration))
    user.env["PYTHONPATH"] = str(copy_root)
    user.write_terrain("## Now\n- Pay rent\n")
    user.create_commit(user.create_repository(), "Fix the footer")
    briefing = user.run_without_model()
    [problem] = get_section(briefing, "Problems").splitlines()
    assert "weather" in problem
    assert "could not be decoded" in problem
    assert "Pay rent" in briefing
    assert "Fix the footer" in briefing


@pytest.mark.in_process
@pytest.mark.parametrize("repository_count", [1, 2, 8])
def test_missing_git_is_one_problem_for_any_repository_count(user, repository_count):
    for index in range(repository_count):
        user.create_commit(user.create_repository(f"project{index}"), "Fix the footer")
    user.write_terrain("## Now\n- Pay rent\n")
    (user.bin_directory / "git").unlink()
    briefing = user.run_without_model()
    [problem] = get_section(briefing, "Problems").splitlines()
    assert "not on PATH" in problem
    assert "Pay rent" in briefing
