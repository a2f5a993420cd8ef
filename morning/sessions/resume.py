"""Hands a session back to its agent."""

import os
import shlex
from typing import NoReturn

from morning.core.config import Config
from morning.core.errors import MorningError
from morning.core.locations import SessionLocation
from morning.core.paths import quote_path
from morning.sessions.agents.registry import get_agent
lazy from morning.model.executable import build_claude_environment


def resume_session(config: Config, session: SessionLocation, initial_prompt: str) -> NoReturn:
    """Replace this process with the agent of `session`, which resumes it in its directory.

    With an `initial_prompt`, the agent starts a new session there instead.
    """
    agent, directory = get_agent(session.tool), session.directory
    executable = agent.find_executable(config)
    if not os.path.isdir(directory):
        hint = f"Run `{agent.name} {agent.resume_argument}` to list other sessions."
        raise MorningError(f"The session's directory, {directory}, no longer exists.", hint)
    os.chdir(directory)
    arguments = [initial_prompt] if initial_prompt else [agent.resume_argument, session.session_id]
    environment = build_claude_environment() | {"PWD": directory}
    if session.agent_home:
        environment[agent.home_variable] = session.agent_home
    if session.agent_home == os.path.expanduser(f"~/.{agent.name}"):  # Naming the default selects another login.
        del environment[agent.home_variable]
    os.execve(executable, [executable, *arguments], environment)


def format_resume_command(session: SessionLocation) -> str:
    arguments = [session.tool, get_agent(session.tool).resume_argument, session.session_id]
    home = f"{get_agent(session.tool).home_variable}={quote_path(session.agent_home)} " if session.agent_home else ""
    return f"cd {quote_path(session.directory)} && {home}{shlex.join(arguments)}"
