"""Finds the hosts that the GitHub CLI is logged in to, and sends GraphQL queries through it."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

lazy from morning.system.files import read_optional_text
lazy from morning.system.process import CommandResult, CommandSpec, run_command

EXIT_NOT_LOGGED_IN = 4
_DEFAULT_HOST = "github.com"
_MAX_REPLY_BYTES = 5_000_000
_TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_TOKEN_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_HOST_KEY = re.compile(r"""(?m)^["']?(\w[\w.:-]*)["']?:(?!\S)""")
_UNATTENDED_ENVIRONMENT = frozendict(
    GH_PROMPT_DISABLED="1",
    GH_NO_UPDATE_NOTIFIER="1",
    GH_TELEMETRY="0",
    # These would colour or page the JSON, or log the request to stderr.
    CLICOLOR_FORCE="0",
    GH_FORCE_TTY="",
    GH_DEBUG="0",
)


def find_gh(environment: Mapping[str, str] = os.environ) -> str | None:
    return shutil.which("gh", path=environment.get("PATH", ""))


def list_logged_in_hosts(environment: Mapping[str, str] = os.environ) -> list[str]:
    """Return the hosts for which `gh` has a login in `environment`, or none if it is not installed.

    `gh auth status` would contact each host, and older releases cannot print its result as JSON.
    """
    if not find_gh(environment):
        return []
    config_home = environment.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    config_directory = Path(environment.get("GH_CONFIG_DIR") or Path(config_home, "gh"))
    hosts = _HOST_KEY.findall(read_optional_text(config_directory / "hosts.yml"))
    selected_host = environment.get("GH_HOST")
    if any(map(environment.get, _TOKEN_VARIABLES)):
        hosts.append(selected_host or _DEFAULT_HOST)
    elif selected_host and any(map(environment.get, _ENTERPRISE_TOKEN_VARIABLES)):
        hosts.append(selected_host)
    return sorted({host.lower() for host in hosts})


def run_graphql_query(host: str, query: str, variables: Mapping[str, str], timeout: float) -> CommandResult:
    """Send `query` to `host`. The reply is in `stdout` whatever the exit code, which is 1 for a partial reply."""
    fields = [*("-f", f"{name}={value}") for name, value in {"query": query, **variables}.items()]
    environment = {**os.environ, **_UNATTENDED_ENVIRONMENT, "GH_HOST": host}  # `--hostname` rejects a port.
    argv = ["gh", "api", "graphql", *fields]
    return run_command(CommandSpec(argv, timeout, max_output_bytes=_MAX_REPLY_BYTES, env=environment))
