"""Finds the hosts that `glab` has a login for. `glab auth status` would contact each of them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from morning.system.files import read_optional_text

_DEFAULT_HOST = "gitlab.com"
_TOKEN_VARIABLES = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN")
_HOST_VARIABLES = ("GITLAB_HOST", "GITLAB_URI", "GL_HOST")
# `config.yml` as glab writes it: a block for each host, indented under `hosts`.
_HOSTS_BLOCK = re.compile(r"(?m)^hosts:.*\n((?:[ #].*\n?|\n)*)")
_HOST_BLOCK = re.compile(r"""(?m)^( +)["']?(\w[\w.:-]*)["']?: *\n((?:\1 .*\n?| *#.*\n?|\n)*)""")
_LOGIN_SETTING = re.compile(r"""(?m)^ +(?:token: *(?:!!null +)?["']?[^\s"'!#]|use_keyring: *["']?true)""")
_SELECTED_HOST = re.compile(r"""(?m)^host: *["']?([^\s"']+)""")
_UNATTENDED_ENVIRONMENT = frozendict(
    GLAB_CHECK_UPDATE="false", GLAB_SEND_TELEMETRY="false", GLAB_NO_PROMPT="true", GLAB_DEBUG_HTTP="", NO_COLOR="1"
)


def list_hosts(environment: Mapping[str, str]) -> list[str]:
    config = _read_config(environment)
    return sorted({*parse_logged_in_hosts(config), *filter(None, [_find_token_host(environment, config)])})


def parse_logged_in_hosts(config: str) -> list[str]:
    blocks = _HOST_BLOCK.findall("".join(_HOSTS_BLOCK.findall(config.replace("\r\n", "\n"))))
    return [host.lower() for _, host, settings in blocks if _LOGIN_SETTING.search(settings)]


def build_environment(host: str) -> dict[str, str]:
    """Return the environment for a request to `host`. glab would send a token in a variable to any host."""
    environment = {**os.environ, **_UNATTENDED_ENVIRONMENT, "GITLAB_HOST": host}  # `--hostname` rejects a port.
    if host != _find_token_host(os.environ, _read_config(os.environ)):
        for name in (*_TOKEN_VARIABLES, "GITLAB_API_HOST"):
            environment.pop(name, None)
    return environment


def _find_token_host(environment: Mapping[str, str], config: str) -> str:
    """Return the host that a token in `environment` is for, or "" if it has none. OAUTH_TOKEN may be any tool's."""
    if not any(map(environment.get, _TOKEN_VARIABLES[:2])):
        return ""
    hosts = (*map(environment.get, _HOST_VARIABLES), *_SELECTED_HOST.findall(config))
    return next(filter(None, hosts), _DEFAULT_HOST).rpartition("://")[2].partition("/")[0].lower()


def _read_config(environment: Mapping[str, str]) -> str:
    if directory := environment.get("GLAB_CONFIG_DIR"):
        return read_optional_text(Path(directory, "config.yml"))
    parents = (Path.home() / ".config", environment.get("XDG_CONFIG_HOME"), Path.home() / "Library/Application Support")
    texts = (read_optional_text(Path(parent, "glab-cli/config.yml")) for parent in parents if parent)
    return next(filter(None, texts), "")
