"""Selects the environment variables that the scheduled job inherits. No secret is among them."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from morning.core.paths import get_claude_path
from morning.model.executable import build_claude_environment
from morning.privacy.redaction import redact_secrets
from morning.privacy.url_tokens import find_url_tokens
from morning.sessions.agents.registry import AGENTS, get_agent
from morning.system.files import read_claude_settings

SECRET_VARIABLE_HINT = 'Set each under "env" in Claude Code\'s settings.json, or use a value without the secret.'

_DEFAULT_SEARCH_PATH = ("/usr/bin", "/bin")
_PATH_VARIABLES = (
    "MORNING_CONFIG", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "GIT_CONFIG_GLOBAL", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CLAUDE_CODE_CLIENT_CERT",
    "CLAUDE_CODE_CLIENT_KEY", "AWS_CA_BUNDLE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR",
    *(get_agent(name).home_variable for name in AGENTS),
)  # fmt: skip
# Without these two groups, the job would send the user's data through another proxy, provider, account or region.
_URL_VARIABLES = (
    "http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "ANTHROPIC_*BASE_URL",
    "AWS_ENDPOINT_URL*",
)  # fmt: skip
_SETTING_VARIABLES = (
    "no_proxy", "NO_PROXY", "CLAUDE_CODE_USE_*", "CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_CERT_STORE",
    "ANTHROPIC_DEFAULT_*_MODEL", "ANTHROPIC_SMALL_FAST_MODEL*", "ANTHROPIC_*WORKSPACE_ID",
    "AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_USE_*_ENDPOINT", "AWS_EC2_METADATA_DISABLED",
    "ANTHROPIC_BEDROCK_REGION_PREFIX", "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION", "VERTEX_REGION_*",
    "*GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "ANTHROPIC_FOUNDRY_RESOURCE", "AZURE_TENANT_ID", "AZURE_CLIENT_ID",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING", "DO_NOT_TRACK",
)  # fmt: skip
_INHERITED_VARIABLES = (*_PATH_VARIABLES, *_URL_VARIABLES, *_SETTING_VARIABLES)
# `claude auth status` succeeds for a cloud provider even without these, so the login check cannot detect their absence.
_CREDENTIALS_BY_PROVIDER_SWITCH = frozendict(
    CLAUDE_CODE_USE_BEDROCK=("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK"),
    CLAUDE_CODE_USE_FOUNDRY=("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "AZURE_CLIENT_SECRET"),
    ANTHROPIC_BASE_URL=("ANTHROPIC_CUSTOM_HEADERS",),
)


def build_job_environment() -> dict[str, str]:
    """Return the variables of this process that the job needs, except those whose value holds a secret."""
    directories = [directory for directory in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(directory)]
    environment = {
        "PATH": os.pathsep.join(dict.fromkeys(directories or _DEFAULT_SEARCH_PATH)),
        "HOME": str(Path.home()),
        "USER": build_claude_environment()["USER"],
    }
    for name, value in _select_inherited_variables(os.environ).items():
        if not _has_secret(name, value):
            # An absolute path is not normalised, because the exact CLAUDE_CONFIG_DIR selects the keychain entry.
            is_relative_path = name in _PATH_VARIABLES and not os.path.isabs(value)
            environment[name] = os.path.abspath(os.path.expanduser(value)) if is_relative_path else value
    return environment


def list_withheld_variables() -> list[str]:
    """Return the names of this process's routing variables and provider credentials that the job never receives."""
    names = [name for name, value in _select_inherited_variables(os.environ).items() if _has_secret(name, value)]
    settings_environment = _read_settings_environment()
    for switch, credential_names in _CREDENTIALS_BY_PROVIDER_SWITCH.items():
        if os.environ.get(switch) or switch in settings_environment:
            names += filter(os.environ.get, credential_names)
    # Claude Code reads a proxy variable in either case.
    return [name for name in names if not {name, name.swapcase()} & settings_environment.keys()]


def list_differing_variables(job_environment: Mapping[str, str]) -> list[str]:
    """Return the names of the variables in `job_environment` that a new installation would add, change or remove.

    PATH is not compared, since each virtual environment changes it.
    """
    expected, actual = map(_select_inherited_variables, (build_job_environment(), job_environment))
    # A shell inside Claude Code has the variables of settings.json, which the job's `claude` reads for itself.
    names = actual.keys() | (expected.keys() - _read_settings_environment().keys())
    return sorted(name for name in names if expected.get(name) != actual.get(name))


def _select_inherited_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value for name, value in sorted(environment.items()) if value and _matches_any(name, _INHERITED_VARIABLES)
    }


def _matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _has_secret(name: str, value: str) -> bool:
    if name in _PATH_VARIABLES:
        return value.lstrip().startswith(("{", "-----BEGIN"))  # The content of a key file, in place of its path.
    if _matches_any(name, _URL_VARIABLES):
        # The host is not searched for tokens, because that of a private endpoint has a long random id.
        path = value.split("://")[-1].partition("/")[2]
        if re.search(r"[@?#]", value) or find_url_tokens(f"https://host/{path}"):
            return True
    return redact_secrets(value) != value


def _read_settings_environment() -> dict[str, object]:
    environment = read_claude_settings(Path(get_claude_path("settings.json"))).get("env")
    return environment if isinstance(environment, dict) else {}
