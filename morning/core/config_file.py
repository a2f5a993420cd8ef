"""Reads the TOML config, and names the cause of each error in it."""

import datetime
import os
import re
from pathlib import Path
from typing import Any
lazy import tomllib
lazy from difflib import get_close_matches

import msgspec
from msgspec import Struct

from morning.core.config import CommandConfig, Config
from morning.core.errors import UsageError, wrap_error
from morning.core.paths import abbreviate_home, get_config_path

_TABLE_TYPES: dict[str, type[Struct]] = {
    field.name: field.type for field in msgspec.structs.fields(Config) if field.default_factory is not msgspec.NODEFAULT
} | {"commands": CommandConfig}
_CHOICES_BY_KEY = frozendict(date_order=("dmy", "mdy"), apply=("auto", "review"), format=("text", "items"))


def load_config() -> Config:
    path = Path(get_config_path())
    try:
        return parse_config(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        # The defaults exclude nothing, so they would read the projects that the missing file excludes.
        if path.is_symlink():
            raise UsageError(
                f"{abbreviate_home(path)} links to a missing file.", "Restore it or remove the link."
            ) from None
        if os.environ.get("MORNING_CONFIG"):
            raise UsageError(f"MORNING_CONFIG names {path}, which does not exist.", "Run `morning init`.") from None
        return Config()
    except (OSError, UnicodeError) as error:
        raise UsageError(str(wrap_error("read", path, error))) from error


def parse_config(text: str) -> Config:
    try:
        table = tomllib.loads(text)
        if isinstance(table.get("time"), datetime.time):
            table["time"] = str(table["time"])
        config = msgspec.convert(_validate_keys(table, Config, prefix=""), Config)
        _ = config.run_time, config.run_weekdays, config.calendar.working_times  # These raise on an invalid value.
        _validate_exclude(config.exclude)
    except ValueError as error:
        cause = re.sub(r"(.*) - at `\$\.(.*)`", r"\2: \1", str(error))
        cause = cause.replace("`str`", "a string in quotes").replace("`array`", "a list in [brackets]")
        hint = 'Use straight quotes (").' if re.search("[“”]", text) and "line" in cause else ""
        raise UsageError(f"Fix {abbreviate_home(get_config_path())}: {cause}.", hint) from error
    return config


def _validate_exclude(patterns: tuple[str, ...]) -> None:
    """Raise `ValueError` for a pattern with an unset or empty variable, because it would match the wrong paths."""
    for pattern in patterns:
        for name in re.findall(r"\$\{?(\w+)", pattern, re.ASCII):
            if not os.environ.get(name):
                raise ValueError(
                    f"${name} in exclude is a variable that is not set. Write the path in full, or [$] for a literal $"
                )


def list_config_keys() -> list[str]:
    """Return every valid key, with nested ones as `table.key`."""
    nested = [f"{name}.{key}" for name, table_type in _TABLE_TYPES.items() for key in table_type.__struct_fields__]
    return [*Config.__struct_fields__, *nested]


def _validate_keys(value: Any, table_type: type[Struct], prefix: str) -> Any:
    """Return `value` with its choices in lower case. Raise `ValueError` for a key that `table_type` lacks."""
    if isinstance(value, list):
        return [_validate_keys(element, table_type, prefix) for element in value]
    if not isinstance(value, dict):
        return value
    validated = {}
    for key, item in value.items():
        if key not in table_type.__struct_fields__:
            raise ValueError(f"unknown key `{prefix}{key}`. The nearest is {_suggest_key(prefix, key.lower())}")
        if key in _CHOICES_BY_KEY:
            validated[key] = str(item).strip().lower()
            if validated[key] not in _CHOICES_BY_KEY[key]:
                raise ValueError(f'{prefix}{key} cannot be "{item}". Choose {" or ".join(_CHOICES_BY_KEY[key])}')
        elif table_type is Config and key in _TABLE_TYPES:
            validated[key] = _validate_keys(item, _TABLE_TYPES[key], f"{key}.")
        else:
            validated[key] = item
    return validated


def _suggest_key(prefix: str, key: str) -> str:
    in_other_tables = [name for name in list_config_keys() if name.rpartition(".")[2] == key]
    name = get_close_matches(prefix + key, in_other_tables or list_config_keys(), n=1, cutoff=0)[0]
    return f"`{name}`, above the first [table]" if prefix and "." not in name else f"`{name}`"
