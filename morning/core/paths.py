"""Paths of morning's and Claude Code's files. The hook imports this module, so it has no slow eager import."""

import os
import sys
lazy import shlex


def _get_application_directory(variable: str, linux_default: str) -> str:
    default = "~/Library/Application Support" if sys.platform == "darwin" else linux_default
    return os.path.join(os.environ.get(variable) or os.path.expanduser(default), "morning")


def get_state_path(*names: str) -> str:
    return os.path.join(_get_application_directory("XDG_STATE_HOME", "~/.local/state"), *names)


def get_config_path() -> str:
    default = os.path.join(_get_application_directory("XDG_CONFIG_HOME", "~/.config"), "config.toml")
    return os.path.abspath(os.path.expanduser(os.environ.get("MORNING_CONFIG") or default))


def get_claude_path(*names: str) -> str:
    return os.path.abspath(os.path.join(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"), *names))


def get_claude_global_config_path() -> str:
    directory = get_claude_path() if os.environ.get("CLAUDE_CONFIG_DIR") else os.path.expanduser("~")
    return os.path.join(directory, ".claude.json")


def get_launchd_log_path() -> str:
    return os.path.expanduser("~/Library/Logs/morning/launchd.log")


def abbreviate_home(path: str | os.PathLike[str]) -> str:
    """Return `path` with the home directory replaced by `~`."""
    text, home = os.fspath(path), os.path.expanduser("~").rstrip("/")
    return "~" + text[len(home) :] if home and (text + "/").startswith(home + "/") else text


def quote_path(path: str) -> str:
    """Return `path` abbreviated and quoted for a shell. The `~` stays outside the quotes so that it expands."""
    abbreviated = abbreviate_home(path)
    return f"~/{shlex.quote(abbreviated[2:])}" if abbreviated.startswith("~/") else shlex.quote(path)
