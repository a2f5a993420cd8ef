import pytest
from support.in_process import InProcessUser, isolate_process_state


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """Keep every unit test away from the real home directory and its settings."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp() / "empty-home"))
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "MORNING_CONFIG", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def user(tmp_path):
    """Return an `InProcessUser`, whose environment also applies to the functions that the test calls directly."""
    user = InProcessUser(tmp_path.resolve() / "home")
    with isolate_process_state(user.env):
        yield user
