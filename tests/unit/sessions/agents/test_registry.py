"""A third agent needs one module, one registry line and its config switch."""

import json
import os
from datetime import UTC, datetime

import pytest

from morning.briefing.render.document import format_location
from morning.core.config import Config, SessionsConfig
from morning.core.session_digest import Turn
from morning.core.source_records import SourceRequest
from morning.core.time import compute_next_window
from morning.privacy.exclusion import is_excluded
from morning.sessions.agents.parser import DigestParser, build_prompt
from morning.sessions.agents.registry import AGENTS, Agent
from morning.sessions.discovery import find_recent_project_directories
from morning.sessions.source import collect_sessions

NOW = datetime(2027, 1, 5, 7, tzinfo=UTC)


class ToyParser(DigestParser):
    agent_state_type = dict

    def _is_unneeded(self, line):
        return False

    def _get_directory(self, record):
        return record["cwd"]

    def _parse_record(self, record, timestamp):
        prompt = build_prompt(str(timestamp), timestamp, record["prompt"])
        self._digest.turns.append(Turn(prompts=[prompt], started_at=timestamp, ended_at=timestamp))


class ToyAgent(Agent):
    name = "toy"
    product_name = "Toy"
    home_variable = "TOY_HOME"
    resume_argument = "--continue"
    parser_type = ToyParser

    def list_transcript_roots(self, config):
        return {os.environ[self.home_variable]: 0}

    def get_watched_directory(self, today):
        return os.environ[self.home_variable]

    def read_start_directory(self, path):
        with open(path) as stream:
            return json.loads(stream.readline())["cwd"]

    def read_prompts(self, path):
        return iter(())


class ToySessionsConfig(SessionsConfig, frozen=True):
    toy: bool = False


def build_request(**settings):
    window = compute_next_window(None, NOW)
    return SourceRequest(config=Config(**settings), now=NOW, window=window, history_start=window.start)


@pytest.fixture
def project_directory(tmp_path, monkeypatch):
    """Register `ToyAgent`, and return the directory of its one session."""
    monkeypatch.setitem(AGENTS, "toy", f"{__name__}:ToyAgent")
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "TOY_HOME": str(tmp_path)})
    (directory := tmp_path / "api").mkdir()
    record = {"cwd": str(directory), "timestamp": "2027-01-05T06:00Z", "prompt": "Round yen"}
    (path := tmp_path / "session-1.jsonl").write_text(json.dumps(record) + "\n")
    os.utime(path, (NOW.timestamp(),) * 2)
    return directory


def test_registered_agent_is_read_and_resumed_unless_switched_off_or_excluded(project_directory):
    request = build_request(sessions=ToySessionsConfig(toy=True))
    session, _ = collect_sessions(request).facts
    assert (session.text, session.project.name) == ("Round yen", "api")
    assert format_location(session.location, project_directory) == "cd ~/api && toy --continue session-1"
    assert find_recent_project_directories(request) == [str(project_directory)]
    assert not is_excluded(request.config, session)

    switched_off = build_request(sessions=ToySessionsConfig())
    excluded = build_request(sessions=ToySessionsConfig(toy=True), exclude=(str(project_directory),))
    for request in (switched_off, excluded):
        assert collect_sessions(request).facts == []
        assert is_excluded(request.config, session)
